"""From each cell's chance to be on the top, to the top's outline in pixels."""

import cv2
import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.creases import Crease, find_creases
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.outline_search import FoundOutline, find_oval, find_polygon
from epviewer.inference.table_top.perspective import Viewpoints
from epviewer.inference.table_top.rays import DIRECTIONS, EdgeMaps, Rays
from epviewer.inference.table_top.records import TopOutline
from epviewer.inference.table_top.surfaces import Appearance, Surfaces, main_hull
from epviewer.inference.table_top.window import Window

FOOTPRINT_GAIN = 2.0  # of enclosing a cell on which an object stands, besides its own 1 at most
# The cost of an outline's length, in units of merit. From above, little can hide a table's edge,
# so one that is not seen is probably not there.
EDGE_COST = 0.2
EDGE_COST_FROM_ABOVE = 0.3
PLUMB_DISCOUNT = 0.7
MIN_REAL_STRENGTH = 0.4  # of an edge in the photo and in the masks together, each up to 1
MIN_SURE_OVERLAP = 0.8
AGREEMENT_POWER = 6  # of a mask's overlap with the chances, so that the best few give the edges
_COVERED_EDGE_SHARE = 0.2  # that counts of an edge within an object's box
_HULL_COUNT = 5  # of the masks that agree best with the chances, whose hulls suggest sides
_SEGMENT_COUNT = 60
_CHANCE_LEVELS = (0.25, 0.75)  # whose hulls suggest sides, besides that of a half
_HULL_TOLERANCE = 1.0  # cells
_START_TOLERANCE = 3.0
_OVAL_STRIDE = 3  # rays to a vertex


def trace_outline(
    chances: Floats,
    layout: Layout,
    surfaces: Surfaces,
    appearance: Appearance,
    window: Window,
    frame: Frame,
) -> TopOutline | None:
    """The quadrilateral or the ellipse that encloses the likely cells and runs along edges.

    None if no cell is likely.
    """
    creases = find_creases(chances, layout, appearance)
    before_creases = np.ones_like(chances)
    for crease in creases:
        before_creases *= 1 - crease.confidence * (crease.distances(window.shape) / 2 + 0.5).clip(
            0, 1
        )
    chances = chances * before_creases
    likely_hull = main_hull(chances > 0.5)
    if likely_hull is None:
        return None

    agreements = _overlaps(surfaces.hulls * before_creases, chances)
    mask_weights = agreements**AGREEMENT_POWER * surfaces.confidences
    edges = _edge_maps(mask_weights, creases, before_creases, layout, surfaces, appearance)
    rays = Rays.cast(chances, 2 * chances - 1 + FOOTPRINT_GAIN * layout.footprints, edges)
    views = Viewpoints.around(rays.from_pixels(window), frame, layout.foreshortening)

    level_hulls = [main_hull(chances > level) for level in _CHANCE_LEVELS]
    best_masks = np.argsort(-agreements, kind="stable")[:_HULL_COUNT]
    hulls = [hull for hull in (likely_hull, *level_hulls, layout.hull) if hull is not None]
    hulls += [surfaces.hull_vertices[index] for index in best_masks]
    segments = np.vstack(
        [
            *(_inner_edges(hull, _HULL_TOLERANCE, window) for hull in hulls),
            *(crease.ends[None] for crease in creases),
            appearance.segments[:_SEGMENT_COUNT],
        ]
    )
    found = find_polygon(rays, views, segments, _inner_edges(likely_hull, _START_TOLERANCE, window))
    oval = find_oval(rays, views, [_rim_points(hull, window) for hull in hulls])
    if oval and oval.merit > found.merit:
        found = oval

    vertices = _vertices(found, rays, window)
    strengths = _edge_strengths(vertices, found, rays)
    is_inner = ~_is_at_border(_edges_of(vertices).mean(axis=1), window)
    pixels = window.to_pixels(vertices).clip(window.box[:2], window.box[2:])
    overlap = _overlaps(window.fill([pixels])[None], chances)[0]
    global DEBUG
    DEBUG = dict(
        overlap=overlap,
        strengths=strengths,
        inner=is_inner,
        agree=agreements.max(initial=0),
        chances=chances,
        found=found,
        rays=rays,
        oval=oval,
        creases=creases,
    )
    return TopOutline(
        vertices=pixels,
        is_real_edge=is_inner & (strengths > MIN_REAL_STRENGTH),
        is_round=found.is_round,
        is_sure=bool(overlap > MIN_SURE_OVERLAP),
    )


