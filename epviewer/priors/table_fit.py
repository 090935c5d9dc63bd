"""A photo's table in metres, from its plane annotation, its shapes and the priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, homography_between, project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import Calibration, calibrate
from epviewer.geometry.plane.corners import CORNER_COUNT
from epviewer.geometry.plane.evidence import CalibrationInput, SeenTop
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.labelled_evidence import evidence_shapes, labelled_evidence, labelled_top
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_labels import is_table
from epviewer.priors.table_placing import ALL_SIDES_SEEN, TopOnPlane, place_labelled_top
from epviewer.records.labels import PlaneAnnotation, Shape
from epviewer.records.plane_fit import PlacedPlane
from epviewer.records.table import KnownTable

NO_EVIDENCE = "mark the table's corners or edges, outline it, or label a plate that is in full view"
DEFAULT_TABLE_SIDE = 2.0  # metres that a table is given when nothing marks its edges
# Of a table that a pursuit can use.
MIN_TABLE_SIDE = 0.25  # metres
MAX_TABLE_AREA = 16.0  # square metres
_MAX_TABLE_ASPECT = 10
MAX_SIZE_UNCERTAINTY = 2.0  # how many times larger or smaller a table may be
MAX_OUTLINE_ERROR = 0.2  # of the proportions of an outline that no corners hold

# With no scale and no edges: a table's side in lengths of the marked rectangle.
_UNSCALED_TABLE_SIDE = 4
_PROBE_LENGTH = 0.2  # of the camera's height: half of a line whose range stands for the scale's


@dataclass(frozen=True, eq=False)
class TableFit:
    """A photo's calibration, and the table's top on its plane."""

    plane: PlaneAnnotation  # that it was fitted to
    calibration: Calibration  # with its origin at the centre of `table_shape`
    table_shape: TableShape
    has_known_edges: bool  # or `table_shape` is a guess
    is_side_seen: tuple[bool, ...]  # as in `PlacedPlane`
    corners: Floats  # in pixels, of the rectangle that it came from, if any

    @property
    def is_metric(self) -> bool:
        """Whether its lengths are metres, or else only in proportion."""
        if self.plane.copied:
            return self.plane.scale_error is not None
        return self.calibration.scale_source is not None

    @property
    def is_reliable(self) -> bool:
        """Whether its proportions are within 10%. This is the one test of that."""
        return self.calibration.is_reliable and not self.plane.unsure

    @cached_property
    def placed(self) -> PlacedPlane:
        """The result without its posterior, as it is stored, drawn and exported."""
        return PlacedPlane(
            matrix=tuple(self.calibration.homography.ravel().tolist()),
            camera=self.calibration.camera,
            table_shape=self.table_shape,
            has_known_edges=self.has_known_edges,
            is_metric=self.is_metric,
            is_reliable=self.is_reliable,
            scale_error=self.scale_error,
            is_side_seen=self.is_side_seen,
            is_mirrored=self.calibration.is_mirrored,
        )

    def with_corners(self, old_corners: Floats, corners: Floats) -> "TableFit | None":
        """A quick substitute for a new fit after four corners have moved, if there were four.

        The sizes and the camera stay, and the homography is new.
        """
        corners_on_plane = back_project(self.calibration.homography, old_corners)
        if len(old_corners) != CORNER_COUNT or not np.isfinite(corners_on_plane).all():
            return None
        homography = homography_between(corners_on_plane, corners)
        calibration = replace(self.calibration, homography=homography)
        return replace(self, calibration=calibration, corners=corners)

    def length_range(self, ends: Floats) -> Floats:
        """The 95% range of the length between two pixels, as two factors."""
        factors = self.calibration.length_uncertainty(ends)
        inherited = 1 + (self.plane.scale_error or 0)
        return np.array([min(factors[0], 1 / inherited), max(factors[1], inherited)])

    @cached_property
    def size_range(self) -> Floats:
        """The 95% range of the table's size, as two factors."""
        calibration = self.calibration
        if all(self.is_side_seen):
            diagonal = polygons.rectangle(self.table_shape.length, self.table_shape.width)[::2]
            line = diagonal / 3
        else:  # its middle may be far out of the photo
            half_line = _PROBE_LENGTH * calibration.camera.position[2] / np.sqrt(2)
            middle = back_project(calibration.homography, calibration.anchor)
            line = middle + np.array([[-half_line], [half_line]])
        return self.length_range(project_points(calibration.homography, line))

    @property
    def scale_error(self) -> float:
        """The fraction by which the table's size may be off, either way."""
        low, high = self.size_range.tolist()
        return float(max(1 / low, high) - 1)

    @property
    def is_size_uncertain(self) -> bool:
        """Whether its edges are marked, but its size in metres is little more than a guess."""
        if not (self.has_known_edges and self.is_metric):
            return False
        return 1 + self.scale_error > MAX_SIZE_UNCERTAINTY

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
        if self.is_metric:
            is_usable = (
                min(length, width) >= MIN_TABLE_SIDE and self.table_shape.area <= MAX_TABLE_AREA
            )
        else:
            is_usable = (
                self.has_known_edges and 1 / _MAX_TABLE_ASPECT < length / width < _MAX_TABLE_ASPECT
            )
        if not is_usable or self.calibration.is_inconsistent:
            return None
        return KnownTable(
            top=self.table_shape,
            camera=self.calibration.camera,
            metric=self.is_metric,
            is_reliable=self.is_reliable,
        )


