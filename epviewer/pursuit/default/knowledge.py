"""What the default recipe knows after a step, and what follows for every annocell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.inference.samples import holding_totals
from epviewer.inference.sightings import information
from epviewer.inference.sightings.answer_model import REAL, Kind
from epviewer.inference.sightings.information import Prospects
from epviewer.inference.state import CATEGORY, X0
from epviewer.inference.things.posterior import Posterior
from epviewer.inference.things.state import Seen
from epviewer.inference.things.summary import Summary
from epviewer.inference.things.views import view_counts, views_in

FULLNESS_DOUBT = 3.0  # objects' worth of belief that a table is as full as most
LEAST_REAL = 0.02  # below this chance a thing is not worth a question


@dataclass(frozen=True, eq=False)
class Unsighted:
    """Objects drawn from the prior, sample after sample, which stand for those not yet sighted."""

    categories: Ints
    boxes: Floats
    expected: Floats  # the number of real objects that each stands for, by clarity


@dataclass(frozen=True, eq=False)
class Stakes:
    """What further answers could tell. Each category has a part for each of three motives."""

    bits: Floats  # as in `Prospects`
    boxes: Floats
    parts: Ints

    def prospects(self, windows: Floats) -> Prospects:
        return Prospects(self.bits, views_in(windows, self.boxes))


@dataclass(frozen=True, eq=False)
class Knowledge:
    seen: Seen
    posterior: Posterior
    things: Summary
    unsighted: Unsighted
    vouched: Bools  # the sightings that are a certain answer's, of whole objects

    def held(self, category_count: int, samples: slice = slice(None)) -> Floats:
        """The number of objects of each category that each annocell is expected to hold."""
        things, unsighted, count = self.things, self.unsighted, len(self.posterior.samples)
        own = np.arange(len(unsighted.boxes)).reshape(count, -1)[samples]
        drawn = unsighted.expected[own.ravel()].sum(axis=1) * (count / len(own))
        rates = np.append(-np.log1p(-things.real[:, samples].mean(axis=1)), drawn)
        categories = np.append(things.categories, unsighted.categories[own])
        by_category = rates[:, None] * (categories[:, None] == np.arange(category_count))
        return holding_totals(np.vstack([things.boxes, unsighted.boxes[own.ravel()]]), by_category)

    def marginals(self, category_count: int) -> Floats:
        """Each annocell's distribution over annoints."""
        held = self.held(category_count)
        absent, bits = np.exp(-held)[:, None], annocells.annoint_bits(category_count)
        return np.asarray(np.where(bits, 1 - absent, absent).prod(axis=-1))

    def stakes(self, kinds: Sequence[Kind], least_side: float) -> Stakes:
        """An object that is smaller than `least_side` is of no interest."""
        things, unsighted, seen = self.things, self.unsighted, self.seen
        clarities = things.clarities.copy()
        clarities[:, 0] += 1 - clarities.sum(axis=1)  # to be absent is to be all but invisible
        open_things = (clarities @ REAL >= LEAST_REAL) & (
            boxes.longest_side(things.boxes) >= least_side
        )
        open_draws = boxes.longest_side(unsighted.boxes) >= least_side
        past_views = views_in(seen.windows, things.boxes)[:, seen.rows]
        bits, found = [], []
        for category, kind in enumerate(kinds):
            own = open_things & (things.categories == category)
            precisions = things.claims[own] * information.view_precisions(kind)[past_views[own]]
            bits.append(information.verdict_bits(kind, clarities[own].clip(0)))
            bits.append(information.box_bits(kind, clarities[own], precisions.sum(axis=1)))
            drawn = open_draws & (unsighted.categories == category)
            bits.append(information.discovery_bits(kind, unsighted.expected[drawn]))
            found += [things.boxes[own], things.boxes[own], unsighted.boxes[drawn]]
        parts = np.repeat(np.arange(len(bits)), list(map(len, bits)))
        return Stakes(np.concatenate(bits), np.vstack(found), parts)


def unsighted_in(
    posterior: Posterior, things: Summary, windows: Floats, kinds: Sequence[Kind]
) -> Unsighted:
    """Each is thinned by its chance of having been missed in all the `windows`."""
    drawn = np.vstack([sample.drawn for sample in posterior.samples])
    categories, found = drawn[:, CATEGORY].astype(int), np.ascontiguousarray(drawn[:, X0:])
    priors = np.array([k.per_photo * k.emission.clarity_prior * REAL for k in kinds])
    before = priors[categories] * len(kinds) / len(drawn) * (boxes.area(found) > 0)[:, None]
    looks = view_counts(windows, found)
    log_missed = np.log([kind.emission.missed for kind in kinds])[categories]
    after = before * np.exp(np.einsum("dv,dvz->dz", looks, log_missed))
    # Where more were found than the prior expected, more are still to be found.
    fullness = things.real.mean(axis=1).sum() + FULLNESS_DOUBT
    fullness /= before.sum() - after.sum() + FULLNESS_DOUBT
    return Unsighted(categories, found, fullness * after)
