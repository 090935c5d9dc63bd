"""Where each labelled object stands on its table, and how large it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.standing_objects import StandingObject, measure_box, measure_outline
from epviewer.priors.labelled_evidence import is_near_border
from epviewer.priors.parameters import PriorParameters, default_priors
from epviewer.priors.table_labels import canonicalise_labels, shape_category
from epviewer.records.labels import Category, Label, LabelledPhoto, Shape, ShapeKind
from epviewer.records.plane_fit import PlacedPlane

MIN_ELONGATION = 1.5  # times its width, for a footprint to have a direction
MAX_SCALE_ERROR = 0.2  # either way, at 95%, of a measure that is reliable
_MAX_RIM_HEIGHT = 0.5  # of the camera's


@dataclass(frozen=True)
class ObjectMeasure:
    """An object on the table, in metres, in the frame of the exported homography."""

    x: float  # its middle, or that of its base
    y: float
    length: float
    width: float
    height: float | None  # of an upright object that is seen from the side
    angle: float | None  # radians from x towards y, from 0 to pi, of an object that is elongated
    is_reliable: bool  # its homography is, the scale is well known, and it is wholly in view


def measure_objects(photo: LabelledPhoto, labels: Sequence[Label]) -> list[ObjectMeasure | None]:
    """A measure for each of a photo's shapes. None with no scale, or beyond the horizon."""
    plane = photo.placed_plane
    if not (plane and plane.is_metric):
        return [None] * len(photo.shapes)
    priors = default_priors()
    shapes = canonicalise_labels(photo.shapes, labels, priors)
    measures = []
    for shape in shapes:
        measure = measure_shape(shape, plane, priors, plane.is_mirrored)
        if measure and measure.is_reliable and _is_cut(shape, photo.frame):
            measure = replace(measure, is_reliable=False)
        measures.append(measure)
    return measures


def measure_shape(
    shape: Shape, plane: PlacedPlane, priors: PriorParameters, mirror: bool = False
) -> ObjectMeasure | None:
    """One shape in the table's frame or, with `mirror`, in that frame with y reversed."""
    footprints, height = _footprints_and_height(shape, plane, priors)
    if not footprints:
        return None
    points = np.vstack(footprints) * [1, -1 if mirror else 1]
    corners = polygons.smallest_rectangle(points)
    if len(corners) == 4:
        short_side, long_side = sorted((corners[[1, 3]] - corners[0]) @ [1, 1j], key=abs)
    else:  # a point, or a straight line
        short_side = 0
        long_side = (corners[-1] - corners[0]) @ [1, 1j]
    is_elongated = abs(long_side) > MIN_ELONGATION * abs(short_side)
    has_direction = is_elongated and shape.kind is not ShapeKind.BOX
    x, y = corners.mean(axis=0).tolist()
    return ObjectMeasure(
        x=x,
        y=y,
        length=float(abs(long_side)),
        width=float(abs(short_side)),
        height=height,
        angle=float(np.angle(long_side) % np.pi) if has_direction else None,
        is_reliable=plane.is_reliable and plane.scale_error <= MAX_SCALE_ERROR,
    )


def shape_footprints(shape: Shape, plane: PlacedPlane, priors: PriorParameters) -> list[Floats]:
    """The shape's outlines on the table, each of shape (n, 2), without any beyond the horizon.

    An upright object is placed by its base (section 3.2).
    """
    return _footprints_and_height(shape, plane, priors)[0]


def _is_cut(shape: Shape, frame: Frame) -> bool:
    """Whether it ends at the photo's edge. An ellipse is whole, wherever it lies."""
    corners = shape.extent.reshape(2, 2)
    return shape.kind is not ShapeKind.ELLIPSE and bool(is_near_border(corners, frame).any())


def _footprints_and_height(
    shape: Shape, plane: PlacedPlane, priors: PriorParameters
) -> tuple[list[Floats], float | None]:
    category = shape_category(shape, priors) if shape.is_closed else None
    if category and category.upright:
        standing = _standing_object(shape, category, plane)
        if standing is None:
            return [], None
        x, y = standing.centre
        base = Ellipse(x=x, y=y, major=standing.radius, minor=standing.radius)
        return [base.rim_points()], standing.height

    outlines = shape.outlines
    if category and category.is_plate and shape.kind is ShapeKind.BOX:
        x, y = boxes.centres(shape.extent)
        across, down = boxes.sides(shape.extent) / 2
        outlines = (Ellipse(x=x, y=y, major=across, minor=down).rim_points(),)
    footprints = [back_project(plane.homography, outline) for outline in outlines]
    if category and category.is_plate and plane.is_metric:
        footprints = [_lowered(points, category.height, plane) for points in footprints]
    return [points for points in footprints if np.isfinite(points).all()], None


def _lowered(points: Floats, height: float, plane: PlacedPlane) -> Floats:
    """What is under a rim `height` metres up, from where the rays through it meet the table."""
    *under_camera, camera_height = plane.camera.position
    share = 1 - min(height / camera_height, _MAX_RIM_HEIGHT)
    return np.asarray(under_camera + share * (points - under_camera))


def _standing_object(shape: Shape, category: Category, plane: PlacedPlane) -> StandingObject | None:
    camera = plane.camera
    standing = None
    if shape.kind is not ShapeKind.BOX:
        whole = shape.outlines[0]
        if len(shape.outlines) > 1:
            whole = polygons.convex_hull(np.vstack(shape.outlines))
        standing = measure_outline(whole, camera) if len(whole) >= 3 else None
    if standing is None:
        slenderness = 2 * max(category.height, category.width) / category.width
        standing = measure_box(shape.extent, camera, slenderness)
    if standing is None:
        return None
    # The homography passes through the marked corners, which the camera does only nearly.
    centre = back_project(plane.homography, project_points(camera.homography(), standing.centre))
    return standing._replace(centre=centre) if np.isfinite(centre).all() else None
