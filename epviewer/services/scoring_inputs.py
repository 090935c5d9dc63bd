"""Choosing the photos on which a model can be scored fairly, and the files to compare it with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.evaluation.judging import PhotoTask
from epviewer.evaluation.measures import filter_scorable
from epviewer.evaluation.outline_measures import outlined_categories
from epviewer.formats.labels.coco.coco_detections import read_external_results
from epviewer.geometry.matching import MIN_OBJECT_SIDE
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.records.dataset import Dataset, PhotoSelection
from epviewer.records.external_results import ExternalResults
from epviewer.records.ground_truth import GroundTruth, LabelMap
from epviewer.records.labels import MODEL_MAKER, LabelledPhoto
from epviewer.services.datasets import is_project, read_dataset
from epviewer.services.scoring_request import ScoringRequest
from epviewer.training.provenance import read_training_photos
from epviewer.util.errors import UserError
from epviewer.util.files import common_folder
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list, summarise_lines

UNKNOWN_TRAINING_PHOTOS_NOTE = (
    "the model does not record all the photos that it was fitted on, so some may be scored here; "
    "to be sure, train from the shipped model into a new folder"
)


@dataclass(frozen=True, eq=False)
class ScoringInputs:
    """All that an evaluation reads before any network runs."""

    tasks: list[PhotoTask]
    result_files: list[ExternalResults]  # those that can be scored
    photo_paths: list[Path]  # of every labelled photo, scored or not
    splits: list[str]
    is_new_to_shipped_model: bool  # it was fitted on none of the photos to be scored
    notes: list[str]  # on what is rightly left out
    problems: list[str]  # a line for each photo, label or file that cannot be used


def select_photos_to_score(dataset: Dataset, model: Path, split: str | None) -> PhotoSelection:
    """The photos of the split that the model in this folder has never seen."""
    training_photos = read_training_photos(model)
    selection = dataset.select_for_scoring(split, training_photos.hashes)
    if selection.problems and not selection.photos:
        raise UserError(f"{summarise_lines(selection.problems)}; no other photo can be scored")
    if training_photos.complete:
        return selection
    return replace(selection, notes=[*selection.notes, UNKNOWN_TRAINING_PHOTOS_NOTE])


@gc_paused()
def read_scoring_inputs(
    request: ScoringRequest, priors: PriorParameters, on_progress: ProgressCallback
) -> ScoringInputs:
    """Read the labels and the other detectors' files. With nothing to score, it is a UserError."""
    dataset = read_dataset(request.source, request.images, on_progress)
    names = request.photo_names
    listed = [photo for photo in dataset.photos if names is None or photo.path in names]
    selection = select_photos_to_score(
        replace(dataset, photos=listed), request.model_folder, request.split
    )
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    ground_truths = [label_map.ground_truth(photo) for photo in selection.photos]
    if not request.scores_outlines:
        ground_truths = [_without_outlines(ground_truth) for ground_truth in ground_truths]
    ground_truths = filter_scorable(ground_truths)
    _check_can_score(request.source, ground_truths, priors)
    notes = list(selection.notes)
    if left_out := len(selection.photos) - len(ground_truths):
        notes.append(
            f"{format_count(left_out, 'photo')} left out, since no label is complete there"
        )

    ground_truths = filter_scorable(ground_truths[: request.limit])
    _check_can_score(request.source, ground_truths, priors)
    notes += _accepted_draft_notes(selection.photos, ground_truths)
    names = names or _name_photos(ground_truths, dataset)
    tasks = [
        PhotoTask(name=names[truth.path], ground_truth=truth, outlined_categories=categories)
        for truth, categories in zip(ground_truths, outlined_categories(ground_truths), strict=True)
    ]
    problems = dataset.problems + selection.problems
    result_files = []
    for file in _read_result_files(request, names, on_progress):
        problems += file.problems
        if reason := _why_not_scorable(file, tasks, priors):
            problems.append(f"{reason}, so it is not scored")
        else:
            result_files.append(file)
    scored_hashes = dataset.hashes_of(truth.path for truth in ground_truths)
    shipped_hashes = read_training_photos(resolve_model_folder(None)).hashes
    return ScoringInputs(
        tasks=tasks,
        result_files=result_files,
        photo_paths=list(dataset.hashes),
        splits=sorted({photo.split for photo in selection.photos} - {""}),
        is_new_to_shipped_model=scored_hashes.isdisjoint(shipped_hashes),
        notes=notes,
        problems=problems,
    )


def _without_outlines(ground_truth: GroundTruth) -> GroundTruth:
    return replace(ground_truth, segmentations=(None,) * len(ground_truth.boxes), tops=())


def _check_can_score(
    source: Path, ground_truths: Sequence[GroundTruth], priors: PriorParameters
) -> None:
    if not ground_truths:
        any_category = " or ".join(priors.category_names)
        raise UserError(
            f"{source}: nothing to score: that needs a {any_category} of at least "
            f"{MIN_OBJECT_SIDE:.1%} of its photo's longer side, in a photo where its label is "
            "complete"
        )
    if not any(os.path.exists(ground_truth.path) for ground_truth in ground_truths):
        raise UserError(
            f"{ground_truths[0].path}: there is no such file; no other photo can be used either: "
            "is --images right?"
        )


def _accepted_draft_notes(
    photos: Sequence[LabelledPhoto], scored: Sequence[GroundTruth]
) -> list[str]:
    paths = {ground_truth.path for ground_truth in scored}
    shapes = [shape for photo in photos if photo.path in paths for shape in photo.shapes]
    count = sum(shape.maker.startswith(MODEL_MAKER) and not shape.draft for shape in shapes)
    if not count:
        return []
    return [f"{format_count(count, 'label')} began as a model's drafts, which favours that model"]


def _name_photos(scored: Sequence[GroundTruth], dataset: Dataset) -> dict[Path, str]:
    """A photo is named from the folder that holds all the scored ones, if it lies in that."""
    absolute = {
        photo.path: Path(os.path.abspath(photo.path))  # noqa: PTH100 (keeps links)
        for photo in dataset.photos
    }
    root = common_folder(absolute[ground_truth.path].parent for ground_truth in scored)
    return {
        path: (full.relative_to(root) if root and full.is_relative_to(root) else full).as_posix()
        for path, full in absolute.items()
    }


def _read_result_files(
    request: ScoringRequest, names: Mapping[Path, str], on_progress: ProgressCallback
) -> list[ExternalResults]:
    photos = {name: path for path, name in names.items()}
    id_file = request.id_file or (None if is_project(request.source) else request.source)
    files = []
    for file in dict.fromkeys(request.result_files):
        if isinstance(file, ExternalResults):
            files.append(file)
            continue
        on_progress(f"Reading {file.name}", 0, 0)
        results = read_external_results(file, id_file, photos)
        if results is None:
            advice = "give the COCO file that they are from with --ids"
            raise UserError(f"{file}: it has ids, and no names; {advice}")
        files.append(results)
    return files


def _why_not_scorable(
    file: ExternalResults, tasks: Sequence[PhotoTask], priors: PriorParameters
) -> str | None:
    """A file is compared on all the photos or on none."""
    for task in tasks:
        try:
            file.check_has_photo(task.name, task.ground_truth.frame)
        except UserError as error:
            return f"{task.name}: {error}"
    findings = file.findings_for(
        tasks[0].name, tasks[0].ground_truth.frame, priors.categories, priors.table_labels
    )
    if findings.can_find.any() or findings.top is not None:
        return None
    return f"{file.path.name} has no detection of a {format_list(priors.category_names, 'or')}"
