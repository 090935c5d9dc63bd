"""The default pursuit: chains of things explain the sightings, and information picks the cells."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.mrf.samples import entropy_bits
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
from epviewer.records.steps import SCENES_PER_STEP, Belief
from epviewer.records.table import DetectedTable, KnownTable

MAX_QUESTIONS = 48  # where no budget is given
MIN_GAIN = 0.6  # bits a step
MIN_OBJECT_PIXELS = 24  # of the photo's own: no question is spent on an object that has fewer
DEFAULT_QUESTIONS = 8  # for the methods that cannot tell when to stop


def create_default_pursuit(
    model: DefaultModel,
    answerer: Answerer,
    frame: Frame,
    settings: PursuitSettings,
    effort: ObjectSamplerSettings | None = None,
    known: KnownTable | None = None,
) -> Pursuit[DefaultPosterior]:
    method = settings.method
    unbounded = settings.questions is None
    stops = method is PursuitMethod.EP and unbounded and settings.rule is not QuestionRule.ENTROPY
    wholesale = method is PursuitMethod.ALL or (method is PursuitMethod.CNN and unbounded)
    budget = annocells.CELL_COUNT if wholesale else MAX_QUESTIONS if stops else DEFAULT_QUESTIONS
    agenda = QuestionPlan(
        regions.useful_cells(frame),
        regions.coarse_to_fine_order(frame)
        if wholesale or method is PursuitMethod.TILING
        else None,
        settings.resolve_budget(0 if method is PursuitMethod.PRIOR else budget),
        min_gain=MIN_GAIN if stops else -math.inf,
    )
    reasoner = DefaultReasoner(model, frame, settings, effort or ObjectSamplerSettings(), known)
    return Pursuit(reasoner, answerer, agenda, settings)


class DefaultReasoner:
    def __init__(
        self,
        model: DefaultModel,
        frame: Frame,
        settings: PursuitSettings,
        effort: ObjectSamplerSettings,
        known: KnownTable | None,
    ) -> None:
        self._priors = model.priors
        self._kinds = model.category_models
        self._frame = frame
        self.rule = settings.resolve_rule(Recipe.DEFAULT)
        self._effort = effort
        self._known = known
        self._weighed = None
        if settings.resolve_prior(Recipe.DEFAULT) is PriorKind.GAG:
            self._weighed = GraphReweighter(model.priors.graph, model.priors.categories).reweight
        self._scoring = model.score_weights
        freedom = POSE_FREE if not known else POSE_FIXED if known.metric else POSE_SCALE_ONLY
        self._stage = build_object_constants(
            model.priors, model.category_models, frame.photo_box, freedom
        )
        self._windows = build_patch_regions(frame)
        # The choice of questions and a viewer both ask for those of the latest step.
        least_side = min(MIN_OBJECT_PIXELS / frame.long_side, annocells.SIDES.min())
        kinds = model.category_models
        self._stakes = lru_cache(1)(
            lambda known: DefaultPosterior.information_terms(known, kinds, least_side)
        )

    def start(self, rng: np.random.Generator) -> tuple[DefaultPosterior, float]:
        scenes = empty_chain_states(self._stage, self._first_poses(rng))
        return self._advanced(scenes, empty_answers(len(self._kinds)), rng), 0.0

    def update(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        return self._advanced(posterior.chains.chain_states, answers, rng)

    def summarise(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        samples = posterior.chains.samples
        photo = self._stage.photo_box
        outline = None
        places = None
        if self._known and len(samples[0].table_outline) >= 3:  # a mean would cut its blunt corners
            outline = samples[0].table_outline
        elif readout.is_table_sighted(answers):
            outline = readout.mean_outline(samples)
        if outline is not None:
            places = posterior.objects.places
            if not self._known:
                places = readout.align_table_frames(places, samples, outline, photo)
        marginals = posterior.annoint_marginals(len(self._kinds))
        belief = Belief(
            None if outline is None else DetectedTable(outline, None),
            marginals.astype(np.float32),
            entropy_bits(marginals).astype(np.float32),
            readout.sample_scenes(posterior, self._priors.categories, photo, SCENES_PER_STEP, rng),
            self._known is not None,
            float(np.mean([np.sqrt(s.pose[POSE_LENGTH] * s.pose[POSE_WIDTH]) for s in samples])),
            self._effort.chains,
        )
        return belief, readout.extract_detections(posterior, self._scoring, self._frame, places)

    def choose_cells(
        self,
        posterior: DefaultPosterior,
        belief: Belief,
        open_cells: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> CellChoice:
        if self.rule is QuestionRule.ENTROPY:
            return choose_top_cells(belief.entropies, open_cells, count, rng)
        cells = np.flatnonzero(open_cells)
        best, gains = self._stakes(posterior).for_cells(self._windows[cells]).best_cells(count)
        return cells[best], gains

    def detect_without_prior(self, answers: Answers) -> Detections:
        assert answers.sightings
        groups = group_sightings(
            answers.sightings, self._windows[answers.cells, :4], len(self._kinds)
        )
        found = Detections(self._frame.to_pixels(groups.boxes), groups.categories, groups.scores)
        return found.above_threshold(readout.MIN_DETECTION_SCORE)

    def override_answer(self, answer: Answers, objects: KnownObjects) -> Answers:
        return certain_answers.override_answer(answer, objects, self._frame)

    def diagnostics(self, posterior: DefaultPosterior, belief: Belief) -> DefaultDiagnostics:
        stakes = self._stakes(posterior)
        categories = self._priors.categories
        return DefaultDiagnostics(
            posterior, stakes, categories, self._windows, self._stage.photo_box
        )

    def _first_poses(self, rng: np.random.Generator) -> Floats:
        count = self._effort.chains
        known = self._known
        frame = self._frame
        if known:
            camera = camera_to_parameters(known.camera, np.array([0, 0, frame.width, frame.height]))
            top = known.top
            return np.tile([*camera, top.length, top.width, top.round], (count, 1))
        cameras = self._priors.camera.sample(rng, count)
        sides = self._priors.table.sample(rng, count)
        return np.column_stack([cameras, sides, rng.integers(2, size=count)])

    def _advanced(
        self, scenes: Sequence[ObjectChainState], answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        stage = self._stage
        seen = build_observations(answers, self._windows, self._kinds, stage)
        posterior = advance_chains(stage, seen, scenes, self._effort, rng, self._weighed)
        posterior = certain_answers.condition_posterior(
            posterior, seen, answers.is_certain, stage.photo_box
        )
        vouched = answers.is_certain[seen.answer_indices] & ~seen.cut
        things = summarise_samples(
            posterior.samples, certain_answers.upweight_sightings(seen, vouched), stage.photo_box
        )
        unsighted = estimate_unsighted(posterior, things, seen.patch_regions, self._kinds)
        unsighted.expected_counts[
            certain_answers.is_inside_any_patch(
                unsighted.boxes, seen.patch_regions[answers.is_certain]
            )
        ] = 0
        return DefaultPosterior(seen, posterior, things, unsighted, vouched)
