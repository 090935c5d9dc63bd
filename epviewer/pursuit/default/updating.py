"""From all the answers so far to the default recipe's posterior, stage by stage.

1. Chains group the sightings into objects.
2. Those that may be real are outlined.
3. The likely ones, with the photo's lines and masks, give the table and the camera.
4. Which objects are real follows from their sightings, outlines, places and rivals.
5. What is still unsighted follows from the table and the answers.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.box_prior import box_densities
from epviewer.inference.objects.posterior import (
    ObjectPosterior,
    ObjectSamplerSettings,
    advance_chains,
    empty_chain_states,
)
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import summarise_samples
from epviewer.inference.objects.visibility import build_patch_regions
from epviewer.inference.scene.annoints import draw_boxes
from epviewer.inference.scene.context import AttributedGraph, weigh_places
from epviewer.inference.scene.placing import CategorySizes, place_boxes
from epviewer.inference.scene.presence import Presence, sample_presence
from epviewer.inference.scene.unsighted import (
    UnsightedObjects,
    draw_prior_objects,
    thin_by_answers,
)
from epviewer.inference.scene.views import TableView, draw_prior_views
from epviewer.inference.sightings.fragments import find_fragments
from epviewer.inference.sightings.sampler_inputs import build_object_constants, build_observations
from epviewer.pursuit.default import certain_answers, held_scores
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.outlining import ObjectOutliner
from epviewer.pursuit.default.photo_evidence import PhotoEvidence
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.pursuit.default.score_terms import explain_scores
from epviewer.pursuit.default.sighted_objects import SightedObjects
from epviewer.pursuit.default.table_estimate import VIEW_COUNT, TableEstimator
from epviewer.pursuit.settings import PriorKind, PursuitSettings, Recipe
from epviewer.records.answers import Answers
from epviewer.records.detections import ScoreTerms
from epviewer.records.table import KnownTable

MIN_OBJECT_PROBABILITY = 0.004  # by its sightings: a fainter object is left out of the scene


class PosteriorUpdater:
    """Works out one pursuit's posteriors. It keeps the outlines and tops that it has found."""

    def __init__(
        self,
        model: DefaultModel,
        frame: Frame,
        settings: PursuitSettings,
        sampler_settings: ObjectSamplerSettings,
        known: KnownTable | None,
        evidence: PhotoEvidence | None,
    ) -> None:
        priors = model.priors
        self._model = model
        self._frame = frame
        self._score_weights = np.array(model.score_weights)
        self._sampler_settings = sampler_settings
        self._constants = build_object_constants(model.category_models, frame.photo_box)
        self._patch_regions = build_patch_regions(frame)
        self._graph = None
        if settings.resolve_prior(Recipe.DEFAULT) is PriorKind.GAG:
            self._graph = AttributedGraph(priors.graph, priors.categories)

        exif_focal = evidence.photo.focal if evidence else None
        if settings.boxes_only:
            evidence = None
        self.has_outlines = evidence is not None
        self._outliner = ObjectOutliner(evidence, priors.categories) if evidence else None
        self._table_estimator = TableEstimator(priors, frame, evidence, known, exif_focal)

    def update(
        self, earlier: DefaultPosterior | None, answers: Answers, rng: np.random.Generator
    ) -> DefaultPosterior:
        """The posterior under all the `answers`. The chains go on from the `earlier` one."""
        model = self._model
        observations = build_observations(
            answers, self._patch_regions, model.category_models, self._constants
        )
        if earlier:
            chain_states = earlier.chains.chain_states
        else:
            chain_states = empty_chain_states(self._constants, self._sampler_settings.chains)
        chains = advance_chains(
            self._constants, observations, chain_states, self._sampler_settings, rng
        )

        objects = self._gather_objects(chains, observations, answers)
        p_unplaced = self._probabilities_without_places(objects, rng)
        if self._outliner:
            objects = self._outliner.outline(objects, p_unplaced)
        known = certain_answers.rule_out_objects(objects.summary, objects.known, answers)
        objects = replace(objects, known=known)
        if self._outliner or answers.is_certain.any():
            p_unplaced = self._probabilities_without_places(objects, rng)

        earlier_table = earlier.table if earlier else None
        table = self._table_estimator.estimate(answers, objects, p_unplaced, earlier_table, rng)
        views = table.views if table else []
        if not table and len(answers.cells) == 0:
            views = draw_prior_views(model.priors, self._constants.photo_box, VIEW_COUNT, rng)

        summary = objects.summary
        sizes = CategorySizes.of(model.priors.categories, summary.categories)
        placements = [place_boxes(view, sizes, summary.boxes, objects.leans) for view in views]
        densities = box_densities(self._constants, summary.categories, summary.boxes)
        places = weigh_places(
            views, placements, summary.categories, summary.p_real, densities, self._graph, rng
        )
        held = None
        if earlier:
            first_new = len(earlier.observations.patch_regions)
            held = held_scores.update_held(earlier.held, answers, first_new)
        presence, known, unheld_probabilities = held_scores.sample_presence_above(
            objects.presence_evidence(places.log_odds),
            held_scores.least_scores(summary, objects.known, held),
            self._score_weights,
            rng,
        )
        return DefaultPosterior(
            observations=observations,
            chains=chains,
            objects=replace(objects, known=known),
            box_draws=self._draw_boxes(summary.boxes, answers),
            held=held,
            unheld_probabilities=unheld_probabilities,
            table=table,
            views=views,
            placements=placements,
            places=places,
            presence=presence,
            unsighted=self._estimate_unsighted(views, answers, presence, rng),
        )

    def explain_scores(self, posterior: DefaultPosterior) -> ScoreTerms:
        """How the score of each of the posterior's objects adds up."""
        return explain_scores(posterior, self._constants, self._score_weights, self._frame)

    def _gather_objects(
        self, chains: ObjectPosterior, observations: Observations, answers: Answers
    ) -> SightedObjects:
        """The objects on which the chains' samples agree."""
        summary = summarise_samples(chains.samples, observations, self._constants.photo_box)
        summary = summary.select(~find_fragments(summary, observations))
        summary, known = certain_answers.settle_objects(summary, observations, answers)
        objects = SightedObjects.without_outlines(summary, observations, known)
        return objects.select(
            np.flatnonzero((summary.p_real >= MIN_OBJECT_PROBABILITY) | (known == 1))
        )

    def _probabilities_without_places(
        self, objects: SightedObjects, rng: np.random.Generator
    ) -> Floats:
        return sample_presence(objects.presence_evidence(), self._score_weights, rng).probabilities

    def _draw_boxes(self, object_boxes: Floats, answers: Answers) -> Floats:
        """A box that reaches into a certain answer's patch stays as the user saw it there."""
        certain_patches = self._patch_regions[answers.cells[answers.is_certain], :4]
        overlaps = boxes.iou(object_boxes[:, None], certain_patches)
        is_exact = overlaps.sum(axis=1) > 0
        return draw_boxes(object_boxes, is_exact, self._constants.photo_box)

    def _estimate_unsighted(
        self,
        views: list[TableView],
        answers: Answers,
        presence: Presence,
        rng: np.random.Generator,
    ) -> UnsightedObjects:
        model = self._model
        draws = draw_prior_objects(
            views, model.priors.categories, model.category_models, self._constants.photo_box, rng
        )
        patch_regions = self._patch_regions[answers.cells]
        sighted_count = float(presence.probabilities.sum())
        unsighted = thin_by_answers(draws, patch_regions, model.category_models, sighted_count)
        certain_regions = patch_regions[answers.is_certain]
        is_ruled_out = certain_answers.is_inside_any_patch(draws.boxes, certain_regions)
        unsighted.expected_counts[is_ruled_out] = 0
        return unsighted
