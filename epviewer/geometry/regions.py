"""Annocells as a detector sees them: without the padding, and at a number of pixels."""

import math

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame

# Pixels along a cell's side at the detector's input. The whole photo gets DETR's usual size.
MAX_INPUT_PIXELS = np.array([1066, 672, 672, 672])
MIN_INPUT_PIXELS = 320
MAX_MAGNIFICATION = 2.8
MIN_SOURCE_PIXELS = 100  # a cell of the finest level with fewer shows nothing but blur
TILING_STRIDES = {0: 1, 1: 2, 2: 3}  # the most between neighbours, by level


def visible_boxes(frame: Frame) -> Floats:
    """What each annocell shows of the photo."""
    return boxes.intersection(annocells.BOXES, frame.photo_box)


def input_pixels(frame: Frame) -> Floats:
    """Along each annocell's side, once its patch is resized for the detector."""
    own = frame.long_side * annocells.SIDES
    return np.asarray(
        np.clip(MAX_MAGNIFICATION * own, MIN_INPUT_PIXELS, MAX_INPUT_PIXELS[annocells.LEVELS])
    )


def useful_cells(frame: Frame) -> Bools:
    """Without the cells that show only a part of what a neighbour shows, or too few pixels."""
    shown = visible_boxes(frame)
    kept = annocells.overlaps_photo(frame)
    for level in range(1, annocells.LEVEL_COUNT):
        cells = np.flatnonzero(kept & (level == annocells.LEVELS))
        holds = boxes.contains(shown[cells, None], shown[None, cells])
        earlier = np.triu(np.ones_like(holds), 1)
        kept[cells] = ~(holds & (~holds.T | earlier)).any(axis=0)
    finest = annocells.LEVELS == annocells.LEVEL_COUNT - 1
    return np.asarray(kept & ~(finest & (frame.long_side * annocells.SIDES < MIN_SOURCE_PIXELS)))


def coarse_to_fine_order(frame: Frame) -> Ints:
    """Overlapping tiles of levels 0 to 2. In a level, each is the farthest from those before."""
    askable = useful_cells(frame)
    order = list[int]()
    for level, most in TILING_STRIDES.items():
        chosen = askable & (level == annocells.LEVELS)
        for places in (annocells.ROWS, annocells.COLUMNS):
            low, high = places[chosen].min(), places[chosen].max()
            spaced = np.linspace(low, high, math.ceil((high - low) / most) + 1).round()
            chosen &= np.isin(places, spaced)
        cells = np.flatnonzero(chosen)
        centres = boxes.centres(annocells.BOXES[cells])
        # Tableware is mostly in the lower middle, so that is where a level begins.
        apart = 9 - np.linalg.norm(centres - [0.5, 0.6], axis=1)
        for _ in cells:
            order.append(cells[best := apart.argmax()])
            apart = np.minimum(apart, np.linalg.norm(centres - centres[best], axis=1))
    return np.array(order)
