"""Choosing the patches that the heads train on, and what the heads should say of them.

The dissertation takes empty patches from off the table only. Here they also lie on the table
and cut through objects, because those are the patches that a pursuit asks about.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.networks.patch_heads.fitting import HeadTargets
from epviewer.records.ground_truth import GroundTruth, object_counts

MIN_PATCH_SIDE = 0.1  # a little under the finest annocell's
TABLE_SHARES = (0.1, 0.5)  # background covers at most the first, a table at least the second


@dataclass(frozen=True, eq=False)
class PatchPlan:
    example: GroundTruth
    squares: Floats
    mirrored: Bools


def plan_patches(
    examples: Sequence[GroundTruth], total: int, rng: np.random.Generator
) -> list[PatchPlan]:
    """About `total` patches. Rare categories and large objects get more than their share."""
    frequency = object_counts(examples)
    worths = [
        np.clip(boxes.longest_side(example.certain_objects[0]) / 0.1, 0.1, 1)
        * (frequency.max() / frequency[example.certain_objects[1]]) ** 0.5
        for example in examples
    ]
    object_shares = np.array([worth.sum() for worth in worths]) / sum(map(np.sum, worths))
    table_shares = np.array([3.0 if example.tables else 1.0 for example in examples])
    table_shares /= table_shares.sum()

    plans = []
    for example, worth, object_share, table_share in zip(
        examples, worths, object_shares, table_shares, strict=True
    ):
        parts = [_anywhere(example, round(0.3 * total * table_share), rng)]
        if count := round(0.7 * total * object_share):
            chosen = rng.choice(len(worth), count, p=worth / worth.sum())
            parts.append(_near(example.certain_objects[0][chosen], rng))
        squares = np.vstack(parts)
        plans.append(PatchPlan(example, squares, rng.random(len(squares)) < 0.5))
    return plans


def _anywhere(example: GroundTruth, count: int, rng: np.random.Generator) -> Floats:
    sides = 0.5 ** rng.choice(4, count, p=[0.02, 0.13, 0.4, 0.45]) * rng.uniform(0.8, 1.2, count)
    view = example.frame.photo_box
    return _squares(rng.uniform(view[:2], view[2:], (count, 2)), sides)


def _near(objects: Floats, rng: np.random.Generator) -> Floats:
    """A square for each object. About three in five hold it whole, and the rest cut it."""
    count = len(objects)
    cutting = rng.random(count) < 0.4
    ratios = np.where(cutting, rng.uniform(-1.2, 0.9, count), rng.triangular(-2.3, 0, 0, count))
    sides = boxes.longest_side(objects) / np.exp(ratios)
    sides = np.clip(sides, rng.uniform(MIN_PATCH_SIDE, 0.14, count), 1)
    extent = boxes.sides(objects)
    play = np.where(cutting[:, None], sides[:, None] + 0.5 * extent, sides[:, None] - extent)
    return _squares(boxes.centres(objects) + play * rng.uniform(-0.5, 0.5, (count, 2)), sides)


def _squares(centres: Floats, sides: Floats) -> Floats:
    """Squares moved into the unit square."""
    sides = np.minimum(sides, 1)[:, None]
    origins = np.clip(centres - sides / 2, 0, 1 - sides)
    return np.hstack([origins, origins + sides])


def table_targets(example: GroundTruth, squares: Floats) -> Floats:
    """1 for a table patch, 0 for background, NaN between the two (section 5.1.3)."""
    if example.tables is None:
        return np.full(len(squares), np.nan)
    shown = boxes.intersection(squares, example.frame.photo_box)
    share = polygons.covered_share(shown, example.tables)
    # Labellers often pass over a table that is hidden under its dishes, so a patch near
    # tableware is never taken for background.
    reach = boxes.longest_side(example.boxes)[:, None] * np.array([-1, -1, 1, 1])
    near = polygons.covered_share(shown, [boxes.corners(box) for box in example.boxes + reach])
    background = np.maximum(share, near) <= TABLE_SHARES[0]
    return np.select([background, share >= TABLE_SHARES[1]], [0.0, 1.0], np.nan)


def patch_targets(plans: Sequence[PatchPlan], grid: int) -> HeadTargets:
    """For a trunk with `grid` tokens a side."""
    parts = [_targets(plan, grid) for plan in plans]
    return HeadTargets(
        *(
            np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(HeadTargets)
        )
    )


def _targets(plan: PatchPlan, grid: int) -> HeadTargets:
    example = plan.example
    squares = plan.squares
    # Each object in each patch's own unit square, shape (patches, objects, 4).
    sides = boxes.longest_side(squares)[:, None, None]
    local = (example.boxes[None] - np.tile(squares[:, None, :2], 2)) / sides
    local = np.where(plan.mirrored[:, None, None], _mirrored(local), local)
    whole = boxes.contains(squares[:, None], example.boxes[None]) & ~example.is_ignored
    of_category = example.categories[:, None] == np.arange(len(example.is_complete))
    counts = whole.astype(float) @ of_category
    ratios = boxes.longest_side(local)
    held = whole.sum(axis=1)
    scale = (
        annocells.scale_proportions((ratios * whole).sum(axis=1) / np.maximum(held, 1))
        * (held > 0)[:, None]
    )

    cover = _token_cover(local, grid)

    def by_category(chosen: Bools) -> Floats:
        chosen = np.broadcast_to(chosen, whole.shape)
        return np.asarray(
            np.minimum(np.einsum("pot,oc->pct", cover * chosen[..., None], of_category), 1)
        )

    unknown = (by_category(example.is_ignored) > 0) | ~example.is_complete[:, None]
    scale_map = np.einsum(
        "pot,pos->pst", cover * whole[..., None], annocells.scale_proportions(ratios)
    )
    return HeadTargets(
        counts.astype(np.float32),
        example.is_presence_known(squares),
        scale.astype(np.float32),
        table_targets(example, squares).astype(np.float32),
        np.where(unknown, np.nan, by_category(whole)).astype(np.float16),
        np.where(unknown, np.nan, by_category(~example.is_ignored)).astype(np.float16),
        scale_map.astype(np.float16),
    )


def _mirrored(local: Floats) -> Floats:
    return np.asarray(local[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0])


def _token_cover(local: Floats, grid: int) -> Floats:
    """How much each box fills each token, shape (..., tokens). A small box fills its token."""
    edges = np.arange(grid + 1) / grid
    low, high = local[..., :2, None], local[..., 2:, None]
    shared = np.clip(np.minimum(high, edges[1:]) - np.maximum(low, edges[:-1]), 0, None)
    share = shared / np.minimum(high - low, 1 / grid)
    cover = share[..., 1, :, None] * share[..., 0, None, :]
    return np.asarray(cover.reshape(*local.shape[:-1], grid * grid))
