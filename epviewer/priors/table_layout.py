"""A labelled photo's objects, back-projected onto its table (section 3.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.camera import back_project
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import SceneNode
from epviewer.priors.labelled_evidence import is_near_border
from epviewer.priors.object_measures import measure_shape
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_fit import TableFit, fit_table
from epviewer.priors.table_labels import canonicalise_labels, is_table
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import (
    Label,
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    category_indices,
    label_key,
)

# A plane that plates alone give is used if, at 95%, every length across them is within this.
# Most of that is the uncertainty of the plates' own size, which averages out over the photos.
MAX_LENGTH_UNCERTAINTY = 0.35
MAX_OBJECT_DISTANCE = 1.5  # metres from the middle, on a table whose edges are not known
_NO_PLANE = "it has no homography, and no whole plate to fit one to"


@dataclass(frozen=True, eq=False)
class TableLayout:
    """A table's objects as seen from above, from which the scene priors are learned."""

    table_shape: TableShape
    # (objects, 4): category, x and y in metres, and the angle of its axis, or NaN if not known.
    objects: Floats
    has_known_edges: bool = True  # or `table_shape` is a guess
    # Lines a x + b y + c, which are positive where the photo shows the table.
    view_half_planes: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    pixel_centres: Floats | None = None  # each object's middle in the photo, in pixels
    is_fitted_to_objects: bool = False  # its homography came from its objects

    @classmethod
    def from_nodes(cls, table_shape: TableShape, nodes: Sequence[SceneNode]) -> "TableLayout":
        """The layout of a sampled scene, all of which is in view."""
        rows = np.reshape(nodes, (-1, len(SceneNode._fields)))
        return cls(table_shape, objects=rows[:, :4])

    def visible_area_by_inset(self, insets: Floats) -> Floats:
        """The square metres in view of each band of the table, for rising distances from its edge.

        A band runs from one distance to the next, and the last takes in the middle.
        """
        areas = [self._visible_area_within(inset) for inset in insets]
        return -np.diff(areas, append=0)

    def _visible_area_within(self, inset: float) -> float:
        inner = TableShape(
            length=self.table_shape.length - 2 * inset,
            width=self.table_shape.width - 2 * inset,
            round=self.table_shape.round,
        )
        if min(inner.length, inner.width) <= 0:
            return 0
        visible = polygons.clip_to_half_planes(inner.outline, self.view_half_planes)
        return abs(polygons.signed_area(visible)) if len(visible) else 0


def extract_table_layout(
    photo: LabelledPhoto,
    labels: Sequence[Label],
    priors: PriorParameters,
    focal: float | None = None,
) -> TableLayout | str:
    """A photo's table layout, or the reason why it gives none. `focal` is EXIF's, in pixels."""
    if not to_ground_truth(photo, priors.categories, priors.table_labels, labels).is_complete.all():
        return "its labels are not complete"
    shapes = canonicalise_labels(photo.shapes, labels, priors)
    shapes = [shape for shape in shapes if shape.is_closed and not shape.draft]
    index_by_key = category_indices(priors.categories)
    objects = [shape for shape in shapes if label_key(shape.label) in index_by_key]
    if any(shape.is_crowd for shape in objects):
        return "it has a crowd"
    objects = [shape for shape in objects if not shape.is_ignored]
    pixel_centres = np.reshape([boxes.centres(shape.box) for shape in objects], (-1, 2))

    plane = photo.plane if photo.plane and not photo.plane.draft else _plane_from_plates(priors)
    try:
        table_fit = fit_table(plane, shapes, photo.frame, focal, priors)
    except ValueError:
        return _NO_PLANE
    # The usual sizes of other objects give too rough a scale to learn distances from.
    has_scale = table_fit.is_metric and table_fit.calibration.scale_source != "objects"
    if not (has_scale or plane is photo.plane):
        return _NO_PLANE
    if not has_scale:
        return "its homography has no plate or known length to take a scale from"
    if not table_fit.known_table:
        return "its homography fits no table"
    if not plane.corners and not _are_lengths_reliable(table_fit, pixel_centres):
        return "its lengths are too rough; marking four corners mends it"

    rows = np.empty((len(objects), 4))
    for row, shape in zip(rows, objects, strict=True):
        row[0] = index_by_key[label_key(shape.label)]
        row[1:] = _pose(shape, table_fit, priors)
    is_on_table = _is_on_table(rows[:, 1:3], table_fit)
    photo_box = np.array([0, 0, photo.frame.width, photo.frame.height])
    return TableLayout(
        table_shape=table_fit.table_shape,
        objects=rows[is_on_table],
        has_known_edges=_has_true_edges(table_fit, plane, shapes, photo.frame, priors),
        view_half_planes=polygons.view_half_planes(table_fit.calibration.homography, photo_box),
        pixel_centres=pixel_centres[is_on_table],
        is_fitted_to_objects=not plane.corners,
    )


def _plane_from_plates(priors: PriorParameters) -> PlaneAnnotation:
    """The annotation for a photo that has none: plates of the priors' typical size."""
    plates = [category for category in priors.categories if category.is_plate]
    return PlaneAnnotation(plate_diameter=plates[0].length if plates else None)


def _are_lengths_reliable(table_fit: TableFit, pixel_centres: Floats) -> bool:
    """Whether the distances between the outermost objects, across and down, are well known."""
    calibration = table_fit.calibration
    is_below_horizon = np.isfinite(back_project(calibration.homography, pixel_centres)).all(axis=1)
    centres = pixel_centres[is_below_horizon]
    if len(centres) < 2 or not calibration.is_reliable:
        return False
    factors = []
    for coordinates in centres.T:
        ends = centres[[coordinates.argmin(), coordinates.argmax()]]
        if np.ptp(ends, axis=0).any():
            factors.append(calibration.length_uncertainty(ends))
    if not factors:
        return False
    return bool((np.abs(np.log(factors)) <= np.log1p(MAX_LENGTH_UNCERTAINTY)).all())


def _is_on_table(positions: Floats, table_fit: TableFit) -> Bools:
    """Which positions are within the table's edges or, if those are unknown, near the others."""
    is_on_table = np.isfinite(positions[:, 0])
    if table_fit.has_known_edges:
        edge_distances = [table_fit.table_shape.nearest_edge(x, y)[0] for x, y in positions]
        is_on_table &= np.array(edge_distances) > 0
    elif is_on_table.any():
        middle = np.nanmedian(positions, axis=0)
        is_on_table &= np.linalg.norm(positions - middle, axis=1) < MAX_OBJECT_DISTANCE
    return np.asarray(is_on_table)


def _has_true_edges(
    table_fit: TableFit,
    plane: PlaneAnnotation,
    shapes: Sequence[Shape],
    frame: Frame,
    priors: PriorParameters,
) -> bool:
    """Whether the fitted top ends where the table does."""
    if not table_fit.has_known_edges:
        return False
    if (plane.corners and plane.is_table) or table_fit.table_shape.round:
        return True
    # Where an oblong table runs out of the photo, its outline there is no edge.
    outlines = [np.vstack(shape.outlines) for shape in shapes if is_table(shape, priors)]
    return not any(is_near_border(outline, frame).any() for outline in outlines)


def _pose(shape: Shape, table_fit: TableFit, priors: PriorParameters) -> tuple[float, float, float]:
    """An object's x, y and direction on the table. What cannot be told is NaN."""
    measure = measure_shape(shape, table_fit.placed, priors)
    if measure is None:
        return np.nan, np.nan, np.nan
    return measure.x, measure.y, np.nan if measure.angle is None else measure.angle