def _overlaps(regions: Floats, chances: Floats) -> Floats:
    """The intersection over union that each region (n, rows, columns) can expect with the top."""
    shared = np.tensordot(regions, chances)
    return np.asarray(shared / (regions.sum(axis=(1, 2)) + chances.sum() - shared))


def _edge_maps(
    mask_weights: Floats,
    creases: list[Crease],
    before_creases: Floats,
    layout: Layout,
    surfaces: Surfaces,
    appearance: Appearance,
) -> EdgeMaps:
    """The photo's edges and the masks' borders, but for objects' own. A crease counts as a border."""
    mask_weights = mask_weights / max(mask_weights.sum(), 1e-12)
    surface = np.tensordot(mask_weights, surfaces.masks, axes=1).astype(np.float32)
    borders = _outward_normals(surface) * before_creases[..., None]
    if creases:
        borders += _outward_normals(before_creases) * surface[..., None]
    bare = 1 - (1 - _COVERED_EDGE_SHARE) * layout.covered
    return EdgeMaps(
        photo=appearance.edges * cv2.resize(bare, appearance.edges.shape[1::-1])[..., None],
        masks=borders * bare[..., None],
        plumb_discount=PLUMB_DISCOUNT * layout.lowness,
        cost=layout.lowness * EDGE_COST + (1 - layout.lowness) * EDGE_COST_FROM_ABOVE,
    )


def _outward_normals(region: Floats) -> Floats:
    """Vectors (rows, columns, 2) of length 1 where a map falls from 1 to 0, and 0 elsewhere."""
    across = cv2.Sobel(region, cv2.CV_32F, 1, 0, scale=-1 / 4)
    down = cv2.Sobel(region, cv2.CV_32F, 0, 1, scale=-1 / 4)
    return np.dstack([across, down])


def _edges_of(polygon: Floats) -> Floats:
    return np.stack([polygon, np.roll(polygon, -1, axis=0)], axis=1)


def _inner_edges(hull: Floats, tolerance: float, window: Window) -> Floats:
    """The edges (n, 2, 2) of a straightened hull, but for those along the window's border."""
    corners = cv2.approxPolyDP(hull.astype(np.float32), tolerance, closed=True)[:, 0]
    edges = _edges_of(corners.astype(float))
    return edges[~_is_at_border(edges.mean(axis=1), window)]


def _is_at_border(points: Floats, window: Window) -> Bools:
    margins = np.hstack([points, np.array([window.columns, window.rows]) - 1 - points])
    return np.asarray(margins.min(axis=1) < 0.6)


def _rim_points(hull: Floats, window: Window) -> Floats:
    """The vertices of a hull and the middles of its edges, but for those at the window's border."""
    points = np.vstack([hull, _edges_of(hull).mean(axis=1)])
    return points[~_is_at_border(points, window)]


def _vertices(found: FoundOutline, rays: Rays, window: Window) -> Floats:
    """The outline on the grid, within the window."""
    whole = np.array([0, 0, window.columns, window.rows]) - 0.5
    if found.is_round:
        rim = rays.to_grid(DIRECTIONS * found.distances[:, None])[::_OVAL_STRIDE]
        return polygons.clip_to_half_planes(rim, polygons.view_half_planes(np.eye(3), whole))
    half_planes = np.column_stack([-found.sides, np.ones(len(found.sides))])
    corners = rays.from_grid(boxes.corners(whole))
    return rays.to_grid(polygons.clip_to_half_planes(corners, half_planes))


def _edge_strengths(vertices: Floats, found: FoundOutline, rays: Rays) -> Floats:
    """For each edge of the outline, the mean strength on the rays that cross it."""
    photo, masks = rays.edge_strengths(found.distances, found.normals)
    points = rays.from_grid(vertices)
    turns = points[:, :1] * DIRECTIONS[:, 1] - points[:, 1:] * DIRECTIONS[:, 0]
    crosses = (turns >= -1e-9) & (np.roll(turns, -1, axis=0) <= 1e-9)
    return np.asarray(crosses @ (photo + masks) / np.maximum(crosses.sum(axis=1), 1))
