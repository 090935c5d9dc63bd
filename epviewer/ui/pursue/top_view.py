"""The table from above, as one sampled scene has it, with the density of them all."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from epviewer.geometry import boxes, solids
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project, project_points
from epviewer.records.steps import SampledScene
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport, render_warped_photo, to_qpolygon
from epviewer.ui.pursue.layers import colourise_coverage, visible_table_outline
from epviewer.workspace.pursue.snapshot import StepSnapshot

DENSITY_SIDE = 96
BLUR_METRES = 0.035  # metres
SCALE_BARS = 0.05, 0.1, 0.2, 0.5, 1, 2
SAME_OBJECT_IOU = 0.3  # intersection over union, of a detection and a sampled object


class SceneTopView:
    """The camera is at the bottom."""

    def __init__(self, still: StepSnapshot, scene: SampledScene, rect: QRectF) -> None:
        self._still = still
        self._scene = scene
        self._rect = rect
        self.plot_rect = rect.adjusted(
            0, primitives.LINE_HEIGHT + 4, 0, -2 * primitives.LINE_HEIGHT
        )
        self._seen = back_project(
            scene.homography, visible_table_outline(scene, still.frame.photo_box)
        )
        cos, sin = math.cos(scene.camera.yaw), math.sin(scene.camera.yaw)
        turn = np.array([[sin, -cos, 0], [-cos, -sin, 0], [0, 0, 1]])
        outline = project_points(
            turn, self._seen if len(self._seen) >= 3 else scene.table_shape.outline
        )
        view = Viewport.fitting(boxes.bounding_box(outline), self.plot_rect.size().toSize(), 0.94)
        self._scale = view.scale
        self._placing = view.panned(self.plot_rect.topLeft()).matrix @ turn
        self._to_unit = scene.homography @ np.linalg.inv(self._placing)

    def unit_point_at(self, place: QPointF | None) -> Floats | None:
        """The point of the photo that shows this point of the table."""
        if place is None or not self.plot_rect.contains(place):
            return None
        x, y, depth = self._to_unit @ [place.x(), place.y(), 1]
        return np.array([x, y]) / depth if depth > 0 else None

    def unit_to_screen(self, unit: Floats) -> Floats:
        """NaN for a point above the horizon."""
        return back_project(self._to_unit, unit)

    def paint(self, painter: QPainter, scenes: Sequence[SampledScene]) -> None:
        scene = self._scene
        column = primitives.ColumnPainter(painter, self._rect)
        number = scenes.index(scene) + 1
        share = scene.weight / sum(other.weight for other in scenes)
        column.draw_heading("Top view", f"{number} of {len(scenes)}, weight {share:.0%}")
        column.take_row(self.plot_rect.height())
        camera = scene.camera
        pitch = 90 - abs(90 - math.degrees(camera.pitch))
        bar = column.take_row(primitives.LINE_HEIGHT)
        column.draw_note(f"Camera {camera.position[2]:.1f} m up, looking {pitch:.0f}° down")
        length = max((m for m in SCALE_BARS if m * self._scale <= 70), default=SCALE_BARS[0])
        painter.fillRect(
            QRectF(bar.x(), bar.center().y(), length * self._scale, 2), QColor(style.TEXT)
        )
        primitives.draw_text(
            painter, bar.adjusted(length * self._scale + 5, 0, 0, 0), f"{100 * length:.0f} cm"
        )
        primitives.draw_text(painter, bar, "glow: all samples", style.MUTED, primitives.ALIGN_RIGHT)

        painter.save()
        painter.setClipRect(self.plot_rect, Qt.ClipOperation.IntersectClip)
        self._paint_table(painter)
        primitives.draw_rgba(painter, self.plot_rect, colourise_coverage(self.density(scenes)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        rims = project_points(self._placing, solids.base_rims(scene.solids))
        for category, rim in zip(scene.categories, rims, strict=True):
            painter.setPen(
                primitives.cached_pen(QColor(style.category_colour(category)).lighter(125), 1)
            )
            painter.drawPolygon(to_qpolygon(rim))
        if (selected := self.selected_position()) is not None:
            painter.setPen(primitives.cached_pen("white", 2.5))
            painter.drawEllipse(QPointF(*selected), 11, 11)
        painter.restore()

    def paint_pointer(self, painter: QPainter, unit: Floats) -> None:
        if np.isfinite(place := self.unit_to_screen(unit)).all() and self.plot_rect.contains(
            QPointF(*place)
        ):
            primitives.draw_cross(painter, QPointF(*place))

    def density(self, scenes: Sequence[SampledScene]) -> Floats:
        """By category, over the field: 1 where every sample has an object.

        Each sample has a table and a camera of its own, so its objects come by way of the photo.
        """
        field = self.plot_rect
        count = len(self._still.category_names)
        feet = self.unit_to_screen(
            np.vstack([project_points(s.homography, s.solids[:, :2]) for s in scenes])
        )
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
            BLUR_METRES * self._scale * DENSITY_SIDE / np.array([field.width(), field.height()]),
            1,
            8,
        )
        blurred = cv2.GaussianBlur(counts, (0, 0), wide, sigmaY=high).reshape(counts.shape)
        return np.asarray(
            np.minimum(blurred * np.float32(2 * np.pi * wide * high), 1) ** np.float32(0.6)
        )

    def selected_position(self) -> Floats | None:
        """Where the sample has the selected detection, or else where its box meets the table."""
        still = self._still
        scene = self._scene
        if still.selected_detection is None:
            return None
        found = still.step.detections
        box = still.frame.to_unit(found.boxes[still.selected_detection])
        fits = boxes.iou(box, self._object_boxes()) * (
            scene.categories == found.categories[still.selected_detection]
        )
        if fits.max(initial=0) >= SAME_OBJECT_IOU:
            return project_points(self._placing, scene.solids[fits.argmax(), :2])
        place = self.unit_to_screen(np.array([boxes.centres(box)[0], box[3]]))
        return place if np.isfinite(place).all() else None

    def pick_point(self, place: QPointF) -> Floats | None:
        """For selecting: the middle, in the photo, of the sampled object that stands at a place."""
        feet = project_points(self._placing, self._scene.solids[:, :2])
        apart = np.linalg.norm(feet - (place.x(), place.y()), axis=1)
        if (apart <= np.maximum(self._scene.solids[:, 2] * self._scale, 8)).any():
            return boxes.centres(self._object_boxes()[apart.argmin()])
        return self.unit_point_at(place)

    def _object_boxes(self) -> Floats:
        return boxes.bounding_box(
            solids.project_rims(self._scene.solids, self._scene.camera_matrix)
        )

    def _paint_table(self, painter: QPainter) -> None:
        frame = self._still.frame
        field = self.plot_rect
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(primitives.cached_pen(style.MUTED, 1))
        painter.setBrush(QColor(style.PANEL))
        painter.drawPolygon(
            to_qpolygon(project_points(self._placing, self._scene.table_shape.outline))
        )
        painter.setBrush(Qt.BrushStyle.NoBrush)
        to_pixels = Viewport(frame.long_side, *(-frame.padding).tolist()).matrix
        to_photo = to_pixels @ self._to_unit @ Viewport(1, field.x(), field.y()).matrix
        size = field.size().toSize()
        zoom = min(field.width() / frame.width, 1)
        seen = QPainterPath()
        seen.addPolygon(to_qpolygon(project_points(self._placing, self._seen)))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setClipPath(seen, Qt.ClipOperation.IntersectClip)
        painter.setOpacity(0.4)
        painter.drawImage(
            field.toRect(),
            render_warped_photo(
                self._still.loaded_photo,
                to_photo,
                size,
                primitives.device_pixel_ratio(painter),
                zoom,
            ),
        )
        painter.restore()
