"""The table from above: the rectified photo, with each object where it stands."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.priors.object_measures import shape_footprints
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_fit import TableFit
from epviewer.priors.table_labels import canonicalise_labels, is_table
from epviewer.records.plane_fit import PlacedPlane
from epviewer.ui import style
from epviewer.ui.label import plane_painting, shape_painting
from epviewer.ui.painting.grids import GRID_COLOUR
from epviewer.ui.painting.viewport import Viewport, render_warped_photo, to_qpolygon
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.session import Session

MAX_OBJECTS = 300
FILL = 0.9  # the fraction of the widget that the table covers
MARKS_SPREAD = 1.2  # where the table's edges are unknown, this times what was marked is shown


class RectifiedTopView(QWidget):
    """Shows the photo as the current homography rectifies it, so that the user can judge that."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._footprints_key: object = None
        self._cached_footprints: list[tuple[str, Floats]] = []
        self.setMinimumSize(160, 90)

    def table_to_screen(self, table_fit: TableFit) -> Floats:
        """The homography from the table to this widget, of shape (3, 3).

        It rotates by quarter turns, so that the camera is at the bottom.
        """
        quarter_turns = np.round(table_fit.calibration.camera.yaw / (np.pi / 2))
        angle = np.pi / 2 - quarter_turns * np.pi / 2
        cos, sin = np.cos(angle), np.sin(angle)
        rotate_and_flip = np.array([[cos, -sin, 0], [-sin, -cos, 0], [0, 0, 1]])
        box = boxes.bounding_box(project_points(rotate_and_flip, self._points_to_show(table_fit)))
        return np.asarray(Viewport.fitting(box, self.size(), FILL).matrix @ rotate_and_flip)

    def paintEvent(self, event: QPaintEvent) -> None:
        table_fit = self._session.live_tabletop
        loaded_photo = self._session.editor.loaded_photo
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if table_fit and loaded_photo:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint_table(painter, table_fit, loaded_photo)
            else:
                painter.setPen(QColor(style.MUTED))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "The table from above")

    def _points_to_show(self, table_fit: TableFit) -> Floats:
        """The table's outline or, if its edges are unknown, the corners and objects on it."""
        outline = table_fit.table_shape.outline
        if table_fit.has_known_edges:
            return outline
        corners = back_project(table_fit.calibration.homography, table_fit.corners)
        footprints = [points for _, points in self._footprints(table_fit)]
        marked_points = np.vstack([corners, *footprints])
        if not len(marked_points):
            return outline
        return np.asarray(np.clip(MARKS_SPREAD * marked_points, outline.min(), outline.max()))

    def _footprints(self, table_fit: TableFit) -> list[tuple[str, Floats]]:
        """The colour, and the line on the table, of each part of each object."""
        editor = self._session.editor
        # While a corner is dragged the objects stay as they were, since measuring them is slow.
        plane = (self._session.plane_estimator.tabletop or table_fit).placed
        key = plane, editor.photo_labels.shapes, editor.labels
        if key != self._footprints_key:
            self._footprints_key = key
            self._cached_footprints = self._measure_footprints(plane)
        return self._cached_footprints

    def _measure_footprints(self, plane: PlacedPlane) -> list[tuple[str, Floats]]:
        editor = self._session.editor
        priors = default_priors()
        colours = {label.name: label.colour for label in editor.labels}
        shapes = [shape for shape in editor.photo_labels.shapes if not shape.hidden][:MAX_OBJECTS]
        canonical_shapes = canonicalise_labels(shapes, editor.labels, priors)
        footprints = []
        for shape, canonical in zip(shapes, canonical_shapes, strict=True):
            if is_table(canonical, priors):
                continue
            for outline in shape_footprints(canonical, plane, priors):
                points = shape_painting.close_ring(outline) if shape.is_closed else outline
                footprints.append((colours[shape.label], points))
        return footprints

    def _paint_table(
        self, painter: QPainter, table_fit: TableFit, loaded_photo: LoadedPhoto
    ) -> None:
        to_screen = self.table_to_screen(table_fit)
        homography = table_fit.calibration.homography
        self._paint_photo(painter, loaded_photo, to_photo=homography @ np.linalg.inv(to_screen))
        plane_painting.paint_grid(painter, table_fit.placed, to_screen)
        for colour, points in self._footprints(table_fit):
            shape_painting.draw_polyline(painter, project_points(to_screen, points), colour)
        ruler = back_project(homography, self._session.tools.ruler.endpoints)
        if np.isfinite(ruler).all():
            shape_painting.draw_polyline(painter, project_points(to_screen, ruler), style.QUESTION)
        if table_fit.is_metric:
            text = f"squares of {100 * plane_painting.grid_step(table_fit.placed):g} cm"
            bottom_left = np.array([2, self.height() + 3])
            shape_painting.draw_caption_above(painter, text, bottom_left, GRID_COLOUR)

    def _paint_photo(self, painter: QPainter, loaded_photo: LoadedPhoto, to_photo: Floats) -> None:
        """Paint the rectified photo, but only what is in front of the camera.

        What is behind it would come out as a mirror image of the sky.
        """
        frame = loaded_photo.photo.frame
        widget_corners = boxes.corners(np.array([0.0, 0, self.width(), self.height()]))
        photo_box = np.array([0, 0, frame.width, frame.height])
        visible = polygons.visible_part(widget_corners, to_photo, photo_box)
        if len(visible) < 3:
            return
        clip_path = QPainterPath()
        clip_path.addPolygon(to_qpolygon(project_points(np.linalg.inv(to_photo), visible)))
        zoom = min(2 * self.width() / polygons.diameter(visible), 1)
        pixel_ratio = self.devicePixelRatioF()
        image = render_warped_photo(loaded_photo, to_photo, self.size(), pixel_ratio, zoom)
        painter.save()
        painter.setClipPath(clip_path)
        painter.drawImage(QPointF(0, 0), image)
        painter.restore()
