"""What the user is looking at in the Pursue view, and how they take part in the run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.changes import trace_object
from epviewer.pursuit.evidence import locate_question
from epviewer.pursuit.interactive import Intervention
from epviewer.pursuit.interventions import plan_answer, question_about, user_answer
from epviewer.records.answers import KnownObjects
from epviewer.records.detections import Detections
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.picking import identity_at, match_identity
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.reveal import ObjectRequest, PendingReveal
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
    """The object that was clicked."""

    loaded_photo: LoadedPhoto
    run: PursuitRun
    identity: int  # in that run
    detection: Detections  # of one row, by which it is found in another run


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
        self.zoom_request: ObjectRequest | None = None  # the view takes it, and zooms to its box
        self._reveal: PendingReveal | None = None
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
        return StepSnapshot(
            loaded_photo=loaded_photo,
            steps=shown_steps,
            category_names=run.category_names,
            settings=run.setup.settings,
            display_options=self.display_options,
            ground_truth=self._ground_truth.for_categories(run.categories),
            question_row=min(chosen_row, last_row) if chosen_step == step.number else 0,
            selected_identity=self._selected_identity(loaded_photo, run, step.detections),
            network_names=run.detector_info.network_names if run.detector_info else (),
        )

    @property
    def curves(self) -> RunCurves | None:
        """The current run's plots. A long run's fill in bit by bit, between the window's events."""
        run = self._playback.current_run
        loaded_photo = self._playback.runs.loaded_photo
        if not (run and loaded_photo):
            return None
        ground_truth = self._ground_truth.for_categories(run.categories)
        if run not in self._curves or self._curves[run].ground_truth is not ground_truth:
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

    def toggle_entropy(self) -> None:
        """Switch the map and the first plot between entropy and information."""
        if snapshot := self.snapshot:
            is_entropy = snapshot.quantity is HeatmapQuantity.ENTROPY
            quantity = HeatmapQuantity.INFORMATION if is_entropy else HeatmapQuantity.ENTROPY
            self.set_display_options(
                quantity=None if quantity is snapshot.maximised_quantity else quantity,
                layers=self.display_options.layers | {OverlayLayer.HEATMAP},
            )

    def select_detection_at(self, point: Floats | None) -> None:
        """Select the object at a point of the unit square, or none."""
        snapshot = self.snapshot
        identity = None
        if snapshot and point is not None:
            identity = identity_at(snapshot, snapshot.frame.to_pixels(point))
        self.select_object(identity)

    def select_object(self, identity: int | None) -> None:
        """Explain the object of the current run that has this identity, or none."""
        self._selection = None
        run = self._playback.current_run
        loaded_photo = self._playback.runs.loaded_photo
        if run and loaded_photo and identity is not None:
            history = trace_object(self._playback.shown_steps, identity)
            if history:
                self._selection = _Selection(loaded_photo, run, identity, history.record)
        self._on_changed()

    def reveal(self, request: ObjectRequest) -> None:
        """Show a step of a run on the photo that is being turned to, with an object selected.

        The photo and the steps may be still to come. `sync` goes on with it as they do.
        """
        self._reveal = PendingReveal(request, self._editor, self._playback)
        self.sync()

    def sync(self) -> None:
        """Go on with a `reveal`, after the photo or its runs changed."""
        reveal = self._reveal
        self._reveal = None  # going on with it changes the runs, which leads back here
        if not reveal or reveal.is_abandoned:
            return
        if not reveal.advance():
            self._reveal = reveal
            return
        self.zoom_request = reveal.request
        self.select_object(reveal.find_identity())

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

    def _selected_identity(
        self, loaded_photo: LoadedPhoto, run: PursuitRun, detections: Detections
    ) -> int | None:
        """The clicked object's identity in a run. `detections` are those of the shown step."""
        selection = self._selection
        if not selection or selection.loaded_photo is not loaded_photo:
            return None
        if selection.run is run:
            return selection.identity
        return match_identity(selection.detection, detections)

    def _refresh_for_curves(self) -> None:
        self._is_refresh_posted = False
        self._on_changed()
