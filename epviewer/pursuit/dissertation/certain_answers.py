"""Answers that cannot be wrong, from a user or from labels, in the dissertation's recipe."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.inference.mrf.state import AnswerLikelihoods
from epviewer.records.answers import Answers, KnownObjects

# What a scene's log-likelihood loses for each annobit that it has wrong, and for each scale case
# that it is off by. Were it infinite, no chain could get from a wrong scene to a right one.
WRONG_ANNOBIT_PENALTY = 10.0
WRONG_SCALE_CASE_PENALTY = 1.0


def override_answer(answer: Answers, objects: KnownObjects) -> Answers:
    """The table is still as TableNet saw it."""
    (cell,) = answer.cells
    count = answer.categories.shape[1] - 1
    held = boxes.contains(annocells.BOXES[cell], objects.boxes)
    shares = np.append(not held.any(), np.isin(np.arange(count), objects.categories[held]))
    ratios = boxes.longest_side(objects.boxes[held]) / annocells.SIDES[cell]
    return replace(
        answer,
        categories=shares[None] / shares.sum(),
        scales=annocells.scale_proportions(ratios.sum(keepdims=True) / max(len(ratios), 1)),
        given_sources=np.array([objects.source]),
    )


def override_likelihoods(evidence: AnswerLikelihoods, answers: Answers) -> None:
    """Replace what the data models make of the certain answers."""
    cells = answers.cells[answers.is_certain]
    bits = answers.categories[answers.is_certain, 1:] > 0
    wrong = (bits[:, None] != annocells.annoint_bits(bits.shape[1])).sum(axis=-1)
    ratios = answers.scales[answers.is_certain] @ annocells.SCALE_RATIOS
    cases = np.searchsorted(annocells.SCALE_CASE_ENDS, ratios)
    off = np.abs(cases[:, None] - np.arange(annocells.SCALE_CASE_COUNT))
    off *= bits.any(axis=1, keepdims=True)
    off[:, annocells.EMPTY_CASE] = off.max(axis=1)
    evidence.by_annoint[cells] = -WRONG_ANNOBIT_PENALTY * wrong
    evidence.by_scale_case[cells] = -WRONG_SCALE_CASE_PENALTY * off
