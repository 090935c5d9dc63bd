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
    DeviceChoice,
    PursuitMethod,
    PursuitSettings,
    Recipe,
)
from epviewer.records.answers import KnownObjects
from epviewer.records.labels import Label
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.records.project import SavedRun
from epviewer.records.steps import Step
from epviewer.records.table import KnownTable
from epviewer.services.plane_marks import PlaneMarks
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.model_loader import (
    DetectorInfo,
    ModelLoader,
    describe_detector,
    prepare_detector,
    reread_photo,
)
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.pursue.run_titles import run_title

BUDGETED_METHODS = PursuitMethod.EP, PursuitMethod.RANDOM, PursuitMethod.TILING
MAX_UNSAVED_RUNS = 12  # runs of a photo that are neither branches nor saved; the oldest makes way

# Handles to them in the worker.
_PhotoContexts = dict[tuple[Recipe, DeviceChoice, DetectorOptions], PhotoContext]


@dataclass(frozen=True)
class RunSetup:
    """All that the user chooses about a run before it starts."""

    recipe: Recipe
    device: DeviceChoice
    settings: PursuitSettings = field(default_factory=PursuitSettings)
    options: DetectorOptions = NO_OPTIONS

    @property
    def title(self) -> str:
        """The method's name, and whatever else differs from the defaults."""
        title = run_title(self.recipe, self.settings, self.options)
        return title if self.device is DeviceChoice.AUTO else f"{title}, on {self.device}"

    def with_recipe(self, recipe: Recipe) -> "RunSetup":
        """The same with another recipe, less a prior which that does not have."""
        prior = self.settings.prior if self.settings.prior in recipe.spec.priors else None
        return replace(self, recipe=recipe, settings=replace(self.settings, prior=prior))

    def with_method(self, method: PursuitMethod) -> "RunSetup":
        """The same with another method. Only the methods that are compared at a budget keep it."""
        questions = self.settings.questions if method in BUDGETED_METHODS else None
        return replace(self, settings=replace(self.settings, method=method, questions=questions))


