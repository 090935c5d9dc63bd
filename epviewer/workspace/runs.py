"""The pursuits of one photo, which are worked out a step at a time as they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from epviewer.geometry.frame import Frame
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.settings import METHOD_NAMES, PRIORS, Device, Method, Recipe, Settings
from epviewer.pursuit.watching import Sitting, Turn, Watched
from epviewer.scene.answers import Objects
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label
from epviewer.scene.progress import Report
from epviewer.scene.records import SavedRun
from epviewer.scene.steps import Step
from epviewer.scene.table import KnownTable
from epviewer.scene.words import counted
from epviewer.workspace.jobs import Jobs, Post
from epviewer.workspace.marks import Marked
from epviewer.workspace.models import Description, Models, described, photo_at
from epviewer.workspace.pictures import Picture

LIMITED = Method.EP, Method.RANDOM, Method.TILING
MOST_PLAIN = 12  # runs of a photo that are neither branches nor saved; the oldest makes way


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    device: Device
    settings: Settings = field(default_factory=Settings)

    @property
    def title(self) -> str:
        settings, parts = self.settings, [METHOD_NAMES[self.settings.method]]
        parts += [f"{self.recipe} recipe"] * (self.recipe is not Recipe.DEFAULT)
        parts += [f"by {settings.rule}"] * bool(settings.rule and settings.method is Method.EP)
        parts += [f"{settings.prior} prior"] * bool(settings.prior)
        parts += [counted(settings.questions, "question")] if settings.questions else []
        parts += [f"seed {settings.seed}"] * bool(settings.seed)
        return ", ".join(parts + [f"on {self.device}"] * (self.device is not Device.AUTO))

    def with_recipe(self, recipe: Recipe) -> "Setup":
        prior = self.settings.prior if self.settings.prior in PRIORS[recipe] else None
        return Setup(recipe, self.device, replace(self.settings, prior=prior))

    def with_method(self, method: Method) -> "Setup":
        """Only the methods that are compared at a budget keep it."""
        questions = self.settings.questions if method in LIMITED else None
        return replace(self, settings=replace(self.settings, method=method, questions=questions))


@dataclass(eq=False)
class Run:
    setup: Setup
    steps: list[Step] = field(default_factory=list)
    model: Description | None = None  # known from the first step on
    branch: str | None = None  # what the user did
    parent: "Run | None" = None
    turn: Turn | None = None  # the user's part in the next step
    oracle: Objects | None = None  # answers every later question
    marks: Marked | None = None  # of the stored homography, when it was begun
    known: KnownTable | None = None  # what those gave
    saved: SavedRun | None = None
    saved_steps: int = 0
    live: Watched | None = None  # in the worker
    reached: int = 0  # the step at which that stands

    @property
    def title(self) -> str:
        return self.branch or self.setup.title

    @property
    def listed(self) -> str:
        if not self.saved:
            return self.title
        steps = f" up to step {self.saved_steps - 1}" * (self.saved_steps < len(self.steps))
        return f"{self.title} (saved {self.saved.created[:10]}{steps})"

    @property
    def unsaved(self) -> bool:
        return not self.saved or self.saved_steps < len(self.steps)

    @property
    def categories(self) -> tuple[Label, ...]:
        return self.model.categories if self.model else ()

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def finished(self) -> bool:
        return bool(self.steps) and self.steps[-1].is_last and not self.turn


class Runs:
    """Call it from one thread only; the callbacks are called on that thread."""

    def __init__(
        self,
        models: Models,
        post: Post,
        changed: Callable[[], None],
        halted: Callable[[], None],
        answered: Callable[[Run, Picture], None],
    ) -> None:
        """`answered` is told of a run that has gained an answer of the user's."""
        self._answered = answered
        self.picture: Picture | None = None
        self.marks: Marked | None = None  # of the photo's stored homography
        self.all: list[Run] = []
        self.current: Run | None = None  # the one on show in Pursue
        self.error: str | None = None
        self.jobs = Jobs(post, changed, self._failed)
        self._models, self._changed, self._halted = models, changed, halted
        self._sittings: dict[tuple[Recipe, Device], Sitting] = {}
        self._wanted: Run | None = None
        self._working: Run | None = None

    def start_over(self, picture: Picture | None, marks: Marked | None) -> None:
        self.jobs.forget()
        for run in self.all:  # so that the worker lets go of them
            run.live = None
        self.picture, self.marks, self.all, self._sittings = picture, marks, [], {}
        self.current = self.error = self._wanted = self._working = None

    def made_with(self, setup: Setup) -> Run:
        """The one there is that is neither a branch nor saved, or a new one."""
        plain = [run for run in self.all if not (run.branch or run.saved)]
        if run := next((r for r in plain if (r.setup, r.marks) == (setup, self.marks)), None):
            return run
        needed = [self.current, *(run.parent for run in self.all)]
        for old in [run for run in plain if run not in needed][: 1 - MOST_PLAIN]:
            self.all.remove(old)
        self.all.append(run := Run(setup, marks=self.marks))
        return run

    def branch(self, run: Run, number: int, words: str, turn: Turn | None) -> Run:
        """It shares the steps up to this number."""
        titles = [other.title.partition(":")[0] for other in self.all]
        name = next(f"Branch {n}" for n in count(1) if f"Branch {n}" not in titles)
        child = Run(run.setup, run.steps[: number + 1], run.model, f"{name}: {words}", run, turn)
        child.oracle, child.marks, child.known = run.oracle, run.marks, run.known
        if run.reached == number and run is not self._working:  # which saves going back over it
            child.live, child.reached, run.live = run.live, run.reached, None
        self.all.append(child)
        return child

    def extend(self, run: Run | None) -> None:
        """Work towards this run's next step, once the work in hand is done."""
        self._wanted = run
        if run and self.picture and not self.jobs.pending:
            state = self._sittings, self.picture
            live, run.live, self.error, self._working = run.live, None, None, run
            work = partial(self._work, run, replace(run, live=live, steps=[*run.steps]), *state)
            self.jobs.submit(work, partial(self._arrived, run))

    def _work(
        self,
        original: Run,
        run: Run,
        sittings: dict[tuple[Recipe, Device], Sitting],
        picture: Picture,
        report: Report,
    ) -> Run:
        """On a copy of the run, which is given back."""
        models, worker, setup = self._models, self._models.worker, run.setup
        if run.live is None:
            detector = models.detector(report, setup.recipe, setup.device)
            model = worker.call(described, detector)
            if run.model and run.model.identity != model.identity:
                raise UserError(
                    f"this run was made with the model {run.model.identity}, and the one in use is "
                    f"{model.identity}; start a new run to take part in it"
                )
            report("Looking at the photo", 0, 0)
            if (key := (setup.recipe, setup.device)) not in sittings:
                photo = picture.photo
                sittings[key] = worker.keep(_sitting, detector, photo.path, photo.frame)
            run.known = run.known or (run.marks.known_table() if run.marks else None)
            run.live = worker.keep(Watched, sittings[key], setup.settings, run.known)
            run.model, run.reached = model, 0
        if not run.steps:
            run.steps.append(worker.call(Watched.record, run.live))
            return run
        for step in run.steps[run.reached + 1 :]:
            if self._wanted is not original:
                return run
            report("Going back over the run", step.number, len(run.steps))
            worker.call(Watched.repeat, run.live, step.answers)
            run.reached += 1
        turn = replace(run.turn or Turn(), oracle=run.oracle)
        run.steps.append(worker.call(Watched.advance, run.live, turn))
        run.reached, run.turn = run.reached + 1, None
        return run

    def _arrived(self, run: Run, copy: Run) -> None:
        told = run.turn and run.turn.told and not copy.turn
        run.steps, run.model, run.turn, run.known = copy.steps, copy.model, copy.turn, copy.known
        run.live, run.reached, self._working = copy.live, copy.reached, None
        if told and self.picture:
            self._answered(run, self.picture)
        self._changed()

    def _failed(self, message: str) -> None:
        given_up = self._wanted not in (None, self._working)
        self.error, self._sittings, self._working = None if given_up else message, {}, None
        for run in self.all:  # the worker may be a new one
            run.live = None
        self._changed() if given_up else self._halted()


def _sitting(detector: Detector, path: Path, frame: Frame) -> Sitting:
    return Sitting(detector, photo_at(path, frame))
