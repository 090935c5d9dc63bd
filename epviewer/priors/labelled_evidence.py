"""A photo's labels as evidence of its plane."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from epviewer.geometry import boxes, table_outlines
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.evidence import DINNER_PLATE, CalibrationInput, SeenObject, SeenTop
from epviewer.geometry.plane.likelihood import BORDER_MARGIN, is_measurable
from epviewer.geometry.plane.lines import PhotoLines
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_labels import is_single_object, is_table, main_top, shape_category
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import MODEL_MAKER, Category, PlaneAnnotation, Shape, ShapeKind

ELLIPSE_SPREAD = 0.025  # how far from round a plate may look once rectified
POLYGON_SPREAD = 0.035
MODEL_ELLIPSE_SPREAD = 0.035  # of one that a model fitted to a mask
MIN_ELLIPSE_IOU = 0.92  # intersection over union of an outline and the ellipse fitted to it
# What a project holds where nobody typed a size, now and up to version 0.4.0.
DEFAULT_PLATE_DIAMETERS = (DINNER_PLATE, 0.25)
_TYPED_MARK = 1e-8  # metres that are added to a typed size, to tell it from those
_FOOT_HEIGHT = 0.2  # of its width: how far an upright object's base is above the bottom of its box


def typed_plate_diameter(metres: float) -> float:
    """What to store for a size that the user has typed, so that it counts as known."""
    is_like_default = np.isclose(metres, DEFAULT_PLATE_DIAMETERS, rtol=0, atol=_TYPED_MARK).any()
    return metres + _TYPED_MARK if is_like_default else metres


def evidence_shapes(
    plane: PlaneAnnotation, shapes: Sequence[Shape], priors: PriorParameters
) -> list[Shape]:
    """The shapes that bear on a plane: the main table's, and the objects of a known size.

    Drafts count only in a plane that was drafted with them, so they never move a person's own.
    """
    top = main_top((shape for shape in shapes if is_table(shape, priors)), plane.draft)
    chosen = [top] if top else []
    if plane.copied:
        return chosen
    for shape in shapes:
        if shape.draft:
            came_with_top = top and top.maker == shape.maker and top.maker.startswith(MODEL_MAKER)
            if not (plane.draft or came_with_top) or _probability(shape) < SCORE_THRESHOLD:
                continue
        if is_single_object(shape) and shape_category(shape, priors):
            chosen.append(shape)
    return chosen


def labelled_top(plane: PlaneAnnotation, shape: Shape | None, frame: Frame) -> SeenTop | None:
    """The top that a table's shape shows, with the sides that are the table's own edges."""
    if shape is None:
        return None
    edges = np.reshape(plane.edges, (-1, 2, 2))
    top = table_outlines.trace_top(np.vstack(shape.outlines), frame, edges)
    return replace(top, is_sure=not plane.unsure) if top else None


def labelled_evidence(
    plane: PlaneAnnotation,
    shapes: Sequence[Shape],
    top: SeenTop | None,
    frame: Frame,
    priors: PriorParameters,
) -> CalibrationInput:
    """What was marked and typed, with the stored lines and the objects that can be measured."""
    objects = []
    for shape in shapes:
        category = shape_category(shape, priors)
        if category and (plane.plate_diameter or not category.is_plate):
            objects.append(_seen_object(shape, category, frame))
    measurable = [seen for seen in objects if seen and is_measurable(seen, frame)]
    if plane.corners and plane.is_table:
        measurable = _standing_within(measurable, np.array(plane.corners))
    elif top:
        measurable = _standing_within(measurable, top.outline)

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
        lines=PhotoLines(frame, np.reshape(plane.lines, (-1, 2, 2))) if plane.lines else None,
        # A marked rectangle need not be square to the table, and says more than its edges do.
        top=None if plane.corners else top,
        objects=measurable,
    )


def is_near_border(points: Floats, frame: Frame) -> Bools:
    """For pixels of shape (n, 2), whether each is within BORDER_MARGIN of the photo's edge."""
    edge_distances = np.abs(np.hstack([points, (frame.width, frame.height) - points]))
    return np.asarray(edge_distances.min(axis=1) < BORDER_MARGIN * frame.long_side)


def _probability(shape: Shape) -> float:
    """That the object is real: a person's word is taken, and a draft has its score."""
    return min(shape.score, 1.0) if shape.draft and shape.score is not None else 1.0


def _seen_object(shape: Shape, category: Category, frame: Frame) -> SeenObject | None:
    seen = SeenObject(category, shape.extent, _probability(shape))
    if shape.kind is ShapeKind.BOX:
        return seen
    if not category.is_plate:
        largest_part = max(shape.outlines, key=lambda part: boxes.area(boxes.bounding_box(part)))
        return replace(seen, outline=largest_part)
    outline = np.vstack(shape.outlines)
    if shape.kind is not ShapeKind.ELLIPSE:
        rim = _rim_of_polygon(outline, frame)
        return replace(seen, outline=outline, rim=rim, rim_spread=POLYGON_SPREAD) if rim else None
    rim = Ellipse.from_five_points(np.array(shape.parts[0]))
    if shape.maker.startswith(MODEL_MAKER):  # it goes round the plate's underside too
        return replace(seen, outline=outline, rim=rim, rim_spread=MODEL_ELLIPSE_SPREAD)
    return replace(seen, rim=rim, rim_spread=ELLIPSE_SPREAD)


def _rim_of_polygon(outline: Floats, frame: Frame) -> Ellipse | None:
    """None for an outline that is truncated, square or partly hidden."""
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
    return rim


def _standing_within(objects: Sequence[SeenObject], outline: Floats) -> list[SeenObject]:
    """The objects whose bases are on the table."""
    table = shapely.Polygon(outline)
    standing = []
    for seen in objects:
        x, y = boxes.centres(seen.box)
        if seen.kind.upright:
            y = seen.box[3] - _FOOT_HEIGHT * boxes.sides(seen.box).min()
        if shapely.contains_xy(table, x, y):
            standing.append(seen)
    return standing
