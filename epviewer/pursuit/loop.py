"""The step loop: choose annocells, ask the networks, update the posterior, and write it down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference import particles
from epviewer.inference.clusters import cluster
from epviewer.inference.particles import Effort, Posterior
from epviewer.inference.samples import entropy_bits
from epviewer.inference.state import X0, X1, view_of
from epviewer.priors.camera import camera_from
from epviewer.priors.field import SITE_SIDE
from epviewer.pursuit import policies
from epviewer.pursuit.cnn import cnn_detections
from epviewer.pursuit.known_table import start_on
from epviewer.pursuit.model import SceneModel
from epviewer.pursuit.ranking import ranked
from epviewer.pursuit.settings import Method, Rule, Settings
from epviewer.pursuit.table_finder import find_table
from epviewer.scene.answers import Answerer, Answers
from epviewer.scene.steps import Belief, SampledScene, Step
from epviewer.scene.table import FoundTable, KnownTable

SCENES_KEPT = 6  # in each step's record
# Under a thousand answers each chain keeps to one reading of the photo, so more are needed.
EFFORT_FOR_ALL = Effort(particles=48)


@dataclass(frozen=True, eq=False)
class State:
    number: int
    answers: Answers  # all so far
    table: FoundTable | None
    posterior: Posterior | None  # None for `cnn`
    gains: Floats | None  # of asking about each annocell next; None unless `ep`


class Pursuit:
    """One method on one photo."""

    def __init__(
        self,
        model: SceneModel,
        answerer: Answerer,
        frame: Frame,
        settings: Settings,
        effort: Effort | None = None,
        known: KnownTable | None = None,
    ) -> None:
        self._known = known
        self._model, self._answerer, self._frame = model, answerer, frame
        self._settings = settings
        self._effort = effort or (EFFORT_FOR_ALL if settings.method is Method.ALL else Effort())
        self._askable = annocells.askable(frame)
        self._budget = settings.budget(int(self._askable.sum()))
        self._gain = policies.annoint_entropy
        if settings.rule is Rule.INFORMATION:
            rng = np.random.default_rng(settings.seed)
            self._gain = policies.AnswerInformation(model.data_models, rng)

    def steps(self) -> Iterator[Step]:
        """Every step from 0 on. The work of each is done when it is asked for."""
        rng = np.random.default_rng(self._settings.seed)
        state, record = self.begin(rng)
        yield record
        while not record.is_last:
            state, record = self.step(state, rng)
            yield record

    def begin(self, rng: np.random.Generator) -> tuple[State, Step]:
        started = perf_counter()
        model, frame, effort = self._model, self._frame, self._effort
        nothing = self._answerer.ask(np.zeros(0, int))
        table, posterior, network_seconds = None, None, 0.0
        if self._settings.method is Method.CNN:
            pass
        elif self._known:
            table, posterior = start_on(self._known, model, frame, effort, rng)
        else:
            table = find_table(self._answerer, frame)
            network_seconds, camera = perf_counter() - started, model.priors.camera
            view = view_of(frame.photo_box, model.priors.categories, camera, table)
            posterior = particles.start(
                model.lattices, model.table_weights, camera, view, effort, rng
            )
        state = State(0, nothing, table, posterior, None)
        return self._recorded(state, nothing, None, started, network_seconds, rng)

    def step(self, state: State, rng: np.random.Generator) -> tuple[State, Step]:
        started = perf_counter()
        cells = self._choose(state, rng)
        asking = perf_counter()
        new = self._answerer.ask(cells)
        network_seconds = perf_counter() - asking
        answers, posterior = state.answers.followed_by(new), state.posterior
        if posterior:
            evidence = self._model.data_models.evidence(answers)
            posterior = particles.update(posterior, evidence, self._effort, rng)
        gains = None if state.gains is None else state.gains[cells]
        state = State(state.number + 1, answers, state.table, posterior, None)
        return self._recorded(state, new, gains, started, network_seconds, rng)

    def _choose(self, state: State, rng: np.random.Generator) -> Ints:
        open_cells = self._askable.copy()
        open_cells[state.answers.cells] = False
        count = min(self._settings.per_step, self._budget - len(state.answers.cells))
        if state.gains is None:
            return policies.random_cells(open_cells, count, rng)
        return policies.best_cells(state.gains, open_cells, count, rng)

    def _recorded(
        self,
        state: State,
        new: Answers,
        gains: Floats | None,
        started: float,
        network_seconds: float,
        rng: np.random.Generator,
    ) -> tuple[State, Step]:
        belief = None
        if state.posterior:
            belief = self._belief(state.posterior, state.table, rng)
            clusters = cluster(state.posterior.samples, len(self._model.priors.names))
            detections = ranked(*clusters, state.answers, self._frame)
            if self._settings.method is Method.EP:
                state = replace(state, gains=self._gain(belief.marginals))
        else:
            detections = cnn_detections(state.answers, self._frame)
        return state, Step(
            state.number,
            new,
            gains,
            belief,
            detections,
            len(state.answers.cells),
            self._budget,
            self._answerer.patches,
            network_seconds,
            perf_counter() - started - network_seconds,
        )

    def _belief(
        self, posterior: Posterior, table: FoundTable | None, rng: np.random.Generator
    ) -> Belief:
        samples, categories = posterior.samples, self._model.priors.categories
        marginals = samples.annoint_marginals(len(categories))
        scenes = []
        for sample in particles.systematic_draw(samples.weights, SCENES_KEPT, rng):
            objects = samples.objects_of(sample)
            seen = objects[objects[:, X1] > objects[:, X0], :X0]
            solids = tuple(
                categories[int(category)].solid(x, y, angle, math.exp(log_size))
                for category, x, y, angle, log_size in seen.tolist()
            )
            camera = camera_from(samples.cameras[sample], self._frame.photo_box)
            lattice = posterior.particles[sample // self._effort.samples].lattice
            is_round = self._known is not None and self._known.top.round
            top = Top(lattice.columns * SITE_SIDE, lattice.rows * SITE_SIDE, is_round)
            scenes.append(SampledScene(top, camera, seen[:, 0].astype(int), solids))
        return Belief(
            table,
            marginals.astype(np.float32),
            entropy_bits(marginals).astype(np.float32),
            tuple(scenes),
            self._known is not None,
            float((samples.weights * samples.table_sides).sum()),
            posterior.effective_particles,
        )
