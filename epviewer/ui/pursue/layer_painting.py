"""For each row of `layers.LAYERS`, the functions that paint it and give its legend."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.steps import Belief, Step
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.painting.viewport import Viewport, to_qpolygon
from epviewer.ui.pursue import outline_painting, sampled_scenes
from epviewer.ui.pursue.heatmap import Heatmap
from epviewer.ui.widgets.photo_view import PhotoPainter, to_screen_rects
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode, StepSnapshot

CAMERA_COLOUR = "#7fd8ff"
CLOUD_OPACITY = 0.7  # where every sampled scene has an object
CACHED_CLOUDS = 32  # more than the steps of a run that stops by itself; each takes 120 kB
MAX_NUMBERED_QUESTIONS = 2
PAST_CELL_OPACITIES = (0.55, 0.3, 0.15)  # of the steps before the shown one, the latest first
MAX_CAPTIONS = 30  # with more detections in view, only the new ones have captions
MAX_OFF_TABLE_PROBABILITY = 0.25  # of being on the table, for a caption to say that it is not
SELECTION_LEGEND = [
    LegendEntry("supports it", style.HIT),
    LegendEntry("does not", style.FALSE_ALARM),
]


def paint_heatmap(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    colours = Heatmap(snapshot).colours
    if colours is not None:
        primitives.draw_rgba(photo_painter.painter, _unit_square_rect(photo_painter), colours)


def heatmap_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    return Heatmap(snapshot).legend_entries


def paint_cameras(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the table's edges as each sampled scene has them, the likelier the bolder."""
    belief = snapshot.step.belief
    if not belief:
        return
    # A little beyond the photo, so that where a table is cut off shows as no edge.
    bounds = snapshot.frame.photo_box + np.array([-1, -1, 1, 1]) * 0.02
    scenes_by_view = defaultdict(list)  # several scenes may share a camera and a table
    for scene in belief.scenes:
        scenes_by_view[scene.camera, scene.table_shape].append(scene)
    for scenes in scenes_by_view.values():
        weight = sum(scene.weight for scene in scenes)
        opacity = min(0.05 + 0.6 * weight * len(scenes_by_view), 1)
        outline = sampled_scenes.visible_table_outline(scenes[0], bounds)
        _draw_outline(photo_painter, outline, style.translucent(CAMERA_COLOUR, opacity))


def cameras_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    if not snapshot.scene:
        return []
    return [LegendEntry("the table by each camera, the likelier the bolder", CAMERA_COLOUR)]


