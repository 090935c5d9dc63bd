"""From a photo's file to a model's suggestions for it. The window does this in its worker."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.photos.decoder import Photo, read_photo, size_mismatch_message
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.photo_reader import PhotoReader
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.detections import MIN_DRAFT_SCORE, Detections
from epviewer.records.labels import (
    MODEL_MAKER,
    SCORE_ATTRIBUTE,
    Shape,
    ShapeKind,
    as_points,
    box_shape,
)
from epviewer.records.project import PhotoEntry
from epviewer.records.steps import Step
from epviewer.services.plane_marks import PlaneMarks, collect_plane_marks
from epviewer.services.table_drafts import TableDraft, draft_table
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

DRAFTING_TASK = "Drafting"  # what a pursuit reports its progress as
DRAFTING_SETTINGS = PursuitSettings()
SCORE_DIGITS = 3
COORDINATE_DIGITS = 2  # more would only make the project larger


class UndraftablePhotoError(UserError):
    """One photo cannot be drafted. Others may well be."""


@dataclass(frozen=True)
class DraftRequest:
    """All that a model needs to know of a photo of a project."""

    file: Path
    name: str
    min_score: float
    stored_entry: PhotoEntry | None
    plane_marks: PlaneMarks | None  # the user's, which the pursuit takes as known


@dataclass(frozen=True)
class Suggestion:
    """A draft that has no label yet, since the project may know its category by any name."""

    label_names: tuple[str, ...]
    draft: Shape


@dataclass(frozen=True)
class PhotoSuggestions:
    """What a model has found in one photo."""

    entry: PhotoEntry  # of the file that it saw
    model: str  # its hash
    min_score: float
    objects: tuple[Suggestion, ...]  # the surest first
    table: TableDraft | None


def make_request(project: Project, name: str, min_score: float = MIN_DRAFT_SCORE) -> DraftRequest:
    """The request to draft the photo of this name, from this score on."""
    stored = project.photo_labels(name)
    plane = stored.plane
    plane_marks = None
    if stored.entry and plane and plane.for_pursuit:
        plane_marks = collect_plane_marks(plane, stored.shapes, project.labels(), stored.entry)
    return DraftRequest(
        file=project.absolute_path(name),
        name=name,
        min_score=min_score,
        stored_entry=stored.entry,
        plane_marks=plane_marks,
    )


def find_suggestions(
    detector: RecipeDetector,
    request: DraftRequest,
    on_progress: ProgressCallback,
    reader: PhotoReader | None = None,
) -> PhotoSuggestions:
    """Pursue a photo to the end, with a detector that is prepared for `DRAFTING_SETTINGS`.

    Raises UndraftablePhotoError for a fault of this photo, and a UserError if a network fails.
    """
    entry, photo = _read(request, reader)
    maker = maker_of(detector.model_hash)
    for step in _pursue(detector, photo, request):
        on_progress(DRAFTING_TASK, step.question_count, step.budget)
    with _blaming_photo(request.file):
        objects = _object_suggestions(detector, step, request.min_score)
        table = draft_table(step, photo.pixels, maker)
    return PhotoSuggestions(
        entry=entry,
        model=detector.model_hash,
        min_score=request.min_score,
        objects=objects,
        table=table,
    )


def maker_of(model: str) -> str:
    """The `maker` of the drafts of the model with this hash."""
    return f"{MODEL_MAKER}{model}"


def _pursue(detector: RecipeDetector, photo: Photo, request: DraftRequest) -> Iterator[Step]:
    with _blaming_photo(request.file):
        known_table = request.plane_marks.known_table() if request.plane_marks else None
        yield from detector.pursue(photo, DRAFTING_SETTINGS, known_table)


@contextmanager
def _blaming_photo(file: Path) -> Iterator[None]:
    """An error that nobody foresaw is not to end a run over thousands of photos."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        logging.getLogger(__name__).debug("drafting %s failed", file, exc_info=True)
        raise UndraftablePhotoError(f"{file}: cannot draft it: {cause(error)}") from error


def _read(request: DraftRequest, reader: PhotoReader | None) -> tuple[PhotoEntry, Photo]:
    try:
        entry = read_photo_entry(request.file, request.name)
        stored = request.stored_entry
        if stored and stored.frame != entry.frame:
            raise UserError(size_mismatch_message(request.file, entry.frame, stored.frame))
        return entry, reader.read(request.file) if reader else read_photo(request.file)
    except UserError as error:
        raise UndraftablePhotoError(str(error)) from error


def _object_suggestions(
    detector: RecipeDetector, step: Step, min_score: float
) -> tuple[Suggestion, ...]:
    detections = step.detections.above_threshold(min_score)
    suggestions = []
    for row, category_index in enumerate(detections.categories):
        category = detector.categories[category_index]
        draft = replace(
            _shape_of(detections, row),
            attributes={SCORE_ATTRIBUTE: round(float(detections.scores[row]), SCORE_DIGITS)},
            maker=maker_of(detector.model_hash),
            draft=True,
        )
        suggestions.append(Suggestion(label_names=(category.name, *category.synonyms), draft=draft))
    return tuple(suggestions)


def _shape_of(detections: Detections, row: int) -> Shape:
    """A plate's ellipse, or else the outline's polygons, or else the box. It has no label."""
    # The window imports this module at its launch, which is not to wait for the formats.
    from epviewer.formats.labels.reading.listing import ellipse_shape

    outline = detections.outlines[row] if detections.outlines else None
    if outline and outline.ellipse:
        return ellipse_shape("", outline.ellipse)
    if not (outline and outline.parts):
        return box_shape("", detections.boxes[row].round(COORDINATE_DIGITS))
    parts = tuple(as_points(part.round(COORDINATE_DIGITS)) for part in outline.parts)
    return Shape(label="", kind=ShapeKind.POLYGON, parts=parts)
