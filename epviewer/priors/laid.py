"""A labelled photo's objects, back-projected onto its table (section 3.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import on_plane
from epviewer.geometry.tops import Top
from epviewer.priors.graph import Node
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.tabletop import (
    Tabletop,
    at_border,
    footprints,
    in_known_terms,
    is_table,
    plates_of,
    tabletop,
)
from epviewer.scene.examples import as_example
from epviewer.scene.labels import (
    Kind,
    Label,
    LabelledPhoto,
    Plane,
    Shape,
    category_numbers,
    label_key,
)

# A plane that plates alone give is used if, at 95%, every length across them is within this.
# Most of that is the doubt about the plates' own size, which averages out over the photos.
MOST_DOUBT = 0.35
FARTHEST = 1.5  # metres from the middle, of an object on a table whose edges are not known
LEAST_LENGTH = 1.5  # times its width, for a footprint to have a direction


@dataclass(frozen=True, eq=False)
class LaidTable:
    top: Top
    objects: Floats  # category, x, y and the angle of its axis, which is NaN if that is not known
    edged: bool = True  # or `top` is a guess
    # Lines a x + b y + c, which are positive where the photo shows the table.
    view: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    shown_at: Floats | None = None  # each object's middle in the photo, in pixels
    fitted: bool = False  # its homography came from its objects

    @classmethod
    def of_nodes(cls, top: Top, nodes: Sequence[Node]) -> "LaidTable":
        return cls(top, np.reshape(nodes, (-1, len(Node._fields)))[:, :4])

    def seen_by_inset(self, insets: Floats) -> Floats:
        """The square metres in the photo, from each distance from the edge to the next."""
        top, areas = self.top, []
        for inset in insets:
            inner = Top(top.length - 2 * inset, top.width - 2 * inset, top.round)
            part = (
                polygons.cut(inner.outline, self.view) if min(inner.length, inner.width) > 0 else ()
            )
            areas.append(abs(polygons.signed_area(np.asarray(part))) if len(part) else 0)
        return -np.diff(areas, append=0)


def laid_table(
    photo: LabelledPhoto,
    labels: Sequence[Label],
    priors: PriorParameters,
    focal: float | None = None,
) -> LaidTable | str:
    """Or why the photo gives none."""
    if not as_example(photo, priors.categories, priors.table_labels, labels).labelled.all():
        return "its labels are not complete"
    shapes = [s for s in in_known_terms(photo.shapes, labels, priors) if s.closed and not s.draft]
    numbers = category_numbers(priors.categories)
    objects = [s for s in shapes if label_key(s.label) in numbers]
    if any(shape.crowd for shape in objects):
        return "it has a crowd"
    objects = [shape for shape in objects if not shape.ignored]
    plates = [category.length for category in plates_of(priors)]
    try:
        top = tabletop(
            photo.plane or Plane(plate_diameter=next(iter(plates), None)),
            shapes,
            photo.frame,
            focal,
            priors,
        )
    except ValueError:
        return "it has no homography, and no whole plate to fit one to"
    found, fitted = top.calibration, not (photo.plane and photo.plane.corners)
    if not (found.scale and top.known_table):
        return "its homography has no scale, or fits no table"
    if fitted and not _reliable(top, objects):
        return "the homography from its plates alone is not reliable; marking four corners mends it"

    rows = np.reshape(
        [(numbers[label_key(s.label)], *_pose(s, top, priors)) for s in objects], (-1, 4)
    )
    places = rows[:, 1:3]
    kept = np.isfinite(places[:, 0])
    if top.edges_known:
        kept &= np.array([top.top.nearest_edge(x, y)[0] > 0 for x, y in places], bool)
    elif kept.any():
        kept &= np.linalg.norm(places - np.nanmedian(places, axis=0), axis=1) < FARTHEST
    view = polygons.edges_on_plane(
        found.homography, np.array([0, 0, photo.frame.width, photo.frame.height])
    )
    middles = np.reshape([boxes.centres(shape.box) for shape in objects], (-1, 2))
    # Where an oblong table runs out of the photo, its outline there is no edge.
    outlines = [np.vstack(shape.outlines) for shape in shapes if is_table(shape, priors)]
    has_corners = not fitted and photo.plane and photo.plane.is_table
    cut = any(at_border(outline, photo.frame).any() for outline in outlines)
    edged = bool(top.edges_known and (has_corners or top.top.round or not cut))
    return LaidTable(top.top, rows[kept], edged, view, middles[kept], fitted)


def _reliable(top: Tabletop, objects: Sequence[Shape]) -> bool:
    middles = np.array([boxes.centres(shape.box) for shape in objects])
    middles = middles[np.isfinite(on_plane(top.calibration.homography, middles)).all(axis=1)]
    if len(middles) < 2:
        return False
    spans = (middles[[middles[:, axis].argmin(), middles[:, axis].argmax()]] for axis in (0, 1))
    doubts = [top.calibration.doubt_along(ends) for ends in spans if np.ptp(ends, axis=0).any()]
    return bool(doubts and (np.abs(np.log(doubts)) <= np.log1p(MOST_DOUBT)).all())


def _pose(shape: Shape, top: Tabletop, priors: PriorParameters) -> tuple[float, float, float]:
    parts = footprints(shape, top, priors)
    if not parts:
        return np.nan, np.nan, np.nan
    corners = shapely.get_coordinates(
        shapely.oriented_envelope(shapely.MultiPoint(np.vstack(parts)))
    )[:4]
    x, y = corners.mean(axis=0)
    if shape.kind is Kind.BOX or len(corners) < 4:
        return x, y, np.nan
    short, long = sorted((corners[[1, 3]] - corners[0]) @ [1, 1j], key=abs)
    return x, y, float(np.angle(long)) if abs(long) >= LEAST_LENGTH * abs(short) else np.nan
