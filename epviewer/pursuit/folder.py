"""A model folder: what `epviewer train` writes and a pursuit reads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_record, resource

MANIFEST, HEADS, FIELDS, CARD = "model.json", "heads.safetensors", "fields.safetensors", "card.md"
FILES = {Recipe.DEFAULT: (MANIFEST,), Recipe.DISSERTATION: (MANIFEST, HEADS, FIELDS)}


@dataclass(frozen=True)
class _Heading:
    recipe: Recipe


def model_folder(chosen: Path | None, recipe: Recipe = Recipe.DEFAULT) -> Path:
    """With none chosen, the recipe's shipped model. A chosen folder brings its own recipe."""
    folder = chosen or resource(f"models/{recipe}")
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder}: not a model folder: it has no {MANIFEST}")
    if recipe not in (Recipe.DEFAULT, recipe_of(folder)):
        raise UserError(f"{folder}: this model is for the {recipe_of(folder)} recipe, not {recipe}")
    return folder


def recipe_of(folder: Path) -> Recipe:
    return read_record(folder / MANIFEST, _Heading).recipe


def identity(folder: Path) -> str:
    """A short hash of everything in the folder that bears on a result."""
    content = b"".join((folder / name).read_bytes() for name in FILES[recipe_of(folder)])
    return hashlib.sha256(content).hexdigest()[:12]
