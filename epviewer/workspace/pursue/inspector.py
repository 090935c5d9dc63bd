"""What the user is looking at in the Pursue view, and how they take part in the run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.evaluation.curves import RunCurves
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.evidence import locate_question
from epviewer.pursuit.interactive import Intervention
from epviewer.records.answers import AnswerSource, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.differences import match_overlaps
from epviewer.records.steps import asked_cells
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


class Inspector:
    def __init__(
        self,
        editor: ProjectEditor,
        playback: Playback,
        truth: GroundTruthCache,
        changed: Callable[[], None],
    ) -> None:
        self.display_options = DisplayOptions()
        self.pointer: Floats | None = None  # in the unit square
        self.pointer_level = 2
        self._editor = editor
        self._playback = playback
        self._truth = truth
        self._changed = changed
        self._row = (0, 0)  # the step in which a question was chosen, and its row
        self._selected: tuple[object, Detections] | None = None  # with its picture
        self._curves: dict[PursuitRun, RunCurves] = {}
        self._catching_up = False

    @property
    def snapshot(self) -> StepSnapshot | None:
        run = self._playback.current_run
        picture = self._playback.runs.loaded_photo
        shown = self._playback.shown_steps
        if not (run and picture and shown):
            return None
        example = self._truth.example(run.categories)
        row = self._row[1] if self._row[0] == shown[-1].number else 0
        row = min(row, max(len(shown[-1].answers.cells) - 1, 0))
        look = self.display_options
        if isinstance(look.quantity, int) and look.quantity >= len(
            run.category_names
        ):  # another model's
            look = replace(look, quantity=HeatmapQuantity.ENTROPY)
        still = StepSnapshot(
            picture, shown, run.category_names, run.setup.settings, look, example, row
        )
        if self._selected and self._selected[0] is picture:  # the same object, at any step
            fits = match_overlaps(self._selected[1], still.step.detections)[0]
            return replace(still, selected_detection=int(fits.argmax()) if fits.any() else None)
        return still

    @property
    def curves(self) -> RunCurves | None:
        """A long run's are filled in bit by bit, between the window's events."""
        run = self._playback.current_run
        picture = self._playback.runs.loaded_photo
        if not (run and picture):
            return None
        example = self._truth.example(run.categories)
        if run not in self._curves or self._curves[run].example is not example:
            kept = {
                other: self._curves[other]
                for other in self._playback.runs.all
                if other in self._curves
            }
            self._curves = kept | {run: RunCurves(picture.photo.frame, example)}
        self._curves[run].extend(run.steps, CURVES_TIME_SLICE)
        if len(self._curves[run]) < len(run.steps) and not self._catching_up:
            self._catching_up = True
            self._editor.post(self._catch_up)
        return self._curves[run]

    @property
    def hovered_cell(self) -> int | None:
        """Of the pointer's level, the annocell whose centre is nearest."""
        picture = self._playback.runs.loaded_photo
        if self.pointer is None or not picture:
            return None
        if not boxes.contains(picture.photo.frame.photo_box, np.tile(self.pointer, 2)):
            return None
        return int(annocells.nearest_cells(self.pointer, self.pointer_level))

    def set_display_options(self, **changes: Any) -> None:
        self.display_options = replace(self.display_options, **changes)
        self._changed()

    def set_layer_visible(self, layer: OverlayLayer, on: bool) -> None:
        self.set_display_options(
            layers=self.display_options.layers | {layer}
            if on
            else self.display_options.layers - {layer}
        )

    def show_next_scene(self) -> None:
        self.set_display_options(
            scene=self.display_options.scene + 1,
            layers=self.display_options.layers | {OverlayLayer.SCENES},
        )

    def set_pointer_level(self, level: int) -> None:
        self.pointer_level = level
        self._changed()

    def select_question_row(self, row: int) -> None:
        self._row = (len(self._playback.shown_steps) - 1, row)
        self._selected = None
        self._changed()

    def cycle_question_row(self, by: int) -> None:
        if (still := self.snapshot) and still.questions:
            self.select_question_row((still.question_row + by) % len(still.questions))

    def go_to_question(self, question: int) -> None:
        self._row = locate_question(self._playback.steps, question)
        self._selected = None
        self._playback.seek(self._row[0])

    def select_detection_at(self, point: Floats | None) -> None:
        """The smallest detection on show that holds a point of the unit square, or none."""
        self._selected = None
        if (
            (still := self.snapshot)
            and point is not None
            and OverlayLayer.DETECTIONS in self.display_options.layers
        ):
            found = still.step.detections.above_threshold(self.display_options.threshold)
            if (
                row := boxes.smallest_containing(still.frame.to_unit(found.boxes), point)
            ) is not None:
                self._selected = still.loaded_photo, found.select(np.array([row]))
        self._changed()

    def ask(self, cell: int) -> None:
        """As the step after the one on show."""
        shown = self._playback.shown_steps
        if (earlier := np.flatnonzero(asked_cells(shown) == cell)).size:
            self._editor.show_status(f"That annocell was question {earlier[0] + 1}")
            return
        self._selected = None
        self._playback.apply_user_input(
            len(shown) - 1, f"you asked at step {len(shown)}", Intervention(cell)
        )

    def answer(self, cell: int, objects: KnownObjects) -> None:
        """If the annocell was asked already, that answer is overruled."""
        shown = self._playback.shown_steps
        told = {cell: objects}
        self._selected = None
        if (earlier := np.flatnonzero(asked_cells(shown) == cell)).size:
            self._row = number, _ = locate_question(shown, int(earlier[0]))
            turn = Intervention(reused_answers=shown[number].answers, given=told)
            self._playback.apply_user_input(
                number - 1, f"you overruled question {earlier[0] + 1}", turn
            )
        else:
            words = f"you answered at step {len(shown)}"
            self._playback.apply_user_input(len(shown) - 1, words, Intervention(cell, given=told))

    def initial_answer(self, cell: int) -> KnownObjects:
        """For the user to correct: the annocell's clear sightings, or else the detections in it."""
        still = self.snapshot
        assert still is not None
        found = still.step.detections.above_threshold(self.display_options.threshold)
        unit = still.frame.to_unit(found.boxes)
        categories = found.categories
        for question in np.flatnonzero(asked_cells(still.steps) == cell).tolist():
            number, row = locate_question(still.steps, question)
            if seen := still.steps[number].answers.select_row(row).sightings:
                seen = seen.select(
                    ~seen.is_truncated & (seen.categories < len(still.category_names))
                )
                clear = seen.select(seen.scores >= self.display_options.threshold)
                unit = clear.boxes
                categories = clear.categories
        held = boxes.contains(annocells.BOXES[cell], unit)
        return KnownObjects(unit[held], categories[held], AnswerSource.USER)

    def let_labels_answer(self) -> None:
        with self._editor.catch_user_errors():
            assert self._playback.current_run is not None
            oracle = self._truth.oracle(self._playback.current_run.categories)
            self._selected = None
            self._playback.branch_with_oracle(oracle)

    def _catch_up(self) -> None:
        self._catching_up = False
        self._changed()
