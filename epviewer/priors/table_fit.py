"""A photo's table in metres, from its stored marks and shapes and from the priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
BORDER_MARGIN = 0.004  # of the longer side: a shape this near the photo's edge is cut by it
DEFAULT_TABLE_SIDE = 2.0  # metres that a table is given when nothing marks its edges
MIN_TABLE_SIDE = 0.25
MAX_TABLE_AREA = 16.0  # of a table that a pursuit can use, in metres
MAX_SIZE_UNCERTAINTY = (
    2.0  # times larger or smaller that a table may be. One clear plate leaves about 1.45.
)


@dataclass(frozen=True, eq=False)
class TableFit:
    calibration: Calibration  # with its origin at the centre of `table_shape`
    table_shape: TableShape
    has_known_edges: bool
    plate_count: int  # that took part
    corners: Floats  # in pixels, of the rectangle that it came from, if any

    def with_corners(self, corners: Floats) -> "TableFit | None":
        """A quick stand-in for moved corners: the same sizes and camera, and a new homography."""
        if len(self.corners) != 4:
            return None
        found = self.calibration
        homography = homography_between(back_project(found.homography, self.corners), corners)
        return replace(self, calibration=replace(found, homography=homography), corners=corners)

    @cached_property
    def size_range(self) -> Floats:
        """95% factors on the table's size."""
        diagonal = polygons.rectangle(self.table_shape.length, self.table_shape.width)[::2] / 3
        return self.calibration.length_uncertainty(
            project_points(self.calibration.homography, diagonal)
        )

    @property
    def is_size_uncertain(self) -> bool:
        """Whether its edges are marked, but its size in metres is little more than a guess."""
        if not (self.has_known_edges and self.calibration.scale_source):
            return False
        low, high = self.size_range
        return bool(low < 1 / MAX_SIZE_UNCERTAINTY or high > MAX_SIZE_UNCERTAINTY)

    @property
    def is_outline_unreliable(self) -> bool:
        """With no corners, a vague plane bends the outline too, and leaves objects outside it."""
        return not len(self.corners) and self.is_size_uncertain

    @property
    def known_table(self) -> KnownTable | None:
        """None if there is too little to go on, or the size is no table's."""
        top = self.table_shape
        metric = self.calibration.scale_source is not None
        if metric:
            usable = min(top.length, top.width) >= MIN_TABLE_SIDE and top.area <= MAX_TABLE_AREA
        else:
            usable = self.has_known_edges and 0.1 < top.length / top.width < 10
        if not usable or self.calibration.is_inconsistent:
            return None
        return KnownTable(top, self.calibration.camera, metric)


def fit_table(
    plane: PlaneAnnotation,
    shapes: Sequence[Shape],
    frame: Frame,
    exif_focal: float | None,
    priors: PriorParameters,
) -> TableFit:
    """Raises ValueError, with the cause, if the marks give no plane."""
    sure = calibration_shapes(shapes, priors)
    plates = list(_plates(sure, frame, priors)) if plane.plate_diameter else []
    marks = CalibrationInput(
        frame,
        np.reshape(plane.corners, (-1, 2)),
        plane.length,
        plane.width,
        np.reshape(plane.span, (-1, 2)),
        plane.span_length,
        plates,
        plane.plate_diameter or 1,
        exif_focal=exif_focal,
    )
    found = calibrate(marks, priors.camera.lens_prior)
    if found.size and plane.is_table:
        return TableFit(found, TableShape(*found.size), True, len(plates), marks.corners)

    tables = [s for s in sure if is_table(s, priors) and s.kind is not ShapeKind.BOX]
    if tables:
        outline = np.vstack(max(tables, key=lambda shape: boxes.area(shape.box)).outlines)
        if extent := _extent(outline, found, frame, plane.round):
            return TableFit(
                found.recentred(*extent[1:]), extent[0], True, len(plates), marks.corners
            )
    side = DEFAULT_TABLE_SIDE if found.scale_source else 4 * max(found.size or [1.0])
    return TableFit(found, TableShape(side, side, plane.round), False, len(plates), marks.corners)


def calibration_warning(
    found: Calibration, length: float | None, width: float | None
) -> str | None:
    """What the user should supply or correct, given the sizes that they typed."""
    if found.is_inconsistent:
        if length and width:
            return "these sizes do not fit these corners; are they swapped, or in another unit?"
        return "no ordinary camera sees a rectangle like this; check the corners"
    if found.aspect_range and not found.is_reliable:
        missing = "the width" if length else "the length" if width else "the length and the width"
        return f"the corners leave the proportions open; give {missing}"
    return (
        None
        if found.scale_source
        else "there is no scale; give a size or a distance, or label a plate"
    )


def canonicalise_labels(
    shapes: Sequence[Shape], labels: Sequence[Label], priors: PriorParameters
) -> list[Shape]:
    """The shapes, each under a name that the priors know, where its label has such a synonym."""
    known = {*category_indices(priors.categories), *map(label_key, priors.table_labels)}
    strange = (label for label in labels if label_key(label.name) not in known)
    names = {label.name: min(label.keys & known) for label in strange if label.keys & known}
    return [replace(s, label=names[s.label]) if s.label in names else s for s in shapes]


