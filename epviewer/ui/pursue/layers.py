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
from epviewer.scene.differences import Change
from epviewer.scene.steps import SampledScene, asked_in
from epviewer.ui import ink, style
from epviewer.ui.ink import Key
from epviewer.ui.pursue.maps import Map
from epviewer.ui.stage import Easel, rects_of
from epviewer.ui.viewport import Viewport, polygon
from epviewer.workspace.still import Layer, Scenes, Still

CLOUD_SIDE = 176  # pixels across the unit square
CAMERAS = "#7fd8ff"
MOST_NUMBERED = 2


def paint_layers(easel: Easel, still: Still) -> None:
    painter = easel.painter
    painter.save()
    painter.setClipRect(
        easel.rect(still.frame.photo_box).adjusted(-1, -1, 1, 1), Qt.ClipOperation.IntersectClip
    )
    for layer in Layer:
        if layer in still.look.layers:
            painter.setOpacity(still.look.opacities[layer])
            _PAINTERS[layer](easel, still)
    painter.restore()
    if still.selected is not None:
        _selection(easel, still, still.selected)


def greyness_of(still: Still | None) -> float:
    """The photo's own colours would be taken for the map's."""
    if still and Layer.MAP in still.look.layers and still.step.belief:
        return min(1.3 * still.look.opacities[Layer.MAP], 1)
    return 0


def legend_of(still: Still) -> list[list[Key]]:
    layers, step, belief = still.look.layers, still.step, still.step.belief
    found = step.detections.above(still.look.threshold)
    groups = [Map(still).keys] if Layer.MAP in layers else []
    if Layer.CELLS in layers:
        levels = [Key(str(level), colour) for level, colour in enumerate(style.LEVELS)]
        groups.append([Key("annocells of level"), *levels])
    if Layer.TABLE in layers and belief and belief.table:
        groups.append([Key("table outline", style.TABLE, True)])
    if Layer.CAMERAS in layers and belief:
        groups.append([Key("the table by each camera, the likelier the bolder", CAMERAS)])
    if layers & {Layer.DETECTIONS, Layer.SCENES, Layer.LABELS}:
        counts = np.bincount(found.categories, minlength=len(still.names))
        words = [
            f"{n} ({c})" if Layer.DETECTIONS in layers else n
            for n, c in zip(still.names, counts, strict=True)
        ]
        groups.append(ink.category_keys(words))
    if Layer.LABELS in layers and still.example:
        groups.append([Key("tinted: the labels")])
    if Layer.DETECTIONS in layers and found.places and np.isnan(found.places.spreads).any():
        groups.append([Key("off the table", style.FAINT, True)])
    if still.selected is not None:
        groups.append([Key("supports", style.HIT), Key("opposes", style.FALSE_ALARM)])
    return list(filter(None, groups))


def _square(easel: Easel) -> QRectF:
    return ink.rect_of(easel.at(np.array([[0.0, 0], [1, 1]])).ravel())


def _map(easel: Easel, still: Still) -> None:
    if (colours := Map(still).colours) is not None:
        ink.overlay(easel.painter, _square(easel), colours)


def _outline(
    easel: Easel, points: Floats, colour: QColor, width: float, dashed: bool = False
) -> None:
    easel.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    easel.painter.setPen(ink.pen(colour, width, dashed))
    easel.painter.drawPolygon(polygon(easel.at(points)))


def table_in(scene: SampledScene, photo: Floats) -> Floats:
    return polygons.visible_part(scene.top.outline, scene.homography, photo)


def _cameras(easel: Easel, still: Still) -> None:
    scenes = still.step.belief.scenes if still.step.belief else ()
    for scene in scenes:
        opacity = min(0.05 + 0.4 * scene.weight * len(scenes), 1)
        edges = table_in(scene, still.frame.photo_box + np.array([-1, -1, 1, 1]) * 0.02)
        _outline(easel, edges, style.translucent(CAMERAS, opacity), 1)


def _table(easel: Easel, still: Still) -> None:
    if still.step.belief and (table := still.step.belief.table):
        _outline(easel, table.outline, QColor(style.TABLE), 1, True)


def _silhouettes(scene: SampledScene) -> list[Floats]:
    rims = solids.rims(scene.solids, scene.matrix).clip(-5, 5).astype(np.float32)
    return [cv2.convexHull(points)[:, 0] for points in rims]


def cloud_of(scenes: Sequence[SampledScene], category_count: int) -> Floats:
    """The chance that an object of each category covers each place of the unit square."""
    cover = np.zeros((category_count * CLOUD_SIDE, CLOUD_SIDE), np.uint8)
    shares = np.cumsum([0, *(scene.weight for scene in scenes)])
    for scene, share in zip(
        scenes, np.diff(np.round(255 * shares / shares[-1])).tolist(), strict=True
    ):
        own = np.zeros((category_count, CLOUD_SIDE, CLOUD_SIDE), np.uint8)
        rims = solids.rims(scene.solids, scene.matrix).clip(-5, 5) * CLOUD_SIDE
        for category, points in zip(scene.categories.tolist(), rims.astype(np.int32), strict=True):
            cv2.fillConvexPoly(own[category], cv2.convexHull(points), share)
        cover += own.reshape(cover.shape)
    return np.moveaxis(cover.reshape(-1, CLOUD_SIDE, CLOUD_SIDE) / np.float32(255), 0, -1)