def fit_table(
    plane: PlaneAnnotation,
    shapes: Sequence[Shape],
    frame: Frame,
    exif_focal: float | None,
    priors: PriorParameters,
) -> TableFit:
    """Calibrate a photo from all that there is, and find its table's top on the plane.

    The top comes from the marked corners, or else from a table's outline, or else is a guess.
    Raises ValueError, with the cause, if the annotation and the shapes give no plane.
    """
    shapes = evidence_shapes(plane, shapes, priors)
    table = next((shape for shape in shapes if is_table(shape, priors)), None)
    top = labelled_top(plane, table, frame)
    given = replace(labelled_evidence(plane, shapes, top, frame, priors), exif_focal=exif_focal)
    if not (plane.corners or top or any(seen.is_plate for seen in given.objects)):
        raise ValueError(NO_EVIDENCE)
    calibration = calibrate(given, priors.camera.lens_prior)

    is_side_seen: tuple[bool, ...] = ALL_SIDES_SEEN
    has_known_edges = True
    if calibration.size and plane.is_table:
        table_shape = TableShape(*calibration.size)
    elif top and (placed := _place(plane, top, calibration)):
        calibration, placed = _with_typed_width(plane, top, given, calibration, placed, priors)
        is_side_seen = placed.is_side_seen
        table_shape = placed.table_shape
        calibration = calibration.recentred(placed.centre, placed.angle)
    else:
        has_known_edges = False
        is_side_seen = (False,) * len(ALL_SIDES_SEEN)
        table_shape = _guessed_table(calibration, plane.round)
    return TableFit(
        plane=plane,
        calibration=calibration,
        table_shape=table_shape,
        has_known_edges=has_known_edges,
        is_side_seen=is_side_seen,
        corners=given.corners,
    )


def _place(plane: PlaneAnnotation, top: SeenTop, calibration: Calibration) -> TopOnPlane | None:
    is_circle = plane.diameter is not None
    return place_labelled_top(top, calibration.homography, plane.round, is_circle)


def _with_typed_width(
    plane: PlaneAnnotation,
    top: SeenTop,
    given: CalibrationInput,
    calibration: Calibration,
    placed: TopOnPlane,
    priors: PriorParameters,
) -> tuple[Calibration, TopOnPlane]:
    """Fit again with a typed diameter, or a width from edge to edge, as a known distance.

    Only a first fit can say which two pixels are that far apart. Other typed sizes come first.
    """
    width = None if plane.corners else plane.width  # with corners it is their rectangle's
    metres = plane.diameter if placed.table_shape.round else width
    crossing = placed.crossing()
    if not metres or crossing is None or calibration.scale_source in ("sizes", "distance"):
        return calibration, placed
    ends = project_points(calibration.homography, crossing)
    if np.isfinite(back_project(calibration.homography, ends)).all():  # both are in front
        refitted = calibrate(
            replace(given, span=ends, span_length=metres), priors.camera.lens_prior
        )
        replaced = _place(plane, top, refitted)
        if replaced and (new_crossing := replaced.crossing()) is not None:
            calibration = refitted
            crossing = new_crossing
    factor = float(metres / np.linalg.norm(crossing[1] - crossing[0]))
    calibration = replace(calibration.rescaled(factor), scale_source="sizes")
    return calibration, _place(plane, top, calibration) or placed


def _guessed_table(calibration: Calibration, is_round: bool) -> TableShape:
    if calibration.scale_source or not calibration.size:
        side = DEFAULT_TABLE_SIDE
    else:
        side = _UNSCALED_TABLE_SIDE * max(calibration.size)
    return TableShape(side, side, round=is_round)
