"""The run and the step that are on show."""

from collections.abc import Callable
from functools import partial

from epviewer.pursuit.watching import Turn
from epviewer.scene.answers import Objects
from epviewer.scene.steps import Step
from epviewer.workspace.archive import Archive
from epviewer.workspace.marks import Marked
from epviewer.workspace.models import Models
from epviewer.workspace.pictures import Picture
from epviewer.workspace.runs import Run, Runs, Setup


class Playback:
    """Call it from one thread only; `changed` is called on that thread."""

    def __init__(
        self, runs: Runs, archive: Archive, models: Models, changed: Callable[[], None]
    ) -> None:
        self.runs = runs
        self.playing = False
        self._archive, self._changed = archive, changed
        self._usual = Setup(models.recipe, models.device)
        self._chosen: Setup | None = None  # by the user, for this photo and the next
        self._wanted = -1
        self._plays = False  # whether the Pursue view is on show
        # Of the photos that were left with an unsaved branch: their runs, and the one on show.
        self._left: dict[object, tuple[list[Run], Run | None]] = {}

    @property
    def current(self) -> Run | None:
        return self.runs.current

    @property
    def setup(self) -> Setup:
        return self.current.setup if self.current else self.next_setup

    @property
    def next_setup(self) -> Setup:
        return self._chosen or self._usual

    @property
    def steps(self) -> list[Step]:
        return self.current.steps if self.current else []

    @property
    def shown(self) -> list[Step]:
        """The steps up to the one on show."""
        return self.steps[: self._wanted + 1]

    @property
    def can_step(self) -> bool:
        run = self.current
        return run is not None and not (run.finished and self._wanted >= len(run.steps) - 1)

    @property
    def waiting(self) -> bool:
        """Whether a step that was asked for is still to come."""
        return self.can_step and self._wanted >= len(self.steps)

    def show(self, picture: Picture | None, marks: Marked | None, plays: bool) -> None:
        """Turn to a photo: to the branch that was left, its latest saved run, or a new one."""
        runs, began, self._plays = self.runs, plays and not self._plays, plays
        if (picture, marks) == (runs.picture, runs.marks):
            if began and self.current and not self.current.branch and not self.shown:
                self.choose(self.current)
            return
        same_photo, before = picture is runs.picture, runs.picture
        parents = [run.parent for run in runs.all]
        kept = [run for run in runs.all if run.saved or run.branch or run in parents]
        if before and not same_photo and any(run.branch and run.unsaved for run in kept):
            self._left[_key(before)] = kept, self.current
        runs.start_over(picture, marks)
        self.playing, self._wanted = False, -1
        if picture and same_photo:  # the homography has changed
            runs.all += kept
            self.start()
        elif picture:
            runs.all, shown = self._left.pop(_key(picture), ([], None))
            has_saved = self._archive.open_all(picture, partial(self._opened, picture))
            if shown and shown.branch:
                self.choose(shown)
            elif not has_saved:
                self.start()

    def forget(self) -> None:
        """The runs of every photo, when another project or model takes over."""
        self.show(None, None, False)
        self._left.clear()

    def start(self, setup: Setup | None = None) -> None:
        """A run that is not a saved one."""
        self._chosen = setup or self._chosen
        if self.runs.picture:
            self.choose(self.runs.made_with(self.next_setup))

    def choose(self, run: Run) -> None:
        """At its latest step. One that has not got to its end plays on, unless it was put by."""
        self.runs.current, self.runs.error, self._wanted = run, None, len(run.steps) - 1
        self.playing = self._plays and not (run.finished or run.saved or run.branch)
        self._want(max(self._wanted, 0) if self.playing else self._wanted)

    def take_turn(self, number: int, words: str, turn: Turn) -> None:
        """The step after this number is the user's. Only a branch's own end is built on."""
        assert self.current is not None
        run, busy = self.current, bool(self.runs.jobs.pending)
        if run.branch and number == len(run.steps) - 1 and not (busy or run.turn):
            run.turn = turn
        else:
            self.runs.current = self.runs.branch(run, number, words, turn)
        self.playing = False
        self._want(number + 1)

    def let_answer(self, oracle: Objects) -> None:
        """From the step on show, or from the start if that is the last."""
        assert self.current is not None
        number = len(self.shown) - 1 if self.can_step else 0
        words = f"the labels answer from step {number + 1}"
        self.runs.current = branch = self.runs.branch(self.current, number, words, None)
        branch.oracle, self.playing = oracle, True
        self._want(number + 1)

    def step(self) -> None:
        self.playing = False
        self._want(self._wanted + 1 if self.can_step else self._wanted)

    def back(self) -> None:
        self.seek(len(self.shown) - 2)

    def seek(self, number: int) -> None:
        """Show a step that is already worked out."""
        self.playing = False
        self._want(min(max(number, 0), len(self.steps) - 1))

    def run(self) -> None:
        """Play on, or from the start if the last step is on show."""
        self.playing = self.current is not None
        self._want(len(self.shown) if self.can_step else 0)

    def stop(self) -> None:
        self.seek(len(self.shown) - 1)

    def tick(self) -> None:
        """Call this at the pace at which a run should be played."""
        if self.playing and not self.waiting:
            self._want(self._wanted + 1)

    def follow(self) -> None:
        """Call this when the runs have changed."""
        if self._plays and self.steps:
            self._wanted = max(self._wanted, 0)
        if not self.can_step:
            self.playing, self._wanted = False, min(self._wanted, len(self.steps) - 1)
        self.runs.extend(self.current if self.waiting else None)

    def _want(self, number: int) -> None:
        self._wanted = number
        self.follow()
        self._changed()

    def _opened(self, picture: Picture, saved: list[Run]) -> None:
        if picture is not self.runs.picture:
            return
        known = {run.saved.id for run in self.runs.all if run.saved}
        self.runs.all[:0] = saved = [
            run for run in saved if run.saved and run.saved.id not in known
        ]
        for run in saved:  # one from version 0.2 has not kept its homography
            belief = run.steps[0].belief
            run.marks = self.runs.marks if belief and belief.table_stored else None
        fitting = [run for run in self.runs.all if run.saved and self._chosen in (None, run.setup)]
        if self.current:
            self._changed()
        elif fitting:
            self.choose(fitting[-1])
        else:
            self.start()


def _key(picture: Picture) -> object:
    """The same when the photo is decoded again, unless its file has changed."""
    return picture.photo.path, picture.entry.hash
