"""The default recipe's scene model: chains of objects that explain the sightings."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.kernels.entropy import entropy_bits
from epviewer.inference.objects.posterior import (
    ObjectSamplerSettings,
    advance_chains,
    empty_chain_states,
)
from epviewer.inference.objects.state import (
    POSE_FIXED,
    POSE_FREE,
    POSE_LENGTH,
    POSE_SCALE_ONLY,
    POSE_WIDTH,
    ObjectChainState,
)
from epviewer.inference.objects.summary import summarise_samples
from epviewer.inference.objects.visibility import build_patch_regions
from epviewer.inference.sightings.answerer import empty_answers
from epviewer.inference.sightings.groups import group_sightings
from epviewer.inference.sightings.sampler_inputs import build_object_constants, build_observations
from epviewer.priors.camera import camera_to_parameters
from epviewer.pursuit.default import certain_answers, readout
from epviewer.pursuit.default.diagnostics import DefaultDiagnostics
from epviewer.pursuit.default.graph_reweighting import GraphReweighter
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.posterior import DefaultPosterior, estimate_unsighted
from epviewer.pursuit.loop import Pursuit, QuestionPlan
from epviewer.pursuit.policies import CellChoice
from epviewer.pursuit.settings import (
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import SCENES_PER_STEP, Belief
from epviewer.records.table import DetectedTable, KnownTable

# Given no budget, `ep` by information stops at the first of these two.
MAX_QUESTIONS = 48
MIN_GAIN = 0.6  # bits a step
MIN_OBJECT_PIXELS = 24  # at the photo's own size: no question is spent on an object that has fewer


def create_default_pursuit(
    model: DefaultModel,
    answerer: Answerer,
    frame: Frame,
    settings: PursuitSettings,
    sampler_settings: ObjectSamplerSettings | None = None,
    known: KnownTable | None = None,
) -> Pursuit[DefaultPosterior]:
    """A pursuit of one photo by the default recipe, with answers from any source."""
    sampler_settings = sampler_settings or ObjectSamplerSettings()
    reasoner = DefaultReasoner(model, frame, settings, sampler_settings, known)
    return Pursuit(reasoner, answerer, _plan_questions(frame, settings), settings)


def _plan_questions(frame: Frame, settings: PursuitSettings) -> QuestionPlan:
    method = settings.method
    has_budget = settings.questions is not None
    is_by_information = settings.resolve_rule(Recipe.DEFAULT) is QuestionRule.INFORMATION
    stops_by_itself = method is PursuitMethod.EP and is_by_information and not has_budget
    asks_everything = method is PursuitMethod.ALL or (
        method is PursuitMethod.CNN and not has_budget
    )

    if method is PursuitMethod.PRIOR:
        default_budget = 0
    elif asks_everything:
        default_budget = annocells.CELL_COUNT
    elif stops_by_itself:
        default_budget = MAX_QUESTIONS
    else:
        default_budget = Recipe.DEFAULT.spec.default_budget

    has_fixed_order = asks_everything or method is PursuitMethod.TILING
    return QuestionPlan(
        askable=regions.useful_cells(frame),
        fixed_order=regions.coarse_to_fine_order(frame) if has_fixed_order else None,
        budget=settings.resolve_budget(default_budget),
        min_gain=MIN_GAIN if stops_by_itself else -math.inf,
    )


def _pose_freedom(known: KnownTable | None) -> int:
    """How much of the camera and the table is left for the chains to sample."""
    if not known:
        return POSE_FREE
    return POSE_FIXED if known.metric else POSE_SCALE_ONLY


class DefaultReasoner:
    """The default recipe's `loop.Reasoner`, which documents the methods."""

    def __init__(
        self,
        model: DefaultModel,
        frame: Frame,
        settings: PursuitSettings,
        sampler_settings: ObjectSamplerSettings,
        known: KnownTable | None,
    ) -> None:
        self.rule = settings.resolve_rule(Recipe.DEFAULT)
        self._priors = model.priors
        self._category_models = model.category_models
        self._score_weights = model.score_weights
        self._frame = frame
        self._sampler_settings = sampler_settings
        self._known_table = known
        self._reweight = None
        if settings.resolve_prior(Recipe.DEFAULT) is PriorKind.GAG:
            self._reweight = GraphReweighter(model.priors.graph, model.priors.categories).reweight
        self._constants = build_object_constants(
            model.priors, model.category_models, frame.photo_box, _pose_freedom(known)
        )
        self._patch_regions = build_patch_regions(frame)
        min_side = min(MIN_OBJECT_PIXELS / frame.long_side, annocells.SIDES.min())
        # Cached, since the choice of questions and a viewer both ask for those of the latest step.
        self._information_terms = lru_cache(1)(
            lambda posterior: DefaultPosterior.information_terms(
                posterior, model.category_models, min_side
            )
        )

    def start(self, rng: np.random.Generator) -> tuple[DefaultPosterior, float]:
        chain_states = empty_chain_states(self._constants, self._initial_poses(rng))
        no_answers = empty_answers(len(self._category_models))
        return self._run_chains(chain_states, no_answers, rng), 0.0

    def update(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        return self._run_chains(posterior.chains.chain_states, answers, rng)

    def summarise(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        samples = posterior.chains.samples
        photo_box = self._constants.photo_box
        table = None
        positions = None
        outline = self._table_outline(posterior, answers)
        if outline is not None:
            table = DetectedTable(outline, size=None)
            positions = posterior.objects.places
            if not self._known_table:
                positions = readout.align_table_frames(positions, samples, outline, photo_box)

        marginals = posterior.annoint_marginals(len(self._category_models))
        categories = self._priors.categories
        table_areas = [sample.pose[POSE_LENGTH] * sample.pose[POSE_WIDTH] for sample in samples]
        belief = Belief(
            table=table,
            marginals=marginals.astype(np.float32),
            entropies=entropy_bits(marginals).astype(np.float32),
            scenes=readout.sample_scenes(posterior, categories, photo_box, SCENES_PER_STEP, rng),
            is_table_stored=self._known_table is not None,
            table_side=float(np.sqrt(table_areas).mean()),
            effective_particles=self._sampler_settings.chains,
        )
        detections = readout.extract_detections(
            posterior, self._score_weights, self._frame, positions
        )
        return belief, detections

    def cell_entropies(self, belief: Belief) -> Floats:
        return belief.entropies

    def choose_by_information(
        self,
        posterior: DefaultPosterior,
        belief: Belief,
        unasked: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        cells = np.flatnonzero(unasked)
        cell_information = self._information_terms(posterior).for_cells(self._patch_regions[cells])
        best, gains = cell_information.best_cells(count)
        return cells[best], gains

    def detect_without_prior(self, answers: Answers) -> Detections:
        assert answers.sightings
        patch_boxes = self._patch_regions[answers.cells, :4]
        groups = group_sightings(answers.sightings, patch_boxes, len(self._category_models))
        pixel_boxes = self._frame.to_pixels(groups.boxes)
        detections = Detections(pixel_boxes, groups.categories, groups.scores)
        return detections.above_threshold(readout.MIN_DETECTION_SCORE)

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        return certain_answers.override_answer(answer, objects, self._frame)

    def diagnostics(self, posterior: DefaultPosterior, belief: Belief) -> DefaultDiagnostics:
        return DefaultDiagnostics(
            posterior=posterior,
            information_terms=self._information_terms(posterior),
            categories=self._priors.categories,
            patch_regions=self._patch_regions,
            photo_box=self._constants.photo_box,
        )

    def _table_outline(self, posterior: DefaultPosterior, answers: Answers) -> Floats | None:
        """The table's outline in the unit square, or None if none is known or sighted."""
        samples = posterior.chains.samples
        if self._known_table and readout.has_outline(samples[0]):
            return samples[0].table_outline  # a mean would cut its blunt corners
        if readout.is_table_sighted(answers):
            return readout.mean_outline(samples)
        return None

    def _initial_poses(self, rng: np.random.Generator) -> Floats:
        """A row a chain: the camera's parameters, the table's sides, and 1 if it is round."""
        chain_count = self._sampler_settings.chains
        if known := self._known_table:
            pixel_box = np.array([0, 0, self._frame.width, self._frame.height])
            camera = camera_to_parameters(known.camera, pixel_box)
            pose = [*camera, known.top.length, known.top.width, known.top.round]
            return np.tile(pose, (chain_count, 1))
        cameras = self._priors.camera.sample(rng, chain_count)
        table_sides = self._priors.table.sample(rng, chain_count)
        is_round = rng.integers(2, size=chain_count)
        return np.column_stack([cameras, table_sides, is_round])

    def _run_chains(
        self, chain_states: Sequence[ObjectChainState], answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        """Go on from where the chains stand, under all the answers, and sum up their samples."""
        constants = self._constants
        category_models = self._category_models
        observations = build_observations(answers, self._patch_regions, category_models, constants)
        chains = advance_chains(
            constants, observations, chain_states, self._sampler_settings, rng, self._reweight
        )
        chains = certain_answers.condition_posterior(
            chains, observations, answers.is_certain, constants.photo_box
        )

        certain_sightings = certain_answers.find_certain_sightings(observations, answers.is_certain)
        upweighted = certain_answers.upweight_sightings(observations, certain_sightings)
        objects = summarise_samples(chains.samples, upweighted, constants.photo_box)

        unsighted = estimate_unsighted(chains, objects, observations.patch_regions, category_models)
        certain_regions = observations.patch_regions[answers.is_certain]
        is_ruled_out = certain_answers.is_inside_any_patch(unsighted.boxes, certain_regions)
        unsighted.expected_counts[is_ruled_out] = 0
        return DefaultPosterior(
            observations=observations,
            chains=chains,
            objects=objects,
            unsighted=unsighted,
            certain_sightings=certain_sightings,
        )
