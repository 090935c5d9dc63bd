"""`epviewer train`: a recipe's stages, kept on disk so that a rerun goes on from where it was."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import filelock

from epviewer.networks.devices import choose_device
from epviewer.priors.editing import with_every_category
from epviewer.priors.field import pair_reaches
from epviewer.priors.parameters import PriorParameters, shipped_priors
from epviewer.pursuit.folder import (
    CARD,
    FILES,
    WHOLE,
    WORK,
    identity,
    is_model,
    model_folder,
    priors_of,
    recipe_of,
)
from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError, cause
from epviewer.scene.examples import as_example, object_counts, readable
from epviewer.scene.files import replacing
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.progress import Report
from epviewer.scene.words import counted, listed
from epviewer.training.card import write_card
from epviewer.training.default.stages import DefaultStages, is_new_to_detr
from epviewer.training.dissertation.stages import DissertationStages
from epviewer.training.graph import FEW, fit_graph, for_training
from epviewer.training.request import Request
from epviewer.training.stage import STAGES, Stage

# A stage, and those that were fitted to what it gives.
DEPENDANTS = {
    Recipe.DEFAULT: {Stage.CALIBRATION: (Stage.DATA_MODELS,)},
    Recipe.DISSERTATION: {Stage.GRAPH: (Stage.FIELDS,), Stage.HEADS: (Stage.DATA_MODELS,)},
}


def train_model(
    request: Request,
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    report: Report,
    say: Callable[[str], None],
) -> bool:
    """Returns whether every photo could be used. Those that could not are named."""
    choose_device(request.device)
    priors, base = _starting_point(request)
    if kept_apart := len(photos) - len(for_training(photos)):
        say(f"{request.labels}: {counted(kept_apart, 'photo')} left out, for validation or testing")
    photos, problems = readable(for_training(photos), report)
    for problem in problems:
        say(problem)
    is_default = request.recipe is Recipe.DEFAULT
    examples = [
        as_example(photo, priors.categories, priors.table_labels, labels)
        for photo in photos
        if is_new_to_detr(photo) or not is_default
    ]
    examples = [example for example in examples if example.labelled.any()]
    stages = (DefaultStages if is_default else DissertationStages)(
        request, priors, examples, base, report
    )
    for note in _scarce(stages, priors.names) + _outdated(request):
        say(f"{request.labels}: {note}")

    graph = None
    if Stage.GRAPH in request.stages:
        graph = fit_graph(photos, labels, priors, request.seed, report)
        priors = graph.priors
        for note in graph.notes:
            say(f"{request.labels}: {note}")
    try:
        request.out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(request.out / f"{WORK}.lock", blocking=False):
            work = _work_folder(request, photos, repr((priors, labels, base and identity(base))))
            fitted = stages.run(work, priors)
            write_card(work / CARD, request, fitted, graph.summary if graph else None, base)
            _publish(work, request.out, request.recipe)
        (request.out / f"{WORK}.lock").unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{request.out}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or request.out}: {cause(error)}") from error
    return not problems


def _starting_point(request: Request) -> tuple[PriorParameters, Path | None]:
    """The priors, and the model that gives the stages that are not run."""
    if foreign := sorted(request.only - {*STAGES[request.recipe]}):
        raise UserError(f"the {request.recipe} recipe has no stage {listed(foreign, 'or')}")
    if request.is_whole:
        usual = priors_of(model_folder(request.base)) if request.base else shipped_priors()
        return with_every_category((request.priors or usual).as_set), None
    chosen = request.base or (request.out if is_model(request.out) else None)
    base = model_folder(chosen, request.recipe)
    if recipe_of(base) is not request.recipe:
        raise UserError(
            f"{base}: this model is for the {recipe_of(base)} recipe, not {request.recipe}"
        )
    own = priors_of(base)
    priors = request.priors or own
    if priors.words != own.words:
        raise UserError(
            f"{base}: this model has other categories or synonyms, so every stage is needed"
        )
    if Stage.GRAPH not in request.stages:
        priors = replace(priors, graph=own.graph, set_graph=own.set_graph)
    old, new = (list(pair_reaches(one.graph, one.categories).items()) for one in (own, priors))
    if old != new and Stage.FIELDS in {*STAGES[request.recipe]} - {*request.stages}:
        raise UserError(f"{base}: its fields are for other links or sizes; add the fields stage")
    return with_every_category(priors), base


def _scarce(stages: DefaultStages | DissertationStages, names: Sequence[str]) -> list[str]:
    if not stages.examples:
        return []
    kept = stages.kept if isinstance(stages, DefaultStages) else None
    spared = kept.numbers if kept else {}
    totals = object_counts(stages.examples).tolist()
    counts = [(name, totals[c]) for c, name in enumerate(names) if c not in spared]
    notes = [kept.note] if kept and kept.note else []
    notes += [
        f"there is no {name} to learn from, so the model will miss them"
        for name, n in counts
        if not n
    ]
    if len(names) not in spared and not any(example.tables for example in stages.examples):
        notes.append("there is no table to learn from, so the model will miss them")
    if few := [f"{name} ({count})" for name, count in counts if 0 < count < FEW]:
        notes.append(f"too few to learn how the networks see them: {listed(few)}")
    return notes


def _outdated(request: Request) -> list[str]:
    return [
        f"the {stale} stage was fitted to the old {stage}; add it to bring it up to date"
        for stage in request.stages
        for stale in DEPENDANTS[request.recipe].get(stage, ())
        if stale not in request.stages
    ]


def _work_folder(request: Request, photos: Sequence[LabelledPhoto], more: str) -> Path:
    """Named by all that the stages depend on. What other inputs left behind is removed."""
    digest = hashlib.sha256(more.encode(errors="replace"))
    options = request.recipe, request.trunk, request.patches, request.seed, request.stages
    for photo in photos:
        shapes = [(s.label, s.parts, s.attributes, s.original) for s in photo.shapes if not s.draft]
        facts = photo.path.name, photo.path.stat().st_mtime_ns, shapes, photo.unlabelled, options
        digest.update(repr((facts, is_new_to_detr(photo))).encode(errors="replace"))
    work = request.out / WORK / f"stages-{digest.hexdigest()[:16]}"
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.glob("stages-*")) - {work}:
        shutil.rmtree(other)
    return work


def _publish(work: Path, out: Path, recipe: Recipe) -> None:
    """While the files are copied one by one, the model is read from a whole copy beside them."""
    whole, gathered = out / WORK / WHOLE, work / WHOLE
    if whole.exists():  # from a training that was cut short just here
        _copy_out(whole, out, work / "earlier")
    gathered.mkdir(exist_ok=True)
    for name in (CARD, *FILES[recipe]):
        with replacing(gathered / name) as draft:
            shutil.copyfile(work / name, draft)
    gathered.rename(whole)
    _copy_out(whole, out, gathered)
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()


def _copy_out(whole: Path, out: Path, afterwards: Path) -> None:
    for file in sorted(whole.iterdir()):
        with replacing(out / file.name) as draft:
            shutil.copyfile(file, draft)
    shutil.rmtree(afterwards, ignore_errors=True)
    whole.rename(afterwards)
