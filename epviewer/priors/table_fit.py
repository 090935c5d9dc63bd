"""A photo's table in metres, from its plane annotation, its shapes and the priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.calibration import Calibration, CalibrationInput, calibrate
from epviewer.geometry.camera import back_project, homography_between, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.parameters import PriorParameters
from epviewer.records.labels import (
    Category,
    Label,
    PlaneAnnotation,
    Shape,
    ShapeKind,
    category_indices,
    label_key,
)
from epviewer.records.table import KnownTable

# How far from round a plate may look once rectified. A box says little of its ellipse.
ROUNDNESS_SPREADS = {ShapeKind.ELLIPSE: 0.025, ShapeKind.POLYGON: 0.035, ShapeKind.BOX: 0.15}
MIN_ELLIPSE_IOU = 0.92  # intersection over union of an outline and the ellipse fitted to it
BORDER_MARGIN = 0.004  # of the longer side: a shape this near the photo's edge is truncated by it
DEFAULT_TABLE_SIDE = 2.0  # metres that a table is given when nothing marks its edges
# Of a table that a pursuit can use.
MIN_TABLE_SIDE = 0.25  # metres
MAX_TABLE_AREA = 16.0  # square metres
_MAX_TABLE_ASPECT = 10
# How many times larger or smaller a table may be. One clear plate leaves about 1.45.
MAX_SIZE_UNCERTAINTY = 2.0

_MIN_PLATE_PIXELS = 4
# Where there is no scale: the metres that a table is taken to measure, and, if its edges are
# unknown too, its side in lengths of the marked rectangle.
_TYPICAL_TABLE_SIDE = 1.3
_UNSCALED_TABLE_SIDE = 4
_NEGLIGIBLE = 1e-9  # a length or an area on the plane


@dataclass(frozen=True, eq=False)
class TableFit:
    """A photo's calibration, and the table's top on its plane."""

    calibration: Calibration  # with its origin at the centre of `table_shape`
    table_shape: TableShape
    has_known_edges: bool  # or `table_shape` is a guess
    plate_count: int  # that took part
    corners: Floats  # in pixels, of the rectangle that it came from, if any

    def with_corners(self, corners: Floats) -> "TableFit | None":
        """A quick substitute for a new fit after the corners have moved. None if it has none.

        The sizes and the camera stay, and the homography is new.
        """
        if len(self.corners) != 4:
            return None
        corners_on_plane = back_project(self.calibration.homography, self.corners)
        homography = homography_between(corners_on_plane, corners)
        calibration = replace(self.calibration, homography=homography)
        return replace(self, calibration=calibration, corners=corners)

    @cached_property
    def size_range(self) -> Floats:
        """The 95% range of the table's size, as two factors."""
        diagonal = polygons.rectangle(self.table_shape.length, self.table_shape.width)[::2]
        middle_third = project_points(self.calibration.homography, diagonal / 3)
        return self.calibration.length_uncertainty(middle_third)

    @property
    def is_size_uncertain(self) -> bool:
        """Whether its edges are marked, but its size in metres is little more than a guess."""
        if not (self.has_known_edges and self.calibration.scale_source):
            return False
        low, high = self.size_range
        return bool(low < 1 / MAX_SIZE_UNCERTAINTY or high > MAX_SIZE_UNCERTAINTY)

    @property
    def is_outline_unreliable(self) -> bool:
        """Whether the plane is uncertain and has no corners to hold it.

        That bends the outline too, and leaves objects outside it.
        """
        return not len(self.corners) and self.is_size_uncertain

    @property
    def known_table(self) -> KnownTable | None:
        """The table for a pursuit. None if there is too little to go on, or it is no table."""
        length, width = self.table_shape.length, self.table_shape.width
        is_metric = self.calibration.scale_source is not None
        if is_metric:
            is_usable = (
                min(length, width) >= MIN_TABLE_SIDE and self.table_shape.area <= MAX_TABLE_AREA
            )
        else:
            is_usable = (
                self.has_known_edges and 1 / _MAX_TABLE_ASPECT < length / width < _MAX_TABLE_ASPECT
            )
        if not is_usable or self.calibration.is_inconsistent:
            return None
        return KnownTable(top=self.table_shape, camera=self.calibration.camera, metric=is_metric)


class _PlacedTable(NamedTuple):
    table_shape: TableShape
    centre: Floats  # on the plane
    angle: float  # the direction of its length


