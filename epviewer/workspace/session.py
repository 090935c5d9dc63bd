"""Everything that one window has open, and how its parts keep in step."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path

from epviewer.priors.table_fit import TableFit
from epviewer.pursuit.settings import Recipe
from epviewer.workspace.background.jobs import JobProgress, JobQueue, PostCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.compare.comparison import Comparison
from epviewer.workspace.evaluate.evaluation import Evaluation
from epviewer.workspace.label import label_edits
from epviewer.workspace.label.suggester import Suggester
from epviewer.workspace.label.table_plane import PlaneEstimator, plane_marks_for_pursuit
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.model.model_manager import ModelManager
from epviewer.workspace.project.demo import ensure_demo_copy
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.opening import is_photo_path
from epviewer.workspace.project.transfers import Transfers
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.inspector import Inspector
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.run_archive import RunArchive
from epviewer.workspace.pursue.runs import PhotoRuns


class ViewKind(Enum):
    WELCOME = "Welcome"
    LABEL = "Label"
    PURSUE = "Pursue"
    COMPARE = "Compare"
    EVALUATE = "Evaluate"
    MODEL = "Model"


PURSUIT_VIEWS = ViewKind.PURSUE, ViewKind.COMPARE


class Session:
    def __init__(
        self, models: ModelLoader, post: PostCallback, changed: Callable[[], None]
    ) -> None:
        self.view = ViewKind.WELCOME
        self._models = models
        self._changed = changed
        self.editor: ProjectEditor = ProjectEditor(post, self._follow)
        self.tools = Toolbox(self.editor, models)
        self.plane_estimator = PlaneEstimator(self.editor)
        self.suggester = Suggester(self.editor, self.tools, models)
        self.run_archive = RunArchive(self.editor)
        self.runs: PhotoRuns = PhotoRuns(
            models, post, self._follow, self._halt, self.run_archive.save
        )
        self.playback = Playback(self.runs, self.run_archive, models, self._follow)
        self.ground_truth = GroundTruthCache(self.editor)
        self.inspector = Inspector(self.editor, self.playback, self.ground_truth, changed)
        self.comparison = Comparison(self.editor, self.playback, self.ground_truth, models)
        self.evaluation = Evaluation(self.editor, models)
        self.model_manager = ModelManager(
            self.editor, models, self._use_model, lambda: self.view is ViewKind.MODEL
        )
        self.transfers = Transfers(self.editor)
        self.figure_jobs = JobQueue(post, changed, self.editor.show_error)

    @property
    def progress(self) -> JobProgress | None:
        return next(filter(None, (jobs.progress for jobs in self._jobs)), None)

    @property
    def live_tabletop(self) -> TableFit | None:
        """The table, following a corner that is being dragged."""
        top = self.plane_estimator.tabletop
        corners = self.tools.corners
        if not top or corners.unsaved_corners is None:
            return top
        return (
            None
            if corners.error or len(corners.unsaved_corners) < 4
            else top.with_corners(corners.unsaved_corners)
        )

    def open(self, paths: Sequence[Path]) -> None:
        """A photo opens in Pursue, unless the user is labelling. A project or folder, in Label."""
        if self._open(paths):
            pursues = (
                len(paths) == 1 and is_photo_path(paths[0]) and self.view is not ViewKind.LABEL
            )
            self.show_view(ViewKind.PURSUE if pursues else ViewKind.LABEL)

    def open_demo(self) -> None:
        """In Pursue, where its saved runs need no model."""
        with self.editor.catch_user_errors():
            if self._open([ensure_demo_copy()]):
                self.show_view(ViewKind.PURSUE)

    def show_view(self, view: ViewKind) -> None:
        self.view = view
        if view is ViewKind.MODEL:
            self.model_manager.refresh_report(self.playback.setup)
        if view is ViewKind.COMPARE:
            self.comparison.resume()
        if view is not ViewKind.PURSUE:
            self.playback.stop()
        self._follow()

    def set_done(self, done: bool) -> bool:
        """Returns whether it could. What is still open would otherwise count as background."""
        self.tools.current.finish()
        working = self.suggester.jobs.pending or self.tools.segment.pending_prompts
        if done and (working or self.suggester.drafts or self.editor.photo_labels.sketch):
            self.editor.show_status("Not done yet: there are drafts, or a shape is unfinished")
            return False
        label_edits.set_done(self.editor, done)
        return True

    def finish_photo(self) -> None:
        name = self.editor.photo_name
        if self.set_done(True):
            self.editor.go_by_offset(1)
            self.editor.show_status(f"{name} is done")

    def save_run(self) -> None:
        if self.playback.current_run and self.runs.loaded_photo:
            self.run_archive.save(self.playback.current_run, self.runs.loaded_photo)

    def delete_run(self) -> None:
        if self.playback.current_run:
            self.run_archive.delete(self.playback.current_run)

    def compare_with_original(self) -> None:
        if branch := self.playback.current_run:
            # One that was put by is compared at that step, so that only the user's part differs.
            step = None if branch.is_finished or self.playback.is_playing else len(branch.steps) - 1
            self.comparison.set_sources(
                [branch.parent or branch.setup.settings.method, branch], step
            )
            self.show_view(ViewKind.COMPARE)

    def show_photo_in(self, name: str, view: ViewKind) -> None:
        self.editor.go_to_photo(name)
        self.show_view(view)

    def close(self) -> None:
        self.figure_jobs.wait_and_close()
        self.transfers.cancel()
        for jobs in self._jobs:
            jobs.cancel()
        self._models.close()  # which frees the threads that wait for it
        for jobs in self._jobs:
            jobs.close()
        self.editor.close()

    @property
    def _jobs(self) -> list[JobQueue]:
        labelling = self.editor, self.suggester, self.tools.segment, self.plane_estimator
        pursuing = self.run_archive, self.runs, self.comparison, self.evaluation, self.model_manager
        return [
            self.figure_jobs,
            self.transfers.jobs,
            self.model_manager.training_jobs,
            *(part.jobs for part in (*labelling, *pursuing)),
        ]

    def _open(self, paths: Sequence[Path]) -> bool:
        if not self.editor.open(paths):
            return False
        self.playback.clear()
        self.comparison.clear_result_files()
        self.evaluation.clear()
        self.model_manager.clear()
        for jobs in (self.tools.segment.jobs, self.suggester.jobs):
            jobs.discard_pending()  # their results belong to the project before
        return True

    def _follow(self) -> None:
        editor = self.editor
        for part in (self.tools, self.plane_estimator, self.suggester):
            part.sync()
        if self.view in PURSUIT_VIEWS:
            self.playback.show_photo(
                editor.loaded_photo, plane_marks_for_pursuit(editor), self.view is ViewKind.PURSUE
            )
        elif self.runs.loaded_photo is editor.loaded_photo:
            self.playback.show_photo(editor.loaded_photo, self.runs.plane_marks, False)
        else:
            self.playback.show_photo(None, None, False)
        if self.view is ViewKind.PURSUE:
            self.playback.sync()
        elif self.view is ViewKind.COMPARE:
            self.comparison.sync()
        elif self.view is ViewKind.MODEL:
            setup = self.playback.setup
            if self.model_manager.report_key != (setup.recipe, setup.settings.seed):
                self.model_manager.refresh_report(setup)
        self._changed()

    def _use_model(self, recipe: Recipe) -> None:
        setup = self.playback.setup.with_recipe(recipe)
        self.evaluation.clear()
        self.playback.clear()
        self.playback.start_run(setup)
        self.show_view(self.view)

    def _halt(self) -> None:
        self.comparison.stop()
        self.playback.stop()
