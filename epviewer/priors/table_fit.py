"""A photo's table in metres, from its plane annotation, its shapes and the priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, homography_between, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import Calibration, calibrate
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.labelled_evidence import is_near_border, labelled_evidence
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

DEFAULT_TABLE_SIDE = 2.0  # metres that a table is given when nothing marks its edges
# Of a table that a pursuit can use.
MIN_TABLE_SIDE = 0.25  # metres
MAX_TABLE_AREA = 16.0  # square metres
_MAX_TABLE_ASPECT = 10
MAX_SIZE_UNCERTAINTY = 2.0  # how many times larger or smaller a table may be
MAX_OUTLINE_ERROR = 0.2  # of the proportions of an outline that no corners hold

# Where there is no scale: the metres that a table is taken to measure, and, if its edges are
# unknown too, its side in lengths of the marked rectangle.
_TYPICAL_TABLE_SIDE = 1.3
_UNSCALED_TABLE_SIDE = 4
_END_SHARE = 0.05  # of a side of the table, within which a point is at its end
_NEGLIGIBLE = 1e-9  # a length or an area on the plane


@dataclass(frozen=True, eq=False)
class TableFit:
    """A photo's calibration, and the table's top on its plane."""

    calibration: Calibration  # with its origin at the centre of `table_shape`
    table_shape: TableShape
    has_known_edges: bool  # or `table_shape` is a guess
    is_cut: tuple[bool, bool]  # whether its length, and its width, run out of the photo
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
        if len(self.corners) or not self.has_known_edges:
            return False
        return self.is_size_uncertain or self.calibration.proportion_error > MAX_OUTLINE_ERROR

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
    is_cut: tuple[bool, bool] = (False, False)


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
    plate_shapes = [shape for shape in certain_shapes if not is_table(shape, priors)]
    outline = _table_outline(certain_shapes, priors)
    given = labelled_evidence(plane, plate_shapes, plate_categories(priors), outline, frame)
    if not (plane.corners or given.objects):
        raise ValueError("mark four corners, or label a round plate that is wholly in view")
    calibration = calibrate(replace(given, exif_focal=exif_focal), priors.camera.lens_prior)

    is_cut = False, False
    has_known_edges = True
    if calibration.size and plane.is_table:
        length, width = calibration.size
        table_shape = TableShape(length, width)
    elif table := _outlined_table(outline, calibration, frame, plane.round):
        is_cut = table.is_cut
        table_shape = table.table_shape
        calibration = calibration.recentred(table.centre, table.angle)
    else:
        has_known_edges = False
        table_shape = _guessed_table(calibration, plane.round)
    return TableFit(
        calibration=calibration,
        table_shape=table_shape,
        has_known_edges=has_known_edges,
        is_cut=is_cut,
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


def _table_outline(shapes: Sequence[Shape], priors: PriorParameters) -> Floats | None:
    """The pixels of the largest table that is more than a box."""
    tables = [
        shape for shape in shapes if is_table(shape, priors) and shape.kind is not ShapeKind.BOX
    ]
    if not tables:
        return None
    return np.vstack(max(tables, key=lambda shape: boxes.area(shape.box)).outlines)


def _outlined_table(
    outline: Floats | None, calibration: Calibration, frame: Frame, is_round: bool
) -> _PlacedTable | None:
    """The top that a table's outline gives, if it lies below the horizon."""
    if outline is None:
        return None
    rectified = back_project(calibration.homography, outline)
    if not np.isfinite(rectified).all() or abs(polygons.signed_area(rectified)) < _NEGLIGIBLE:
        return None
    if not is_round:
        middles = (outline + np.roll(outline, -1, axis=0)) / 2
        own_middles = middles[~is_near_border(middles, frame)]
        return _enclosing_rectangle(rectified, back_project(calibration.homography, own_middles))
    rim = rectified[~is_near_border(outline, frame)]  # the photo's edge is not the table's
    return _fit_circle(rim if len(rim) >= 3 else rectified)


def _fit_circle(points: Floats) -> _PlacedTable:
    # For a centre c and a radius r, |p|^2 = 2 p . c + (r^2 - |c|^2) is linear in the unknowns.
    terms = np.column_stack([2 * points, np.ones(len(points))])
    solution = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0]
    centre = solution[:2]
    diameter = float(2 * np.sqrt(solution[2] + np.dot(centre, centre)))
    return _PlacedTable(TableShape(diameter, diameter, round=True), centre, angle=0.0)


def _enclosing_rectangle(points: Floats, edge_points: Floats) -> _PlacedTable:
    """The smallest rectangle round the points. `edge_points` lie on the table's own edge."""
    corners = polygons.smallest_rectangle(points)
    length_side, width_side = (corners[[1, 3]] - corners[0]) @ [1, 1j]

    def is_cut(side: complex) -> bool:
        """Whether one end has no point of the table's own edge."""
        shares = ((edge_points - corners[0]) @ [1, 1j] / side).real
        return not ((shares < _END_SHARE).any() and (shares > 1 - _END_SHARE).any())

    return _PlacedTable(
        is_cut=(is_cut(length_side), is_cut(width_side)),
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
