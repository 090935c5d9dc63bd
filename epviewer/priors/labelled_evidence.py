"""A photo's labels as evidence of its plane."""

from collections.abc import Sequence

import numpy as np
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.evidence import DINNER_PLATE, CalibrationInput, SeenObject, SeenTop
from epviewer.geometry.plane.likelihood import BORDER_MARGIN, is_measurable
from epviewer.records.labels import Category, PlaneAnnotation, Shape, ShapeKind

ELLIPSE_SPREAD = 0.025  # how far from round a plate may look once rectified
POLYGON_SPREAD = 0.035
MIN_ELLIPSE_IOU = 0.92  # intersection over union of an outline and the ellipse fitted to it
# What a project holds where nobody typed a size, now and up to version 0.4.0.
DEFAULT_PLATE_DIAMETERS = (DINNER_PLATE, 0.25)


def labelled_evidence(
    plane: PlaneAnnotation,
    plate_shapes: Sequence[Shape],
    plate_categories: Sequence[Category],
    table_outline: Floats | None,
    frame: Frame,
) -> CalibrationInput:
    """What was marked and typed, with the plates that can be measured and the table's edges."""
    plates = []
    if plane.plate_diameter:
        plates = [_seen_plate(shape, plate_categories[0], frame) for shape in plate_shapes]
    # A marked rectangle need not be square to the table, and says more than its edges do.
    top = None
    if table_outline is not None and not plane.corners:
        top = _seen_top(table_outline, frame)
    diameter = plane.plate_diameter or DINNER_PLATE
    return CalibrationInput(
        frame=frame,
        corners=np.reshape(plane.corners, (-1, 2)),
        length=plane.length,
        width=plane.width,
        span=np.reshape(plane.span, (-1, 2)),
        span_length=plane.span_length,
        plate_diameter=diameter,
        is_plate_diameter_known=diameter not in DEFAULT_PLATE_DIAMETERS,
        top=top,
        objects=[plate for plate in plates if plate and is_measurable(plate, frame)],
    )


def is_near_border(points: Floats, frame: Frame) -> Bools:
    """For pixels of shape (n, 2), whether each is within BORDER_MARGIN of the photo's edge."""
    edge_distances = np.abs(np.hstack([points, (frame.width, frame.height) - points]))
    return np.asarray(edge_distances.min(axis=1) < BORDER_MARGIN * frame.long_side)


def _seen_plate(shape: Shape, category: Category, frame: Frame) -> SeenObject | None:
    """None for an outline that is truncated, square or partly hidden."""
    if shape.kind is ShapeKind.BOX:
        return SeenObject(category, shape.box)
    if shape.kind is ShapeKind.ELLIPSE:
        rim = Ellipse.from_five_points(np.array(shape.parts[0]))
        return SeenObject(category, shape.box, rim=rim, rim_spread=ELLIPSE_SPREAD)
    outline = np.vstack(shape.outlines)
    if is_near_border(outline, frame).any():
        return None
    hull = shapely.MultiPoint(outline).convex_hull
    try:
        rim = Ellipse.fit(shapely.get_coordinates(hull)[:-1])
    except ValueError:
        return None
    fitted = shapely.Polygon(rim.rim_points())
    if hull.intersection(fitted).area < MIN_ELLIPSE_IOU * hull.union(fitted).area:
        return None
    return SeenObject(category, shape.box, outline=outline, rim=rim, rim_spread=POLYGON_SPREAD)


def _seen_top(outline: Floats, frame: Frame) -> SeenTop:
    """The outline's hull, whose sides are the table's edges unless they run along the photo's."""
    hull = polygons.convex_hull(outline)
    middles = (hull + np.roll(hull, -1, axis=0)) / 2
    return SeenTop(outline=hull, is_real_edge=~is_near_border(middles, frame))
