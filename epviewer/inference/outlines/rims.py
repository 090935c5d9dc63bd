"""Fitting a plate's whole rim to the edge of its mask, of which much may be hidden."""

from dataclasses import dataclass

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame

EDGE_POINT_COUNT = 160
MIN_EDGE_POINTS = 12
FRAME_MARGIN = 0.006  # of the photo's long side, within which an edge is the frame's
TOLERANCE = 0.008  # of the box's longest side: how far from the rim a point on it may lie
MIN_TOLERANCE = 0.002  # the same, of the photo's long side
SECTOR_COUNT = 36  # into which a rim is divided, to tell how much of it is seen
BOX_WEIGHT = 0.8  # of a rim's overlap with the detection's box, against its support
OUTSIDE_PENALTY = 0.25  # for the share of the edge that lies outside it
REFIT_COUNT = 2
MIN_AXIS_RATIO = 0.08
MAX_RADIUS = 1.5  # in longest sides of the box
# Five points of the edge give a trial rim. These say how far along the edge each lies.
TRIAL_PLACES = np.random.default_rng(0).random((160, 5))
WHOLE_RIM_SPREAD = 0.02  # of the axis ratio; it grows as less of the rim is seen
SPREAD_POWER = 2.3  # so that half a rim gives 0.1
MAX_SPREAD = 0.5
MIN_SLOPE = 1e-12  # for a point at the very centre of a rim
_SECTOR_ANGLES = (np.arange(SECTOR_COUNT) + 0.5) * 2 * np.pi / SECTOR_COUNT
_SECTOR_MIDDLES = np.array([np.cos(_SECTOR_ANGLES), np.sin(_SECTOR_ANGLES), np.ones(SECTOR_COUNT)])


@dataclass(frozen=True)
class Rim:
    """An ellipse, and how well a mask bears it out."""

    ellipse: Ellipse
    support: float  # the share of the whole rim along which the mask's edge runs
    support_in_frame: float  # the same, of the part that is in the photo
    box_overlap: float  # of that part's box with the detection's
    merit: float  # by which rims of one object are compared

    @property
    def spread(self) -> float:
        """The standard deviation of the ratio of its axes."""
        return float(min(WHOLE_RIM_SPREAD / max(self.support, 0.01) ** SPREAD_POWER, MAX_SPREAD))


def fit_rim(
    contours: list[Floats], box: Floats, frame: Frame, box_weight: float = BOX_WEIGHT
) -> Rim | None:
    """The ellipse that best follows a mask's outer edge and fills a detection's box, if any.

    With a `box_weight` of 0, the box only says how large the object roughly is.
    """
    side = float(boxes.longest_side(box))
    tolerance = max(TOLERANCE * side, MIN_TOLERANCE * frame.long_side)
    points = _edge_points(contours, frame)
    if len(points) < MIN_EDGE_POINTS or side < tolerance:
        return None
    hull = shapely.linearrings(polygons.convex_hull(points))
    outer_points = points[shapely.distance(shapely.points(points), hull) < tolerance]
    trials = _trial_rims(outer_points, side)
    if not len(trials):
        return None
    fit = _RimScorer(points, box, frame, tolerance, box_weight)
    to_photo = trials[np.argmax(fit.merits(trials))]
    try:
        for _ in range(REFIT_COUNT):
            ellipse = Ellipse.fit(points[fit.is_on_rim(to_photo[None])[0]])
            to_photo = ellipse.from_unit_circle[:2]
    except ValueError:
        return None
    return fit.describe(ellipse) if _is_plausible(ellipse.major, ellipse.minor, side) else None


