"""How an object is sighted.

An object is whatever a detector may take for one. Its objectness is the log odds that it is real.
Objectness is the same in every answer, so repeated answers settle how much a vase resembles a
glass, and never make it certain to be one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, softmax

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.visibility import SIZE_BIN_COUNT, VISIBILITY_COUNT
from epviewer.inference.sightings.answerer import MIN_SIGHTING_SCORE
from epviewer.util.bounds import Positive
from epviewer.util.stored_names import stored_as

OBJECTNESS_GRID = np.linspace(-5, 4.5, 16)
REAL_PROBABILITIES = expit(OBJECTNESS_GRID)
OBJECTNESS_KNOTS = np.linspace(OBJECTNESS_GRID[0], OBJECTNESS_GRID[-1], 5)
# For planning, a sighting's outcome is the range of scores that it falls in. These are log odds.
OUTCOME_EDGES = logit(np.array([MIN_SIGHTING_SCORE, 0.1, 0.3, 0.6, 0.85]))
REFERENCE_PIXELS = 128  # the longest side of a box of middling size, at the detector's input

PerSizeBin = tuple[float, float, float, float, float, float]
_IS_CUT, _SIZE_BINS = np.divmod(np.arange(VISIBILITY_COUNT - 1), SIZE_BIN_COUNT)


@stored_as(
    "Emission",
    prior_log_weights="prior",
    sighting_log_odds="noticed",
    sighting_slope="noticed_slope",
    sighting_cut_offset="noticed_cut",
    score_mean="mean",
    score_slope="mean_slope",
    score_cut_offsets="mean_cut",
    score_log_spread="log_spread",
)
@dataclass(frozen=True)
class EmissionModel:
    """A visible object is missed, or else gets a score whose log odds are logistic."""

    prior_log_weights: tuple[float, float, float, float, float]  # at `OBJECTNESS_KNOTS`
    sighting_log_odds: PerSizeBin  # of being sighted, at objectness 0
    sighting_slope: float  # with objectness
    sighting_cut_offset: float
    score_mean: PerSizeBin  # of a score's log odds, at objectness 0
    score_slope: float
    score_cut_offsets: tuple[float, float]  # what a cut adds to the mean and to its slope
    score_log_spread: tuple[float, float]  # whole, cut

    @cached_property
    def objectness_prior(self) -> Floats:
        """The probability of each value of `OBJECTNESS_GRID`."""
        return np.asarray(
            softmax(np.interp(OBJECTNESS_GRID, OBJECTNESS_KNOTS, self.prior_log_weights))
        )

    @cached_property
    def _by_visibility(self) -> tuple[Floats, Floats, Floats]:
        """The probability of a sighting, and its score's mean and spread.

        Each has shape (visibilities, objectness).
        """
        cut = _IS_CUT[:, None]
        log_odds = np.array(self.sighting_log_odds)[_SIZE_BINS, None]
        log_odds = log_odds + self.sighting_cut_offset * cut
        p_sighted = expit(log_odds + self.sighting_slope * OBJECTNESS_GRID)
        mean = np.array(self.score_mean)[_SIZE_BINS, None] + self.score_cut_offsets[0] * cut
        mean = mean + (self.score_slope + self.score_cut_offsets[1] * cut) * OBJECTNESS_GRID
        spread = np.broadcast_to(np.exp(self.score_log_spread)[cut], mean.shape)
        not_visible = np.zeros((1, len(OBJECTNESS_GRID)))
        return (
            np.vstack([p_sighted, not_visible]),
            np.vstack([mean, not_visible]),
            np.vstack([spread, not_visible + 1]),
        )

    @cached_property
    def outcome_probabilities(self) -> Floats:
        """The probability of no sighting, then of one in each range of scores.

        The shape is (visibilities, objectness, outcomes).
        """
        p_sighted, mean, spread = (part[..., None] for part in self._by_visibility)
        above = p_sighted * expit((mean - OUTCOME_EDGES) / spread)
        return np.asarray(-np.diff(above, prepend=1, append=0))

    @property
    def miss_probabilities(self) -> Floats:
        """The probability of no sighting, shape (visibilities, objectness)."""
        return self.outcome_probabilities[..., 0]

    def score_density(self, scores: Floats, visibilities: Ints) -> Floats:
        """The density of a sighting with a score's log odds, by objectness along a new last axis.

        The arguments broadcast.
        """
        p_sighted, mean, spread = (part[visibilities] for part in self._by_visibility)
        above = expit((mean - logit(scores)[..., None]) / spread)
        return np.asarray(p_sighted * above * (1 - above) / spread + 1e-12)


@stored_as(
    "Kind",
    emission="emission",
    box_error_weights="box_error",
    objects_per_photo="per_photo",
    log_size="log_size",
    log_aspect="log_aspect",
)
@dataclass(frozen=True)
class CategoryModel:
    """All that is fitted about the objects of one category."""

    emission: EmissionModel
    box_error_weights: tuple[float, float, float, float]  # weights of `box_error_features`
    objects_per_photo: Positive  # objects, real or not
    log_size: tuple[float, Positive]  # of a box, wherever it is: mean and deviation
    log_aspect: tuple[float, Positive]


def box_error_features(scores: Floats, pixels: Floats, cut: Floats) -> Floats:
    """What the log error of a sighted edge depends on, shape (sightings, 4).

    The error is a fraction of the box's side. `pixels` is its longest side at the detector's input.
    """
    size = np.log(pixels / REFERENCE_PIXELS).clip(-2.5, 2)
    return np.column_stack([np.ones(len(scores)), logit(scores), size, cut])
