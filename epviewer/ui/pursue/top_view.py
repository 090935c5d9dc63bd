"""The table from above, as one sampled scene has it, with the density of them all."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from epviewer.geometry import boxes, solids
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import on_plane, transform
from epviewer.scene.steps import SampledScene
from epviewer.ui import ink, style
from epviewer.ui.pursue.layers import in_category_colours, table_in
from epviewer.ui.viewport import Viewport, polygon, rendered
from epviewer.workspace.still import Still

DENSITY_SIDE = 96
BLUR = 0.035  # metres
SCALE_BARS = 0.05, 0.1, 0.2, 0.5, 1, 2
SAME = 0.3  # intersection over union, of a detection and a sampled object


class TopView:
    """The camera is at the bottom."""

    def __init__(self, still: Still, scene: SampledScene, rect: QRectF) -> None:
        self._still, self._scene, self._rect = still, scene, rect
        self.field = rect.adjusted(0, ink.LINE + 4, 0, -2 * ink.LINE)
        self._seen = on_plane(scene.homography, table_in(scene, still.frame.photo_box))
        cos, sin = math.cos(scene.camera.yaw), math.sin(scene.camera.yaw)
        turn = np.array([[sin, -cos, 0], [-cos, -sin, 0], [0, 0, 1]])
        outline = transform(turn, self._seen if len(self._seen) >= 3 else scene.top.outline)
        view = Viewport.around(boxes.around(outline), self.field.size().toSize(), 0.94)
        self._scale, self._placing = view.scale, view.panned(self.field.topLeft()).matrix @ turn
        self._to_unit = scene.homography @ np.linalg.inv(self._placing)

    def unit_at(self, place: QPointF | None) -> Floats | None:
        """The point of the photo that shows this point of the table."""
        if place is None or not self.field.contains(place):
            return None
        x, y, depth = self._to_unit @ [place.x(), place.y(), 1]
        return np.array([x, y]) / depth if depth > 0 else None

    def place_of(self, unit: Floats) -> Floats:
        """NaN for a point above the horizon."""
        return on_plane(self._to_unit, unit)

    def paint(self, painter: QPainter, scenes: Sequence[SampledScene]) -> None:
        scene, column = self._scene, ink.Column(painter, self._rect)
        number = scenes.index(scene) + 1
        share = scene.weight / sum(other.weight for other in scenes)
        column.heading("Top view", f"{number} of {len(scenes)}, weight {share:.0%}")
        column.take(self.field.height())
        camera = scene.camera
        pitch = 90 - abs(90 - math.degrees(camera.pitch))
        bar = column.take(ink.LINE)
        column.note(f"Camera {camera.position[2]:.1f} m up, looking {pitch:.0f}° down")
        length = max((m for m in SCALE_BARS if m * self._scale <= 70), default=SCALE_BARS[0])
        painter.fillRect(
            QRectF(bar.x(), bar.center().y(), length * self._scale, 2), QColor(style.TEXT)
        )
        ink.write(
            painter, bar.adjusted(length * self._scale + 5, 0, 0, 0), f"{100 * length:.0f} cm"
        )
        ink.write(painter, bar, "glow: all samples", style.FAINT, ink.RIGHT)

        painter.save()
        painter.setClipRect(self.field, Qt.ClipOperation.IntersectClip)
        self._paint_table(painter)
        ink.overlay(painter, self.field, in_category_colours(self.density(scenes)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        rims = transform(self._placing, solids.bases(scene.solids))
        for category, rim in zip(scene.categories, rims, strict=True):
            painter.setPen(ink.pen(QColor(style.category_colour(category)).lighter(125), 1))
            painter.drawPolygon(polygon(rim))
        if (selected := self.selected_place()) is not None:
            painter.setPen(ink.pen("white", 2.5))
            painter.drawEllipse(QPointF(*selected), 11, 11)
        painter.restore()

    def paint_pointer(self, painter: QPainter, unit: Floats) -> None:
        if np.isfinite(place := self.place_of(unit)).all() and self.field.contains(QPointF(*place)):
            ink.cross(painter, QPointF(*place))

    def density(self, scenes: Sequence[SampledScene]) -> Floats:
        """By category, over the field: 1 where every sample has an object.

        Each sample has a table and a camera of its own, so its objects come by way of the photo.
        """
        field, count = self.field, len(self._still.names)
        feet = self.place_of(np.vstack([transform(s.homography, s.solids[:, :2]) for s in scenes]))
        feet = (feet - (field.x(), field.y())) / (field.width(), field.height()) * DENSITY_SIDE
        weights = np.concatenate([np.full(len(s.solids), s.weight) for s in scenes])
        categories = np.concatenate([scene.categories for scene in scenes])
        inside = ((feet >= 0) & (feet < DENSITY_SIDE)).all(axis=1)
        columns, rows = feet[inside].astype(int).T
        counts = np.zeros((DENSITY_SIDE, DENSITY_SIDE, count), np.float32)
        np.add.at(
            counts,
            (rows, columns, categories[inside]),
            weights[inside] / sum(s.weight for s in scenes),
        )
        wide, high = np.clip(
            BLUR * self._scale * DENSITY_SIDE / np.array([field.width(), field.height()]), 1, 8
        )
        blurred = cv2.GaussianBlur(counts, (0, 0), wide, sigmaY=high).reshape(counts.shape)
        return np.asarray(
            np.minimum(blurred * np.float32(2 * np.pi * wide * high), 1) ** np.float32(0.6)
        )

    def selected_place(self) -> Floats | None:
        """Where the sample has the selected detection, or else where its box meets the table."""
        still, scene = self._still, self._scene
        if still.selected is None:
            return None
        found = still.step.detections
        box = still.frame.to_unit(found.boxes[still.selected])
        fits = boxes.iou(box, self._object_boxes()) * (
            scene.categories == found.categories[still.selected]
        )
        if fits.max(initial=0) >= SAME:
            return transform(self._placing, scene.solids[fits.argmax(), :2])
        place = self.place_of(np.array([boxes.centres(box)[0], box[3]]))
        return place if np.isfinite(place).all() else None

    def aim_at(self, place: QPointF) -> Floats | None:
        """For selecting: the middle, in the photo, of the sampled object that stands at a place."""
        feet = transform(self._placing, self._scene.solids[:, :2])
        apart = np.linalg.norm(feet - (place.x(), place.y()), axis=1)
        if (apart <= np.maximum(self._scene.solids[:, 2] * self._scale, 8)).any():
            return boxes.centres(self._object_boxes()[apart.argmin()])
        return self.unit_at(place)

    def _object_boxes(self) -> Floats:
        return boxes.around(solids.rims(self._scene.solids, self._scene.matrix))

    def _paint_table(self, painter: QPainter) -> None:
        frame, field = self._still.frame, self.field
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(ink.pen(style.FAINT, 1))
        painter.setBrush(QColor(style.PANEL))
        painter.drawPolygon(polygon(transform(self._placing, self._scene.top.outline)))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        to_pixels = Viewport(frame.side, *(-frame.padding).tolist()).matrix
        to_photo = to_pixels @ self._to_unit @ Viewport(1, field.x(), field.y()).matrix
        size, zoom = field.size().toSize(), min(field.width() / frame.width, 1)
        seen = QPainterPath()
        seen.addPolygon(polygon(transform(self._placing, self._seen)))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setClipPath(seen, Qt.ClipOperation.IntersectClip)
        painter.setOpacity(0.4)
        painter.drawImage(
            field.toRect(),
            rendered(self._still.picture, to_photo, size, ink.density(painter), zoom),
        )
        painter.restore()
