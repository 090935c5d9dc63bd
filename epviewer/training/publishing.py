"""Putting a finished model into its folder, which holds a complete model at every moment."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.project_files import is_same_file
from epviewer.pursuit.model_folder import (
    CARD_FILE,
    COMPLETE_COPY_FOLDER,
    PROVENANCE_FILE,
    WORK_FOLDER,
    is_model_folder,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.recipe_spec import Recipe
from epviewer.training.model_card import MADE_BY_TEXT
from epviewer.training.request import TrainRequest
from epviewer.util import disk
from epviewer.util.errors import UserError
from epviewer.util.files import atomic_write, read_text

OUTPUT_KIND = "model"


def published_files(recipe: Recipe) -> list[str]:
    """The names of a model folder's files, in the order in which they are written.

    The record of photos is last, since it marks a folder whose files the guard has all recorded.
    """
    return [CARD_FILE, *recipe.spec.model_files, PROVENANCE_FILE]


def create_output_guard(request: TrainRequest, inputs: Iterable[Path] = ()) -> OutputGuard:
    """The guard through which the model is written. Raises unless it may go where it is asked for.

    The labels, the networks, the shipped models and the other `inputs` are never replaced.
    """
    protected = [request.labels_path]
    for recipe in Recipe:
        protected += resolve_model_folder(None, recipe).iterdir()
    for choice in request.networks:
        protected += choice.local_files()
    protected += inputs
    force = request.force or _refits_unrecorded_model(request)
    guard = OutputGuard(OUTPUT_KIND, force, protected)
    guard.check(*(request.output_folder / name for name in published_files(request.recipe)))
    return guard


def _refits_unrecorded_model(request: TrainRequest) -> bool:
    """Whether stages are refitted in place in a folder from before outputs were recorded.

    Nobody can tell if that has changed since. But the new model goes on from the old one and its
    card, and the old files are put aside as with --force, so nothing is lost.
    """
    folder = request.output_folder
    if request.has_all_stages or os.path.lexists(folder / PROVENANCE_FILE):
        return False
    try:
        is_in_place = request.base_model is None or is_same_file(folder, request.base_model)
        return (
            is_in_place
            and read_model_recipe(folder) is request.recipe
            and MADE_BY_TEXT in read_text(folder / CARD_FILE)
        )
    except (UserError, OSError):
        return False


def publish_model(
    work_folder: Path, output_folder: Path, recipe: Recipe, guard: OutputGuard
) -> None:
    """Move the finished model from the work folder into the output folder.

    While its files are copied one by one, readers find it in a complete copy beside them.
    """
    complete_copy = output_folder / WORK_FOLDER / COMPLETE_COPY_FOLDER
    if is_model_folder(complete_copy):  # from a training that was cut short just here
        _install(complete_copy, output_folder, guard, retire_to=work_folder / "earlier")

    temporary_copy = work_folder / COMPLETE_COPY_FOLDER
    temporary_copy.mkdir(exist_ok=True)
    for name in published_files(recipe):
        with atomic_write(temporary_copy / name) as temporary:
            shutil.copyfile(work_folder / name, temporary)
    disk.rename(temporary_copy, complete_copy)
    disk.flush_folder(complete_copy.parent)
    _install(complete_copy, output_folder, guard, retire_to=temporary_copy)

    _remove_other_recipes_files(output_folder, recipe, guard)
    shutil.rmtree(work_folder)
    if not any(work_folder.parent.iterdir()):
        work_folder.parent.rmdir()


def _install(complete_copy: Path, output_folder: Path, guard: OutputGuard, retire_to: Path) -> None:
    """Copy a model's files into the folder, and then move the copy out of its readers' way."""
    for name in published_files(read_model_recipe(complete_copy)):
        if (complete_copy / name).exists():
            with guard.writing(output_folder / name) as temporary:
                shutil.copyfile(complete_copy / name, temporary)
    shutil.rmtree(retire_to, ignore_errors=True)
    disk.rename(complete_copy, retire_to)


def _remove_other_recipes_files(folder: Path, recipe: Recipe, guard: OutputGuard) -> None:
    """Remove what an earlier model of another recipe left, unless someone has changed it."""
    all_names = {name for any_recipe in Recipe for name in any_recipe.spec.model_files}
    paths = [folder / name for name in all_names - set(recipe.spec.model_files)]
    guard.remove_stale(*filter(guard.is_unchanged_output, paths))
