"""Annocells as a detector sees them: without the padding, and at a number of pixels."""

import math

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame

# Pixels along a cell's side at the detector's input, by level. The whole photo gets DETR's usual.
MAX_INPUT_PIXELS = np.array([1066, 672, 672, 672])
MIN_INPUT_PIXELS = 320
MAX_MAGNIFICATION = 2.8
MIN_SOURCE_PIXELS = 100  # a cell of the finest level with fewer shows nothing but blur
TILING_STRIDES = {0: 1, 1: 2, 2: 3}  # by level: the most rows or columns between neighbouring tiles

_TABLEWARE_CENTRE = (0.5, 0.6)  # in the unit square: tableware is mostly in the lower middle
_FAR = 9  # more than any distance in the unit square


def visible_boxes(frame: Frame) -> Floats:
    """What each annocell shows of the photo, shape (cells, 4), in the unit square."""
    return boxes.intersection(annocells.BOXES, frame.photo_box)


def input_pixels(frame: Frame) -> Floats:
    """The pixels along each annocell's side, once its patch is resized for the detector."""
    source_pixels = frame.long_side * annocells.SIDES
    max_pixels = MAX_INPUT_PIXELS[annocells.LEVELS]
    return np.asarray(np.clip(MAX_MAGNIFICATION * source_pixels, MIN_INPUT_PIXELS, max_pixels))


def useful_cells(frame: Frame) -> Bools:
    """Which annocells are worth asking about.

    A cell is not if it shows only a part of what a neighbour shows, or too few pixels.
    """
    visible = visible_boxes(frame)
    is_useful = annocells.overlaps_photo(frame)
    for level in range(1, annocells.LEVEL_COUNT):
        cells = np.flatnonzero(is_useful & (level == annocells.LEVELS))
        contains = boxes.contains(visible[cells, None], visible[None, cells])
        # Of two cells that show the same, the earlier stays.
        is_earlier = np.triu(np.ones_like(contains), 1)
        supersedes = contains & (~contains.T | is_earlier)
        is_useful[cells] = ~supersedes.any(axis=0)
    is_finest = annocells.LEVELS == annocells.LEVEL_COUNT - 1
    is_blurred = is_finest & (frame.long_side * annocells.SIDES < MIN_SOURCE_PIXELS)
    return np.asarray(is_useful & ~is_blurred)


def coarse_to_fine_order(frame: Frame) -> Ints:
    """Annocells that tile the photo with overlap, at each of the levels 0 to 2 in turn."""
    is_useful = useful_cells(frame)
    order = []
    for level, max_stride in TILING_STRIDES.items():
        tiles = _tiles(is_useful & (level == annocells.LEVELS), max_stride)
        order.extend(_spread_out(tiles))
    return np.array(order)


def _tiles(is_candidate: Bools, max_stride: int) -> Ints:
    """Those of one level's cells that lie on evenly spaced rows and columns, edge to edge."""
    is_tile = is_candidate.copy()
    for indices in (annocells.ROWS, annocells.COLUMNS):
        first = indices[is_tile].min()
        last = indices[is_tile].max()
        count = math.ceil((last - first) / max_stride) + 1
        is_tile &= np.isin(indices, np.linspace(first, last, count).round())
    return np.flatnonzero(is_tile)


def _spread_out(cells: Ints) -> list[int]:
    """Begin where tableware is likeliest, and then always take the cell farthest from the rest."""
    centres = boxes.centres(annocells.BOXES[cells])
    # After the first choice, a cell's priority is its distance to the nearest chosen one.
    priorities = _FAR - np.linalg.norm(centres - _TABLEWARE_CENTRE, axis=1)
    order = []
    for _ in cells:
        best = priorities.argmax()
        order.append(cells[best])
        priorities = np.minimum(priorities, np.linalg.norm(centres - centres[best], axis=1))
    return order
