"""The dissertation's pursuit: particles of table, camera and field, under Dirichlet data models."""

import math
from functools import cached_property, partial
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference import particles
from epviewer.inference.clusters import cluster
from epviewer.inference.graph.state import graph_of
from epviewer.inference.particles import Effort, Posterior
from epviewer.inference.samples import entropy_bits
from epviewer.inference.state import PARENT, X0, X1, view_of
from epviewer.priors.camera import camera_from
from epviewer.priors.field import SITE_SIDE
from epviewer.pursuit.dissertation import certainty
from epviewer.pursuit.dissertation.cnn import cnn_detections
from epviewer.pursuit.dissertation.known_table import start_on
from epviewer.pursuit.dissertation.model import SceneModel
from epviewer.pursuit.dissertation.outlook import ParticleOutlook
from epviewer.pursuit.dissertation.policies import AnswerInformation
from epviewer.pursuit.dissertation.ranking import ranked
from epviewer.pursuit.dissertation.table_finder import find_table
from epviewer.pursuit.loop import Agenda, Choice, Pursuit, best_of
from epviewer.pursuit.settings import Method, Prior, Recipe, Rule, Settings
from epviewer.scene.answers import Answerer, Answers, Objects
from epviewer.scene.detections import Detections
from epviewer.scene.steps import SCENES_KEPT, Belief, SampledScene
from epviewer.scene.table import FoundTable, KnownTable

QUESTIONS = 60
BATCH = 32  # for the methods that have nothing to choose
# Under a thousand answers each chain keeps to one reading of the photo, so more are needed.
EFFORT_FOR_ALL = Effort(particles=48)

Knowledge = tuple[FoundTable | None, Posterior]


def dissertation_pursuit(
    model: SceneModel,
    answerer: Answerer,
    frame: Frame,
    settings: Settings,
    effort: Effort | None = None,
    known: KnownTable | None = None,
) -> Pursuit[Knowledge]:
    method, wholesale = settings.method, settings.method in (Method.ALL, Method.CNN)
    budget = 0 if method is Method.PRIOR else annocells.CELL_COUNT if wholesale else QUESTIONS
    agenda = Agenda(
        annocells.askable(frame),
        regions.coarse_to_fine(frame) if method is Method.TILING else None,
        settings.budget(budget),
        BATCH if wholesale else 2,
    )
    effort = effort or (EFFORT_FOR_ALL if method is Method.ALL else Effort())
    reasoner = _Reasoner(model, answerer, frame, settings, effort, known)
    return Pursuit(reasoner, answerer, agenda, settings)


class _Reasoner:
    def __init__(
        self,
        model: SceneModel,
        answerer: Answerer,
        frame: Frame,
        settings: Settings,
        effort: Effort,
        known: KnownTable | None,
    ) -> None:
        self._model, self._answerer, self._frame = model, answerer, frame
        self._effort, self._known, self._seed = effort, known, settings.seed
        self.rule = settings.rule_in(Recipe.DISSERTATION)
        self._graph = None
        if settings.prior_in(Recipe.DISSERTATION) is Prior.GAG:
            self._graph = graph_of(model.priors.graph, model.priors.categories)

    @cached_property
    def _information(self) -> AnswerInformation:
        return AnswerInformation(self._model.data_models, np.random.default_rng(self._seed))

    def start(self, rng: np.random.Generator) -> tuple[Knowledge, float]:
        model, frame, effort, started = self._model, self._frame, self._effort, perf_counter()
        if self._known:
            return start_on(self._known, model, frame, effort, rng, self._graph), 0.0
        table = find_table(self._answerer, frame)
        seconds, camera = perf_counter() - started, model.priors.camera
        view = view_of(frame.photo_box, model.priors.categories, camera, table)
        laid = particles.start(
            model.lattices, model.table_weights, camera, view, effort, rng, self._graph
        )
        return (table, laid), seconds

    def update(self, posterior: Knowledge, answers: Answers, rng: np.random.Generator) -> Knowledge:
        evidence = self._model.data_models.evidence(answers)
        certainty.insist(evidence, answers)
        return posterior[0], particles.update(posterior[1], evidence, self._effort, rng)

    def read(
        self, posterior: Knowledge, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        clusters = cluster(posterior[1].samples, len(self._model.priors.names))
        return self._belief(*posterior, rng), ranked(*clusters, answers, self._frame)

    def best_cells(
        self,
        posterior: Knowledge,
        belief: Belief,
        open_cells: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> Choice:
        if self.rule is Rule.ENTROPY:
            return best_of(entropy_bits(belief.marginals), open_cells, count, rng)
        return self._information.best_cells(
            posterior[1].samples, belief.marginals, open_cells, count, rng
        )

    def unaided(self, answers: Answers) -> Detections:
        return cnn_detections(answers, self._frame)

    def told(self, answer: Answers, objects: Objects) -> Answers:
        return certainty.told(answer, objects)

    def outlook(self, posterior: Knowledge, belief: Belief) -> ParticleOutlook:
        scene = partial(self._scene, posterior[1])
        return ParticleOutlook(posterior[1], belief.marginals, self._information, scene)

    def _scene(self, posterior: Posterior, sample: int, weight: float) -> SampledScene:
        samples, categories = posterior.samples, self._model.priors.categories
        objects = samples.objects_of(sample)
        seen = objects[objects[:, X1] > objects[:, X0], :PARENT]
        solids = [
            categories[int(category)].solid(x, y, angle, math.exp(log_size)).row
            for category, x, y, angle, log_size in seen.tolist()
        ]
        camera = camera_from(samples.cameras[sample], self._frame.photo_box)
        lattice = posterior.particles[sample // self._effort.samples].lattice
        is_round = self._known is not None and self._known.top.round
        top = Top(lattice.columns * SITE_SIDE, lattice.rows * SITE_SIDE, is_round)
        rows = np.array(solids, np.float32).reshape(-1, 6)
        return SampledScene(top, camera, seen[:, 0].astype(np.int16), rows, weight)

    def _belief(
        self, table: FoundTable | None, posterior: Posterior, rng: np.random.Generator
    ) -> Belief:
        samples = posterior.samples
        marginals = samples.annoint_marginals(len(self._model.priors.categories))
        drawn = particles.systematic_draw(samples.weights, SCENES_KEPT, rng)
        return Belief(
            table,
            marginals.astype(np.float32),
            entropy_bits(marginals).astype(np.float32),
            tuple(self._scene(posterior, sample, 1 / SCENES_KEPT) for sample in drawn.tolist()),
            self._known is not None,
            float((samples.weights * samples.table_sides).sum()),
            posterior.effective_particles,
        )
