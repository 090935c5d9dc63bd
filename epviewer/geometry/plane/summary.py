"""From a posterior to one camera, and to how far off that camera may be."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import model
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.likelihood import Likelihood
from epviewer.geometry.plane.model import (
    ANGLE,
    DISTORTION,
    LINE_TRUST,
    LOG_FOCAL,
    LOG_HEIGHT,
    PRINCIPAL_X,
    PRINCIPAL_Y,
    VIEW,
)
from epviewer.geometry.plane.posterior import PlanePosterior, shape_differences

CONFIDENCE = 0.9  # with which proportions are within a `proportion_error`
_DEFAULT_REGION = np.array([[0.2, 0.55], [0.8, 0.55], [0.8, 0.9], [0.2, 0.9]])  # of the photo
_MIN_REGION_SIDES = np.array([0.4, 0.15])
_REGION_DIRECTIONS = np.exp(2j * np.pi * (np.arange(8) + 0.5) / 8)
_REGION_RINGS = (0.8, 0.4)  # of the way from its middle to its edge
_SAME_SHAPE = 0.12  # components whose proportions differ by less are averaged
_MIN_REGION_DESCENT = 0.03
_ENOUGH_OBJECTS = 3  # to show the table better than an unsure outline does
_LIKELY = 0.5  # the probability of an object that shows where the table is
_STEP = 1e-3


def measured_region(given: CalibrationInput) -> Floats:
    """Pixels (n, 2) spread over the table: over its top, or else over its objects."""
    size = np.array([given.frame.width, given.frame.height])
    likely = [seen.box for seen in given.objects if seen.probability >= _LIKELY]
    top = given.top
    if top and (len(top.outline) < 3 or (not top.is_sure and len(likely) >= _ENOUGH_OBJECTS)):
        top = None
    if top:
        outline = top.outline
    elif likely:
        x0, y0, x1, y1 = np.transpose(likely)
        middle = (y0 + y1) / 2  # since a tall object's upper half hides no table
        outline = np.column_stack([np.r_[x0, x1, x0, x1], np.r_[middle, middle, y1, y1]])
    else:
        outline = _DEFAULT_REGION * size
    outline = np.clip(outline, 0, size)
    reach = (outline / (np.ptp(outline, axis=0) + 1)) @ [1, 1j]
    extremes = np.unique((reach[:, None] / _REGION_DIRECTIONS).real.argmax(axis=0))
    if len(extremes) < 3:
        outline = _DEFAULT_REGION * size
        extremes = np.arange(len(outline))
    centre = outline[extremes].mean(axis=0)
    offsets = outline[extremes] - centre
    if not (top and top.is_sure):  # one plate says little of how far the table reaches
        offsets *= np.maximum(_MIN_REGION_SIDES * size / (np.ptp(offsets, axis=0) + 1), 1)
    return np.vstack([centre + share * offsets for share in _REGION_RINGS])


def below_horizon(region: Floats, parameters: Floats, frame: Frame) -> Floats:
    """The pixels, with those that miss the plane moved down until they meet it."""
    rays = model.rays_through(parameters, model.to_image_points(region, frame))
    shortfalls = np.maximum(_MIN_REGION_DESCENT - model.descents(parameters, rays), 0)
    across, _ = model.plane_normal(parameters)
    focal = np.exp(parameters[LOG_FOCAL]) * frame.long_side
    moves = focal * shortfalls * across / np.maximum(np.abs(across) ** 2, _STEP)
    return np.asarray(region + np.column_stack([moves.real, moves.imag]))


def central_estimate(posterior: PlanePosterior, points: Floats) -> Floats:
    """The mean view of the heaviest group of like components, at their median scale.

    A mean of them all could fall between two rival views, or between two sizes of plate.
    """
    means = posterior.means
    differences = shape_differences(means[:, None], means, points)
    likeness = np.exp(-((differences / _SAME_SHAPE) ** 2))
    centre = (likeness @ posterior.weights).argmax()
    weights = posterior.weights * likeness[centre]
    estimate = means[weights.argmax()].copy()
    estimate[list(VIEW)] = np.average(means[:, VIEW], axis=0, weights=weights)
    estimate[DISTORTION] = 0

    def log_size(parameters: Floats) -> Floats:
        extent = model.image_to_plane(parameters, points).std(axis=-1) + model.MIN_LENGTH
        return np.asarray(np.log(extent) + parameters[..., LOG_HEIGHT])

    median = np.quantile(log_size(means), 0.5, weights=weights, method="inverted_cdf")
    estimate[LOG_HEIGHT] += median - log_size(estimate)
    return np.asarray(estimate)


def proportion_error(posterior: PlanePosterior, estimate: Floats, points: Floats) -> float:
    """The fraction by which distances among image points may be off, their common scale apart."""
    return float(np.expm1(np.quantile(posterior.shape_errors(estimate, points), CONFIDENCE)))


def x_direction(parameters: Floats, point: complex, likelihood: Likelihood) -> float:
    """The angle on the plane of the image's right, turned to the table's sides if they show."""
    here, to_the_right = model.image_to_plane(parameters, np.array([point, point + _STEP]))
    rightwards = float(np.angle(to_the_right - here))
    if not (likelihood.on_table or parameters[LINE_TRUST]):
        return rightwards
    quarter_turns = np.round((rightwards - parameters[ANGLE]) / (np.pi / 2))
    return float(parameters[ANGLE] + quarter_turns * np.pi / 2)


def camera_of(
    parameters: Floats, frame: Frame, *, origin: complex, angle: float, height: float
) -> Camera:
    """The camera in a table frame, whose origin and x axis are given on `model`'s plane."""
    cos, sin = np.cos(angle), np.sin(angle)
    # The fit's normal points away from the camera, and the table frame's z towards it.
    to_table_frame = np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])
    offset_x = parameters[PRINCIPAL_X] * frame.long_side
    offset_y = parameters[PRINCIPAL_Y] * frame.long_side
    return Camera.from_axes(
        axes=(to_table_frame @ model.plane_axes(parameters)).T,
        position=to_table_frame @ [-origin.real, -origin.imag, -1] * height,
        focal=float(np.exp(parameters[LOG_FOCAL]) * frame.long_side),
        principal=(float(frame.width / 2 + offset_x), float(frame.height / 2 + offset_y)),
    )
