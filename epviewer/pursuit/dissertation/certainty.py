"""Answers that cannot be wrong, from a user or from labels, in the dissertation's recipe."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.inference.state import Evidence
from epviewer.scene.answers import Answers, Objects

# What a scene's log-likelihood loses for each annobit that it has wrong, and for each scale case
# that it is off by. Were it infinite, no chain could get from a wrong scene to a right one.
WRONG_BIT, WRONG_CASE = 10.0, 1.0


def told(answer: Answers, objects: Objects) -> Answers:
    """The table is still as TableNet saw it."""
    (cell,), count = answer.cells, answer.categories.shape[1] - 1
    held = boxes.contains(annocells.BOXES[cell], objects.boxes)
    shares = np.append(not held.any(), np.isin(np.arange(count), objects.categories[held]))
    ratios = boxes.longest_side(objects.boxes[held]) / annocells.SIDES[cell]
    return replace(
        answer,
        categories=shares[None] / shares.sum(),
        scales=annocells.ratio_shares(ratios.sum(keepdims=True) / max(len(ratios), 1)),
        tellers=np.array([objects.teller]),
    )


def insist(evidence: Evidence, answers: Answers) -> None:
    """Replace what the data models make of the certain answers."""
    cells, bits = answers.cells[answers.certain], answers.categories[answers.certain, 1:] > 0
    wrong = (bits[:, None] != annocells.annoint_bits(bits.shape[1])).sum(axis=-1)
    ratios = answers.scales[answers.certain] @ annocells.SCALE_RATIOS
    cases = np.searchsorted(annocells.SCALE_CASE_ENDS, ratios)
    off = np.abs(cases[:, None] - np.arange(annocells.SCALE_CASE_COUNT))
    off *= bits.any(axis=1, keepdims=True)
    off[:, annocells.EMPTY_CASE] = off.max(axis=1)
    evidence.by_annoint[cells], evidence.by_case[cells] = -WRONG_BIT * wrong, -WRONG_CASE * off
