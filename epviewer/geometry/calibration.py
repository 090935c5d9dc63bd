"""A metric homography and its camera, from corners, sizes and plates, with their uncertainty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from epviewer.geometry import plane_model, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project, homography_between
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.lenses import LensPrior, lens_hypotheses
from epviewer.geometry.plane_fit import PlanePosterior, fit_pinhole, fit_plane
from epviewer.geometry.plane_model import (
    LOG_ASPECT,
    LOG_FOCAL,
    LOG_HEIGHT,
    LOG_WIDTH,
    PlaneObservations,
)

MAX_ASPECT_ERROR = 0.1  # the widest range, either way, of a reliable aspect
MAX_CHI_SQUARED = 25.0  # of a consistent fit
MAX_CHI_SQUARED_PER_PLATE = 12  # on top of that
SWAPPED_ODDS = 100  # from which the length and the width are taken to be swapped
MAX_FOCAL = 6.0  # in sides of the photo. Sizes that ask for a longer lens are mistyped.
MIN_CORNER_TURN = np.radians(1)
OUTSIDE_CORNER_SPREAD = 0.01  # of a corner outside the photo, as a fraction of how far out it is
MAX_PLATES = 24
_MAX_COORDINATE = 1e7  # pixels
_MIN_POINT_DISTANCE = 1  # pixels: two points that are closer count as one

ScaleSource = Literal["sizes", "distance", "plates"]


@dataclass(frozen=True, eq=False)
class CalibrationInput:
    """All that is known of a photo's plane and lens. Points are in pixels, and sizes in metres."""

    frame: Frame
    corners: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # of a rectangle, or none
    length: float | None = None  # from corner 1 to 2
    width: float | None = None
    span: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # two points, or none
    span_length: float | None = None  # between them
    plates: Sequence[tuple[Ellipse, float]] = ()  # each with how far from round it may be
    plate_diameter: float = 0.25
    focal: float | None = None  # in pixels, known exactly
    principal: Floats | None = None  # known exactly
    exif_focal: float | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    """A photo's plane and camera, and how far they can be trusted.

    The table frame is right-handed with z up. Without a scale, a rectangle has a width of 1.
    """

    homography: Floats  # from the plane to pixels, exact at the corners
    camera: Camera  # the nearest pinhole
    focal: float  # pixels
    scale_source: ScaleSource | None
    length_uncertainty: Callable[[Floats], Floats]  # 95% factors on the length between two pixels
    size: tuple[float, float] | None  # the rectangle's length and width
    aspect_range: tuple[float, float] | None  # of length over width, at 95%
    is_mirrored: bool  # whether corner 4 lies towards negative y from corner 1
    is_inconsistent: bool  # no camera sees a rectangle of these sizes at these corners

    @property
    def is_reliable(self) -> bool:
        """Whether it has a rectangle whose proportions are known to within MAX_ASPECT_ERROR."""
        if self.size is None or self.aspect_range is None or self.is_inconsistent:
            return False
        length, width = self.size
        low, high = np.divide(self.aspect_range, length / width)
        return bool(low >= 1 - MAX_ASPECT_ERROR and high <= 1 + MAX_ASPECT_ERROR)

    @property
    def corner_homography(self) -> Floats:
        """The homography with x from corner 1 to 2 and y from 1 to 4, whichever way they go."""
        y_sign = -1 if self.is_mirrored else 1
        matrix = self.homography * [1, y_sign, 1]
        return np.asarray(matrix / matrix[2, 2])

    def recentred(self, centre: Floats, angle: float) -> "Calibration":
        """A copy with the origin at `centre`, and the x axis turned by `angle` radians."""
        new_to_old = Ellipse(
            x=centre[0], y=centre[1], major=1, minor=1, angle=angle
        ).from_unit_circle
        old_x, old_y, height = self.camera.position
        x, y, _ = np.linalg.solve(new_to_old, [old_x, old_y, 1]).tolist()
        camera = replace(self.camera, position=(x, y, height), yaw=self.camera.yaw - angle)
        return replace(self, homography=self.homography @ new_to_old, camera=camera)


