"""The posterior over a camera and a plane, given marks on the plane.

Four corners often leave the focal length, and with it the rectangle's aspect, almost open. So the
prior is a mixture over lenses, each component is fitted by Levenberg-Marquardt, all at once, and
Laplace's approximation weighs them.

Image positions are measured from the photo's centre in lengths of its longer side. Positions on
the plane are in units of the camera's height, from the point under the camera.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from epviewer.geometry.arrays import Floats

# The lens; the plane's normal, in stereographic coordinates; the camera's height in metres; how
# far the plates as a set are from their stated size; and the rectangle, centred in the image.
LOG_FOCAL, PRINCIPAL_X, PRINCIPAL_Y, DISTORTION, TILT_X, TILT_Y, LOG_HEIGHT, PLATE_BIAS = range(8)
CENTRE_X, CENTRE_Y, ANGLE, LOG_ASPECT, LOG_WIDTH = range(8, 13)
PARAMETER_COUNT = 13

CLICK_SPREAD = 0.0012  # of a marked point
TYPED_SIZE_SPREAD = 0.003  # of the logarithm of a typed size
PLATE_SPREAD = 0.15  # of the logarithm of one plate's diameter, about the set's
PLATE_BIAS_SPREAD = 0.1
RIM_POINTS = 8
MAX_ITERATIONS = 40
_STEP = 1e-6  # for derivatives
_NUDGES = np.vstack([np.zeros(PARAMETER_COUNT), _STEP * np.eye(PARAMETER_COUNT)])
_TURNS = np.exp(2j * np.pi * np.arange(RIM_POINTS) / RIM_POINTS)
_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
_QUANTILES = np.array([NormalDist().inv_cdf((n + 0.5) / 201) for n in range(201)])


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
class PlaneObservations:
    """Points are complex numbers."""

    corners: Floats  # four or none, turning clockwise on the screen
    corner_spreads: Floats
    rims: Floats  # (plates, RIM_POINTS), evenly spaced around each ellipse
    rim_spreads: Floats  # how far from round each may look once it is rectified
    plate_diameter: float
    length: float | None
    width: float | None
    span: Floats  # two points or none
    span_length: float | None


@dataclass(frozen=True, eq=False)
class PlanePosterior:
    weights: Floats
    means: Floats  # (components, PARAMETERS)
    covariances: Floats
    chi_squared: Floats  # chi-squared of the marks and the prior
    log_evidence: float  # up to a constant that is the same for the same kinds of marks

    def estimate(self, parameters: Sequence[int]) -> Floats:
        """The median of the sum of some parameters, between the ends of a 95% range about it."""
        return self._summary(*self._moments(parameters))

    def length_range(self, ends: Floats) -> Floats:
        """The 95% range of the distance between two image points, as factors on its median."""
        x = self.means[:, None] + _NUDGES
        logs = np.log(np.abs(np.diff(image_to_plane(x, _undistorted(x, ends))))[..., 0] + 1e-12)
        logs += x[..., LOG_HEIGHT]
        slopes = (logs[:, 1:] - logs[:, :1]) / _STEP
        variances = np.einsum("cp,cpq,cq->c", slopes, self.covariances, slopes)
        summary = self._summary(logs[:, 0], np.sqrt(np.maximum(variances, 0)))
        return np.asarray(np.exp(np.clip(summary[::2] - summary[1], -9, 9)))

    def likeliest_component(self, parameter: int, value: float) -> int:
        means, spreads = self._moments([parameter])
        log_weights = np.log(np.maximum(self.weights, 1e-300) / spreads)
        return int(np.argmax(log_weights - ((value - means) / spreads) ** 2 / 2))

    def _summary(self, means: Floats, spreads: Floats) -> Floats:
        values = (means[:, None] + spreads[:, None] * _QUANTILES).ravel()
        weights = np.repeat(self.weights, len(_QUANTILES))
        median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        reach = np.quantile(np.abs(values - median), 0.95, weights=weights, method="inverted_cdf")
        return np.array([median - reach, median, median + reach])

    def _moments(self, parameters: Sequence[int]) -> tuple[Floats, Floats]:
        chosen = np.isin(np.arange(PARAMETER_COUNT), parameters).astype(float)
        return self.means @ chosen, np.sqrt(np.maximum(self.covariances @ chosen @ chosen, 1e-18))


def fit_plane(
    observed: PlaneObservations, lenses: Sequence[LensHypothesis], roll_spread: float
) -> PlanePosterior:
    means, spreads = np.zeros((2, len(lenses), PARAMETER_COUNT))
    for mean, spread, lens in zip(means, spreads, lenses, strict=True):
        mean[:DISTORTION] = lens.log_focal, lens.principal.real, lens.principal.imag
        spread[:] = 100
        spread[:TILT_X] = lens.focal_spread, *[lens.principal_spread] * 2, lens.distortion_spread
    spreads[:, [TILT_X, TILT_Y]] = 0.6  # nearly any direction
    spreads[:, [LOG_HEIGHT, PLATE_BIAS, LOG_ASPECT]] = 1.5, PLATE_BIAS_SPREAD, 0.8
    if len(observed.corners):
        start = _from_corners(means, observed)
    else:
        # A circle looks the same on two planes. Photos are taken upright, which settles it.
        means[:, TILT_Y] = 0.45
        spreads[:, TILT_X] = roll_spread / 2
        spreads[:, TILT_Y] = 0.25
        start = means.copy()
    weights, slack = np.transpose([(lens.weight, lens.corner_spread_factor) for lens in lenses])
    return _solved(observed, start, means, spreads, weights, slack)


def fit_pinhole(observed: PlaneObservations, start: Floats, log_aspect: float) -> Floats:
    """The parameters near `start` that fit best with this aspect and no distortion."""
    means = start.copy()
    spreads = np.full(PARAMETER_COUNT, 0.3)
    spreads[[LOG_FOCAL, PRINCIPAL_X, PRINCIPAL_Y]] = 0.01, 0.03, 0.03
    means[[DISTORTION, LOG_ASPECT]] = (0, log_aspect)
    spreads[[DISTORTION, LOG_ASPECT]] = 1e-5
    observed = replace(observed, length=None, width=None)
    return _solved(observed, means[None], means[None], spreads[None], *np.ones((2, 1))).means[0]  # type: ignore[no-any-return]


def plane_axes(x: Floats) -> Floats:
    """Rows: the plane's two axes and its normal, which points away, in the camera's frame."""
    a = x[..., TILT_X]
    b = x[..., TILT_Y]
    rows = [
        [1 - a * a + b * b, -2 * a * b, -2 * a],
        [-2 * a * b, 1 + a * a - b * b, -2 * b],
        [2 * a, 2 * b, 1 - a * a - b * b],
    ]
    return np.asarray(np.moveaxis(np.array(rows) / (1 + a * a + b * b), (0, 1), (-2, -1)))


def image_to_plane(x: Floats, points: Floats) -> Floats:
    """Image points (..., n) without distortion, to the plane, for parameters (..., PARAMETERS)."""
    rays = (points - _principal(x)) * np.exp(-x[..., [LOG_FOCAL]])
    axes = plane_axes(x)
    turned = axes[..., :1] * rays.real[..., None, :] + axes[..., 1:2] * rays.imag[..., None, :]
    along, across, down = np.moveaxis(turned + axes[..., 2:], -2, 0)
    return np.asarray((along + 1j * across) / np.maximum(down, 1e-3))


def _to_image(x: Floats, points: Floats) -> Floats:
    axes = plane_axes(x)[..., None]
    rays = axes[..., 0, :, :] * points.real[..., None, :] + axes[..., 2, :, :]
    right, down, depth = np.moveaxis(rays + axes[..., 1, :, :] * points.imag[..., None, :], -2, 0)
    flat = (right + 1j * down) / np.maximum(depth, 1e-6)
    return np.asarray(_principal(x) + flat * np.exp(x[..., [LOG_FOCAL]]))


def _principal(x: Floats) -> Floats:
    return np.asarray(x[..., [PRINCIPAL_X]] + 1j * x[..., [PRINCIPAL_Y]])


def _undistorted(x: Floats, points: Floats) -> Floats:
    offsets = points - _principal(x)
    return np.asarray(points - x[..., [DISTORTION]] * offsets * np.abs(offsets) ** 2)


def rectangle_centre(x: Floats) -> Floats:
    return image_to_plane(x, x[..., [CENTRE_X]] + 1j * x[..., [CENTRE_Y]])


def _residuals(x: Floats, observed: PlaneObservations, slack: Floats) -> Floats:
    """Each is in its own standard deviations."""
    parts: list[Floats] = [np.zeros((*x.shape[:-1], 0))]
    log_height, log_width = x[..., [LOG_HEIGHT]], x[..., [LOG_WIDTH]]
    if len(observed.corners):
        shape = _CORNERS.real * np.exp(x[..., [LOG_ASPECT]]) + 1j * _CORNERS.imag
        placed = rectangle_centre(x) + shape * np.exp(log_width + 1j * x[..., [ANGLE]])
        off = _to_image(x, placed) - _undistorted(x, observed.corners)
        off /= slack * observed.corner_spreads
        parts += [off.real, off.imag]
        if observed.width:
            parts.append((log_height + log_width - np.log(observed.width)) / TYPED_SIZE_SPREAD)
        if observed.length:
            log_length = log_height + log_width + x[..., [LOG_ASPECT]]
            parts.append((log_length - np.log(observed.length)) / TYPED_SIZE_SPREAD)
    if observed.span_length:
        apart = np.abs(np.diff(image_to_plane(x, _undistorted(x, observed.span))))
        spread = np.hypot(TYPED_SIZE_SPREAD, 1.5 * CLICK_SPREAD / np.abs(np.diff(observed.span)))
        parts.append((np.log(apart / observed.span_length + 1e-12) + log_height) / spread)
    if len(observed.rims):
        flat = image_to_plane(x, _undistorted(x, observed.rims.ravel()))
        rims = flat.reshape(*x.shape[:-1], *observed.rims.shape)
        # An ellipse is the sum of two opposite circular motions, and a circle lacks the second.
        forward = (rims / _TURNS).mean(axis=-1)
        backward = (rims * _TURNS).mean(axis=-1)
        radii = np.abs(forward) + 1e-12
        oval = 2 * backward * forward / radii**2 / observed.rim_spreads
        sizes = np.log(2 * radii / observed.plate_diameter) + log_height - x[..., [PLATE_BIAS]]
        parts.append(
            _heavy_tailed(np.concatenate([oval.real, oval.imag, sizes / PLATE_SPREAD], -1))
        )
    return np.concatenate(parts, axis=-1)


def _heavy_tailed(residuals: Floats) -> Floats:
    """Student's t with four degrees of freedom: some plates are oval, and some are saucers."""
    return np.asarray(np.sign(residuals) * np.sqrt(5 * np.log1p(residuals**2 / 4)))


