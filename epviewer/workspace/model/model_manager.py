"""The Model view's state: what the project's tables teach, and training a model from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import (
    project_priors_path,
    read_model_priors,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.settings import Recipe
from epviewer.records.output_samples import DataModelSamples
from epviewer.training.publishing import create_output_guard
from epviewer.training.request import TrainRequest
from epviewer.training.stage import RECIPE_STAGES, TrainingStage
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, write_json_record
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.model.model_report import (
    ModelReport,
    as_sentence,
    build_model_report,
    compute_network_outputs,
)
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import RunSetup


class ModelManager:
    def __init__(
        self,
        editor: ProjectEditor,
        models: ModelLoader,
        replaced: Callable[[Recipe], None],
        on_show: Callable[[], bool],
    ) -> None:
        """`replaced` is told when another model comes into use."""
        self.model_report: ModelReport | None = None
        self.network_outputs: DataModelSamples | None = None
        self.skipped_stages: frozenset[TrainingStage] = frozenset()
        self.report_key: tuple[Recipe, int] | None = None  # and the seed
        self.training_notes: list[str] = []  # of the last training
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self.training_jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._models = models
        self._replaced = replaced
        self._on_show = on_show
        self._outs: dict[Recipe, Path] = {}
        self._asked = False
        # Asked, with the reason, before a file that is not our own unchanged output is put aside.
        self.confirm_replace: Callable[[str], bool] = lambda reason: False

    def output_folder(self, recipe: Recipe) -> Path:
        project = self._editor.project.path
        return self._outs.get(recipe, project.with_name(f"{project.stem}-{recipe}-model"))

    def active_folder(self, recipe: Recipe) -> Path | None:
        """None for the shipped model."""
        return self._models.folders.get(recipe)

    def priors(self, recipe: Recipe) -> PriorParameters:
        """The project's own categories and graph, or else those of the model in use."""
        if (file := project_priors_path(self._editor.project.path)).exists():
            return read_json_record(file, PriorParameters).before_learning
        return read_model_priors(
            resolve_model_folder(self.active_folder(recipe), recipe)
        ).before_learning

    def set_priors(self, priors: PriorParameters, setup: RunSetup) -> None:
        file = project_priors_path(self._editor.project.path)
        guard = OutputGuard("priors")
        guard.force = self._is_forced(partial(guard.check, file))
        with guard.writing(file) as draft:
            write_json_record(draft, priors)
        self.refresh_report(setup)
        saved = "; ".join([f"Saved in {file.name}", *guard.notes])
        self._editor.show_status(f"{saved}. Train a model to put them to use")

    def set_output_folder(self, recipe: Recipe, folder: Path) -> None:
        self._outs[recipe] = folder
        self._editor.notify_changed()

    def set_stage_enabled(self, stage: TrainingStage, on: bool) -> None:
        self.skipped_stages = self.skipped_stages - {stage} if on else self.skipped_stages | {stage}
        self._editor.notify_changed()

    def refresh_report(self, setup: RunSetup) -> None:
        """Learn the graph from the labels as they are now. Nothing is written."""
        self.jobs.cancel()
        self._asked = False
        self.report_key = (setup.recipe, setup.settings.seed)
        self.network_outputs = None
        call = self._models.worker.call
        project = self._editor.project.path
        with self._editor.catch_user_errors():
            priors = self.priors(setup.recipe)
            seed = setup.settings.seed
            self.jobs.submit(
                lambda report: call(build_model_report, project, priors, seed, report),
                self._surveyed,
            )

    def request_network_outputs(self, setup: RunSetup) -> None:
        """Once for each look."""
        models = self._models
        project = self._editor.project.path

        def work(report: ProgressCallback) -> DataModelSamples:
            detector = models.load_detector(report, Recipe.DISSERTATION, setup.device)
            return models.worker.call(
                compute_network_outputs, detector, project, setup.settings.seed, report
            )

        def arrived(outputs: DataModelSamples) -> None:
            self.network_outputs = outputs
            self._editor.notify_changed()

        if not self._asked:
            self._asked = True
            self.jobs.submit(work, arrived)

    def train(self, setup: RunSetup) -> None:
        """After a cancel, the same goes on from where it was."""
        editor = self._editor
        recipe = setup.recipe
        project = self._editor.project.path
        stages = frozenset(RECIPE_STAGES[recipe]) - self.skipped_stages
        out = self.output_folder(recipe)
        if not (project.exists() and stages):
            editor.show_error(
                "Choose a stage to train" if project.exists() else "No photo has labels yet"
            )
            return
        call = self._models.worker.call
        self.training_notes = []
        editor.status_message = None
        editor.error = None
        with editor.catch_user_errors():
            request = TrainRequest(
                project,
                out,
                recipe,
                priors=self.priors(recipe),
                seed=setup.settings.seed,
                device=setup.device,
                only_stages=stages,
                base_model=resolve_model_folder(self.active_folder(recipe), recipe),
            )
            request = replace(request, force=self._is_forced(partial(create_output_guard, request)))
            self.training_jobs.submit(
                lambda report: call(_train, request, report), partial(self._trained, out)
            )

    def cancel_training(self) -> None:
        self.training_jobs.cancel()
        self._editor.show_status("The training is stopped. Train again to go on from there")

    def use_model(self, folder: Path | None, recipe: Recipe) -> None:
        """A folder brings its own recipe."""
        with self._editor.catch_user_errors():
            recipe = read_model_recipe(resolve_model_folder(folder)) if folder else recipe
            self._models.use_model(recipe, folder)
            self._replaced(recipe)

    def clear(self) -> None:
        self.jobs.cancel()
        self.training_jobs.cancel()
        self.model_report = None
        self.network_outputs = None
        self.training_notes = []
        self._outs = {}

    def _is_forced(self, check: Callable[[], object]) -> bool:
        """Whether the check needs force, to which the user has agreed. Raises if they have not."""
        try:
            check()
        except NeedsForceError as refusal:
            if not self.confirm_replace(refusal.reason):
                raise UserError(f"{refusal.reason}, so it stays as it is") from refusal
            return True
        return False

    def _surveyed(self, survey: ModelReport) -> None:
        self.model_report = survey
        self._editor.notify_changed()

    def _trained(self, out: Path, notes: list[str]) -> None:
        self.training_notes = [as_sentence(note) for note in notes]
        if self._on_show():
            self.use_model(out, Recipe.DEFAULT)
            self._editor.show_status(f"The model is in {out}, and now in use")
        else:  # where the user is, the runs of the old one may still be wanted
            self._editor.show_status(
                f"The model is in {out}. Choose it in the Model view to use it"
            )


def _train(request: TrainRequest, report: ProgressCallback) -> list[str]:
    """In the worker. Returns what the user should know."""
    from epviewer.services.datasets import read_dataset
    from epviewer.training.pipeline import train_model

    dataset = read_dataset(request.labels_path, None, report)
    notes = [*dataset.problems]
    train_model(request, dataset, report, notes.append)
    return [note.removeprefix(f"{request.labels_path}: ") for note in notes]
