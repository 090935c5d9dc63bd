"""What one source of detections found in one photo, in the form in which all are scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.detections import Detections
from epviewer.records.labels import Shape, ShapeKind

# An object's pixels: polygons of shape (n, 2), or COCO's run lengths.
Segmentation = tuple[Floats, ...] | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class PhotoFindings:
    """The result of a pursuit, of a network alone, or of another detector."""

    detections: Detections
    can_find: Bools  # (categories,): false where the source is known not to have the category
    # One for each detection, or None where that is only a box. None if the source draws none.
    segmentations: tuple[Segmentation | None, ...] | None = None
    # The table's top: with no polygon if it was not found, and None if the source never looks.
    top: Segmentation | None = None


def segmentation_of(shape: Shape) -> Segmentation | None:
    """The mask that a shape was read from, or else its outline. A box has neither."""
    run_lengths = shape.original.get("segmentation")
    if isinstance(run_lengths, Mapping):
        return run_lengths
    return None if shape.kind is ShapeKind.BOX or not shape.is_closed else shape.outlines
