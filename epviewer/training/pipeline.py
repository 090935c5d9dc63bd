"""`epviewer train`: a recipe's stages, kept on disk so that a rerun goes on from where it was."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock

from epviewer.formats.coco import read_coco
from epviewer.networks.devices import choose_device
from epviewer.priors.parameters import PriorParameters, shipped_priors
from epviewer.pursuit.folder import CARD, FILES, MANIFEST
from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError, cause
from epviewer.scene.examples import as_example, object_counts, readable
from epviewer.scene.files import read_record, replacing
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.progress import Report
from epviewer.training.default.stages import DefaultStages, is_new_to_detr
from epviewer.training.dissertation.stages import DissertationStages
from epviewer.training.request import Request

WORK = "unfinished"  # the folder, inside the model's, that holds the stages


def train_model(request: Request, report: Report, say: Callable[[str], None]) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    choose_device(request.device)
    priors = read_record(request.priors, PriorParameters) if request.priors else shipped_priors()
    labels = read_coco(request.labels, request.images)
    photos, problems = readable(labels.photos, report)
    for problem in labels.problems + problems:
        say(problem)
    is_default = request.recipe is Recipe.DEFAULT
    examples = [
        as_example(photo, priors.categories, priors.table_labels)
        for photo in photos
        if is_new_to_detr(photo) or not is_default
    ]
    stages = (DefaultStages if is_default else DissertationStages)(
        request, priors, examples, report
    )
    for name, count in zip(priors.names, object_counts(stages.examples), strict=True):
        if count == 0:
            say(f"{request.labels}: there is no {name} to learn from, so the model will miss them")
    if not any(example.tables for example in stages.examples):
        say(f"{request.labels}: there is no table to learn from, so the model will miss them")

    try:
        request.out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(request.out / f"{WORK}.lock", blocking=False):
            work = _work_folder(request, photos, priors)
            stages.run(work)
            _publish(work, request.out, request.recipe)
        (request.out / f"{WORK}.lock").unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{request.out}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or request.out}: {cause(error)}") from error
    return not labels.problems and not problems


def _work_folder(
    request: Request, photos: Sequence[LabelledPhoto], priors: PriorParameters
) -> Path:
    """Named by all that the stages depend on. What other inputs left behind is removed."""
    files = [(photo.path.name, photo.path.stat().st_mtime_ns) for photo in photos]
    inputs = repr((files, priors, request.recipe, request.trunk, request.patches, request.seed))
    digest = hashlib.sha256(inputs.encode(errors="replace") + request.labels.read_bytes())
    work = request.out / WORK / f"stages-{digest.hexdigest()[:16]}"
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.glob("stages-*")) - {work}:
        shutil.rmtree(other)
    return work


def _publish(work: Path, out: Path, recipe: Recipe) -> None:
    """Without its manifest a folder is no model, so it is never half old and half new."""
    (out / MANIFEST).unlink(missing_ok=True)
    for name in (CARD, *reversed(FILES[recipe])):
        with replacing(out / name) as draft:
            shutil.copyfile(work / name, draft)
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()
