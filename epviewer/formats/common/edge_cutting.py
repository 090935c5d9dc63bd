"""Cutting shapes at the photo's edge, for readers that refuse a coordinate outside it."""

from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.polygons import clip_to_box
from epviewer.records.labels import Shape, ShapeKind, as_points

MIN_BOX_SIDE = 1.0  # pixels, of the box that is written for a line or a point


def crosses_edge(box: Floats, frame: Frame) -> bool:
    """Whether any of a box lies outside the photo."""
    left, top, right, bottom = box.tolist()
    return bool(min(left, top) < 0 or right > frame.width or bottom > frame.height)


def clipped_outlines(shape: Shape, frame: Frame) -> list[Floats]:
    """The outlines of what a closed shape covers of the photo. There may be none."""
    if not crosses_edge(shape.extent, frame):
        return list(shape.outlines)
    photo = frame.pixel_box
    pieces = [piece for outline in shape.outlines for piece in clip_to_box(outline, photo)]
    return [piece.clip(photo[:2], photo[2:]) for piece in pieces]


def is_outside(shape: Shape, frame: Frame) -> bool:
    """Whether nothing of a shape is left when it is cut at the edge."""
    if shape.is_closed:
        return crosses_edge(shape.extent, frame) and not clipped_outlines(shape, frame)
    left, top, right, bottom = shape.extent.tolist()
    return bool(min(right, bottom) < 0 or left > frame.width or top > frame.height)


def cut_at_edge(shape: Shape, frame: Frame) -> Shape:
    """The part of a closed shape that is in the photo. It must not be wholly outside.

    A box stays a box, and an ellipse that is cut becomes a polygon.
    """
    original: dict[str, Any] = dict(shape.original)
    if "box" in original:  # as its file stated it, which may pass the edge by itself
        original["box"] = clip_box(shape.box, frame).tolist()
    if not crosses_edge(shape.extent, frame):
        return replace(shape, original=original)
    original.pop("area", None)
    if shape.kind is ShapeKind.BOX:
        corners = as_points(clip_box(shape.extent, frame).reshape(2, 2))
        return replace(shape, parts=(corners,), original=original)
    outlines = clipped_outlines(shape, frame)
    original["box"] = boxes.bounding_box(np.vstack(outlines)).tolist()
    parts = tuple(map(as_points, outlines))
    return replace(shape, kind=ShapeKind.POLYGON, parts=parts, original=original)


def stand_in_box(shape: Shape, frame: Frame | None) -> Floats:
    """The box for a line or points. With no area, it would have no mask and match no detection."""
    box = clip_box(shape.extent, frame) if frame else shape.extent
    margins = np.maximum(MIN_BOX_SIDE - boxes.sides(box), 0) / 2
    box = np.concatenate([box[:2] - margins, box[2:] + margins])
    if frame:
        overhang = box - clip_box(box, frame)
        box -= np.tile(overhang[:2] + overhang[2:], 2)
    return box


def clip_box(box: Floats, frame: Frame) -> Floats:
    """A box with each side moved into the photo."""
    return box.clip(0, [frame.width, frame.height] * 2)
