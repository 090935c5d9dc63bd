"""Which photos and annocells the default recipe's answer model is fitted to."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes, matching, regions
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.records.ground_truth import GroundTruth

MAX_PHOTOS = 260
RANDOM_PHOTO_SHARE = (
    1 / 8
)  # of them are drawn from the rest, since bare photos show what is no table
MAX_COUNTED_PER_CATEGORY = 5  # of a category: a shelf of bottles is not rich
EXTRA_CELLS = {1: 2, 2: 3, 3: 2}  # by level, besides the tiles of levels 0 and 1


def select_examples(examples: Sequence[GroundTruth], rng: np.random.Generator) -> list[GroundTruth]:
    """Mostly those that are richest in tableware."""

    def richness(example: GroundTruth) -> int:
        found, categories = example.certain_objects
        counts = np.bincount(categories[boxes.longest_side(found) >= matching.MIN_OBJECT_SIDE])
        return int(np.minimum(counts, MAX_COUNTED_PER_CATEGORY).sum()) + 2 * bool(example.tables)

    ranked = sorted(examples, key=richness, reverse=True)
    rich = round(MAX_PHOTOS * (1 - RANDOM_PHOTO_SHARE))
    plain = rng.permutation(np.arange(rich, len(ranked)))[: MAX_PHOTOS - rich]
    return ranked[:rich] + [ranked[number] for number in plain]


def select_cells(frame: Frame, rng: np.random.Generator) -> Ints:
    """About as many as a pursuit asks. The first is the whole photo."""
    tiles = regions.coarse_to_fine_order(frame)
    cells = [tiles[annocells.LEVELS[tiles] < 2]]
    askable = regions.useful_cells(frame)
    askable[cells[0]] = False
    for level, count in EXTRA_CELLS.items():
        cells.append(rng.permutation(np.flatnonzero(askable & (level == annocells.LEVELS)))[:count])
    return np.concatenate(cells)
