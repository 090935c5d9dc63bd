"""What is under the pointer.

A selected shape's handles come first, then its edges, then shapes from the smallest up. Hidden and
locked shapes let the pointer through.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Kind, Shape
from epviewer.workspace.tools.base import Pointer


@dataclass(frozen=True, eq=False)
class Grip:
    """A handle, or the place on an edge where one could be inserted."""

    shape: Shape
    part: int
    index: int
    at: Floats
    is_new: bool


def handles(shape: Shape) -> list[Floats]:
    """By part."""
    return list(shape.outlines) if shape.kind is Kind.BOX else list(map(np.array, shape.parts))


def grip_at(shape: Shape, pointer: Pointer) -> Grip | None:
    grips = []
    for part, points in enumerate(handles(shape)):
        index = int(np.linalg.norm(points - pointer.at, axis=1).argmin())
        grips.append(Grip(shape, part, index, points[index], False))
        if shape.kind in (Kind.POLYGON, Kind.POLYLINE):
            edge, at, _ = polygons.nearest_on_edges(points, pointer.at, shape.closed)
            grips.append(Grip(shape, part, edge + 1, at, True))
    near = [grip for grip in grips if pointer.distance(grip.at) <= (0.6 if grip.is_new else 1)]
    return min(near, key=lambda grip: (grip.is_new, pointer.distance(grip.at)), default=None)


def shapes_at(shapes: Sequence[Shape], pointer: Pointer) -> list[Shape]:
    """The smallest first."""
    (x, y), reach = pointer.at.tolist(), pointer.reach
    found = []
    for shape in filter(_touchable, shapes):
        x0, y0, x1, y1 = shape.box.tolist()
        if x0 - reach <= x <= x1 + reach and y0 - reach <= y <= y1 + reach:
            found += [shape] * any(_touches(shape, part, pointer) for part in shape.outlines)
    return sorted(found, key=_area)


def shapes_within(shapes: Sequence[Shape], band: Floats) -> list[Shape]:
    box = boxes.around(band)
    return [shape for shape in filter(_touchable, shapes) if boxes.contains(box, shape.box)]


def with_handle_at(grip: Grip, point: Floats | None) -> Shape:
    """The shape with a handle moved, inserted or (for None) removed. It may be no valid shape."""
    parts = handles(grip.shape)
    points = parts[grip.part]
    if grip.shape.kind is Kind.BOX:
        corners = points[[(grip.index + 2) % 4]], *([] if point is None else [point])
        return grip.shape.with_parts([np.sort(np.vstack(corners), axis=0)])
    if not grip.is_new:
        points = np.delete(points, grip.index, axis=0)
    parts[grip.part] = points if point is None else np.insert(points, grip.index, point, axis=0)
    return grip.shape.with_parts(parts)


def _touchable(shape: Shape) -> bool:
    return not (shape.hidden or shape.locked)


def _touches(shape: Shape, outline: Floats, pointer: Pointer) -> bool:
    if shape.kind is Kind.POINT:
        return min(map(pointer.distance, outline)) <= 1
    if shape.closed and polygons.holds(outline, pointer.at):
        return True
    return polygons.nearest_on_edges(outline, pointer.at, shape.closed)[2] <= 0.6 * pointer.reach


def _area(shape: Shape) -> float:
    return sum(abs(polygons.signed_area(part)) for part in shape.outlines) * shape.closed
