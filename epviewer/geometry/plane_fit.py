"""The posterior over a camera and a plane, given what is marked on the plane.

Four corners often leave the focal length, and with it the rectangle's aspect, almost undetermined.
So the prior is a mixture over lenses, each component is fitted by Levenberg-Marquardt, all at once,
and Laplace's approximation weighs them. `plane_model` defines the parameters and the units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from epviewer.geometry import plane_model
from epviewer.geometry.arrays import TINY, Floats
from epviewer.geometry.plane_model import (
    ANGLE,
    CENTRE_X,
    CENTRE_Y,
    DISTORTION,
    LOG_ASPECT,
    LOG_FOCAL,
    LOG_HEIGHT,
    LOG_WIDTH,
    PARAMETER_COUNT,
    PLATE_BIAS,
    PRINCIPAL_X,
    PRINCIPAL_Y,
    TILT_X,
    TILT_Y,
    PlaneObservations,
)

# The Gaussian prior on the parameters. A spread is a standard deviation.
PLATE_BIAS_SPREAD = 0.1
_FLAT_SPREAD = 100
_TILT_SPREAD = 0.6  # nearly any direction
_LOG_HEIGHT_SPREAD = 1.5
_LOG_ASPECT_SPREAD = 0.8
_UPRIGHT_TILT_Y = 0.45  # of a photo that is taken upright, looking down at a table
_UPRIGHT_TILT_Y_SPREAD = 0.25

# How far `fit_pinhole` may move from its start.
_PINHOLE_SPREAD = 0.3
_PINHOLE_FOCAL_SPREAD = 0.01
_PINHOLE_PRINCIPAL_SPREAD = 0.03
_FIXED_SPREAD = 1e-5

# Levenberg-Marquardt.
MAX_ITERATIONS = 40
_INITIAL_DAMPING = 1e-4
_MIN_DAMPING = 1e-9
_DAMPING_FACTOR_ON_SUCCESS = 0.2
_DAMPING_FACTOR_ON_FAILURE = 8
_CHI_SQUARED_TOLERANCE = 1e-3
_HOPELESS_CHI_SQUARED_GAP = 30  # behind the best component
_DERIVATIVE_STEP = 1e-6
# No change, and then a step in each parameter.
_PERTURBATIONS = np.vstack([np.zeros(PARAMETER_COUNT), _DERIVATIVE_STEP * np.eye(PARAMETER_COUNT)])

# Evenly spaced quantiles stand for each Gaussian of the posterior.
_QUANTILE_COUNT = 201
_NORMAL_QUANTILES = np.array(
    [NormalDist().inv_cdf((index + 0.5) / _QUANTILE_COUNT) for index in range(_QUANTILE_COUNT)]
)
_MIN_VARIANCE = 1e-18
_MAX_LOG_FACTOR = 9  # of the range of a length


@dataclass(frozen=True)
class LensHypothesis:
    """One component of the prior."""

    weight: float
    log_focal: float
    focal_spread: float
    principal: complex
    principal_spread: float
    distortion_spread: float
    corner_spread_factor: float  # a factor on the corners' spreads


@dataclass(frozen=True, eq=False)
class PlanePosterior:
    """A mixture of Gaussians over the parameters, with a component for each `LensHypothesis`."""

    weights: Floats
    means: Floats  # (components, PARAMETER_COUNT)
    covariances: Floats
    chi_squared: Floats  # of the observations and the prior, for each component
    log_evidence: float  # up to a constant that is the same for the same kinds of observations

    def estimate(self, columns: Sequence[int]) -> Floats:
        """The low end, the median and the high end of a 95% range for a sum of parameters."""
        means, spreads = self._moments_of_sum(columns)
        return self._range_about_median(means, spreads)

    def length_range(self, ends: Floats) -> Floats:
        """The 95% range of the metres between two image points, as two factors on its median."""
        perturbed = self.means[:, None] + _PERTURBATIONS
        distances = plane_model.plane_distance(perturbed, ends)[..., 0]
        log_metres = np.log(distances + plane_model.MIN_LENGTH) + perturbed[..., LOG_HEIGHT]
        slopes = _finite_differences(log_metres)
        variances = np.einsum("cp,cpq,cq->c", slopes, self.covariances, slopes)
        spreads = np.sqrt(np.maximum(variances, 0))
        low, median, high = self._range_about_median(log_metres[:, 0], spreads)
        log_factors = np.clip([low - median, high - median], -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR)
        return np.asarray(np.exp(log_factors))

    def likeliest_component(self, column: int, value: float) -> int:
        """The index of the most probable component, given that a parameter has this value."""
        means, spreads = self._moments_of_sum([column])
        log_weights = np.log(np.maximum(self.weights, TINY) / spreads)
        return int(np.argmax(log_weights - ((value - means) / spreads) ** 2 / 2))

    def _range_about_median(self, means: Floats, spreads: Floats) -> Floats:
        """The 95% range and the median of a quantity that is Gaussian in each component."""
        values = (means[:, None] + spreads[:, None] * _NORMAL_QUANTILES).ravel()
        weights = np.repeat(self.weights, _QUANTILE_COUNT)
        median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        radius = np.quantile(np.abs(values - median), 0.95, weights=weights, method="inverted_cdf")
        return np.array([median - radius, median, median + radius])

    def _moments_of_sum(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """In each component, the mean and the spread of the sum of these parameters."""
        indicator = np.isin(np.arange(PARAMETER_COUNT), columns).astype(float)
        variances = self.covariances @ indicator @ indicator
        return self.means @ indicator, np.sqrt(np.maximum(variances, _MIN_VARIANCE))


@dataclass(frozen=True, eq=False)
class _MixturePrior:
    """Gaussians with independent parameters, one row a component."""

    weights: Floats
    means: Floats  # (components, PARAMETER_COUNT)
    spreads: Floats
    corner_spread_factors: Floats


@dataclass(frozen=True, eq=False)
class _Linearisation:
    """Each component's parameters, and the Gauss-Newton expansion of chi-squared about them."""

    parameters: Floats  # (components, PARAMETER_COUNT)
    chi_squared: Floats
    gradient: Floats  # of half of it
    curvature: Floats  # (components, PARAMETER_COUNT, PARAMETER_COUNT)


