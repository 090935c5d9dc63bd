"""The run and the step that are on show."""

from collections.abc import Callable
from functools import partial

from epviewer.pursuit.interactive import Intervention
from epviewer.records.answers import KnownObjects
from epviewer.records.steps import Step
from epviewer.services.plane_marks import PlaneMarks
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.pursue.run_archive import RunArchive
from epviewer.workspace.pursue.runs import PhotoRuns, PursuitRun, RunSetup


class Playback:
    """Call it from one thread only; `changed` is called on that thread."""

    def __init__(
        self, runs: PhotoRuns, archive: RunArchive, models: ModelLoader, changed: Callable[[], None]
    ) -> None:
        self.runs = runs
        self.is_playing = False
        self._archive = archive
        self._changed = changed
        self._usual = RunSetup(models.recipe, models.device)
        self._chosen: RunSetup | None = None  # by the user, for this photo and the next
        self._wanted = -1
        self._plays = False  # whether the Pursue view is on show
        # Of the photos that were left with an unsaved branch: their runs, and the one on show.
        self._left: dict[object, tuple[list[PursuitRun], PursuitRun | None]] = {}

    @property
    def current_run(self) -> PursuitRun | None:
        return self.runs.current

    @property
    def setup(self) -> RunSetup:
        return self.current_run.setup if self.current_run else self.next_setup

    @property
    def next_setup(self) -> RunSetup:
        return self._chosen or self._usual

    @property
    def steps(self) -> list[Step]:
        return self.current_run.steps if self.current_run else []

    @property
    def shown_steps(self) -> list[Step]:
        """The steps up to the one on show."""
        return self.steps[: self._wanted + 1]

    @property
    def can_step(self) -> bool:
        run = self.current_run
        return run is not None and not (run.is_finished and self._wanted >= len(run.steps) - 1)

    @property
    def is_waiting(self) -> bool:
        """Whether a step that was asked for is still to come."""
        return self.can_step and self._wanted >= len(self.steps)

    def show_photo(
        self, picture: LoadedPhoto | None, marks: PlaneMarks | None, plays: bool
    ) -> None:
        """Turn to a photo: to the branch that was left, its latest saved run, or a new one."""
        runs = self.runs
        began = plays and not self._plays
        self._plays = plays
        if (picture, marks) == (runs.loaded_photo, runs.plane_marks):
            if (
                began
                and self.current_run
                and not self.current_run.branch_title
                and not self.shown_steps
            ):
                self.select_run(self.current_run)
            return
        same_photo = picture is runs.loaded_photo
        before = runs.loaded_photo
        parents = [run.parent for run in runs.all]
        kept = [run for run in runs.all if run.saved_run or run.branch_title or run in parents]
        if (
            before
            and not same_photo
            and any(run.branch_title and run.has_unsaved_steps for run in kept)
        ):
            self._left[_key(before)] = kept, self.current_run
        runs.reset(picture, marks)
        self.is_playing = False
        self._wanted = -1
        if picture and same_photo:  # the homography has changed
            runs.all += kept
            self.start_run()
        elif picture:
            runs.all, shown = self._left.pop(_key(picture), ([], None))
            has_saved = self._archive.load_runs(picture, partial(self._opened, picture))
            if shown and shown.branch_title:
                self.select_run(shown)
            elif not has_saved:
                self.start_run()

    def clear(self) -> None:
        """The runs of every photo, when another project or model takes over."""
        self.show_photo(None, None, False)
        self._left.clear()

    def start_run(self, setup: RunSetup | None = None) -> None:
        """A run that is not a saved one."""
        self._chosen = setup or self._chosen
        if self.runs.loaded_photo:
            self.select_run(self.runs.get_or_create(self.next_setup))

    def select_run(self, run: PursuitRun) -> None:
        """At its latest step. One that has not got to its end plays on, unless it was put by."""
        self.runs.current = run
        self.runs.error = None
        self._wanted = len(run.steps) - 1
        self.is_playing = self._plays and not (run.is_finished or run.saved_run or run.branch_title)
        self._want(max(self._wanted, 0) if self.is_playing else self._wanted)

    def apply_user_input(self, number: int, words: str, turn: Intervention) -> None:
        """The step after this number is the user's. Only a branch's own end is built on."""
        assert self.current_run is not None
        run = self.current_run
        busy = bool(self.runs.jobs.pending)
        if run.branch_title and number == len(run.steps) - 1 and not (busy or run.pending_input):
            run.pending_input = turn
        else:
            self.runs.current = self.runs.create_branch(run, number, words, turn)
        self.is_playing = False
        self._want(number + 1)

    def branch_with_oracle(self, oracle: KnownObjects) -> None:
        """From the step on show, or from the start if that is the last."""
        assert self.current_run is not None
        number = len(self.shown_steps) - 1 if self.can_step else 0
        words = f"the labels answer from step {number + 1}"
        self.runs.current = branch = self.runs.create_branch(self.current_run, number, words, None)
        branch.oracle = oracle
        self.is_playing = True
        self._want(number + 1)

    def step_forward(self) -> None:
        self.is_playing = False
        self._want(self._wanted + 1 if self.can_step else self._wanted)

    def step_back(self) -> None:
        self.seek(len(self.shown_steps) - 2)

    def seek(self, number: int) -> None:
        """Show a step that is already worked out."""
        self.is_playing = False
        self._want(min(max(number, 0), len(self.steps) - 1))

    def play(self) -> None:
        """Play on, or from the start if the last step is on show."""
        self.is_playing = self.current_run is not None
        self._want(len(self.shown_steps) if self.can_step else 0)

    def stop(self) -> None:
        self.seek(len(self.shown_steps) - 1)

    def tick(self) -> None:
        """Call this at the pace at which a run should be played."""
        if self.is_playing and not self.is_waiting:
            self._want(self._wanted + 1)

    def sync(self) -> None:
        """Call this when the runs have changed."""
        if self._plays and self.steps:
            self._wanted = max(self._wanted, 0)
        if not self.can_step:
            self.is_playing = False
            self._wanted = min(self._wanted, len(self.steps) - 1)
        self.runs.request_next_step(self.current_run if self.is_waiting else None)

    def _want(self, number: int) -> None:
        self._wanted = number
        self.sync()
        self._changed()

    def _opened(self, picture: LoadedPhoto, saved: list[PursuitRun]) -> None:
        if picture is not self.runs.loaded_photo:
            return
        known = {run.saved_run.id for run in self.runs.all if run.saved_run}
        self.runs.all[:0] = saved = [
            run for run in saved if run.saved_run and run.saved_run.id not in known
        ]
        for run in saved:  # one from version 0.2 has not kept its homography
            belief = run.steps[0].belief
            run.plane_marks = self.runs.plane_marks if belief and belief.is_table_stored else None
        fitting = [
            run for run in self.runs.all if run.saved_run and self._chosen in (None, run.setup)
        ]
        if self.current_run:
            self._changed()
        elif fitting:
            self.select_run(fitting[-1])
        else:
            self.start_run()


def _key(picture: LoadedPhoto) -> object:
    """The same when the photo is decoded again, unless its file has changed."""
    return picture.photo.path, picture.entry.hash
