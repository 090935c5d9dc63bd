"""Answers that cannot be wrong, from a user or from labels, in the dissertation's recipe."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.inference.kernels.state import AnswerLikelihoods
from epviewer.records.answers import Answers, KnownObjects

# What a scene's log-likelihood loses for each annobit that it has wrong, and for each scale case
# that it is off by. Were it infinite, no chain could get from a wrong scene to a right one.
WRONG_ANNOBIT_PENALTY = 10.0
WRONG_SCALE_CASE_PENALTY = 1.0


def override_answer(answer: Answers, objects: KnownObjects) -> Answers:
    """One annocell's answer, as a perfect CatNet and ScaleNet would give it of the known objects.

    The table is still as TableNet saw it.
    """
    (cell,) = answer.cells
    category_count = answer.categories.shape[1] - 1
    is_contained = boxes.contains(annocells.BOXES[cell], objects.boxes)
    is_present = np.isin(np.arange(category_count), objects.categories[is_contained])
    true_classes = np.append(not is_contained.any(), is_present)  # the first is "no object"
    scale_ratios = boxes.longest_side(objects.boxes[is_contained]) / annocells.SIDES[cell]
    mean_ratio = scale_ratios.sum(keepdims=True) / max(len(scale_ratios), 1)
    return replace(
        answer,
        categories=true_classes[None] / true_classes.sum(),
        scales=annocells.scale_proportions(mean_ratio),
        given_sources=np.array([objects.source]),
    )


def override_likelihoods(likelihoods: AnswerLikelihoods, answers: Answers) -> None:
    """Replace, in place, what the data models make of the certain answers by fixed penalties."""
    is_certain = answers.is_certain
    cells = answers.cells[is_certain]

    annobits = answers.categories[is_certain, 1:] > 0
    wrong_counts = (annobits[:, None] != annocells.annoint_bits(annobits.shape[1])).sum(axis=-1)
    likelihoods.by_annoint[cells] = -WRONG_ANNOBIT_PENALTY * wrong_counts

    scale_ratios = answers.scales[is_certain] @ annocells.SCALE_RATIOS
    scale_cases = np.searchsorted(annocells.SCALE_CASE_ENDS, scale_ratios)
    distances = np.abs(scale_cases[:, None] - np.arange(annocells.SCALE_CASE_COUNT))
    distances *= annobits.any(axis=1, keepdims=True)  # an empty annocell has no scale
    distances[:, annocells.EMPTY_CASE] = distances.max(axis=1)
    likelihoods.by_scale_case[cells] = -WRONG_SCALE_CASE_PENALTY * distances
