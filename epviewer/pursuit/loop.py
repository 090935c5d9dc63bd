"""The step loop: choose annocells, ask the networks, update the posterior, and write it down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Generic, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import Belief, SampledScene, Step

P = TypeVar("P")
CellChoice = tuple[Ints, Floats | None]  # annocells, and the bits expected of each


_thread_pools = cache(ThreadpoolController)


def choose_top_cells(
    gains: Floats, open_cells: Bools, count: int, rng: np.random.Generator
) -> CellChoice:
    """The open cells of greatest gain, with ties broken at random."""
    shuffled = rng.permutation(np.flatnonzero(open_cells))
    cells = shuffled[np.argsort(-gains[shuffled], kind="stable")[:count]]
    return cells, gains[cells]


@dataclass(frozen=True, eq=False)
class QuestionPlan:
    """What a recipe lets a method ask about one photo."""

    askable: Bools
    fixed_order: Ints | None  # None where the method chooses or draws
    budget: int
    questions_per_step: int = 2
    min_gain: float = -math.inf  # bits: `ep` stops before a step of which it expects less


class PosteriorDiagnostics(Protocol):
    """What a posterior can tell a viewer. None of it bears on the pursuit."""

    def sample_scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """From every chain, with weights that sum to 1."""

    def chain_annobits(self) -> tuple[Floats, Floats]:
        """Their weights, and the chances of the annobits by each: (chains, cells, categories)."""

    def expected_information(self, first: int | None, open_cells: Bools) -> Floats:
        """Bits expected of each annocell's answer, over and above the `first` one's."""

    def information_breakdown(self, cell: int, first: int | None) -> Floats | None:
        """Those bits as in `Reasons.motives`, if they can be told apart."""


class Reasoner(Protocol[P]):
    """A recipe's prior, likelihood and question policy, on one photo. `P` is its posterior."""

    rule: QuestionRule

    def start(self, rng: np.random.Generator) -> tuple[P, float]:
        """The prior, and the seconds that any network took for it."""

    def update(self, posterior: P, answers: Answers, rng: np.random.Generator) -> P:
        """`answers` are all so far."""

    def summarise(
        self, posterior: P, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]: ...

    def choose_cells(
        self, posterior: P, belief: Belief, open_cells: Bools, count: int, rng: np.random.Generator
    ) -> CellChoice: ...

    def detect_without_prior(self, answers: Answers) -> Detections:
        """What the answers show with no scene model."""

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        """One answer, with `objects` in place of those that the networks saw."""

    def diagnostics(self, posterior: P, belief: Belief) -> PosteriorDiagnostics: ...


@dataclass(frozen=True, eq=False)
class PursuitState(Generic[P]):
    step_number: int
    answers: Answers  # all so far
    posterior: P | None  # None for `cnn`
    next_choice: CellChoice


class Pursuit(Generic[P]):
    """One method on one photo."""

    def __init__(
        self,
        reasoner: Reasoner[P],
        answerer: Answerer,
        agenda: QuestionPlan,
        settings: PursuitSettings,
    ) -> None:
        self.reasoner = reasoner
        self.answerer = answerer
        self._agenda = agenda
        self._settings = settings
        most = agenda.askable.sum() if agenda.fixed_order is None else len(agenda.fixed_order)
        self._budget = min(agenda.budget, int(most))

    def steps(self) -> Iterator[Step]:
        """Every step from 0 on. The work of each is done when it is asked for."""
        rng = np.random.default_rng(self._settings.seed)
        state, record = self.start(rng)
        yield record
        while not record.is_last:
            state, record = self.step(state, rng)
            yield record

    def start(self, rng: np.random.Generator) -> tuple[PursuitState[P], Step]:
        started = perf_counter()
        nothing = self.answerer.ask(np.zeros(0, int))
        posterior = None
        network_seconds = 0.0
        if self._settings.method is not PursuitMethod.CNN:
            posterior, network_seconds = self.reasoner.start(rng)
        state = PursuitState(0, nothing, posterior, (nothing.cells, None))
        return self._recorded(state, nothing, started, network_seconds, rng)

    def step(
        self, state: PursuitState[P], rng: np.random.Generator
    ) -> tuple[PursuitState[P], Step]:
        started = perf_counter()
        new = self.answerer.ask(state.next_choice[0])
        return self.apply_answers(state, new, perf_counter() - started, rng)

    def apply_answers(
        self, state: PursuitState[P], new: Answers, network_seconds: float, rng: np.random.Generator
    ) -> tuple[PursuitState[P], Step]:
        """A step whose answers are given. They need not be to the questions that were chosen."""
        started = perf_counter() - network_seconds
        answers = state.answers.concatenate(new)
        posterior = state.posterior
        choice = (
            state.next_choice
            if np.array_equal(new.cells, state.next_choice[0])
            else (new.cells, None)
        )
        # After each small product, NumPy's threads would spin on the cores that the chains need.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if posterior is not None:
                posterior = self.reasoner.update(posterior, answers, rng)
            state = PursuitState(state.step_number + 1, answers, posterior, choice)
            return self._recorded(state, new, started, network_seconds, rng)

    def unasked_cells(self, state: PursuitState[P]) -> Bools:
        open_cells = self._agenda.askable.copy()
        open_cells[state.answers.cells] = False
        return open_cells

    def _choose(
        self, state: PursuitState[P], belief: Belief | None, rng: np.random.Generator
    ) -> CellChoice:
        agenda = self._agenda
        asked = state.answers.cells
        count = min(agenda.questions_per_step, self._budget - len(asked))
        open_cells = self.unasked_cells(state)
        if count <= 0:
            return asked[:0], None
        if agenda.fixed_order is not None:
            return agenda.fixed_order[open_cells[agenda.fixed_order]][:count], None
        if self._settings.method is PursuitMethod.EP and belief and state.posterior is not None:
            return self.reasoner.choose_cells(state.posterior, belief, open_cells, count, rng)
        return rng.choice(np.flatnonzero(open_cells), count, replace=False), None

    def _recorded(
        self,
        state: PursuitState[P],
        new: Answers,
        started: float,
        network_seconds: float,
        rng: np.random.Generator,
    ) -> tuple[PursuitState[P], Step]:
        """`state.next` is still the choice that led to `new`."""
        if state.posterior is None:
            belief = None
            detections = self.reasoner.detect_without_prior(state.answers)
        else:
            belief, detections = self.reasoner.summarise(state.posterior, state.answers, rng)
        cells, gains = self._choose(state, belief, rng)
        settled = (
            state.step_number > 0 and gains is not None and gains.sum() < self._agenda.min_gain
        )
        return PursuitState(
            state.step_number, state.answers, state.posterior, (cells, gains)
        ), Step(
            state.step_number,
            new,
            state.next_choice[1],
            belief,
            detections,
            len(state.answers.cells),
            max(self._budget, len(state.answers.cells)),
            self.answerer.patch_count,
            network_seconds,
            perf_counter() - started - network_seconds,
            bool(settled),
        )
