"""The terms for what a person marked: a rectangle's corners, its sizes, and a known distance."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.corners import MIN_POINT_DISTANCE
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.model import (
    ANGLE,
    CENTRE_X,
    CENTRE_Y,
    CLICK_SPREAD,
    CORNER_SPREAD_FACTOR,
    DISTORTION,
    LOG_ASPECT,
    LOG_HEIGHT,
    LOG_WIDTH,
    VIEW,
)
from epviewer.geometry.plane.terms import GaussianTerm, Term

TYPED_SIZE_SPREAD = 0.003  # of the logarithm of a typed size
OUTSIDE_CORNER_SPREAD = 0.01  # of a corner outside the photo, as a fraction of how far out it is

_SPAN_SPREAD = 1.5 * CLICK_SPREAD  # of the distance between two marked points
_UNIT_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


def corner_term(given: CalibrationInput) -> Term:
    """The corners are a rectangle's. They must turn clockwise on the screen."""
    frame = given.frame
    corners = model.to_image_points(given.corners, frame)
    nearest_inside = np.clip(given.corners, 0, (frame.width, frame.height))
    pixels_outside = np.linalg.norm(given.corners - nearest_inside, axis=1)
    spreads = CLICK_SPREAD + OUTSIDE_CORNER_SPREAD * pixels_outside / frame.long_side

    def errors(parameters: Floats) -> Floats:
        aspect = np.exp(parameters[..., [LOG_ASPECT]])
        rectangle = _UNIT_SQUARE.real * aspect + 1j * _UNIT_SQUARE.imag
        scale_and_rotation = np.exp(parameters[..., [LOG_WIDTH]] + 1j * parameters[..., [ANGLE]])
        on_plane = model.rectangle_centre(parameters) + rectangle * scale_and_rotation
        offsets = model.plane_to_image(parameters, on_plane) - model.undistort(parameters, corners)
        offsets /= parameters[..., [CORNER_SPREAD_FACTOR]] * spreads
        return np.concatenate([offsets.real, offsets.imag], axis=-1)

    columns = (*VIEW, DISTORTION, CENTRE_X, CENTRE_Y, ANGLE, LOG_ASPECT, LOG_WIDTH)
    return GaussianTerm(columns, errors)


def typed_size_terms(given: CalibrationInput) -> list[Term]:
    """A term for each length that was typed."""
    terms = []
    if len(given.corners) and given.width:
        terms.append(_side_term((LOG_HEIGHT, LOG_WIDTH), given.width))
    if len(given.corners) and given.length:
        terms.append(_side_term((LOG_HEIGHT, LOG_WIDTH, LOG_ASPECT), given.length))
    if given.span_length and len(given.span) == 2:
        pixels_apart = np.linalg.norm(given.span[0] - given.span[1])
        if pixels_apart >= MIN_POINT_DISTANCE:
            ends = model.to_image_points(given.span, given.frame)
            terms.append(_span_term(ends, given.span_length))
    return terms


def _side_term(columns: tuple[int, ...], metres: float) -> Term:
    """A side of the rectangle, whose logarithm in metres is the sum of these columns."""

    def errors(parameters: Floats) -> Floats:
        log_metres = parameters[..., columns].sum(axis=-1, keepdims=True)
        return np.asarray((log_metres - np.log(metres)) / TYPED_SIZE_SPREAD)

    return GaussianTerm(columns, errors)


def _span_term(ends: Floats, metres: float) -> Term:
    spread = np.hypot(TYPED_SIZE_SPREAD, _SPAN_SPREAD / np.abs(np.diff(ends)))

    def errors(parameters: Floats) -> Floats:
        log_metres = model.log_metres_between(parameters, ends)
        return np.asarray((log_metres - np.log(metres)) / spread)

    return GaussianTerm((*VIEW, DISTORTION, LOG_HEIGHT), errors)
