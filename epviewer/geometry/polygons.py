"""Polygons as (n, 2) arrays of vertices, with no repeated last point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from epviewer.geometry import boxes
from epviewer.geometry.arrays import TINY, Floats
from epviewer.geometry.camera import project_points
from epviewer.geometry.deferred import shapely

MAX_EXACT_AREA_VERTICES = 16  # up to which a polygon that crosses itself gets its exact area
_MAX_SCAN_LINES = 1024
_MIN_SCAN_LINES = 64
_MAX_SCANNED_PAIRS = 4_000_000  # pairs of an edge and a scan line, which bounds the memory


def convex_hull(points: Floats) -> Floats:
    """The convex hull, turning from the x axis towards the y axis."""
    hull = shapely.orient_polygons(shapely.MultiPoint(points).convex_hull)
    return shapely.get_coordinates(hull)[:-1]


def smallest_rectangle(points: Floats) -> Floats:
    """The corners of the smallest rectangle, at any angle, around the points.

    There are fewer than four if the points lie on one line.
    """
    path = shapely.linestrings(points) if len(points) > 1 else shapely.multipoints(points)
    return shapely.get_coordinates(shapely.oriented_envelope(path))[:4]


def diameter(points: Floats) -> float:
    """The largest distance between two of the points."""
    return float(np.linalg.norm(points[:, None] - points[None], axis=-1).max())


def union(parts: Iterable[ArrayLike]) -> shapely.geometry.base.BaseGeometry:
    """All that any of the polygons covers, even one that crosses itself."""
    valid = [shapely.make_valid(shapely.Polygon(np.asarray(part))) for part in parts]
    return shapely.union_all(valid)


def union_area(parts: Sequence[Floats]) -> float:
    """The area of all that any of the polygons covers, in time that grows with their vertices.

    A polygon may cross itself as often as the square of its vertices. So a long one that does is
    measured along scan lines, and not untangled.
    """
    if any(map(is_tangled, parts)):
        return _scanned_area(parts)
    return float(union(parts).area)


def _scanned_area(parts: Sequence[Floats]) -> float:
    """The area of the union, from the length that it covers of evenly spaced horizontal lines."""
    starts = np.vstack(parts)
    ends = np.vstack([np.roll(part, -1, axis=0) for part in parts])
    part_indices = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    line_count = int(np.clip(_MAX_SCANNED_PAIRS // len(starts), _MIN_SCAN_LINES, _MAX_SCAN_LINES))
    top = starts[:, 1].min()
    spacing = np.ptp(starts[:, 1]) / line_count
    if not spacing:
        return 0.0

    total_length = 0.0
    for y in top + spacing * (np.arange(line_count) + 0.5):
        crossed = (starts[:, 1] <= y) != (ends[:, 1] <= y)
        start = starts[crossed]
        end = ends[crossed]
        fraction = (y - start[:, 1]) / (end[:, 1] - start[:, 1])
        x = start[:, 0] + fraction * (end[:, 0] - start[:, 0])
        # Along the line, each polygon's crossings lead in and out by turns.
        entries, exits = x[np.lexsort((x, part_indices[crossed]))].reshape(-1, 2).T
        total_length += _covered_length(entries, exits)
    return float(total_length * spacing)


def _covered_length(entries: Floats, exits: Floats) -> float:
    """The length of the union of intervals on a line."""
    entries = np.sort(entries)
    exits = np.sort(exits)
    overlaps = np.maximum(exits[:-1] - entries[1:], 0)
    return float((exits - entries).sum() - overlaps.sum())


def covered_share(covered_boxes: Floats, cover: Sequence[Floats]) -> Floats:
    """The fraction of each box that lies inside any of the polygons."""
    shared = shapely.area(shapely.intersection(shapely.box(*covered_boxes.T), union(cover)))
    return np.asarray(shared / np.maximum(boxes.area(covered_boxes), TINY))


def rectangle(length: float, width: float) -> Floats:
    """A rectangle about the origin, starting along the x axis and turning towards the y axis."""
    return boxes.corners(np.array([-length, -width, length, width]) / 2)


def signed_area(polygon: Floats) -> float:
    """The area, which is positive if the polygon turns from the x axis towards the y axis."""
    x, y = (polygon - polygon[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def is_self_intersecting(points: Floats, closed: bool = True) -> bool:
    """Whether a polygon, or an open line, crosses or touches itself."""
    line = np.vstack([points, points[:1]]) if closed else points
    return len(points) > 3 and not shapely.is_simple(shapely.linestrings(line))


def is_tangled(polygon: Floats) -> bool:
    """Whether it may cross itself so often that `union` would take seconds or hours."""
    return len(polygon) > MAX_EXACT_AREA_VERTICES and is_self_intersecting(polygon)


def simplify(points: Floats, tolerance: float) -> Floats:
    """An open line with fewer vertices, which keeps its ends."""
    return shapely.get_coordinates(shapely.simplify(shapely.linestrings(points), tolerance))


def widen(polygon: Floats, distance: float) -> Floats:
    """The outer edge of a polygon that has grown on every side. It does not touch itself."""
    grown = shapely.buffer(union([polygon]), distance, cap_style="square", join_style="mitre")
    largest = max(shapely.get_parts(grown), key=shapely.area)
    return shapely.get_coordinates(largest.exterior)[:-1]


def nearest_on_edges(outline: Floats, point: Floats, closed: bool) -> tuple[int, Floats, float]:
    """The nearest edge's index, the nearest point on it, and how far away that is."""
    ends = np.vstack([outline[1:], outline[:1] if closed else outline[-1:]])
    edges = ends - outline
    squared_lengths = np.maximum((edges**2).sum(axis=1), TINY)
    fraction = ((point - outline) * edges).sum(axis=1) / squared_lengths
    nearest = outline + np.clip(fraction, 0, 1)[:, None] * edges
    distances = np.linalg.norm(nearest - point, axis=1)
    edge = int(distances.argmin())
    return edge, nearest[edge], float(distances[edge])