def in_category_colours(cover: Floats) -> Pixels:
    """For `ink.overlay`, from an opacity for each category."""
    colours = [QColor(style.category_colour(c)).getRgb() for c in range(cover.shape[-1])]
    mixed = cover.reshape(-1, len(colours)) @ np.array(colours, np.float32)
    mixed *= 255 / np.maximum(mixed[:, 3:], 255)
    return np.asarray(mixed, np.uint8).reshape(*cover.shape[:2], 4)


def _scenes(easel: Easel, still: Still) -> None:
    if not (still.step.belief and (scene := still.scene)):
        return
    if still.look.scenes is Scenes.CLOUD:
        cover = cloud_of(still.step.belief.scenes, len(still.names))
        ink.overlay(easel.painter, _square(easel), in_category_colours(0.7 * cover))
        return
    _outline(easel, table_in(scene, still.frame.photo_box), QColor(CAMERAS), 1)
    for category, hull in zip(scene.categories, _silhouettes(scene), strict=True):
        easel.painter.setBrush(style.translucent(style.category_colour(category), 0.45))
        _outline(easel, hull, QColor(style.category_colour(category)), 1)
    easel.painter.setBrush(Qt.BrushStyle.NoBrush)


@lru_cache(4)
def _every_cell(view: Viewport, frame: Frame) -> list[QRectF]:
    return rects_of(annocells.BOXES, view, frame)


def _cells(easel: Easel, still: Still) -> None:
    painter, latest = easel.painter, still.step.answers.cells
    earlier = asked_in(still.steps)[: still.step.questions - len(latest)]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    every = _every_cell(easel.view, easel.frame)
    opacity = float(np.clip(10 / max(len(earlier), 1), 0.15, 0.55))
    for level, colour in enumerate(style.LEVELS):
        painter.setPen(ink.pen(style.translucent(colour, opacity), 1))
        painter.drawRects(
            [every[cell] for cell in earlier[annocells.LEVELS[earlier] == level].tolist()]
        )
    if still.selected is not None:
        return
    rects = [every[cell] for cell in latest.tolist()]
    for row in sorted(range(len(latest)), key=lambda row: row == still.row):
        colour, bold = style.LEVELS[annocells.LEVELS[latest[row]]], row == still.row
        ink.frame(painter, rects[row].adjusted(1, 1, -1, -1), colour, 4 if bold else 2)
    strips = [QRectF(r.x() + 4, r.bottom() - 2, r.width() - 8, 1) for r in rects]
    easel.captions(
        (
            f"question {number}",
            f"Q{number}",
            strips[row],
            style.LEVELS[annocells.LEVELS[latest[row]]],
        )
        for row in sorted(range(len(latest)), key=lambda row: row != still.row)[:MOST_NUMBERED]
        for number in [len(earlier) + row + 1]
    )


def _labels(easel: Easel, still: Still) -> None:
    if example := still.example:
        for rect, category in zip(easel.rects(example.sure[0]), example.sure[1], strict=True):
            colour = style.category_colour(category)
            easel.painter.fillRect(rect, style.translucent(colour, 0.22))
            ink.frame(easel.painter, rect, colour, 1, True)


def _detections(easel: Easel, still: Still) -> None:
    """The best is drawn last, on top. One that is off the table is dashed."""
    found = still.step.detections.above(still.look.threshold)
    rects = easel.rects(still.frame.to_unit(found.boxes))
    off = np.isnan(found.places.spreads) if found.places else np.zeros(len(rects), bool)
    rows = list(zip(rects, found.categories.tolist(), found.scores, off.tolist(), strict=True))
    # At the first answers everything is new.
    changes = still.changes if still.step.number > 1 else []
    new = {change.after for change in changes if change.change is Change.ADDED}
    gone = [change for change in changes if change.change is Change.REMOVED]
    lost = easel.rects(still.frame.to_unit(np.reshape([change.box for change in gone], (-1, 4))))
    for rect in lost:
        ink.frame(easel.painter, rect, style.UNSCORED, 1, True)
    for rect, category, _, is_off in reversed(rows):
        ink.frame(easel.painter, rect, style.category_colour(category), 2, is_off)
    captions = [
        (
            "new: " * (row in new)
            + f"{still.names[category]} {score:.2f}"
            + ", off the table" * is_off,
            "new: " * (row in new) + f"{score:.2f}",
            rect,
            style.category_colour(category),
        )
        for row, (rect, category, score, is_off) in enumerate(rows)
    ]
    captions.sort(key=lambda caption: not caption[0].startswith("new: "))
    easel.captions([*captions, *(("removed", "removed", rect, style.UNSCORED) for rect in lost)])


def _selection(easel: Easel, still: Still, number: int) -> None:
    for ground in still.grounds:
        colour = style.HIT if ground.supports else style.FALSE_ALARM
        ink.frame(easel.painter, easel.rect(annocells.BOXES[ground.cell]), colour, 1)
    box = easel.rect(still.frame.to_unit(still.step.detections.boxes[number]))
    ink.frame(easel.painter, box, "white", 4)


_PAINTERS: dict[Layer, Callable[[Easel, Still], None]] = {
    Layer.MAP: _map,
    Layer.CAMERAS: _cameras,
    Layer.TABLE: _table,
    Layer.SCENES: _scenes,
    Layer.CELLS: _cells,
    Layer.LABELS: _labels,
    Layer.DETECTIONS: _detections,
}
