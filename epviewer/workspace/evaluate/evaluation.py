"""Scoring a project's labelled photos in the background, with results that grow photo by photo."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from epviewer.evaluation.report import scored_runs
from epviewer.evaluation.rows import ResultTables
from epviewer.evaluation.sources import MAIN_RUN
from epviewer.evaluation.trials import plan_runs
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.dataset import ALL_SPLITS
from epviewer.records.external_results import ExternalResults
from epviewer.services.scoring_request import ScoringRequest, default_cache_folder
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.evaluate.error_gallery import ErrorGallery
from epviewer.workspace.evaluate.job import EvaluationJob, EvaluationStatus
from epviewer.workspace.evaluate.pages import EvaluationPage
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import RunSetup


class Evaluation:
    """Drives an `EvaluationJob` in the worker, and holds its latest status for the view."""

    def __init__(self, editor: ProjectEditor, model_loader: ModelLoader) -> None:
        self.status: EvaluationStatus | None = None
        self.setup: RunSetup | None = None  # with which that was reached
        self.result_files: list[ExternalResults] = []  # that it was given
        self.gallery = ErrorGallery(editor.notify_changed)
        self.page = EvaluationPage.SCORES
        self.all_methods = False  # or only Entropy Pursuit
        self.all_splits = False  # or only the held-out photos, if there are any
        self.scores_outlines = True  # and tops, where the labels have any
        self.cache_folder = default_cache_folder()
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._model_loader = model_loader
        self._job: EvaluationJob | None = None  # a handle to it in the worker, while it runs

    @property
    def tables(self) -> ResultTables | None:
        """The tables so far, or None before the first photo is scored."""
        return self.status.tables if self.status else None

    def start(self, setup: RunSetup, result_files: Sequence[ExternalResults]) -> None:
        """Score the photos that the list shows. The networks' earlier answers are reused."""
        editor = self._editor
        model_loader = self._model_loader
        if not (editor.edit_history and editor.edit_history.path.exists()):
            editor.show_error("There is nothing to score: no photo has labels yet")
            return
        setup = evaluated_setup(setup)
        photos = {
            editor.project.absolute_path(name): name for name in editor.photo_index.filtered_names
        }
        project = editor.edit_history.path
        runs = _plan_runs(setup, self.all_methods)
        result_files = list(result_files)
        scores_outlines = self.scores_outlines
        split = ALL_SPLITS if self.all_splits else None

        def create_job(on_progress: ProgressCallback) -> EvaluationJob:
            folder = model_loader.folders.get(setup.recipe)
            request = ScoringRequest(
                source=project,
                model_folder=resolve_model_folder(folder, setup.recipe),
                runs=runs,
                result_files=result_files,
                scores_outlines=scores_outlines,
                scores_shipped_model=True,
                split=split,
                photo_names=photos,
                cache_folder=self.cache_folder,
            )
            with blaming_crash_on(setup.options):
                detector = model_loader.load_detector(
                    on_progress, setup.recipe, setup.device, setup.options
                )
            return model_loader.worker.call_for_handle(
                EvaluationJob, detector, request, on_progress
            )

        self.clear()
        self.setup = setup
        self.result_files = result_files
        self.jobs.submit(create_job, self._advance)
        editor.status_message = None
        editor.show_error(None)

    def show_page(self, page: EvaluationPage) -> None:
        self.page = page
        self._editor.notify_changed()

    def cancel(self) -> None:
        """Stop, and show the results of the photos that are finished."""
        self.jobs.cancel()
        self._editor.status_message = "The evaluation is cancelled"
        if job := self._job:
            self._job = None
            call = self._model_loader.worker.call
            error_count = self.gallery.error_count
            self.jobs.submit(
                lambda _: call(EvaluationJob.status, job, error_count),
                partial(self._on_status_done, None),
            )
        self._editor.notify_changed()

    def clear(self) -> None:
        self.jobs.cancel()
        self.status = None
        self.setup = None
        self.result_files = []
        self.gallery.clear()
        self._job = None

    def _advance(self, job: EvaluationJob) -> None:
        self._job = job
        assert self.setup is not None
        options = self.setup.options
        call = self._model_loader.worker.call
        error_count = self.gallery.error_count

        def work(on_progress: ProgressCallback) -> EvaluationStatus:
            with blaming_crash_on(options):
                return call(EvaluationJob.advance, job, error_count, on_progress)

        self.jobs.submit(work, partial(self._on_status_done, job))

    def _on_status_done(self, job: EvaluationJob | None, status: EvaluationStatus) -> None:
        self.status = status
        box_sources = scored_runs(status.tables, "box") if status.tables else []
        self.gallery.add(status.new_errors, {name: status.findable[name] for name in box_sources})
        self._job = None
        if job and status.done_count < status.total_count:
            self._advance(job)
        elif problems := status.problems:
            self._editor.show_error(summarise_lines(problems))
        self._editor.notify_changed()


def evaluated_setup(setup: RunSetup) -> RunSetup:
    """The setup of the main run, from the toolbar's."""
    setup = setup.with_method(PursuitMethod.EP)
    return replace(setup, settings=replace(setup.settings, boxes_only=True))


def _plan_runs(setup: RunSetup, all_methods: bool) -> dict[str, PursuitSettings]:
    """The runs of `epviewer evaluate`, with the toolbar's budget and rule."""
    settings = setup.settings
    runs = {MAIN_RUN: settings}
    if all_methods:
        plan = plan_runs(setup.recipe, settings.questions, settings.seed, settings.prior)
        for run, run_settings in plan.items():
            runs.setdefault(run, replace(run_settings, rule=settings.rule))
    return runs
