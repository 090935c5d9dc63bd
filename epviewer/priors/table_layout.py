"""A labelled photo's objects, back-projected onto its table (section 3.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import SceneNode
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_fit import (
    TableFit,
    canonicalise_labels,
    fit_table,
    is_near_border,
    is_table,
    plate_categories,
    shape_footprints,
)
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import (
    Label,
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    ShapeKind,
    category_indices,
    label_key,
)

# A plane that plates alone give is used if, at 95%, every length across them is within this.
# Most of that is the doubt about the plates' own size, which averages out over the photos.
MAX_LENGTH_UNCERTAINTY = 0.35
MAX_OBJECT_DISTANCE = (
    1.5  # metres from the middle, of an object on a table whose edges are not known
)
MIN_ELONGATION = 1.5  # times its width, for a footprint to have a direction


@dataclass(frozen=True, eq=False)
class TableLayout:
    table_shape: TableShape
    objects: Floats  # category, x, y and the angle of its axis, which is NaN if that is not known
    has_known_edges: bool = True  # or `table_shape` is a guess
    # Lines a x + b y + c, which are positive where the photo shows the table.
    view_half_planes: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    pixel_centres: Floats | None = None  # each object's middle in the photo, in pixels
    is_fitted_to_objects: bool = False  # its homography came from its objects

    @classmethod
    def from_nodes(cls, top: TableShape, nodes: Sequence[SceneNode]) -> "TableLayout":
        return cls(top, np.reshape(nodes, (-1, len(SceneNode._fields)))[:, :4])

    def visible_area_by_inset(self, insets: Floats) -> Floats:
        """The square metres in the photo, from each distance from the edge to the next."""
        top = self.table_shape
        areas = []
        for inset in insets:
            inner = TableShape(top.length - 2 * inset, top.width - 2 * inset, top.round)
            part = (
                polygons.clip_to_half_planes(inner.outline, self.view_half_planes)
                if min(inner.length, inner.width) > 0
                else ()
            )
            areas.append(abs(polygons.signed_area(np.asarray(part))) if len(part) else 0)
        return -np.diff(areas, append=0)


def extract_table_layout(
    photo: LabelledPhoto,
    labels: Sequence[Label],
    priors: PriorParameters,
    focal: float | None = None,
) -> TableLayout | str:
    """Or why the photo gives none."""
    if not to_ground_truth(photo, priors.categories, priors.table_labels, labels).is_complete.all():
        return "its labels are not complete"
    shapes = [
        s for s in canonicalise_labels(photo.shapes, labels, priors) if s.is_closed and not s.draft
    ]
    numbers = category_indices(priors.categories)
    objects = [s for s in shapes if label_key(s.label) in numbers]
    if any(shape.is_crowd for shape in objects):
        return "it has a crowd"
    objects = [shape for shape in objects if not shape.is_ignored]
    plates = [category.length for category in plate_categories(priors)]
    try:
        top = fit_table(
            photo.plane or PlaneAnnotation(plate_diameter=next(iter(plates), None)),
            shapes,
            photo.frame,
            focal,
            priors,
        )
    except ValueError:
        return "it has no homography, and no whole plate to fit one to"
    found = top.calibration
    fitted = not (photo.plane and photo.plane.corners)
    if not (found.scale_source and top.known_table):
        return "its homography has no scale, or fits no table"
    if fitted and not _reliable(top, objects):
        return "the homography from its plates alone is not reliable; marking four corners mends it"

    rows = np.reshape(
        [(numbers[label_key(s.label)], *_pose(s, top, priors)) for s in objects], (-1, 4)
    )
    places = rows[:, 1:3]
    kept = np.isfinite(places[:, 0])
    if top.has_known_edges:
        kept &= np.array([top.table_shape.nearest_edge(x, y)[0] > 0 for x, y in places], bool)
    elif kept.any():
        kept &= np.linalg.norm(places - np.nanmedian(places, axis=0), axis=1) < MAX_OBJECT_DISTANCE
    view = polygons.view_half_planes(
        found.homography, np.array([0, 0, photo.frame.width, photo.frame.height])
    )
    middles = np.reshape([boxes.centres(shape.box) for shape in objects], (-1, 2))
    # Where an oblong table runs out of the photo, its outline there is no edge.
    outlines = [np.vstack(shape.outlines) for shape in shapes if is_table(shape, priors)]
    has_corners = not fitted and photo.plane and photo.plane.is_table
    cut = any(is_near_border(outline, photo.frame).any() for outline in outlines)
    edged = bool(top.has_known_edges and (has_corners or top.table_shape.round or not cut))
    return TableLayout(top.table_shape, rows[kept], edged, view, middles[kept], fitted)


def _reliable(top: TableFit, objects: Sequence[Shape]) -> bool:
    middles = np.array([boxes.centres(shape.box) for shape in objects])
    middles = middles[np.isfinite(back_project(top.calibration.homography, middles)).all(axis=1)]
    if len(middles) < 2:
        return False
    spans = (middles[[middles[:, axis].argmin(), middles[:, axis].argmax()]] for axis in (0, 1))
    doubts = [
        top.calibration.length_uncertainty(ends) for ends in spans if np.ptp(ends, axis=0).any()
    ]
    return bool(doubts and (np.abs(np.log(doubts)) <= np.log1p(MAX_LENGTH_UNCERTAINTY)).all())


def _pose(shape: Shape, top: TableFit, priors: PriorParameters) -> tuple[float, float, float]:
    parts = shape_footprints(shape, top, priors)
    if not parts:
        return np.nan, np.nan, np.nan
    corners = shapely.get_coordinates(
        shapely.oriented_envelope(shapely.MultiPoint(np.vstack(parts)))
    )[:4]
    x, y = corners.mean(axis=0)
    if shape.kind is ShapeKind.BOX or len(corners) < 4:
        return x, y, np.nan
    short, long = sorted((corners[[1, 3]] - corners[0]) @ [1, 1j], key=abs)
    return x, y, float(np.angle(long)) if abs(long) >= MIN_ELONGATION * abs(short) else np.nan