def fit_table(
    plane: PlaneAnnotation,
    shapes: Sequence[Shape],
    frame: Frame,
    exif_focal: float | None,
    priors: PriorParameters,
) -> TableFit:
    """Calibrate a photo, and find its table's top on the plane.

    The top comes from the marked corners, or else from a table's outline, or else is a guess.
    Raises ValueError, with the cause, if the annotation and the plates give no plane.
    """
    certain_shapes = calibration_shapes(shapes, priors)
    plates = _whole_plates(certain_shapes, frame, priors) if plane.plate_diameter else []
    given = CalibrationInput(
        frame=frame,
        corners=np.reshape(plane.corners, (-1, 2)),
        length=plane.length,
        width=plane.width,
        span=np.reshape(plane.span, (-1, 2)),
        span_length=plane.span_length,
        plates=plates,
        plate_diameter=plane.plate_diameter or 1,
        exif_focal=exif_focal,
    )
    calibration = calibrate(given, priors.camera.lens_prior)

    has_known_edges = True
    if calibration.size and plane.is_table:
        length, width = calibration.size
        table_shape = TableShape(length, width)
    elif table := _outlined_table(certain_shapes, calibration, frame, plane.round, priors):
        table_shape = table.table_shape
        calibration = calibration.recentred(table.centre, table.angle)
    else:
        has_known_edges = False
        table_shape = _guessed_table(calibration, plane.round)
    return TableFit(
        calibration=calibration,
        table_shape=table_shape,
        has_known_edges=has_known_edges,
        plate_count=len(plates),
        corners=given.corners,
    )


def calibration_warning(
    calibration: Calibration, length: float | None, width: float | None
) -> str | None:
    """What the user should supply or correct, given the sizes that they typed."""
    if calibration.is_inconsistent:
        if length and width:
            return "these sizes do not fit these corners; are they swapped, or in another unit?"
        return "no ordinary camera sees a rectangle like this; check the corners"
    if calibration.aspect_range and not calibration.is_reliable:
        if length:
            missing = "the width"
        elif width:
            missing = "the length"
        else:
            missing = "the length and the width"
        return f"the corners leave the proportions open; give {missing}"
    if not calibration.scale_source:
        return "there is no scale; give a size or a distance, or label a plate"
    return None


def canonicalise_labels(
    shapes: Sequence[Shape], labels: Sequence[Label], priors: PriorParameters
) -> list[Shape]:
    """The shapes, each under a name that the priors know, where its label has such a synonym."""
    known_keys = {*category_indices(priors.categories), *map(label_key, priors.table_labels)}
    new_names = {}
    for label in labels:
        if label_key(label.name) in known_keys:
            continue
        if known_synonyms := label.keys & known_keys:
            new_names[label.name] = min(known_synonyms)
    return [
        replace(shape, label=new_names[shape.label]) if shape.label in new_names else shape
        for shape in shapes
    ]


def plate_categories(priors: PriorParameters) -> list[Category]:
    """A list of the first category that is flat and round, if any. Bowls give another scale."""
    for category in priors.categories:
        if category.length == category.width and not category.upright:
            return [category]
    return []


def calibration_shapes(shapes: Sequence[Shape], priors: PriorParameters) -> list[Shape]:
    """The tables and the plates among the shapes, without drafts, crowds and ignored ones."""
    keys = {*category_indices(plate_categories(priors)), *map(label_key, priors.table_labels)}
    chosen = (shape for shape in shapes if label_key(shape.label) in keys and shape.is_closed)
    return [shape for shape in chosen if not (shape.draft or shape.is_ignored or shape.is_crowd)]


def is_table(shape: Shape, priors: PriorParameters) -> bool:
    return label_key(shape.label) in map(label_key, priors.table_labels)


def shape_category(shape: Shape, priors: PriorParameters) -> Category | None:
    """The category that the shape's label names, if any."""
    index = category_indices(priors.categories).get(label_key(shape.label))
    return None if index is None else priors.categories[index]


def shape_footprints(shape: Shape, table_fit: TableFit, priors: PriorParameters) -> list[Floats]:
    """The shape's outlines on the table, each of shape (n, 2), without any beyond the horizon.

    An upright object is placed by its base (section 3.2).
    """
    category = shape_category(shape, priors)
    if category and category.upright and shape.is_closed:
        base = _upright_base(shape, category, table_fit)
        return [base.rim_points()] if base else []
    homography = table_fit.calibration.homography
    rectified = [back_project(homography, outline) for outline in shape.outlines]
    return [outline for outline in rectified if np.isfinite(outline).all()]


def is_near_border(points: Floats, frame: Frame) -> Bools:
    """For pixels of shape (n, 2), whether each is within BORDER_MARGIN of the photo's edge."""
    edge_distances = np.abs(np.hstack([points, (frame.width, frame.height) - points]))
    return np.asarray(edge_distances.min(axis=1) < BORDER_MARGIN * frame.long_side)


