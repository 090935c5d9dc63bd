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
from epviewer.inference.sightings.answering import LEAST_SCORE
from epviewer.inference.things.views import SIZE_COUNT, VIEW_COUNT
from epviewer.scene.bounds import Positive
from epviewer.scene.stored_names import stored_as

CLARITIES = np.linspace(-5, 4.5, 16)
REAL = expit(CLARITIES)
KNOTS = np.linspace(CLARITIES[0], CLARITIES[-1], 5)
OUTCOME_EDGES = logit(np.array([LEAST_SCORE, 0.1, 0.3, 0.6, 0.85]))  # of a score, for planning

BySize = tuple[float, float, float, float, float, float]
_CUT, _SIZES = np.divmod(np.arange(VIEW_COUNT - 1), SIZE_COUNT)


@stored_as(
    "Emission",
    prior="prior",
    noticed="noticed",
    noticed_slope="noticed_slope",
    noticed_cut="noticed_cut",
    mean="mean",
    mean_slope="mean_slope",
    mean_cut="mean_cut",
    log_spread="log_spread",
)
@dataclass(frozen=True)
class Emission:
    """A thing in view is overlooked, or else gets a score whose log odds are logistic."""

    prior: tuple[float, float, float, float, float]  # log weights of the clarities at `KNOTS`
    noticed: BySize  # log odds, at clarity 0
    noticed_slope: float  # with clarity
    noticed_cut: float
    mean: BySize
    mean_slope: float
    mean_cut: tuple[float, float]  # what a cut adds to the mean and to its slope
    log_spread: tuple[float, float]  # whole, cut

    @cached_property
    def clarity_prior(self) -> Floats:
        return np.asarray(softmax(np.interp(CLARITIES, KNOTS, self.prior)))

    @cached_property
    def _by_view(self) -> tuple[Floats, Floats, Floats]:
        """The chance of being noticed, the mean and the spread, by view and clarity."""
        cut = _CUT[:, None]
        noticed = np.array(self.noticed)[_SIZES, None] + self.noticed_cut * cut
        mean = np.array(self.mean)[_SIZES, None] + self.mean_cut[0] * cut
        mean = mean + (self.mean_slope + self.mean_cut[1] * cut) * CLARITIES
        spread = np.broadcast_to(np.exp(self.log_spread)[cut], mean.shape)
        out_of_view = np.zeros((1, len(CLARITIES)))
        return (
            np.vstack([expit(noticed + self.noticed_slope * CLARITIES), out_of_view]),
            np.vstack([mean, out_of_view]),
            np.vstack([spread, out_of_view + 1]),
        )

    @cached_property
    def outcomes(self) -> Floats:
        """Shape (views, clarities, outcomes): no sighting, then one in each range of scores."""
        noticed, mean, spread = (part[..., None] for part in self._by_view)
        above = noticed * expit((mean - OUTCOME_EDGES) / spread)
        return np.asarray(-np.diff(above, prepend=1, append=0))

    @property
    def missed(self) -> Floats:
        return self.outcomes[..., 0]

    def density(self, scores: Floats, views: Ints) -> Floats:
        """Of a sighting's log odds, by clarity. The arguments broadcast."""
        noticed, mean, spread = (part[views] for part in self._by_view)
        above = expit((mean - logit(scores)[..., None]) / spread)
        return np.asarray(noticed * above * (1 - above) / spread + 1e-12)


@stored_as(
    "Kind",
    emission="emission",
    box_error="box_error",
    per_photo="per_photo",
    log_size="log_size",
    log_aspect="log_aspect",
)
@dataclass(frozen=True)
class Kind:
    """All that is fitted about the things of one category."""

    emission: Emission
    box_error: tuple[float, float, float, float]  # weights of `error_features`
    per_photo: Positive  # things, real or not
    log_size: tuple[float, Positive]  # of a box, wherever it is: mean and deviation
    log_aspect: tuple[float, Positive]


def error_features(scores: Floats, pixels: Floats, cut: Floats) -> Floats:
    """What the logarithm of a sighted edge's error, as a share of the box's side, depends on."""
    size = np.log(pixels / 128).clip(-2.5, 2)
    return np.column_stack([np.ones(len(scores)), logit(scores), size, cut])