@dataclass(eq=False)
class PursuitRun:
    """One pursuit of one photo: its steps so far, and what it takes to work out the next."""

    setup: RunSetup
    steps: list[Step] = field(default_factory=list)
    detector_info: DetectorInfo | None = None  # known from the first step on
    branch_title: str | None = None  # what the user did; None for a run that is no branch
    parent: "PursuitRun | None" = None  # the run that a branch left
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
        """The title, and when and how far the run was saved."""
        if not self.saved_run:
            return self.title
        note = f"saved {self.saved_run.created[: len('YYYY-MM-DD')]}"
        if self.has_unsaved_steps:
            note += f" up to step {self.saved_step_count - 1}"
        return f"{self.title} ({note})"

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
    """The runs of the current photo, and the background work that gives them their steps.

    Call it from one thread only; the callbacks are called on that thread.
    """

    def __init__(
        self,
        model_loader: ModelLoader,
        post: PostCallback,
        on_changed: Callable[[], None],
        on_halted: Callable[[], None],
        on_user_answer: Callable[[PursuitRun, LoadedPhoto], None],
    ) -> None:
        """`on_halted` follows an error. `on_user_answer` gets a run that has gained such a step."""
        self.loaded_photo: LoadedPhoto | None = None
        self.plane_marks: PlaneMarks | None = None  # of the photo's stored homography
        self.all: list[PursuitRun] = []
        self.current: PursuitRun | None = None  # the one that Pursue shows
        self.error: str | None = None
        self.jobs = JobQueue(post, on_changed, self._on_step_failed)
        self._model_loader = model_loader
        self._on_changed = on_changed
        self._on_halted = on_halted
        self._on_user_answer = on_user_answer
        self._photo_contexts: _PhotoContexts = {}
        self._requested_run: PursuitRun | None = None  # whose next step is wanted now
        self._advancing_run: PursuitRun | None = None  # whose next step is being worked out

    def reset(self, loaded_photo: LoadedPhoto | None, plane_marks: PlaneMarks | None) -> None:
        """Start afresh with no runs, for another photo or homography."""
        self.jobs.discard_pending()
        self._release_handles()
        self.loaded_photo = loaded_photo
        self.plane_marks = plane_marks
        self.all = []
        self.current = None
        self.error = None
        self._requested_run = None
        self._advancing_run = None

    def get_or_create(self, setup: RunSetup, *, uses_stored_plane: bool = True) -> PursuitRun:
        """The run with this setup that is neither a branch nor saved, or else a new one."""
        plane_marks = self.plane_marks if uses_stored_plane else None
        plain_runs = [run for run in self.all if not (run.branch_title or run.saved_run)]
        for run in plain_runs:
            if run.setup == setup and run.plane_marks == plane_marks:
                return run
        needed_runs = [self.current, *(run.parent for run in self.all)]
        spare_runs = [run for run in plain_runs if run not in needed_runs]
        while len(spare_runs) >= MAX_UNSAVED_RUNS:
            self.all.remove(spare_runs.pop(0))
        run = PursuitRun(setup, plane_marks=plane_marks)
        self.all.append(run)
        return run

    def create_branch(
        self, run: PursuitRun, step_number: int, description: str, user_input: Intervention | None
    ) -> PursuitRun:
        """Add a run that shares the steps up to `step_number`, and goes on with `user_input`."""
        taken_names = [other_run.title.partition(":")[0] for other_run in self.all]
        names = (f"Branch {number}" for number in count(1))
        name = next(name for name in names if name not in taken_names)
        branch = PursuitRun(
            setup=run.setup,
            steps=run.steps[: step_number + 1],
            detector_info=run.detector_info,
            branch_title=f"{name}: {description}",
            parent=run,
            pending_input=user_input,
            oracle=run.oracle,
            plane_marks=run.plane_marks,
            known_table=run.known_table,
        )
        if run.worker_step == step_number and run is not self._advancing_run:
            # The branch takes over the worker's pursuit, which saves replaying the steps.
            branch.pursuit_handle = run.pursuit_handle
            branch.worker_step = run.worker_step
            run.pursuit_handle = None
        self.all.append(branch)
        return branch

    def request_next_step(self, run: PursuitRun | None) -> None:
        """Work towards this run's next step, if no other work is under way. None wants no step."""
        self._requested_run = run
        if not (run and self.loaded_photo) or self.jobs.pending:
            return
        copy = replace(run, steps=list(run.steps))
        run.pursuit_handle = None  # the job's copy has it meanwhile
        self.error = None
        self._advancing_run = run
        advance = partial(self._advance, run, copy, self._photo_contexts, self.loaded_photo)

        def work(on_progress: ProgressCallback) -> PursuitRun:
            with blaming_crash_on(run.setup.options):
                return advance(on_progress)

        self.jobs.submit(work, partial(self._on_step_done, run))

    def cancel(self) -> None:
        """Give up the step that is being worked out, with any download or preparing for it."""
        self.jobs.cancel()
        self._advancing_run = None
        self._on_halted()

    def _advance(
        self,
        original: PursuitRun,
        run: PursuitRun,
        photo_contexts: _PhotoContexts,
        loaded_photo: LoadedPhoto,
        on_progress: ProgressCallback,
    ) -> PursuitRun:
        """Add a step to `run`, a copy of `original`, and return it. Runs on the job's thread."""
        worker = self._model_loader.worker
        if run.pursuit_handle is None:
            run.pursuit_handle = self._start_pursuit(run, photo_contexts, loaded_photo, on_progress)
        if not run.steps:
            run.steps.append(worker.call(InteractivePursuit.latest_step, run.pursuit_handle))
            return run
        for step in run.steps[run.worker_step + 1 :]:
            if self._requested_run is not original:
                return run
            on_progress("Going back over the run", step.number, len(run.steps))
            worker.call(InteractivePursuit.replay, run.pursuit_handle, step)
            run.worker_step += 1
        if run.setup.options.has_code:  # which may hang, and a job with progress can be cancelled
            on_progress("Asking the networks", 0, 0)
        user_input = replace(run.pending_input or Intervention(), oracle=run.oracle)
        run.steps.append(worker.call(InteractivePursuit.advance, run.pursuit_handle, user_input))
        run.worker_step += 1
        run.pending_input = None
        return run

    def _start_pursuit(
        self,
        run: PursuitRun,
        photo_contexts: _PhotoContexts,
        loaded_photo: LoadedPhoto,
        on_progress: ProgressCallback,
    ) -> InteractivePursuit:
        """A handle to a new pursuit at step 0. The run gets its detector's info and its table."""
        worker = self._model_loader.worker
        setup = run.setup
        detector = self._model_loader.load_detector(
            on_progress, setup.recipe, setup.device, setup.options
        )
        detector_info = worker.call(describe_detector, detector)
        if run.detector_info and run.detector_info.identity != detector_info.identity:
            raise UserError(
                f"this run was made with the model {run.detector_info.identity}, and the one in "
                f"use is {detector_info.identity}; start a new run to take part in it"
            )
        worker.call(prepare_detector, detector, setup.settings, on_progress)
        on_progress("Looking at the photo", 0, 0)
        key = (setup.recipe, setup.device, setup.options)
        if key not in photo_contexts:
            photo = loaded_photo.photo
            photo_contexts[key] = worker.call_for_handle(
                _create_photo_context, detector, photo.path, photo.frame
            )
        if not run.known_table and run.plane_marks:
            run.known_table = run.plane_marks.known_table()
        run.detector_info = detector_info
        run.worker_step = 0
        return worker.call_for_handle(
            InteractivePursuit, photo_contexts[key], setup.settings, run.known_table
        )

    def _on_step_done(self, run: PursuitRun, copy: PursuitRun) -> None:
        has_user_answer = run.pending_input and run.pending_input.given and not copy.pending_input
        run.steps = copy.steps
        run.detector_info = copy.detector_info
        run.pending_input = copy.pending_input
        run.known_table = copy.known_table
        run.pursuit_handle = copy.pursuit_handle
        run.worker_step = copy.worker_step
        self._advancing_run = None
        if has_user_answer and self.loaded_photo:
            self._on_user_answer(run, self.loaded_photo)
        self._on_changed()

    def _on_step_failed(self, message: str) -> None:
        has_moved_on = self._requested_run not in (None, self._advancing_run)
        self._advancing_run = None
        self._release_handles()  # the worker may be a new one
        if has_moved_on:
            self.error = None
            self._on_changed()
        else:
            self.error = message
            self._on_halted()

    def _release_handles(self) -> None:
        """Let the worker free all that it holds for this photo."""
        self._photo_contexts = {}
        for run in self.all:
            run.pursuit_handle = None


def _create_photo_context(detector: RecipeDetector, path: Path, frame: Frame) -> PhotoContext:
    return PhotoContext(detector, reread_photo(path, frame))
