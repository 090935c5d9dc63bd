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
from epviewer.pursuit.model_folder import (
    CARD_FILE,
    WORK_FOLDER,
    hash_model,
    read_model_priors,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.settings import Recipe
from epviewer.records.dataset import Dataset, PhotoSelection
from epviewer.records.ground_truth import (
    GroundTruth,
    LabelMap,
    filter_readable,
    object_counts,
    unlabelled_categories,
)
from epviewer.records.labels import LabelledPhoto
from epviewer.training.default.trainer import DefaultTrainer, is_new_to_detr
from epviewer.training.dissertation.trainer import DissertationTrainer
from epviewer.training.graph_fit import SCARCE_COUNT, FittedGraph, fit_graph
from epviewer.training.model_card import write_model_card
from epviewer.training.provenance import TrainingPhotos, read_provenance, write_provenance
from epviewer.training.publishing import create_output_guard, publish_model
from epviewer.training.request import TrainRequest
from epviewer.training.stage import TrainingStage
from epviewer.training.starting_point import resolve_starting_point, without_categories
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

LOCK_FILE = ".epviewer-training.lock"
WORK_HASH_DIGITS = 16  # of the hash in a work folder's name

RecipeTrainer = DefaultTrainer | DissertationTrainer


@dataclass(frozen=True)
class TrainResult:
    used_all_photos: bool  # every photo could be used
    wrote_model: bool  # or there was nothing to learn, and the model that was there stays


def train_model(
    request: TrainRequest,
    dataset: Dataset,
    report: ProgressCallback,
    say: Callable[[str], None],
    inputs: Sequence[Path] = (),
) -> TrainResult:
    """`say` hears of all that is left out, kept or fitted again. `inputs` are never replaced."""

    def note(*lines: str) -> None:
        for line in lines:
            say(f"{request.labels_path}: {line}")

    choose_device(request.device)
    guard = create_output_guard(request, inputs)
    priors, base = resolve_starting_point(request)
    chosen = _training_photos(dataset, report)
    note(*chosen.notes)
    for problem in chosen.problems:
        say(problem)

    examples = _examples(request.recipe, chosen.photos, dataset, priors)
    lacking = list(
        compress(priors.category_names, unlabelled_categories(examples, len(priors.category_names)))
    )
    if examples and lacking and request.recipe is Recipe.DISSERTATION and request.has_all_stages:
        # Its heads and data models take the categories together, so none can be left unfitted.
        note(
            f"the model is made without {format_list(lacking)}, for which no photo has complete labels"
        )
        priors = without_categories(priors, lacking)
        base = None
        examples = _examples(request.recipe, chosen.photos, dataset, priors)

    stages = set(request.stages)
    graph = None
    if TrainingStage.GRAPH in stages:
        earlier = read_model_priors(base) if base else None
        graph = fit_graph(chosen.photos, dataset.labels, priors, request.seed, report, earlier)
        priors = graph.priors
        if not graph.tables:
            stages.remove(TrainingStage.GRAPH)
    make_fitter = DefaultTrainer if request.recipe is Recipe.DEFAULT else DissertationTrainer
    fitter = make_fitter(request, stages, priors, examples, base, report)
    note(*_scarce(fitter, priors.category_names), *(graph.notes if graph else ()), *fitter.notes)

    complete = not chosen.problems
    if not fitter.stages and _has_model(request.output_folder, request.recipe, priors):
        say(
            f"{request.output_folder}: there was nothing to learn from, so this model stays as it was"
        )
        return TrainResult(complete, wrote_model=False)
    provenance = _provenance(
        dataset, fitter, graph, base or resolve_model_folder(None, request.recipe)
    )
    with _locked(request.output_folder):
        settled = priors, fitter.stages, base and hash_model(base)
        work = _work_folder(request, examples, dataset, repr(settled))
        fitted = fitter.run(work)
        write_provenance(work, provenance)
        summary = graph.summary if graph else None
        write_model_card(work / CARD_FILE, request, fitter.stages, fitted, summary, base)
        publish_model(work, request.output_folder, request.recipe, guard)
    for line in guard.notes:
        say(line)
    return TrainResult(complete, wrote_model=True)


def _training_photos(dataset: Dataset, report: ProgressCallback) -> PhotoSelection:
    chosen = dataset.select_for_training()
    if dataset.photos and not chosen.photos:
        why = "; ".join([*chosen.notes, *chosen.problems[:1]])
        if not chosen.problems:
            why = f"every labelled photo is held out ({why})"
        raise UserError(f"{dataset.source}: nothing to train on: {why}")
    photos, unreadable = filter_readable(chosen.photos, report)
    return PhotoSelection(photos, chosen.notes, chosen.problems + unreadable)


def _examples(
    recipe: Recipe, photos: Sequence[LabelledPhoto], dataset: Dataset, priors: PriorParameters
) -> list[GroundTruth]:
    """Of the photos that can teach the recipe something of how its networks see."""
    if recipe is Recipe.DEFAULT:
        photos = list(filter(is_new_to_detr, photos))
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    return [example for example in map(label_map.ground_truth, photos) if example.is_complete.any()]


def _scarce(fitter: RecipeTrainer, names: Sequence[str]) -> list[str]:
    if not fitter.examples:
        return []
    kept = fitter.inherited_fits if isinstance(fitter, DefaultTrainer) else None
    spared = kept.source_indices if kept else {}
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
    if few := [f"{name} ({count})" for name, count in counts if 0 < count < SCARCE_COUNT]:
        notes.append(f"too few to learn how the networks see them: {format_list(few)}")
    return notes


def _has_model(folder: Path, recipe: Recipe, priors: PriorParameters) -> bool:
    """Whether it holds a model that was set up like this one, whatever that has learned since."""
    try:
        model = resolve_model_folder(folder)
        return (
            read_model_recipe(model) is recipe
            and read_model_priors(model).before_learning == priors.before_learning
        )
    except UserError:
        return False


def _provenance(
    dataset: Dataset, fitter: RecipeTrainer, graph: FittedGraph | None, source: Path
) -> Mapping[TrainingStage, TrainingPhotos]:
    """`source` is the model that gives what is not fitted here, be it a stage or a part of one."""
    provenance = read_provenance(source)
    for stage in fitter.stages:
        if graph and stage is TrainingStage.GRAPH:
            paths = list(graph.tables)
            inherits = graph.inherits_fit
        else:
            paths = [example.path for example in fitter.stage_examples(stage)]
            inherits = fitter.inherits_fit
        own = TrainingPhotos.from_hashes(dataset.hashes_of(paths))
        provenance[stage] = own | provenance[stage] if inherits else own
    return provenance


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / LOCK_FILE, blocking=False):
            yield
        (out / LOCK_FILE).unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{out}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or out}: {cause(error)}") from error


def _work_folder(
    request: TrainRequest, examples: Sequence[GroundTruth], dataset: Dataset, more: str
) -> Path:
    """Named by all that the stages depend on. What other inputs left behind is removed."""
    options = request.recipe, request.trunk, request.patches, request.seed, more
    digest = hashlib.sha256(repr(options).encode(errors="replace"))
    for example in examples:
        digest.update(repr(sorted(dataset.hashes[example.path])).encode())
        objects = example.boxes, example.categories, example.is_ignored, example.is_crowd
        for array in (*objects, example.is_complete, *(example.tables or ())):
            digest.update(array.tobytes())
        digest.update(b"no tables" if example.tables is None else b"tables")
    work = request.output_folder / WORK_FOLDER / f"stages-{digest.hexdigest()[:WORK_HASH_DIGITS]}"
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.glob("stages-" + "[0-9a-f]" * WORK_HASH_DIGITS)) - {work}:
        shutil.rmtree(other)
    return work
