"""Cutting out of line segments the parts that lie behind polygons.

The grid needs this at every step that is shown. Shapely's `difference` takes several frames.
"""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Floats, Ints


def unhidden_pieces(segments: Floats, polygons: Sequence[Floats]) -> Floats:
    """What is left of segments (n, 2, 2) outside polygons (vertices, 2), which may overlap.

    Along each segment's line it counts the polygons that it has entered and not yet left.
    """
    if not (polygons and len(segments)):
        return segments
    starts = segments[:, 0]
    directions = segments[:, 1] - starts
    lines, fractions, entries = _crossings(starts, directions, polygons)

    # Each line begins and ends outside them all, with a mark that enters nothing.
    every_line = np.arange(len(segments))
    lines = np.concatenate([every_line, lines, every_line])
    fractions = np.concatenate(
        [np.zeros(len(segments)), fractions.clip(0, 1), np.ones(len(segments))]
    )
    entries = np.pad(entries, len(segments))
    order = np.lexsort((fractions, lines))
    lines = lines[order]
    fractions = fractions[order]
    is_outside = np.cumsum(entries[order])[:-1] == 0
    firsts = np.flatnonzero(is_outside & (np.diff(lines) == 0) & (np.diff(fractions) > 0))

    ends = np.column_stack([fractions[firsts], fractions[firsts + 1]])
    piece_lines = lines[firsts, None]
    return np.asarray(starts[piece_lines] + ends[..., None] * directions[piece_lines])


def _crossings(
    starts: Floats, directions: Floats, polygons: Sequence[Floats]
) -> tuple[Ints, Floats, Ints]:
    """Each crossing of an edge: the line, how far along it, and 1 if inwards or -1 if outwards."""
    vertices = np.vstack(polygons)
    sizes = np.array([len(polygon) for polygon in polygons])
    firsts = np.cumsum(sizes) - sizes
    following = np.arange(len(vertices)) + 1
    following[firsts + sizes - 1] = firsts
    xs, ys = vertices.T
    signed_areas = np.add.reduceat(xs * ys[following] - xs[following] * ys, firsts)
    turns = np.repeat(np.where(signed_areas > 0, 1, -1), sizes)

    normals = directions[:, ::-1] * (-1, 1)
    sides = np.einsum("lk,vk->lv", normals, vertices) - (normals * starts).sum(axis=1)[:, None]
    is_left = sides > 0
    lines, edges = np.nonzero(is_left != is_left[:, following])
    first_sides = sides[lines, edges]
    shares = first_sides / (first_sides - sides[lines, following[edges]])
    points = vertices[edges] + shares[:, None] * (vertices[following[edges]] - vertices[edges])
    lengths_squared = (directions[lines] ** 2).sum(axis=1)
    fractions = ((points - starts[lines]) * directions[lines]).sum(axis=1) / lengths_squared
    return lines, fractions, np.where(is_left[lines, edges], 1, -1) * turns[edges]