def fit_plane(
    observed: PlaneObservations, lenses: Sequence[LensHypothesis], roll_spread: float
) -> PlanePosterior:
    """The posterior given the observations. `roll_spread` is the camera's, in radians."""
    prior = _build_prior(lenses)
    if len(observed.corners):
        start = _start_from_corners(prior.means, observed.corners)
    else:
        # A circle looks the same on two planes. Photos are taken upright, which decides it.
        prior.means[:, TILT_Y] = _UPRIGHT_TILT_Y
        prior.spreads[:, TILT_X] = roll_spread / 2
        prior.spreads[:, TILT_Y] = _UPRIGHT_TILT_Y_SPREAD
        start = prior.means
    optimum = _minimise(observed, prior, start)
    return _laplace_posterior(optimum, prior, len(observed.corners))


def fit_pinhole(observed: PlaneObservations, start: Floats, log_aspect: float) -> Floats:
    """The parameters near `start` that fit best with this aspect and no distortion."""
    means = start.copy()
    means[DISTORTION] = 0
    means[LOG_ASPECT] = log_aspect
    spreads = np.full(PARAMETER_COUNT, _PINHOLE_SPREAD)
    spreads[LOG_FOCAL] = _PINHOLE_FOCAL_SPREAD
    spreads[[PRINCIPAL_X, PRINCIPAL_Y]] = _PINHOLE_PRINCIPAL_SPREAD
    spreads[[DISTORTION, LOG_ASPECT]] = _FIXED_SPREAD
    prior = _MixturePrior(
        weights=np.ones(1),
        means=means[None],
        spreads=spreads[None],
        corner_spread_factors=np.ones(1),
    )
    without_sizes = replace(observed, length=None, width=None)
    return np.asarray(_minimise(without_sizes, prior, prior.means).parameters[0])


def _build_prior(lenses: Sequence[LensHypothesis]) -> _MixturePrior:
    means = np.zeros((len(lenses), PARAMETER_COUNT))
    means[:, LOG_FOCAL] = [lens.log_focal for lens in lenses]
    means[:, PRINCIPAL_X] = [lens.principal.real for lens in lenses]
    means[:, PRINCIPAL_Y] = [lens.principal.imag for lens in lenses]

    spreads = np.full_like(means, _FLAT_SPREAD)
    spreads[:, LOG_FOCAL] = [lens.focal_spread for lens in lenses]
    spreads[:, [PRINCIPAL_X, PRINCIPAL_Y]] = [[lens.principal_spread] for lens in lenses]
    spreads[:, DISTORTION] = [lens.distortion_spread for lens in lenses]
    spreads[:, [TILT_X, TILT_Y]] = _TILT_SPREAD
    spreads[:, LOG_HEIGHT] = _LOG_HEIGHT_SPREAD
    spreads[:, PLATE_BIAS] = PLATE_BIAS_SPREAD
    spreads[:, LOG_ASPECT] = _LOG_ASPECT_SPREAD
    return _MixturePrior(
        weights=np.array([lens.weight for lens in lenses], float),
        means=means,
        spreads=spreads,
        corner_spread_factors=np.array([lens.corner_spread_factor for lens in lenses], float),
    )


