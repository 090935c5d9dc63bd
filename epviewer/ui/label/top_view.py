"""The table from above: the rectified photo, with each object where it stands."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_fit import TableFit, canonicalise_labels, is_table, shape_footprints
from epviewer.ui import style
from epviewer.ui.label import plane_painting, shape_painting
from epviewer.ui.painting.viewport import Viewport, render_warped_photo, to_qpolygon
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.session import Session

MAX_OBJECTS = 300


class RectifiedTopView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setMinimumSize(260, 90)

    def table_to_screen(self, top: TableFit) -> Floats:
        """From the table, turned by quarters so that the camera is at the bottom."""
        yaw = top.calibration.camera.yaw
        turn = np.pi / 2 - np.round(yaw / (np.pi / 2)) * np.pi / 2
        cos, sin = np.cos(turn), np.sin(turn)
        upright = np.array([[cos, -sin, 0], [-sin, -cos, 0], [0, 0, 1]])
        outline = top.table_shape.outline
        if not top.has_known_edges:  # then what was marked is what is worth seeing
            marks = np.vstack(
                [back_project(top.calibration.homography, top.corners), *self._things(top)[1]]
            )
            outline = np.clip(1.2 * marks, outline.min(), outline.max()) if len(marks) else outline
        box = boxes.bounding_box(project_points(upright, outline))
        return np.asarray(Viewport.fitting(box, self.size(), 0.9).matrix @ upright)

    def paintEvent(self, event: QPaintEvent) -> None:
        top = self._session.live_tabletop
        picture = self._session.editor.loaded_photo
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if top and picture:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint(painter, top, picture)
            else:
                painter.setPen(QColor(style.MUTED))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "The table from above")

    def _things(self, top: TableFit) -> tuple[list[str], list[Floats]]:
        """The colours and the lines of the objects on the table."""
        editor = self._session.editor
        priors = default_priors()
        colours = []
        lines = []
        by_label = {label.name: label.colour for label in editor.labels}
        shapes = [s for s in editor.photo_labels.shapes if not (s.hidden or s.draft)][:MAX_OBJECTS]
        for shape, known in zip(
            shapes, canonicalise_labels(shapes, editor.labels, priors), strict=True
        ):
            for outline in [] if is_table(known, priors) else shape_footprints(known, top, priors):
                colours.append(by_label[shape.label])
                lines.append(shape_painting.close_ring(outline) if shape.is_closed else outline)
        return colours, lines

    def _paint(self, painter: QPainter, top: TableFit, picture: LoadedPhoto) -> None:
        to_screen = self.table_to_screen(top)
        homography = top.calibration.homography
        to_photo = homography @ np.linalg.inv(to_screen)
        frame = picture.photo.frame
        # What is behind the camera would come out as a mirror image of the sky.
        widget = boxes.corners(np.array([0.0, 0, self.width(), self.height()]))
        seen = polygons.visible_part(widget, to_photo, np.array([0, 0, frame.width, frame.height]))
        if len(seen) >= 3:
            region = QPainterPath()
            region.addPolygon(to_qpolygon(project_points(np.linalg.inv(to_photo), seen)))
            zoom = min(2 * self.width() / polygons.diameter(seen), 1)
            painter.save()
            painter.setClipPath(region)
            image = render_warped_photo(
                picture, to_photo, self.size(), self.devicePixelRatioF(), zoom
            )
            painter.drawImage(QPointF(0, 0), image)
            painter.restore()
        plane_painting.paint_grid(painter, top, to_screen)

        for colour, points in zip(*self._things(top), strict=True):
            shape_painting.draw_polyline(painter, project_points(to_screen, points), colour)
        if np.isfinite(ends := back_project(homography, self._session.tools.ruler.endpoints)).all():
            shape_painting.draw_polyline(painter, project_points(to_screen, ends), style.QUESTION)
        if top.calibration.scale_source:
            words = f"squares of {100 * plane_painting.grid_step(top):g} cm"
            shape_painting.draw_caption_above(
                painter, words, np.array([2, self.height() + 3]), plane_painting.GRID_COLOUR
            )