def _from_corners(means: Floats, observed: PlaneObservations) -> Floats:
    """For each focal length, the plane on which the corners form a parallelogram."""
    x = means.copy()
    corners = observed.corners
    offsets = corners - _principal(x[0])
    a, b, c, d = np.column_stack([offsets.real, offsets.imag, np.ones(4)])
    cross = np.cross
    horizon = cross(cross(cross(a, b), cross(d, c)), cross(cross(a, d), cross(b, c)))
    normals = np.sign(horizon @ a) * horizon * np.exp(x[:, [LOG_FOCAL]] * [1, 1, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    x[:, [TILT_X, TILT_Y]] = normals[:, :2] / (1 + normals[:, 2:])
    flat = image_to_plane(x, corners)
    along = flat[:, 1] - flat[:, 0]
    across = flat[:, 3] - flat[:, 0]
    middle = cross(cross(a, c), cross(b, d))
    x[:, [CENTRE_X, CENTRE_Y]] = middle[:2] / middle[2] + x[:, [PRINCIPAL_X, PRINCIPAL_Y]]
    x[:, ANGLE] = np.angle(along / np.abs(along) - 1j * across / np.abs(across))
    x[:, LOG_ASPECT], x[:, LOG_WIDTH] = np.log(np.abs(along / across)), np.log(np.abs(across))
    return x


def _solved(
    observed: PlaneObservations,
    start: Floats,
    means: Floats,
    spreads: Floats,
    weights: Floats,
    slack: Floats,
) -> PlanePosterior:
    identity = np.eye(PARAMETER_COUNT)

    def linearised(x: Floats) -> tuple[Floats, Floats, Floats]:
        with np.errstate(all="ignore"):  # a wild step gets a cost of NaN, and is not taken
            values = _residuals(x[:, None] + _NUDGES, observed, slack[:, None, None])
            slopes = (values[:, 1:] - values[:, :1]) / _STEP
            off = (x - means) / spreads
            gradient = np.einsum("cpr,cr->cp", slopes, values[:, 0]) + off / spreads
            curvature = slopes @ slopes.transpose(0, 2, 1) + identity / spreads[:, None] ** 2
            return (values[:, 0] ** 2).sum(axis=1) + (off**2).sum(axis=1), gradient, curvature

    x = start.copy()
    damping = np.full(len(start), 1e-4)
    state = cost, gradient, curvature = linearised(x)
    for _ in range(MAX_ITERATIONS):
        damped = curvature * (1 + damping[:, None, None] * identity)
        trial = x - np.linalg.solve(damped, gradient[..., None])[..., 0]
        new = linearised(trial)
        settled = (np.abs(cost - new[0]) < 1e-3) | (cost > cost.min() + 30) & (damping > 1)
        better = new[0] < cost
        for kept, fresh in zip((x, *state), (trial, *new), strict=True):
            kept[better] = fresh[better]
        damping = np.maximum(damping * np.where(better, 0.2, 8), 1e-9)
        if settled.all():
            break
    # In units of the prior, no direction has a curvature below 1, whatever rounding says.
    units = spreads[:, :, None] * spreads[:, None]
    values, vectors = np.linalg.eigh(curvature * units)
    values = np.maximum(values, 1)
    covariances = vectors / values[:, None] @ vectors.transpose(0, 2, 1) * units
    log_weights = np.log(weights) - (cost + np.log(values).sum(axis=1)) / 2
    log_weights -= 2 * len(observed.corners) * np.log(slack)
    weights = np.exp(log_weights - log_weights.max())
    return PlanePosterior(
        weights / weights.sum(), x, covariances, cost, float(np.logaddexp.reduce(log_weights))
    )
