"""Everything that one window has open, and how its parts keep in step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.geometry.plane.corners import CORNER_COUNT
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import Recipe
from epviewer.records.network_choice import DetectorOptions
from epviewer.workspace.background.jobs import JobProgress, JobQueue, PostCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.remembered_choice import ChoiceMemory
from epviewer.workspace.label.drafter import Drafter
from epviewer.workspace.label.many_photos import ManyPhotos
from epviewer.workspace.label.plane_estimator import PlaneEstimator
from epviewer.workspace.label.suggester import Suggester
from epviewer.workspace.label.table_plane import PlaneClipboard, plane_marks_for_pursuit
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.bulk_reader import BulkReader
from epviewer.workspace.project.demo import ensure_demo_copy
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.opening import is_photo_path, is_run_file
from epviewer.workspace.project.transfers import Transfers
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.run_archive import RunArchive
from epviewer.workspace.pursue.runs import PhotoRuns

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit
    from epviewer.workspace.compare.comparison import Comparison
    from epviewer.workspace.evaluate.evaluation import Evaluation
    from epviewer.workspace.label.crop_review import CropReview
    from epviewer.workspace.model.model_manager import ModelManager
    from epviewer.workspace.model.network_form import NetworkForm
    from epviewer.workspace.pursue.inspector import Inspector


class ViewKind(Enum):
    """The pages of the window, with their titles."""

    WELCOME = "Welcome"
    LABEL = "Label"
    PURSUE = "Pursue"
    COMPARE = "Compare"
    EVALUATE = "Evaluate"
    MODEL = "Model"


PURSUIT_VIEWS = ViewKind.PURSUE, ViewKind.COMPARE


class Session:
    """All the state of one window, with no Qt in it.

    `post` has a function called on the window's thread. `on_changed` is called there whenever
    the window should refresh. The parts that a launch does not show are imported and made when
    they are first asked for.
    """

    def __init__(
        self, model_loader: ModelLoader, post: PostCallback, on_changed: Callable[[], None]
    ) -> None:
        self.view = ViewKind.WELCOME
        self._model_loader = model_loader
        self.networks = model_loader.networks
        self.choice_memory = ChoiceMemory(model_loader)
        self._on_changed = on_changed
        self.editor: ProjectEditor = ProjectEditor(post, self._sync)
        self.tools = Toolbox(self.editor, model_loader)
        self.plane_estimator = PlaneEstimator(self.editor, model_loader.worker)
        self.plane_clipboard = PlaneClipboard(self.editor)
        self.suggester = Suggester(self.editor, self.tools)
        self.drafter = Drafter(
            self.editor,
            model_loader,
            is_dragging=lambda: self.tools.current.press_event is not None,
            is_labelling=lambda: self.view is ViewKind.LABEL,
        )
        self.run_archive = RunArchive(self.editor)
        self.runs: PhotoRuns = PhotoRuns(
            model_loader,
            post,
            on_changed=self._sync,
            on_halted=self._stop_runs,
            on_user_answer=self.run_archive.save,
        )
        self.playback = Playback(self.runs, self.run_archive, model_loader, self._sync)
        self.ground_truth = GroundTruthCache(self.editor)
        self.transfers = Transfers(self.editor)
        self.many_photos = ManyPhotos(self.editor)
        self.statistics_reader = BulkReader(self.editor)
        self.figure_jobs = JobQueue(post, on_changed, self.editor.show_error)
        self._inspector: Inspector | None = None
        self._comparison: Comparison | None = None
        self._evaluation: Evaluation | None = None
        self._model_manager: ModelManager | None = None
        self._crop_review: CropReview | None = None

    @property
    def inspector(self) -> Inspector:
        if self._inspector is None:
            from epviewer.workspace.pursue.inspector import Inspector

            self._inspector = Inspector(
                self.editor, self.playback, self.ground_truth, self._on_changed
            )
        return self._inspector

    @property
    def comparison(self) -> Comparison:
        if self._comparison is None:
            from epviewer.workspace.compare.comparison import Comparison

            self._comparison = Comparison(
                self.editor, self.playback, self.ground_truth, self._model_loader
            )
        return self._comparison

    @property
    def evaluation(self) -> Evaluation:
        if self._evaluation is None:
            from epviewer.workspace.evaluate.evaluation import Evaluation

            self._evaluation = Evaluation(self.editor, self._model_loader)
        return self._evaluation

    @property
    def model_manager(self) -> ModelManager:
        if self._model_manager is None:
            from epviewer.workspace.model.model_manager import ModelManager

            self._model_manager = ModelManager(
                self.editor,
                self._model_loader,
                on_model_replaced=self._use_model,
                is_view_shown=lambda: self.view is ViewKind.MODEL,
            )
        return self._model_manager

    @property
    def crop_review(self) -> CropReview:
        if self._crop_review is None:
            from epviewer.workspace.label.crop_review import CropReview

            self._crop_review = CropReview(self.editor, self.many_photos.bulk_editor)
        return self._crop_review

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

    def show_view(self, view: ViewKind) -> None:
        self.view = view
        if view is ViewKind.MODEL:
            self.model_manager.refresh_report(self.playback.setup)
        if view is ViewKind.COMPARE:
            self.comparison.resume()
        if view is ViewKind.EVALUATE:
            self.playback.leave_evaluated_run()
        if view is not ViewKind.PURSUE:
            self.playback.stop()
        self._sync()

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

    def _sync(self) -> None:
        """Bring every part up to date after a change, and then tell the window."""
        self.drafter.sync()
        self.tools.sync()
        self.many_photos.sync()
        if self._crop_review:
            self._crop_review.sync()
        self.plane_estimator.sync(self.tools.current.is_plane_tool)
        self.suggester.sync()
        self._sync_playback_photo()
        if self._inspector:
            self._inspector.sync()
        if self.view is ViewKind.PURSUE:
            self.playback.sync()
        elif self.view is ViewKind.COMPARE:
            self.comparison.sync()
        elif self.view is ViewKind.MODEL:
            setup = self.playback.setup
            if self.model_manager.report_key != (setup.recipe, setup.settings.seed):
                self.model_manager.refresh_report(setup)
        self._on_changed()

    def _sync_playback_photo(self) -> None:
        """The runs follow the current photo only in the views that show them."""
        loaded_photo = self.editor.loaded_photo
        if self.view in PURSUIT_VIEWS:
            plane_marks = plane_marks_for_pursuit(self.editor)
            self.playback.show_photo(
                loaded_photo, plane_marks, autoplay=self.view is ViewKind.PURSUE
            )
        elif self.runs.loaded_photo is loaded_photo:
            self.playback.show_photo(loaded_photo, self.runs.plane_marks, autoplay=False)
        else:
            self.playback.show_photo(None, None, autoplay=False)

    def _remember_choice(self) -> None:
        if self.editor.edit_history:
            self.choice_memory.remember(self.editor.project.path)

    def _use_model(self, recipe: Recipe) -> None:
        self._remember_choice()
        setup = self.playback.setup.with_recipe(recipe)
        if self._evaluation:
            self._evaluation.clear()
        if self._comparison:
            self._comparison.networks_alone.clear()
        self.playback.clear()
        self.playback.start_run(setup)
        self.show_view(self.view)

    def _stop_runs(self) -> None:
        if self._comparison:
            self._comparison.stop()
        self.playback.stop()
