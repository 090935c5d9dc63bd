"""The dissertation's pursuit: particles of table, camera and field, under Dirichlet data models."""

import math
from functools import cached_property, partial
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.mrf import particles
from epviewer.inference.mrf.clusters import cluster_samples
from epviewer.inference.mrf.particles import MrfSamplerSettings, ParticlePosterior
from epviewer.inference.mrf.samples import entropy_bits
from epviewer.inference.mrf.state import PARENT, X0, X1, build_photo_constants
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.field import SITE_SIDE
from epviewer.pursuit.dissertation import certain_answers
from epviewer.pursuit.dissertation.answer_information import AnswerInformation
from epviewer.pursuit.dissertation.cnn import cnn_detections
from epviewer.pursuit.dissertation.diagnostics import DissertationDiagnostics
from epviewer.pursuit.dissertation.known_table import start_from_known_table
from epviewer.pursuit.dissertation.model import DissertationModel
from epviewer.pursuit.dissertation.ranking import rank_detections
from epviewer.pursuit.dissertation.table_finder import find_table
from epviewer.pursuit.loop import CellChoice, Pursuit, QuestionPlan, choose_top_cells
from epviewer.pursuit.settings import (
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import SCENES_PER_STEP, Belief, SampledScene
from epviewer.records.table import DetectedTable, KnownTable

DEFAULT_QUESTIONS = 60
BATCH_SIZE = 32  # for the methods that have nothing to choose
# Under a thousand answers each chain keeps to one reading of the photo, so more are needed.
SAMPLER_SETTINGS_FOR_ALL = MrfSamplerSettings(particles=48)

DissertationPosterior = tuple[DetectedTable | None, ParticlePosterior]


def create_dissertation_pursuit(
    model: DissertationModel,
    answerer: Answerer,
    frame: Frame,
    settings: PursuitSettings,
    effort: MrfSamplerSettings | None = None,
    known: KnownTable | None = None,
) -> Pursuit[DissertationPosterior]:
    method = settings.method
    wholesale = settings.method in (PursuitMethod.ALL, PursuitMethod.CNN)
    budget = (
        0
        if method is PursuitMethod.PRIOR
        else annocells.CELL_COUNT
        if wholesale
        else DEFAULT_QUESTIONS
    )
    agenda = QuestionPlan(
        annocells.overlaps_photo(frame),
        regions.coarse_to_fine_order(frame) if method is PursuitMethod.TILING else None,
        settings.resolve_budget(budget),
        BATCH_SIZE if wholesale else 2,
    )
    effort = effort or (
        SAMPLER_SETTINGS_FOR_ALL if method is PursuitMethod.ALL else MrfSamplerSettings()
    )
    reasoner = DissertationReasoner(model, answerer, frame, settings, effort, known)
    return Pursuit(reasoner, answerer, agenda, settings)


class DissertationReasoner:
    def __init__(
        self,
        model: DissertationModel,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        effort: MrfSamplerSettings,
        known: KnownTable | None,
    ) -> None:
        self._model = model
        self._answerer = answerer
        self._frame = frame
        self._effort = effort
        self._known = known
        self._seed = settings.seed
        self.rule = settings.resolve_rule(Recipe.DISSERTATION)
        self._graph = None
        if settings.resolve_prior(Recipe.DISSERTATION) is PriorKind.GAG:
            self._graph = build_graph_arrays(model.priors.graph, model.priors.categories)

    @cached_property
    def _information(self) -> AnswerInformation:
        return AnswerInformation(self._model.data_models, np.random.default_rng(self._seed))

    def start(self, rng: np.random.Generator) -> tuple[DissertationPosterior, float]:
        model = self._model
        frame = self._frame
        effort = self._effort
        started = perf_counter()
        if self._known:
            return start_from_known_table(self._known, model, frame, effort, rng, self._graph), 0.0
        table = find_table(self._answerer, frame)
        seconds = perf_counter() - started
        camera = model.priors.camera
        view = build_photo_constants(frame.photo_box, model.priors.categories, camera, table)
        laid = particles.sample_prior(
            model.lattices, model.table_weights, camera, view, effort, rng, self._graph
        )
        return (table, laid), seconds

    def update(
        self, posterior: DissertationPosterior, answers: Answers, rng: np.random.Generator
    ) -> DissertationPosterior:
        evidence = self._model.data_models.answer_likelihoods(answers)
        certain_answers.override_likelihoods(evidence, answers)
        return posterior[0], particles.update_posterior(posterior[1], evidence, self._effort, rng)

    def summarise(
        self, posterior: DissertationPosterior, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        clusters = cluster_samples(posterior[1].samples, len(self._model.priors.category_names))
        return self._belief(*posterior, rng), rank_detections(*clusters, answers, self._frame)

    def choose_cells(
        self,
        posterior: DissertationPosterior,
        belief: Belief,
        open_cells: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        if self.rule is QuestionRule.ENTROPY:
            return choose_top_cells(entropy_bits(belief.marginals), open_cells, count, rng)
        return self._information.choose_cells(
            posterior[1].samples, belief.marginals, open_cells, count, rng
        )

    def detect_without_prior(self, answers: Answers) -> Detections:
        return cnn_detections(answers, self._frame)

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        return certain_answers.override_answer(answer, objects)

    def diagnostics(
        self, posterior: DissertationPosterior, belief: Belief
    ) -> DissertationDiagnostics:
        scene = partial(self._scene, posterior[1])
        return DissertationDiagnostics(posterior[1], belief.marginals, self._information, scene)

    def _scene(self, posterior: ParticlePosterior, sample: int, weight: float) -> SampledScene:
        samples = posterior.samples
        categories = self._model.priors.categories
        objects = samples.sample_objects(sample)
        seen = objects[objects[:, X1] > objects[:, X0], :PARENT]
        solids = [
            categories[int(category)].make_solid(x, y, angle, math.exp(log_size)).as_row
            for category, x, y, angle, log_size in seen.tolist()
        ]
        camera = camera_from_parameters(samples.cameras[sample], self._frame.photo_box)
        lattice = posterior.particles[sample // self._effort.samples_per_particle].lattice
        is_round = self._known is not None and self._known.top.round
        top = TableShape(lattice.columns * SITE_SIDE, lattice.rows * SITE_SIDE, is_round)
        rows = np.array(solids, np.float32).reshape(-1, 6)
        return SampledScene(top, camera, seen[:, 0].astype(np.int16), rows, weight)

    def _belief(
        self, table: DetectedTable | None, posterior: ParticlePosterior, rng: np.random.Generator
    ) -> Belief:
        samples = posterior.samples
        marginals = samples.annoint_marginals(len(self._model.priors.categories))
        drawn = particles.systematic_resample(samples.weights, SCENES_PER_STEP, rng)
        return Belief(
            table,
            marginals.astype(np.float32),
            entropy_bits(marginals).astype(np.float32),
            tuple(self._scene(posterior, sample, 1 / SCENES_PER_STEP) for sample in drawn.tolist()),
            self._known is not None,
            float((samples.weights * samples.table_sides).sum()),
            posterior.effective_particles,
        )