def paint_scenes(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the current sampled scene, or all of them as a cloud."""
    painter = photo_painter.painter
    belief = snapshot.step.belief
    scene = snapshot.scene
    if not (belief and scene):
        return
    if snapshot.display_options.scenes is SceneDisplayMode.CLOUD:
        cloud = _cloud(belief, len(snapshot.category_names))
        primitives.draw_rgba(painter, _unit_square_rect(photo_painter), cloud)
        return
    table_outline = sampled_scenes.visible_table_outline(scene, snapshot.frame.photo_box)
    _draw_outline(photo_painter, table_outline, QColor(CAMERA_COLOUR))
    for category, outline in zip(scene.categories, sampled_scenes.silhouettes(scene), strict=True):
        colour = style.category_colour(category)
        painter.setBrush(style.translucent(colour, 0.45))
        _draw_outline(photo_painter, outline, QColor(colour))
    painter.setBrush(Qt.BrushStyle.NoBrush)


@lru_cache(CACHED_CLOUDS)
def _cloud(belief: Belief, category_count: int) -> Pixels:
    coverage = sampled_scenes.category_coverage(belief.scenes, category_count)
    return sampled_scenes.colourise_coverage(CLOUD_OPACITY * coverage)


def scenes_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    if not snapshot.scene or snapshot.display_options.scenes is SceneDisplayMode.CLOUD:
        return []
    return [LegendEntry("the sample's table", CAMERA_COLOUR)]


def paint_cells(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the annocells that were asked lately: the earlier ones fading, and this step's bold."""
    step = snapshot.step
    earlier_count = step.question_count - len(step.answers.cells)
    _paint_earlier_cells(photo_painter, snapshot.steps[:-1])
    if not snapshot.selection:
        _paint_latest_cells(photo_painter, snapshot, first_number=earlier_count + 1)


def _paint_earlier_cells(photo_painter: PhotoPainter, earlier_steps: Sequence[Step]) -> None:
    """Each step is fainter than the next, and the old ones are gone, or they would make a grid."""
    painter = photo_painter.painter
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    all_rects = _all_cell_rects(photo_painter.viewport, photo_painter.frame)
    for opacity, step in zip(PAST_CELL_OPACITIES, reversed(earlier_steps), strict=False):
        for cell in step.answers.cells.tolist():
            colour = style.translucent(style.LEVEL_COLOURS[annocells.LEVELS[cell]], opacity)
            painter.setPen(primitives.cached_pen(colour, 1))
            painter.drawRect(all_rects[cell])


def _paint_latest_cells(
    photo_painter: PhotoPainter, snapshot: StepSnapshot, first_number: int
) -> None:
    """The question that is being explained is the boldest, lies on top, and is numbered first."""
    cells = snapshot.step.answers.cells.tolist()
    all_rects = _all_cell_rects(photo_painter.viewport, photo_painter.frame)
    rects = [all_rects[cell] for cell in cells]
    colours = [style.LEVEL_COLOURS[annocells.LEVELS[cell]] for cell in cells]
    explained = [row for row in range(len(cells)) if row == snapshot.question_row]
    others = [row for row in range(len(cells)) if row != snapshot.question_row]
    for row in others + explained:
        width = 4 if row == snapshot.question_row else 2
        inset = rects[row].adjusted(1, 1, -1, -1)
        primitives.draw_box(photo_painter.painter, inset, colours[row], width)
    captions = []
    for row in (explained + others)[:MAX_NUMBERED_QUESTIONS]:
        rect = rects[row]
        bottom_edge = QRectF(rect.x() + 4, rect.bottom() - 2, rect.width() - 8, 1)
        number = first_number + row
        captions.append((f"question {number}", f"Q{number}", bottom_edge, colours[row]))
    photo_painter.draw_captions(captions)


def cells_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    levels = [LegendEntry(str(level), colour) for level, colour in enumerate(style.LEVEL_COLOURS)]
    return [LegendEntry("annocells of level"), *levels]


def paint_labels(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the ground truth as tinted boxes."""
    if not snapshot.ground_truth:
        return
    unit_boxes, categories = snapshot.ground_truth.certain_objects
    for rect, category in zip(photo_painter.screen_rects(unit_boxes), categories, strict=True):
        colour = style.category_colour(category)
        photo_painter.painter.fillRect(rect, style.translucent(colour, 0.22))
        primitives.draw_box(photo_painter.painter, rect, colour, 1)


def labels_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    return [LegendEntry("tinted: the labels")] if snapshot.ground_truth else []


def paint_lost_objects(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint every object that was once on show and is not now, where it last was."""
    lost = snapshot.lost_objects
    captions = []
    rects = photo_painter.screen_rects(snapshot.frame.to_unit(lost.boxes))
    for rect, category, score in zip(rects, lost.categories, lost.scores, strict=True):
        colour = style.category_colour(category)
        primitives.draw_box(photo_painter.painter, rect, colour, dotted=True)
        text = f"was {snapshot.category_names[category]} {score:.2f}"
        captions.append((text, f"was {score:.2f}", rect, style.UNSCORED))
    photo_painter.draw_captions(captions)


def lost_objects_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    return [LegendEntry(f"lost ({len(snapshot.lost_objects.scores)})", style.UNSCORED, dotted=True)]


def paint_detections(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the detections above the threshold, and those that this step took from them.

    The smallest is drawn last, on top.
    """
    detections = snapshot.shown_detections
    categories = detections.categories.tolist()
    is_off_table = _is_off_table(detections).tolist()
    threshold = snapshot.display_options.threshold

    new_rows = set()
    if snapshot.step.number > 1:  # at the first answers everything is new
        new_rows = {
            detections.row_of(change.identity)
            for change in snapshot.changes
            if change.is_credited and change.is_added(threshold)
        }
    removal_captions = _paint_removed(photo_painter, snapshot)
    for row in np.argsort(-boxes.area(detections.boxes)).tolist():
        colour = style.category_colour(categories[row])
        outline_painting.paint_detection(photo_painter, detections, row, colour)

    captions = []
    rects = outline_painting.caption_rects(photo_painter, detections)
    new_rows_first = sorted(range(len(categories)), key=lambda row: row not in new_rows)
    is_crowded = sum(map(photo_painter.visible_rect.intersects, rects)) > MAX_CAPTIONS
    for row in new_rows_first:
        if is_crowded and row not in new_rows:
            continue
        prefix = "new: " if row in new_rows else ""
        suffix = ", off the table" if is_off_table[row] else ""
        score = f"{detections.scores[row]:.2f}"
        text = f"{prefix}{snapshot.category_names[categories[row]]} {score}{suffix}"
        captions.append((text, prefix + score, rects[row], style.category_colour(categories[row])))
    photo_painter.draw_captions(captions + removal_captions)


def _paint_removed(
    photo_painter: PhotoPainter, snapshot: StepSnapshot
) -> list[tuple[str, str, QRectF, str]]:
    """Paint the objects that this step took under the threshold, and return their captions."""
    captions = []
    for change in snapshot.removals:
        rect = photo_painter.screen_rect(snapshot.frame.to_unit(change.box))
        primitives.draw_box(photo_painter.painter, rect, style.UNSCORED, 1, dotted=True)
        text = "removed" if change.is_credited else "faded"
        captions.append((text, text, rect, style.UNSCORED))
    return captions


def detections_legend(snapshot: StepSnapshot) -> list[LegendEntry]:
    if not snapshot.removals:
        return []
    return [LegendEntry("gone at this step", style.UNSCORED, dotted=True)]


def categories_legend(snapshot: StepSnapshot, with_counts: bool) -> list[LegendEntry]:
    """The categories' colours, with the number of detections of each if those are shown."""
    names = snapshot.category_names
    if with_counts and OverlayLayer.DETECTIONS in snapshot.display_options.layers:
        counts = np.bincount(snapshot.shown_detections.categories, minlength=len(names))
        names = [f"{name} ({count})" for name, count in zip(names, counts, strict=True)]
    return primitives.category_legend(names)


def paint_selection(photo_painter: PhotoPainter, snapshot: StepSnapshot) -> None:
    """Paint the selected object, and the annocells whose answers bear on it."""
    selection = snapshot.selection
    if not selection:
        return
    for evidence in reversed(selection.evidence):
        colour = style.HIT if evidence.is_supporting else style.FALSE_ALARM
        rect = photo_painter.screen_rect(annocells.BOXES[evidence.cell])
        primitives.draw_box(photo_painter.painter, rect, colour, 1)
    outline_painting.paint_detection(photo_painter, selection.history.record, 0, "white", width=4)


def _is_off_table(detections: Detections) -> Bools:
    """Those that are clearly off it. Of a toss-up nothing is said."""
    if not detections.table_positions:
        return np.zeros(len(detections.boxes), bool)
    return detections.table_positions.on_table_probability < MAX_OFF_TABLE_PROBABILITY


def _unit_square_rect(photo_painter: PhotoPainter) -> QRectF:
    """The whole unit square on the screen. `screen_rect` would leave out the padding."""
    return primitives.to_qrect(photo_painter.to_screen(np.array([[0.0, 0], [1, 1]])).ravel())


@lru_cache(4)
def _all_cell_rects(viewport: Viewport, frame: Frame) -> list[QRectF]:
    return to_screen_rects(annocells.BOXES, viewport, frame)


def _draw_outline(photo_painter: PhotoPainter, unit_points: Floats, colour: QColor) -> None:
    painter = photo_painter.painter
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(primitives.cached_pen(colour, 1))
    painter.drawPolygon(to_qpolygon(photo_painter.to_screen(unit_points)))
