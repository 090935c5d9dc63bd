"""The dissertation's scene model: particles of table, camera and objects (chapters 4 and 5)."""

import math
from functools import cached_property, partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import build_graph_arrays
from epviewer.inference.kernels.entropy import entropy_bits
from epviewer.inference.kernels.state import PARENT, X0, X1, build_photo_constants
from epviewer.inference.mrf import particles
from epviewer.inference.mrf.clusters import cluster_samples
from epviewer.inference.mrf.particles import MrfSamplerSettings, ParticlePosterior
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
from epviewer.pursuit.loop import QUESTIONS_PER_STEP, Pursuit, QuestionPlan
from epviewer.pursuit.policies import CellChoice
from epviewer.pursuit.settings import (
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    Recipe,
)
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import SCENES_PER_STEP, Belief, SampledScene
from epviewer.records.table import DetectedTable, KnownTable

BATCH_SIZE = 32  # questions a step, for the methods that have nothing to choose
# Under a thousand answers each chain keeps to one reading of the photo, so more are needed.
SAMPLER_SETTINGS_FOR_ALL = MrfSamplerSettings(particles=48)
SOLID_COLUMNS = 6  # of `Solid.as_row`


class DissertationPosterior(NamedTuple):
    """The table, which is found once at the start, and the particles."""

    table: DetectedTable | None
    chains: ParticlePosterior


def create_dissertation_pursuit(
    model: DissertationModel,
    answerer: Answerer,
    frame: Frame,
    settings: PursuitSettings,
    sampler_settings: MrfSamplerSettings | None = None,
    known: KnownTable | None = None,
) -> Pursuit[DissertationPosterior]:
    """A pursuit of one photo by the dissertation's recipe, with answers from any source."""
    if sampler_settings is None:
        is_all = settings.method is PursuitMethod.ALL
        sampler_settings = SAMPLER_SETTINGS_FOR_ALL if is_all else MrfSamplerSettings()
    reasoner = DissertationReasoner(model, answerer, frame, settings, sampler_settings, known)
    return Pursuit(reasoner, answerer, _plan_questions(frame, settings), settings)


def _plan_questions(frame: Frame, settings: PursuitSettings) -> QuestionPlan:
    method = settings.method
    asks_everything = method in (PursuitMethod.ALL, PursuitMethod.CNN)
    if method is PursuitMethod.PRIOR:
        default_budget = 0
    elif asks_everything:
        default_budget = annocells.CELL_COUNT
    else:
        default_budget = Recipe.DISSERTATION.spec.default_budget
    return QuestionPlan(
        askable=annocells.overlaps_photo(frame),
        fixed_order=regions.coarse_to_fine_order(frame) if method is PursuitMethod.TILING else None,
        budget=settings.resolve_budget(default_budget),
        questions_per_step=BATCH_SIZE if asks_everything else QUESTIONS_PER_STEP,
    )


