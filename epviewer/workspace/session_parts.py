"""The parts of what one window has open, and how they keep in step."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING

from epviewer.pursuit.settings import Recipe
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.remembered_choice import ChoiceMemory
from epviewer.workspace.label.drafter import Drafter
from epviewer.workspace.label.many_photos import ManyPhotos
from epviewer.workspace.label.plane_estimator import PlaneEstimator
from epviewer.workspace.label.suggester import Suggester
from epviewer.workspace.label.table_plane import PlaneClipboard, plane_marks_for_pursuit
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.bulk_reader import BulkReader
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.transfers import Transfers
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.run_archive import RunArchive
from epviewer.workspace.pursue.runs import PhotoRuns

if TYPE_CHECKING:
    from epviewer.workspace.compare.comparison import Comparison
    from epviewer.workspace.evaluate.evaluation import Evaluation
    from epviewer.workspace.label.crop_review import CropReview
    from epviewer.workspace.model.model_manager import ModelManager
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


class SessionParts:
    """The part of `Session` that makes all the others, and brings them up to date after a change.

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
