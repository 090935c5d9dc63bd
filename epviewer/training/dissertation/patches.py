"""Choosing the patches that the heads train on, and what the heads should say of them.

The dissertation takes empty patches from off the table only. Here they also lie on the table
and cut through objects, because those are the patches that a pursuit asks about.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.networks.patch_heads.fitting import HeadTargets
from epviewer.records.ground_truth import GroundTruth, object_counts

# Sides are in the unit square. The fractions are of all the patches.
NEAR_OBJECT_FRACTION = 0.7
ANYWHERE_FRACTION = 0.3
FULL_WEIGHT_SIDE = 0.1  # a smaller object gets fewer patches, in proportion to its side
MIN_SIZE_WEIGHT = 0.1
TABLE_PHOTO_WEIGHT = 3.0  # for the patches that lie anywhere, against a photo with no table
LEVEL_PROBABILITIES = (0.02, 0.13, 0.4, 0.45)  # of the annocell side that such a patch is near to
SIDE_JITTER = (0.8, 1.2)
TRUNCATING_PROBABILITY = 0.4  # that a patch near an object is drawn to cut through it
# The log of the object's side over the patch's, where the patch truncates it or contains it.
TRUNCATING_LOG_RATIOS = (-1.2, 0.9)
MIN_CONTAINING_LOG_RATIO = -2.3
# A patch's least side is drawn from between these, which are either side of the finest annocell's.
MIN_PATCH_SIDES = (0.1, 0.14)
# How much of a patch the table covers.
MAX_BACKGROUND_COVER = 0.1
MIN_TABLE_COVER = 0.5


@dataclass(frozen=True, eq=False)
class PatchPlan:
    """The training patches of one photo."""

    example: GroundTruth
    squares: Floats  # (patches, 4), in the unit square
    mirrored: Bools  # (patches,)


def plan_patches(
    examples: Sequence[GroundTruth], total: int, rng: np.random.Generator
) -> list[PatchPlan]:
    """Choose about `total` patches: most of them near objects, and the rest anywhere.

    Rare categories and large objects get more than their share.
    """
    category_counts = object_counts(examples)
    object_weights = [_object_weights(example, category_counts) for example in examples]
    photo_weights = [weights.sum() for weights in object_weights]
    near_fractions = np.array(photo_weights) / sum(photo_weights)
    anywhere_fractions = np.array(
        [TABLE_PHOTO_WEIGHT if example.tables else 1.0 for example in examples]
    )
    anywhere_fractions /= anywhere_fractions.sum()

    plans = []
    for index, example in enumerate(examples):
        anywhere_count = round(ANYWHERE_FRACTION * total * anywhere_fractions[index])
        squares = _squares_anywhere(example, anywhere_count, rng)
        near_count = round(NEAR_OBJECT_FRACTION * total * near_fractions[index])
        if near_count:
            object_boxes, _ = example.certain_objects
            weights = object_weights[index]
            chosen = rng.choice(len(weights), near_count, p=weights / weights.sum())
            squares = np.vstack([squares, _squares_near(object_boxes[chosen], rng)])
        plans.append(PatchPlan(example, squares, mirrored=rng.random(len(squares)) < 0.5))
    return plans


def _object_weights(example: GroundTruth, category_counts: Ints) -> Floats:
    """How many patches each of a photo's objects deserves, relative to any other."""
    object_boxes, categories = example.certain_objects
    by_size = np.clip(boxes.longest_side(object_boxes) / FULL_WEIGHT_SIDE, MIN_SIZE_WEIGHT, 1)
    by_rarity = (category_counts.max() / category_counts[categories]) ** 0.5
    return np.asarray(by_size * by_rarity)


def _squares_anywhere(example: GroundTruth, count: int, rng: np.random.Generator) -> Floats:
    levels = rng.choice(len(LEVEL_PROBABILITIES), count, p=LEVEL_PROBABILITIES)
    sides = 0.5**levels * rng.uniform(*SIDE_JITTER, count)
    photo_box = example.frame.photo_box
    centres = rng.uniform(photo_box[:2], photo_box[2:], (count, 2))
    return _squares_within_unit(centres, sides)


def _squares_near(object_boxes: Floats, rng: np.random.Generator) -> Floats:
    """A square for each object. About three in five contain it, and the rest truncate it."""
    count = len(object_boxes)
    truncates = rng.random(count) < TRUNCATING_PROBABILITY
    truncating_log_ratios = rng.uniform(*TRUNCATING_LOG_RATIOS, count)
    containing_log_ratios = rng.triangular(MIN_CONTAINING_LOG_RATIO, 0, 0, count)
    log_ratios = np.where(truncates, truncating_log_ratios, containing_log_ratios)
    sides = boxes.longest_side(object_boxes) / np.exp(log_ratios)
    sides = np.clip(sides, rng.uniform(*MIN_PATCH_SIDES, count), 1)

    # How far the square's centre may range about the object's, in x and y.
    object_sides = boxes.sides(object_boxes)
    ranges = np.where(
        truncates[:, None], sides[:, None] + 0.5 * object_sides, sides[:, None] - object_sides
    )
    centres = boxes.centres(object_boxes) + ranges * rng.uniform(-0.5, 0.5, (count, 2))
    return _squares_within_unit(centres, sides)


