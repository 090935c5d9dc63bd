"""What the user is looking at in the Pursue view, and how they take part in the run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.evidence import locate_question
from epviewer.pursuit.interactive import Intervention
from epviewer.pursuit.interventions import plan_answer, question_about, user_answer
from epviewer.records.answers import KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.differences import match_overlaps
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.runs import PursuitRun
from epviewer.workspace.pursue.snapshot import (
    DisplayOptions,
    HeatmapQuantity,
    OverlayLayer,
    StepSnapshot,
)

CURVES_TIME_SLICE = 0.008  # seconds of the window's time, for working out the plots


@dataclass(frozen=True, eq=False)
class _Selection:
    """The detection that was clicked. It is matched to the same object at any other step."""

    loaded_photo: LoadedPhoto
    detection: Detections  # of one row


class Inspector:
    """Holds the Pursue view's options and selection, and turns clicks into the user's steps."""

    def __init__(
        self,
        editor: ProjectEditor,
        playback: Playback,
        ground_truth: GroundTruthCache,
        on_changed: Callable[[], None],
    ) -> None:
        self.display_options = DisplayOptions()
        self.pointer: Floats | None = None  # in the unit square
        self.pointer_level = 2  # of the annocells that the pointer picks
        self._editor = editor
        self._playback = playback
        self._ground_truth = ground_truth
        self._on_changed = on_changed
        self._chosen_question = (0, 0)  # the number of its step, and its row there
        self._selection: _Selection | None = None
        self._curves: dict[PursuitRun, RunCurves] = {}
        self._is_refresh_posted = False

    @property
    def snapshot(self) -> StepSnapshot | None:
        """All that the view draws of the shown step, or None while there is no step."""
        run = self._playback.current_run
        loaded_photo = self._playback.runs.loaded_photo
        shown_steps = self._playback.shown_steps
        if not (run and loaded_photo and shown_steps):
            return None
        step = shown_steps[-1]
        chosen_step, chosen_row = self._chosen_question
        last_row = max(len(step.answers.cells) - 1, 0)
        options = self.display_options
        if isinstance(options.quantity, int) and options.quantity >= len(run.category_names):
            options = replace(options, quantity=HeatmapQuantity.ENTROPY)  # it was another model's
        return StepSnapshot(
            loaded_photo=loaded_photo,
            steps=shown_steps,
            category_names=run.category_names,
            settings=run.setup.settings,
            display_options=options,
            example=self._ground_truth.example(run.categories),
            question_row=min(chosen_row, last_row) if chosen_step == step.number else 0,
            selected_detection=self._selected_index(loaded_photo, step.detections),
        )

    @property
    def curves(self) -> RunCurves | None:
        """The current run's plots. A long run's fill in bit by bit, between the window's events."""
        run = self._playback.current_run
        loaded_photo = self._playback.runs.loaded_photo
        if not (run and loaded_photo):
            return None
        ground_truth = self._ground_truth.example(run.categories)
        if run not in self._curves or self._curves[run].example is not ground_truth:
            live_runs = self._playback.runs.all
            self._curves = {key: curves for key, curves in self._curves.items() if key in live_runs}
            self._curves[run] = RunCurves(loaded_photo.photo.frame, ground_truth)
        self._curves[run].extend(run.steps, CURVES_TIME_SLICE)
        if len(self._curves[run]) < len(run.steps) and not self._is_refresh_posted:
            self._is_refresh_posted = True
            self._editor.post(self._refresh_for_curves)
        return self._curves[run]

    @property
    def hovered_cell(self) -> int | None:
        """Of the pointer's level, the annocell whose centre is nearest."""
        loaded_photo = self._playback.runs.loaded_photo
        if self.pointer is None or not loaded_photo:
            return None
        if not boxes.contains(loaded_photo.photo.frame.photo_box, np.tile(self.pointer, 2)):
            return None
        return int(annocells.nearest_cells(self.pointer, self.pointer_level))

    def set_display_options(self, **changes: Any) -> None:
        self.display_options = replace(self.display_options, **changes)
        self._on_changed()

    def set_layer_visible(self, layer: OverlayLayer, visible: bool) -> None:
        layers = self.display_options.layers
        self.set_display_options(layers=layers | {layer} if visible else layers - {layer})

    def show_next_scene(self) -> None:
        self.set_display_options(
            scene=self.display_options.scene + 1,
            layers=self.display_options.layers | {OverlayLayer.SCENES},
        )

    def set_pointer_level(self, level: int) -> None:
        self.pointer_level = level
        self._on_changed()

    def select_question_row(self, row: int) -> None:
        """Explain this one of the shown step's questions."""
        self._chosen_question = (len(self._playback.shown_steps) - 1, row)
        self._selection = None
        self._on_changed()

    def cycle_question_row(self, offset: int) -> None:
        snapshot = self.snapshot
        if snapshot and snapshot.questions:
            self.select_question_row((snapshot.question_row + offset) % len(snapshot.questions))

    def go_to_question(self, question: int) -> None:
        """Show the step that asked a question, counted from 0 over the run, and explain it."""
        step_number, row = locate_question(self._playback.steps, question)
        self._chosen_question = (step_number, row)
        self._selection = None
        self._playback.seek(step_number)

    def select_detection_at(self, point: Floats | None) -> None:
        """Select the shown detection at a point of the unit square, or none."""
        self._selection = None
        snapshot = self.snapshot
        are_detections_shown = OverlayLayer.DETECTIONS in self.display_options.layers
        if snapshot and point is not None and are_detections_shown:
            detections = snapshot.shown_detections
            row = _detection_at(detections, snapshot.frame.to_pixels(point))
            if row is not None:
                detection = detections.select(np.array([row]))
                self._selection = _Selection(snapshot.loaded_photo, detection)
        self._on_changed()

    def ask(self, cell: int) -> None:
        """Ask about an annocell in the step after the shown one, unless it was asked already."""
        shown_steps = self._playback.shown_steps
        question = question_about(shown_steps, cell)
        if question is not None:
            self._editor.show_status(f"That annocell was question {question + 1}")
            return
        self._selection = None
        description = f"you asked at step {len(shown_steps)}"
        self._playback.apply_user_input(len(shown_steps) - 1, description, Intervention(cell))

    def answer(self, cell: int, objects: KnownObjects) -> None:
        """Give the user's answer for an annocell, which overrules any earlier one."""
        shown_steps = self._playback.shown_steps
        step_number, user_input = plan_answer(shown_steps, cell, objects)
        question = question_about(shown_steps, cell)
        self._selection = None
        if question is None:
            description = f"you answered at step {step_number}"
        else:
            self._chosen_question = locate_question(shown_steps, question)
            description = f"you overruled question {question + 1}"
        self._playback.apply_user_input(step_number - 1, description, user_input)

    def initial_answer(self, cell: int) -> KnownObjects:
        """An answer for the user to correct: the detections on show in the annocell."""
        snapshot = self.snapshot
        assert snapshot is not None
        return user_answer(snapshot.step, cell, snapshot.frame, self.display_options.threshold)

    def let_labels_answer(self) -> None:
        """Start a branch in which the photo's labels answer in place of the networks."""
        with self._editor.catch_user_errors():
            assert self._playback.current_run is not None
            oracle = self._ground_truth.oracle(self._playback.current_run.categories)
            self._selection = None
            self._playback.branch_with_oracle(oracle)

    def _selected_index(self, loaded_photo: LoadedPhoto, detections: Detections) -> int | None:
        """Which of a step's detections is of the object that was clicked, if any."""
        if not self._selection or self._selection.loaded_photo is not loaded_photo:
            return None
        overlaps = match_overlaps(self._selection.detection, detections)[0]
        return int(overlaps.argmax()) if overlaps.any() else None

    def _refresh_for_curves(self) -> None:
        self._is_refresh_posted = False
        self._on_changed()


def _detection_at(detections: Detections, pixel: Floats) -> int | None:
    """The smallest whose outline contains a pixel, or else the smallest whose box does."""
    outlined_rows = [
        row
        for row, outline in enumerate(detections.outlines or ())
        if outline and any(polygons.contains_point(part, pixel) for part in outline.parts)
    ]
    if outlined_rows:
        return outlined_rows[boxes.area(detections.boxes[outlined_rows]).argmin()]
    return boxes.smallest_containing(detections.boxes, pixel)
