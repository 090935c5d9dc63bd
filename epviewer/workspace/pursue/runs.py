"""The pursuits of one photo, which are worked out a step at a time as they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from epviewer.geometry.frame import Frame
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.interactive import InteractivePursuit, Intervention, PhotoContext
from epviewer.pursuit.settings import (
    METHOD_NAMES,
    RECIPE_PRIORS,
    DeviceChoice,
    PursuitMethod,
    PursuitSettings,
    Recipe,
)
from epviewer.records.answers import KnownObjects
from epviewer.records.labels import Label
from epviewer.records.project import SavedRun
from epviewer.records.steps import Step
from epviewer.records.table import KnownTable
from epviewer.services.plane_marks import PlaneMarks
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.model_loader import (
    DetectorInfo,
    ModelLoader,
    describe_detector,
    reread_photo,
)
from epviewer.workspace.background.photo_loader import LoadedPhoto

BUDGETED_METHODS = PursuitMethod.EP, PursuitMethod.RANDOM, PursuitMethod.TILING
MAX_UNSAVED_RUNS = 12  # runs of a photo that are neither branches nor saved; the oldest makes way


@dataclass(frozen=True)
class RunSetup:
    recipe: Recipe
    device: DeviceChoice
    settings: PursuitSettings = field(default_factory=PursuitSettings)

    @property
    def title(self) -> str:
        settings = self.settings
        parts = [METHOD_NAMES[self.settings.method]]
        parts += [f"{self.recipe} recipe"] * (self.recipe is not Recipe.DEFAULT)
        parts += [f"by {settings.rule}"] * bool(
            settings.rule and settings.method is PursuitMethod.EP
        )
        parts += [f"{settings.prior} prior"] * bool(settings.prior)
        parts += [format_count(settings.questions, "question")] if settings.questions else []
        parts += [f"seed {settings.seed}"] * bool(settings.seed)
        return ", ".join(parts + [f"on {self.device}"] * (self.device is not DeviceChoice.AUTO))

    def with_recipe(self, recipe: Recipe) -> "RunSetup":
        prior = self.settings.prior if self.settings.prior in RECIPE_PRIORS[recipe] else None
        return RunSetup(recipe, self.device, replace(self.settings, prior=prior))

    def with_method(self, method: PursuitMethod) -> "RunSetup":
        """Only the methods that are compared at a budget keep it."""
        questions = self.settings.questions if method in BUDGETED_METHODS else None
        return replace(self, settings=replace(self.settings, method=method, questions=questions))


@dataclass(eq=False)
class PursuitRun:
    setup: RunSetup
    steps: list[Step] = field(default_factory=list)
    detector_info: DetectorInfo | None = None  # known from the first step on
    branch_title: str | None = None  # what the user did
    parent: "PursuitRun | None" = None
    pending_input: Intervention | None = None  # the user's part in the next step
    oracle: KnownObjects | None = None  # answers every later question
    plane_marks: PlaneMarks | None = None  # of the stored homography, when it was begun
    known_table: KnownTable | None = None  # what those gave
    saved_run: SavedRun | None = None
    saved_step_count: int = 0
    pursuit_handle: InteractivePursuit | None = None  # in the worker
    worker_step: int = 0  # the step at which that stands

    @property
    def title(self) -> str:
        return self.branch_title or self.setup.title

    @property
    def display_title(self) -> str:
        if not self.saved_run:
            return self.title
        steps = f" up to step {self.saved_step_count - 1}" * (
            self.saved_step_count < len(self.steps)
        )
        return f"{self.title} (saved {self.saved_run.created[:10]}{steps})"

    @property
    def has_unsaved_steps(self) -> bool:
        return not self.saved_run or self.saved_step_count < len(self.steps)

    @property
    def categories(self) -> tuple[Label, ...]:
        return self.detector_info.categories if self.detector_info else ()

    @property
    def category_names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def is_finished(self) -> bool:
        return bool(self.steps) and self.steps[-1].is_last and not self.pending_input


class PhotoRuns:
    """Call it from one thread only; the callbacks are called on that thread."""

    def __init__(
        self,
        models: ModelLoader,
        post: PostCallback,
        changed: Callable[[], None],
        halted: Callable[[], None],
        answered: Callable[[PursuitRun, LoadedPhoto], None],
    ) -> None:
        """`answered` is told of a run that has gained an answer of the user's."""
        self._answered = answered
        self.loaded_photo: LoadedPhoto | None = None
        self.plane_marks: PlaneMarks | None = None  # of the photo's stored homography
        self.all: list[PursuitRun] = []
        self.current: PursuitRun | None = None  # the one on show in Pursue
        self.error: str | None = None
        self.jobs = JobQueue(post, changed, self._failed)
        self._models = models
        self._changed = changed
        self._halted = halted
        self._sittings: dict[tuple[Recipe, DeviceChoice], PhotoContext] = {}
        self._wanted: PursuitRun | None = None
        self._working: PursuitRun | None = None

    def reset(self, picture: LoadedPhoto | None, marks: PlaneMarks | None) -> None:
        self.jobs.discard_pending()
        for run in self.all:  # so that the worker lets go of them
            run.pursuit_handle = None
        self.loaded_photo = picture
        self.plane_marks = marks
        self.all = []
        self._sittings = {}
        self.current = self.error = self._wanted = self._working = None

    def get_or_create(self, setup: RunSetup) -> PursuitRun:
        """The one there is that is neither a branch nor saved, or a new one."""
        plain = [run for run in self.all if not (run.branch_title or run.saved_run)]
        if run := next(
            (r for r in plain if (r.setup, r.plane_marks) == (setup, self.plane_marks)), None
        ):
            return run
        needed = [self.current, *(run.parent for run in self.all)]
        for old in [run for run in plain if run not in needed][: 1 - MAX_UNSAVED_RUNS]:
            self.all.remove(old)
        self.all.append(run := PursuitRun(setup, plane_marks=self.plane_marks))
        return run

    def create_branch(
        self, run: PursuitRun, number: int, words: str, turn: Intervention | None
    ) -> PursuitRun:
        """It shares the steps up to this number."""
        titles = [other.title.partition(":")[0] for other in self.all]
        name = next(f"Branch {n}" for n in count(1) if f"Branch {n}" not in titles)
        child = PursuitRun(
            run.setup, run.steps[: number + 1], run.detector_info, f"{name}: {words}", run, turn
        )
        child.oracle = run.oracle
        child.plane_marks = run.plane_marks
        child.known_table = run.known_table
        if run.worker_step == number and run is not self._working:  # which saves going back over it
            child.pursuit_handle = run.pursuit_handle
            child.worker_step = run.worker_step
            run.pursuit_handle = None
        self.all.append(child)
        return child

    def request_next_step(self, run: PursuitRun | None) -> None:
        """Work towards this run's next step, once the work in hand is done."""
        self._wanted = run
        if run and self.loaded_photo and not self.jobs.pending:
            state = self._sittings, self.loaded_photo
            live = run.pursuit_handle
            run.pursuit_handle = None
            self.error = None
            self._working = run
            work = partial(
                self._work, run, replace(run, pursuit_handle=live, steps=[*run.steps]), *state
            )
            self.jobs.submit(work, partial(self._arrived, run))

    def _work(
        self,
        original: PursuitRun,
        run: PursuitRun,
        sittings: dict[tuple[Recipe, DeviceChoice], PhotoContext],
        picture: LoadedPhoto,
        report: ProgressCallback,
    ) -> PursuitRun:
        """On a copy of the run, which is given back."""
        models = self._models
        worker = self._models.worker
        setup = run.setup
        if run.pursuit_handle is None:
            detector = models.load_detector(report, setup.recipe, setup.device)
            model = worker.call(describe_detector, detector)
            if run.detector_info and run.detector_info.identity != model.identity:
                raise UserError(
                    f"this run was made with the model {run.detector_info.identity}, and the one in use is "
                    f"{model.identity}; start a new run to take part in it"
                )
            report("Looking at the photo", 0, 0)
            if (key := (setup.recipe, setup.device)) not in sittings:
                photo = picture.photo
                sittings[key] = worker.call_for_handle(_sitting, detector, photo.path, photo.frame)
            run.known_table = run.known_table or (
                run.plane_marks.known_table() if run.plane_marks else None
            )
            run.pursuit_handle = worker.call_for_handle(
                InteractivePursuit, sittings[key], setup.settings, run.known_table
            )
            run.detector_info = model
            run.worker_step = 0
        if not run.steps:
            run.steps.append(worker.call(InteractivePursuit.latest_step, run.pursuit_handle))
            return run
        for step in run.steps[run.worker_step + 1 :]:
            if self._wanted is not original:
                return run
            report("Going back over the run", step.number, len(run.steps))
            worker.call(InteractivePursuit.replay, run.pursuit_handle, step.answers)
            run.worker_step += 1
        turn = replace(run.pending_input or Intervention(), oracle=run.oracle)
        run.steps.append(worker.call(InteractivePursuit.advance, run.pursuit_handle, turn))
        run.worker_step = run.worker_step + 1
        run.pending_input = None
        return run

    def _arrived(self, run: PursuitRun, copy: PursuitRun) -> None:
        told = run.pending_input and run.pending_input.given and not copy.pending_input
        run.steps = copy.steps
        run.detector_info = copy.detector_info
        run.pending_input = copy.pending_input
        run.known_table = copy.known_table
        run.pursuit_handle = copy.pursuit_handle
        run.worker_step = copy.worker_step
        self._working = None
        if told and self.loaded_photo:
            self._answered(run, self.loaded_photo)
        self._changed()

    def _failed(self, message: str) -> None:
        given_up = self._wanted not in (None, self._working)
        self.error = None if given_up else message
        self._sittings = {}
        self._working = None
        for run in self.all:  # the worker may be a new one
            run.pursuit_handle = None
        self._changed() if given_up else self._halted()


def _sitting(detector: RecipeDetector, path: Path, frame: Frame) -> PhotoContext:
    return PhotoContext(detector, reread_photo(path, frame))