def _squares_within_unit(centres: Floats, sides: Floats) -> Floats:
    """Squares, moved as little as it takes to lie in the unit square."""
    sides = np.minimum(sides, 1)[:, None]
    origins = np.clip(centres - sides / 2, 0, 1 - sides)
    return np.hstack([origins, origins + sides])


def table_targets(example: GroundTruth, squares: Floats) -> Floats:
    """TableNet's target for each square: 1 for table, 0 for background, or NaN (section 5.1.3)."""
    if example.tables is None:
        return np.full(len(squares), np.nan)
    visible = boxes.intersection(squares, example.frame.photo_box)
    table_cover = polygons.covered_share(visible, example.tables)
    # Labellers often pass over a table that is hidden under its dishes, so a patch near
    # tableware is never taken for background.
    margins = boxes.longest_side(example.boxes)[:, None] * np.array([-1, -1, 1, 1])
    surroundings = [boxes.corners(box) for box in example.boxes + margins]
    tableware_cover = polygons.covered_share(visible, surroundings)
    is_background = np.maximum(table_cover, tableware_cover) <= MAX_BACKGROUND_COVER
    return np.select([is_background, table_cover >= MIN_TABLE_COVER], [0.0, 1.0], np.nan)


def patch_targets(plans: Sequence[PatchPlan], grid_side: int) -> HeadTargets:
    """What the heads should say of every planned patch, on a trunk of `grid_side` tokens a side."""
    by_photo = [_photo_targets(plan, grid_side) for plan in plans]
    columns = {
        field.name: np.concatenate([getattr(targets, field.name) for targets in by_photo])
        for field in fields(HeadTargets)
    }
    return HeadTargets(**columns)


def _photo_targets(plan: PatchPlan, grid_side: int) -> HeadTargets:
    """In the subscripts, p is a patch, o an object, c a category, t a token and s a scale ratio."""
    example = plan.example
    squares = plan.squares
    local_boxes = _boxes_in_patches(plan)
    is_whole = boxes.contains(squares[:, None], example.boxes[None]) & ~example.is_ignored
    of_category = example.categories[:, None] == np.arange(len(example.is_complete))
    counts = is_whole.astype(float) @ of_category

    scale_ratios = boxes.longest_side(local_boxes)
    whole_counts = is_whole.sum(axis=1)
    mean_ratios = (scale_ratios * is_whole).sum(axis=1) / np.maximum(whole_counts, 1)
    scales = annocells.scale_proportions(mean_ratios) * (whole_counts > 0)[:, None]

    token_cover = _token_cover(local_boxes, grid_side)

    def category_map(is_included: Bools) -> Floats:
        """How much the included objects of each category fill each token."""
        included_cover = token_cover * np.broadcast_to(is_included, is_whole.shape)[..., None]
        return np.asarray(np.minimum(np.einsum("pot,oc->pct", included_cover, of_category), 1))

    is_unknown = (category_map(example.is_ignored) > 0) | ~example.is_complete[:, None]
    whole_cover = token_cover * is_whole[..., None]
    scale_map = np.einsum("pot,pos->pst", whole_cover, annocells.scale_proportions(scale_ratios))
    return HeadTargets(
        counts=counts.astype(np.float32),
        known=example.is_presence_known(squares),
        scale=scales.astype(np.float32),
        table=table_targets(example, squares).astype(np.float32),
        whole_map=np.where(is_unknown, np.nan, category_map(is_whole)).astype(np.float16),
        seen_map=np.where(is_unknown, np.nan, category_map(~example.is_ignored)).astype(np.float16),
        scale_map=scale_map.astype(np.float16),
    )


def _boxes_in_patches(plan: PatchPlan) -> Floats:
    """Each object's box in each patch's own unit square, shape (patches, objects, 4)."""
    origins = np.tile(plan.squares[:, None, :2], 2)
    sides = boxes.longest_side(plan.squares)[:, None, None]
    local_boxes = (plan.example.boxes[None] - origins) / sides
    mirrored = local_boxes[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]  # x becomes 1 - x
    return np.where(plan.mirrored[:, None, None], mirrored, local_boxes)


def _token_cover(local_boxes: Floats, grid_side: int) -> Floats:
    """How much each box fills each token, shape (..., tokens). A small box fills its token."""
    edges = np.arange(grid_side + 1) / grid_side
    low, high = local_boxes[..., :2, None], local_boxes[..., 2:, None]
    overlaps = np.clip(np.minimum(high, edges[1:]) - np.maximum(low, edges[:-1]), 0, None)
    fractions = overlaps / np.minimum(high - low, 1 / grid_side)  # (..., x or y, grid_side)
    cover = fractions[..., 1, :, None] * fractions[..., 0, None, :]
    return np.asarray(cover.reshape(*local_boxes.shape[:-1], grid_side * grid_side))
