"""The step loop: choose annocells, ask the networks, update the posterior, and record the step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from time import perf_counter
from typing import Generic, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.pursuit.policies import POLICIES, CellChoice, PolicyInputs
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.identities import IdentityTracker
from epviewer.records.steps import Belief, SampledScene, Step

PosteriorT = TypeVar("PosteriorT")

QUESTIONS_PER_STEP = 2

_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True, eq=False)
class QuestionPlan:
    """What a recipe lets a method ask about one photo."""

    askable: Bools  # (cells,)
    fixed_order: Ints | None  # of annocells; None where the method chooses or draws them
    budget: int  # questions
    questions_per_step: int = QUESTIONS_PER_STEP
    min_gain: float = -math.inf  # bits: `ep` stops before a step of which it expects less


class PosteriorDiagnostics(Protocol):
    """What a posterior can tell a viewer. None of it bears on the pursuit."""

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """Scenes from every chain, with weights that sum to 1."""

    def ruled_out_detections(self) -> Detections | None:
        """The objects whose scores are too low for a detection, if the recipe keeps any."""

    def chain_annobits(self) -> tuple[Floats, Floats]:
        """The chains' weights, and each one's annobit probabilities (chains, cells, categories)."""

    def expected_information(self, first_cell: int | None, unasked: Bools) -> Floats:
        """Bits expected of each annocell's answer, over and above the answer about `first_cell`."""

    def information_breakdown(self, cell: int, first_cell: int | None) -> Floats | None:
        """One annocell's bits by category and information term, shape (categories, 3).

        None if the recipe cannot tell them apart.
        """


