"""Everything that one window has open, and the commands that concern several of its parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.geometry.plane.corners import CORNER_COUNT
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.records.network_choice import DetectorOptions
from epviewer.workspace.background.jobs import JobProgress, JobQueue
from epviewer.workspace.project.demo import ensure_demo_copy
from epviewer.workspace.project.opening import is_photo_path, is_run_file
from epviewer.workspace.session_parts import PURSUIT_VIEWS as PURSUIT_VIEWS
from epviewer.workspace.session_parts import SessionParts
from epviewer.workspace.session_parts import ViewKind as ViewKind

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit
    from epviewer.workspace.model.network_form import NetworkForm


class Session(SessionParts):
    """All the state of one window, with no Qt in it."""

    @property
    def is_training(self) -> bool:
        return bool(self._model_manager and self._model_manager.training_jobs.pending)

    @property
    def progress(self) -> JobProgress | None:
        """How far the first job that reports any progress has got, for the progress bar."""
        running = (jobs.progress for jobs in self._job_queues if jobs.progress)
        return next(running, None) or self.drafter.progress

    @property
    def is_progress_of_drafting(self) -> bool:
        """Whether the progress bar is the drafter's, beside which the user goes on working."""
        has_other_progress = any(jobs.progress for jobs in self._job_queues)
        return self.drafter.progress is not None and not has_other_progress

    @property
    def can_cancel(self) -> bool:
        """Whether the job that has the progress bar is one that runs or prepares networks."""
        return self._cancel_of_shown_job() is not None

    @property
    def can_choose_networks(self) -> bool:
        """Whether the recipe that the current view uses takes a choice of networks."""
        is_labelling = self.view is ViewKind.LABEL
        recipe = self._model_loader.recipe if is_labelling else self.playback.setup.recipe
        return self.editor.edit_history is not None and recipe.spec.has_sightings

    @property
    def live_tabletop(self) -> TableFit | None:
        """The table's fit, following a corner that is being dragged."""
        tabletop = self.plane_estimator.tabletop
        unsaved_corners = self.tools.corners.unsaved_corners
        if not tabletop or unsaved_corners is None:
            return tabletop
        if len(unsaved_corners) < CORNER_COUNT:
            return tabletop
        if self.tools.corners.error:
            return None
        table = self.tools.corners.table
        return tabletop.with_corners(table.corners, unsaved_corners) if table else None

    def open(self, paths: Sequence[Path]) -> None:
        """Open a photo in Pursue, unless the user is labelling, and anything else in Label."""
        if is_run_file(paths[0]):
            self._open_run_file(paths[0])
            return
        if not self._open_project(paths):
            return
        is_one_photo = len(paths) == 1 and is_photo_path(paths[0])
        if is_one_photo and self.view is not ViewKind.LABEL:
            self.show_view(ViewKind.PURSUE)
        else:
            self.show_view(ViewKind.LABEL)

    def open_demo(self) -> None:
        """Open the demo in Pursue, where its saved runs need no model."""
        with self.editor.catch_user_errors():
            if self._open_project([ensure_demo_copy()]):
                self.show_view(ViewKind.PURSUE)

    def cancel(self) -> None:
        """Stop the job that has the progress bar, if `can_cancel`."""
        if cancel := self._cancel_of_shown_job():
            self.editor.status_message = "Cancelled"
            cancel()
            self._model_loader.stop_hanging_function()
            self._sync()

    def network_form(self) -> NetworkForm:
        """What can be chosen with the model in use and the project's labels."""
        from epviewer.workspace.model.network_form import NetworkForm

        folder = resolve_model_folder(self.model_manager.active_folder(DEFAULT_RECIPE))
        return NetworkForm(folder, self.editor.labels, self.networks.options)

    def choose_networks(self, options: DetectorOptions) -> None:
        """Use these from now on. The photo's earlier runs stay, to be compared with the new one."""
        if options != self.networks.options and self.runs.jobs.pending:
            self.runs.cancel()  # it may be preparing a network that is no longer wanted
        self.networks.choose(options)
        self._remember_choice()
        self.editor.error = None
        self.playback.start_run(self.playback.setup)
        self.show_view(self.view)

    def restore_model_choice(self) -> None:
        """Use the model and the networks that were last chosen for the open project, if any."""
        if self.editor.edit_history:
            self.choice_memory.restore(self.editor.project.path)

    def finish_shapes(self) -> bool:
        """Finish the shape that is being drawn, and return whether none is left unfinished."""
        self.tools.current.finish()
        if self.tools.segment.pending_prompts or self.editor.photo_labels.sketch:
            self.editor.show_status("Not done yet: a shape is unfinished")
            return False
        return True

    def save_run(self) -> None:
        """Save the current run in the project."""
        if self.playback.current_run and self.runs.loaded_photo:
            self.run_archive.save(self.playback.current_run, self.runs.loaded_photo)

    def delete_run(self) -> None:
        """Remove the current run from the project. It stays on the screen."""
        if self.playback.current_run:
            self.run_archive.delete(self.playback.current_run)

    def compare_with_original(self) -> None:
        """Show the current branch in Compare, beside the run that it left."""
        branch = self.playback.current_run
        if not branch:
            return
        # A paused branch is compared at its last step, so that only the user's part differs.
        is_paused = not (branch.is_finished or self.playback.is_playing)
        step = len(branch.steps) - 1 if is_paused else None
        original = branch.parent or branch.setup.settings.method
        self.comparison.set_sources([original, branch], step)
        self.show_view(ViewKind.COMPARE)

    def show_photo_in(self, name: str, view: ViewKind) -> None:
        self.editor.go_to_photo(name)
        self.show_view(view)

    def close(self) -> None:
        """Wait for the figures that are being saved, stop all other work, and close the project."""
        self.figure_jobs.wait_and_close()
        self.transfers.cancel()
        self._stop_bulk_jobs()
        job_queues = [*self._job_queues, self.drafter.jobs]
        for jobs in job_queues:
            jobs.cancel()
        self._model_loader.close()  # which frees the threads that wait for it
        for jobs in job_queues:
            jobs.close()
        self.editor.close()

    @property
    def _job_queues(self) -> list[JobQueue]:
        """In the order in which they get the progress bar."""
        manager = self._model_manager
        queues = [
            self.figure_jobs,
            self.transfers.jobs,
            self.many_photos.jobs,
            manager.training_jobs if manager else None,
            self.editor.jobs,
            self.tools.segment.jobs,
            self.plane_estimator.jobs,
            self.plane_estimator.check_jobs,
            self.run_archive.jobs,
            self.runs.jobs,
            self._comparison.jobs if self._comparison else None,
            self._evaluation.jobs if self._evaluation else None,
            manager.jobs if manager else None,
            self._crop_review.reader.jobs if self._crop_review else None,
            self.statistics_reader.jobs,
        ]
        return [jobs for jobs in queues if jobs is not None]

    def _cancel_of_shown_job(self) -> Callable[[], None] | None:
        if self.is_progress_of_drafting:
            return self.drafter.cancel
        cancel_by_queue = {
            self.tools.segment.jobs: self.tools.segment.jobs.cancel,
            self.many_photos.jobs: self.many_photos.bulk_editor.cancel,
            self.runs.jobs: self.runs.cancel,
        }
        if self._comparison:
            cancel_by_queue[self._comparison.jobs] = self._comparison.cancel
        if self._evaluation:
            cancel_by_queue[self._evaluation.jobs] = self._evaluation.cancel
        if manager := self._model_manager:
            cancel_by_queue[manager.training_jobs] = manager.cancel_training
            cancel_by_queue[manager.jobs] = manager.jobs.cancel
        shown_queue = next((jobs for jobs in self._job_queues if jobs.progress), None)
        return cancel_by_queue.get(shown_queue) if shown_queue else None

    def _open_run_file(self, path: Path) -> None:
        from epviewer.workspace.pursue.run_files import unpack_run_file

        with self.editor.catch_user_errors():
            if self._open_project([unpack_run_file(path)]):
                self.playback.prefer_saved_runs()
                self.show_view(ViewKind.PURSUE)

    def _open_project(self, paths: Sequence[Path]) -> bool:
        if not self.editor.open(paths):
            return False
        self.restore_model_choice()
        self.playback.clear()
        if self._comparison:
            self._comparison.clear_result_files()
        if self._evaluation:
            self._evaluation.clear()
        if self._model_manager:
            self._model_manager.clear()
        self._stop_bulk_jobs()
        self.tools.segment.jobs.discard_pending()  # its results belong to the project before
        return True

    def _stop_bulk_jobs(self) -> None:
        self.many_photos.bulk_editor.cancel()
        if self._crop_review:
            self._crop_review.close()
        self.statistics_reader.stop()