def contains_point(polygon: Floats, point: Floats) -> bool:
    return bool(shapely.contains_xy(shapely.polygons(polygon), point[0], point[1]))


def visible_part(polygon: Floats, homography: Floats, view: Floats) -> Floats:
    """The image of a convex polygon, clipped to the box `view`. It may have no vertices.

    The view's edges are taken back to the plane and clip it there, so a polygon that passes
    behind the camera comes out right.
    """
    clipped = clip_to_half_planes(polygon, view_half_planes(homography, view))
    return project_points(homography, clipped)


def view_half_planes(homography: Floats, view: Floats) -> Floats:
    """The edges of a box in the image, as lines on the plane, shape (4, 3).

    Each line a x + b y + c is positive on the side that is seen.
    """
    x0, y0, x1, y1 = view
    image_lines = np.array([[1, 0, -x0], [-1, 0, x1], [0, 1, -y0], [0, -1, y1]])
    return np.asarray(image_lines @ homography)


def clip_to_box(polygon: Floats, box: Floats) -> list[Floats]:
    """The pieces of any polygon that lie in the box."""
    if is_tangled(polygon):
        clipped = clip_to_half_planes(polygon, view_half_planes(np.eye(3), box))
        clipped = clipped.clip(box[:2], box[2:])
        has_area = len(clipped) > 2 and union_area([clipped]) > 0
        return [clipped] if has_area else []
    inside = shapely.intersection(union([polygon]), shapely.box(*box))
    pieces = shapely.get_parts(shapely.get_parts(inside))  # a collection may hold multipolygons
    return [shapely.get_coordinates(piece.exterior)[:-1] for piece in pieces if piece.area > 0]


def clip_to_half_planes(polygon: Floats, lines: Floats) -> Floats:
    """The part of a polygon where all the lines are positive. Its pieces stay joined along them."""
    for line in lines:
        line_values = (polygon @ line[:2] + line[2]).tolist()
        if min(line_values, default=0) >= 0:
            continue
        vertices = []
        for start, start_value in enumerate(line_values):
            end = (start + 1) % len(line_values)
            end_value = line_values[end]
            if start_value >= 0:
                vertices.append(polygon[start])
            if start_value * end_value < 0:  # the edge crosses the line
                fraction = start_value / (start_value - end_value)
                vertices.append(polygon[start] + fraction * (polygon[end] - polygon[start]))
        polygon = np.reshape(vertices, (-1, 2))
    return polygon