class Reasoner(Protocol[PosteriorT]):
    """A recipe's scene model on one photo: its prior, its likelihood and its posterior."""

    rule: QuestionRule

    @property
    def segmenter_seconds(self) -> float:
        """What the segmenter has taken so far. It runs within `update`, and is a network."""

    def start(self, rng: np.random.Generator) -> tuple[PosteriorT, float]:
        """The prior, and the seconds that any network took for it."""

    def update(
        self, posterior: PosteriorT, answers: Answers, rng: np.random.Generator
    ) -> PosteriorT:
        """The posterior given `answers`, which are all so far and not only the new ones."""

    def summarise(
        self, posterior: PosteriorT, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        """The posterior as a step records it."""

    def cell_entropies(self, belief: Belief) -> Floats:
        """The entropy of each annocell's annoint, in bits, for a policy to choose by."""

    def choose_by_information(
        self,
        posterior: PosteriorT,
        belief: Belief,
        unasked: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        """The one or two annocells whose answers tell the most about the scene (eq. 2.3)."""

    def detect_without_prior(self, answers: Answers) -> Detections:
        """What the answers show with no scene model."""

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        """One answer, with `objects` in place of those that the networks saw."""

    def diagnostics(self, posterior: PosteriorT, belief: Belief) -> PosteriorDiagnostics: ...


@dataclass(frozen=True, eq=False)
class PursuitState(Generic[PosteriorT]):
    """Where a pursuit stands between two steps."""

    step_number: int
    answers: Answers  # all so far
    posterior: PosteriorT | None  # None for `cnn`
    next_choice: CellChoice
    tracker: IdentityTracker = field(default_factory=IdentityTracker)


class Pursuit(Generic[PosteriorT]):
    """One method on one photo. `steps` runs it; the other methods let a caller drive it."""

    def __init__(
        self,
        reasoner: Reasoner[PosteriorT],
        answerer: Answerer,
        question_plan: QuestionPlan,
        settings: PursuitSettings,
    ) -> None:
        self.reasoner = reasoner
        self.answerer = answerer
        self._question_plan = question_plan
        self._settings = settings
        if question_plan.fixed_order is None:
            available = int(question_plan.askable.sum())
        else:
            available = len(question_plan.fixed_order)
        self._budget = min(question_plan.budget, available)

    def steps(self) -> Iterator[Step]:
        """Every step from 0 on. The work of each is done when it is asked for."""
        rng = np.random.default_rng(self._settings.seed)
        state, record = self.start(rng)
        yield record
        while not record.is_last:
            state, record = self.step(state, rng)
            yield record

    def start(self, rng: np.random.Generator) -> tuple[PursuitState[PosteriorT], Step]:
        """Take step 0, which samples the prior and asks no question."""
        started = perf_counter()
        no_answers = self.answerer.ask(np.zeros(0, int))
        posterior = None
        network_seconds = 0.0
        if self._settings.method is not PursuitMethod.CNN:
            posterior, network_seconds = self.reasoner.start(rng)
        state = PursuitState(
            step_number=0,
            answers=no_answers,
            posterior=posterior,
            next_choice=(no_answers.cells, None),
        )
        return self._finish_step(state, no_answers, started, network_seconds, rng)

    def step(
        self, state: PursuitState[PosteriorT], rng: np.random.Generator
    ) -> tuple[PursuitState[PosteriorT], Step]:
        """Take the next step: ask the questions that were chosen, and apply their answers."""
        started = perf_counter()
        chosen_cells, _ = state.next_choice
        new_answers = self.answerer.ask(chosen_cells)
        return self.apply_answers(state, new_answers, perf_counter() - started, rng)

    def apply_answers(
        self,
        state: PursuitState[PosteriorT],
        new_answers: Answers,
        network_seconds: float,
        rng: np.random.Generator,
    ) -> tuple[PursuitState[PosteriorT], Step]:
        """Take a step whose answers are given. They need not be to the chosen questions."""
        started = perf_counter() - network_seconds
        answers = state.answers.concatenate(new_answers)
        chosen_cells, gains = state.next_choice
        if not np.array_equal(new_answers.cells, chosen_cells):
            gains = None
        # After each small product, NumPy's threads would spin on the cores that the chains need.
        with _thread_pools().limit(limits=1, user_api="blas"):
            posterior = state.posterior
            earlier_seconds = self.reasoner.segmenter_seconds
            if posterior is not None:
                posterior = self.reasoner.update(posterior, answers, rng)
            state = PursuitState(
                step_number=state.step_number + 1,
                answers=answers,
                posterior=posterior,
                next_choice=(new_answers.cells, gains),
                tracker=state.tracker,
            )
            segmenter_seconds = self.reasoner.segmenter_seconds - earlier_seconds
            network_seconds += segmenter_seconds
            state, record = self._finish_step(state, new_answers, started, network_seconds, rng)
            return state, replace(record, segmenter_seconds=segmenter_seconds)

    def unasked_cells(self, state: PursuitState[PosteriorT]) -> Bools:
        """The annocells that may still be asked about, shape (cells,)."""
        unasked = self._question_plan.askable.copy()
        unasked[state.answers.cells] = False
        return unasked

    def _finish_step(
        self,
        state: PursuitState[PosteriorT],
        new_answers: Answers,
        started: float,
        network_seconds: float,
        rng: np.random.Generator,
    ) -> tuple[PursuitState[PosteriorT], Step]:
        """Summarise the posterior, choose the next questions, and write the step's record.

        On entry, `state.next_choice` is still the choice that led to `new_answers`.
        """
        _, gains = state.next_choice
        if state.posterior is None:
            belief = None
            detections = self.reasoner.detect_without_prior(state.answers)
        else:
            belief, detections = self.reasoner.summarise(state.posterior, state.answers, rng)
        detections = state.tracker.identify(detections)

        next_cells, next_gains = self._choose_questions(state, belief, rng)
        has_converged = (
            state.step_number > 0
            and next_gains is not None
            and next_gains.sum() < self._question_plan.min_gain
        )
        question_count = len(state.answers.cells)
        record = Step(
            number=state.step_number,
            answers=new_answers,
            expected_information=gains,
            belief=belief,
            detections=detections,
            question_count=question_count,
            budget=max(self._budget, question_count),
            patch_count=self.answerer.patch_count,
            network_seconds=network_seconds,
            inference_seconds=perf_counter() - started - network_seconds,
            has_converged=bool(has_converged),
        )
        tracker = state.tracker.remember(detections)
        return replace(state, next_choice=(next_cells, next_gains), tracker=tracker), record

    def _choose_questions(
        self, state: PursuitState[PosteriorT], belief: Belief | None, rng: np.random.Generator
    ) -> CellChoice:
        """The next step's annocells: in a fixed order, by the policy, or at random."""
        plan = self._question_plan
        asked = state.answers.cells
        count = min(plan.questions_per_step, self._budget - len(asked))
        unasked = self.unasked_cells(state)
        if count <= 0:
            return asked[:0], None
        if plan.fixed_order is not None:
            remaining = plan.fixed_order[unasked[plan.fixed_order]]
            return remaining[:count], None
        if self._settings.method is not PursuitMethod.EP or not belief or state.posterior is None:
            return rng.choice(np.flatnonzero(unasked), count, replace=False), None

        reasoner = self.reasoner
        inputs = PolicyInputs(
            belief=belief,
            entropies=reasoner.cell_entropies(belief),
            unasked=unasked,
            count=count,
            rng=rng,
            most_informative=partial(
                reasoner.choose_by_information, state.posterior, belief, unasked, count, rng
            ),
        )
        return POLICIES[reasoner.rule](inputs)
