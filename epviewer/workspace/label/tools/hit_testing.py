"""What is under the pointer.

A selected shape's handles come first, then its edges, then shapes from the smallest up. Hidden and
locked shapes let the pointer through.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, ShapeKind
from epviewer.workspace.label.tools.base import PointerEvent

EDGE_HIT_RADII = 0.6  # an edge must be nearer than a vertex, which may be one hit radius away


@dataclass(frozen=True, eq=False)
class ShapeHandle:
    """A point by which a shape is reshaped: a vertex, or where one could be inserted."""

    shape: Shape
    part: int
    index: int  # among the part's handles
    position: Floats
    is_new: bool  # whether it is a point on an edge, and no vertex yet


def handle_positions(shape: Shape) -> list[Floats]:
    """Where a shape's handles are: an (n, 2) array for each part. A box has four."""
    if shape.kind is ShapeKind.BOX:
        return list(shape.outlines)
    return [np.array(part) for part in shape.parts]


def handle_at(shape: Shape, pointer: PointerEvent) -> ShapeHandle | None:
    """The nearest of a shape's vertices under the pointer, or else a point on an edge."""
    vertices = []
    edge_points = []
    for part, points in enumerate(handle_positions(shape)):
        index = int(np.linalg.norm(points - pointer.position, axis=1).argmin())
        if pointer.distance_in_radii(points[index]) <= 1:
            vertices.append(ShapeHandle(shape, part, index, position=points[index], is_new=False))
        if shape.kind in (ShapeKind.POLYGON, ShapeKind.POLYLINE):
            edge, nearest, _ = polygons.nearest_on_edges(points, pointer.position, shape.is_closed)
            if pointer.distance_in_radii(nearest) <= EDGE_HIT_RADII:
                edge_points.append(
                    ShapeHandle(shape, part, index=edge + 1, position=nearest, is_new=True)
                )
    return min(
        vertices or edge_points,
        key=lambda handle: pointer.distance_in_radii(handle.position),
        default=None,
    )


def shapes_at(shapes: Sequence[Shape], pointer: PointerEvent) -> list[Shape]:
    """The shapes under the pointer, the smallest first."""
    x, y = pointer.position.tolist()
    radius = pointer.hit_radius
    touched = []
    for shape in filter(is_touchable, shapes):
        left, top, right, bottom = shape.box.tolist()
        is_near = left - radius <= x <= right + radius and top - radius <= y <= bottom + radius
        if is_near and any(_touches(shape, outline, pointer) for outline in shape.outlines):
            touched.append(shape)
    return sorted(touched, key=enclosed_area)


def shapes_within(shapes: Sequence[Shape], rubber_band: Floats) -> list[Shape]:
    """The shapes that lie wholly between a rubber band's two corners."""
    box = boxes.bounding_box(rubber_band)
    return [shape for shape in filter(is_touchable, shapes) if boxes.contains(box, shape.box)]


def move_handle(handle: ShapeHandle, point: Floats | None) -> Shape:
    """The shape with a handle moved, inserted or (for None) removed. It may be no valid shape."""
    parts = handle_positions(handle.shape)
    points = parts[handle.part]
    if handle.shape.kind is ShapeKind.BOX:
        opposite_corner = points[(handle.index + 2) % 4]
        corners = [opposite_corner] if point is None else [opposite_corner, point]
        return handle.shape.with_parts([np.sort(np.vstack(corners), axis=0)])
    if not handle.is_new:
        points = np.delete(points, handle.index, axis=0)
    if point is not None:
        points = np.insert(points, handle.index, point, axis=0)
    parts[handle.part] = points
    return handle.shape.with_parts(parts)


def is_on_edge(shape: Shape, pointer: PointerEvent) -> bool:
    """Whether the pointer is on a shape's outline, and not merely inside it."""
    return any(_is_on_outline(shape, outline, pointer) for outline in shape.outlines)


def is_touchable(shape: Shape) -> bool:
    """Whether the pointer can select or move a shape."""
    return not (shape.hidden or shape.locked)


def _touches(shape: Shape, outline: Floats, pointer: PointerEvent) -> bool:
    if shape.kind is ShapeKind.POINT:
        return min(map(pointer.distance_in_radii, outline)) <= 1
    if shape.is_closed and polygons.contains_point(outline, pointer.position):
        return True
    return _is_on_outline(shape, outline, pointer)


def _is_on_outline(shape: Shape, outline: Floats, pointer: PointerEvent) -> bool:
    _, _, distance = polygons.nearest_on_edges(outline, pointer.position, shape.is_closed)
    return distance <= EDGE_HIT_RADII * pointer.hit_radius


def enclosed_area(shape: Shape) -> float:
    """In square pixels. A line or a point has none."""
    if not shape.is_closed:
        return 0.0
    return sum(abs(polygons.signed_area(outline)) for outline in shape.outlines)
