"""The default recipe's posterior after a step, and what follows from it for every annocell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.kernels.containing_cells import sum_by_containing_cell
from epviewer.inference.kernels.state import CATEGORY, X0
from epviewer.inference.objects.posterior import ObjectPosterior, ObjectSample
from epviewer.inference.objects.state import POSE_IS_ROUND, POSE_LENGTH, POSE_WIDTH, Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import classify_visibilities, count_visibilities
from epviewer.inference.sightings import information
from epviewer.inference.sightings.answer_model import REAL_PROBABILITIES, CategoryModel
from epviewer.inference.sightings.information import CellInformation

FULLNESS_PSEUDO_COUNT = 3.0  # objects' worth of belief that a table is as full as most
MIN_REAL_PROBABILITY = 0.02  # below this an object is not worth a question
TERMS_PER_CATEGORY = 3  # of information: existence, localisation and discovery, in that order


@dataclass(frozen=True, eq=False)
class UnsightedObjects:
    """Objects drawn from the prior, sample after sample, which stand for those not yet sighted."""

    categories: Ints  # (draws,)
    boxes: Floats  # (draws, 4), in the unit square
    expected_counts: Floats  # (draws, objectness levels): the real objects that each stands for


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
    """The chains, with what they say of the sighted objects and of those not yet sighted."""

    observations: Observations
    chains: ObjectPosterior
    objects: ObjectSummary
    unsighted: UnsightedObjects
    certain_sightings: Bools  # the sightings that are a certain answer's, of whole objects

    def expected_cell_counts(self, category_count: int, samples: slice = slice(None)) -> Floats:
        """How many objects each annocell is expected to contain, shape (cells, categories).

        The counts are Poisson rates, so a sighted object adds the rate that gives its probability.
        Only the given `samples` are used.
        """
        objects = self.objects
        unsighted = self.unsighted
        sample_count = len(self.chains.samples)
        draws_by_sample = np.arange(len(unsighted.boxes)).reshape(sample_count, -1)[samples]
        draws = draws_by_sample.ravel()
        scale_up = sample_count / len(draws_by_sample)

        sighted_rates = -np.log1p(-objects.p_real[:, samples].mean(axis=1))
        unsighted_rates = unsighted.expected_counts[draws].sum(axis=1) * scale_up
        rates = np.append(sighted_rates, unsighted_rates)
        categories = np.append(objects.categories, unsighted.categories[draws])
        by_category = rates[:, None] * (categories[:, None] == np.arange(category_count))
        all_boxes = np.vstack([objects.boxes, unsighted.boxes[draws]])
        return sum_by_containing_cell(all_boxes, by_category)

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints, shape (cells, 2**categories)."""
        p_absent = np.exp(-self.expected_cell_counts(category_count))[:, None]
        is_present = annocells.annoint_bits(category_count)
        return np.asarray(np.where(is_present, 1 - p_absent, p_absent).prod(axis=-1))

    def information_terms(
        self, category_models: Sequence[CategoryModel], min_side: float
    ) -> InformationTerms:
        """What further answers could tell of each object, sighted or not.

        An object whose box is smaller than `min_side`, in the unit square, is of no interest.
        """
        objects = self.objects
        unsighted = self.unsighted
        observations = self.observations
        objectness = objects.objectness.copy()
        objectness[:, 0] += 1 - objectness.sum(axis=1)  # to be absent is to be all but invisible
        may_be_real = objectness @ REAL_PROBABILITIES >= MIN_REAL_PROBABILITY
        object_matters = may_be_real & (boxes.longest_side(objects.boxes) >= min_side)
        draw_matters = boxes.longest_side(unsighted.boxes) >= min_side
        by_answer = classify_visibilities(observations.patch_regions, objects.boxes)
        sighting_visibilities = by_answer[:, observations.answer_indices]

        term_bits = []
        term_boxes = []
        for category, model in enumerate(category_models):
            sighted = object_matters & (objects.categories == category)
            term_bits.append(information.existence_bits(model, objectness[sighted].clip(0)))
            term_boxes.append(objects.boxes[sighted])

            sighting_precisions = information.box_precisions(model)[sighting_visibilities[sighted]]
            precisions = (objects.sighting_shares[sighted] * sighting_precisions).sum(axis=1)
            term_bits.append(information.localisation_bits(model, objectness[sighted], precisions))
            term_boxes.append(objects.boxes[sighted])

            drawn = draw_matters & (unsighted.categories == category)
            term_bits.append(information.discovery_bits(model, unsighted.expected_counts[drawn]))
            term_boxes.append(unsighted.boxes[drawn])
        return InformationTerms(
            bits=np.concatenate(term_bits),
            boxes=np.vstack(term_boxes),
            term_indices=np.repeat(np.arange(len(term_bits)), [len(bits) for bits in term_bits]),
        )


def estimate_unsighted(
    chains: ObjectPosterior,
    objects: ObjectSummary,
    patch_regions: Floats,
    category_models: Sequence[CategoryModel],
) -> UnsightedObjects:
    """The real objects that may still be there, though no answer has sighted them.

    Each draw from the prior is thinned by its probability of being missed in all `patch_regions`.
    """
    draws = np.vstack([sample.prior_objects for sample in chains.samples])
    categories = draws[:, CATEGORY].astype(int)
    drawn_boxes = np.ascontiguousarray(draws[:, X0:])
    is_in_photo = boxes.area(drawn_boxes) > 0
    real_per_photo = np.array(
        [
            model.objects_per_photo * model.emission.objectness_prior * REAL_PROBABILITIES
            for model in category_models
        ]
    )
    prior_counts = (
        real_per_photo[categories] * len(category_models) / len(draws) * is_in_photo[:, None]
    )

    patch_counts = count_visibilities(patch_regions, drawn_boxes)
    log_missed = np.log([model.emission.miss_probabilities for model in category_models])
    # d: a draw, v: a visibility, z: a level of objectness
    log_always_missed = np.einsum("dv,dvz->dz", patch_counts, log_missed[categories])
    missed_counts = prior_counts * np.exp(log_always_missed)

    # Where more were sighted than the prior expected, more are still to be sighted.
    sighted_count = objects.p_real.mean(axis=1).sum()
    expected_count = prior_counts.sum() - missed_counts.sum()
    fullness = (sighted_count + FULLNESS_PSEUDO_COUNT) / (expected_count + FULLNESS_PSEUDO_COUNT)
    return UnsightedObjects(categories, drawn_boxes, expected_counts=fullness * missed_counts)


def sample_table_shape(sample: ObjectSample) -> TableShape:
    """The size and roundness that the table has in a sample."""
    length, width, is_round = sample.pose[[POSE_LENGTH, POSE_WIDTH, POSE_IS_ROUND]].tolist()
    return TableShape(length, width, bool(is_round))
