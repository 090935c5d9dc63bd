"""A table as one camera sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, back_project, plane_motion
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.parameters import PriorParameters

MIN_DEPTH_RATIO = 0.5  # of a point's depth under two cameras: near the horizon it has no bound
MAX_SIZE_FACTOR = 2.5  # by which a drawn camera may change the size of an object on the table


@dataclass(frozen=True, eq=False)
class TableView:
    """One draw of the table and the camera."""

    camera: Camera  # in the table's own frame, to the unit square
    shape: TableShape
    photo_box: Floats
    # From the table's frame to the one that all draws share, in which places are given.
    to_shared_frame: Floats = field(default_factory=lambda: np.eye(3))

    @cached_property
    def matrix(self) -> Floats:
        """From the table's frame to the unit square, shape (3, 4)."""
        return self.camera.matrix

    @property
    def homography(self) -> Floats:
        return self.matrix[:, [0, 1, 3]]

    @cached_property
    def visible_top(self) -> Floats:
        """The part of the top that is in the photo, as a polygon in metres. It may be empty."""
        photo_edges = polygons.view_half_planes(self.homography, self.photo_box)
        return polygons.clip_to_half_planes(self.shape.outline, photo_edges)

    @property
    def visible_area(self) -> float:
        """In square metres."""
        return abs(polygons.signed_area(self.visible_top)) if len(self.visible_top) else 0.0

    def distance_inside(self, positions: Floats) -> Floats:
        """About how many metres each position (..., 2) is inside the table's edge."""
        half_sides = np.array([self.shape.length, self.shape.width]) / 2
        if self.shape.round:
            radii = np.linalg.norm(positions / half_sides, axis=-1)
            return np.asarray((1 - radii) * half_sides.min())
        return np.asarray((half_sides - np.abs(positions)).min(axis=-1))

    def scaled(self, factor: float) -> "TableView":
        """A table `factor` times as large that looks the same."""
        x, y, z = (factor * coordinate for coordinate in self.camera.position)
        shape = self.shape
        return replace(
            self,
            camera=replace(self.camera, position=(x, y, z)),
            shape=replace(shape, length=factor * shape.length, width=factor * shape.width),
        )


def view_of_table(
    camera: Camera, shape: TableShape, centre: Floats, angle: float, frame: Frame
) -> TableView:
    """The view of a table that lies at `centre` and `angle` in the frame of a camera in pixels."""
    principal_x, principal_y = frame.to_unit(np.array(camera.principal)).tolist()
    table_camera = replace(
        camera.recentred(centre, angle),
        focal=camera.focal / frame.long_side,
        principal=(principal_x, principal_y),
    )
    return TableView(table_camera, shape, frame.photo_box, plane_motion(centre, angle))


def view_by_other_camera(view: TableView, camera: Camera, frame: Frame) -> TableView:
    """The table that covers much the same pixels under another camera of the shared frame."""
    half_length = view.shape.length / 2
    half_width = view.shape.width / 2
    side_middles = np.array(
        [[-half_length, 0, 1], [half_length, 0, 1], [0, -half_width, 1], [0, half_width, 1]]
    )
    left, top = -frame.padding
    unit_to_pixels = np.array([[frame.long_side, 0, left], [0, frame.long_side, top], [0, 0, 1]])
    plane_to_plane = np.linalg.solve(camera.homography(), unit_to_pixels @ view.homography)
    mapped = side_middles @ plane_to_plane.T
    points = mapped[:, :2] / np.maximum(mapped[:, 2:], MIN_DEPTH_RATIO * abs(plane_to_plane[2, 2]))
    along = points[1] - points[0]
    across = points[3] - points[2]
    shape = replace(
        view.shape, length=float(np.linalg.norm(along)), width=float(np.linalg.norm(across))
    )
    angle = float(np.arctan2(along[1], along[0]))
    return view_of_table(camera, shape, points.mean(axis=0), angle, frame)


def plausible_cameras(cameras: Sequence[Camera], best: Camera, pixels: Floats) -> list[Camera]:
    """Those under which objects at these pixels (n, 2) are roughly as large as under the `best`.

    Cameras are drawn from Gaussians about the posterior's modes. Their tails reach views so
    grazing that a fork would be metres long, which the posterior itself rules out.
    """

    def metres_per_pixel(camera: Camera) -> Floats:
        homography = camera.homography()
        depths = back_project(homography, pixels) @ homography[2, :2] + homography[2, 2]
        return np.asarray(depths / camera.focal)

    best_scales = metres_per_pixel(best)
    is_on_plane = np.isfinite(best_scales)
    plausible = []
    for camera in cameras:
        factors = (metres_per_pixel(camera) / best_scales)[is_on_plane]
        if (np.abs(np.log(factors)) < np.log(MAX_SIZE_FACTOR)).all():
            plausible.append(camera)
    return plausible


def draw_prior_views(
    priors: PriorParameters, photo_box: Floats, count: int, rng: np.random.Generator
) -> list[TableView]:
    """Tables and cameras from the priors, before anything is seen."""
    cameras = priors.camera.sample(rng, count)
    sides = priors.table.sample(rng, count).tolist()
    are_round = (rng.random(count) < 0.5).tolist()
    return [
        TableView(
            camera=camera_from_parameters(parameters, photo_box),
            shape=TableShape(length, width, is_round),
            photo_box=photo_box,
        )
        for parameters, (length, width), is_round in zip(cameras, sides, are_round, strict=True)
    ]