def plate_categories(priors: PriorParameters) -> list[Category]:
    """The first category that is flat and round, if any. Bowls would give another scale."""
    return [c for c in priors.categories if c.length == c.width and not c.upright][:1]


def calibration_shapes(shapes: Sequence[Shape], priors: PriorParameters) -> list[Shape]:
    """The tables and the plates that are not in doubt."""
    keys = {*category_indices(plate_categories(priors)), *map(label_key, priors.table_labels)}
    chosen = (shape for shape in shapes if label_key(shape.label) in keys and shape.is_closed)
    return [shape for shape in chosen if not (shape.draft or shape.is_ignored or shape.is_crowd)]


def is_table(shape: Shape, priors: PriorParameters) -> bool:
    return label_key(shape.label) in map(label_key, priors.table_labels)


def shape_category(shape: Shape, priors: PriorParameters) -> Category | None:
    number = category_indices(priors.categories).get(label_key(shape.label))
    return None if number is None else priors.categories[number]


def shape_footprints(shape: Shape, top: TableFit, priors: PriorParameters) -> list[Floats]:
    """The shape on the table. An upright object is placed by its base (section 3.2)."""
    found = top.calibration
    flat = [back_project(found.homography, outline) for outline in shape.outlines]
    category = shape_category(shape, priors)
    if not (category and category.upright and shape.is_closed):
        return [outline for outline in flat if np.isfinite(outline).all()]
    points = np.vstack(shape.outlines)
    if shape.kind is ShapeKind.BOX:  # the object touches the middle of each side, not the corners
        points = (points + np.roll(points, 1, axis=0)) / 2
    # Height throws a point away from the camera, so the nearest one is on the base's near rim.
    offsets = back_project(found.homography, points) - found.camera.position[:2]
    distances = np.linalg.norm(offsets, axis=1)
    if np.isnan(distances).all():
        return []
    nearest = np.nanargmin(distances)
    radius = (
        category.length / 2 * (1 if found.scale_source else np.sqrt(top.table_shape.area) / 1.3)
    )
    outwards = offsets[nearest] * (1 + radius / max(distances[nearest], 1e-9))
    x, y = outwards + found.camera.position[:2]
    return [Ellipse(x, y, radius, radius).rim_points()]


def _plates(
    shapes: Sequence[Shape], frame: Frame, priors: PriorParameters
) -> Iterator[tuple[Ellipse, float]]:
    """The ellipses of those that are wholly in view."""
    for shape in shapes:
        if is_table(shape, priors):
            continue
        outline = np.vstack(shape.outlines)
        if shape.kind is ShapeKind.ELLIPSE:
            ellipse = Ellipse.from_five_points(np.array(shape.parts[0]))
        elif is_near_border(outline, frame).any() or boxes.sides(shape.box).min() < 4:
            continue
        elif shape.kind is ShapeKind.BOX:
            (x, y) = boxes.centres(shape.box)
            (wide, high) = boxes.sides(shape.box) / 2
            ellipse = Ellipse(x, y, max(wide, high), min(wide, high), np.pi / 2 * (high > wide))
        else:
            hull = shapely.MultiPoint(outline).convex_hull
            try:
                ellipse = Ellipse.fit(shapely.get_coordinates(hull)[:-1])
            except ValueError:
                continue
            fitted = shapely.Polygon(ellipse.rim_points())
            if hull.intersection(fitted).area < MIN_ELLIPSE_IOU * hull.union(fitted).area:
                continue  # square, or partly hidden
        yield ellipse, ROUNDNESS_SPREADS[shape.kind]


def is_near_border(points: Floats, frame: Frame) -> Bools:
    return np.asarray(
        np.abs(np.hstack([points, (frame.width, frame.height) - points])).min(axis=1)
        < BORDER_MARGIN * frame.long_side
    )


def _extent(
    outline: Floats, found: Calibration, frame: Frame, is_round: bool
) -> tuple[TableShape, Floats, float] | None:
    """The top that a table's outline gives, its centre, and the direction of its length."""
    flat = back_project(found.homography, outline)
    if not np.isfinite(flat).all() or abs(polygons.signed_area(flat)) < 1e-9:
        return None
    if is_round:
        rim = flat[~is_near_border(outline, frame)]
        rim = rim if len(rim) >= 3 else flat
        terms = np.column_stack([2 * rim, np.ones(len(rim))])
        *centre, rest = np.linalg.lstsq(terms, (rim**2).sum(axis=1))[0]
        diameter = float(2 * np.sqrt(rest + np.dot(centre, centre)))
        return TableShape(diameter, diameter, True), np.array(centre), 0.0
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.MultiPoint(flat)))[:4]
    along, across = (corners[[1, 3]] - corners[0]) @ [1, 1j]
    return (
        TableShape(float(abs(along)), float(abs(across))),
        corners.mean(axis=0),
        float(np.angle(along)),
    )
