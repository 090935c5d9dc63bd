"""Writing a project's labels to a file or a folder. Untouched photos stay out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.privacy import redact_attributes, redact_photo
from epviewer.formats.labels.coco.coco_export import copies_folder
from epviewer.formats.labels.writers import write_labels
from epviewer.formats.labels.writing.atomic_folder import check_export_folder
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.export_names import choose_export_names
from epviewer.formats.labels.yolo.yolo_writer import has_only_ignored_shapes
from epviewer.outputs.guard import OutputGuard
from epviewer.photos.decoder import has_photo_suffix
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_labels import known_names
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto
from epviewer.records.project import PhotoEntry
from epviewer.records.splits import TRAIN, split_role, strictest_split
from epviewer.services.baselines import (
    PlannedBaselines,
    format_can_hold,
    plan_baselines,
    store_baselines,
    with_copies,
)
from epviewer.services.datasets import read_project_labels
from epviewer.services.requests import ExportRequest, TransferOutcome
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count


@dataclass(frozen=True)
class WrittenExport:
    """An export whose files are there, but of which the project knows nothing yet."""

    outcome: TransferOutcome
    baselines: PlannedBaselines


def export_labels(
    project: Project, request: ExportRequest, on_progress: ProgressCallback
) -> TransferOutcome:
    """Write the export, and store its baselines so that its corrections can come back."""
    return remember_export(project, write_export(project, request, on_progress))


def remember_export(project: Project, export: WrittenExport) -> TransferOutcome:
    """Store an export's baselines, and return all that there is to say about it."""
    messages = Messages()
    store_baselines(project, export.baselines, messages)
    return replace(export.outcome, notes=[*export.outcome.notes, *messages.notes])


def write_export(
    project: Project, request: ExportRequest, on_progress: ProgressCallback
) -> WrittenExport:
    """Write the export's files. The project is only read."""
    messages = Messages()
    entries = {project.absolute_path(entry.path): entry for entry in project.records(PhotoEntry)}
    guard = _checked_guard(request, protected=[project.path, *entries])
    project_labels = read_project_labels(project, on_progress, _least_draft_score(request))
    photos = _unify_splits_of_copies(project_labels.photos, entries.values(), messages)
    selected = _select_photos(photos, request, messages)
    photos, baselines = plan_baselines(project, list(selected.values()), request)
    export_names = choose_export_names(photos, Path(project.folder, project.path.name))
    known_as = known_names(project_labels.labels, default_priors())
    photos = [
        _named_and_redacted(_with_known_names(photo, known_as), name, messages)
        for photo, name in zip(photos, export_names.names, strict=True)
    ]
    labels = [
        replace(label, attributes=redact_attributes(label.attributes))
        for label in project_labels.labels
    ]

    folder = request.out if request.format.is_folder else copies_folder(request.out)
    context = ExportContext(
        temporary_folder=folder,
        final_folder=folder.resolve(),
        labels=labels,
        photos=photos,
        with_photos=request.with_photos,
        messages=messages,
        progress=on_progress,
        photo_root=export_names.root,
        image_ids=list(selected),
        orientations={file: entry.orientation for file, entry in entries.items() if entry.hash},
    )
    write_labels(request.format, request.out, context, guard)
    copies = {photo: context.final_folder / name for photo, name in context.copies.items()}

    if request.format not in (LabelFormat.CSV, LabelFormat.OBJECTS):
        message = "with labels that are not marked complete, which other tools will take for absent"
        messages.add_note("photo", message, count=sum(bool(photo.unlabelled) for photo in photos))
    outcome = TransferOutcome(
        summary=_summary(request, photos),
        notes=[*project_labels.notes, *messages.notes, *guard.notes],
        problems=[*project_labels.problems, *messages.problems],
    )
    return WrittenExport(outcome, with_copies(baselines, copies))


def _least_draft_score(request: ExportRequest) -> float | None:
    """The score from which drafts are exported, or None if none are."""
    if request.threshold is not None:
        if not request.with_drafts:
            raise UserError("a threshold is for drafts, so ask for the drafts too, with --drafts")
        if not 0 <= request.threshold <= 1:
            raise UserError(f"a threshold is a score from 0 to 1, not {request.threshold:g}")
        return request.threshold
    if not request.with_drafts:
        return None
    # Masks and measures are used as they are, so faint guesses would pass for objects.
    return -math.inf if request.format.is_readable else SCORE_THRESHOLD


