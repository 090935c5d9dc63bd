"""Remembering what went out in an export or came in by an import, for when the file comes back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from uuid import uuid4

from pydantic_core import from_json, to_json

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.labels.yolo.yolo_writer import can_write_shape
from epviewer.geometry.frame import Frame
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape, ShapeKind
from epviewer.records.project import LabelBaseline, PhotoEntry
from epviewer.services.requests import ExportRequest
from epviewer.store.edits import Edit, RecordChange, removals_of
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.files import file_sha256
from epviewer.util.messages import Messages

MAX_BASELINES = 20  # of one photo's exports, and as many of its imports
MAX_PLACES = 20  # of one baseline, and as many copies
ID_LENGTH = 12


@dataclass(frozen=True)
class PlannedBaselines:
    """The baselines of an export that is about to be written."""

    by_photo: dict[Path, LabelBaseline]
    labels_path: str | None  # where its files of labels will be, from the project's folder


def plan_baselines(
    project: Project, photos: Sequence[LabelledPhoto], request: ExportRequest
) -> tuple[list[LabelledPhoto], PlannedBaselines]:
    """The photos that an export will write, each now with its baseline's id, and the baselines."""
    if request.format is LabelFormat.CSV or not request.format.is_readable:
        return list(photos), PlannedBaselines({}, None)
    names = {project.absolute_path(entry.path): entry.path for entry in project.records(PhotoEntry)}
    stored = baselines_by_photo(project)
    created = current_timestamp()
    with_ids = []
    planned = {}
    for photo in photos:
        shapes = [
            shape for shape in photo.shapes if format_can_hold(request.format, shape, photo.frame)
        ]
        # A photo that has moved since the project last looked is known by its shapes.
        name = shapes[0].photo if shapes else names.get(photo.path)
        if name is None:
            with_ids.append(photo)
            continue
        baseline = new_baseline(name, shapes, photo.frame, photo.done, created)
        baseline = replace(baseline, exported=True)
        exports = [export for export in stored[name] if export.exported]
        if exports and has_same_labels(exports[-1], baseline):
            baseline = exports[-1]
        planned[photo.path] = baseline
        extension = {**photo.extension, "baseline": baseline.id}
        with_ids.append(replace(photo, attributes={**photo.attributes, EXTENSION_KEY: extension}))
    labels_path = None
    if request.format.spec.labels_path:
        labels_path = project.relative_name(request.out / request.format.spec.labels_path)
    return with_ids, PlannedBaselines(planned, labels_path)


def with_copies(planned: PlannedBaselines, copies: Mapping[Path, Path]) -> PlannedBaselines:
    """The baselines of a finished export. `copies` leads from each photo to its copy."""
    by_photo = dict(planned.by_photo)
    for photo, baseline in planned.by_photo.items():
        if photo in copies:
            digest = file_sha256(copies[photo])
            by_photo[photo] = replace(baseline, copies=_with_latest(baseline.copies, digest))
    return replace(planned, by_photo=by_photo)


def store_baselines(project: Project, planned: PlannedBaselines, messages: Messages) -> None:
    """Store the baselines of a finished export, or note why they cannot be."""
    baselines = planned.by_photo.values()
    if not baselines:
        return
    try:
        stored = baselines_by_photo(project)
        changes = [
            change
            for baseline in baselines
            for change in changes_to_store(baseline, planned.labels_path, stored[baseline.photo])
        ]
        if changes:
            project.apply(Edit("Remember an export", changes))
    except UserError as error:
        message = f"whose corrections an import will add, and not update, because of this: {error}"
        messages.add_note("photo", message, count=len(baselines))


def changes_to_store(
    baseline: LabelBaseline, place: str | None, stored: Sequence[LabelBaseline]
) -> list[RecordChange]:
    """The changes that make this the baseline of a file or folder, which no other then is.

    `stored` are its photo's baselines, the oldest first.
    """
    changes = []
    others = [other for other in stored if other.id != baseline.id]
    same_direction = [other for other in others if other.exported == baseline.exported]
    outdated = same_direction[: -(MAX_BASELINES - 1)]
    if place is not None:
        baseline = replace(baseline, places=_with_latest(baseline.places, place))
        for other in others:
            remaining = tuple(path for path in other.places if not is_within(path, place))
            if remaining != other.places and other not in outdated:
                changes.append(RecordChange(other, replace(other, places=remaining)))
    before = next((old for old in stored if old.id == baseline.id), None)
    if before != baseline:
        changes.append(RecordChange(before, baseline))
    return [*changes, *removals_of(outdated)]


def baselines_by_photo(project: Project) -> defaultdict[str, list[LabelBaseline]]:
    """Each photo's baselines by its name, the oldest first."""
    by_photo = defaultdict[str, list[LabelBaseline]](list)
    for baseline in sorted(project.records(LabelBaseline), key=lambda baseline: baseline.created):
        by_photo[baseline.photo].append(baseline)
    return by_photo


def new_baseline(
    photo: str, shapes: Iterable[Shape], frame: Frame, done: bool, created: str
) -> LabelBaseline:
    """A baseline with a new id, as for an import that descends from no export."""
    return LabelBaseline(
        photo=photo,
        id=uuid4().hex[:ID_LENGTH],
        origin="",
        exported=False,
        places=(),
        created=created,
        done=done,
        shapes=_encode_shapes(shapes),
        width=frame.width,
        height=frame.height,
    )


def has_same_labels(first: LabelBaseline, second: LabelBaseline) -> bool:
    """Whether two baselines say the same of their photo, whenever and however they were made."""
    return (
        first.shapes == second.shapes and first.done == second.done and first.frame == second.frame
    )


def decode_shapes(baseline: LabelBaseline) -> list[Shape]:
    """A baseline's shapes, with only the fields that a file of labels can change."""
    return [
        Shape(
            id=row["id"],
            label=row["label"],
            kind=ShapeKind(row["kind"]),
            parts=tuple(tuple(map(tuple, part)) for part in row["parts"]),
            draft=row["draft"],
            attributes=row["attributes"],
            original=row["original"],
        )
        for row in from_json(baseline.shapes)
    ]


def format_can_hold(label_format: LabelFormat, shape: Shape, frame: Frame) -> bool:
    """Whether a file of this format would list the shape at all."""
    if label_format is LabelFormat.MASKS:
        return shape.is_closed
    return label_format is not LabelFormat.YOLO or can_write_shape(shape, frame)


def is_within(file: str, place: str) -> bool:
    """Whether a file is the place, or inside it. Both count from the project's folder."""
    return PurePosixPath(file).is_relative_to(place)


def current_timestamp() -> str:
    """The time now, as `LabelBaseline.created` has it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _encode_shapes(shapes: Iterable[Shape]) -> str:
    """The JSON of `LabelBaseline.shapes`. Its names are part of the project's format."""
    rows = [
        {
            "id": shape.id,
            "label": shape.label,
            "kind": shape.kind.value,
            "parts": shape.parts,
            "draft": shape.draft,
            "attributes": shape.attributes,
            "original": shape.original,
        }
        for shape in shapes
    ]
    return to_json(rows).decode()


def _with_latest(values: tuple[str, ...], latest: str) -> tuple[str, ...]:
    return values if latest in values else (*values, latest)[-MAX_PLACES:]
