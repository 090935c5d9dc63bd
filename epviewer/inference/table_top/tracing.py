"""From each cell's chance to be on the top, to the top's outline in pixels."""

import cv2
import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.perspective import Viewpoints
from epviewer.inference.table_top.outline_search import FoundOutline, find_oval, find_polygon
from epviewer.inference.table_top.rays import DIRECTIONS, EdgeMaps, Rays
from epviewer.inference.table_top.records import TopOutline
from epviewer.inference.table_top.surfaces import Appearance, Surfaces, main_hull
from epviewer.inference.table_top.window import Window

FOOTPRINT_GAIN = 2.0  # of enclosing a cell on which an object stands, besides its own 1 at most
AGREEMENT_POWER = 6
EDGE_COST = 0.1
EC2 = 0.15
HR = 0.25
HG = 0.15
ST = 0.2
MS = 0.7
CR = 1.0
MIN_REAL_STRENGTH = 0.4
MIN_SURE_OVERLAP = 0.8
_HULL_COUNT = 5  # of the masks that agree best with the chances, whose hulls suggest sides
_SEGMENT_COUNT = 60
_CHANCE_LEVELS = (0.5, 0.25, 0.75)
_HULL_TOLERANCE = 1.0  # cells
_OVAL_STRIDE = 3  # rays to a vertex


def trace_outline(
    chances: Floats,
    layout: Layout,
    surfaces: Surfaces,
    appearance: Appearance,
    window: Window,
    frame: Frame,
) -> TopOutline | None:
    """The quadrilateral or the ellipse that encloses the likely cells and runs along edges."""
    hulls = [main_hull((chances > level).astype(np.uint8)) for level in _CHANCE_LEVELS]
    if hulls[0] is None:
        return None
    agreements = _overlaps(surfaces.hulls, chances)
    best_masks = np.argsort(-agreements, kind="stable")[:_HULL_COUNT]
    hulls += [surfaces.hull_vertices[index] for index in best_masks]
    hulls = [hull for hull in hulls if hull is not None]

    weights = agreements**AGREEMENT_POWER * surfaces.confidences
    bare = 1 - 0.8 * layout.covered
    mask_edges = _mask_edges(surfaces.masks, weights)
    gains = 2 * chances - 1

    hang = layout.lowness * layout.beyond(1, margin=0, limit=HR) / HR * min(layout.count / 4, 1)
    gains = gains - hang * (gains - HG).clip(0)
    w = 1 - layout.covered + 1e-3

    def mean(k):
        return cv2.filter2D(appearance.brightness * w, -1, k) / cv2.filter2D(w, -1, k)

    k = np.zeros((9, 7), np.float32)
    k[:4] = 1
    step = (mean(k) - mean(k[::-1].copy())).clip(0)
    step = step / (step + ST) * w * cv2.GaussianBlur(chances, (0, 0), 3)
    under = np.maximum.accumulate(layout.nearness(0.1), axis=0) * layout.lowness
    mask_edges *= (1 - MS * np.maximum(hang, 0))[..., None]
    mask_edges[..., 1] += CR * step * np.maximum(under * (1 - layout.nearness(0.03)), hang)
    edges = EdgeMaps(
        photo=appearance.edges * cv2.resize(bare, appearance.edges.shape[1::-1])[..., None],
        masks=mask_edges * bare[..., None],
        cost=EDGE_COST + EC2 * (1 - layout.lowness),
    )
    rays = Rays.cast(chances, gains + FOOTPRINT_GAIN * layout.footprints, edges)
    origin = window.to_pixels(rays.centre)
    scale = 1 / (rays.radii * window.cell_size)
    from_pixels = np.vstack([np.column_stack([np.diag(scale), -origin * scale]), [0, 0, 1]])
    views = Viewpoints.around(from_pixels, frame, layout.foreshortening)
    near_objects = main_hull((layout.nearness(0.3) > 0.5).astype(np.uint8))
    if near_objects is not None:
        hulls.append(near_objects)

    segments = [
        _edges_of(cv2.approxPolyDP(hull.astype(np.float32), _HULL_TOLERANCE, True))
        for hull in hulls
    ]
    segments.append(appearance.segments[:_SEGMENT_COUNT])
    hull_edges = _edges_of(cv2.approxPolyDP(hulls[0].astype(np.float32), 3, True))
    hull_edges = hull_edges[~_is_at_border(hull_edges.mean(axis=1), window)]
    lengths = np.linalg.norm(np.diff(rays.from_grid(hull_edges), axis=1)[:, 0], axis=1)
    found = find_polygon(rays, views, np.vstack(segments), hull_edges[np.argsort(-lengths)[:4]])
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
        overlap=overlap, strengths=strengths, inner=is_inner, agree=agreements.max(initial=0)
    )
    return TopOutline(
        vertices=pixels,
        is_real_edge=is_inner & (strengths > MIN_REAL_STRENGTH),
        is_round=found.is_round,
        is_sure=bool(overlap > MIN_SURE_OVERLAP),
    )


def _overlaps(regions: Floats, chances: Floats) -> Floats:
    """The intersection over union that each region (n, rows, columns) can expect with the top."""
    shared = regions.reshape(-1, chances.size) @ chances.ravel()
    return np.asarray(shared / (regions.sum(axis=(1, 2)) + chances.sum() - shared))


def _mask_edges(masks: Floats, weights: Floats) -> Floats:
    """The weighted mean of the outward normals of the masks' borders, (rows, columns, 2)."""
    mean = np.tensordot(weights / max(weights.sum(), 1e-12), masks, axes=1).astype(np.float32)
    return -np.dstack(
        [cv2.Sobel(mean, cv2.CV_32F, *axis, scale=1 / 4) for axis in ((1, 0), (0, 1))]
    )


def _edges_of(polygon: Floats) -> Floats:
    vertices = polygon.reshape(-1, 2).astype(float)
    return np.stack([vertices, np.roll(vertices, -1, axis=0)], axis=1)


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
    return rays.to_grid(
        polygons.clip_to_half_planes(rays.from_grid(boxes.corners(whole)), half_planes)
    )


def _edge_strengths(vertices: Floats, found: FoundOutline, rays: Rays) -> Floats:
    """For each edge of the outline, the mean strength on the rays that cross it."""
    photo, masks = rays.edge_strengths(found.distances, found.normals)
    points = rays.from_grid(vertices)
    turns = points[:, :1] * DIRECTIONS[:, 1] - points[:, 1:] * DIRECTIONS[:, 0]
    crosses = (turns >= -1e-9) & (np.roll(turns, -1, axis=0) <= 1e-9)
    return np.asarray(crosses @ (photo + masks) / np.maximum(crosses.sum(axis=1), 1))
