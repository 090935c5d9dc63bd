"""Reading the COCO file that `epviewer detect` writes, in which everything is a guess."""

from contextlib import suppress
from dataclasses import replace

from epviewer.formats.common.ellipse_field import ELLIPSE_FIELD, parse_ellipse_field
from epviewer.formats.common.extension import without_keys
from epviewer.formats.labels.reading.listing import ListedPhoto, ellipse_shape
from epviewer.records.labels import Shape

# Kept among a photo's attributes, these would be exported as if the user had marked them.
_GUESSED_PLANE_FIELDS = {"homography", "focal", "reliable"}


def is_detect_output(info: object) -> bool:
    """Whether a COCO file with this `info` was written by `detect`."""
    return isinstance(info, dict) and "epviewer" in info and "recipe" in info


def adopt_as_drafts(photo: ListedPhoto, use_ellipses: bool) -> None:
    """Make the photo's shapes drafts, and forget its guessed plane."""
    photo.is_exhaustive = False
    photo.attributes = without_keys(photo.attributes, _GUESSED_PLANE_FIELDS)
    photo.shapes = [_as_draft(shape, use_ellipses) for shape in photo.shapes]


def _as_draft(shape: Shape, use_ellipse: bool) -> Shape:
    """A plate becomes its ellipse. If that has been spoilt, its polygons stay."""
    draft = replace(shape, draft=True, attributes=without_keys(shape.attributes, {ELLIPSE_FIELD}))
    if use_ellipse and (field := shape.attributes.get(ELLIPSE_FIELD)):
        with suppress(ValueError):
            rim = ellipse_shape(shape.label, parse_ellipse_field(field))
            return replace(draft, kind=rim.kind, parts=rim.parts, original={})
    return draft
