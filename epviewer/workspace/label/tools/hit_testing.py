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


@dataclass(frozen=True, eq=False)
class ShapeHandle:
    """A handle, or the place on an edge where one could be inserted."""

    shape: Shape
    part: int
    index: int
    position: Floats
    is_new: bool


def handle_positions(shape: Shape) -> list[Floats]:
    """By part."""
    return list(shape.outlines) if shape.kind is ShapeKind.BOX else list(map(np.array, shape.parts))


def handle_at(shape: Shape, pointer: PointerEvent) -> ShapeHandle | None:
    grips = []
    for part, points in enumerate(handle_positions(shape)):
        index = int(np.linalg.norm(points - pointer.position, axis=1).argmin())
        grips.append(ShapeHandle(shape, part, index, points[index], False))
        if shape.kind in (ShapeKind.POLYGON, ShapeKind.POLYLINE):
            edge, at, _ = polygons.nearest_on_edges(points, pointer.position, shape.is_closed)
            grips.append(ShapeHandle(shape, part, edge + 1, at, True))
    near = [
        grip
        for grip in grips
        if pointer.distance_in_radii(grip.position) <= (0.6 if grip.is_new else 1)
    ]
    return min(
        near, key=lambda grip: (grip.is_new, pointer.distance_in_radii(grip.position)), default=None
    )


def shapes_at(shapes: Sequence[Shape], pointer: PointerEvent) -> list[Shape]:
    """The smallest first."""
    (x, y) = pointer.position.tolist()
    reach = pointer.hit_radius
    found = []
    for shape in filter(_touchable, shapes):
        x0, y0, x1, y1 = shape.box.tolist()
        if x0 - reach <= x <= x1 + reach and y0 - reach <= y <= y1 + reach:
            found += [shape] * any(_touches(shape, part, pointer) for part in shape.outlines)
    return sorted(found, key=_area)


def shapes_within(shapes: Sequence[Shape], band: Floats) -> list[Shape]:
    box = boxes.bounding_box(band)
    return [shape for shape in filter(_touchable, shapes) if boxes.contains(box, shape.box)]


def move_handle(grip: ShapeHandle, point: Floats | None) -> Shape:
    """The shape with a handle moved, inserted or (for None) removed. It may be no valid shape."""
    parts = handle_positions(grip.shape)
    points = parts[grip.part]
    if grip.shape.kind is ShapeKind.BOX:
        corners = points[[(grip.index + 2) % 4]], *([] if point is None else [point])
        return grip.shape.with_parts([np.sort(np.vstack(corners), axis=0)])
    if not grip.is_new:
        points = np.delete(points, grip.index, axis=0)
    parts[grip.part] = points if point is None else np.insert(points, grip.index, point, axis=0)
    return grip.shape.with_parts(parts)


def _touchable(shape: Shape) -> bool:
    return not (shape.hidden or shape.locked)


def _touches(shape: Shape, outline: Floats, pointer: PointerEvent) -> bool:
    if shape.kind is ShapeKind.POINT:
        return min(map(pointer.distance_in_radii, outline)) <= 1
    if shape.is_closed and polygons.contains_point(outline, pointer.position):
        return True
    return (
        polygons.nearest_on_edges(outline, pointer.position, shape.is_closed)[2]
        <= 0.6 * pointer.hit_radius
    )


def _area(shape: Shape) -> float:
    return sum(abs(polygons.signed_area(part)) for part in shape.outlines) * shape.is_closed
