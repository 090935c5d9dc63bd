"""Keeping a scene's upright objects from sharing a place."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats


def make_room(
    solids: Floats, are_upright: Bools, are_sighted: Bools, viewpoint: Floats
) -> tuple[Floats, Bools]:
    """The solids with no two upright ones overlapping, and which of them are kept.

    The foot of a sighted object is often hidden by one in front, so its distance is what is least
    known: it moves away from the `viewpoint` (x, y) until it is clear. An unsighted one is dropped.
    """
    solids = solids.copy()
    is_kept = np.ones(len(solids), bool)
    distances = np.linalg.norm(solids[:, :2] - viewpoint, axis=1)
    standing: list[int] = []
    for row in np.lexsort((distances, ~are_sighted)):
        if not are_upright[row]:
            continue
        direction = (solids[row, :2] - viewpoint) / max(distances[row], 1e-9)
        shift = _clearing_shift(solids[row], direction, solids[standing])
        if shift > 0 and not are_sighted[row]:
            is_kept[row] = False
            continue
        solids[row, :2] += shift * direction
        standing.append(row)
    return solids, is_kept


def _clearing_shift(solid: Floats, direction: Floats, others: Floats) -> float:
    """The shortest move in metres along a unit `direction` after which it touches no other."""
    offsets = others[:, :2] - solid[:2]
    ahead = offsets @ direction
    squared_aside = (offsets**2).sum(axis=1) - ahead**2
    half_chords = np.sqrt(np.maximum((others[:, 2] + solid[2]) ** 2 - squared_aside, 0))
    shift = 0.0
    for start, end in sorted(zip(ahead - half_chords, ahead + half_chords, strict=True)):
        if start < shift < end:
            shift = float(end)
    return shift
