"""Which photos and annocells the default recipe's answer model is fitted to."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes, matching, regions
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.records.ground_truth import GroundTruth

MAX_PHOTOS = 260
# This much of them is drawn at random from the poorer photos, which show what is no table.
RANDOM_PHOTO_SHARE = 1 / 8
MAX_COUNTED_PER_CATEGORY = 5  # objects: a shelf of bottles is not rich
TABLE_RICHNESS = 2  # the objects that a labelled table is worth
LAST_TILED_LEVEL = 1  # every tile is used, down to this level
EXTRA_CELLS = {1: 2, 2: 3, 3: 2}  # how many more annocells are drawn at random, by level


def select_examples(examples: Sequence[GroundTruth], rng: np.random.Generator) -> list[GroundTruth]:
    """At most `MAX_PHOTOS` of the photos: mostly those that are richest in tableware."""
    ranked = sorted(examples, key=_richness, reverse=True)
    rich_count = round(MAX_PHOTOS * (1 - RANDOM_PHOTO_SHARE))
    drawn = rng.permutation(np.arange(rich_count, len(ranked)))[: MAX_PHOTOS - rich_count]
    return ranked[:rich_count] + [ranked[index] for index in drawn]


def _richness(example: GroundTruth) -> int:
    object_boxes, categories = example.certain_objects
    counts = np.bincount(categories[boxes.longest_side(object_boxes) >= matching.MIN_OBJECT_SIDE])
    richness = int(np.minimum(counts, MAX_COUNTED_PER_CATEGORY).sum())
    if example.tables:
        richness += TABLE_RICHNESS
    return richness


def select_cells(frame: Frame, rng: np.random.Generator) -> Ints:
    """About as many of a photo's annocells as a pursuit asks. The first is the whole photo."""
    tiles = regions.coarse_to_fine_order(frame)
    coarse_tiles = tiles[annocells.LEVELS[tiles] <= LAST_TILED_LEVEL]
    is_available = regions.useful_cells(frame)
    is_available[coarse_tiles] = False
    cells = [coarse_tiles]
    for level, count in EXTRA_CELLS.items():
        candidates = np.flatnonzero(is_available & (level == annocells.LEVELS))
        cells.append(rng.permutation(candidates)[:count])
    return np.concatenate(cells)
