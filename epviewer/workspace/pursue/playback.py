"""Which run and which of its steps the Pursue view shows."""

from collections.abc import Callable
from dataclasses import replace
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
    """Plays, steps through and branches the current run, asking for steps as they are needed.

    Call it from one thread only; `on_changed` is called on that thread.
    """

    def __init__(
        self,
        runs: PhotoRuns,
        run_archive: RunArchive,
        model_loader: ModelLoader,
        on_changed: Callable[[], None],
    ) -> None:
        self.runs = runs
        self.is_playing = False
        self._run_archive = run_archive
        self._networks = model_loader.networks
        self._on_changed = on_changed
        self._default_setup = RunSetup(model_loader.recipe, model_loader.device)
        self._chosen_setup: RunSetup | None = None  # by the user, for this photo and the next
        self._evaluated_setup: RunSetup | None = None  # of the run that an error last opened
        self._target_step = -1  # the step to show, which may be still to come; -1 for none
        self._prefers_saved_runs = False  # until a photo's have been read
        self._autoplay = False  # whether the Pursue view is shown
        # Of the photos that were left with an unsaved branch: their runs, and the shown one.
        self._left_runs: dict[object, tuple[list[PursuitRun], PursuitRun | None]] = {}

    @property
    def current_run(self) -> PursuitRun | None:
        return self.runs.current

    @property
    def setup(self) -> RunSetup:
        """The current run's setup with the networks that are chosen now, or else the next run's."""
        run = self.current_run
        return self._with_chosen_networks(run.setup) if run else self.next_setup

    @property
    def next_setup(self) -> RunSetup:
        """The setup that a new run gets."""
        return self._with_chosen_networks(self._chosen_setup or self._default_setup)

    @property
    def steps(self) -> list[Step]:
        """All of the current run's steps that are worked out."""
        return self.current_run.steps if self.current_run else []

    @property
    def shown_steps(self) -> list[Step]:
        """The steps up to the shown one."""
        return self.steps[: self._target_step + 1]

    @property
    def can_step(self) -> bool:
        """Whether there is a step after the shown one, worked out or not."""
        run = self.current_run
        return run is not None and not (run.is_finished and self._target_step >= len(run.steps) - 1)

    @property
    def is_waiting(self) -> bool:
        """Whether a step that was asked for is still to come."""
        return self.can_step and self._target_step >= len(self.steps)

    def show_photo(
        self, loaded_photo: LoadedPhoto | None, plane_marks: PlaneMarks | None, autoplay: bool
    ) -> None:
        """Turn to a photo: to the branch that was left, its latest saved run, or a new one."""
        runs = self.runs
        has_entered_view = autoplay and not self._autoplay
        self._autoplay = autoplay
        if loaded_photo is runs.loaded_photo and plane_marks == runs.plane_marks:
            run = self.current_run
            if has_entered_view and run and not run.branch_title and not self.shown_steps:
                self.select_run(run)
            return
        is_same_photo = loaded_photo is runs.loaded_photo
        parents = [run.parent for run in runs.all]
        lasting_runs = [
            run for run in runs.all if run.saved_run or run.branch_title or run in parents
        ]
        has_unsaved_branch = any(run.branch_title and run.has_unsaved_steps for run in lasting_runs)
        if runs.loaded_photo and not is_same_photo and has_unsaved_branch:
            self._left_runs[_photo_key(runs.loaded_photo)] = lasting_runs, self.current_run
        runs.reset(loaded_photo, plane_marks)
        self.is_playing = False
        self._target_step = -1
        if loaded_photo and is_same_photo:  # the homography has changed
            runs.all += lasting_runs
            self.start_run()
        elif loaded_photo:
            self._restore_runs(loaded_photo)

    def clear(self) -> None:
        """Discard the runs of every photo, when another project or model takes over."""
        self.show_photo(None, None, autoplay=False)
        self._left_runs.clear()

    def start_run(self, setup: RunSetup | None = None) -> None:
        """Show a run that is not a saved one. A setup that is given holds for later photos too."""
        self._chosen_setup = setup or self._chosen_setup
        if self.runs.loaded_photo:
            self.select_run(self.runs.get_or_create(self.next_setup))

    def prefer_saved_runs(self) -> None:
        """Show the next photo's latest saved run, whatever setup and networks are chosen."""
        self._prefers_saved_runs = True

    def select_run(self, run: PursuitRun) -> None:
        """Show a run at its latest step. It plays on, unless it is finished, saved or a branch."""
        self.runs.current = run
        self.runs.error = None
        self._target_step = len(run.steps) - 1
        self.is_playing = self._autoplay and not (
            run.is_finished or run.saved_run or run.branch_title
        )
        self._go_to_step(max(self._target_step, 0) if self.is_playing else self._target_step)

    def show_evaluated_run(self, run: PursuitRun, step_number: int) -> None:
        """Pause at a step of a run that an evaluation has scored, once that is worked out."""
        self._evaluated_setup = run.setup
        self.runs.current = run
        self.runs.error = None
        self.is_playing = False
        self._go_to_step(step_number)

    def leave_evaluated_run(self) -> None:
        """Go back to the user's own setup, if the current run has an evaluation's in its place."""
        if self.current_run and self.current_run.setup is self._evaluated_setup:
            self._autoplay = False
            self.start_run()

    def apply_user_input(
        self, step_number: int, description: str, user_input: Intervention
    ) -> None:
        """Make the step after `step_number` the user's: at a branch's end, or in a new branch."""
        assert self.current_run is not None
        run = self.current_run
        is_busy = bool(self.runs.jobs.pending)
        is_end_of_branch = run.branch_title and step_number == len(run.steps) - 1
        if is_end_of_branch and not (is_busy or run.pending_input):
            run.pending_input = user_input
        else:
            self.runs.current = self.runs.create_branch(run, step_number, description, user_input)
        self.is_playing = False
        self._go_to_step(step_number + 1)

    def branch_with_oracle(self, oracle: KnownObjects) -> None:
        """Let an oracle answer from the shown step on, or from the start if that is the last."""
        assert self.current_run is not None
        step_number = len(self.shown_steps) - 1 if self.can_step else 0
        description = f"the labels answer from step {step_number + 1}"
        branch = self.runs.create_branch(self.current_run, step_number, description, None)
        branch.oracle = oracle
        self.runs.current = branch
        self.is_playing = True
        self._go_to_step(step_number + 1)

    def step_forward(self) -> None:
        self.is_playing = False
        self._go_to_step(self._target_step + 1 if self.can_step else self._target_step)

    def step_back(self) -> None:
        self.seek(len(self.shown_steps) - 2)

    def seek(self, step_number: int) -> None:
        """Show a step that is already worked out."""
        self.is_playing = False
        self._go_to_step(min(max(step_number, 0), len(self.steps) - 1))

    def play(self) -> None:
        """Play on, or from the start if the last step is shown."""
        self.is_playing = self.current_run is not None
        self._go_to_step(len(self.shown_steps) if self.can_step else 0)

    def stop(self) -> None:
        self.seek(len(self.shown_steps) - 1)

    def tick(self) -> None:
        """Go on by a step, if playing. Call this at the pace at which a run should be played."""
        if self.is_playing and not self.is_waiting:
            self._go_to_step(self._target_step + 1)

    def sync(self) -> None:
        """Stop at the run's end, or ask for the step that is awaited, after the runs changed."""
        if self._autoplay and self.steps:
            self._target_step = max(self._target_step, 0)
        if not self.can_step:
            self.is_playing = False
            self._target_step = min(self._target_step, len(self.steps) - 1)
        self.runs.request_next_step(self.current_run if self.is_waiting else None)

    def _with_chosen_networks(self, setup: RunSetup) -> RunSetup:
        """A new run never takes its networks from a saved one, which may be anybody's."""
        return replace(setup, options=self._networks.options_for(setup.recipe))

    def _restore_runs(self, loaded_photo: LoadedPhoto) -> None:
        """Bring back the runs that were left on a photo, and start to read its saved ones."""
        self.runs.all, last_shown = self._left_runs.pop(_photo_key(loaded_photo), ([], None))
        on_loaded = partial(self._on_saved_runs_loaded, loaded_photo)
        has_saved_runs = self._run_archive.load_runs(loaded_photo, on_loaded)
        if last_shown and last_shown.branch_title:
            self.select_run(last_shown)
        elif not has_saved_runs:
            self.start_run()

    def _go_to_step(self, step_number: int) -> None:
        self._target_step = step_number
        self.sync()
        self._on_changed()

    def _on_saved_runs_loaded(
        self, loaded_photo: LoadedPhoto, saved_runs: list[PursuitRun]
    ) -> None:
        if loaded_photo is not self.runs.loaded_photo:
            return
        known_ids = {run.saved_run.id for run in self.runs.all if run.saved_run}
        new_runs = [
            run for run in saved_runs if run.saved_run and run.saved_run.id not in known_ids
        ]
        self.runs.all[:0] = new_runs
        for run in new_runs:  # one from version 0.2 has not kept its homography
            belief = run.steps[0].belief
            run.plane_marks = self.runs.plane_marks if belief and belief.is_table_stored else None
        has_chosen = (self._chosen_setup or self._networks.options) and not self._prefers_saved_runs
        self._prefers_saved_runs = False
        matching_runs = [
            run
            for run in self.runs.all
            if run.saved_run and (not has_chosen or run.setup == self.next_setup)
        ]
        if self.current_run:
            self._on_changed()
        elif matching_runs:
            self.select_run(matching_runs[-1])
        else:
            self.start_run()


def _photo_key(loaded_photo: LoadedPhoto) -> object:
    """A key that is the same when a photo is decoded again, unless its file has changed."""
    return loaded_photo.photo.path, loaded_photo.entry.hash