def check_corners(corners: Floats) -> None:
    """Raise ValueError, with the cause, unless a camera could see a rectangle at these pixels."""
    if corners.shape != (4, 2) or not (np.abs(corners) < _MAX_COORDINATE).all():
        raise ValueError("a rectangle needs four corners, each of two finite numbers")
    points = corners @ [1, 1j]
    edges = np.roll(points, -1) - points
    if np.abs(edges).min() < _MIN_POINT_DISTANCE:
        raise ValueError("two corners are at the same place")
    turn_sines = np.sin(np.angle(np.roll(edges, -1) / edges))
    if np.abs(turn_sines).min() < MIN_CORNER_TURN:
        raise ValueError("three corners lie on one line")
    positive_turn_count = (turn_sines > 0).sum()
    if positive_turn_count == 2:
        raise ValueError("the sides cross; give the corners in order round the rectangle")
    if positive_turn_count in (1, 3):
        raise ValueError("one corner lies inside the other three, so this is no rectangle")


def calibrate(given: CalibrationInput, prior: LensPrior) -> Calibration:
    """Estimate the plane and the camera. Raises ValueError, with the cause, if there is none."""
    frame = given.frame
    has_corners = len(given.corners) > 0
    if has_corners:
        check_corners(given.corners)
    elif not given.plates:
        raise ValueError("mark four corners, or label a round plate that is wholly in view")
    # Corners that turn anticlockwise on the screen are right-handed. The fit wants the others.
    is_mirrored = has_corners and polygons.signed_area(given.corners) > 0
    clockwise = given.corners if is_mirrored else given.corners[::-1]
    observed = _observations(given, clockwise)
    posterior, is_inconsistent = _fit_and_check(given, observed, prior)

    if given.length and given.width:
        min_aspect = aspect = max_aspect = given.length / given.width
    else:
        min_aspect, aspect, max_aspect = np.exp(posterior.estimate([LOG_ASPECT]))
    _, log_focal, _ = posterior.estimate([LOG_FOCAL])
    if has_corners:
        component = posterior.likeliest_component(LOG_ASPECT, np.log(aspect))
    else:
        component = posterior.likeliest_component(LOG_FOCAL, log_focal)
    parameters = fit_pinhole(observed, posterior.means[component], np.log(aspect))

    # First in a unit that the points fix: the rectangle's width, or else the camera's height.
    camera = _camera(parameters, frame, observed)
    if has_corners:
        homography = homography_between(polygons.rectangle(aspect, 1), clockwise[::-1])
        _, fitted_unit, _ = np.exp(posterior.estimate([LOG_HEIGHT, LOG_WIDTH]))
    else:
        homography = camera.homography()
        _, fitted_unit, _ = np.exp(posterior.estimate([LOG_HEIGHT]))
    scale_source, unit = _metres_per_unit(given, homography, aspect, fitted_unit)
    x, y, height = (unit * coordinate for coordinate in camera.position)
    return Calibration(
        homography=homography * [1 / unit, 1 / unit, 1],
        camera=replace(camera, position=(x, y, height)),
        focal=given.focal or float(np.exp(log_focal) * frame.long_side),
        scale_source=scale_source,
        length_uncertainty=lambda ends: posterior.length_range(_to_image_points(ends, frame)),
        size=(float(aspect * unit), unit) if has_corners else None,
        aspect_range=(float(min_aspect), float(max_aspect)) if has_corners else None,
        is_mirrored=is_mirrored,
        is_inconsistent=has_corners and is_inconsistent,
    )


def _fit_and_check(
    given: CalibrationInput, observed: PlaneObservations, prior: LensPrior
) -> tuple[PlanePosterior, bool]:
    """The posterior, and whether the input looks mistaken."""
    principal = None
    if given.principal is not None:
        principal = complex(_to_image_points(given.principal, given.frame))
    lenses = lens_hypotheses(
        given.frame,
        prior,
        known_focal=given.focal,
        known_principal=principal,
        exif_focal=given.exif_focal,
    )
    posterior = fit_plane(observed, lenses, prior.roll_spread)

    max_chi_squared = MAX_CHI_SQUARED + MAX_CHI_SQUARED_PER_PLATE * len(observed.rims)
    if posterior.chi_squared.min() > max_chi_squared:
        return posterior, True
    if given.length and given.width:
        swapped = replace(observed, length=given.width, width=given.length)
        swapped_log_evidence = fit_plane(swapped, lenses, prior.roll_spread).log_evidence
        if swapped_log_evidence > posterior.log_evidence + np.log(SWAPPED_ODDS):
            return posterior, True
    if given.focal or given.exif_focal:
        return posterior, False
    _, log_focal, _ = posterior.estimate([LOG_FOCAL])
    return posterior, bool(log_focal > np.log(MAX_FOCAL))


