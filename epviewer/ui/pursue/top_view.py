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
from epviewer.ui.pursue.sampled_scenes import colourise_coverage, visible_table_outline
from epviewer.workspace.pursue.snapshot import StepSnapshot

DENSITY_SIDE = 96  # bins across the plot
BLUR_METRES = 0.035  # of the density
SCALE_BARS = 0.05, 0.1, 0.2, 0.5, 1, 2  # metres
MAX_SCALE_BAR_WIDTH = 70  # pixels
SELECTION_RADIUS = 11  # pixels
MIN_HIT_RADIUS = 8  # pixels, of an object
PHOTO_OPACITY = 0.4
SAME_OBJECT_IOU = 0.3  # intersection over union, of a detection and a sampled object


class SceneTopView:
    """Paints a scene from above with its camera at the bottom, and maps points to the photo's."""

    def __init__(self, snapshot: StepSnapshot, scene: SampledScene, rect: QRectF) -> None:
        self._snapshot = snapshot
        self._scene = scene
        self._rect = rect
        line_height = primitives.LINE_HEIGHT
        self.plot_rect = rect.adjusted(0, line_height + 4, 0, -2 * line_height)

        # The part of the table that the photo shows, in metres. The plot is fitted to it.
        outline_in_photo = visible_table_outline(scene, snapshot.frame.photo_box)
        self._visible_outline = back_project(scene.homography, outline_in_photo)
        is_table_visible = len(self._visible_outline) >= 3
        outline = self._visible_outline if is_table_visible else scene.table_shape.outline

        cos, sin = math.cos(scene.camera.yaw), math.sin(scene.camera.yaw)
        camera_at_bottom = np.array([[sin, -cos, 0], [-cos, -sin, 0], [0, 0, 1]])
        bounds = boxes.bounding_box(project_points(camera_at_bottom, outline))
        viewport = Viewport.fitting(bounds, self.plot_rect.size().toSize(), 0.94)
        self._pixels_per_metre = viewport.scale
        self._table_to_screen = viewport.panned(self.plot_rect.topLeft()).matrix @ camera_at_bottom
        self._screen_to_unit = scene.homography @ np.linalg.inv(self._table_to_screen)

    def unit_point_at(self, position: QPointF | None) -> Floats | None:
        """The point of the unit square that shows the table's point at a position, if any does."""
        if position is None or not self.plot_rect.contains(position):
            return None
        x, y, depth = self._screen_to_unit @ [position.x(), position.y(), 1]
        return np.array([x, y]) / depth if depth > 0 else None

    def unit_to_screen(self, unit_points: Floats) -> Floats:
        """Where points (..., 2) of the unit square are in the plot. NaN is above the horizon."""
        return back_project(self._screen_to_unit, unit_points)

    def paint(self, painter: QPainter, scenes: Sequence[SampledScene]) -> None:
        """Paint the scene over the density of `scenes`, of which it is one."""
        self._paint_captions(painter, scenes)
        painter.save()
        painter.setClipRect(self.plot_rect, Qt.ClipOperation.IntersectClip)
        self._paint_table(painter)
        self._paint_photo(painter)
        primitives.draw_rgba(painter, self.plot_rect, colourise_coverage(self.density(scenes)))
        self._paint_objects(painter)
        selected = self.selected_position()
        if selected is not None:
            painter.setPen(primitives.cached_pen("white", 2.5))
            painter.drawEllipse(QPointF(*selected), SELECTION_RADIUS, SELECTION_RADIUS)
        painter.restore()

    def paint_pointer(self, painter: QPainter, unit_point: Floats) -> None:
        """Paint a cross where a point of the unit square lies on the table."""
        position = self.unit_to_screen(unit_point)
        if np.isfinite(position).all() and self.plot_rect.contains(QPointF(*position)):
            primitives.draw_cross(painter, QPointF(*position))

    def density(self, scenes: Sequence[SampledScene]) -> Floats:
        """How often the scenes have an object at each point of the plot: 1 where all of them do.

        Its shape is (DENSITY_SIDE, DENSITY_SIDE, categories). Each scene has a table and a camera
        of its own, so its objects come by way of the photo.
        """
        origin = (self.plot_rect.x(), self.plot_rect.y())
        size = np.array([self.plot_rect.width(), self.plot_rect.height()])
        unit_bases = [project_points(scene.homography, scene.solids[:, :2]) for scene in scenes]
        bins = (self.unit_to_screen(np.vstack(unit_bases)) - origin) / size * DENSITY_SIDE
        weights = np.concatenate([np.full(len(scene.solids), scene.weight) for scene in scenes])
        total_weight = sum(scene.weight for scene in scenes)
        categories = np.concatenate([scene.categories for scene in scenes])

        inside = ((bins >= 0) & (bins < DENSITY_SIDE)).all(axis=1)
        columns, rows = bins[inside].astype(int).T
        shape = (DENSITY_SIDE, DENSITY_SIDE, len(self._snapshot.category_names))
        histogram = np.zeros(shape, np.float32)
        np.add.at(histogram, (rows, columns, categories[inside]), weights[inside] / total_weight)

        sigma_x, sigma_y = np.clip(BLUR_METRES * self._pixels_per_metre * DENSITY_SIDE / size, 1, 8)
        blurred = cv2.GaussianBlur(histogram, (0, 0), sigma_x, sigmaY=sigma_y).reshape(shape)
        peaks_restored = blurred * np.float32(2 * np.pi * sigma_x * sigma_y)
        return np.asarray(np.minimum(peaks_restored, 1) ** np.float32(0.6))

    def selected_position(self) -> Floats | None:
        """Where the scene has the selected detection, or else where its box meets the table."""
        selection = self._snapshot.selection
        if not selection:
            return None
        selected = selection.history.record
        unit_box = self._snapshot.frame.to_unit(selected.boxes[0])
        in_category = self._scene.categories == selected.categories[0]
        overlaps = boxes.iou(unit_box, self._object_boxes()) * in_category
        if overlaps.max(initial=0) >= SAME_OBJECT_IOU:
            return project_points(self._table_to_screen, self._scene.solids[overlaps.argmax(), :2])
        bottom_middle = np.array([boxes.centres(unit_box)[0], unit_box[3]])
        position = self.unit_to_screen(bottom_middle)
        return position if np.isfinite(position).all() else None

    def pick_point(self, position: QPointF) -> Floats | None:
        """The point of the unit square that a click selects: on an object, that object's middle."""
        bases = project_points(self._table_to_screen, self._scene.solids[:, :2])
        distances = np.linalg.norm(bases - (position.x(), position.y()), axis=1)
        hit_radii = np.maximum(self._scene.solids[:, 2] * self._pixels_per_metre, MIN_HIT_RADIUS)
        if (distances <= hit_radii).any():
            return boxes.centres(self._object_boxes()[distances.argmin()])
        return self.unit_point_at(position)

    def _object_boxes(self) -> Floats:
        rims = solids.project_rims(self._scene.solids, self._scene.camera_matrix)
        return boxes.bounding_box(rims)

    def _paint_captions(self, painter: QPainter, scenes: Sequence[SampledScene]) -> None:
        """The heading above the plot, and the scale bar and the camera's pose below it."""
        column = primitives.ColumnPainter(painter, self._rect)
        number = scenes.index(self._scene) + 1
        weight = self._scene.weight / sum(scene.weight for scene in scenes)
        column.draw_heading("Top view", f"{number} of {len(scenes)}, weight {weight:.0%}")
        column.take_row(self.plot_rect.height())
        scale_row = column.take_row(primitives.LINE_HEIGHT)
        camera = self._scene.camera
        pitch = 90 - abs(90 - math.degrees(camera.pitch))
        direction = f"{abs(pitch):.0f}° {'down' if pitch >= 0 else 'up'}"
        column.draw_note(f"Camera {camera.position[2]:.1f} m up, looking {direction}")
        self._paint_scale_bar(painter, scale_row)
        primitives.draw_text(
            painter, scale_row, "glow: all samples", style.MUTED, primitives.ALIGN_RIGHT
        )

    def _paint_scale_bar(self, painter: QPainter, row: QRectF) -> None:
        fitting = [bar for bar in SCALE_BARS if bar * self._pixels_per_metre <= MAX_SCALE_BAR_WIDTH]
        metres = max(fitting, default=SCALE_BARS[0])
        width = metres * self._pixels_per_metre
        painter.fillRect(QRectF(row.x(), row.center().y(), width, 2), QColor(style.TEXT))
        primitives.draw_text(painter, row.adjusted(width + 5, 0, 0, 0), f"{100 * metres:.0f} cm")

    def _paint_table(self, painter: QPainter) -> None:
        outline = project_points(self._table_to_screen, self._scene.table_shape.outline)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(primitives.cached_pen(style.MUTED, 1))
        painter.setBrush(QColor(style.PANEL))
        painter.drawPolygon(to_qpolygon(outline))
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _paint_photo(self, painter: QPainter) -> None:
        """The photo, rectified and faint, on the part of the table that it shows."""
        frame = self._snapshot.frame
        rect = self.plot_rect
        padding_x, padding_y = frame.padding.tolist()
        unit_to_photo = Viewport(frame.long_side, -padding_x, -padding_y).matrix
        plot_to_screen = Viewport(1, rect.x(), rect.y()).matrix
        plot_to_photo = unit_to_photo @ self._screen_to_unit @ plot_to_screen
        zoom = min(rect.width() / frame.width, 1)
        pixel_ratio = primitives.device_pixel_ratio(painter)
        rectified = render_warped_photo(
            self._snapshot.loaded_photo, plot_to_photo, rect.size().toSize(), pixel_ratio, zoom
        )
        clip = QPainterPath()
        clip.addPolygon(to_qpolygon(project_points(self._table_to_screen, self._visible_outline)))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setClipPath(clip, Qt.ClipOperation.IntersectClip)
        painter.setOpacity(PHOTO_OPACITY)
        painter.drawImage(rect.toRect(), rectified)
        painter.restore()

    def _paint_objects(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        rims = project_points(self._table_to_screen, solids.base_rims(self._scene.solids))
        for category, rim in zip(self._scene.categories, rims, strict=True):
            colour = QColor(style.category_colour(category)).lighter(125)
            painter.setPen(primitives.cached_pen(colour, 1))
            painter.drawPolygon(to_qpolygon(rim))
