"""Getting a shape back from its substitute: what was written where the format had no such shape.

The extension has the exact shape. It counts only if no other tool has changed the substitute.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.formats.common.dialects import is_box_outline
from epviewer.formats.common.edge_cutting import cut_at_edge, is_outside
from epviewer.formats.common.extension import ShapeExtension, UncutGeometry, without_keys
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind, as_points

UNCHANGED_TOLERANCE = 0.02  # pixels by which an unchanged shape may differ from what was written


def restore_exported_shape(parsed: Shape, extension: ShapeExtension) -> Shape:
    """The shape that was exported, or else the parsed one if another tool has changed it since."""
    if extension.crowd is False and parsed.is_ignored:
        parsed = replace(parsed, attributes=without_keys(parsed.attributes, {"iscrowd"}))
    if extension.draft:
        parsed = replace(parsed, draft=True)
    if not extension.kind:
        return parsed
    exact = replace(parsed, kind=extension.kind, parts=extension.parts, original={})
    try:
        exact.validate()
    except ValueError:
        return parsed
    written_box = np.array(extension.box) if extension.box else exact.box
    if parsed.kind is ShapeKind.BOX:
        if _is_near(parsed.box, written_box):
            return _with_declared_area(exact, parsed)
        return replace(parsed, original={})
    if parsed.kind is ShapeKind.ELLIPSE:
        return exact if _is_same_ellipse(parsed, exact) else parsed
    if "box" in parsed.original:
        return _restore_from_coco(parsed, exact, written_box)
    return exact if _is_near(np.vstack(parsed.outlines), np.vstack(exact.outlines)) else parsed


def restore_uncut_shape(parsed: Shape, uncut: UncutGeometry, frame: Frame) -> Shape:
    """The shape as it was before the photo's edge cut it, unless it has been changed since."""
    whole = replace(parsed, kind=uncut.kind, parts=uncut.parts, original=_stated(uncut, parsed))
    try:
        whole.validate()
    except ValueError:
        return parsed
    if is_outside(whole, frame):
        return parsed
    written = cut_at_edge(whole, frame)
    has_same_box = _is_near(parsed.box, written.box)
    if _is_near(np.vstack(parsed.outlines), np.vstack(written.outlines)):
        return whole if has_same_box else parsed
    if has_same_box:  # then its box and its area are stale
        return replace(parsed, original=without_keys(parsed.original, {"box", "area"}))
    return parsed


def _stated(uncut: UncutGeometry, parsed: Shape) -> dict[str, Any]:
    """The `original` of the whole shape. A mask is the parsed one, which has been checked."""
    original: dict[str, Any] = {}
    if uncut.area is not None:
        original["area"] = uncut.area
    if uncut.box:
        original["box"] = list(uncut.box)
    if "segmentation" in parsed.original:
        original["segmentation"] = parsed.original["segmentation"]
    return original


def _restore_from_coco(parsed: Shape, exact: Shape, written_box: Floats) -> Shape:
    """COCO has both a box and an outline. A tool may change one, and leave the other stale."""
    is_ellipse = exact.kind is ShapeKind.ELLIPSE
    written_outline = exact.outlines[0] if is_ellipse else boxes.corners(written_box)
    has_same_box = _is_near(parsed.box, written_box)
    if _is_near(np.vstack(parsed.outlines), written_outline):
        if has_same_box:
            return _with_declared_area(exact, parsed)
        return parsed if is_ellipse else _as_box(parsed, parsed.box)
    if "segmentation" in parsed.original:
        rle = parsed.original["segmentation"]
        return replace(parsed, original={"segmentation": rle}) if has_same_box else parsed
    if is_box_outline(parsed.parts, as_points(parsed.extent.reshape(2, 2))):
        return _as_box(parsed, parsed.extent)
    return replace(parsed, original={})


def _with_declared_area(exact: Shape, parsed: Shape) -> Shape:
    """A box from a COCO file may have the area of the object inside it."""
    area = parsed.original.get("area")
    if area is None or exact.kind is not ShapeKind.BOX:
        return exact
    if math.isclose(area, boxes.area(exact.box), abs_tol=UNCHANGED_TOLERANCE):
        return exact
    return replace(exact, original={"area": area})


def _as_box(shape: Shape, box: Floats) -> Shape:
    return replace(shape, kind=ShapeKind.BOX, parts=(as_points(box.reshape(2, 2)),), original={})


def _is_same_ellipse(parsed: Shape, exact: Shape) -> bool:
    """Whether the exact shape's points lie on the parsed ellipse's rim, and the boxes agree."""
    ellipse = Ellipse.from_five_points(np.array(parsed.parts[0]))
    points = np.vstack(exact.parts)
    homogeneous = np.column_stack([points, np.ones(len(points))]).T
    unit_x, unit_y, _ = np.linalg.solve(ellipse.from_unit_circle, homogeneous)
    pixels_off_rim = np.abs(np.hypot(unit_x, unit_y) - 1).max() * ellipse.minor
    return bool(pixels_off_rim <= UNCHANGED_TOLERANCE) and _is_near(parsed.box, exact.box)


def _is_near(first: Floats, second: Floats) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max() <= UNCHANGED_TOLERANCE)
