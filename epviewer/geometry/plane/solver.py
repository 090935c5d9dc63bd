"""Levenberg-Marquardt from many starts at once, and Laplace's approximation at each optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.plane.model import LOG_HEIGHT, PARAMETER_COUNT, VIEW
from epviewer.geometry.plane.posterior import PlanePosterior
from epviewer.geometry.plane.terms import Expansion, Term

_INITIAL_DAMPING = 1e-4
_MIN_DAMPING = 1e-9
_DAMPING_FACTOR_ON_SUCCESS = 0.2
_DAMPING_FACTOR_ON_FAILURE = 8
_HOPELESS_STEPS = 10  # a hypothesis is given up if this many like its last would not close the gap
_SAME_OPTIMUM_DISTANCE = 1.0  # in spreads


@dataclass(frozen=True)
class Effort:
    """How long a fit goes on."""

    max_iterations: int
    tolerance: float  # a hypothesis is settled once a step changes its cost by less
    hopeless_gap: float  # the cost behind the best hypothesis, from which one may be given up
    min_damping_after_failure: float = 0.0


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Gaussian priors with independent parameters, each with a current estimate. One a row."""

    log_weights: Floats
    means: Floats  # (hypotheses, PARAMETER_COUNT)
    spreads: Floats
    parameters: Floats
    families: Ints  # those that share a number share a prior, and only started at other places

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True, eq=False)
class Fit:
    """Hypotheses at their optima."""

    hypotheses: Hypotheses
    costs: Floats  # of the terms and the prior
    posterior: PlanePosterior  # with a component for each
    log_evidence: float  # up to a constant that is the same for the same kinds of observations

    def likeliest(self, count: int, min_weight: float) -> Hypotheses:
        """The heaviest hypotheses, for a further fit."""
        weights = self.posterior.weights
        order = np.argsort(-weights, kind="stable")[:count]
        return self.hypotheses[order[weights[order] >= min_weight * weights.max()]]


def fit(terms: Sequence[Term], hypotheses: Hypotheses, effort: Effort) -> Fit:
    """Move each hypothesis to its optimum, and weigh it by its evidence."""
    free = np.unique([LOG_HEIGHT, *VIEW, *(column for term in terms for column in term.columns)])
    parameters = hypotheses.parameters.copy()
    best = _expand(terms, hypotheses, parameters, free)
    damping = np.full(len(parameters), _INITIAL_DAMPING)
    moving = np.arange(len(parameters))
    for _ in range(effort.max_iterations):
        damped = best.curvature[moving] * (1 + damping[moving, None, None] * np.eye(len(free)))
        moved = parameters[moving]
        moved[:, free] -= np.linalg.solve(damped, best.gradient[moving, :, None])[..., 0]
        trial = _expand(terms, hypotheses[moving], moved, free)

        gains = best.cost[moving] - trial.cost
        is_better = gains > 0
        parameters[moving[is_better]] = moved[is_better]
        for kept, tried in zip(best, trial, strict=True):
            kept[moving[is_better]] = tried[is_better]
        damping[moving] = np.where(
            is_better,
            np.maximum(damping[moving] * _DAMPING_FACTOR_ON_SUCCESS, _MIN_DAMPING),
            np.maximum(
                damping[moving] * _DAMPING_FACTOR_ON_FAILURE, effort.min_damping_after_failure
            ),
        )

        shortfalls = best.cost[moving] - best.cost.min() - effort.hopeless_gap
        is_stuck = np.where(is_better, _HOPELESS_STEPS * gains < shortfalls, damping[moving] > 1)
        is_settled = np.abs(gains) < effort.tolerance
        moving = moving[~(is_settled | (is_stuck & (shortfalls > 0)))]
        if not len(moving):
            break
    return _laplace(replace(hypotheses, parameters=parameters), best, free)


def _expand(
    terms: Sequence[Term], hypotheses: Hypotheses, parameters: Floats, free: Ints
) -> Expansion:
    """The expansion of the whole cost, the prior's included, in the free columns."""
    spreads = hypotheses.spreads[:, free]
    prior_errors = (parameters - hypotheses.means)[:, free] / spreads
    cost = (prior_errors**2).sum(axis=1)
    gradient = prior_errors / spreads
    curvature = np.eye(len(free)) / spreads[:, None] ** 2
    with np.errstate(all="ignore"):  # a wild step gets a cost of NaN, and is not taken
        for term in terms:
            part = term.expand(parameters)
            places = np.searchsorted(free, term.columns)
            cost += part.cost
            gradient[:, places] += part.gradient
            curvature[:, places[:, None], places] += part.curvature
    return Expansion(cost, gradient, curvature)


def _laplace(hypotheses: Hypotheses, optimum: Expansion, free: Ints) -> Fit:
    """Approximate each hypothesis by a Gaussian at its optimum, and weigh it by its evidence."""
    # In units of the prior, no direction has a curvature below 1, whatever rounding says.
    spreads = hypotheses.spreads[:, free]
    eigenvalues, eigenvectors = np.linalg.eigh(
        optimum.curvature * spreads[:, :, None] * spreads[:, None]
    )
    eigenvalues = np.maximum(eigenvalues, 1)
    factors = np.zeros((len(spreads), PARAMETER_COUNT, len(free)))
    factors[:, free] = spreads[:, :, None] * eigenvectors / np.sqrt(eigenvalues[:, None])
    log_weights = hypotheses.log_weights - (optimum.cost + np.log(eigenvalues).sum(axis=1)) / 2

    is_kept = _are_distinct(hypotheses, factors, log_weights)
    log_weights = log_weights[is_kept]
    log_evidence = float(np.logaddexp.reduce(log_weights))
    return Fit(
        hypotheses=hypotheses[is_kept],
        costs=optimum.cost[is_kept],
        posterior=PlanePosterior(
            weights=np.exp(log_weights - log_evidence),
            means=hypotheses.parameters[is_kept],
            factors=factors[is_kept],
        ),
        log_evidence=log_evidence,
    )


def _are_distinct(hypotheses: Hypotheses, factors: Floats, log_weights: Floats) -> Bools:
    """False for a hypothesis that ended where a heavier one of its family did."""
    columns = [*VIEW, LOG_HEIGHT]
    places = hypotheses.parameters[:, columns]
    spreads = np.linalg.norm(factors[:, columns], axis=2)
    is_near = (np.abs(places[:, None] - places) < _SAME_OPTIMUM_DISTANCE * spreads).all(axis=2)
    is_related = hypotheses.families[:, None] == hypotheses.families
    ranks = np.argsort(np.argsort(-log_weights, kind="stable"))
    return np.asarray(~(is_near & is_related & (ranks[:, None] > ranks)).any(axis=1))