def _upright_base(shape: Shape, category: Category, table_fit: TableFit) -> Ellipse | None:
    """The circle on which an upright object stands. None if it is all beyond the horizon."""
    calibration = table_fit.calibration
    points = np.vstack(shape.outlines)
    if shape.kind is ShapeKind.BOX:  # the object touches the middle of each side, not the corners
        points = (points + np.roll(points, 1, axis=0)) / 2
    # Height throws a point away from the camera, so the nearest one is on the base's near rim.
    under_camera = calibration.camera.position[:2]
    offsets = back_project(calibration.homography, points) - under_camera
    distances = np.linalg.norm(offsets, axis=1)
    if np.isnan(distances).all():
        return None
    nearest = np.nanargmin(distances)
    radius = category.length / 2
    if not calibration.scale_source:
        radius *= np.sqrt(table_fit.table_shape.area) / _TYPICAL_TABLE_SIDE
    centre_offset = offsets[nearest] * (1 + radius / max(distances[nearest], _NEGLIGIBLE))
    x, y = centre_offset + under_camera
    return Ellipse(x=x, y=y, major=radius, minor=radius)


def _whole_plates(
    shapes: Sequence[Shape], frame: Frame, priors: PriorParameters
) -> list[tuple[Ellipse, float]]:
    """The rim of each plate that is wholly in view, with how far from round it may be."""
    plates = []
    for shape in shapes:
        if is_table(shape, priors):
            continue
        if rim := _plate_rim(shape, frame):
            plates.append((rim, ROUNDNESS_SPREADS[shape.kind]))
    return plates


def _plate_rim(shape: Shape, frame: Frame) -> Ellipse | None:
    """A plate's ellipse in pixels. None if it is truncated, tiny, square or partly hidden."""
    if shape.kind is ShapeKind.ELLIPSE:
        return Ellipse.from_five_points(np.array(shape.parts[0]))
    outline = np.vstack(shape.outlines)
    if is_near_border(outline, frame).any() or boxes.sides(shape.box).min() < _MIN_PLATE_PIXELS:
        return None
    if shape.kind is ShapeKind.BOX:
        return _inscribed_ellipse(shape.box)
    hull = shapely.MultiPoint(outline).convex_hull
    try:
        ellipse = Ellipse.fit(shapely.get_coordinates(hull)[:-1])
    except ValueError:
        return None
    fitted = shapely.Polygon(ellipse.rim_points())
    if hull.intersection(fitted).area < MIN_ELLIPSE_IOU * hull.union(fitted).area:
        return None
    return ellipse


def _inscribed_ellipse(box: Floats) -> Ellipse:
    x, y = boxes.centres(box)
    half_width, half_height = boxes.sides(box) / 2
    if half_height > half_width:
        return Ellipse(x=x, y=y, major=half_height, minor=half_width, angle=np.pi / 2)
    return Ellipse(x=x, y=y, major=half_width, minor=half_height)


def _outlined_table(
    shapes: Sequence[Shape],
    calibration: Calibration,
    frame: Frame,
    is_round: bool,
    priors: PriorParameters,
) -> _PlacedTable | None:
    """The top that the largest table's outline gives, if there is one below the horizon."""
    tables = [
        shape for shape in shapes if is_table(shape, priors) and shape.kind is not ShapeKind.BOX
    ]
    if not tables:
        return None
    largest = max(tables, key=lambda shape: boxes.area(shape.box))
    outline = np.vstack(largest.outlines)
    rectified = back_project(calibration.homography, outline)
    if not np.isfinite(rectified).all() or abs(polygons.signed_area(rectified)) < _NEGLIGIBLE:
        return None
    if not is_round:
        return _enclosing_rectangle(rectified)
    rim = rectified[~is_near_border(outline, frame)]  # the photo's edge is not the table's
    return _fit_circle(rim if len(rim) >= 3 else rectified)


def _fit_circle(points: Floats) -> _PlacedTable:
    # For a centre c and a radius r, |p|^2 = 2 p . c + (r^2 - |c|^2) is linear in the unknowns.
    terms = np.column_stack([2 * points, np.ones(len(points))])
    solution = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0]
    centre = solution[:2]
    diameter = float(2 * np.sqrt(solution[2] + np.dot(centre, centre)))
    return _PlacedTable(TableShape(diameter, diameter, round=True), centre, angle=0.0)


def _enclosing_rectangle(points: Floats) -> _PlacedTable:
    corners = polygons.smallest_rectangle(points)
    length_side, width_side = (corners[[1, 3]] - corners[0]) @ [1, 1j]
    return _PlacedTable(
        table_shape=TableShape(float(abs(length_side)), float(abs(width_side))),
        centre=corners.mean(axis=0),
        angle=float(np.angle(length_side)),
    )


def _guessed_table(calibration: Calibration, is_round: bool) -> TableShape:
    if calibration.scale_source:
        side = DEFAULT_TABLE_SIDE
    else:
        side = _UNSCALED_TABLE_SIDE * max(calibration.size or [1.0])
    return TableShape(side, side, round=is_round)
