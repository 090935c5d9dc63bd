"""The rectangle and the oval that best explain a top's outline on the plane."""

from dataclasses import dataclass

import numpy as np
import scipy

from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.table_top.plane_view import PlaneView
from epviewer.priors.table import TablePrior

SIDE_NORMALS = np.array([[-1.0, 0.0], [1.0, 0.0], [0.0, -1.0], [0.0, 1.0]])
_ANGLE_STEPS = 90  # over a quarter of a turn; then as many again around the best
_MIN_SIDE_POINTS = 2  # on real edges, for a side to count as measured
_MIN_OVERHANG = 0.1  # metres by which a table goes on, at least, where it leaves the photo
_MIN_SIDE = 0.1  # metres
_PRIOR_STEPS = 64
_SIDE_ANGLE = np.radians(30)  # an oval's side is measured if a real edge faces this near to it
_OVAL_SIZE_SPREAD = 0.4  # of the logarithm of an oval's mean diameter
_OVAL_STRETCH_SPREAD = 0.06  # most ovals are circles; a clear outline overrules this
_OUTSIDE_SPREAD = 0.02  # metres by which something may stick out of an oval
_MAX_OVAL_EVALUATIONS = 120


@dataclass(frozen=True, eq=False)
class PlaneShape:
    """A shape on the plane, and how well it fits."""

    shape: TableShape
    centre: Floats
    angle: float
    is_side_measured: Bools  # in the order of SIDE_NORMALS
    misfit: float  # the real edges' root mean square distance from it, in units of their noise


def fit_rectangle(view: PlaneView, prior: TablePrior, default_angle: float) -> PlaneShape:
    """The rectangle along the outline's edges. With no edge in view, it lies at `default_angle`."""
    angle = default_angle
    if len(view.edge_points):
        step = np.pi / 2 / _ANGLE_STEPS
        for offsets in (step * np.arange(_ANGLE_STEPS), np.linspace(-step, step, _ANGLE_STEPS)):
            errors, _, _ = _fit_sides(view, angle + offsets)
            angle += float(offsets[np.log1p(errors**2).sum(axis=1).argmin()])

    (errors,), (fitted_reaches,), (is_member,) = _fit_sides(view, np.array([angle]))
    normals = SIDE_NORMALS @ _axes(angle)
    extents = view.extent @ normals.T
    is_measured = is_member[view.is_real].sum(axis=0) >= _MIN_SIDE_POINTS
    is_in_view = is_member.sum(axis=0) >= _MIN_SIDE_POINTS
    # A side that was guessed is most likely hidden, and so is farther out than it seems.
    guessed_reaches = (fitted_reaches + extents.max(axis=0)) / 2
    reaches = np.select(
        [is_measured, is_in_view], [fitted_reaches, guessed_reaches], extents.max(axis=0)
    )
    reaches = np.maximum(reaches, (view.bases @ normals.T).max(axis=0, initial=-np.inf))

    is_open = ~is_in_view & view.is_at_border[extents.argmax(axis=0)]
    for pair in (slice(0, 2), slice(2, 4)):
        seen_length = reaches[pair].sum()
        if open_count := is_open[pair].sum():
            overhang = (plausible_side(prior, seen_length) - seen_length) / open_count
            reaches[pair] += is_open[pair] * max(overhang, _MIN_OVERHANG)

    length, width = np.maximum(reaches[1::2] + reaches[::2], _MIN_SIDE).tolist()
    return PlaneShape(
        shape=TableShape(length, width),
        centre=(reaches[1::2] - reaches[::2]) / 2 @ _axes(angle),
        angle=angle,
        is_side_measured=is_measured,
        misfit=_root_mean_square(errors[view.is_real]),
    )


