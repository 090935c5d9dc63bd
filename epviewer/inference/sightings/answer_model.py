"""How a thing is sighted.

A thing is whatever a detector may take for an object. Its clarity is the log odds that it really
is one. Clarity is the same at every look, so repeated looks settle how much a vase resembles a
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
OUTCOME_EDGES = logit(
    np.array([MIN_SIGHTING_SCORE, 0.1, 0.3, 0.6, 0.85])
)  # of a score, for planning

PerSizeBin = tuple[float, float, float, float, float, float]
_CUT, _SIZES = np.divmod(np.arange(VISIBILITY_COUNT - 1), SIZE_BIN_COUNT)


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
    """A thing in view is overlooked, or else gets a score whose log odds are logistic."""

    prior_log_weights: tuple[
        float, float, float, float, float
    ]  # log weights of the clarities at `OBJECTNESS_KNOTS`
    sighting_log_odds: PerSizeBin  # log odds, at clarity 0
    sighting_slope: float  # with clarity
    sighting_cut_offset: float
    score_mean: PerSizeBin
    score_slope: float
    score_cut_offsets: tuple[float, float]  # what a cut adds to the mean and to its slope
    score_log_spread: tuple[float, float]  # whole, cut

    @cached_property
    def objectness_prior(self) -> Floats:
        return np.asarray(
            softmax(np.interp(OBJECTNESS_GRID, OBJECTNESS_KNOTS, self.prior_log_weights))
        )

    @cached_property
    def _by_view(self) -> tuple[Floats, Floats, Floats]:
        """The chance of being noticed, the mean and the spread, by view and clarity."""
        cut = _CUT[:, None]
        noticed = np.array(self.sighting_log_odds)[_SIZES, None] + self.sighting_cut_offset * cut
        mean = np.array(self.score_mean)[_SIZES, None] + self.score_cut_offsets[0] * cut
        mean = mean + (self.score_slope + self.score_cut_offsets[1] * cut) * OBJECTNESS_GRID
        spread = np.broadcast_to(np.exp(self.score_log_spread)[cut], mean.shape)
        out_of_view = np.zeros((1, len(OBJECTNESS_GRID)))
        return (
            np.vstack([expit(noticed + self.sighting_slope * OBJECTNESS_GRID), out_of_view]),
            np.vstack([mean, out_of_view]),
            np.vstack([spread, out_of_view + 1]),
        )

    @cached_property
    def outcome_probabilities(self) -> Floats:
        """Shape (views, clarities, outcomes): no sighting, then one in each range of scores."""
        noticed, mean, spread = (part[..., None] for part in self._by_view)
        above = noticed * expit((mean - OUTCOME_EDGES) / spread)
        return np.asarray(-np.diff(above, prepend=1, append=0))

    @property
    def miss_probabilities(self) -> Floats:
        return self.outcome_probabilities[..., 0]

    def score_density(self, scores: Floats, views: Ints) -> Floats:
        """Of a sighting's log odds, by clarity. The arguments broadcast."""
        noticed, mean, spread = (part[views] for part in self._by_view)
        above = expit((mean - logit(scores)[..., None]) / spread)
        return np.asarray(noticed * above * (1 - above) / spread + 1e-12)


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
    """All that is fitted about the things of one category."""

    emission: EmissionModel
    box_error_weights: tuple[float, float, float, float]  # weights of `box_error_features`
    objects_per_photo: Positive  # things, real or not
    log_size: tuple[float, Positive]  # of a box, wherever it is: mean and deviation
    log_aspect: tuple[float, Positive]


def box_error_features(scores: Floats, pixels: Floats, cut: Floats) -> Floats:
    """What the logarithm of a sighted edge's error, as a share of the box's side, depends on."""
    size = np.log(pixels / 128).clip(-2.5, 2)
    return np.column_stack([np.ones(len(scores)), logit(scores), size, cut])
