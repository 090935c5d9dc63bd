"""Reading the COCO file that `epviewer detect` writes, in which everything is a guess."""

from contextlib import suppress
from dataclasses import replace

from epviewer.formats.common.ellipse_field import ELLIPSE_FIELD, parse_ellipse_field
from epviewer.formats.common.extension import without_keys
from epviewer.formats.labels.reading.listing import ListedPhoto, ellipse_shape
from epviewer.records.detections import MIN_DRAFT_SCORE
from epviewer.records.labels import Shape

# Kept as attributes, these guesses would be exported as if the user had marked them.
_TOP_FIELDS = {"table", "table_sure", "table_corners", "note"}
_PLANE_FIELDS = {"homography", "focal", "reliable"}
_PLACE_FIELDS = {"on_table", "place_cm", "spread_cm"}
# These describe the run, and say nothing of the photo or the object.
_RUN_FIELDS = {"questions", "steps", "patches", "seconds", "network_seconds", "inference_seconds"}
_EVIDENCE_FIELDS = {"sighted_in", "missed_in"}


def is_detect_output(info: object) -> bool:
    """Whether a COCO file with this `info` was written by `detect`."""
    return isinstance(info, dict) and "epviewer" in info and "recipe" in info


def adopt_as_drafts(photo: ListedPhoto, use_ellipses: bool) -> None:
    """Make the photo's shapes drafts, and forget the run and what it guessed of the table."""
    photo.is_exhaustive = False
    photo.usual_threshold = MIN_DRAFT_SCORE
    photo.attributes = without_keys(photo.attributes, _TOP_FIELDS | _PLANE_FIELDS | _RUN_FIELDS)
    photo.shapes = [_as_draft(shape, use_ellipses) for shape in photo.shapes]


def _as_draft(shape: Shape, use_ellipse: bool) -> Shape:
    """A plate becomes its ellipse. If that has been spoilt, its polygons stay."""
    attributes = without_keys(shape.attributes, {ELLIPSE_FIELD} | _PLACE_FIELDS | _EVIDENCE_FIELDS)
    draft = replace(shape, draft=True, attributes=attributes)
    if use_ellipse and (field := shape.attributes.get(ELLIPSE_FIELD)):
        with suppress(ValueError):
            rim = ellipse_shape(shape.label, parse_ellipse_field(field))
            return replace(draft, kind=rim.kind, parts=rim.parts, original={})
    return draft