def _edge_points(contours: list[Floats], frame: Frame) -> Floats:
    """Points at even steps along the contours, but for those on the photo's edge."""
    if not contours:
        return np.zeros((0, 2))
    points = np.concatenate(contours)
    points = points[_is_in_frame(points, frame)]
    return points[:: max(len(points) // EDGE_POINT_COUNT, 1)]


def _is_in_frame(points: Floats, frame: Frame) -> Bools:
    margin = FRAME_MARGIN * frame.long_side
    far_corner = np.array([frame.width, frame.height])
    return np.asarray(((points > margin) & (points < far_corner - margin)).all(axis=-1))


def _is_plausible(major: Floats | float, minor: Floats | float, side: float) -> Bools:
    return np.logical_and(minor > MIN_AXIS_RATIO * major, major < MAX_RADIUS * side)


def _trial_rims(points: Floats, side: float) -> Floats:
    """Ellipses through five of the points each, as (n, 2, 3) maps from the unit circle."""
    # One point from each fifth of the edge, or of a stretch of it, so that they lie apart.
    stretches = np.linspace(0.5, 1, len(TRIAL_PLACES))[:, None]
    places = (np.arange(5) + TRIAL_PLACES) / 5 * stretches + TRIAL_PLACES[::-1, :1]
    samples = points[(places * len(points)).astype(int) % len(points)]
    means = samples.mean(axis=1)
    x, y = np.moveaxis((samples - means[:, None]) / side, -1, 0)
    # The conic is a x^2 + 2 b x y + c y^2 + 2 d x + 2 e y = 1, since it goes round the mean.
    terms = np.stack([x * x, 2 * x * y, y * y, 2 * x, 2 * y], axis=-1)
    is_solvable = np.abs(np.linalg.det(terms)) > np.finfo(float).eps
    conics = np.linalg.solve(terms[is_solvable], np.ones(5))
    quadratics = conics[:, [[0, 1], [1, 2]]]
    eigenvalues, axes = np.linalg.eigh(quadratics)
    is_ellipse = eigenvalues[:, 0] > 0
    linears = conics[is_ellipse, 3:]
    centres = -np.linalg.solve(quadratics[is_ellipse], linears[..., None])[..., 0]
    levels = 1 - (linears * centres).sum(axis=1, keepdims=True)
    radii = side * np.sqrt(levels / eigenvalues[is_ellipse])
    centres = side * centres + means[is_solvable][is_ellipse]
    maps = np.concatenate([axes[is_ellipse] * radii[:, None], centres[..., None]], axis=2)
    return np.asarray(maps[_is_plausible(radii[:, 0], radii[:, 1], side)])


@dataclass(frozen=True, eq=False)
class _RimScorer:
    """Compares rims, as (n, 2, 3) maps from the unit circle, with a mask's edge and a box."""

    points: Floats
    box: Floats
    frame: Frame
    tolerance: float
    box_weight: float

    def is_on_rim(self, rims: Floats) -> Bools:
        distances, _ = self._locate_points(rims)
        return np.abs(distances) < self.tolerance

    def merits(self, rims: Floats) -> Floats:
        distances, on_circle = self._locate_points(rims)
        support = self._seen_sectors(distances, on_circle).mean(axis=1)
        outside_share = (distances > 2 * self.tolerance).mean(axis=1)
        agreement = self._box_overlaps(_sector_middles(rims))
        return np.asarray(support + self.box_weight * agreement - OUTSIDE_PENALTY * outside_share)

    def describe(self, ellipse: Ellipse) -> Rim:
        rims = ellipse.from_unit_circle[None, :2]
        is_seen = self._seen_sectors(*self._locate_points(rims))
        middles = _sector_middles(rims)
        in_frame_count = _is_in_frame(middles, self.frame).sum()
        return Rim(
            ellipse=ellipse,
            support=float(is_seen.mean()),
            support_in_frame=float(min(is_seen.sum() / max(in_frame_count, 1), 1)),
            box_overlap=float(self._box_overlaps(middles)[0]),
            merit=float(self.merits(rims)[0]),
        )

    def _box_overlaps(self, rim_points: Floats) -> Floats:
        rim_boxes = boxes.intersection(boxes.bounding_box(rim_points), self.frame.pixel_box)
        return boxes.iou(rim_boxes, self.box)

    def _locate_points(self, rims: Floats) -> tuple[Floats, Floats]:
        """How far outside each rim each point lies, in pixels, and where it is on the unit circle.

        The shapes are (rims, points) and (rims, 2, points). Single precision halves the time.
        """
        to_circle = np.linalg.inv(rims[..., :2]).astype(np.float32)
        offsets = self.points.T.astype(np.float32) - rims[..., 2:].astype(np.float32)
        on_circle = to_circle @ offsets
        radii = _lengths(on_circle)
        slopes = _lengths(to_circle.transpose(0, 2, 1) @ on_circle)
        return (radii - 1) * radii / np.maximum(slopes, MIN_SLOPE), on_circle

    def _seen_sectors(self, distances: Floats, on_circle: Floats) -> Bools:
        """For each rim and sector, whether a point lies on it."""
        rows, columns = np.nonzero(np.abs(distances) < self.tolerance)
        angles = np.arctan2(on_circle[rows, 1, columns], on_circle[rows, 0, columns])
        sectors = np.floor(angles / (2 * np.pi) * SECTOR_COUNT).astype(int) % SECTOR_COUNT
        is_seen = np.zeros((len(distances), SECTOR_COUNT), bool)
        is_seen[rows, sectors] = True
        return is_seen


def _sector_middles(rims: Floats) -> Floats:
    """Points (n, SECTOR_COUNT, 2) round each rim."""
    return np.asarray((rims @ _SECTOR_MIDDLES).transpose(0, 2, 1))


def _lengths(vectors: Floats) -> Floats:
    """Of vectors (n, 2, m)."""
    return np.asarray(np.sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2))
