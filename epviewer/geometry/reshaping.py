"""Changing the area that an outline covers: by a brush's stroke, or by a cut.

An area is a shapely geometry. An outline has parts but no holes, like COCO's polygons.
"""

import numpy as np
import shapely
from shapely import ops
from shapely.geometry.base import BaseGeometry

from epviewer.geometry import polygons
from epviewer.geometry.arrays import TINY, Floats

ARC_SEGMENTS = 4  # to a quarter of the brush's round end
STROKE_TOLERANCE = 0.08  # of the brush's radius, by which a stroke may be straightened
MIN_PART_AREA = 1.0  # square pixels


def pieces_of(area: BaseGeometry) -> list[shapely.Polygon]:
    """The connected pieces of an area, the largest first. Lines and points are left out."""
    pieces = shapely.get_parts(shapely.get_parts(area))  # a collection may hold multipolygons
    return sorted((piece for piece in pieces if piece.area > 0), key=lambda piece: -piece.area)


def outlines_of(area: BaseGeometry) -> list[Floats]:
    """An (n, 2) outline for each piece, the largest first. Holes are filled, and specks dropped."""
    filled = shapely.union_all([shapely.Polygon(piece.exterior) for piece in pieces_of(area)])
    return [
        shapely.get_coordinates(piece.exterior)[:-1]
        for piece in pieces_of(filled)
        if piece.area >= MIN_PART_AREA
    ]


def overlap(first: BaseGeometry, second: BaseGeometry) -> float:
    """Intersection over union."""
    shared = first.intersection(second).area
    return float(shared / max(first.area + second.area - shared, TINY))


def thickness(area: BaseGeometry) -> float:
    """The width of a slender area, or the radius of a round one."""
    return float(2 * area.area / max(area.length, TINY))


def stroke_area(path: Floats, radius: float) -> BaseGeometry:
    """What a round brush covers along a path of one or more points, shape (n, 2)."""
    line = polygons.simplify(np.vstack([path, path[-1:]]), STROKE_TOLERANCE * radius)
    return shapely.buffer(shapely.LineString(line), radius, quad_segs=ARC_SEGMENTS)


def cut(area: BaseGeometry, line: Floats) -> tuple[BaseGeometry, BaseGeometry] | None:
    """What lies on each side of an open (n, 2) line, the larger first.

    None unless the line parts a piece of the area, or runs between two of its pieces.
    """
    pieces = pieces_of(area)
    blade = shapely.LineString(line)
    cut_pieces = pieces_of(ops.split(shapely.MultiPolygon(pieces), blade))
    if len(cut_pieces) == len(pieces):
        runs_between = not blade.intersects(area) and blade.crosses(area.convex_hull)
        if not runs_between:
            return None
    left = [piece for piece in cut_pieces if _is_left_of(piece, line)]
    right = [piece for piece in cut_pieces if piece not in left]
    smaller, larger = sorted(map(shapely.union_all, (left, right)), key=lambda side: side.area)
    return (larger, smaller) if outlines_of(smaller) else None


def _is_left_of(piece: shapely.Polygon, line: Floats) -> bool:
    """The side is judged next to the line, since a bent piece may reach round its end."""
    blade = shapely.LineString(line)
    reach = piece.distance(blade) + thickness(piece) / 4
    nearby = piece.intersection(blade.buffer(reach))
    point = shapely.get_coordinates(nearby.representative_point())[0]
    edge, _, _ = polygons.nearest_on_edges(line, point, closed=False)
    edge = min(edge, len(line) - 2)
    return polygons.signed_area(np.array([line[edge], line[edge + 1], point])) < 0