def _checked_guard(request: ExportRequest, protected: Sequence[Path]) -> OutputGuard:
    """The export's guard. Refuses, before any slow work, a target that may not be written."""
    out = request.out
    label_format = request.format
    if not label_format.is_writable:
        name = label_format.display_name
        raise UserError(f"epviewer reads {name}, but does not write it; export COCO")
    guard = OutputGuard(f"export {label_format}", request.force, protected)
    if label_format.is_folder:
        # Whether labelme's files do go beside the photos is known only once those are named.
        check_export_folder(out, guard, beside_photos=label_format is LabelFormat.LABELME)
    elif has_photo_suffix(out):
        raise UserError(f"{out}: this format needs the name of a {label_format.suffix} file")
    else:
        guard.check(out)
    return guard


def _unify_splits_of_copies(
    photos: Sequence[LabelledPhoto], entries: Iterable[PhotoEntry], messages: Messages
) -> list[LabelledPhoto]:
    """Identical photos take the strictest of their splits, so that held out stays held out."""
    splits_by_hash = defaultdict(set)
    for entry in entries:
        if entry.hash:
            splits_by_hash[entry.hash].add(entry.split)
    unified = []
    for photo in photos:
        split = strictest_split([photo.split, *splits_by_hash[photo.extension.get("hash", "")]])
        if (split_role(split) or TRAIN) == (split_role(photo.split) or TRAIN):
            unified.append(photo)
        else:
            messages.add_note("photo", f"put in '{split}', with an identical one", photo.path.name)
            unified.append(replace(photo, split=split))
    return unified


def _select_photos(
    photos: Sequence[LabelledPhoto], request: ExportRequest, messages: Messages
) -> dict[int, LabelledPhoto]:
    """The photos to write, by their ids in COCO, which leaving out others does not change."""
    is_yolo = request.format is LabelFormat.YOLO
    needs_done = is_yolo or request.done_only
    selected = {}
    for image_id, photo in enumerate(photos, 1):
        if request.format is LabelFormat.CSV and not photo.plane:
            continue
        has_drafts = any(shape.draft for shape in photo.shapes)
        if not photo.done and (request.done_only or (is_yolo and not has_drafts)):
            reason = ", which YOLO cannot say" if is_yolo else ""
            messages.add_note("photo", f"left out for being not done{reason}", photo.path.name)
        elif is_yolo and has_only_ignored_shapes(photo):
            message = "left out for having only crowds or ignored objects, which YOLO cannot say"
            messages.add_note("photo", message, photo.path.name)
        else:
            selected[image_id] = photo
    if needs_done and not selected:
        reason = "; ".join(messages.notes) or "no photo is done"
        advice = "mark the finished photos as done"
        if is_yolo:
            advice += ", or choose another format"
        raise UserError(f"there is nothing to export, so {advice} ({reason})")
    return selected


def _with_known_names(photo: LabelledPhoto, known_as: dict[str, str]) -> LabelledPhoto:
    """Another project can fit the photo's plane only if it knows that `Tisch` means a table."""
    if not (photo.plane and known_as):
        return photo
    extension = {**photo.extension, "known_as": known_as}
    return replace(photo, attributes={**photo.attributes, EXTENSION_KEY: extension})


def _named_and_redacted(photo: LabelledPhoto, name: str, messages: Messages) -> LabelledPhoto:
    """The photo under its exported name, and without what is private."""
    named = replace(photo, attributes={**photo.attributes, "file_name": name})
    if photo.extension.get("unsized"):
        messages.add_note("photo", "never seen, so the size that is written is a stand-in", name)
    redacted = redact_photo(named)
    if redacted is not named:
        messages.add_note("photo", "with a position or a folder taken out of the attributes", name)
    return redacted


def _summary(request: ExportRequest, photos: Sequence[LabelledPhoto]) -> str:
    if request.format is LabelFormat.CSV:
        written = format_count(len(photos), "homography", "homographies")
    else:
        shapes = [
            shape
            for photo in photos
            for shape in photo.shapes
            if format_can_hold(request.format, shape, photo.frame)
        ]
        written = format_count(len(shapes), "shape")
        if draft_count := sum(shape.draft for shape in shapes):
            written += f" ({format_count(draft_count, 'draft')})"
    return f"wrote {written} on {format_count(len(photos), 'photo')} to {request.out}"
