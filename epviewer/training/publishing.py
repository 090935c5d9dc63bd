"""Putting a finished model into its folder, which holds a whole model at every moment."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from epviewer.pursuit.folder import (
    CARD,
    FILES,
    PHOTOS,
    WHOLE,
    WORK,
    is_model,
    model_folder,
    recipe_of,
)
from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_text, replacing
from epviewer.scene.overwriting import OutputGuard
from epviewer.training.card import MADE_BY
from epviewer.training.request import Request

KIND = "model"


def files_of(recipe: Recipe) -> list[str]:
    """The record of photos is last, since it marks a folder whose files are all on record."""
    return [CARD, *FILES[recipe], PHOTOS]


def checked_guard(request: Request, inputs: Iterable[Path] = ()) -> OutputGuard:
    """Raises unless the model may be written where it is asked for."""
    shipped = [file for recipe in Recipe for file in model_folder(None, recipe).iterdir()]
    force = request.force or _refits_unrecorded_model(request)
    guard = OutputGuard(KIND, force, [request.labels, *shipped, *inputs])
    guard.check(*(request.out / name for name in files_of(request.recipe)))
    return guard


def _refits_unrecorded_model(request: Request) -> bool:
    """Whether stages are refitted in place in a folder from before outputs were recorded.

    Nobody can tell if that has changed since. But the new model goes on from the old one and its
    card, and the old files are put aside as with --force, so nothing is lost.
    """
    out = request.out
    if request.is_whole or os.path.lexists(out / PHOTOS):
        return False
    with suppress(UserError, OSError):
        is_in_place = request.base is None or out.samefile(request.base)
        return is_in_place and recipe_of(out) is request.recipe and MADE_BY in read_text(out / CARD)
    return False


def publish(work: Path, out: Path, recipe: Recipe, guard: OutputGuard) -> None:
    """While the files are copied one by one, the model is read from a whole copy beside them."""
    whole = out / WORK / WHOLE
    gathered = work / WHOLE
    if is_model(whole):  # from a training that was cut short just here
        _copy_out(whole, out, work / "earlier", guard)
    gathered.mkdir(exist_ok=True)
    for name in files_of(recipe):
        with replacing(gathered / name) as draft:
            shutil.copyfile(work / name, draft)
    gathered.rename(whole)
    _copy_out(whole, out, gathered, guard)
    of_other_recipes = {*chain(*FILES.values())} - {*FILES[recipe]}
    guard.remove_stale(*filter(guard.is_own, (out / name for name in of_other_recipes)))
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()


def _copy_out(whole: Path, out: Path, afterwards: Path, guard: OutputGuard) -> None:
    for name in files_of(recipe_of(whole)):
        if (whole / name).exists():
            with guard.writing(out / name) as draft:
                shutil.copyfile(whole / name, draft)
    shutil.rmtree(afterwards, ignore_errors=True)
    whole.rename(afterwards)