def fit_oval(view: PlaneView, prior: TablePrior) -> PlaneShape:
    """The oval along the outline's edges that holds all that is seen, and is nearly a circle."""
    typical_radius = plausible_side(prior, 0.0) / 2
    held = np.vstack([view.extent[view.is_at_border], view.bases])
    noise = view.noise_along(view.edge_normals)
    edge_count = len(view.edge_points)
    points = np.vstack([view.edge_points, held])

    def residuals(parameters: Floats) -> Floats:
        distances = _distances_outside_oval(points, parameters)
        errors = distances[:edge_count] / noise
        robust_errors = np.sign(errors) * np.sqrt(2 * (np.sqrt(1 + errors**2) - 1))
        outside = np.maximum(distances[edge_count:], 0) / _OUTSIDE_SPREAD
        size = (parameters[2] - np.log(typical_radius)) / _OVAL_SIZE_SPREAD
        stretch = np.arcsinh(parameters[3:] / _OVAL_STRETCH_SPREAD) * 2
        # The solver wants as many residuals as parameters, even with a single edge point.
        return np.concatenate([robust_errors, outside, [size], stretch, [0.0]])

    middle = (view.extent.min(axis=0) + view.extent.max(axis=0)) / 2
    radius = np.linalg.norm(view.extent - middle, axis=1).max()
    start = np.array([*middle, np.log(radius), 0.0, 0.0])
    parameters = scipy.optimize.least_squares(
        residuals, start, method="lm", x_scale=1.0, ftol=1e-4, max_nfev=_MAX_OVAL_EVALUATIONS
    ).x

    angle, major, minor = _oval_axes(parameters)
    facing = view.edge_normals[view.is_real] @ (SIDE_NORMALS @ _axes(angle)).T
    errors = _distances_outside_oval(view.edge_points, parameters) / noise
    return PlaneShape(
        shape=TableShape(2 * major, 2 * minor, round=True),
        centre=parameters[:2],
        angle=angle,
        is_side_measured=(facing > np.cos(_SIDE_ANGLE)).sum(axis=0) >= _MIN_SIDE_POINTS,
        misfit=_root_mean_square(errors[view.is_real]),
    )


def plausible_side(prior: TablePrior, at_least: float) -> float:
    """The mean side in metres of the tables whose side is at least this long."""
    if at_least >= prior.side.high:
        return at_least
    sides = np.linspace(max(at_least, prior.side.low), prior.side.high, _PRIOR_STEPS)
    return float(np.average(sides, weights=prior.side.density(sides)))


def _fit_sides(view: PlaneView, angles: Floats) -> tuple[Floats, Floats, Bools]:
    """At each of the angles, the rectangle's sides through the edge points that face their way.

    Gives the points' errors in units of their noise, (angles, m); each side's distance from the
    origin, (angles, 4); and whether each point is of each side, (angles, m, 4).
    """
    side_normals = SIDE_NORMALS @ _axes(angles)
    sides = (side_normals @ view.edge_normals.T).argmax(axis=1)
    normals = np.take_along_axis(side_normals, sides[..., None], axis=1)
    distances = (normals * view.edge_points).sum(axis=-1)
    noise = view.noise_along(normals)
    is_member = sides[..., None] == np.arange(4)
    weights = is_member / noise[..., None] ** 2
    totals = weights.sum(axis=1)
    reaches = (weights * distances[..., None]).sum(axis=1) / np.where(totals > 0, totals, 1)
    errors = (distances - np.take_along_axis(reaches, sides, axis=1)) / noise
    return errors, reaches, is_member


def _oval_axes(parameters: Floats) -> tuple[float, float, float]:
    """The angle and the two radii of an oval.

    Its parameters are its centre, the logarithm of its mean radius, and its stretch as a vector
    at twice its angle, which is smooth through the circle.
    """
    _, _, log_radius, stretch_x, stretch_y = parameters.clip(-5, 5).tolist()
    stretch = np.hypot(stretch_x, stretch_y)
    angle = float(np.arctan2(stretch_y, stretch_x) / 2)
    return angle, float(np.exp(log_radius + stretch)), float(np.exp(log_radius - stretch))


def _distances_outside_oval(points: Floats, parameters: Floats) -> Floats:
    """Metres from the oval's rim, negative inside: exact for a circle, and close near the rim."""
    angle, major, minor = _oval_axes(parameters)
    x, y = _axes(angle) @ (points - parameters[:2]).T
    relative_radii = np.hypot(x / major, y / minor)
    slopes = np.hypot(x / major**2, y / minor**2)
    return np.asarray((relative_radii - 1) * (relative_radii + 1e-9) / (slopes + 1e-9 / minor))


def _axes(angle: float | Floats) -> Floats:
    """A turned frame's x and y axes as rows, shape (..., 2, 2)."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.moveaxis(np.array([[cos, sin], [-sin, cos]]), (0, 1), (-2, -1))


def _root_mean_square(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0
