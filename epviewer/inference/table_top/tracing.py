"""From each cell's chance to be on the top, to the top's outline in pixels."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import TINY, Floats
from epviewer.geometry.edges import edges_of, lengths_of
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.creases import find_creases
from epviewer.inference.table_top.edge_maps import gather_edges
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.outline_search import FoundOutline, find_oval, find_polygon
from epviewer.inference.table_top.perspective import Viewpoints
from epviewer.inference.table_top.rays import DIRECTIONS, Rays
from epviewer.inference.table_top.records import TopOutline
from epviewer.inference.table_top.surfaces import (
    Appearance,
    Surfaces,
    main_hull,
    straightened_edges,
)
from epviewer.inference.table_top.window import Window

FOOTPRINT_GAIN = 1.0  # of enclosing a cell on which an object stands, besides its own 1 at most
MIN_REAL_STRENGTH = 0.5  # of an edge in the photo and in the masks together, each up to 1
# An outline is sure if it can expect this overlap with the top, less a cost for the share of its
# length along which no edge is seen, and less the share by which it changes in a stricter search.
MIN_SURE_OVERLAP = 0.73
UNSEEN_COST = 0.15
UNSEEN_COST_FROM_ABOVE = 0.6  # where little can hide an edge, so that one unseen is not there
UNSEEN_LOWNESSES = (0.3, 0.7)  # of a view, between which the cost goes from that to the usual one
STRICTNESS = 0.5  # taken off each cell's gain in that search, so that it needs a chance of 3 in 4
_AGREEMENT_POWER = 6  # of a mask's overlap with the chances, so that the best few give the edges
_HULL_COUNT = 5  # of the masks that agree best with the chances, whose hulls suggest outlines
_SEGMENT_COUNT = 60  # of the photo's longest straight edges, which suggest sides
_CHANCE_LEVELS = (0.25, 0.75)  # whose hulls suggest outlines, besides that of a half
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
        before_creases *= crease.spared(window.shape)
    chances = chances * before_creases
    likely_hull = main_hull(chances > 0.5)
    if likely_hull is None:
        return None

    agreements = _overlaps(surfaces.hulls * before_creases, chances)
    weights = agreements.astype(float) ** _AGREEMENT_POWER * surfaces.confidences
    weights /= max(weights.sum(), TINY)
    surface = np.tensordot(weights.astype(np.float32), surfaces.masks, axes=1)
    gains = 2 * chances - 1 + FOOTPRINT_GAIN * layout.footprints
    edge_maps = gather_edges(surface, before_creases, layout, appearance)
    rays = Rays.cast(chances, gains, edge_maps)
    views = Viewpoints.around(rays.from_pixels(window), frame, layout.foreshortening)

    level_hulls = [main_hull(chances > level) for level in _CHANCE_LEVELS]
    best_masks = np.argsort(-agreements, kind="stable")[:_HULL_COUNT]
    hulls = [hull for hull in (likely_hull, *level_hulls, layout.hull) if hull is not None]
    hulls += [surfaces.hull_vertices[index] for index in best_masks]
    segments = [_inner_edges(hull, _HULL_TOLERANCE, window) for hull in hulls]
    segments += [crease.ends[None] for crease in creases]
    segments.append(appearance.segments[:_SEGMENT_COUNT])

    start = _inner_edges(likely_hull, _START_TOLERANCE, window)
    found = find_polygon(rays, views, np.vstack(segments), start)
    rims = [_rim_points(hull, window) for hull in hulls]
    oval = find_oval(rays, views, rims)
    if oval and oval.merit > found.merit:
        found = oval

    outline, confidence = _describe_outline(found, rays, chances, layout, window)
    if confidence <= MIN_SURE_OVERLAP:
        return outline

    # An outline that edges hold in place stays in a stricter search. One that took in doubtful
    # cells only because no edge cut them off, as up to the photo's border, gives them up.
    strict_rays = Rays.cast(chances, gains - STRICTNESS, edge_maps)
    if found.is_round:
        strict = find_oval(strict_rays, views, rims)
    else:
        strict = find_polygon(strict_rays, views, np.vstack(segments), start)
    change = 1 - rays.overlap(found.distances, strict.distances) if strict else 1.0
    return replace(outline, is_sure=confidence - change > MIN_SURE_OVERLAP)


def _describe_outline(
    found: FoundOutline, rays: Rays, chances: Floats, layout: Layout, window: Window
) -> tuple[TopOutline, float]:
    """The outline in pixels, as yet unsure, and its expected overlap less the cost of guesses."""
    vertices = _vertices(found, rays, window)
    edges = edges_of(vertices)
    strengths = _edge_strengths(vertices, found, rays)
    is_inner = ~window.is_at_border(edges.mean(axis=1))
    pixels = window.to_pixels(vertices).clip(window.box[:2], window.box[2:])

    (overlap,) = _overlaps(window.fill([pixels])[None], chances)
    unseen = is_inner * (1 - strengths).clip(0)
    unseen_share = np.average(unseen, weights=lengths_of(rays.from_grid(edges)))
    outline = TopOutline(
        vertices=pixels,
        is_real_edge=is_inner & (strengths > MIN_REAL_STRENGTH),
        is_round=found.is_round,
        is_sure=False,
    )
    unseen_cost = np.interp(layout.lowness, UNSEEN_LOWNESSES, (UNSEEN_COST_FROM_ABOVE, UNSEEN_COST))
    return outline, float(overlap - unseen_cost * unseen_share)


def _overlaps(regions: Floats, chances: Floats) -> Floats:
    """The intersection over union that each region (n, rows, columns) can expect with the top."""
    shared = np.tensordot(regions, chances)
    return np.asarray(shared / (regions.sum(axis=(1, 2)) + chances.sum() - shared))


def _inner_edges(hull: Floats, tolerance: float, window: Window) -> Floats:
    """The edges (n, 2, 2) of a straightened hull, but for those along the window's border."""
    edges = straightened_edges(hull, tolerance)
    return edges[~window.is_at_border(edges.mean(axis=1))]


def _rim_points(hull: Floats, window: Window) -> Floats:
    """The vertices of a hull and the middles of its edges, but for those at the window's border."""
    points = np.vstack([hull, edges_of(hull).mean(axis=1)])
    return points[~window.is_at_border(points)]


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
    # Positive where a ray comes after a vertex, going round.
    turns = points[:, :1] * DIRECTIONS[:, 1] - points[:, 1:] * DIRECTIONS[:, 0]
    crosses = (turns >= -1e-9) & (np.roll(turns, -1, axis=0) <= 1e-9)
    return np.asarray(crosses @ (photo + masks) / np.maximum(crosses.sum(axis=1), 1))
