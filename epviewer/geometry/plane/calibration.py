"""A metric homography and its camera, from any evidence, with their uncertainty."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project, homography_between, plane_motion
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import fitting, model, summary
from epviewer.geometry.plane.corners import check_corners
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.lenses import LensPrior
from epviewer.geometry.plane.likelihood import Likelihood, build_likelihood
from epviewer.geometry.plane.model import ANGLE, LOG_ASPECT, LOG_FOCAL, LOG_HEIGHT, LOG_WIDTH
from epviewer.geometry.plane.posterior import PlanePosterior

MAX_PROPORTION_ERROR = 0.1  # either way, of a reliable calibration
MISLEADING_LINES_SHARE = 0.2  # of the photos with marked corners
_AXIS_STEP = 0.01  # of the camera's height: far enough along the x axis to mark its direction

# With none of them the scale is that of a camera at the usual height, or the rectangle's width.
ScaleSource = Literal["sizes", "distance", "plates", "objects"]


@dataclass(frozen=True, eq=False)
class Calibration:
    """A photo's plane and camera, and how far they can be trusted.

    The table frame is right-handed with z up. Without a scale, a marked rectangle has a width of 1.
    """

    homography: Floats  # from the plane to pixels, exact at the corners
    camera: Camera  # the nearest pinhole
    focal: float  # pixels
    scale_source: ScaleSource | None
    plate_count: int  # that took part
    proportion_error: float  # how far off proportions on the table may be, as a fraction
    frame: Frame
    posterior: PlanePosterior
    parameters: Floats  # of `model`, for the camera
    anchor: Floats  # the pixel in the middle of what was measured

    # Of a marked rectangle.
    size: tuple[float, float] | None = None  # its length and width
    aspect_range: tuple[float, float] | None = None  # of length over width, at 95%
    is_mirrored: bool = False  # whether corner 4 lies towards negative y from corner 1
    is_inconsistent: bool = False  # no camera sees a rectangle of these sizes at these corners

    @property
    def is_reliable(self) -> bool:
        """Whether proportions on the table are known to within MAX_PROPORTION_ERROR."""
        return self.proportion_error <= MAX_PROPORTION_ERROR and not self.is_inconsistent

    @property
    def corner_homography(self) -> Floats:
        """The homography with x from corner 1 to 2 and y from 1 to 4, whichever way they go."""
        y_sign = -1 if self.is_mirrored else 1
        matrix = self.homography * [1, y_sign, 1]
        return np.asarray(matrix / matrix[2, 2])

    def length_uncertainty(self, ends: Floats) -> Floats:
        """The 95% range of the length between two pixels, as two factors on the homography's."""
        points = model.to_image_points(ends, self.frame)
        return self.posterior.length_range(points, None if self.size else self.parameters)

    def recentred(self, centre: Floats, angle: float) -> "Calibration":
        """A copy with the origin at `centre`, and the x axis turned by `angle` radians."""
        return replace(
            self,
            homography=self.homography @ plane_motion(centre, angle),
            camera=self.camera.recentred(centre, angle),
        )

    def rescaled(self, factor: float) -> "Calibration":
        """A copy in which all lengths on the plane are `factor` times as long."""
        size = (factor * self.size[0], factor * self.size[1]) if self.size else None
        return replace(
            self,
            homography=self.homography * [1 / factor, 1 / factor, 1],
            camera=_scaled(self.camera, factor),
            size=size,
        )

    def draw_cameras(self, rng: np.random.Generator, count: int) -> list[Camera]:
        """Cameras drawn from the posterior, in metres.

        All see the same point of the table at `anchor`, and the x axis run the same way from it.
        """
        place = back_project(self.homography, self.anchor)
        along_x = self.homography @ [place[0] + _AXIS_STEP * self.camera.position[2], place[1], 1]
        marks = model.to_image_points(np.array([self.anchor, along_x[:2] / along_x[2]]), self.frame)
        cameras = []
        for parameters in self.posterior.draw(rng, count):
            origin, towards_x = model.image_to_plane(parameters, marks)
            camera = summary.camera_of(
                parameters,
                self.frame,
                origin=origin,
                angle=float(np.angle(towards_x - origin)),
                height=float(np.exp(parameters[LOG_HEIGHT])),
            )
            x, y, height = camera.position
            cameras.append(replace(camera, position=(x + place[0], y + place[1], height)))
        return cameras


