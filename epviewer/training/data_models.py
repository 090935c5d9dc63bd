"""Fitting the Dirichlet data models (section 5.2) to answers about held-out photos."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.dirichlet import fit_dirichlet
from epviewer.inference.likelihood import DataModels, floored
from epviewer.scene.answers import Answers
from epviewer.training.examples import Example

POOLED = 30.0  # the worth, in answers, of what a model borrows from those like it


def fit_data_models(examples: Sequence[Example], answers: Sequence[Answers]) -> DataModels:
    """From each photo's answers about its annocells, where the labels settle the truth."""
    count = len(examples[0].labelled)
    categories, scales, annoints, cases = [], [], [], []
    for example, answer in zip(examples, answers, strict=True):
        objects, kinds = example.sure
        settled = example.known(annocells.BOXES[answer.cells]).all(axis=1)
        cells = answer.cells[settled]
        categories.append(answer.categories[settled])
        scales.append(answer.scales[settled])
        annoints.append(annocells.annoints(annocells.annobits(objects, kinds, count))[cells])
        cases.append(annocells.scale_cases(objects)[cells])
    by_annoint = annoint_models(floored(np.vstack(categories)), np.concatenate(annoints))
    by_case = case_models(floored(np.vstack(scales)), np.concatenate(cases))
    return DataModels(by_annoint, by_case)


def annoint_models(proportions: Floats, annoints: Ints) -> tuple[tuple[float, ...], ...]:
    """A rare annoint borrows the answers of others with as many categories, or nearly as many.

    Their proportions are first reordered, so that present categories stand where its own do.
    """
    bits = annocells.annoint_bits(proportions.shape[1] - 1)
    sizes = bits.sum(axis=1)
    present_first = np.argsort(~bits, axis=1, kind="stable")
    ranked = np.take_along_axis(proportions[:, 1:], present_first[annoints], axis=1)
    models = []
    for annoint, order in enumerate(present_first):
        apart = np.abs(sizes[annoints] - sizes[annoint])
        alike = apart == apart.min()
        lent = np.column_stack([proportions[alike, 0], ranked[alike][:, np.argsort(order)]])
        models.append(_pooled(proportions[annoints == annoint], lent))
    return tuple(models)


def case_models(proportions: Floats, cases: Ints) -> tuple[tuple[float, ...], ...]:
    """A rare scale case borrows from the nearest cases that have answers."""
    models = []
    for case in range(annocells.SCALE_CASE_COUNT):
        across = (cases == annocells.EMPTY_CASE) != (case == annocells.EMPTY_CASE)
        apart = np.where(across, annocells.SCALE_CASE_COUNT, np.abs(cases - case))
        models.append(_pooled(proportions[cases == case], proportions[apart <= max(apart.min(), 1)]))
    return tuple(models)


def _pooled(own: Floats, lent: Floats) -> tuple[float, ...]:
    weights = np.concatenate([np.ones(len(own)), np.full(len(lent), POOLED / len(lent))])
    return tuple(fit_dirichlet(np.vstack([own, lent]), weights).tolist())
