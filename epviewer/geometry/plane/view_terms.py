"""The prior on how a table is photographed, for photos without marked corners."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.model import TILT_X, TILT_Y, VIEW
from epviewer.geometry.plane.terms import GaussianTerm, MixtureTerm, Term, peak_density

USUAL_HEIGHT = 0.55  # metres above the table: between the eyes of one who sits and one who stands
HEIGHT_SPREAD = 0.4  # of its logarithm
OBLIQUE_PITCH = np.radians(33)
OBLIQUE_PITCH_SPREAD = np.radians(19)
OVERHEAD_SPREAD = np.radians(4)
CANTED_SPREAD = np.radians(12)  # sideways, of a photo that is askew on purpose
LEVEL_SHARE = 0.76
CANTED_SHARE = 0.14
OVERHEAD_SHARE = 0.1

_LEVEL_SPREAD_FACTOR = 0.4  # on the camera prior's, which covers the canted photos too
_MIN_DEPRESSION = 0.06  # the sine of the angle below the horizon, of a table's far edge
_DEPRESSION_SPREAD = 0.02


def tilt_term(roll_spread: float) -> Term:
    """A photo looks down at a slant, held level or not, or else from straight above.

    A circle looks the same on two planes, and this decides between them.
    """
    pitches = np.array([[OBLIQUE_PITCH], [OBLIQUE_PITCH], [np.pi / 2]])
    pitch_spreads = np.array([[OBLIQUE_PITCH_SPREAD], [OBLIQUE_PITCH_SPREAD], [OVERHEAD_SPREAD]])
    level_spread = _LEVEL_SPREAD_FACTOR * roll_spread
    lean_spreads = np.array([[level_spread], [CANTED_SPREAD], [OVERHEAD_SPREAD]])

    def errors(parameters: Floats) -> Floats:
        across, along = model.plane_normal(parameters[..., None, :])
        pitch_errors = (np.arctan2(along, across.imag) - pitches) / pitch_spreads
        return np.stack([pitch_errors, across.real / lean_spreads], axis=-3)

    return MixtureTerm(
        columns=(TILT_X, TILT_Y),
        errors=errors,
        peaks=peak_density(pitch_spreads, lean_spreads),
        mixes=np.array([[[LEVEL_SHARE], [CANTED_SHARE], [OVERHEAD_SHARE]]]) * (1 - 1e-4),
        weights=np.ones(1),
    )


def horizon_term(points: Floats) -> Term:
    """These image points are on the table, so they lie some way below the horizon."""

    def errors(parameters: Floats) -> Floats:
        rays = model.rays_through(parameters, points)
        depressions = model.descents(parameters, rays) / np.hypot(1, np.abs(rays))
        shortfall = np.maximum(_MIN_DEPRESSION - depressions.min(axis=-1, keepdims=True), 0)
        return np.asarray(shortfall / _DEPRESSION_SPREAD)

    return GaussianTerm(VIEW, errors)
