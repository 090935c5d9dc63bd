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
from epviewer.pursuit.settings import Method, Rule, Settings
from epviewer.scene.answers import Answerer, Answers, Objects
from epviewer.scene.detections import Detections
from epviewer.scene.steps import Belief, SampledScene, Step

P = TypeVar("P")
Choice = tuple[Ints, Floats | None]  # annocells, and the bits expected of each


_thread_pools = cache(ThreadpoolController)


def best_of(gains: Floats, open_cells: Bools, count: int, rng: np.random.Generator) -> Choice:
    """The open cells of greatest gain, with ties broken at random."""
    shuffled = rng.permutation(np.flatnonzero(open_cells))
    cells = shuffled[np.argsort(-gains[shuffled], kind="stable")[:count]]
    return cells, gains[cells]


@dataclass(frozen=True, eq=False)
class Agenda:
    """What a recipe lets a method ask about one photo."""

    askable: Bools
    order: Ints | None  # None where the method chooses or draws
    budget: int
    per_step: int = 2
    least_gain: float = -math.inf  # bits: `ep` stops before a step of which it expects less


class Outlook(Protocol):
    """What a posterior can tell a viewer. None of it bears on the pursuit."""

    def scenes(self, rng: np.random.Generator) -> tuple[SampledScene, ...]:
        """From every chain, with weights that sum to 1."""

    def chains(self) -> tuple[Floats, Floats]:
        """Their weights, and the chances of the annobits by each: (chains, cells, categories)."""

    def information(self, first: int | None, open_cells: Bools) -> Floats:
        """Bits expected of each annocell's answer, over and above the `first` one's."""

    def motives(self, cell: int, first: int | None) -> Floats | None:
        """Those bits as in `Reasons.motives`, if they can be told apart."""


class Reasoner(Protocol[P]):
    """A recipe's prior, likelihood and question policy, on one photo. `P` is its posterior."""

    rule: Rule

    def start(self, rng: np.random.Generator) -> tuple[P, float]:
        """The prior, and the seconds that any network took for it."""

    def update(self, posterior: P, answers: Answers, rng: np.random.Generator) -> P:
        """`answers` are all so far."""

    def read(
        self, posterior: P, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]: ...

    def best_cells(
        self, posterior: P, belief: Belief, open_cells: Bools, count: int, rng: np.random.Generator
    ) -> Choice: ...

    def unaided(self, answers: Answers) -> Detections:
        """What the answers show with no scene model."""

    def told(self, answer: Answers, objects: Objects) -> Answers:
        """One answer, with `objects` in place of those that the networks saw."""

    def outlook(self, posterior: P, belief: Belief) -> Outlook: ...


@dataclass(frozen=True, eq=False)
class State(Generic[P]):
    number: int
    answers: Answers  # all so far
    posterior: P | None  # None for `cnn`
    next: Choice


class Pursuit(Generic[P]):
    """One method on one photo."""

    def __init__(
        self, reasoner: Reasoner[P], answerer: Answerer, agenda: Agenda, settings: Settings
    ) -> None:
        self.reasoner, self.answerer = reasoner, answerer
        self._agenda, self._settings = agenda, settings
        most = agenda.askable.sum() if agenda.order is None else len(agenda.order)
        self._budget = min(agenda.budget, int(most))

    def steps(self) -> Iterator[Step]:
        """Every step from 0 on. The work of each is done when it is asked for."""
        rng = np.random.default_rng(self._settings.seed)
        state, record = self.begin(rng)
        yield record
        while not record.is_last:
            state, record = self.step(state, rng)
            yield record

    def begin(self, rng: np.random.Generator) -> tuple[State[P], Step]:
        started, nothing = perf_counter(), self.answerer.ask(np.zeros(0, int))
        posterior, network_seconds = None, 0.0
        if self._settings.method is not Method.CNN:
            posterior, network_seconds = self.reasoner.start(rng)
        state = State(0, nothing, posterior, (nothing.cells, None))
        return self._recorded(state, nothing, started, network_seconds, rng)

    def step(self, state: State[P], rng: np.random.Generator) -> tuple[State[P], Step]:
        started = perf_counter()
        new = self.answerer.ask(state.next[0])
        return self.absorb(state, new, perf_counter() - started, rng)

    def absorb(
        self, state: State[P], new: Answers, network_seconds: float, rng: np.random.Generator
    ) -> tuple[State[P], Step]:
        """A step whose answers are given. They need not be to the questions that were chosen."""
        started = perf_counter() - network_seconds
        answers, posterior = state.answers.followed_by(new), state.posterior
        choice = state.next if np.array_equal(new.cells, state.next[0]) else (new.cells, None)
        # After each small product, NumPy's threads would spin on the cores that the chains need.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if posterior is not None:
                posterior = self.reasoner.update(posterior, answers, rng)
            state = State(state.number + 1, answers, posterior, choice)
            return self._recorded(state, new, started, network_seconds, rng)

    def open_cells(self, state: State[P]) -> Bools:
        open_cells = self._agenda.askable.copy()
        open_cells[state.answers.cells] = False
        return open_cells

    def _choose(self, state: State[P], belief: Belief | None, rng: np.random.Generator) -> Choice:
        agenda, asked = self._agenda, state.answers.cells
        count = min(agenda.per_step, self._budget - len(asked))
        open_cells = self.open_cells(state)
        if count <= 0:
            return asked[:0], None
        if agenda.order is not None:
            return agenda.order[open_cells[agenda.order]][:count], None
        if self._settings.method is Method.EP and belief and state.posterior is not None:
            return self.reasoner.best_cells(state.posterior, belief, open_cells, count, rng)
        return rng.choice(np.flatnonzero(open_cells), count, replace=False), None

    def _recorded(
        self,
        state: State[P],
        new: Answers,
        started: float,
        network_seconds: float,
        rng: np.random.Generator,
    ) -> tuple[State[P], Step]:
        """`state.next` is still the choice that led to `new`."""
        if state.posterior is None:
            belief, detections = None, self.reasoner.unaided(state.answers)
        else:
            belief, detections = self.reasoner.read(state.posterior, state.answers, rng)
        cells, gains = self._choose(state, belief, rng)
        settled = state.number > 0 and gains is not None and gains.sum() < self._agenda.least_gain
        return State(state.number, state.answers, state.posterior, (cells, gains)), Step(
            state.number,
            new,
            state.next[1],
            belief,
            detections,
            len(state.answers.cells),
            max(self._budget, len(state.answers.cells)),
            self.answerer.patches,
            network_seconds,
            perf_counter() - started - network_seconds,
            bool(settled),
        )
