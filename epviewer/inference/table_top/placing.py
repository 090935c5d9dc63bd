"""From a top's outline and a camera to the table's shape and place in metres."""

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import plane_motion, project_points
from epviewer.geometry.frame import Frame
from epviewer.inference.table_top.plane_shapes import PlaneShape, fit_oval, fit_rectangle
from epviewer.inference.table_top.plane_view import is_at_border, view_on_plane
from epviewer.inference.table_top.records import PlacedTop, TableObjects, TopOutline
from epviewer.priors.table import TablePrior

# In units of an edge's noise. Beyond it the camera or the outline is wrong, and the shape is only
# a compromise between them.
MAX_MISFIT = 1.5
_MAX_GROWTH = 1.12  # of the outline's area, when the shape completes it
# The sides that meet at each corner of `TableShape.outline`, as indices into `is_side_measured`.
_CORNER_SIDES = np.array([[0, 2], [1, 2], [1, 3], [0, 3]])


def place_top(
    outline: TopOutline,
    homography: Floats,
    frame: Frame,
    objects: TableObjects,
    prior: TablePrior,
) -> PlacedTop | None:
    """The rectangle or the oval that explains the outline, and holds the objects in it.

    The homography takes metres on the plane, from any origin, to pixels, and gives a positive
    depth in front of the camera. None if the outline is all beyond its horizon.
    """
    view = view_on_plane(outline, homography, frame, objects)
    if view is None:
        return None
    if outline.is_round and len(view.edge_points):
        fitted = fit_oval(view, prior)
    else:
        # A level line of the photo, on the plane: people tend to face a table squarely.
        normal_x, normal_y, _ = homography[1] - homography[2] * outline.vertices[:, 1].max()
        fitted = fit_rectangle(view, prior, default_angle=float(np.arctan2(normal_x, -normal_y)))

    to_pixels = homography @ plane_motion(fitted.centre, fitted.angle)
    return PlacedTop(
        shape=fitted.shape,
        centre=fitted.centre,
        angle=fitted.angle,
        is_side_measured=fitted.is_side_measured,
        corners=_fixed_corners(fitted, to_pixels),
        outline=_best_outline(outline, fitted, to_pixels, frame),
    )


def _fixed_corners(fitted: PlaneShape, to_pixels: Floats) -> Floats:
    """In pixels, the corners at which two measured sides meet, and NaN for the others."""
    corners = np.full((4, 2), np.nan)
    if fitted.shape.round or fitted.misfit > MAX_MISFIT:
        return corners
    on_plane = fitted.shape.outline
    is_in_front = on_plane @ to_pixels[2, :2] + to_pixels[2, 2] > 0
    is_fixed = fitted.is_side_measured[_CORNER_SIDES].all(axis=1) & is_in_front
    corners[is_fixed] = project_points(to_pixels, on_plane[is_fixed])
    return corners


def _best_outline(
    outline: TopOutline, fitted: PlaneShape, to_pixels: Floats, frame: Frame
) -> Floats:
    """The shape's image if it fits what was seen and completes what was not; else the outline."""
    is_guessed = ~outline.is_real_edge & ~is_at_border(outline.edges.mean(axis=1), frame)
    if not (is_guessed.any() and outline.is_real_edge.any()) or fitted.misfit > MAX_MISFIT:
        return outline.vertices
    image = polygons.visible_part(fitted.shape.outline, to_pixels, frame.pixel_box)
    if len(image) < 3:
        return outline.vertices
    area = polygons.signed_area(image)
    if not 1 / _MAX_GROWTH < abs(area) / polygons.signed_area(outline.vertices) < _MAX_GROWTH:
        return outline.vertices
    return (image if area > 0 else image[::-1]).clip(0, (frame.width, frame.height))
