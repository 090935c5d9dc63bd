"""Fitting the Dirichlet data models (section 5.2) to answers about held-out photos."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import scipy.optimize
import scipy.special

from epviewer.geometry import annocells, polygons
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.mrf.data_models import (
    DataModels,
    LikelihoodDiscount,
    floored_scale_proportions,
    tempered_category_proportions,
)
from epviewer.inference.mrf.dirichlet import fit_dirichlet
from epviewer.records.answers import Answerer, Answers
from epviewer.records.ground_truth import GroundTruth
from epviewer.util.errors import UserError

BORROWED_PSEUDO_COUNT = 30.0  # the worth, in answers, of what a model borrows from those like it
MIN_TABLE_SHARE = 0.2  # share of an annocell
PRIOR_DISCOUNT_WEIGHT = 0.5  # what a discount's weights are shrunk towards


def usable_cells(example: GroundTruth) -> Bools:
    """The annocells on a photo's table, where the labels settle the truth.

    Those are the cells that a pursuit asks about. Walls and floors would make an empty cell look
    easier to recognise than it is.
    """
    usable = annocells.overlaps_photo(example.frame) & example.is_presence_known(
        annocells.BOXES
    ).all(axis=1)
    if example.tables:
        usable &= polygons.covered_share(annocells.BOXES, example.tables) > MIN_TABLE_SHARE
    return np.asarray(usable)


def fit_data_models(examples: Sequence[GroundTruth], answerers: Sequence[Answerer]) -> DataModels:
    parts = []
    annoint_parts = []
    case_parts = []
    for example, answerer in zip(examples, answerers, strict=True):
        usable = usable_cells(example)
        bits = annocells.annobits(*example.certain_objects, len(example.is_complete))
        parts.append(answerer.ask(np.flatnonzero(usable)))
        annoint_parts.append(annocells.annoints(bits)[usable])
        case_parts.append(annocells.scale_cases(example.certain_objects[0])[usable])
    answers = reduce(Answers.concatenate, parts)
    annoints = np.concatenate(annoint_parts)
    cases = np.concatenate(case_parts)
    if annoints.all() or not annoints.any():
        raise UserError(
            "too few labels to fit the data models: "
            "more photos need objects on a table, with every category labelled"
        )
    models = DataModels(
        fit_annoint_models(tempered_category_proportions(answers), annoints),
        fit_scale_case_models(floored_scale_proportions(answers), cases),
    )
    return replace(models, discount=fit_discount(models, answers, annoints, cases))


def fit_discount(
    models: DataModels, answers: Answers, annoints: Ints, cases: Ints
) -> LikelihoodDiscount:
    """The weights and offsets with which one answer best predicts the truth of its own cell."""
    by_annoint, by_case = models.log_densities(answers)
    levels = np.maximum(annocells.LEVELS[answers.cells], 1) - 1  # level 0 has one cell a photo
    full = np.arange(by_annoint.shape[1]) > 0
    features = [by_annoint, np.outer(by_case[:, annocells.EMPTY_CASE], ~full)]
    features += [np.outer(levels == level, full) for level in range(annocells.LEVEL_COUNT - 1)]
    category, empty, *offsets = _conditional_fit(np.dstack(features), annoints, levels, 2)

    held = annoints > 0
    sizes = by_case[held, : annocells.EMPTY_CASE, None]
    (scale,) = _conditional_fit(sizes, cases[held], levels[held], 1)
    return LikelihoodDiscount(
        category, scale, empty, (offsets[0], offsets[0], offsets[1], offsets[2])
    )


def _conditional_fit(features: Floats, truth: Ints, levels: Ints, weight_count: int) -> list[float]:
    """Multinomial regression on features (answers, states, parameters), over each level's prior.

    The first `weight_count` parameters are weights, from 0 to 1. The rest are offsets.
    """
    count, states, size = features.shape
    frequencies = np.full((levels.max() + 1, states), 0.3)
    np.add.at(frequencies, (levels, truth), 1)
    log_prior = np.log(frequencies)[levels]
    is_weight = np.arange(size) < weight_count
    usual = PRIOR_DISCOUNT_WEIGHT * is_weight

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_chances = scipy.special.log_softmax(features @ parameters + log_prior, axis=1)
        slope = np.einsum("as,asp->p", np.exp(log_chances) - np.eye(states)[truth], features)
        value = ((parameters - usual) ** 2).sum() / 2 - log_chances[np.arange(count), truth].sum()
        return value, slope + parameters - usual

    bounds = [(0.0, 1.0) if weight else (-np.inf, np.inf) for weight in is_weight]
    return [float(x) for x in scipy.optimize.minimize(loss, usual, jac=True, bounds=bounds).x]


def fit_annoint_models(proportions: Floats, annoints: Ints) -> tuple[tuple[float, ...], ...]:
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


def fit_scale_case_models(proportions: Floats, cases: Ints) -> tuple[tuple[float, ...], ...]:
    """A rare scale case borrows from the nearest cases that have answers."""
    models = []
    for case in range(annocells.SCALE_CASE_COUNT):
        across = (cases == annocells.EMPTY_CASE) != (case == annocells.EMPTY_CASE)
        apart = np.where(across, annocells.SCALE_CASE_COUNT, np.abs(cases - case))
        models.append(
            _pooled(proportions[cases == case], proportions[apart <= max(apart.min(), 1)])
        )
    return tuple(models)


def _pooled(own: Floats, lent: Floats) -> tuple[float, ...]:
    weights = np.concatenate(
        [np.ones(len(own)), np.full(len(lent), BORROWED_PSEUDO_COUNT / len(lent))]
    )
    return tuple(fit_dirichlet(np.vstack([own, lent]), weights).tolist())
