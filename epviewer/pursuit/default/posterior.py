"""The default recipe's posterior after a step, and what follows from it for every annocell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.posterior import ObjectPosterior
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.visibility import classify_visibilities
from epviewer.inference.scene.annoints import annoint_marginals
from epviewer.inference.scene.context import PlaceEvidence
from epviewer.inference.scene.placing import Placement
from epviewer.inference.scene.presence import Presence
from epviewer.inference.scene.unsighted import UnsightedObjects
from epviewer.inference.scene.views import TableView
from epviewer.inference.sightings import information
from epviewer.inference.sightings.answer_model import REAL_PROBABILITIES, CategoryModel
from epviewer.inference.sightings.information import CellInformation
from epviewer.pursuit.default.sighted_objects import SightedObjects
from epviewer.pursuit.default.table_estimate import TableEstimate
from epviewer.records.answers import Sightings

MIN_REAL_PROBABILITY = 0.02  # below this an object is not worth a question
TERMS_PER_CATEGORY = 3  # of information: existence, localisation and discovery, in that order


@dataclass(frozen=True, eq=False)
class InformationTerms:
    """What further answers could tell. There is a row for each object and each term it has."""

    bits: Floats  # (rows, visibilities, visibilities): of two answers that show it in those ways
    boxes: Floats  # (rows, 4), in the unit square
    term_indices: Ints  # (rows,): its category times `TERMS_PER_CATEGORY`, plus its term

    def for_cells(self, patch_regions: Floats) -> CellInformation:
        """What answers about the annocells with these patch regions could tell."""
        return CellInformation(self.bits, classify_visibilities(patch_regions, self.boxes))


@dataclass(frozen=True, eq=False)
class DefaultPosterior:
    """The one belief from which detections, annobits, scenes and questions all follow."""

    observations: Observations
    chains: ObjectPosterior  # which group the sightings into objects
    objects: SightedObjects
    box_draws: Floats  # (draws, objects, 4): where they may truly be
    held: Sightings | None  # the detections that may not fall: see `held_scores`
    unheld_probabilities: Floats  # (objects,): that each is real, had it been let fall
    table: TableEstimate | None
    views: Sequence[TableView]  # the table's or, before any answer, the prior's
    placements: Sequence[Placement]  # of the objects in each view
    places: PlaceEvidence
    presence: Presence
    unsighted: UnsightedObjects

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints, shape (cells, 2**categories)."""
        return annoint_marginals(
            self.box_draws,
            self.objects.summary.categories,
            self.presence.samples,
            self.unsighted.cell_counts(category_count),
        )

    def _objectness_by_reality(self) -> tuple[Floats, Floats]:
        """The `real` and `look_alike` of `information.existence_bits`.

        Given either, an object's objectness is as its sightings have it.
        """
        objectness = self.objects.summary.objectness.copy()
        objectness[:, 0] += 1 - objectness.sum(axis=1)  # to be absent is to be all but invisible
        real = objectness.clip(0) * REAL_PROBABILITIES
        look_alike = objectness.clip(0) - real
        p_real = self.presence.probabilities[:, None]
        return (
            p_real * real / real.sum(axis=1, keepdims=True),
            (1 - p_real) * look_alike / look_alike.sum(axis=1, keepdims=True),
        )

    def information_terms(
        self, category_models: Sequence[CategoryModel], min_side: float
    ) -> InformationTerms:
        """What further answers could tell of each object, sighted or not.

        An object whose box is smaller than `min_side`, in the unit square, is of no interest.
        """
        objects = self.objects.summary
        unsighted = self.unsighted
        draws = unsighted.draws
        observations = self.observations
        real, look_alike = self._objectness_by_reality()
        may_be_real = self.presence.probabilities >= MIN_REAL_PROBABILITY
        object_matters = may_be_real & (boxes.longest_side(objects.boxes) >= min_side)
        draw_matters = boxes.longest_side(draws.boxes) >= min_side
        by_answer = classify_visibilities(observations.patch_regions, objects.boxes)
        sighting_visibilities = by_answer[:, observations.answer_indices]

        term_bits = []
        term_boxes = []
        for category, model in enumerate(category_models):
            sighted = object_matters & (objects.categories == category)
            term_bits.append(information.existence_bits(model, real[sighted], look_alike[sighted]))
            term_boxes.append(objects.boxes[sighted])

            sighting_precisions = information.box_precisions(model)[sighting_visibilities[sighted]]
            precisions = (objects.sighting_shares[sighted] * sighting_precisions).sum(axis=1)
            term_bits.append(information.localisation_bits(model, real[sighted], precisions))
            term_boxes.append(objects.boxes[sighted])

            drawn = draw_matters & (draws.categories == category)
            term_bits.append(information.discovery_bits(model, unsighted.expected_counts[drawn]))
            term_boxes.append(draws.boxes[drawn])
        return InformationTerms(
            bits=np.concatenate(term_bits),
            boxes=np.vstack(term_boxes),
            term_indices=np.repeat(np.arange(len(term_bits)), [len(bits) for bits in term_bits]),
        )
