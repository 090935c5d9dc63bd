"""The Model view's state: what the project's tables teach, and training a model from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.folder import model_folder, priors_file, priors_of, recipe_of
from epviewer.pursuit.settings import Recipe
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_record, write_record
from epviewer.scene.outputs import Outputs
from epviewer.scene.overwriting import NeedsForce, OutputGuard
from epviewer.scene.progress import Report
from epviewer.training.publishing import checked_guard
from epviewer.training.request import Request
from epviewer.training.stage import STAGES, Stage
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.models import Models
from epviewer.workspace.runs import Setup
from epviewer.workspace.survey import Survey, as_sentence, outputs_on, surveyed


class Modelling:
    def __init__(
        self,
        bench: Workbench,
        models: Models,
        replaced: Callable[[Recipe], None],
        on_show: Callable[[], bool],
    ) -> None:
        """`replaced` is told when another model comes into use."""
        self.survey: Survey | None = None
        self.outputs: Outputs | None = None
        self.skipped: frozenset[Stage] = frozenset()
        self.looked_with: tuple[Recipe, int] | None = None  # and the seed
        self.notes: list[str] = []  # of the last training
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self.training = Jobs(bench.post, bench.changed, bench.fail)
        self._bench, self._models, self._replaced = bench, models, replaced
        self._on_show = on_show
        self._outs: dict[Recipe, Path] = {}
        self._asked = False
        # Asked, with the reason, before a file that is not our own unchanged output is put aside.
        self.may_replace: Callable[[str], bool] = lambda reason: False

    def out(self, recipe: Recipe) -> Path:
        project = self._bench.project.path
        return self._outs.get(recipe, project.with_name(f"{project.stem}-{recipe}-model"))

    def in_use(self, recipe: Recipe) -> Path | None:
        """None for the shipped model."""
        return self._models.folders.get(recipe)

    def priors(self, recipe: Recipe) -> PriorParameters:
        """The project's own categories and graph, or else those of the model in use."""
        if (file := priors_file(self._bench.project.path)).exists():
            return read_record(file, PriorParameters).as_set
        return priors_of(model_folder(self.in_use(recipe), recipe)).as_set

    def set_priors(self, priors: PriorParameters, setup: Setup) -> None:
        file = priors_file(self._bench.project.path)
        guard = OutputGuard("priors")
        guard.force = self._is_forced(partial(guard.check, file))
        with guard.writing(file) as draft:
            write_record(draft, priors)
        self.look(setup)
        saved = "; ".join([f"Saved in {file.name}", *guard.notes])
        self._bench.say(f"{saved}. Train a model to put them to use")

    def set_out(self, recipe: Recipe, folder: Path) -> None:
        self._outs[recipe] = folder
        self._bench.changed()

    def set_stage(self, stage: Stage, on: bool) -> None:
        self.skipped = self.skipped - {stage} if on else self.skipped | {stage}
        self._bench.changed()

    def look(self, setup: Setup) -> None:
        """Learn the graph from the labels as they are now. Nothing is written."""
        self.jobs.cancel()
        self._asked, self.looked_with = False, (setup.recipe, setup.settings.seed)
        self.outputs, call, project = None, self._models.worker.call, self._bench.project.path
        with self._bench.guarded():
            priors, seed = self.priors(setup.recipe), setup.settings.seed
            self.jobs.submit(
                lambda report: call(surveyed, project, priors, seed, report), self._surveyed
            )

    def ask_networks(self, setup: Setup) -> None:
        """Once for each look."""
        models, project = self._models, self._bench.project.path

        def work(report: Report) -> Outputs:
            detector = models.detector(report, Recipe.DISSERTATION, setup.device)
            return models.worker.call(outputs_on, detector, project, setup.settings.seed, report)

        def arrived(outputs: Outputs) -> None:
            self.outputs = outputs
            self._bench.changed()

        if not self._asked:
            self._asked = True
            self.jobs.submit(work, arrived)

    def train(self, setup: Setup) -> None:
        """After a cancel, the same goes on from where it was."""
        bench, recipe, project = self._bench, setup.recipe, self._bench.project.path
        stages, out = frozenset(STAGES[recipe]) - self.skipped, self.out(recipe)
        if not (project.exists() and stages):
            bench.fail("Choose a stage to train" if project.exists() else "No photo has labels yet")
            return
        call, self.notes, bench.note, bench.error = self._models.worker.call, [], None, None
        with bench.guarded():
            request = Request(
                project,
                out,
                recipe,
                priors=self.priors(recipe),
                seed=setup.settings.seed,
                device=setup.device,
                only=stages,
                base=model_folder(self.in_use(recipe), recipe),
            )
            request = replace(request, force=self._is_forced(partial(checked_guard, request)))
            self.training.submit(
                lambda report: call(_train, request, report), partial(self._trained, out)
            )

    def cancel(self) -> None:
        self.training.cancel()
        self._bench.say("The training is stopped. Train again to go on from there")

    def use(self, folder: Path | None, recipe: Recipe) -> None:
        """A folder brings its own recipe."""
        with self._bench.guarded():
            recipe = recipe_of(model_folder(folder)) if folder else recipe
            self._models.use(recipe, folder)
            self._replaced(recipe)

    def forget(self) -> None:
        self.jobs.cancel()
        self.training.cancel()
        self.survey, self.outputs, self.notes, self._outs = None, None, [], {}

    def _is_forced(self, check: Callable[[], object]) -> bool:
        """Whether the check needs force, to which the user has agreed. Raises if they have not."""
        try:
            check()
        except NeedsForce as refusal:
            if not self.may_replace(refusal.reason):
                raise UserError(f"{refusal.reason}, so it stays as it is") from refusal
            return True
        return False

    def _surveyed(self, survey: Survey) -> None:
        self.survey = survey
        self._bench.changed()

    def _trained(self, out: Path, notes: list[str]) -> None:
        self.notes = [as_sentence(note) for note in notes]
        if self._on_show():
            self.use(out, Recipe.DEFAULT)
            self._bench.say(f"The model is in {out}, and now in use")
        else:  # where the user is, the runs of the old one may still be wanted
            self._bench.say(f"The model is in {out}. Choose it in the Model view to use it")


def _train(request: Request, report: Report) -> list[str]:
    """In the worker. Returns what the user should know."""
    from epviewer.training.pipeline import train_model
    from epviewer.workspace.material import read_material

    dataset = read_material(request.labels, None, report)
    notes = [*dataset.problems]
    train_model(request, dataset, report, notes.append)
    return [note.removeprefix(f"{request.labels}: ") for note in notes]
