"""Dealing groups of photos out to splits at random."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from epviewer.geometry.arrays import Floats, Ints


def deal_splits(
    group_sizes: Sequence[int],
    shares: Mapping[str, float],
    rng: np.random.Generator,
    dealt_counts: Mapping[str, int] | None = None,
) -> list[str]:
    """A split for each group, such that the splits' photos come as near to the shares as they can.

    The shares need not add up to 1. `dealt_counts` are photos that have their split already,
    and count towards its share.
    """
    names = [name for name, share in shares.items() if share > 0]
    weights = np.array([shares[name] for name in names], float)
    dealt = np.array([(dealt_counts or {}).get(name, 0) for name in names])
    room = _whole_counts(weights, sum(group_sizes) + int(dealt.sum())) - dealt
    shuffled = rng.permutation(len(group_sizes)).tolist()
    splits = [""] * len(group_sizes)
    # The large groups go first, so that single photos can fill what is left.
    for group in sorted(shuffled, key=lambda group: -group_sizes[group]):
        chances = np.cumsum(room * (room >= group_sizes[group]))
        if chances[-1]:
            split = int(chances.searchsorted(rng.integers(chances[-1]), side="right"))
        else:
            split = int(room.argmax())
        room[split] -= group_sizes[group]
        splits[group] = names[split]
    return splits


def _whole_counts(weights: Floats, total: int) -> Ints:
    """Whole numbers in these proportions that add up to the total, by the largest remainders."""
    exact = total * weights / weights.sum()
    counts = np.floor(exact).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return np.asarray(counts)
