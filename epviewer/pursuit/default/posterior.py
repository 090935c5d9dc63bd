"""What the default recipe knows after a step, and what follows for every annocell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.mrf.samples import sum_by_containing_cell
from epviewer.inference.mrf.state import CATEGORY, X0
from epviewer.inference.objects.posterior import ObjectPosterior
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import classify_visibilities, count_visibilities
from epviewer.inference.sightings import information
from epviewer.inference.sightings.answer_model import REAL_PROBABILITIES, CategoryModel
from epviewer.inference.sightings.information import CellInformation

FULLNESS_PSEUDO_COUNT = 3.0  # objects' worth of belief that a table is as full as most
MIN_REAL_PROBABILITY = 0.02  # below this chance a thing is not worth a question


@dataclass(frozen=True, eq=False)
class UnsightedObjects:
    """Objects drawn from the prior, sample after sample, which stand for those not yet sighted."""

    categories: Ints
    boxes: Floats
    expected_counts: Floats  # the number of real objects that each stands for, by clarity


@dataclass(frozen=True, eq=False)
class InformationTerms:
    """What further answers could tell. Each category has a part for each of three motives."""

    bits: Floats  # as in `CellInformation`
    boxes: Floats
    term_indices: Ints

    def for_cells(self, windows: Floats) -> CellInformation:
        return CellInformation(self.bits, classify_visibilities(windows, self.boxes))


@dataclass(frozen=True, eq=False)
class DefaultPosterior:
    observations: Observations
    chains: ObjectPosterior
    objects: ObjectSummary
    unsighted: UnsightedObjects
    certain_sightings: Bools  # the sightings that are a certain answer's, of whole objects

    def expected_cell_counts(self, category_count: int, samples: slice = slice(None)) -> Floats:
        """The number of objects of each category that each annocell is expected to hold."""
        things = self.objects
        unsighted = self.unsighted
        count = len(self.chains.samples)
        own = np.arange(len(unsighted.boxes)).reshape(count, -1)[samples]
        drawn = unsighted.expected_counts[own.ravel()].sum(axis=1) * (count / len(own))
        rates = np.append(-np.log1p(-things.p_real[:, samples].mean(axis=1)), drawn)
        categories = np.append(things.categories, unsighted.categories[own])
        by_category = rates[:, None] * (categories[:, None] == np.arange(category_count))
        return sum_by_containing_cell(
            np.vstack([things.boxes, unsighted.boxes[own.ravel()]]), by_category
        )

    def annoint_marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints."""
        held = self.expected_cell_counts(category_count)
        absent = np.exp(-held)[:, None]
        bits = annocells.annoint_bits(category_count)
        return np.asarray(np.where(bits, 1 - absent, absent).prod(axis=-1))

    def information_terms(
        self, kinds: Sequence[CategoryModel], least_side: float
    ) -> InformationTerms:
        """An object that is smaller than `least_side` is of no interest."""
        things = self.objects
        unsighted = self.unsighted
        seen = self.observations
        clarities = things.objectness.copy()
        clarities[:, 0] += 1 - clarities.sum(axis=1)  # to be absent is to be all but invisible
        open_things = (clarities @ REAL_PROBABILITIES >= MIN_REAL_PROBABILITY) & (
            boxes.longest_side(things.boxes) >= least_side
        )
        open_draws = boxes.longest_side(unsighted.boxes) >= least_side
        past_views = classify_visibilities(seen.patch_regions, things.boxes)[:, seen.answer_indices]
        bits = []
        found = []
        for category, kind in enumerate(kinds):
            own = open_things & (things.categories == category)
            precisions = (
                things.sighting_shares[own] * information.box_precisions(kind)[past_views[own]]
            )
            bits.append(information.existence_bits(kind, clarities[own].clip(0)))
            bits.append(information.localisation_bits(kind, clarities[own], precisions.sum(axis=1)))
            drawn = open_draws & (unsighted.categories == category)
            bits.append(information.discovery_bits(kind, unsighted.expected_counts[drawn]))
            found += [things.boxes[own], things.boxes[own], unsighted.boxes[drawn]]
        parts = np.repeat(np.arange(len(bits)), list(map(len, bits)))
        return InformationTerms(np.concatenate(bits), np.vstack(found), parts)


def estimate_unsighted(
    posterior: ObjectPosterior,
    things: ObjectSummary,
    windows: Floats,
    kinds: Sequence[CategoryModel],
) -> UnsightedObjects:
    """Each is thinned by its chance of having been missed in all the `windows`."""
    drawn = np.vstack([sample.prior_objects for sample in posterior.samples])
    categories = drawn[:, CATEGORY].astype(int)
    found = np.ascontiguousarray(drawn[:, X0:])
    priors = np.array(
        [k.objects_per_photo * k.emission.objectness_prior * REAL_PROBABILITIES for k in kinds]
    )
    before = priors[categories] * len(kinds) / len(drawn) * (boxes.area(found) > 0)[:, None]
    looks = count_visibilities(windows, found)
    log_missed = np.log([kind.emission.miss_probabilities for kind in kinds])[categories]
    after = before * np.exp(np.einsum("dv,dvz->dz", looks, log_missed))
    # Where more were found than the prior expected, more are still to be found.
    fullness = things.p_real.mean(axis=1).sum() + FULLNESS_PSEUDO_COUNT
    fullness /= before.sum() - after.sum() + FULLNESS_PSEUDO_COUNT
    return UnsightedObjects(categories, found, fullness * after)
