"""The posterior over a camera and a plane, as a mixture of Gaussians over `model`'s parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from epviewer.geometry.arrays import TINY, Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.model import DISTORTION, LOG_HEIGHT, MIN_LENGTH, VIEW
from epviewer.geometry.plane.terms import finite_differences, perturbed

# Evenly spaced quantiles stand for each Gaussian of the posterior.
_QUANTILE_COUNT = 201
_NORMAL_QUANTILES = np.array(
    [NormalDist().inv_cdf((index + 0.5) / _QUANTILE_COUNT) for index in range(_QUANTILE_COUNT)]
)
_MIN_SPREAD = 1e-9
_MAX_LOG_FACTOR = 9  # of the range of a length
_LENGTH_COLUMNS = (*VIEW, DISTORTION, LOG_HEIGHT)
_NODE_COUNT = 200  # at which the posterior is integrated
_DISTANCE_SHARE = 0.9  # of the distances, whose errors a `shape_error` covers


@dataclass(frozen=True, eq=False)
class PlanePosterior:
    """A mixture of Gaussians over the parameters."""

    weights: Floats
    means: Floats  # (components, PARAMETER_COUNT)
    factors: Floats  # (components, PARAMETER_COUNT, n): times its transpose, a covariance

    def estimate(self, columns: Sequence[int]) -> Floats:
        """The low end, the median and the high end of a 95% range for a sum of parameters."""
        return self._range_about_median(*self._moments_of_sum(columns))

    def length_range(self, ends: Floats, estimate: Floats | None = None) -> Floats:
        """The 95% range of the metres between two image points, as two factors.

        They are on the length that the parameters `estimate` give, or else on the median.
        """
        log_metres = model.log_metres_between(perturbed(self.means, _LENGTH_COLUMNS), ends)[..., 0]
        slopes = finite_differences(log_metres)
        deviations = np.einsum("cp,cpn->cn", slopes, self.factors[:, _LENGTH_COLUMNS])
        spreads = np.linalg.norm(deviations, axis=1)
        low, middle, high = self._range_about_median(log_metres[:, 0], spreads)
        if estimate is not None:
            middle = model.log_metres_between(estimate, ends)[0]
        log_factors = np.array([min(low - middle, 0), max(high - middle, 0)])
        return np.asarray(np.exp(np.clip(log_factors, -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR)))

    def likeliest_component(self, column: int, value: float) -> int:
        """The index of the most probable component, given that a parameter has this value."""
        means, spreads = self._moments_of_sum([column])
        log_weights = np.log(np.maximum(self.weights, TINY) / spreads)
        return int(np.argmax(log_weights - ((value - means) / spreads) ** 2 / 2))

    def with_narrower_prior(
        self, columns: Sequence[int], spread: float, narrow_spread: float, share: float
    ) -> "PlanePosterior":
        """The posterior if, with the chance `share`, the prior about zero had been narrower.

        For a Gaussian that is one more observation, of zero, so it needs no new fit.
        """
        precision = narrow_spread**-2 - spread**-2
        slopes = self.factors[:, columns] * np.sqrt(precision)
        errors = self.means[:, columns, None] * np.sqrt(precision)
        transposed = slopes.transpose(0, 2, 1)
        error_covariances = np.eye(len(columns)) + slopes @ transposed
        pulls = np.linalg.solve(error_covariances, errors)
        means = self.means - (self.factors @ transposed @ pulls)[..., 0]
        curvatures = np.eye(self.factors.shape[2]) + transposed @ slopes
        factors = self.factors @ np.linalg.inv(np.linalg.cholesky(curvatures)).transpose(0, 2, 1)

        densities = np.exp(-(errors * pulls).sum(axis=(1, 2)) / 2)
        densities /= np.sqrt(np.linalg.det(error_covariances))
        odds = share / (1 - share) * densities * (spread / narrow_spread) ** len(columns)
        weights = np.concatenate([self.weights, self.weights * odds])
        return PlanePosterior(
            weights=weights / weights.sum(),
            means=np.concatenate([self.means, means]),
            factors=np.concatenate([self.factors, factors]),
        )

    def mixed_with(self, other: "PlanePosterior", share: float) -> "PlanePosterior":
        """The posterior if, with the chance `share`, the other one is right instead."""
        factors = [self.factors, other.factors]
        width = max(one.shape[2] for one in factors)
        padded = [np.pad(one, [(0, 0), (0, 0), (0, width - one.shape[2])]) for one in factors]
        return PlanePosterior(
            weights=np.concatenate([(1 - share) * self.weights, share * other.weights]),
            means=np.concatenate([self.means, other.means]),
            factors=np.concatenate(padded),
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Random parameters, shape (count, PARAMETER_COUNT)."""
        components = rng.choice(len(self.weights), count, p=self.weights)
        normals = rng.standard_normal((count, self.factors.shape[2], 1))
        return np.asarray(self.means[components] + (self.factors[components] @ normals)[..., 0])

    def shape_errors(self, estimate: Floats, points: Floats) -> Floats:
        """Equally likely values of how far off `estimate` has the proportions among image points.

        Each is the error that nine distances in ten stay within, once the scale is taken out.
        """
        nodes = self.draw(np.random.default_rng(0), _NODE_COUNT)  # fixed, so no result is random
        return shape_differences(nodes, estimate, points)

    def _range_about_median(self, means: Floats, spreads: Floats) -> Floats:
        """The 95% range and the median of a quantity that is Gaussian in each component."""
        values = (means[:, None] + spreads[:, None] * _NORMAL_QUANTILES).ravel()
        weights = np.repeat(self.weights, _QUANTILE_COUNT)
        median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        radius = np.quantile(np.abs(values - median), 0.95, weights=weights, method="inverted_cdf")
        return np.array([median - radius, median, median + radius])

    def _moments_of_sum(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """In each component, the mean and the spread of the sum of these parameters."""
        spreads = np.linalg.norm(self.factors[:, columns].sum(axis=1), axis=1)
        return self.means[:, columns].sum(axis=1), np.maximum(spreads, _MIN_SPREAD)


def shape_differences(first: Floats, second: Floats, points: Floats) -> Floats:
    """How differently two sets of parameters, which broadcast, proportion these image points."""
    starts, ends = np.triu_indices(len(points), 1)

    def log_distances(parameters: Floats) -> Floats:
        on_plane = model.image_to_plane(parameters, points)
        return np.asarray(np.log(np.abs(on_plane[..., starts] - on_plane[..., ends]) + MIN_LENGTH))

    log_ratios = log_distances(first) - log_distances(second)
    errors = np.sort(np.abs(log_ratios - log_ratios.mean(axis=-1, keepdims=True)), axis=-1)
    return np.asarray(errors[..., int(_DISTANCE_SHARE * len(starts))])
