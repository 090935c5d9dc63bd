"""What is drawn over the photo in a pursuit, and its legend."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells, polygons, solids
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.records.differences import DifferenceKind
from epviewer.records.steps import SampledScene, asked_cells
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.painting.viewport import Viewport, to_qpolygon
from epviewer.ui.pursue.heatmap import Heatmap
from epviewer.ui.widgets.photo_view import PhotoPainter, to_screen_rects
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode, StepSnapshot

CLOUD_SIDE = 176  # pixels across the unit square
CAMERA_COLOUR = "#7fd8ff"
MAX_NUMBERED_QUESTIONS = 2


def paint_layers(easel: PhotoPainter, still: StepSnapshot) -> None:
    painter = easel.painter
    painter.save()
    painter.setClipRect(
        easel.screen_rect(still.frame.photo_box).adjusted(-1, -1, 1, 1),
        Qt.ClipOperation.IntersectClip,
    )
    for layer in OverlayLayer:
        if layer in still.display_options.layers:
            painter.setOpacity(still.display_options.opacities[layer])
            _PAINTERS[layer](easel, still)
    painter.restore()
    if still.selected_detection is not None:
        _selection(easel, still, still.selected_detection)


def photo_desaturation(still: StepSnapshot | None) -> float:
    """The photo's own colours would be taken for the map's."""
    if still and OverlayLayer.HEATMAP in still.display_options.layers and still.step.belief:
        return min(1.3 * still.display_options.opacities[OverlayLayer.HEATMAP], 1)
    return 0


def legend_groups(still: StepSnapshot) -> list[list[LegendEntry]]:
    layers = still.display_options.layers
    step = still.step
    belief = still.step.belief
    found = step.detections.above_threshold(still.display_options.threshold)
    groups = [Heatmap(still).legend_entries] if OverlayLayer.HEATMAP in layers else []
    if OverlayLayer.CELLS in layers:
        levels = [
            LegendEntry(str(level), colour) for level, colour in enumerate(style.LEVEL_COLOURS)
        ]
        groups.append([LegendEntry("annocells of level"), *levels])
    if OverlayLayer.TABLE in layers and belief and belief.table:
        groups.append([LegendEntry("table outline", style.TABLE, True)])
    if OverlayLayer.CAMERAS in layers and belief:
        groups.append(
            [LegendEntry("the table by each camera, the likelier the bolder", CAMERA_COLOUR)]
        )
    if layers & {OverlayLayer.DETECTIONS, OverlayLayer.SCENES, OverlayLayer.LABELS}:
        counts = np.bincount(found.categories, minlength=len(still.category_names))
        words = [
            f"{n} ({c})" if OverlayLayer.DETECTIONS in layers else n
            for n, c in zip(still.category_names, counts, strict=True)
        ]
        groups.append(primitives.category_legend(words))
    if OverlayLayer.LABELS in layers and still.example:
        groups.append([LegendEntry("tinted: the labels")])
    if (
        OverlayLayer.DETECTIONS in layers
        and found.table_positions
        and np.isnan(found.table_positions.spreads).any()
    ):
        groups.append([LegendEntry("off the table", style.MUTED, True)])
    if still.selected_detection is not None:
        groups.append(
            [LegendEntry("supports", style.HIT), LegendEntry("opposes", style.FALSE_ALARM)]
        )
    return list(filter(None, groups))


def _square(easel: PhotoPainter) -> QRectF:
    return primitives.to_qrect(easel.to_screen(np.array([[0.0, 0], [1, 1]])).ravel())


def _map(easel: PhotoPainter, still: StepSnapshot) -> None:
    if (colours := Heatmap(still).colours) is not None:
        primitives.draw_rgba(easel.painter, _square(easel), colours)


def _outline(
    easel: PhotoPainter, points: Floats, colour: QColor, width: float, dashed: bool = False
) -> None:
    easel.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    easel.painter.setPen(primitives.cached_pen(colour, width, dashed))
    easel.painter.drawPolygon(to_qpolygon(easel.to_screen(points)))


def visible_table_outline(scene: SampledScene, photo: Floats) -> Floats:
    return polygons.visible_part(scene.table_shape.outline, scene.homography, photo)


def _cameras(easel: PhotoPainter, still: StepSnapshot) -> None:
    scenes = still.step.belief.scenes if still.step.belief else ()
    for scene in scenes:
        opacity = min(0.05 + 0.4 * scene.weight * len(scenes), 1)
        edges = visible_table_outline(
            scene, still.frame.photo_box + np.array([-1, -1, 1, 1]) * 0.02
        )
        _outline(easel, edges, style.translucent(CAMERA_COLOUR, opacity), 1)


def _table(easel: PhotoPainter, still: StepSnapshot) -> None:
    if still.step.belief and (table := still.step.belief.table):
        _outline(easel, table.outline, QColor(style.TABLE), 1, True)


def _silhouettes(scene: SampledScene) -> list[Floats]:
    rims = solids.project_rims(scene.solids, scene.camera_matrix).clip(-5, 5).astype(np.float32)
    return [cv2.convexHull(points)[:, 0] for points in rims]


def category_coverage(scenes: Sequence[SampledScene], category_count: int) -> Floats:
    """The chance that an object of each category covers each place of the unit square."""
    cover = np.zeros((category_count * CLOUD_SIDE, CLOUD_SIDE), np.uint8)
    shares = np.cumsum([0, *(scene.weight for scene in scenes)])
    for scene, share in zip(
        scenes, np.diff(np.round(255 * shares / shares[-1])).tolist(), strict=True
    ):
        own = np.zeros((category_count, CLOUD_SIDE, CLOUD_SIDE), np.uint8)
        rims = solids.project_rims(scene.solids, scene.camera_matrix).clip(-5, 5) * CLOUD_SIDE
        for category, points in zip(scene.categories.tolist(), rims.astype(np.int32), strict=True):
            cv2.fillConvexPoly(own[category], cv2.convexHull(points), share)
        cover += own.reshape(cover.shape)
    return np.moveaxis(cover.reshape(-1, CLOUD_SIDE, CLOUD_SIDE) / np.float32(255), 0, -1)


def colourise_coverage(cover: Floats) -> Pixels:
    """For `ink.overlay`, from an opacity for each category."""
    colours = [QColor(style.category_colour(c)).getRgb() for c in range(cover.shape[-1])]
    mixed = cover.reshape(-1, len(colours)) @ np.array(colours, np.float32)
    mixed *= 255 / np.maximum(mixed[:, 3:], 255)
    return np.asarray(mixed, np.uint8).reshape(*cover.shape[:2], 4)


def _scenes(easel: PhotoPainter, still: StepSnapshot) -> None:
    if not (still.step.belief and (scene := still.scene)):
        return
    if still.display_options.scenes is SceneDisplayMode.CLOUD:
        cover = category_coverage(still.step.belief.scenes, len(still.category_names))
        primitives.draw_rgba(easel.painter, _square(easel), colourise_coverage(0.7 * cover))
        return
    _outline(easel, visible_table_outline(scene, still.frame.photo_box), QColor(CAMERA_COLOUR), 1)
    for category, hull in zip(scene.categories, _silhouettes(scene), strict=True):
        easel.painter.setBrush(style.translucent(style.category_colour(category), 0.45))
        _outline(easel, hull, QColor(style.category_colour(category)), 1)
    easel.painter.setBrush(Qt.BrushStyle.NoBrush)


@lru_cache(4)
def _every_cell(view: Viewport, frame: Frame) -> list[QRectF]:
    return to_screen_rects(annocells.BOXES, view, frame)


def _cells(easel: PhotoPainter, still: StepSnapshot) -> None:
    painter = easel.painter
    latest = still.step.answers.cells
    earlier = asked_cells(still.steps)[: still.step.question_count - len(latest)]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    every = _every_cell(easel.viewport, easel.frame)
    opacity = float(np.clip(10 / max(len(earlier), 1), 0.15, 0.55))
    for level, colour in enumerate(style.LEVEL_COLOURS):
        painter.setPen(primitives.cached_pen(style.translucent(colour, opacity), 1))
        painter.drawRects(
            [every[cell] for cell in earlier[annocells.LEVELS[earlier] == level].tolist()]
        )
    if still.selected_detection is not None:
        return
    rects = [every[cell] for cell in latest.tolist()]
    for row in sorted(range(len(latest)), key=lambda row: row == still.question_row):
        colour = style.LEVEL_COLOURS[annocells.LEVELS[latest[row]]]
        bold = row == still.question_row
        primitives.draw_box(painter, rects[row].adjusted(1, 1, -1, -1), colour, 4 if bold else 2)
    strips = [QRectF(r.x() + 4, r.bottom() - 2, r.width() - 8, 1) for r in rects]
    easel.draw_captions(
        (
            f"question {number}",
            f"Q{number}",
            strips[row],
            style.LEVEL_COLOURS[annocells.LEVELS[latest[row]]],
        )
        for row in sorted(range(len(latest)), key=lambda row: row != still.question_row)[
            :MAX_NUMBERED_QUESTIONS
        ]
        for number in [len(earlier) + row + 1]
    )


def _labels(easel: PhotoPainter, still: StepSnapshot) -> None:
    if example := still.example:
        for rect, category in zip(
            easel.screen_rects(example.certain_objects[0]), example.certain_objects[1], strict=True
        ):
            colour = style.category_colour(category)
            easel.painter.fillRect(rect, style.translucent(colour, 0.22))
            primitives.draw_box(easel.painter, rect, colour, 1, True)


def _detections(easel: PhotoPainter, still: StepSnapshot) -> None:
    """The best is drawn last, on top. One that is off the table is dashed."""
    found = still.step.detections.above_threshold(still.display_options.threshold)
    rects = easel.screen_rects(still.frame.to_unit(found.boxes))
    off = (
        np.isnan(found.table_positions.spreads)
        if found.table_positions
        else np.zeros(len(rects), bool)
    )
    rows = list(zip(rects, found.categories.tolist(), found.scores, off.tolist(), strict=True))
    # At the first answers everything is new.
    changes = still.detection_changes if still.step.number > 1 else []
    new = {change.after for change in changes if change.kind is DifferenceKind.ADDED}
    gone = [change for change in changes if change.kind is DifferenceKind.REMOVED]
    lost = easel.screen_rects(
        still.frame.to_unit(np.reshape([change.box for change in gone], (-1, 4)))
    )
    for rect in lost:
        primitives.draw_box(easel.painter, rect, style.UNSCORED, 1, True)
    for rect, category, _, is_off in reversed(rows):
        primitives.draw_box(easel.painter, rect, style.category_colour(category), 2, is_off)
    captions = [
        (
            "new: " * (row in new)
            + f"{still.category_names[category]} {score:.2f}"
            + ", off the table" * is_off,
            "new: " * (row in new) + f"{score:.2f}",
            rect,
            style.category_colour(category),
        )
        for row, (rect, category, score, is_off) in enumerate(rows)
    ]
    captions.sort(key=lambda caption: not caption[0].startswith("new: "))
    easel.draw_captions(
        [*captions, *(("removed", "removed", rect, style.UNSCORED) for rect in lost)]
    )


def _selection(easel: PhotoPainter, still: StepSnapshot, number: int) -> None:
    for ground in still.evidence:
        colour = style.HIT if ground.is_supporting else style.FALSE_ALARM
        primitives.draw_box(
            easel.painter, easel.screen_rect(annocells.BOXES[ground.cell]), colour, 1
        )
    box = easel.screen_rect(still.frame.to_unit(still.step.detections.boxes[number]))
    primitives.draw_box(easel.painter, box, "white", 4)


_PAINTERS: dict[OverlayLayer, Callable[[PhotoPainter, StepSnapshot], None]] = {
    OverlayLayer.HEATMAP: _map,
    OverlayLayer.CAMERAS: _cameras,
    OverlayLayer.TABLE: _table,
    OverlayLayer.SCENES: _scenes,
    OverlayLayer.CELLS: _cells,
    OverlayLayer.LABELS: _labels,
    OverlayLayer.DETECTIONS: _detections,
}
