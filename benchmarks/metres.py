"""How far estimated places, cameras and tables are from a rendered scene's own, in metres.

An estimate has a frame of its own. It is turned and shifted onto the true one, and never scaled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project, project_points
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.object_measures import shape_footprints
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_fit import fit_table
from epviewer.records.labels import LabelledPhoto, PlaneAnnotation, Shape
from epviewer.records.steps import Step

# A homography to pixels, the camera's position, and the table, all in one frame.
Pose = tuple[Floats, Sequence[float], TableShape]


@dataclass(frozen=True)
class Errors:
    objects: Floats
    distances: Floats  # relative, for every pair of objects
    rescaled: Floats  # the same, once the scene's common error of scale is taken out
    camera: float
    height: float  # of the camera
    edge: float  # the mean over the part of the table's edge that is in view, if any
    side: float  # of a square with the table's area


def objects_of(photo: LabelledPhoto) -> list[Shape]:
    return [shape for shape in photo.shapes if "x" in shape.attributes]


def places_of(shapes: Sequence[Shape]) -> Floats:
    return np.reshape([(shape.attributes["x"], shape.attributes["y"]) for shape in shapes], (-1, 2))


def pursuit_errors(photo: LabelledPhoto, step: Step, hits: np.ndarray) -> Errors | None:
    """`hits` has the object that each detection is, or -1."""
    if not step.detections.table_positions:
        return None
    frame = photo.frame
    right = hits >= 0
    to_pixels = np.array([[frame.long_side, 0, 0], [0, frame.long_side, 0], [0, 0, 1.0]])
    to_pixels[:2, 2] = -frame.padding
    poses = [
        (to_pixels @ s.homography, s.camera.position, s.table_shape) for s in step.belief.scenes
    ]
    true = places_of(objects_of(photo))[hits[right]]
    return _errors(photo, step.detections.table_positions.positions[right], true, poses)


def calibration_errors(
    photo: LabelledPhoto, priors: PriorParameters, corners: bool
) -> Errors | None:
    """From the labels, as the Label view measures: with the stored corners, or by plates alone."""
    plane = (
        photo.plane
        if corners
        else replace(PlaneAnnotation(), is_table=False, round=photo.plane.round)
    )
    try:
        top = fit_table(plane, photo.shapes, photo.frame, None, priors)
    except ValueError:
        return None
    shapes = objects_of(photo)
    places = []
    for shape in shapes:
        parts = shape_footprints(shape, top.placed, priors)
        hull = shapely.MultiPoint(np.vstack(parts)).convex_hull if parts else None
        places.append(hull.centroid.coords[0] if hull else (np.nan, np.nan))
    pose = top.calibration.homography, top.calibration.camera.position, top.table_shape
    return _errors(photo, np.array(places), places_of(shapes), [pose])


def _errors(photo: LabelledPhoto, found: Floats, true: Floats, poses: list[Pose]) -> Errors | None:
    placed = np.isfinite(found).all(axis=1)
    found = found[placed]
    true = true[placed]
    if len(found) < 2:
        return None
    truth = photo.attributes["rendered"]
    camera = Camera(**truth["camera"])
    top = TableShape(**truth["table"])
    edge = shapely.get_coordinates(shapely.LinearRing(top.outline).segmentize(0.02))
    pixels = project_points(camera.homography(), edge)
    edge = edge[((pixels > 0) & (pixels < (photo.frame.width, photo.frame.height))).all(axis=1)]

    cameras = []
    edges = []
    sides = []
    bases = project_points(camera.homography(), true)
    for homography, position, estimate in poses:
        under = back_project(homography, bases)
        if (seen := np.isfinite(under).all(axis=1)).sum() < 2:
            continue
        move = rigid_fit(under[seen], true[seen])
        cameras.append([*move(np.array(position[:2])), position[2]])
        distances = shapely.distance(
            shapely.LinearRing(move(estimate.outline)), shapely.points(edge)
        )
        edges.append(distances.mean() if len(edge) else np.nan)
        sides.append(estimate.area**0.5)
    if not cameras:
        return None
    ratios = pdist(found) / pdist(true)
    off = np.mean(cameras, axis=0) - camera.position
    return Errors(
        np.linalg.norm(rigid_fit(found, true)(found) - true, axis=1),
        abs(ratios - 1),
        abs(ratios / np.median(ratios) - 1),
        float(np.linalg.norm(off)),
        abs(off[2]),
        float(np.mean(edges)),
        abs(np.mean(sides) - top.area**0.5),
    )


def rigid_fit(source: Floats, target: Floats) -> Callable[[Floats], Floats]:
    """The turn and shift that take points of the plane nearest to others."""
    ours = source @ [1, 1j]
    theirs = target @ [1, 1j]
    turn = np.exp(1j * np.angle(np.vdot(ours - ours.mean(), theirs - theirs.mean())))

    def move(points: Floats) -> Floats:
        moved = (points @ [1, 1j] - ours.mean()) * turn + theirs.mean()
        return np.stack([moved.real, moved.imag], axis=-1)

    return move