def _observations(given: CalibrationInput, clockwise_corners: Floats) -> PlaneObservations:
    """The input in `plane_model`'s units, with a spread for each corner and plate."""
    frame = given.frame
    nearest_inside = np.clip(clockwise_corners, 0, (frame.width, frame.height))
    pixels_outside = np.linalg.norm(clockwise_corners - nearest_inside, axis=1)
    outside_spreads = OUTSIDE_CORNER_SPREAD * pixels_outside / frame.long_side

    # The best plates are those most surely round, and then the largest.
    plates = sorted(given.plates, key=lambda plate: (plate[1], -plate[0].minor))[:MAX_PLATES]
    rims = [ellipse.rim_points(plane_model.RIM_POINTS) for ellipse, _ in plates]
    radius_spread = plane_model.CLICK_SPREAD * frame.long_side / 2  # pixels
    rim_spreads = [np.hypot(spread, radius_spread / ellipse.minor) for ellipse, spread in plates]

    span = given.span
    has_span = len(span) == 2 and np.linalg.norm(span[0] - span[1]) >= _MIN_POINT_DISTANCE
    return PlaneObservations(
        corners=_to_image_points(clockwise_corners, frame),
        corner_spreads=plane_model.CLICK_SPREAD + outside_spreads,
        rims=_to_image_points(np.reshape(rims, (-1, plane_model.RIM_POINTS, 2)), frame),
        rim_spreads=np.array(rim_spreads),
        plate_diameter=given.plate_diameter,
        length=given.length,
        width=given.width,
        span=_to_image_points(span, frame),
        span_length=given.span_length if has_span else None,
    )


def _to_image_points(pixels: Floats, frame: Frame) -> Floats:
    """Pixels (..., 2) as complex numbers, from the photo's centre in lengths of its longer side."""
    return np.asarray((pixels - (frame.width / 2, frame.height / 2)) @ [1, 1j] / frame.long_side)


def _camera(parameters: Floats, frame: Frame, observed: PlaneObservations) -> Camera:
    """The fitted camera, with the origin at the rectangle's centre, or else among the plates."""
    if len(observed.corners):
        centre = plane_model.rectangle_centre(parameters)[0]
        angle = parameters[plane_model.ANGLE]
        height = np.exp(-parameters[LOG_WIDTH])
    else:
        centre = plane_model.image_to_plane(parameters, observed.rims.ravel()).mean()
        angle = 0.0
        height = 1.0
    cos, sin = np.cos(angle), np.sin(angle)
    # The fit's normal points away from the camera, and the table frame's z towards it.
    to_table_frame = np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])
    offset_x = parameters[plane_model.PRINCIPAL_X] * frame.long_side
    offset_y = parameters[plane_model.PRINCIPAL_Y] * frame.long_side
    return Camera.from_axes(
        axes=(to_table_frame @ plane_model.plane_axes(parameters)).T,
        position=to_table_frame @ [-centre.real, -centre.imag, -1] * height,
        focal=float(np.exp(parameters[LOG_FOCAL]) * frame.long_side),
        principal=(float(frame.width / 2 + offset_x), float(frame.height / 2 + offset_y)),
    )


def _metres_per_unit(
    given: CalibrationInput, homography: Floats, aspect: float, by_plates: float
) -> tuple[ScaleSource | None, float]:
    """The best source of scale, and the metres in one unit. What was typed comes out exactly."""
    if len(given.corners):
        if given.width:
            return "sizes", float(given.width)
        if given.length:
            return "sizes", float(given.length / aspect)
    if given.span_length and len(given.span) == 2:
        distance = np.linalg.norm(np.diff(back_project(homography, given.span), axis=0))
        if not distance > 0:  # it is NaN above the horizon
            raise ValueError("the known distance needs two different points on the table's plane")
        return "distance", float(given.span_length / distance)
    if given.plates:
        return "plates", float(by_plates)
    return None, 1.0
