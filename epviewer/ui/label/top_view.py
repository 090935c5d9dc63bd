"""The table from above: the rectified photo, with each object where it stands."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import on_plane, transform
from epviewer.priors.parameters import shipped_priors
from epviewer.priors.tabletop import Tabletop, footprints, in_known_terms, is_table
from epviewer.ui import style
from epviewer.ui.label import painting, plane_painting
from epviewer.ui.viewport import Viewport, polygon, rendered
from epviewer.workspace.desk import Desk
from epviewer.workspace.pictures import Picture

MOST_OBJECTS = 300


class TopView(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.setMinimumSize(260, 90)

    def to_screen(self, top: Tabletop) -> Floats:
        """From the table, turned by quarters so that the camera is at the bottom."""
        yaw = top.calibration.camera.yaw
        turn = np.pi / 2 - np.round(yaw / (np.pi / 2)) * np.pi / 2
        cos, sin = np.cos(turn), np.sin(turn)
        upright = np.array([[cos, -sin, 0], [-sin, -cos, 0], [0, 0, 1]])
        outline = top.top.outline
        if not top.edges_known:  # then what was marked is what is worth seeing
            marks = np.vstack(
                [on_plane(top.calibration.homography, top.corners), *self._things(top)[1]]
            )
            outline = np.clip(1.2 * marks, outline.min(), outline.max()) if len(marks) else outline
        box = boxes.around(transform(upright, outline))
        return np.asarray(Viewport.around(box, self.size(), 0.9).matrix @ upright)

    def paintEvent(self, event: QPaintEvent) -> None:
        top, picture = self._desk.live_top, self._desk.bench.picture
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(style.BACKGROUND))
            if top and picture:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint(painter, top, picture)
            else:
                painter.setPen(QColor(style.FAINT))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "The table from above")

    def _things(self, top: Tabletop) -> tuple[list[str], list[Floats]]:
        """The colours and the lines of the objects on the table."""
        bench, priors, colours, lines = self._desk.bench, shipped_priors(), [], []
        by_label = {label.name: label.colour for label in bench.labels}
        shapes = [s for s in bench.sheet.shapes if not (s.hidden or s.draft)][:MOST_OBJECTS]
        for shape, known in zip(shapes, in_known_terms(shapes, bench.labels, priors), strict=True):
            for outline in [] if is_table(known, priors) else footprints(known, top, priors):
                colours.append(by_label[shape.label])
                lines.append(painting.ring(outline) if shape.closed else outline)
        return colours, lines

    def _paint(self, painter: QPainter, top: Tabletop, picture: Picture) -> None:
        to_screen, homography = self.to_screen(top), top.calibration.homography
        to_photo, frame = homography @ np.linalg.inv(to_screen), picture.photo.frame
        # What is behind the camera would come out as a mirror image of the sky.
        widget = boxes.corners(np.array([0.0, 0, self.width(), self.height()]))
        seen = polygons.visible_part(widget, to_photo, np.array([0, 0, frame.width, frame.height]))
        if len(seen) >= 3:
            region = QPainterPath()
            region.addPolygon(polygon(transform(np.linalg.inv(to_photo), seen)))
            zoom = min(2 * self.width() / polygons.diameter(seen), 1)
            painter.save()
            painter.setClipPath(region)
            image = rendered(picture, to_photo, self.size(), self.devicePixelRatioF(), zoom)
            painter.drawImage(QPointF(0, 0), image)
            painter.restore()
        plane_painting.paint_grid(painter, top, to_screen)

        for colour, points in zip(*self._things(top), strict=True):
            painting.line(painter, transform(to_screen, points), colour)
        if np.isfinite(ends := on_plane(homography, self._desk.tools.ruler.ends)).all():
            painting.line(painter, transform(to_screen, ends), style.QUESTION)
        if top.calibration.scale:
            words = f"squares of {100 * plane_painting.grid_step(top):g} cm"
            painting.caption(painter, words, np.array([2, self.height() + 3]), plane_painting.GRID)
