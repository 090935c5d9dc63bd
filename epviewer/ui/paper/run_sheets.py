"""What each kind of figure shows of a run. The sheets follow chapter 6 of the dissertation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from epviewer.geometry import boxes
from epviewer.records.detections import Detections
from epviewer.records.paper import FigureError, FigureKind, FigureOptions
from epviewer.records.steps import Step
from epviewer.ui import style
from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.paper.answer_panels import answers_sheet
from epviewer.ui.paper.legend import LegendItem
from epviewer.ui.paper.photo_panels import PhotoPanels, without_layers
from epviewer.ui.paper.sheet import SheetContent
from epviewer.ui.pursue import outline_painting
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.util.text import format_count
from epviewer.workspace.pursue.figure_options import figure_snapshots
from epviewer.workspace.pursue.snapshot import OverlayLayer, SceneDisplayMode, StepSnapshot

# Page units, as `photo_panels.READABLE_SIDE`. Captions need room, and annocells need little.
CAPTIONED_SIDE = 250
ANNOCELLS_SIDE = 120
SCENES_OF_ONE_STEP = 6
SCENES_OF_EACH_STEP = 3  # if there are several steps


def run_sheet(last: StepSnapshot, options: FigureOptions) -> SheetContent:
    """The figure that the options choose, given the snapshot of the run's last step."""
    snapshots = figure_snapshots(last, options)
    return SHEETS[options.kind](snapshots, options)


def steps_sheet(snapshots: Sequence[StepSnapshot], options: FigureOptions) -> SheetContent:
    """A panel for each step. One alone has no title, which is for the paper's caption to give."""
    photo = PhotoPanels(snapshots, options)
    panels = [
        photo.panel(_step_title(snapshot.step) if len(snapshots) > 1 else "", snapshot)
        for snapshot in snapshots
    ]
    return photo.content(panels, photo.layers_legend(), CAPTIONED_SIDE)


def questions_sheet(snapshots: Sequence[StepSnapshot], options: FigureOptions) -> SheetContent:
    """Each step's annocells on the photo (figures 6.2 to 6.4)."""
    photo = PhotoPanels(snapshots, options)
    panels = [photo.panel(_questions_title(snapshot.step), snapshot) for snapshot in snapshots]
    return photo.content(panels, photo.layers_legend(), ANNOCELLS_SIDE)


def maps_sheet(snapshots: Sequence[StepSnapshot], options: FigureOptions) -> SheetContent:
    """The map after each step, all on one scale."""
    photo = PhotoPanels(snapshots, options)
    panels = [photo.panel(_step_title(snapshot.step), snapshot) for snapshot in snapshots]
    return photo.content(panels, photo.layers_legend())


def scenes_sheet(snapshots: Sequence[StepSnapshot], options: FigureOptions) -> SheetContent:
    """Draws from the posterior, with a row for each step if there are several."""
    photo = PhotoPanels(snapshots, options)
    is_one_step = len(snapshots) == 1
    count = SCENES_OF_ONE_STEP if is_one_step else SCENES_OF_EACH_STEP
    panels = []
    for snapshot in snapshots:
        for number, scene in enumerate(_draw_scenes(snapshot.step, count), 1):
            one_scene = replace(snapshot.display_options, scenes=SceneDisplayMode.ONE, scene=scene)
            title = f"Step {snapshot.step.number}, sample {number}"
            panels.append(photo.panel(title, replace(snapshot, display_options=one_scene)))
    return photo.content(panels, photo.layers_legend(), row_length=None if is_one_step else count)


def categories_sheet(snapshots: Sequence[StepSnapshot], options: FigureOptions) -> SheetContent:
    """Each category's detections apart, with their ranks (figures 6.14 to 6.28)."""
    backdrops = [without_layers(snapshot, OverlayLayer.DETECTIONS) for snapshot in snapshots]
    photo = PhotoPanels(backdrops, options)
    names = snapshots[0].category_names
    panels = []
    for snapshot in backdrops:
        shown = snapshot.shown_detections
        prefix = f"Step {snapshot.step.number}, " if len(snapshots) > 1 else ""
        for category, name in enumerate(names):
            detections = shown.select(shown.categories == category)
            title = f"{prefix}{name}: {format_count(len(detections.scores), 'detection')}"
            backdrop = _with_labels_of(snapshot, category)
            paint_ranked = partial(_paint_ranked, detections, bool(options.has_scores))
            panels.append(photo.panel(title, backdrop, paint_ranked))
    threshold = snapshots[0].display_options.threshold
    key = LegendEntry(f"In brackets: the rank in its category. Scores from {threshold:g} up.")
    legend: list[list[LegendItem]] = [[key], *photo.layers_legend()]
    return photo.content(panels, legend, CAPTIONED_SIDE, row_length=len(names))


SHEETS: dict[FigureKind, Callable[[Sequence[StepSnapshot], FigureOptions], SheetContent]] = {
    FigureKind.STEP: steps_sheet,
    FigureKind.QUESTIONS: questions_sheet,
    FigureKind.MAPS: maps_sheet,
    FigureKind.ANSWERS: answers_sheet,
    FigureKind.SCENES: scenes_sheet,
    FigureKind.CATEGORIES: categories_sheet,
}


def _step_title(step: Step) -> str:
    if not step.question_count:
        return f"Step {step.number}: the prior"
    return f"Step {step.number}: after {format_count(step.question_count, 'question')}"


def _questions_title(step: Step) -> str:
    count = len(step.answers.cells)
    last = step.question_count
    if count == 1:
        return f"Step {step.number}: Q{last}"
    return f"Step {step.number}: Q{last - count + 1}{', ' if count == 2 else ' to '}Q{last}"


def _draw_scenes(step: Step, count: int) -> list[int]:
    """The indices of `count` of a step's scenes, spread evenly over their weights."""
    scenes = step.belief.scenes if step.belief else ()
    if not scenes:
        reason = "no table was found" if step.belief else "its method uses no scene model"
        raise FigureError(f"step {step.number} has no sampled scenes: {reason}")
    cumulative = np.cumsum([scene.weight for scene in scenes])
    targets = (np.arange(count) + 0.5) / count * cumulative[-1]
    return [int(index) for index in np.searchsorted(cumulative, targets)]


def _with_labels_of(snapshot: StepSnapshot, category: int) -> StepSnapshot:
    """The snapshot, whose layer of labels then draws only those of the category."""
    labels = snapshot.ground_truth
    if not labels:
        return snapshot
    is_ignored = labels.is_ignored | (labels.categories != category)
    return replace(snapshot, ground_truth=replace(labels, is_ignored=is_ignored))


def _paint_ranked(detections: Detections, has_scores: bool, photo_painter: PhotoPainter) -> None:
    """Paint one category's detections, which come with the best first."""
    colours = [style.category_colour(category) for category in detections.categories.tolist()]
    for row in np.argsort(-boxes.area(detections.boxes)).tolist():
        outline_painting.paint_detection(photo_painter, detections, row, colours[row])
    captions = []
    rects = outline_painting.caption_rects(photo_painter, detections)
    for row, score in enumerate(detections.scores.tolist()):
        text = f"[{row + 1}] {score:.2f}" if has_scores else f"[{row + 1}]"
        captions.append((text, text, rects[row], colours[row]))
    photo_painter.draw_captions(captions)
