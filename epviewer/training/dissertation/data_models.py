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
MIN_TABLE_SHARE = 0.2  # of an annocell that a table must cover
PRIOR_DISCOUNT_WEIGHT = 0.5  # what a discount's weights are shrunk towards
STATE_PSEUDO_COUNT = 0.3  # of each annoint or scale case, in the prior of each level

DirichletParameters = tuple[float, ...]


def usable_cells(example: GroundTruth) -> Bools:
    """The annocells on a photo's table, where the labels settle the truth.

    Those are the cells that a pursuit asks about. Walls and floors would make an empty cell look
    easier to recognise than it is.
    """
    is_settled = example.is_presence_known(annocells.BOXES).all(axis=1)
    is_usable = annocells.overlaps_photo(example.frame) & is_settled
    if example.tables:
        is_usable &= polygons.covered_share(annocells.BOXES, example.tables) > MIN_TABLE_SHARE
    return np.asarray(is_usable)


def true_annoints_and_cases(example: GroundTruth) -> tuple[Ints, Ints]:
    """Each annocell's annoint and scale case, by the labels. Both have shape (cells,)."""
    object_boxes, categories = example.certain_objects
    annobits = annocells.annobits(object_boxes, categories, len(example.is_complete))
    return annocells.annoints(annobits), annocells.scale_cases(object_boxes)


def fit_data_models(examples: Sequence[GroundTruth], answerers: Sequence[Answerer]) -> DataModels:
    """The Dirichlet models and their discount, from each photo's answerer and its labels.

    The discount for overlapping answers is left for `overlap` to fit.
    """
    answer_parts = []
    annoint_parts = []
    case_parts = []
    for example, answerer in zip(examples, answerers, strict=True):
        cells = np.flatnonzero(usable_cells(example))
        true_annoints, true_cases = true_annoints_and_cases(example)
        answer_parts.append(answerer.ask(cells))
        annoint_parts.append(true_annoints[cells])
        case_parts.append(true_cases[cells])
    answers = reduce(Answers.concatenate, answer_parts)
    annoints = np.concatenate(annoint_parts)
    cases = np.concatenate(case_parts)
    if annoints.all() or not annoints.any():  # both empty and occupied annocells are needed
        raise UserError(
            "too few labels to fit the data models: "
            "more photos need objects on a table, with every category labelled"
        )
    models = DataModels(
        annoint_alphas=fit_annoint_models(tempered_category_proportions(answers), annoints),
        scale_case_alphas=fit_scale_case_models(floored_scale_proportions(answers), cases),
    )
    return replace(models, discount=fit_discount(models, answers, annoints, cases))


def fit_discount(
    models: DataModels, answers: Answers, annoints: Ints, cases: Ints
) -> LikelihoodDiscount:
    """The weights and offsets with which one answer best predicts the truth of its own cell."""
    by_annoint, by_case = models.log_densities(answers)
    # Level 0 has one cell a photo, so it is grouped with level 1.
    level_groups = np.maximum(annocells.LEVELS[answers.cells], 1) - 1

    is_occupied_annoint = np.arange(by_annoint.shape[1]) > 0
    features = [by_annoint, np.outer(by_case[:, annocells.EMPTY_CASE], ~is_occupied_annoint)]
    for group in range(annocells.LEVEL_COUNT - 1):
        features.append(np.outer(level_groups == group, is_occupied_annoint))
    category_weight, empty_weight, *offsets = _fit_multinomial(
        np.dstack(features), annoints, level_groups, weight_count=2
    )

    is_occupied = annoints > 0
    scale_features = by_case[is_occupied, : annocells.EMPTY_CASE, None]
    (scale_weight,) = _fit_multinomial(
        scale_features, cases[is_occupied], level_groups[is_occupied], weight_count=1
    )
    return LikelihoodDiscount(
        category_weight=category_weight,
        scale_weight=scale_weight,
        empty_weight=empty_weight,
        level_offsets=(offsets[0], offsets[0], offsets[1], offsets[2]),
    )


def _fit_multinomial(
    features: Floats, true_states: Ints, levels: Ints, weight_count: int
) -> list[float]:
    """Multinomial regression on features (answers, states, parameters), over each level's prior.

    The first `weight_count` parameters are weights, from 0 to 1. The rest are offsets.
    """
    answer_count, state_count, parameter_count = features.shape
    frequencies = np.full((levels.max() + 1, state_count), STATE_PSEUDO_COUNT)
    np.add.at(frequencies, (levels, true_states), 1)
    log_prior = np.log(frequencies)[levels]
    start = np.zeros(parameter_count)
    start[:weight_count] = PRIOR_DISCOUNT_WEIGHT

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_probabilities = scipy.special.log_softmax(features @ parameters + log_prior, axis=1)
        log_likelihood = log_probabilities[np.arange(answer_count), true_states].sum()
        penalty = ((parameters - start) ** 2).sum() / 2
        residuals = np.exp(log_probabilities) - np.eye(state_count)[true_states]
        gradient = np.einsum("as,asp->p", residuals, features) + parameters - start
        return penalty - log_likelihood, gradient

    bounds = [(0.0, 1.0)] * weight_count + [(-np.inf, np.inf)] * (parameter_count - weight_count)
    result = scipy.optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds)
    return [float(parameter) for parameter in result.x]


def fit_annoint_models(proportions: Floats, annoints: Ints) -> tuple[DirichletParameters, ...]:
    """A Dirichlet for each annoint, from CatNet's proportions (answers, 1 + categories).

    A rare annoint borrows the answers of others with as many categories, or nearly as many. Their
    proportions are first reordered, so that present categories stand where its own do.
    """
    annobits = annocells.annoint_bits(proportions.shape[1] - 1)
    present_counts = annobits.sum(axis=1)
    present_first = np.argsort(~annobits, axis=1, kind="stable")
    ranked = np.take_along_axis(proportions[:, 1:], present_first[annoints], axis=1)
    models = []
    for annoint, order in enumerate(present_first):
        distances = np.abs(present_counts[annoints] - present_counts[annoint])
        is_nearest = distances == distances.min()
        reordered = ranked[is_nearest][:, np.argsort(order)]
        borrowed = np.column_stack([proportions[is_nearest, 0], reordered])
        models.append(_fit_with_borrowed(proportions[annoints == annoint], borrowed))
    return tuple(models)


def fit_scale_case_models(proportions: Floats, cases: Ints) -> tuple[DirichletParameters, ...]:
    """A Dirichlet for each scale case, from ScaleNet's proportions (answers, 4).

    A rare case borrows from the nearest cases that have answers. The empty case is far from all.
    """
    models = []
    for case in range(annocells.SCALE_CASE_COUNT):
        differs_in_emptiness = (cases == annocells.EMPTY_CASE) != (case == annocells.EMPTY_CASE)
        distances = np.where(differs_in_emptiness, annocells.SCALE_CASE_COUNT, np.abs(cases - case))
        borrowed = proportions[distances <= max(distances.min(), 1)]
        models.append(_fit_with_borrowed(proportions[cases == case], borrowed))
    return tuple(models)


def _fit_with_borrowed(observed: Floats, borrowed: Floats) -> DirichletParameters:
    borrowed_weights = np.full(len(borrowed), BORROWED_PSEUDO_COUNT / len(borrowed))
    weights = np.concatenate([np.ones(len(observed)), borrowed_weights])
    return tuple(fit_dirichlet(np.vstack([observed, borrowed]), weights).tolist())
