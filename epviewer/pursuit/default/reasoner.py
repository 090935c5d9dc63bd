"""The default recipe's scene model: one posterior, which every step reads in the same way."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.kernels.entropy import entropy_bits
from epviewer.inference.objects.posterior import ObjectSamplerSettings
from epviewer.inference.objects.visibility import build_patch_regions
from epviewer.inference.sightings.answerer import empty_answers
from epviewer.inference.sightings.groups import group_sightings
from epviewer.pursuit.default import certain_answers, readout
from epviewer.pursuit.default.diagnostics import DefaultDiagnostics
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.photo_evidence import PhotoEvidence
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.pursuit.default.updating import PosteriorUpdater
from epviewer.pursuit.loop import Pursuit, QuestionPlan
from epviewer.pursuit.policies import CellChoice
from epviewer.pursuit.settings import (
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import SCENES_PER_STEP, Belief
from epviewer.records.table import KnownTable

# Given no budget, `ep` by information stops at the first of these two.
MAX_QUESTIONS = 48
MIN_GAIN = 1.3  # bits a step: what its two questions cost in time is taken to be worth this much
MIN_OBJECT_PIXELS = 24  # at the photo's own size: no question is spent on an object that has fewer


def create_default_pursuit(
    model: DefaultModel,
    answerer: Answerer,
    frame: Frame,
    settings: PursuitSettings,
    sampler_settings: ObjectSamplerSettings | None = None,
    known: KnownTable | None = None,
    evidence: PhotoEvidence | None = None,
) -> Pursuit[DefaultPosterior]:
    """A pursuit of one photo by the default recipe, with answers from any source.

    With no `evidence`, it has only their boxes.
    """
    sampler_settings = sampler_settings or ObjectSamplerSettings()
    reasoner = DefaultReasoner(model, frame, settings, sampler_settings, known, evidence)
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


class DefaultReasoner:
    """The default recipe's `loop.Reasoner`, which documents the methods."""

    def __init__(
        self,
        model: DefaultModel,
        frame: Frame,
        settings: PursuitSettings,
        sampler_settings: ObjectSamplerSettings,
        known: KnownTable | None,
        evidence: PhotoEvidence | None = None,
    ) -> None:
        self.rule = settings.resolve_rule(Recipe.DEFAULT)
        self._priors = model.priors
        self._category_models = model.category_models
        self._frame = frame
        self._sampler_settings = sampler_settings
        self._known_table = known
        self._evidence = evidence
        self._updater = PosteriorUpdater(model, frame, settings, sampler_settings, known, evidence)
        self._patch_regions = build_patch_regions(frame)
        min_side = min(MIN_OBJECT_PIXELS / frame.long_side, annocells.SIDES.min())
        # Cached, since the choice of questions and a viewer both ask for those of the latest step.
        self._information_terms = lru_cache(1)(
            lambda posterior: DefaultPosterior.information_terms(
                posterior, model.category_models, min_side
            )
        )
        self._all_objects = lru_cache(1)(self._describe_objects)

    def _describe_objects(self, posterior: DefaultPosterior) -> Detections:
        odds = self._updater.explain_scores(posterior)
        objects = readout.describe_objects(posterior, odds, self._frame)
        return objects if self._updater.has_outlines else replace(objects, outlines=None)

    @property
    def segmenter_seconds(self) -> float:
        return self._evidence.segmenter_seconds if self._evidence else 0.0

    def start(self, rng: np.random.Generator) -> tuple[DefaultPosterior, float]:
        return self._updater.update(None, empty_answers(len(self._category_models)), rng), 0.0

    def update(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        return self._updater.update(posterior, answers, rng)

    def summarise(
        self, posterior: DefaultPosterior, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        marginals = posterior.annoint_marginals(len(self._category_models))
        table_sides = [math.sqrt(view.shape.area) for view in posterior.views]
        belief = Belief(
            table=posterior.table.table if posterior.table else None,
            marginals=marginals.astype(np.float32),
            entropies=entropy_bits(marginals).astype(np.float32),
            scenes=readout.sample_scenes(posterior, self._priors.categories, SCENES_PER_STEP, rng),
            is_table_stored=self._known_table is not None,
            table_side=float(np.median(table_sides)) if table_sides else 0.0,
            effective_particles=self._sampler_settings.chains,
        )
        detections = self._all_objects(posterior)
        return belief, detections.above_threshold(readout.MIN_DETECTION_SCORE)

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
            all_objects=self._all_objects(posterior),
        )
