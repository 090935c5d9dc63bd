"""A top's straight edges, moved from the coarse grid onto the photo's own.

A cell of the grid is several pixels wide, and in a large photo tens.
"""

import itertools
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.edges import edges_of, lengths_of, normals_of
from epviewer.inference.table_top.records import TopOutline
from epviewer.inference.table_top.window import Window, blur_map, sample_map

SNAP_SCALE = 4  # samples to a cell
SNAP_REACH = 1.25  # cells by which each end of an edge may move
_MOVES = np.array(list(itertools.product(np.linspace(-SNAP_REACH, SNAP_REACH, 11), repeat=2)))
_ALONG = np.linspace(0.04, 0.96, 48)  # where an edge is sampled, as fractions of it
_STEP_REACH = 0.3  # cells to each side of an edge
_FULL_STEP = 25.0  # levels of 255
MIN_SNAP_STRENGTH = 0.25  # the mean step along an edge, from 0 to 1
_MIN_LENGTH = 1e-3  # pixels


def snap_outline(outline: TopOutline, pixels: Pixels, window: Window) -> TopOutline:
    """The outline with each real side on the clearest step in colour that is near it."""
    if outline.is_round or not outline.is_real_edge.any():
        return outline
    image = blur_map(window.crop(pixels, SNAP_SCALE).astype(np.float32), 1.0)
    sides = window.to_grid(outline.edges)
    for index in np.flatnonzero(outline.is_real_edge):
        sides[index] = _snap_side(sides[index], image)
    sides = window.to_pixels(sides)

    normals = normals_of(sides)
    half_planes = np.column_stack([-normals, (normals * sides[:, 0]).sum(axis=1)])
    vertices = polygons.clip_to_half_planes(boxes.corners(window.box), half_planes)
    vertices = vertices[lengths_of(edges_of(vertices)) > _MIN_LENGTH]
    if len(vertices) < 3:
        return outline
    gaps = np.abs(edges_of(vertices).mean(axis=1) @ half_planes[:, :2].T + half_planes[:, 2])
    is_real_edge = ((gaps < _MIN_LENGTH) & outline.is_real_edge).any(axis=1)
    return replace(outline, vertices=vertices, is_real_edge=is_real_edge)


def _snap_side(side: Floats, image: Floats) -> Floats:
    """The line (2, 2) near a side, on the grid, across which one colour steps the same way."""
    normal = normals_of(side)
    lines = side + _MOVES[..., None] * normal
    points = lines[:, :1] + _ALONG[:, None] * (lines[:, 1:] - lines[:, :1])
    inside, outside = (
        sample_map(image, (points + offset * normal + 0.5) * SNAP_SCALE - 0.5)
        for offset in (-_STEP_REACH, _STEP_REACH)
    )
    steps = inside - outside
    strengths = np.abs((steps / (np.abs(steps) + _FULL_STEP)).mean(axis=1)).max(axis=1)
    return lines[strengths.argmax()] if strengths.max() > MIN_SNAP_STRENGTH else side
