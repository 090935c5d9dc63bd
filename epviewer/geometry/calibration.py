"""A metric homography and its camera, from corners, sizes and plates, with their uncertainty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from epviewer.geometry import plane_fit, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project, homography_between
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane_fit import LOG_ASPECT, LOG_FOCAL, LOG_HEIGHT, LOG_WIDTH, LensHypothesis

MAX_ASPECT_ERROR = 0.1  # the widest range, either way, of a reliable aspect
MAX_CHI_SQUARED = 25.0  # chi-squared
SWAPPED_ODDS = 100  # from which the length and the width are taken to be swapped
MAX_FOCAL = 6.0  # in sides of the photo. Sizes that ask for a longer lens are mistyped.
MIN_CORNER_TURN = np.radians(1)
OUTSIDE_CORNER_SPREAD = 0.01  # of a corner outside the photo, as a share of how far outside it is
MAX_PLATES = 24
FOCAL_STEP = 0.2
FOCAL_SPREAD = 0.6 * FOCAL_STEP  # so that neighbouring components overlap
LOG_FOCALS = np.arange(np.log(0.35), np.log(9), FOCAL_STEP)
# Share, the spreads of the principal point and of the distortion, and the slack of the corners.
UNCROPPED_OPTICS = (
    (0.65, 0.015, 0.04, 1),  # a whole photo, corrected by the camera
    (0.2, 0.015, 0.04, 3),  # the same, with corners that are rounded or hidden
    (0.15, 0.05, 0.25, 1),  # a crop, or a raw wide lens
)
CAMERA_RATIOS = np.array([1, 5 / 4, 4 / 3, 3 / 2, 16 / 9])
CROPPED_OPTICS = ((0.2, 0.015, 0.04, 2), (0.8, 0.07, 0.1, 1.5))  # for a photo of any other ratio
EXIF_SPREAD = 0.04
# A crop can keep tags that look sound. So these are the shares of photos with an EXIF focal length
# that are what they seem, that are cut from anywhere in a larger one, and whose tags mean nothing.
EXIF_CORRECT_SHARE = 0.75
EXIF_CROPPED_SHARE = 0.12
EXIF_WRONG_SHARE = 0.13
# Of the cropped: how many times longer the focal length is than the tags say. It is 1 where the
# tags gave the crop away, which still leaves its place open.
CROP_FACTORS = np.exp(np.arange(0, np.log(4), FOCAL_STEP))
MIN_CROP_SHIFT = 0.3  # the spread of the principal point, in sides of the photo
CROP_DISTORTION = 0.04
OUTLIER_LENS_SHARE = 0.2  # of lenses that the camera prior does not foresee

ScaleSource = Literal["sizes", "distance", "plates"]


@dataclass(frozen=True)
class LensPrior:
    focal_density: Callable[[Floats], Floats]  # in lengths of the photo's longer side
    roll_spread: float


@dataclass(frozen=True, eq=False)
class CalibrationInput:
    """In pixels and metres."""

    frame: Frame
    corners: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    length: float | None = None  # from corner 1 to 2
    width: float | None = None
    span: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    span_length: float | None = None
    plates: Sequence[tuple[Ellipse, float]] = ()  # each with how far from round it may be
    plate_diameter: float = 0.25
    focal: float | None = None  # known exactly
    principal: Floats | None = None  # known exactly
    exif_focal: float | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    """The frame is right-handed with z up. Without a scale, a rectangle has a width of 1."""

    homography: Floats  # exact at the corners
    camera: Camera  # the nearest pinhole
    focal: float
    scale_source: ScaleSource | None
    length_uncertainty: Callable[[Floats], Floats]  # 95% factors on the length between two pixels
    size: tuple[float, float] | None  # the rectangle's length and width
    aspect_range: tuple[float, float] | None
    is_mirrored: bool  # whether corner 4 lies towards negative y from corner 1
    is_inconsistent: bool  # no camera sees a rectangle of these sizes at these corners

    @property
    def is_reliable(self) -> bool:
        if self.size is None or self.aspect_range is None:
            return False
        low, high = np.divide(self.aspect_range, self.size[0] / self.size[1])
        return bool(
            low >= 1 - MAX_ASPECT_ERROR
            and high <= 1 + MAX_ASPECT_ERROR
            and not self.is_inconsistent
        )

    @property
    def corner_homography(self) -> Floats:
        """With x from corner 1 to 2 and y from 1 to 4, whichever way round they go."""
        matrix = self.homography * [1, -1 if self.is_mirrored else 1, 1]
        return np.asarray(matrix / matrix[2, 2])

    def recentred(self, centre: Floats, angle: float) -> "Calibration":
        """With the origin at `centre`, and the x axis turned by `angle`."""
        placement = Ellipse(centre[0], centre[1], 1, 1, angle).from_unit_circle
        x, y, _ = np.linalg.solve(placement, [*self.camera.position[:2], 1]).tolist()
        position = x, y, self.camera.position[2]
        camera = replace(self.camera, position=position, yaw=self.camera.yaw - angle)
        return replace(self, homography=self.homography @ placement, camera=camera)


def check_corners(corners: Floats) -> None:
    """Raises ValueError, with the cause, unless a camera could see a rectangle there."""
    if corners.shape != (4, 2) or not (np.abs(corners) < 1e7).all():
        raise ValueError("a rectangle needs four corners, each of two finite numbers")
    edges = np.diff(corners @ [1, 1j], append=corners[0] @ [1, 1j])
    if np.abs(edges).min() < 1:
        raise ValueError("two corners are at the same place")
    turns = np.sin(np.angle(np.roll(edges, -1) / edges))
    if np.abs(turns).min() < MIN_CORNER_TURN:
        raise ValueError("three corners lie on one line")
    if (turns > 0).sum() == 2:
        raise ValueError("the sides cross; give the corners in order round the rectangle")
    if (turns > 0).sum() % 2:
        raise ValueError("one corner lies inside the other three, so this is no rectangle")


def calibrate(marks: CalibrationInput, prior: LensPrior) -> Calibration:
    """Raises ValueError, with the cause, if the marks give no plane."""
    has_corners = len(marks.corners) > 0
    if has_corners:
        check_corners(marks.corners)
    elif not marks.plates:
        raise ValueError("mark four corners, or label a round plate that is wholly in view")
    # Corners that turn anticlockwise on the screen are right-handed. The fit wants the others.
    mirrored = has_corners and polygons.signed_area(marks.corners) > 0
    clockwise = marks.corners if mirrored else marks.corners[::-1]
    observed = _observed(marks, clockwise)
    lenses = _lenses(marks, prior)
    posterior = plane_fit.fit_plane(observed, lenses, prior.roll_spread)
    contradicted = posterior.chi_squared.min() > MAX_CHI_SQUARED + 12 * len(observed.rims)

    aspects = np.exp(posterior.estimate([LOG_ASPECT]))
    if marks.length and marks.width:
        aspects[:] = marks.length / marks.width
        swapped = replace(observed, length=marks.width, width=marks.length)
        rival = plane_fit.fit_plane(swapped, lenses, prior.roll_spread)
        contradicted |= rival.log_evidence > posterior.log_evidence + np.log(SWAPPED_ODDS)
    log_focal = posterior.estimate([LOG_FOCAL])[1]
    contradicted |= log_focal > np.log(MAX_FOCAL) and not (marks.focal or marks.exif_focal)
    typical = (LOG_ASPECT, np.log(aspects[1])) if has_corners else (LOG_FOCAL, log_focal)
    best = posterior.likeliest_component(*typical)
    x = plane_fit.fit_pinhole(observed, posterior.means[best], np.log(aspects[1]))

    # First in a unit that the marks fix: the rectangle's width, or else the camera's height.
    camera = _camera(x, marks.frame, observed)
    homography = camera.homography()
    if has_corners:
        homography = homography_between(polygons.rectangle(aspects[1], 1), clockwise[::-1])
    units = np.exp(posterior.estimate([LOG_HEIGHT, LOG_WIDTH][: 1 + has_corners]))
    scale, unit = _scale(marks, homography, aspects[1], units[1])
    east, north, up = (unit * value for value in camera.position)
    return Calibration(
        homography * [1 / unit, 1 / unit, 1],
        replace(camera, position=(east, north, up)),
        marks.focal or float(np.exp(log_focal) * marks.frame.long_side),
        scale,
        lambda ends: posterior.length_range(_centred(ends, marks.frame)),
        (float(aspects[1] * unit), unit) if has_corners else None,
        (float(aspects[0]), float(aspects[2])) if has_corners else None,
        mirrored,
        bool(has_corners and contradicted),
    )


def _observed(marks: CalibrationInput, clockwise: Floats) -> plane_fit.PlaneObservations:
    frame = marks.frame
    plates = sorted(marks.plates, key=lambda plate: (plate[1], -plate[0].minor))[:MAX_PLATES]
    rims = np.reshape(
        [e.rim_points(plane_fit.RIM_POINTS) for e, _ in plates], (-1, plane_fit.RIM_POINTS, 2)
    )
    outside = clockwise - np.clip(clockwise, 0, (frame.width, frame.height))
    blur = plane_fit.CLICK_SPREAD * frame.long_side / 2
    has_span = len(marks.span) == 2 and np.linalg.norm(marks.span[0] - marks.span[1]) >= 1
    return plane_fit.PlaneObservations(
        _centred(clockwise, frame),
        plane_fit.CLICK_SPREAD
        + OUTSIDE_CORNER_SPREAD * np.linalg.norm(outside, axis=1) / frame.long_side,
        _centred(rims, frame),
        np.array([np.hypot(spread, blur / ellipse.minor) for ellipse, spread in plates]),
        marks.plate_diameter,
        marks.length,
        marks.width,
        _centred(marks.span, frame),
        marks.span_length if has_span else None,
    )


def _lenses(marks: CalibrationInput, prior: LensPrior) -> list[LensHypothesis]:
    side = marks.frame.long_side
    if marks.focal:
        focals = [(1.0, np.log(marks.focal / side), 1e-3)]
    else:
        foreseen = prior.focal_density(np.exp(LOG_FOCALS)) * np.exp(LOG_FOCALS)
        weights = (1 - OUTLIER_LENS_SHARE) * foreseen / foreseen.sum() + OUTLIER_LENS_SHARE / len(
            LOG_FOCALS
        )
        if marks.exif_focal:
            weights *= EXIF_WRONG_SHARE
        focals = [(w, f, FOCAL_SPREAD) for w, f in zip(weights, LOG_FOCALS, strict=True)]
        if marks.exif_focal:
            focals.append((EXIF_CORRECT_SHARE, np.log(marks.exif_focal / side), EXIF_SPREAD))
    ratio = side / min(marks.frame.width, marks.frame.height)
    whole = np.abs(ratio / CAMERA_RATIOS - 1).min() < 0.01
    known = marks.principal is not None
    centre = 0j if marks.principal is None else complex(_centred(marks.principal, marks.frame))
    lenses = [
        LensHypothesis(
            weight * share, log_focal, spread, centre, 1e-4 if known else off_centre, *rest
        )
        for weight, log_focal, spread in focals
        for share, off_centre, *rest in (UNCROPPED_OPTICS if whole else CROPPED_OPTICS)
    ]
    if marks.exif_focal and not marks.focal and not known:
        lenses += _cropped_lenses(marks.exif_focal / side)
    return lenses


def _cropped_lenses(exif_focal: float) -> list[LensHypothesis]:
    """Where the corners contradict EXIF, a crop is the likely cause, and it moves the centre."""
    return [
        LensHypothesis(
            weight=EXIF_CROPPED_SHARE / len(CROP_FACTORS),
            log_focal=np.log(exif_focal * factor),
            focal_spread=FOCAL_SPREAD,
            principal=0j,
            # The spread of a place that is uniform over the room that the crop leaves.
            principal_spread=max((factor - 1) / np.sqrt(12), MIN_CROP_SHIFT),
            distortion_spread=CROP_DISTORTION,
            corner_spread_factor=1,
        )
        for factor in CROP_FACTORS
    ]


def _centred(pixels: Floats, frame: Frame) -> Floats:
    return np.asarray((pixels - (frame.width / 2, frame.height / 2)) @ [1, 1j] / frame.long_side)


def _camera(x: Floats, frame: Frame, observed: plane_fit.PlaneObservations) -> Camera:
    """The origin is at the rectangle's centre, or among the plates."""
    if len(observed.corners):
        centre = plane_fit.rectangle_centre(x)[0]
        angle = x[plane_fit.ANGLE]
        height = np.exp(-x[LOG_WIDTH])
    else:
        centre = plane_fit.image_to_plane(x, observed.rims.ravel()).mean()
        angle = 0.0
        height = 1.0
    cos, sin = np.cos(angle), np.sin(angle)
    upright = np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])
    position = upright @ [-centre.real, -centre.imag, -1] * height
    across, down = x[[plane_fit.PRINCIPAL_X, plane_fit.PRINCIPAL_Y]] * frame.long_side
    principal = float(frame.width / 2 + across), float(frame.height / 2 + down)
    focal = float(np.exp(x[LOG_FOCAL]) * frame.long_side)
    return Camera.from_axes((upright @ plane_fit.plane_axes(x)).T, position, focal, principal)


def _scale(
    marks: CalibrationInput, homography: Floats, aspect: float, by_plates: float
) -> tuple[ScaleSource | None, float]:
    """The best source of scale, and the metres in one unit. What was typed comes out exactly."""
    if len(marks.corners) and (width := marks.width or (marks.length or 0) / aspect):
        return "sizes", float(width)
    if marks.span_length and len(marks.span) == 2:
        apart = np.linalg.norm(np.diff(back_project(homography, marks.span), axis=0))
        if not apart > 0:
            raise ValueError("the known distance needs two different points on the table's plane")
        return "distance", float(marks.span_length / apart)
    return ("plates", float(by_plates)) if marks.plates else (None, 1.0)