class DissertationReasoner:
    """The dissertation recipe's `loop.Reasoner`, which documents the methods."""

    segmenter_seconds = 0.0  # it has none

    def __init__(
        self,
        model: DissertationModel,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        sampler_settings: MrfSamplerSettings,
        known: KnownTable | None,
    ) -> None:
        self.rule = settings.resolve_rule(Recipe.DISSERTATION)
        self._model = model
        self._answerer = answerer
        self._frame = frame
        self._sampler_settings = sampler_settings
        self._known_table = known
        self._seed = settings.seed
        self._graph = None
        if settings.resolve_prior(Recipe.DISSERTATION) is PriorKind.GAG:
            self._graph = build_graph_arrays(model.priors.graph, model.priors.categories)

    def start(self, rng: np.random.Generator) -> tuple[DissertationPosterior, float]:
        model = self._model
        priors = model.priors
        table: DetectedTable | None
        if self._known_table:
            table, chains = start_from_known_table(
                self._known_table, model, self._frame, self._sampler_settings, rng, self._graph
            )
            return DissertationPosterior(table, chains), 0.0

        started = perf_counter()
        table = find_table(self._answerer, self._frame)
        network_seconds = perf_counter() - started
        photo_box = self._frame.photo_box
        constants = build_photo_constants(photo_box, priors.categories, priors.camera, table)
        chains = particles.sample_prior(
            model.lattices,
            model.table_weights,
            priors.camera,
            constants,
            self._sampler_settings,
            rng,
            self._graph,
        )
        return DissertationPosterior(table, chains), network_seconds

    def update(
        self, posterior: DissertationPosterior, answers: Answers, rng: np.random.Generator
    ) -> DissertationPosterior:
        likelihoods = self._model.data_models.answer_likelihoods(answers)
        certain_answers.override_likelihoods(likelihoods, answers)
        chains = particles.update_posterior(
            posterior.chains, likelihoods, self._sampler_settings, rng
        )
        return DissertationPosterior(posterior.table, chains)

    def summarise(
        self, posterior: DissertationPosterior, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        chains = posterior.chains
        samples = chains.samples
        category_count = len(self._model.priors.categories)
        unit_boxes, categories, probabilities = cluster_samples(samples, category_count)
        detections = rank_detections(unit_boxes, categories, probabilities, answers, self._frame)

        marginals = samples.annoint_marginals(category_count)
        drawn = particles.systematic_resample(samples.weights, SCENES_PER_STEP, rng).tolist()
        belief = Belief(
            table=posterior.table,
            marginals=marginals.astype(np.float32),
            entropies=entropy_bits(marginals).astype(np.float32),
            scenes=tuple(self._build_scene(chains, index, 1 / SCENES_PER_STEP) for index in drawn),
            is_table_stored=self._known_table is not None,
            table_side=float((samples.weights * samples.table_sides).sum()),
            effective_particles=chains.effective_particles,
        )
        return belief, detections

    def cell_entropies(self, belief: Belief) -> Floats:
        # Not `belief.entropies`, which are rounded differently: that would change a seed's run.
        return entropy_bits(belief.marginals)

    def choose_by_information(
        self,
        posterior: DissertationPosterior,
        belief: Belief,
        unasked: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        samples = posterior.chains.samples
        return self._information.choose_cells(samples, belief.marginals, unasked, count, rng)

    def detect_without_prior(self, answers: Answers) -> Detections:
        return cnn_detections(answers, self._frame)

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        return certain_answers.override_answer(answer, objects)

    def diagnostics(
        self, posterior: DissertationPosterior, belief: Belief
    ) -> DissertationDiagnostics:
        return DissertationDiagnostics(
            posterior=posterior.chains,
            marginals=belief.marginals,
            information=self._information,
            build_scene=partial(self._build_scene, posterior.chains),
        )

    @cached_property
    def _information(self) -> AnswerInformation:
        return AnswerInformation(self._model.data_models, np.random.default_rng(self._seed))

    def _build_scene(self, chains: ParticlePosterior, sample: int, weight: float) -> SampledScene:
        """The record of one sample: its table, its camera, and the objects in the photo."""
        categories = self._model.priors.categories
        objects = chains.samples.sample_objects(sample)
        is_in_photo = objects[:, X1] > objects[:, X0]
        visible = objects[is_in_photo, :PARENT]
        solids = [
            categories[int(category)].make_solid(x, y, angle, math.exp(log_size)).as_row
            for category, x, y, angle, log_size in visible.tolist()
        ]
        lattice = chains.particles[sample // self._sampler_settings.samples_per_particle].lattice
        is_round = self._known_table is not None and self._known_table.top.round
        return SampledScene(
            table_shape=TableShape(lattice.columns * SITE_SIDE, lattice.rows * SITE_SIDE, is_round),
            camera=camera_from_parameters(chains.samples.cameras[sample], self._frame.photo_box),
            categories=visible[:, 0].astype(np.int16),
            solids=np.array(solids, np.float32).reshape(-1, SOLID_COLUMNS),
            weight=weight,
        )
