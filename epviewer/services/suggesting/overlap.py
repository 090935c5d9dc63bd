"""Telling whether two shapes are of one object."""

from dataclasses import dataclass

from epviewer.geometry import boxes, polygons
from epviewer.records.labels import Shape, ShapeKind

SAME_LABEL_IOU = 0.4
OTHER_LABEL_IOU = 0.6
BOX_IOU = 0.5  # boxes of neighbours overlap more than their outlines do
PART_SHARE = 0.8  # of a shape that lies in another, for it to be a part of that
# A rim that lies within another, and has less than this much of its area, is a plate on a plate.
STACKED_IOU = 0.75
STACKED_SHARE = 0.95


@dataclass(frozen=True)
class Overlap:
    """How much two shapes have in common."""

    iou: float = 0.0
    first_share: float = 0.0  # of the first one's area, that lies in the second
    second_share: float = 0.0
    is_of_boxes: bool = False  # one of them is a box, so the other's box was taken too


def measure_overlap(first: Shape, second: Shape) -> Overlap:
    """Lines and points overlap nothing."""
    box_iou = float(boxes.iou(first.box, second.box))
    if not (box_iou > 0 and first.is_closed and second.is_closed):
        return Overlap()
    is_of_boxes = ShapeKind.BOX in (first.kind, second.kind)
    if is_of_boxes or any(map(polygons.is_tangled, first.outlines + second.outlines)):
        return Overlap(
            iou=box_iou,
            first_share=float(boxes.covered_share(first.box, second.box)),
            second_share=float(boxes.covered_share(second.box, first.box)),
            is_of_boxes=True,
        )
    first_region = polygons.union(first.outlines)
    second_region = polygons.union(second.outlines)
    shared = first_region.intersection(second_region).area
    if not shared:
        return Overlap()
    return Overlap(
        iou=shared / (first_region.area + second_region.area - shared),
        first_share=shared / first_region.area,
        second_share=shared / second_region.area,
    )


def is_same_object(draft: Shape, shape: Shape) -> bool:
    """Whether a draft is of the object that a shape is of, perhaps under a wrong label."""
    overlap = measure_overlap(draft, shape)
    if _is_stacked(draft, shape, overlap):
        return False
    if draft.label != shape.label:
        return overlap.iou >= OTHER_LABEL_IOU
    if shape.is_crowd and overlap.first_share >= PART_SHARE:
        return True
    if overlap.is_of_boxes:
        return overlap.iou >= BOX_IOU
    return overlap.iou >= SAME_LABEL_IOU or overlap.first_share >= PART_SHARE


def _is_stacked(draft: Shape, shape: Shape, overlap: Overlap) -> bool:
    """Whether the draft is a plate that stands on the shape, or that the shape stands on."""
    is_nested = max(overlap.first_share, overlap.second_share) >= STACKED_SHARE
    is_rim = draft.kind is ShapeKind.ELLIPSE and not shape.is_crowd
    return is_rim and is_nested and overlap.iou < STACKED_IOU
