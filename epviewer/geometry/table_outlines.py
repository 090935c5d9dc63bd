"""A table's outline in the photo, its edges and its corners, each from the others.

All are in pixels. Edges are an array of shape (n, 2, 2): two points of each.
"""

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons, reshaping
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.edges import NO_EDGES, edges_of, lengths_of
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.corners import CORNER_COUNT, check_corners
from epviewer.geometry.plane.evidence import SeenTop

# In lengths of the photo's longer side.
_BORDER_MARGIN = 0.012  # a side that keeps this near the photo's edge is where the photo ends
_STRAIGHTNESS = 0.005  # how far an outline may stray from a straight edge
_MIN_EDGE_LENGTH = 0.05
_ON_EDGE = 0.012  # how near a side's middle is to the line of an edge that it follows
_SAME_DIRECTION = np.radians(8)

# Of an outline that is round.
_MIN_CHORDS = 4
_MAX_CHORD = 0.5  # of the diameter of what is seen
_MAX_SCATTER = 0.025  # about its ellipse, in radii
_CHORD_STATIONS = np.linspace(0, 1, 4)[:, None, None]


def trace_top(outline: Floats, frame: Frame, edges: Floats = NO_EDGES) -> SeenTop | None:
    """The convex top within an outline's points, or None if they have no area.

    Its real sides are those along `edges` or, with none given, all but the photo's border.
    """
    hull = polygons.convex_hull(outline)
    if len(hull) < 3:
        return None
    if not is_round(outline, frame):
        hull = _straightened(hull, frame)
    sides = edges_of(hull)
    is_real = _follow_edges(sides, edges, frame) if len(edges) else ~_follow_border(sides, frame)
    return SeenTop(outline=hull, is_real_edge=is_real)


def is_round(outline: Floats, frame: Frame) -> bool:
    """Whether what is seen of a table's edge is curved as an ellipse is."""
    hull = polygons.convex_hull(outline)
    if len(hull) < 3:
        return False
    chords = edges_of(_straightened(hull, frame))
    chords = chords[~_follow_border(chords, frame)]
    if len(chords) < _MIN_CHORDS:
        return False
    points = (chords[:, 0] + _CHORD_STATIONS * (chords[:, 1] - chords[:, 0])).reshape(-1, 2)
    if lengths_of(chords).max() > _MAX_CHORD * polygons.diameter(points):
        return False
    try:
        radii = Ellipse.fit(points).radii_of(points)
    except (ValueError, np.linalg.LinAlgError):
        return False
    return bool(radii.std() <= _MAX_SCATTER)


def straight_edges(top: SeenTop, frame: Frame) -> Floats:
    """Up to four of a top's real sides, in order round it: the longest that face different ways."""
    sides = edges_of(top.outline)
    lengths = lengths_of(sides)
    directions = (sides[:, 1] - sides[:, 0]) @ [1, 1j]
    chosen: list[int] = []
    for index in np.argsort(-lengths, kind="stable").tolist():
        is_long = lengths[index] >= _MIN_EDGE_LENGTH * frame.long_side
        is_new = (np.abs(np.angle(directions[chosen] / directions[index])) > _SAME_DIRECTION).all()
        if top.is_real_edge[index] and is_long and is_new and len(chosen) < CORNER_COUNT:
            chosen.append(index)
    return sides[sorted(chosen)]


def corners_of_outline(outline: Floats, frame: Frame) -> Floats | None:
    """An outline's own vertices, if they are a rectangle's four corners."""
    if len(outline) != CORNER_COUNT or _follow_border(edges_of(outline), frame).any():
        return None
    return outline if _are_corners(outline) else None


