"""Putting a finished model into its folder, which holds a whole model at every moment."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from epviewer.outputs.guard import OutputGuard
from epviewer.pursuit.model_folder import (
    CARD_FILE,
    COMPLETE_COPY_FOLDER,
    MODEL_FILES,
    PROVENANCE_FILE,
    WORK_FOLDER,
    is_model_folder,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.settings import Recipe
from epviewer.training.model_card import MADE_BY_TEXT
from epviewer.training.request import TrainRequest
from epviewer.util.errors import UserError
from epviewer.util.files import atomic_write, read_text

OUTPUT_KIND = "model"


def published_files(recipe: Recipe) -> list[str]:
    """The record of photos is last, since it marks a folder whose files are all on record."""
    return [CARD_FILE, *MODEL_FILES[recipe], PROVENANCE_FILE]


def create_output_guard(request: TrainRequest, inputs: Iterable[Path] = ()) -> OutputGuard:
    """Raises unless the model may be written where it is asked for."""
    shipped = [file for recipe in Recipe for file in resolve_model_folder(None, recipe).iterdir()]
    force = request.force or _refits_unrecorded_model(request)
    guard = OutputGuard(OUTPUT_KIND, force, [request.labels_path, *shipped, *inputs])
    guard.check(*(request.output_folder / name for name in published_files(request.recipe)))
    return guard


def _refits_unrecorded_model(request: TrainRequest) -> bool:
    """Whether stages are refitted in place in a folder from before outputs were recorded.

    Nobody can tell if that has changed since. But the new model goes on from the old one and its
    card, and the old files are put aside as with --force, so nothing is lost.
    """
    out = request.output_folder
    if request.has_all_stages or os.path.lexists(out / PROVENANCE_FILE):
        return False
    with suppress(UserError, OSError):
        is_in_place = request.base_model is None or out.samefile(request.base_model)
        return (
            is_in_place
            and read_model_recipe(out) is request.recipe
            and MADE_BY_TEXT in read_text(out / CARD_FILE)
        )
    return False


def publish_model(work: Path, out: Path, recipe: Recipe, guard: OutputGuard) -> None:
    """While the files are copied one by one, the model is read from a whole copy beside them."""
    whole = out / WORK_FOLDER / COMPLETE_COPY_FOLDER
    gathered = work / COMPLETE_COPY_FOLDER
    if is_model_folder(whole):  # from a training that was cut short just here
        _copy_out(whole, out, work / "earlier", guard)
    gathered.mkdir(exist_ok=True)
    for name in published_files(recipe):
        with atomic_write(gathered / name) as draft:
            shutil.copyfile(work / name, draft)
    gathered.rename(whole)
    _copy_out(whole, out, gathered, guard)
    of_other_recipes = {*chain(*MODEL_FILES.values())} - {*MODEL_FILES[recipe]}
    guard.remove_stale(
        *filter(guard.is_unchanged_output, (out / name for name in of_other_recipes))
    )
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()


def _copy_out(whole: Path, out: Path, afterwards: Path, guard: OutputGuard) -> None:
    for name in published_files(read_model_recipe(whole)):
        if (whole / name).exists():
            with guard.writing(out / name) as draft:
                shutil.copyfile(whole / name, draft)
    shutil.rmtree(afterwards, ignore_errors=True)
    whole.rename(afterwards)
