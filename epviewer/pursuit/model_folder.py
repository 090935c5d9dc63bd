"""A model folder: what `epviewer train` writes and a pursuit reads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.settings import Recipe
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, resource_path
from epviewer.util.stored_names import stored_as

MANIFEST_FILE = "model.json"
HEADS_FILE = "heads.safetensors"
FIELDS_FILE = "fields.safetensors"
CARD_FILE = "card.md"
PROVENANCE_FILE = "fitted_on.json"  # optional, and no part of the model's identity
# Training keeps its stages in the first. While it replaces the files, the second has the new model.
WORK_FOLDER = "unfinished"
COMPLETE_COPY_FOLDER = "whole"
MODEL_FILES = {
    Recipe.DEFAULT: (MANIFEST_FILE,),
    Recipe.DISSERTATION: (MANIFEST_FILE, HEADS_FILE, FIELDS_FILE),
}


@stored_as("Heading", recipe="recipe")
@dataclass(frozen=True)
class _Heading:
    recipe: Recipe


@stored_as("Priors", priors="priors")
@dataclass(frozen=True)
class _Priors:
    priors: PriorParameters


def is_model_folder(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file() or (
        folder / WORK_FOLDER / COMPLETE_COPY_FOLDER / MANIFEST_FILE
    ).is_file()


def read_model_priors(folder: Path) -> PriorParameters:
    return read_json_record(folder / MANIFEST_FILE, _Priors).priors


def project_priors_path(project: Path) -> Path:
    """Where a project keeps categories and a master graph of its own."""
    return project.with_suffix(".priors.json")


def resolve_model_folder(chosen: Path | None, recipe: Recipe = Recipe.DEFAULT) -> Path:
    """With none chosen, the recipe's shipped model. A chosen folder brings its own recipe."""
    folder = chosen or resource_path(f"models/{recipe}")
    if not is_model_folder(folder):
        raise UserError(f"{folder}: not a model folder: it has no {MANIFEST_FILE}")
    if (folder / WORK_FOLDER / COMPLETE_COPY_FOLDER / MANIFEST_FILE).is_file():
        folder = folder / WORK_FOLDER / COMPLETE_COPY_FOLDER
    if recipe not in (Recipe.DEFAULT, read_model_recipe(folder)):
        raise UserError(
            f"{folder}: this model is for the {read_model_recipe(folder)} recipe, not {recipe}"
        )
    return folder


def read_model_recipe(folder: Path) -> Recipe:
    return read_json_record(folder / MANIFEST_FILE, _Heading).recipe


def hash_model(folder: Path) -> str:
    """A short hash of everything in the folder that bears on a result."""
    content = b"".join(
        (folder / name).read_bytes() for name in MODEL_FILES[read_model_recipe(folder)]
    )
    return hashlib.sha256(content).hexdigest()[:12]
