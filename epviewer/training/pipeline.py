"""`epviewer train`: a recipe's stages, kept on disk so that a rerun goes on from where it was."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import filelock

from epviewer.networks.devices import choose_device
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.folder import CARD, WORK, identity, model_folder, priors_of, recipe_of
from epviewer.pursuit.settings import Recipe
from epviewer.scene.dataset import Dataset, Selection
from epviewer.scene.errors import UserError, cause
from epviewer.scene.examples import Example, LabelMap, never_labelled, object_counts, readable
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.progress import Report
from epviewer.scene.words import listed
from epviewer.training.card import write_card
from epviewer.training.default.stages import DefaultStages, is_new_to_detr
from epviewer.training.dissertation.stages import DissertationStages
from epviewer.training.graph import FEW, FittedGraph, fit_graph
from epviewer.training.provenance import FittedOn, read_provenance, write_provenance
from epviewer.training.publishing import checked_guard, publish
from epviewer.training.request import Request
from epviewer.training.stage import Stage
from epviewer.training.start import starting_point, without_categories

LOCK = ".epviewer-training.lock"
WORK_DIGITS = 16  # of the hash in a work folder's name

Fitter = DefaultStages | DissertationStages


@dataclass(frozen=True)
class Trained:
    complete: bool  # every photo could be used
    written: bool  # or there was nothing to learn, and the model that was there stays


def train_model(
    request: Request,
    dataset: Dataset,
    report: Report,
    say: Callable[[str], None],
    inputs: Sequence[Path] = (),
) -> Trained:
    """`say` hears of all that is left out, kept or fitted again. `inputs` are never replaced."""

    def note(*lines: str) -> None:
        for line in lines:
            say(f"{request.labels}: {line}")

    choose_device(request.device)
    guard = checked_guard(request, inputs)
    priors, base = starting_point(request)
    chosen = _training_photos(dataset, report)
    note(*chosen.notes)
    for problem in chosen.problems:
        say(problem)

    examples = _examples(request.recipe, chosen.photos, dataset, priors)
    lacking = list(compress(priors.names, never_labelled(examples, len(priors.names))))
    if examples and lacking and request.recipe is Recipe.DISSERTATION and request.is_whole:
        # Its heads and data models take the categories together, so none can be left unfitted.
        note(f"the model is made without {listed(lacking)}, for which no photo has complete labels")
        priors = without_categories(priors, lacking)
        base = None
        examples = _examples(request.recipe, chosen.photos, dataset, priors)

    stages = set(request.stages)
    graph = None
    if Stage.GRAPH in stages:
        earlier = priors_of(base) if base else None
        graph = fit_graph(chosen.photos, dataset.labels, priors, request.seed, report, earlier)
        priors = graph.priors
        if not graph.tables:
            stages.remove(Stage.GRAPH)
    make_fitter = DefaultStages if request.recipe is Recipe.DEFAULT else DissertationStages
    fitter = make_fitter(request, stages, priors, examples, base, report)
    note(*_scarce(fitter, priors.names), *(graph.notes if graph else ()), *fitter.notes)

    complete = not chosen.problems
    if not fitter.stages and _has_model(request.out, request.recipe, priors):
        say(f"{request.out}: there was nothing to learn from, so this model stays as it was")
        return Trained(complete, written=False)
    provenance = _provenance(dataset, fitter, graph, base or model_folder(None, request.recipe))
    with _locked(request.out):
        settled = priors, fitter.stages, base and identity(base)
        work = _work_folder(request, examples, dataset, repr(settled))
        fitted = fitter.run(work)
        write_provenance(work, provenance)
        summary = graph.summary if graph else None
        write_card(work / CARD, request, fitter.stages, fitted, summary, base)
        publish(work, request.out, request.recipe, guard)
    for line in guard.notes:
        say(line)
    return Trained(complete, written=True)


def _training_photos(dataset: Dataset, report: Report) -> Selection:
    chosen = dataset.for_training()
    if dataset.photos and not chosen.photos:
        why = "; ".join([*chosen.notes, *chosen.problems[:1]])
        if not chosen.problems:
            why = f"every labelled photo is held out ({why})"
        raise UserError(f"{dataset.source}: nothing to train on: {why}")
    photos, unreadable = readable(chosen.photos, report)
    return Selection(photos, chosen.notes, chosen.problems + unreadable)


def _examples(
    recipe: Recipe, photos: Sequence[LabelledPhoto], dataset: Dataset, priors: PriorParameters
) -> list[Example]:
    """Of the photos that can teach the recipe something of how its networks see."""
    if recipe is Recipe.DEFAULT:
        photos = list(filter(is_new_to_detr, photos))
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    return [example for example in map(label_map.example, photos) if example.labelled.any()]


def _scarce(fitter: Fitter, names: Sequence[str]) -> list[str]:
    if not fitter.examples:
        return []
    kept = fitter.kept if isinstance(fitter, DefaultStages) else None
    spared = kept.numbers if kept else {}
    totals = object_counts(fitter.examples).tolist()
    counts = [(name, totals[c]) for c, name in enumerate(names) if c not in spared]
    notes = [kept.note] if kept and kept.note else []
    if not fitter.relearns_objects:
        return notes
    notes += [
        f"there is no {name} to learn from, so the model will miss them"
        for name, count in counts
        if not count
    ]
    if len(names) not in spared and not any(example.tables for example in fitter.examples):
        notes.append("there is no table to learn from, so the model will miss them")
    if few := [f"{name} ({count})" for name, count in counts if 0 < count < FEW]:
        notes.append(f"too few to learn how the networks see them: {listed(few)}")
    return notes


def _has_model(folder: Path, recipe: Recipe, priors: PriorParameters) -> bool:
    """Whether it holds a model that was set up like this one, whatever that has learned since."""
    try:
        model = model_folder(folder)
        return recipe_of(model) is recipe and priors_of(model).as_set == priors.as_set
    except UserError:
        return False


def _provenance(
    dataset: Dataset, fitter: Fitter, graph: FittedGraph | None, source: Path
) -> Mapping[Stage, FittedOn]:
    """`source` is the model that gives what is not fitted here, be it a stage or a part of one."""
    provenance = read_provenance(source)
    for stage in fitter.stages:
        if graph and stage is Stage.GRAPH:
            paths = list(graph.tables)
            inherits = graph.inherits
        else:
            paths = [example.path for example in fitter.examples_of(stage)]
            inherits = fitter.inherits
        own = FittedOn.of(dataset.hashes_of(paths))
        provenance[stage] = own | provenance[stage] if inherits else own
    return provenance


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / LOCK, blocking=False):
            yield
        (out / LOCK).unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{out}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or out}: {cause(error)}") from error


def _work_folder(
    request: Request, examples: Sequence[Example], dataset: Dataset, more: str
) -> Path:
    """Named by all that the stages depend on. What other inputs left behind is removed."""
    options = request.recipe, request.trunk, request.patches, request.seed, more
    digest = hashlib.sha256(repr(options).encode(errors="replace"))
    for example in examples:
        digest.update(repr(sorted(dataset.hashes[example.path])).encode())
        objects = example.boxes, example.categories, example.doubtful, example.crowds
        for array in (*objects, example.labelled, *(example.tables or ())):
            digest.update(array.tobytes())
        digest.update(b"no tables" if example.tables is None else b"tables")
    work = request.out / WORK / f"stages-{digest.hexdigest()[:WORK_DIGITS]}"
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.glob("stages-" + "[0-9a-f]" * WORK_DIGITS)) - {work}:
        shutil.rmtree(other)
    return work
