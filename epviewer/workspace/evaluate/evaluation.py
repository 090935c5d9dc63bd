"""Scoring a project's labelled photos in the background, with results that grow photo by photo."""

from collections.abc import Sequence
from functools import partial

import platformdirs

from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.dataset import ALL_SPLITS
from epviewer.records.external_results import ExternalResults
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.evaluate.job import EvaluationJob, EvaluationRequest, EvaluationStatus
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import RunSetup


class Evaluation:
    def __init__(self, editor: ProjectEditor, models: ModelLoader) -> None:
        self.status: EvaluationStatus | None = None
        self.setup: RunSetup | None = None  # with which that was reached
        self.all_methods = False
        self.all_splits = False  # or only the held-out photos, if there are any
        self.cache_folder = platformdirs.user_cache_path("epviewer") / "answers"
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._models = models
        self._study: EvaluationJob | None = None

    def start(self, setup: RunSetup, files: Sequence[ExternalResults]) -> None:
        """On the photos that the list shows. The networks' earlier answers are reused."""
        editor = self._editor
        models = self._models
        if not (editor.edit_history and editor.edit_history.path.exists()):
            editor.show_error("There is nothing to score: no photo has labels yet")
            return
        setup = setup.with_method(PursuitMethod.EP)
        photos = {
            editor.project.absolute_path(name): name for name in editor.photo_index.filtered_names
        }
        project = editor.edit_history.path
        every_method = self.all_methods
        split = ALL_SPLITS if self.all_splits else None

        def prepare(report: ProgressCallback) -> EvaluationJob:
            brief = EvaluationRequest(
                project=project,
                photos=photos,
                settings=setup.settings,
                all_methods=every_method,
                result_files=[*files],
                cache_folder=self.cache_folder,
                model_folder=resolve_model_folder(models.folders.get(setup.recipe), setup.recipe),
                split=split,
            )
            detector = models.load_detector(report, setup.recipe, setup.device)
            return models.worker.call_for_handle(EvaluationJob, detector, brief, report)

        self.clear()
        self.setup = setup
        self.jobs.submit(prepare, self._go_on)
        editor.status_message = None
        editor.show_error(None)

    def cancel(self) -> None:
        """The photos that are finished still count."""
        self.jobs.cancel()
        self._editor.status_message = "The evaluation is cancelled"
        if study := self._study:
            self._study = None
            call = self._models.worker.call
            self.jobs.submit(
                lambda _: call(EvaluationJob.status, study), partial(self._arrived, None)
            )
        self._editor.notify_changed()

    def clear(self) -> None:
        self.jobs.cancel()
        self.status = self.setup = self._study = None

    def _go_on(self, study: EvaluationJob) -> None:
        self._study = study
        call = self._models.worker.call
        self.jobs.submit(
            lambda report: call(EvaluationJob.advance, study, report), partial(self._arrived, study)
        )

    def _arrived(self, study: EvaluationJob | None, standing: EvaluationStatus) -> None:
        self.status = standing
        self._study = None
        if study and standing.done_count < standing.total_count:
            self._go_on(study)
        elif problems := standing.problems:
            self._editor.show_error(summarise_lines(problems))
        self._editor.notify_changed()
