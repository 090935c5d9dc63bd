"""What the user is looking at in the Pursue view, and how they take part in the run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.evaluation.curves import Curves
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.grounds import place_of
from epviewer.pursuit.watching import Turn
from epviewer.scene.answers import Objects, Teller
from epviewer.scene.detections import Detections
from epviewer.scene.differences import likeness
from epviewer.scene.steps import asked_in
from epviewer.workspace.bench import Workbench
from epviewer.workspace.playback import Playback
from epviewer.workspace.runs import Run
from epviewer.workspace.still import Layer, Look, Quantity, Still
from epviewer.workspace.truth import Truth

SLICE = 0.008  # seconds of the window's time, for working out the plots


class Inspection:
    def __init__(
        self, bench: Workbench, playback: Playback, truth: Truth, changed: Callable[[], None]
    ) -> None:
        self.look = Look()
        self.pointer: Floats | None = None  # in the unit square
        self.pointer_level = 2
        self._bench, self._playback, self._truth, self._changed = bench, playback, truth, changed
        self._row = (0, 0)  # the step in which a question was chosen, and its row
        self._selected: tuple[object, Detections] | None = None  # with its picture
        self._curves: dict[Run, Curves] = {}
        self._catching_up = False

    @property
    def still(self) -> Still | None:
        run, picture, shown = (
            self._playback.current,
            self._playback.runs.picture,
            self._playback.shown,
        )
        if not (run and picture and shown):
            return None
        example = self._truth.example(run.categories)
        row = self._row[1] if self._row[0] == shown[-1].number else 0
        row = min(row, max(len(shown[-1].answers.cells) - 1, 0))
        look = self.look
        if isinstance(look.quantity, int) and look.quantity >= len(run.names):  # another model's
            look = replace(look, quantity=Quantity.ENTROPY)
        still = Still(picture, shown, run.names, run.setup.settings, look, example, row)
        if self._selected and self._selected[0] is picture:  # the same object, at any step
            fits = likeness(self._selected[1], still.step.detections)[0]
            return replace(still, selected=int(fits.argmax()) if fits.any() else None)
        return still

    @property
    def curves(self) -> Curves | None:
        """A long run's are filled in bit by bit, between the window's events."""
        run, picture = self._playback.current, self._playback.runs.picture
        if not (run and picture):
            return None
        example = self._truth.example(run.categories)
        if run not in self._curves or self._curves[run].example is not example:
            kept = {
                other: self._curves[other]
                for other in self._playback.runs.all
                if other in self._curves
            }
            self._curves = kept | {run: Curves(picture.photo.frame, example)}
        self._curves[run].extend(run.steps, SLICE)
        if len(self._curves[run]) < len(run.steps) and not self._catching_up:
            self._catching_up = True
            self._bench.post(self._catch_up)
        return self._curves[run]

    @property
    def pointed_cell(self) -> int | None:
        """Of the pointer's level, the annocell whose centre is nearest."""
        picture = self._playback.runs.picture
        if self.pointer is None or not picture:
            return None
        if not boxes.contains(picture.photo.frame.photo_box, np.tile(self.pointer, 2)):
            return None
        return int(annocells.nearest(self.pointer, self.pointer_level))

    def set_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self._changed()

    def switch(self, layer: Layer, on: bool) -> None:
        self.set_look(layers=self.look.layers | {layer} if on else self.look.layers - {layer})

    def next_scene(self) -> None:
        self.set_look(scene=self.look.scene + 1, layers=self.look.layers | {Layer.SCENES})

    def set_pointer_level(self, level: int) -> None:
        self.pointer_level = level
        self._changed()

    def choose_row(self, row: int) -> None:
        self._row, self._selected = (len(self._playback.shown) - 1, row), None
        self._changed()

    def turn_row(self, by: int) -> None:
        if (still := self.still) and still.questions:
            self.choose_row((still.row + by) % len(still.questions))

    def go_to_question(self, question: int) -> None:
        self._row, self._selected = place_of(self._playback.steps, question), None
        self._playback.seek(self._row[0])

    def select_at(self, point: Floats | None) -> None:
        """The smallest detection on show that holds a point of the unit square, or none."""
        self._selected = None
        if (still := self.still) and point is not None and Layer.DETECTIONS in self.look.layers:
            found = still.step.detections.above(self.look.threshold)
            if (row := boxes.smallest_holding(still.frame.to_unit(found.boxes), point)) is not None:
                self._selected = still.picture, found.only(np.array([row]))
        self._changed()

    def ask(self, cell: int) -> None:
        """As the step after the one on show."""
        shown = self._playback.shown
        if (earlier := np.flatnonzero(asked_in(shown) == cell)).size:
            self._bench.say(f"That annocell was question {earlier[0] + 1}")
            return
        self._selected = None
        self._playback.take_turn(len(shown) - 1, f"you asked at step {len(shown)}", Turn(cell))

    def answer(self, cell: int, objects: Objects) -> None:
        """If the annocell was asked already, that answer is overruled."""
        shown, told, self._selected = self._playback.shown, {cell: objects}, None
        if (earlier := np.flatnonzero(asked_in(shown) == cell)).size:
            self._row = number, _ = place_of(shown, int(earlier[0]))
            turn = Turn(again=shown[number].answers, told=told)
            self._playback.take_turn(number - 1, f"you overruled question {earlier[0] + 1}", turn)
        else:
            words = f"you answered at step {len(shown)}"
            self._playback.take_turn(len(shown) - 1, words, Turn(cell, told=told))

    def first_answer(self, cell: int) -> Objects:
        """For the user to correct: the annocell's clear sightings, or else the detections in it."""
        still = self.still
        assert still is not None
        found = still.step.detections.above(self.look.threshold)
        unit, categories = still.frame.to_unit(found.boxes), found.categories
        for question in np.flatnonzero(asked_in(still.steps) == cell).tolist():
            number, row = place_of(still.steps, question)
            if seen := still.steps[number].answers.one(row).sightings:
                seen = seen.only(~seen.cut & (seen.categories < len(still.names)))
                clear = seen.only(seen.scores >= self.look.threshold)
                unit, categories = clear.boxes, clear.categories
        held = boxes.contains(annocells.BOXES[cell], unit)
        return Objects(unit[held], categories[held], Teller.USER)

    def let_labels_answer(self) -> None:
        with self._bench.guarded():
            assert self._playback.current is not None
            oracle, self._selected = self._truth.oracle(self._playback.current.categories), None
            self._playback.let_answer(oracle)

    def _catch_up(self) -> None:
        self._catching_up = False
        self._changed()