def calibrate(given: CalibrationInput, prior: LensPrior) -> Calibration:
    """Estimate the plane and the camera. With no evidence, that is a typical view, unreliable.

    Raises ValueError, with the cause, if what a person marked is impossible.
    """
    likelihood = build_likelihood(given)
    if len(given.corners):
        return _calibrate_rectangle(given, likelihood, prior)

    posterior = fitting.fit_without_corners(given, likelihood, prior)
    region = summary.measured_region(given)
    parameters = summary.central_estimate(posterior, model.to_image_points(region, given.frame))
    region = summary.below_horizon(region, parameters, given.frame)
    points = model.to_image_points(region, given.frame)
    camera = summary.camera_of(
        parameters,
        given.frame,
        origin=model.image_to_plane(parameters, points.mean(keepdims=True))[0],
        angle=summary.x_direction(parameters, points.mean(), likelihood),
        height=1.0,
    )
    fitted_height = float(np.exp(parameters[LOG_HEIGHT]))
    scale_source, height = _metres_per_unit(given, likelihood, camera.homography(), fitted_height)
    camera = _scaled(camera, height)
    return Calibration(
        homography=camera.homography(),
        camera=camera,
        focal=camera.focal,
        scale_source=scale_source,
        plate_count=likelihood.plate_count,
        proportion_error=summary.proportion_error(posterior, parameters, points),
        frame=given.frame,
        posterior=posterior,
        parameters=parameters,
        anchor=region.mean(axis=0),
    )


def _calibrate_rectangle(
    given: CalibrationInput, likelihood: Likelihood, prior: LensPrior
) -> Calibration:
    """The calibration whose homography passes exactly through the marked corners."""
    check_corners(given.corners)
    # Corners that turn anticlockwise on the screen are right-handed. The fit wants the others.
    is_mirrored = bool(polygons.signed_area(given.corners) > 0)
    if not is_mirrored:
        given = replace(given, corners=given.corners[::-1])
    posterior, is_inconsistent = _rectangle_posterior(given, likelihood, prior)

    if given.length and given.width:
        min_aspect = aspect = max_aspect = given.length / given.width
    else:
        min_aspect, aspect, max_aspect = np.exp(posterior.estimate([LOG_ASPECT]))
    component = posterior.likeliest_component(LOG_ASPECT, np.log(aspect))
    parameters = fitting.fit_pinhole(given, posterior.means[component], np.log(aspect))

    # First in a unit that the corners fix: the rectangle's width.
    homography = homography_between(polygons.rectangle(aspect, 1), given.corners[::-1])
    camera = summary.camera_of(
        parameters,
        given.frame,
        origin=model.rectangle_centre(parameters)[0],
        angle=parameters[ANGLE],
        height=np.exp(-parameters[LOG_WIDTH]),
    )
    scale_source: ScaleSource | None = "sizes"
    if given.width:
        width = float(given.width)
    elif given.length:
        width = float(given.length / aspect)
    else:
        _, log_width, _ = posterior.estimate([LOG_HEIGHT, LOG_WIDTH])
        fitted_width = float(np.exp(log_width)) if likelihood.sizes else 1.0
        scale_source, width = _metres_per_unit(given, likelihood, homography, fitted_width)

    _, log_focal, _ = posterior.estimate([LOG_FOCAL])
    return Calibration(
        homography=homography * [1 / width, 1 / width, 1],
        camera=_scaled(camera, width),
        focal=given.focal or float(np.exp(log_focal) * given.frame.long_side),
        scale_source=scale_source,
        plate_count=likelihood.plate_count,
        proportion_error=float(max(max_aspect / aspect - 1, 1 - min_aspect / aspect)),
        frame=given.frame,
        posterior=posterior,
        parameters=parameters,
        anchor=given.corners.mean(axis=0),
        size=(float(aspect * width), width),
        aspect_range=(float(min_aspect), float(max_aspect)),
        is_mirrored=is_mirrored,
        is_inconsistent=is_inconsistent,
    )


def _rectangle_posterior(
    given: CalibrationInput, likelihood: Likelihood, prior: LensPrior
) -> tuple[PlanePosterior, bool]:
    """The posterior, and whether the marks look mistaken. Lines only settle what is left open.

    A marked rectangle need not be level, and then the room's lines mislead.
    """
    without_lines = replace(likelihood, lines=None)
    posterior, is_inconsistent = fitting.fit_with_corners(given, without_lines, prior)
    low, middle, _ = posterior.estimate([LOG_ASPECT])
    if not likelihood.lines or is_inconsistent or np.expm1(middle - low) <= MAX_PROPORTION_ERROR:
        return posterior, is_inconsistent
    with_lines, _ = fitting.fit_with_corners(given, likelihood, prior)
    return with_lines.mixed_with(posterior, MISLEADING_LINES_SHARE), False


def _metres_per_unit(
    given: CalibrationInput, likelihood: Likelihood, homography: Floats, fitted: float
) -> tuple[ScaleSource | None, float]:
    """The source of scale, and the metres in the homography's unit. A typed distance is exact."""
    if given.span_length and len(given.span) == 2:
        distance = np.linalg.norm(np.diff(back_project(homography, given.span), axis=0))
        if not distance > 0:  # it is NaN above the horizon
            raise ValueError("the known distance needs two different points on the table's plane")
        return "distance", float(given.span_length / distance)
    if likelihood.plate_count:
        return "plates", fitted
    return "objects" if likelihood.other_count else None, fitted


def _scaled(camera: Camera, factor: float) -> Camera:
    x, y, height = (factor * coordinate for coordinate in camera.position)
    return replace(camera, position=(x, y, height))
