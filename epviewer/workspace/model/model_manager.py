"""The Model view's state: what the project's tables teach, and training a model from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import (
    project_priors_path,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE, PATCH_HEADS_RECIPE, TrainingStage
from epviewer.pursuit.settings import Recipe
from epviewer.records.output_samples import DataModelSamples
from epviewer.training.publishing import create_output_guard
from epviewer.training.request import TrainRequest
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, write_json_record
from epviewer.util.logged_warnings import forwarding_network_warnings
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.model.holding_out import DonePhotos
from epviewer.workspace.model.model_report import (
    ModelReport,
    as_sentence,
    build_model_report,
    compute_network_outputs,
)
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import RunSetup


class ModelManager:
    """Reports on the project's priors, trains models from it, and switches between models."""

    def __init__(
        self,
        editor: ProjectEditor,
        model_loader: ModelLoader,
        on_model_replaced: Callable[[Recipe], None],
        is_view_shown: Callable[[], bool],
    ) -> None:
        self.priors_in_use: PriorParameters | None = None  # as the model has them, fitted
        self.model_report: ModelReport | None = None
        self.network_outputs: DataModelSamples | None = None
        self.skipped_stages: frozenset[TrainingStage] = frozenset()
        self.report_key: tuple[Recipe, int] | None = None  # the recipe and seed of the report
        self.training_notes: list[str] = []  # of the last training
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self.training_jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._model_loader = model_loader
        self._on_model_replaced = on_model_replaced
        self._is_view_shown = is_view_shown
        self._output_folders: dict[Recipe, Path] = {}
        self._has_requested_outputs = False
        self._report_inputs: object = None  # all that `model_report` was learned from
        self._done_photos: dict[int, DonePhotos] = {}  # by the version of the photo index
        # Asked, with the reason, before a file that is not an unchanged output is put aside.
        self.confirm_replace: Callable[[str], bool] = lambda reason: False

    @property
    def done_photos(self) -> DonePhotos:
        photo_index = self._editor.photo_index
        if photo_index.version not in self._done_photos:
            self._done_photos = {photo_index.version: DonePhotos.from_index(photo_index)}
        return self._done_photos[photo_index.version]

    def output_folder(self, recipe: Recipe) -> Path:
        """Where training writes its model: the user's choice, or else beside the project."""
        project = self._editor.project.path
        return self._output_folders.get(recipe, project.with_name(f"{project.stem}-{recipe}-model"))

    def active_folder(self, recipe: Recipe) -> Path | None:
        """The folder of the model in use for a recipe, or None for the shipped model."""
        return self._model_loader.folders.get(recipe)

    def priors(self, recipe: Recipe) -> PriorParameters:
        """The project's own categories and graph, or else those of the model in use."""
        file = project_priors_path(self._editor.project.path)
        if file.exists():
            return read_json_record(file, PriorParameters).before_learning
        model_folder = resolve_model_folder(self.active_folder(recipe), recipe)
        return read_model_priors(model_folder).before_learning

    def set_priors(self, priors: PriorParameters, setup: RunSetup) -> None:
        """Save the project's own categories and graph, in a file beside it."""
        file = project_priors_path(self._editor.project.path)
        guard = OutputGuard("priors")
        guard.force = self._ask_if_force_needed(partial(guard.check, file))
        with guard.writing(file) as temporary:
            write_json_record(temporary, priors)
        self.refresh_report(setup)
        message = "; ".join([f"Saved in {file.name}", *guard.notes])
        self._editor.show_status(f"{message}. Train a model to put them to use")

    def set_output_folder(self, recipe: Recipe, folder: Path) -> None:
        self._output_folders[recipe] = folder
        self._editor.notify_changed()

    def set_stage_enabled(self, stage: TrainingStage, enabled: bool) -> None:
        if enabled:
            self.skipped_stages -= {stage}
        else:
            self.skipped_stages |= {stage}
        self._editor.notify_changed()

    def refresh_report(self, setup: RunSetup) -> None:
        """Learn the graph from the labels as they are now, if they changed. Nothing is written."""
        self.jobs.cancel()
        self._has_requested_outputs = False
        self.report_key = (setup.recipe, setup.settings.seed)
        self.network_outputs = None
        self.priors_in_use = None
        call = self._model_loader.worker.call
        project = self._editor.project.path
        with self._editor.catch_user_errors():
            model_folder = resolve_model_folder(self.active_folder(setup.recipe), setup.recipe)
            self.priors_in_use = read_model_priors(model_folder)
            priors = self.priors(setup.recipe)
            seed = setup.settings.seed
            inputs = (self._editor.photo_index.version, list(self._editor.labels), priors, seed)
            if inputs == self._report_inputs:
                return
            self.jobs.submit(
                lambda on_progress: call(build_model_report, project, priors, seed, on_progress),
                partial(self._on_report_done, inputs),
            )

    def request_network_outputs(self, setup: RunSetup) -> None:
        """Sample the patch heads' outputs in the background, once for each report."""
        model_loader = self._model_loader
        project = self._editor.project.path

        def work(on_progress: ProgressCallback) -> DataModelSamples:
            detector = model_loader.load_detector(on_progress, PATCH_HEADS_RECIPE, setup.device)
            return model_loader.worker.call(
                compute_network_outputs, detector, project, setup.settings.seed, on_progress
            )

        def on_outputs_done(outputs: DataModelSamples) -> None:
            self.network_outputs = outputs
            self._editor.notify_changed()

        if not self._has_requested_outputs:
            self._has_requested_outputs = True
            self.jobs.submit(work, on_outputs_done)

    def train(self, setup: RunSetup) -> None:
        """Train a model in the background. After a cancel, it goes on from where it was."""
        editor = self._editor
        recipe = setup.recipe
        project = self._editor.project.path
        stages = frozenset(recipe.spec.stages) - self.skipped_stages
        output_folder = self.output_folder(recipe)
        if not project.exists():
            editor.show_error("No photo has labels yet")
            return
        if not stages:
            editor.show_error("Choose a stage to train")
            return
        call = self._model_loader.worker.call
        self.training_notes = []
        editor.status_message = None
        editor.error = None
        with editor.catch_user_errors():
            request = TrainRequest(
                labels_path=project,
                output_folder=output_folder,
                recipe=recipe,
                priors=self.priors(recipe),
                networks=setup.options.networks,
                find=setup.options.find,
                seed=setup.settings.seed,
                device=setup.device,
                only_stages=stages,
                base_model=resolve_model_folder(self.active_folder(recipe), recipe),
            )
            force = self._ask_if_force_needed(partial(create_output_guard, request))
            request = replace(request, force=force)

            def work(on_progress: ProgressCallback) -> list[str]:
                with blaming_crash_on(setup.options):
                    return call(_train, request, on_progress)

            self.training_jobs.submit(work, partial(self._on_training_done, output_folder))

    def cancel_training(self) -> None:
        self.training_jobs.cancel()
        self._editor.show_status("The training is stopped. Train again to go on from there")

    def use_model(self, folder: Path | None, recipe: Recipe) -> None:
        """Switch to a folder's model, with its own recipe, or to the shipped model of `recipe`."""
        with self._editor.catch_user_errors():
            if folder:
                recipe = read_model_recipe(resolve_model_folder(folder))
            self._model_loader.use_model(recipe, folder)
            self._on_model_replaced(recipe)

    def clear(self) -> None:
        self.jobs.cancel()
        self.training_jobs.cancel()
        self.model_report = None
        self._report_inputs = None
        self.network_outputs = None
        self.training_notes = []
        self._output_folders = {}

    def _ask_if_force_needed(self, check: Callable[[], object]) -> bool:
        """Whether the check needs force, to which the user has agreed. Raises if they have not."""
        try:
            check()
        except NeedsForceError as error:
            if not self.confirm_replace(error.reason):
                raise UserError(f"{error.reason}, so it stays as it is") from error
            return True
        return False

    def _on_report_done(self, inputs: object, model_report: ModelReport) -> None:
        self._report_inputs = inputs
        self.model_report = model_report
        self._editor.notify_changed()

    def _on_training_done(self, output_folder: Path, notes: list[str]) -> None:
        self.training_notes = [as_sentence(note) for note in notes]
        if self._is_view_shown():
            self.use_model(output_folder, DEFAULT_RECIPE)
            self._editor.show_status(
                f"The model is in {output_folder}, and now in use. Evaluate scores it"
            )
        else:  # where the user is, the runs of the old one may still be wanted
            self._editor.show_status(
                f"The model is in {output_folder}. Choose it in the Model view to use it"
            )


def _train(request: TrainRequest, on_progress: ProgressCallback) -> list[str]:
    """Runs in the worker, and returns what the user should know."""
    from epviewer.services.datasets import read_dataset
    from epviewer.training.pipeline import train_model
    from epviewer.training.starting_point import avoid_held_out_photos

    dataset = read_dataset(request.labels_path, None, on_progress)
    notes = [*dataset.problems]
    request = avoid_held_out_photos(request, dataset.held_out_hashes, notes.append)
    with forwarding_network_warnings(notes.append):
        train_model(request, dataset, on_progress, notes.append)
    return [note.removeprefix(f"{request.labels_path}: ") for note in notes]