def corners_of_edges(edges: Floats) -> Floats | None:
    """Where four edges meet, in order round the table. None unless they enclose one."""
    if len(edges) != CORNER_COUNT:
        return None
    lines = _inward_lines(edges, inside=edges.mean(axis=(0, 1)))
    lines = lines[np.argsort(np.arctan2(lines[:, 1], lines[:, 0]))]
    crossings = np.cross(np.roll(lines, 1, axis=0), lines)
    if not (crossings[:, 2] > 0).all():  # two neighbours are parallel, or part
        return None
    corners = crossings[:, :2] / crossings[:, 2:]
    is_inside_all = (corners @ lines[:, :2].T + lines[:, 2] > -1).all()
    return corners if is_inside_all and _are_corners(corners) else None


def outline_of_edges(edges: Floats, inside: Floats, frame: Frame) -> Floats:
    """The part of the photo that is on the table's side of each edge. It may have no vertices.

    Several edges have the table between them. One alone has it towards the pixel `inside`.
    """
    if len(edges) > 1:
        inside = edges.mean(axis=(0, 1))
    photo = boxes.corners(frame.pixel_box)
    outline = polygons.clip_to_half_planes(photo, _inward_lines(edges, inside))
    return np.asarray(outline.clip(0, (frame.width, frame.height)))


def is_same_edge(edges: Floats, other: Floats, frame: Frame, reach: float) -> Bools:
    """Which edges run nearly along another, within `reach` sides of the photo from its line."""
    vectors = (edges[:, 1] - edges[:, 0]) @ [1, 1j]
    along = complex((other[1] - other[0]) @ [1, 1j])
    offsets = (edges.mean(axis=1) - other[0]) @ [1, 1j] * abs(along) / along
    is_parallel = np.abs(np.sin(np.angle(vectors / along))) < np.sin(2 * _SAME_DIRECTION)
    return np.asarray(is_parallel & (np.abs(offsets.imag) < reach * frame.long_side))


def visible_area(outline: Floats, frame: Frame) -> float:
    """The square pixels of the photo that an outline's hull covers."""
    return float(_visible_hull(outline, frame).area)


def agreement(first: Floats, second: Floats, frame: Frame) -> float:
    """The intersection over the union of two outlines' hulls, within the photo."""
    return reshaping.overlap(_visible_hull(first, frame), _visible_hull(second, frame))


def _visible_hull(outline: Floats, frame: Frame) -> shapely.geometry.base.BaseGeometry:
    return shapely.MultiPoint(outline).convex_hull.intersection(shapely.box(*frame.pixel_box))


def _straightened(hull: Floats, frame: Frame) -> Floats:
    """A convex polygon without the vertices that only wobble along a straight side."""
    simple = shapely.Polygon(hull).simplify(_STRAIGHTNESS * frame.long_side)
    return shapely.get_coordinates(simple)[:-1]


def _follow_border(sides: Floats, frame: Frame) -> Bools:
    """Which sides have both their ends near one and the same edge of the photo."""
    distances = np.abs(np.concatenate([sides, (frame.width, frame.height) - sides], axis=-1))
    return np.asarray((distances.max(axis=1) < _BORDER_MARGIN * frame.long_side).any(axis=1))


def _follow_edges(sides: Floats, edges: Floats, frame: Frame) -> Bools:
    """Which sides lie along one of the edges."""
    is_along = [is_same_edge(sides, edge, frame, _ON_EDGE) for edge in edges[lengths_of(edges) > 0]]
    return np.asarray(np.reshape(is_along, (-1, len(sides))).any(axis=0))


def _inward_lines(edges: Floats, inside: Floats) -> Floats:
    """Lines a x + b y + c, shape (n, 3), which give the pixels from each edge towards `inside`."""
    points = np.concatenate([edges, np.ones((len(edges), 2, 1))], axis=-1)
    lines = np.cross(points[:, 0], points[:, 1]) / lengths_of(edges)[:, None]
    signs = np.where(lines @ [*inside, 1] < 0, -1, 1)
    return np.asarray(lines * signs[:, None])


def _are_corners(points: Floats) -> bool:
    try:
        check_corners(points)
    except ValueError:
        return False
    return True
