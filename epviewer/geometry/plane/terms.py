"""The two forms of a term of the likelihood: for what is certain, and for what may be wrong.

A term's cost is -2 log likelihood, up to a constant, so that it is chi-squared for a Gaussian.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from epviewer.geometry.arrays import TINY, Floats
from epviewer.geometry.plane.model import PARAMETER_COUNT

DERIVATIVE_STEP = 1e-6
STUDENT_DEGREES = 4


class Expansion(NamedTuple):
    """The Gauss-Newton expansion of a cost, about each of some rows of parameters."""

    cost: Floats  # (rows,)
    gradient: Floats  # of half of it, (rows, columns)
    curvature: Floats  # (rows, columns, columns)


def perturbed(parameters: Floats, columns: tuple[int, ...]) -> Floats:
    """Each row, and then a small step in each of the columns: (rows, 1 + columns, parameters)."""
    return np.asarray(parameters[:, None] + _steps(columns))


@cache
def _steps(columns: tuple[int, ...]) -> Floats:
    unit_steps = np.eye(PARAMETER_COUNT)[list(columns)]
    return np.vstack([np.zeros(PARAMETER_COUNT), DERIVATIVE_STEP * unit_steps])


def finite_differences(values: Floats) -> Floats:
    """Derivatives by each column, from the values of a function at `perturbed` parameters."""
    return (values[:, 1:] - values[:, :1]) / DERIVATIVE_STEP


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """Some observations, and how far any parameters are from explaining them."""

    CURVATURE_SHARE: ClassVar[float] = 1.0  # of what weighted least squares makes it

    columns: tuple[int, ...]  # the parameters on which it depends
    errors: Callable[[Floats], Floats]  # from parameters to errors, each in its own spreads

    @abstractmethod
    def _weigh(self, parameters: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The cost of each row, and the weight that least squares should give each error."""

    def cost(self, parameters: Floats, blur: float = 1.0) -> Floats:
        """The cost of each row of parameters, with the spreads `blur` times as wide."""
        return self._weigh(parameters, self.errors(parameters) / blur)[0]

    def expand(self, parameters: Floats) -> Expansion:
        rows = len(parameters)
        errors = self.errors(perturbed(parameters, self.columns))
        cost, weights = self._weigh(parameters, errors[:, 0])
        slopes = finite_differences(errors)
        weighted_slopes = (slopes * weights[:, None]).reshape(rows, len(self.columns), -1)
        curvature = weighted_slopes @ slopes.reshape(weighted_slopes.shape).transpose(0, 2, 1)
        return Expansion(
            cost=cost,
            gradient=(weighted_slopes @ errors[:, 0].reshape(rows, -1, 1))[..., 0],
            curvature=self.CURVATURE_SHARE * curvature,
        )


@dataclass(frozen=True, eq=False)
class GaussianTerm(Term):
    """Observations that are taken at their word. Its errors have shape (..., n)."""

    def _weigh(self, parameters: Floats, errors: Floats) -> tuple[Floats, Floats]:
        return (errors**2).sum(axis=-1), np.ones((len(parameters), 1))


@dataclass(frozen=True, eq=False)
class MixtureTerm(Term):
    """Items that can each be read in several ways, or be strays that say nothing.

    A line may be upright or level, and a plate large or small. Under a reading, an item's errors
    follow Student's t. They have shape (..., dimensions, readings, items).

    How common each reading is differs from photo to photo, so the term averages over `mixes`.
    """

    # Least squares takes each reading and weight as known. Student's t alone loses 2 / 7 by that.
    CURVATURE_SHARE: ClassVar[float] = 0.65

    peaks: Floats  # (readings, items): the density at no error, over that of a stray
    mixes: Floats  # (mixes, readings, items): the chance of each reading. The rest is a stray's.
    weights: Floats  # (items,): under 1 for items whose errors are not independent
    mix_chances: Floats | None = None  # equal, if not given
    switch: int | None = None  # a column of the parameters that multiplies the cost

    @cached_property
    def _stray_chances(self) -> Floats:
        return np.asarray(1 - self.mixes.sum(axis=1) + TINY)

    def _weigh(self, parameters: Floats, errors: Floats) -> tuple[Floats, Floats]:
        degrees = STUDENT_DEGREES + errors.shape[1]
        shrinkage = STUDENT_DEGREES / (STUDENT_DEGREES + (errors * errors).sum(axis=1))
        densities = self.peaks * shrinkage ** (degrees / 2)  # (rows, readings, items)
        totals = np.einsum("rki,mki->rmi", densities, self.mixes) + self._stray_chances
        log_likelihoods = np.log(totals) @ self.weights  # (rows, mixes)

        if len(self.mixes) == 1:
            log_likelihood = log_likelihoods[:, 0]
            responsibilities = densities * self.mixes / totals
        else:
            chances = 1 / len(self.mixes) if self.mix_chances is None else self.mix_chances
            log_likelihoods += np.log(chances)
            log_likelihood = np.logaddexp.reduce(log_likelihoods, axis=1)
            mix_weights = np.exp(log_likelihoods - log_likelihood[:, None])
            per_density = mix_weights[..., None] / totals
            responsibilities = densities * np.einsum("rmi,mki->rki", per_density, self.mixes)

        weights = responsibilities * shrinkage * (self.weights * (degrees / STUDENT_DEGREES))
        if self.switch is not None:
            log_likelihood *= parameters[:, self.switch]
            weights *= parameters[:, self.switch, None, None]
        return -2 * log_likelihood, weights[:, None]


def peak_density(*spreads: Floats | float) -> Floats:
    """The density at no error, near enough, given the spread in each dimension."""
    density = np.ones(1)
    for spread in spreads:
        density = density / (np.sqrt(2 * np.pi) * spread)
    return density


def shared_weights(count: int, redundancy: float) -> Floats:
    """Weights for items that err alike: 1 each at a redundancy of 0, and 1 in all at 1."""
    return np.full(count, max(count, 1.0) ** -redundancy)
