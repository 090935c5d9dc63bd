"""`epviewer train`: a recipe's stages, cached on disk so that a rerun goes on where it stopped."""

import hashlib
import pkgutil
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import filelock

from epviewer.networks.runtime.devices import choose_device
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import (
    CARD_FILE,
    WORK_FOLDER,
    hash_model,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipe_spec import Recipe, TrainingStage
from epviewer.records.dataset import Dataset, PhotoSelection
from epviewer.records.ground_truth import (
    GroundTruth,
    LabelMap,
    filter_readable,
    object_counts,
    unlabelled_categories,
)
from epviewer.records.labels import LabelledPhoto
from epviewer.records.network_choice import DetectorOptions
from epviewer.training.graph_fit import SCARCE_COUNT, FittedGraph, fit_graph
from epviewer.training.model_card import write_model_card
from epviewer.training.provenance import TrainingPhotos, read_provenance, write_provenance
from epviewer.training.publishing import create_output_guard, publish_model
from epviewer.training.request import TrainRequest
from epviewer.training.starting_point import resolve_starting_point, without_categories
from epviewer.training.trainer import RecipeTrainer
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

LOCK_FILE = ".epviewer-training.lock"
WORK_HASH_DIGITS = 16  # of the hash in a work folder's name

# Each is imported when it is needed, since only the dissertation's needs torch.
TRAINERS = {
    Recipe.DEFAULT: "epviewer.training.default.trainer:DefaultTrainer",
    Recipe.DISSERTATION: "epviewer.training.dissertation.trainer:DissertationTrainer",
}


@dataclass(frozen=True)
class TrainResult:
    """How a training ended."""

    used_all_photos: bool  # every photo could be used
    wrote_model: bool  # or there was nothing to learn, and the model that was there stays


def train_model(
    request: TrainRequest,
    dataset: Dataset,
    on_progress: ProgressCallback,
    on_message: Callable[[str], None],
    inputs: Sequence[Path] = (),
) -> TrainResult:
    """Fit the requested stages to the dataset, and publish the model in the output folder.

    `on_message` hears of all that is left out, inherited or fitted again. The files in `inputs`
    are never replaced.
    """

    def show_notes(notes: Iterable[str]) -> None:
        for note in notes:
            on_message(f"{request.labels_path}: {note}")

    choose_device(request.device)  # a missing device is refused before any work
    request.recipe.check_options(DetectorOptions(networks=request.networks))
    guard = create_output_guard(request, inputs)
    priors, base = resolve_starting_point(request)
    selection = _select_photos(dataset, on_progress)
    show_notes(selection.notes)
    for problem in selection.problems:
        on_message(problem)

    trainer_type: type[RecipeTrainer] = pkgutil.resolve_name(TRAINERS[request.recipe])
    photos = [photo for photo in selection.photos if trainer_type.can_learn_from(photo)]
    examples = _to_examples(photos, dataset, priors)
    if dropped := _categories_to_drop(request, examples, priors):
        names = format_list(dropped)
        show_notes([f"the model is made without {names}, for which no photo has complete labels"])
        priors = without_categories(priors, dropped)
        base = None
        examples = _to_examples(photos, dataset, priors)

    stages = set(request.stages)
    graph = None
    if TrainingStage.GRAPH in stages:
        base_priors = read_model_priors(base) if base else None
        graph = fit_graph(
            selection.photos, dataset.labels, priors, request.seed, on_progress, base_priors
        )
        priors = graph.priors
        if not graph.tables:
            stages.remove(TrainingStage.GRAPH)

    trainer = trainer_type(request, stages, priors, examples, base, on_progress)
    show_notes(_scarcity_notes(trainer, priors.category_names))
    if graph:
        show_notes(graph.notes)
    show_notes(trainer.notes)

    output_folder = request.output_folder
    used_all_photos = not selection.problems
    if not trainer.stages and _has_same_setup(output_folder, request.recipe, priors):
        on_message(
            f"{output_folder}: there was nothing to learn from, so this model stays as it was"
        )
        return TrainResult(used_all_photos, wrote_model=False)

    source_model = base or resolve_model_folder(None, request.recipe)
    provenance = _build_provenance(dataset, trainer, graph, source_model)
    with _lock_folder(output_folder):
        work_hash = _hash_inputs(request, priors, trainer.stages, base, examples, dataset)
        work_folder = _prepare_work_folder(output_folder, work_hash)
        fit_text = trainer.run(work_folder)
        write_provenance(work_folder, provenance)
        graph_text = graph.summary if graph else None
        card = work_folder / CARD_FILE
        write_model_card(card, request, trainer.stages, fit_text, graph_text, base)
        publish_model(work_folder, output_folder, request.recipe, guard)
    for note in guard.notes:
        on_message(note)
    return TrainResult(used_all_photos, wrote_model=True)


def _select_photos(dataset: Dataset, on_progress: ProgressCallback) -> PhotoSelection:
    """The photos that are not held out and can be read."""
    selection = dataset.select_for_training()
    if dataset.photos and not selection.photos:
        reason = "; ".join([*selection.notes, *selection.problems[:1]])
        if not selection.problems:
            reason = f"every labelled photo is held out ({reason})"
        raise UserError(f"{dataset.source}: nothing to train on: {reason}")
    photos, unreadable = filter_readable(selection.photos, on_progress)
    return replace(selection, photos=photos, problems=selection.problems + unreadable)


def _to_examples(
    photos: Sequence[LabelledPhoto], dataset: Dataset, priors: PriorParameters
) -> list[GroundTruth]:
    """The ground truth of the photos in which some category is completely labelled."""
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    examples = [label_map.ground_truth(photo) for photo in photos]
    return [example for example in examples if example.is_complete.any()]


def _categories_to_drop(
    request: TrainRequest, examples: Sequence[GroundTruth], priors: PriorParameters
) -> list[str]:
    """The unlabelled categories, if the model is new and its recipe can leave none unfitted."""
    if not (examples and request.has_all_stages and request.recipe.spec.fits_categories_together):
        return []
    is_unlabelled = unlabelled_categories(examples, len(priors.category_names))
    return list(compress(priors.category_names, is_unlabelled))


def _scarcity_notes(trainer: RecipeTrainer, category_names: Sequence[str]) -> list[str]:
    """What the user should hear of the categories that the photos have few or none of."""
    if not trainer.examples:
        return []
    notes = []
    inherited: Collection[int] = ()
    if trainer.inherited_fits:
        inherited = trainer.inherited_fits.source_indices.keys()
        if trainer.inherited_fits.note:
            notes.append(trainer.inherited_fits.note)
    if not trainer.relearns_objects:
        return notes

    counts = object_counts(trainer.examples).tolist()
    scarce = []
    for category, name in enumerate(category_names):
        if category in inherited:
            continue
        if counts[category] == 0:
            notes.append(f"there is no {name} to learn from, so the model will miss them")
        elif counts[category] < SCARCE_COUNT:
            scarce.append(f"{name} ({counts[category]})")
    table_category = len(category_names)
    if table_category not in inherited and not any(example.tables for example in trainer.examples):
        notes.append("there is no table to learn from, so the model will miss them")
    if scarce:
        notes.append(f"too few to learn how the networks see them: {format_list(scarce)}")
    return notes


def _has_same_setup(folder: Path, recipe: Recipe, priors: PriorParameters) -> bool:
    """Whether it holds a model that was set up like this one, whatever that has learned since."""
    try:
        model_folder = resolve_model_folder(folder)
        return (
            read_model_recipe(model_folder) is recipe
            and read_model_priors(model_folder).before_learning == priors.before_learning
        )
    except UserError:
        return False


def _build_provenance(
    dataset: Dataset, trainer: RecipeTrainer, graph: FittedGraph | None, source_model: Path
) -> Mapping[TrainingStage, TrainingPhotos]:
    """The photos behind each stage of the new model.

    `source_model` gives what is not fitted here, be it a stage or a part of one.
    """
    provenance = read_provenance(source_model)
    for stage in trainer.stages:
        if graph and stage is TrainingStage.GRAPH:
            paths = list(graph.tables)
            inherits_fit = graph.inherits_fit
        else:
            paths = [example.path for example in trainer.stage_examples(stage)]
            inherits_fit = trainer.inherits_fit
        photos = TrainingPhotos.from_hashes(dataset.hashes_of(paths))
        if inherits_fit:
            photos |= provenance[stage]
        provenance[stage] = photos
    return provenance


@contextmanager
def _lock_folder(folder: Path) -> Iterator[None]:
    """Keep other trainings out of the folder. Any `OSError` meanwhile becomes a `UserError`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / LOCK_FILE, blocking=False):
            yield
        (folder / LOCK_FILE).unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{folder}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or folder}: {cause(error)}") from error


def _hash_inputs(
    request: TrainRequest,
    priors: PriorParameters,
    stages: list[TrainingStage],
    base: Path | None,
    examples: Sequence[GroundTruth],
    dataset: Dataset,
) -> str:
    """A hash of all that the stages depend on, so that only the same training is resumed."""
    base_hash = hash_model(base) if base else None
    network_names = [choice.name for choice in request.networks]
    starting_point = repr((priors, stages, base_hash, network_names))
    options = (request.recipe, request.trunk, request.patches, request.seed, starting_point)
    digest = hashlib.sha256(repr(options).encode(errors="replace"))
    for example in examples:
        digest.update(repr(sorted(dataset.hashes[example.path])).encode())
        digest.update(example.boxes.tobytes())
        digest.update(example.categories.tobytes())
        digest.update(example.is_ignored.tobytes())
        digest.update(example.is_crowd.tobytes())
        digest.update(example.is_complete.tobytes())
        for outline in example.tables or ():
            digest.update(outline.tobytes())
        digest.update(b"no tables" if example.tables is None else b"tables")
    return digest.hexdigest()[:WORK_HASH_DIGITS]


def _prepare_work_folder(output_folder: Path, work_hash: str) -> Path:
    """The folder for this training's stages. What trainings on other inputs left is removed."""
    work_folder = output_folder / WORK_FOLDER / f"stages-{work_hash}"
    work_folder.mkdir(parents=True, exist_ok=True)
    any_work_folder = "stages-" + "[0-9a-f]" * WORK_HASH_DIGITS
    for stale in set(work_folder.parent.glob(any_work_folder)) - {work_folder}:
        shutil.rmtree(stale)
    return work_folder