def _start_from_corners(means: Floats, corners: Floats) -> Floats:
    """For each component's focal length, the plane on which the corners form a parallelogram."""
    start = means.copy()
    offsets = corners - plane_model.principal_point(start[0])
    # In homogeneous coordinates, a cross product joins two points or intersects two lines.
    a, b, c, d = np.column_stack([offsets.real, offsets.imag, np.ones(4)])
    length_vanishing_point = np.cross(np.cross(a, b), np.cross(d, c))
    width_vanishing_point = np.cross(np.cross(a, d), np.cross(b, c))
    horizon = np.cross(length_vanishing_point, width_vanishing_point)
    normals = np.sign(horizon @ a) * horizon * np.exp(start[:, [LOG_FOCAL]] * [1, 1, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    start[:, [TILT_X, TILT_Y]] = normals[:, :2] / (1 + normals[:, 2:])

    centre = np.cross(np.cross(a, c), np.cross(b, d))  # where the diagonals meet
    start[:, [CENTRE_X, CENTRE_Y]] = centre[:2] / centre[2] + start[:, [PRINCIPAL_X, PRINCIPAL_Y]]

    on_plane = plane_model.image_to_plane(start, corners)
    length_side = on_plane[:, 1] - on_plane[:, 0]
    width_side = on_plane[:, 3] - on_plane[:, 0]
    mean_direction = length_side / np.abs(length_side) - 1j * width_side / np.abs(width_side)
    start[:, ANGLE] = np.angle(mean_direction)
    start[:, LOG_ASPECT] = np.log(np.abs(length_side / width_side))
    start[:, LOG_WIDTH] = np.log(np.abs(width_side))
    return start


def _finite_differences(values: Floats) -> Floats:
    """Derivatives by each parameter, from values whose axis 1 runs over `_PERTURBATIONS`."""
    return (values[:, 1:] - values[:, :1]) / _DERIVATIVE_STEP


def _linearise(
    observed: PlaneObservations, prior: _MixturePrior, parameters: Floats
) -> _Linearisation:
    with np.errstate(all="ignore"):  # a wild step gets a chi-squared of NaN, and is not taken
        perturbed_residuals = plane_model.residuals(
            parameters[:, None] + _PERTURBATIONS,
            observed,
            prior.corner_spread_factors[:, None, None],
        )
        residuals = perturbed_residuals[:, 0]
        slopes = _finite_differences(perturbed_residuals)
        prior_residuals = (parameters - prior.means) / prior.spreads
        prior_curvature = np.eye(PARAMETER_COUNT) / prior.spreads[:, None] ** 2
        return _Linearisation(
            parameters=parameters,
            chi_squared=(residuals**2).sum(axis=1) + (prior_residuals**2).sum(axis=1),
            gradient=np.einsum("cpr,cr->cp", slopes, residuals) + prior_residuals / prior.spreads,
            curvature=slopes @ slopes.transpose(0, 2, 1) + prior_curvature,
        )


def _minimise(observed: PlaneObservations, prior: _MixturePrior, start: Floats) -> _Linearisation:
    """Run Levenberg-Marquardt on every component at once, each with a damping of its own."""
    identity = np.eye(PARAMETER_COUNT)
    damping = np.full(len(start), _INITIAL_DAMPING)
    best = _linearise(observed, prior, start.copy())
    for _ in range(MAX_ITERATIONS):
        damped_curvature = best.curvature * (1 + damping[:, None, None] * identity)
        step = np.linalg.solve(damped_curvature, best.gradient[..., None])[..., 0]
        trial = _linearise(observed, prior, best.parameters - step)

        has_converged = np.abs(best.chi_squared - trial.chi_squared) < _CHI_SQUARED_TOLERANCE
        is_far_behind = best.chi_squared > best.chi_squared.min() + _HOPELESS_CHI_SQUARED_GAP
        is_hopeless = is_far_behind & (damping > 1)

        is_better = trial.chi_squared < best.chi_squared
        best.parameters[is_better] = trial.parameters[is_better]
        best.chi_squared[is_better] = trial.chi_squared[is_better]
        best.gradient[is_better] = trial.gradient[is_better]
        best.curvature[is_better] = trial.curvature[is_better]
        factors = np.where(is_better, _DAMPING_FACTOR_ON_SUCCESS, _DAMPING_FACTOR_ON_FAILURE)
        damping = np.maximum(damping * factors, _MIN_DAMPING)
        if (has_converged | is_hopeless).all():
            break
    return best


def _laplace_posterior(
    optimum: _Linearisation, prior: _MixturePrior, corner_count: int
) -> PlanePosterior:
    """Approximate each component by a Gaussian at its optimum, and weigh it by its evidence."""
    # In units of the prior, no direction has a curvature below 1, whatever rounding says.
    prior_units = prior.spreads[:, :, None] * prior.spreads[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(optimum.curvature * prior_units)
    eigenvalues = np.maximum(eigenvalues, 1)
    inverse_curvature = eigenvectors / eigenvalues[:, None] @ eigenvectors.transpose(0, 2, 1)

    log_determinants = np.log(eigenvalues).sum(axis=1)
    log_weights = np.log(prior.weights) - (optimum.chi_squared + log_determinants) / 2
    # A wider spread lowers the density of each of the corners' coordinates.
    log_weights -= 2 * corner_count * np.log(prior.corner_spread_factors)
    weights = np.exp(log_weights - log_weights.max())
    return PlanePosterior(
        weights=weights / weights.sum(),
        means=optimum.parameters,
        covariances=inverse_curvature * prior_units,
        chi_squared=optimum.chi_squared,
        log_evidence=float(np.logaddexp.reduce(log_weights)),
    )
