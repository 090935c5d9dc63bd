"""A model folder: what `epviewer train` writes and a pursuit reads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_record, resource
from epviewer.scene.stored_names import stored_as

MANIFEST, HEADS, FIELDS, CARD = "model.json", "heads.safetensors", "fields.safetensors", "card.md"
PHOTOS = "fitted_on.json"  # optional, and no part of the model's identity
# Training keeps its stages in the first. While it replaces the files, the second has the new model.
WORK, WHOLE = "unfinished", "whole"
FILES = {Recipe.DEFAULT: (MANIFEST,), Recipe.DISSERTATION: (MANIFEST, HEADS, FIELDS)}


@stored_as("Heading", recipe="recipe")
@dataclass(frozen=True)
class _Heading:
    recipe: Recipe


@stored_as("Priors", priors="priors")
@dataclass(frozen=True)
class _Priors:
    priors: PriorParameters


def is_model(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or (folder / WORK / WHOLE / MANIFEST).is_file()


def priors_of(folder: Path) -> PriorParameters:
    return read_record(folder / MANIFEST, _Priors).priors


def priors_file(project: Path) -> Path:
    """Where a project keeps categories and a master graph of its own."""
    return project.with_suffix(".priors.json")


def model_folder(chosen: Path | None, recipe: Recipe = Recipe.DEFAULT) -> Path:
    """With none chosen, the recipe's shipped model. A chosen folder brings its own recipe."""
    folder = chosen or resource(f"models/{recipe}")
    if not is_model(folder):
        raise UserError(f"{folder}: not a model folder: it has no {MANIFEST}")
    if (folder / WORK / WHOLE / MANIFEST).is_file():
        folder = folder / WORK / WHOLE
    if recipe not in (Recipe.DEFAULT, recipe_of(folder)):
        raise UserError(f"{folder}: this model is for the {recipe_of(folder)} recipe, not {recipe}")
    return folder


def recipe_of(folder: Path) -> Recipe:
    return read_record(folder / MANIFEST, _Heading).recipe


def identity(folder: Path) -> str:
    """A short hash of everything in the folder that bears on a result."""
    content = b"".join((folder / name).read_bytes() for name in FILES[recipe_of(folder)])
    return hashlib.sha256(content).hexdigest()[:12]
