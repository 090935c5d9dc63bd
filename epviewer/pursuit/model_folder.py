"""A model folder: what `epviewer train` writes and a pursuit reads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit import recipe_spec
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE, Recipe
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, resource_path
from epviewer.util.stored_names import stored_as

# The model itself. `RecipeSpec.model_files` says which of these a recipe has.
MANIFEST_FILE = recipe_spec.MANIFEST_FILE
HEADS_FILE = recipe_spec.HEADS_FILE
FIELDS_FILE = recipe_spec.FIELDS_FILE

CARD_FILE = "card.md"
PROVENANCE_FILE = "fitted_on.json"  # optional, and no part of the model's hash
WORK_FOLDER = "unfinished"  # where a training keeps its stages
# Inside `WORK_FOLDER`. It holds the new model while a training replaces the folder's files.
COMPLETE_COPY_FOLDER = "whole"
MODEL_HASH_DIGITS = 12


@stored_as("Heading", recipe="recipe")
@dataclass(frozen=True)
class _ManifestRecipe:
    """The one field of a manifest that says how to read the rest."""

    recipe: Recipe


def is_model_folder(folder: Path) -> bool:
    return _has_manifest(folder) or _has_manifest(_complete_copy(folder))


def resolve_model_folder(chosen: Path | None, recipe: Recipe = DEFAULT_RECIPE) -> Path:
    """The folder that holds the chosen model's files, or else those of the recipe's shipped model.

    A chosen folder brings its own recipe, so only a `recipe` other than the default must match it.
    """
    folder = chosen or resource_path(f"models/{recipe}")
    if not is_model_folder(folder):
        raise UserError(f"{folder}: not a model folder: it has no {MANIFEST_FILE}")
    if _has_manifest(_complete_copy(folder)):
        folder = _complete_copy(folder)
    model_recipe = read_model_recipe(folder)
    if recipe not in (DEFAULT_RECIPE, model_recipe):
        raise UserError(f"{folder}: this model is for the {model_recipe} recipe, not {recipe}")
    return folder


def read_model_recipe(folder: Path) -> Recipe:
    return read_json_record(folder / MANIFEST_FILE, _ManifestRecipe).recipe


def hash_model(folder: Path) -> str:
    """A short hash of everything in the folder that bears on a result."""
    file_names = read_model_recipe(folder).spec.model_files
    content = b"".join((folder / name).read_bytes() for name in file_names)
    return hashlib.sha256(content).hexdigest()[:MODEL_HASH_DIGITS]


def project_priors_path(project: Path) -> Path:
    """Where a project keeps categories and a master graph of its own."""
    return project.with_suffix(".priors.json")


def _has_manifest(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file()


def _complete_copy(folder: Path) -> Path:
    return folder / WORK_FOLDER / COMPLETE_COPY_FOLDER
