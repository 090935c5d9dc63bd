"""A top's outline, taken back to the plane: what a rectangle or an oval there has to explain."""

from dataclasses import dataclass

import numpy as np
import shapely

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.camera import project_points
from epviewer.geometry.edges import lengths_of, normals_of
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.records import TableObjects, TopOutline

MIN_PROBABILITY = 0.5  # of an object that the top has to hold
# Under a wrong camera an outline reaches the horizon. What is this many times deeper than its
# nearest point is left out.
MAX_DEPTH_RATIO = 12
EDGE_NOISE = 0.005  # of the photo's longer side: how far a real edge may be off
GUESSED_EDGE_NOISE = 0.05  # the same, for an edge that was not seen
_BORDER_MARGIN = 0.002  # of the longer side
_SAMPLE_SPACING = 0.03  # of the longer side, between points along an edge
_MIN_SAMPLE_COUNT = 48
_MIN_AREA = 4  # pixels


@dataclass(frozen=True, eq=False)
class PlaneView:
    """Points on the plane, in metres."""

    extent: Floats  # (k, 2): the outline's vertices
    is_at_border: Bools  # (k,): whether the photo ends there
    bases: Floats  # (b, 2): where objects touch the top
    edge_points: Floats  # (m, 2): along the outline, but for the photo's border
    edge_normals: Floats  # (m, 2): outward
    is_real: Bools  # (m,): on a real edge
    # (m, 2, 2): times a direction on the plane, a vector whose length is the noise in metres that
    # way. Far edges are much less certain than near ones.
    noise: Floats

    def noise_along(self, directions: Floats) -> Floats:
        """Each edge point's noise in metres, (..., m), along its unit direction, (..., m, 2)."""
        x, y = directions[..., 0], directions[..., 1]
        across = self.noise[:, 0, 0] * x + self.noise[:, 0, 1] * y
        down = self.noise[:, 1, 0] * x + self.noise[:, 1, 1] * y
        return np.asarray(np.hypot(across, down))


def view_on_plane(
    outline: TopOutline, homography: Floats, frame: Frame, objects: TableObjects
) -> PlaneView | None:
    """The outline and the objects in it, on the plane. None if it is all beyond the horizon."""
    inverse = np.linalg.inv(homography)
    nearness = outline.vertices @ inverse[2, :2] + inverse[2, 2]  # one over the depth
    if nearness.max() <= 0:
        return None
    far_limit = inverse[2] - [0, 0, nearness.max() / MAX_DEPTH_RATIO]
    extent = polygons.clip_to_half_planes(outline.vertices, far_limit[None])
    if len(extent) < 3 or abs(polygons.signed_area(extent)) < _MIN_AREA:
        return None

    footprints = objects.select(objects.probabilities >= MIN_PROBABILITY).footprints.reshape(-1, 2)
    footprints = footprints[shapely.contains_xy(shapely.Polygon(extent), footprints)]

    pixels, image_normals, is_real = _sample_edges(outline, frame)
    is_near = pixels @ far_limit[:2] + far_limit[2] > 0
    pixels = pixels[is_near]
    is_real = is_real[is_near]
    image_normals = image_normals[is_near]
    image_lines = np.column_stack([image_normals, -(image_normals * pixels).sum(axis=1)])
    normals = (image_lines @ homography)[:, :2]

    points = project_points(inverse, pixels)
    depths = 1 / (pixels @ inverse[2, :2] + inverse[2, 2])
    metres_per_pixel = (inverse[:2, :2] - points[:, :, None] * inverse[2, :2]).transpose(0, 2, 1)
    pixel_noise = np.where(is_real, EDGE_NOISE, GUESSED_EDGE_NOISE) * frame.long_side
    return PlaneView(
        extent=project_points(inverse, extent),
        is_at_border=is_at_border(extent, frame),
        bases=project_points(inverse, footprints),
        edge_points=points,
        edge_normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        is_real=is_real,
        noise=metres_per_pixel * (depths * pixel_noise)[:, None, None],
    )


def is_at_border(pixels: Floats, frame: Frame) -> Bools:
    """Whether each of the points (n, 2) is on the photo's border, or beyond it."""
    distances = np.hstack([pixels, (frame.width, frame.height) - pixels])
    return np.asarray(distances.min(axis=1) < _BORDER_MARGIN * frame.long_side)


def _sample_edges(outline: TopOutline, frame: Frame) -> tuple[Floats, Floats, Bools]:
    """Even points along the outline, off the border; their outward normals; and which are real."""
    edges = outline.edges
    lengths = lengths_of(edges)
    ends = np.cumsum(lengths)
    spacing = min(_SAMPLE_SPACING * frame.long_side, ends[-1] / _MIN_SAMPLE_COUNT)
    travelled = np.arange(spacing / 2, ends[-1], spacing)
    indices = np.searchsorted(ends, travelled)
    shares_left = ((ends[indices] - travelled) / lengths[indices])[:, None]
    pixels = shares_left * edges[indices, 0] + (1 - shares_left) * edges[indices, 1]
    normals = normals_of(edges[indices])
    is_inner = ~is_at_border(pixels, frame)
    return pixels[is_inner], normals[is_inner], outline.is_real_edge[indices][is_inner]
