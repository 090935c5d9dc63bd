"""A pursuit of one photo: going through it, taking part in it, and keeping it."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, Unpack

import numpy as np

from epviewer.api.arguments import checked_whole_number
from epviewer.api.figures import Figure, FigureKeywords, checked_guard, draw_run
from epviewer.api.objects import Detection
from epviewer.api.questions import Question
from epviewer.api.steps import Step, to_public_step
from epviewer.geometry import annocells, boxes
from epviewer.pursuit import interventions
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.evidence import locate_question
from epviewer.pursuit.interactive import InteractivePursuit, Intervention, PhotoContext
from epviewer.pursuit.own_policy import BadQuestionError, OwnPolicy, check_questions
from epviewer.records.answers import KnownObjects
from epviewer.records.paper import FIGURE_OUTPUT_KIND, RUN_FILE_SUFFIX
from epviewer.records.steps import asked_cells
from epviewer.util.display import has_display
from epviewer.util.errors import UserError
from epviewer.util.text import format_count, format_list
from epviewer.workspace.pursue import run_files
from epviewer.workspace.pursue.run_files import PhotoRun

# An object of an answer: a detection, or a category's name and a box in pixels.
GivenObject = Detection | tuple[str, Sequence[float]]

EDGE_TOLERANCE = 1  # pixels by which a given box may reach out of its annocell


class Run:
    """An iterator of a pursuit's steps, each worked out when it is asked for, which keeps them all.

    `Detector.pursue` and `load_run` make one.
    """

    def __init__(
        self,
        photo_run: PhotoRun,
        threshold: float,
        detector: RecipeDetector | None,
        policy: OwnPolicy | None = None,
    ) -> None:
        """With no `detector`, it has only the steps that it was given."""
        self.categories: tuple[str, ...] = tuple(photo_run.run.category_names)
        self._photo_run = photo_run
        self._record = photo_run.run
        self._threshold = threshold
        self._detector = detector
        self._policy = policy
        self._photo_context: PhotoContext | None = None
        self._pursuit: InteractivePursuit | None = None  # it stands at the last recorded step
        self._public_steps: list[Step] = []
        self._next_number = 0  # of the step that the iterator gives next

    def __repr__(self) -> str:
        steps = format_count(len(self._record.steps), "step")
        return f"<Run of {self._photo_run.photo_name}: {self._record.title}, {steps} so far>"

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Step:
        if self._next_number == len(self._record.steps) and not self._advance():
            raise StopIteration
        self._next_number += 1
        return self.steps[self._next_number - 1]

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that have been worked out so far."""
        for number in range(len(self._public_steps), len(self._record.steps)):
            self._public_steps.append(to_public_step(self._photo_run, number, self._threshold))
        return tuple(self._public_steps)

    def finish(self) -> Step:
        """Work out all the remaining steps, and return the last."""
        while self._advance():
            pass
        return self.steps[-1]

    def ask(self, annocell: int, objects: Iterable[GivenObject] | None = None) -> Step:
        """Add a step that asks about an annocell, also after the run's end, and return it.

        The networks answer, unless `objects` lists all that lies wholly inside, for certain.
        """
        self._ensure_started()
        records = self._record.steps
        frame = self._photo_run.photo.frame
        cell, *others = check_questions(annocell, records, frame, "ask() was given").tolist()
        if others:
            raise BadQuestionError("ask() takes one annocell at a time")
        given = {} if objects is None else {cell: self._known_objects(-1, cell, objects)}
        self._take_step(Intervention(cell, given=given))
        if not self._record.branch_title:
            self._record.branch_title = f"Branch 1: you asked at step {len(records) - 1}"
        return self.steps[-1]

    def overrule(self, question: Question | int, objects: Iterable[GivenObject]) -> "Run":
        """A branch in which `objects` answer a question, given as a record or by its number.

        They are all that lies wholly in its annocell, for certain. The branch has the steps up to
        that question's, and can go on. This run is unchanged.
        """
        self._ensure_started()
        records = self._record.steps
        asked = asked_cells(records).tolist()
        number = question.number if isinstance(question, Question) else question
        number = checked_whole_number("question", number, least=1, most=len(asked))
        cell = asked[number - 1]
        if isinstance(question, Question) and question.annocell != cell:
            raise ValueError(f"question {number} of this run was about another annocell")
        asking_step, _ = locate_question(records, number - 1)
        known_objects = self._known_objects(asking_step, cell, objects)
        step_number, intervention = interventions.plan_answer(records, cell, known_objects)
        branch = self.branch(step_number - 1)
        branch._record.branch_title = f"Branch 1: you overruled question {number}"
        branch._take_step(intervention)
        return branch

    def branch(self, step: int) -> "Run":
        """A copy that has the steps up to this number, and can go on in another way."""
        self._ensure_started()
        records = self._record.steps
        step = checked_whole_number("step", step, most=len(records) - 1)
        photo_run = replace(self._photo_run, run=replace(self._record, steps=records[: step + 1]))
        branch = Run(photo_run, self._threshold, self._detector, self._policy)
        branch._photo_context = self._photo_context  # so that no network runs twice on a patch
        return branch

    def figure(self, kind: str = "step", **options: Unpack[FigureKeywords]) -> Figure:
        """A figure for a paper, of the steps so far. A run that has not begun is finished first."""
        options.setdefault("threshold", self._threshold)
        return draw_run(self._begun_run(), kind, options)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the steps so far, with the photo. A run that has not begun is finished first.

        It replaces an earlier run file that has not been changed, and others only with `force`.
        """
        file = Path(path)
        if file.suffix.lower() != RUN_FILE_SUFFIX:
            raise ValueError(f"{file}: a run file's name must end in {RUN_FILE_SUFFIX}")
        guard = checked_guard(file, FIGURE_OUTPUT_KIND, force, [self._photo_run.photo.path])
        photo_run = self._begun_run()
        with guard.writing(file) as temporary:
            run_files.save_run(temporary, photo_run)

    def show(self) -> subprocess.Popen[bytes]:
        """Open the run in the window, which is a process of its own, and return that at once."""
        if not has_display():
            raise UserError("there is no display for the window; figure() needs none")
        with TemporaryDirectory() as folder:
            file = Path(folder, f"run{RUN_FILE_SUFFIX}")
            run_files.save_run(file, self._begun_run())
            photo = run_files.unpack_run_file(file)
        command = [sys.executable, "-P", "-m", "epviewer", "open", str(photo)]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def _begun_run(self) -> PhotoRun:
        if not self._record.steps:
            self.finish()
        return self._photo_run

    def _ensure_started(self) -> None:
        if not self._record.steps:
            self._advance()

    def _advance(self) -> bool:
        """Work out the next step by the method or the policy. Returns whether there was one."""
        records = self._record.steps
        if not self._detector or (records and records[-1].is_last):
            return False
        if not records:
            records.append(self._current_pursuit().latest_step())
        elif self._policy:
            self._take_step(self._policy.next_intervention(self._photo_run.photo, records))
        else:
            self._take_step(Intervention())
        return True

    def _take_step(self, intervention: Intervention) -> None:
        pursuit = self._current_pursuit()
        self._pursuit = None  # after an error or Ctrl+C, it may be half way through the step
        self._record.steps.append(
            pursuit.advance(replace(intervention, oracle=self._record.oracle))
        )
        self._pursuit = pursuit

    def _current_pursuit(self) -> InteractivePursuit:
        """The pursuit at the last recorded step. It gets there by taking the answers again."""
        if not self._detector:
            raise ValueError("a loaded run needs its detector to go on: load_run(path, detector)")
        if not self._photo_context:
            self._photo_context = PhotoContext(self._detector, self._photo_run.photo)
        if not self._pursuit:
            record = self._record
            pursuit = InteractivePursuit(
                self._photo_context, record.setup.settings, record.known_table
            )
            for step in record.steps[1:]:
                pursuit.replay(step)
            self._pursuit = pursuit
        return self._pursuit

    def _known_objects(
        self, step_number: int, cell: int, objects: Iterable[GivenObject]
    ) -> KnownObjects:
        """The user's answer about an annocell, as a correction of that step's detections."""
        frame = self._photo_run.photo.frame
        region = boxes.intersection(annocells.BOXES[cell], frame.photo_box)
        categories = []
        unit_boxes = []
        for given in objects:
            name, box = _name_and_box(given)
            if name not in self.categories:
                raise ValueError(
                    f"{name} is no category; choose {format_list(self.categories, 'or')}"
                )
            if np.shape(box) != (4,) or not (box[0] < box[2] and box[1] < box[3]):
                raise ValueError(f"a box is (left, top, right, bottom) in pixels, and not {box}")
            unit_box = boxes.intersection(frame.to_unit(np.array(box, float)), frame.photo_box)
            is_inside = boxes.contains(region, unit_box, EDGE_TOLERANCE / frame.long_side)
            if not (is_inside and boxes.area(unit_box) > 0):
                raise ValueError(f"the {name} at {box} does not lie wholly in annocell {cell}")
            categories.append(self.categories.index(name))
            unit_boxes.append(boxes.intersection(unit_box, region))
        step = self._record.steps[step_number]
        answer = interventions.user_answer(step, cell, frame, self._threshold)
        return replace(
            answer, boxes=np.reshape(unit_boxes, (-1, 4)), categories=np.array(categories, int)
        )


def _name_and_box(given: GivenObject) -> tuple[str, Sequence[float]]:
    match given:
        case Detection():
            return given.category, given.box
        case (name, box):
            return name, box
    raise ValueError(f"objects is a list of detections or of (category, box), and has {given!r}")
