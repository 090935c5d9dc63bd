"""The terms for what is usual: how a table is photographed, and how large it is."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane import model
from epviewer.geometry.plane.model import LOG_HEIGHT, TILT_X, TILT_Y, VIEW
from epviewer.geometry.plane.object_terms import STRAY_SIZE_DENSITY
from epviewer.geometry.plane.terms import MixtureTerm, Term, peak_density

USUAL_HEIGHT = 0.55  # metres above the table: between the eyes of one who sits and one who stands
OVERHEAD_HEIGHT = 0.95
HEIGHT_SPREAD = 0.38  # of its logarithm
OBLIQUE_PITCH = np.radians(33)
OBLIQUE_PITCH_SPREAD = np.radians(19)
OVERHEAD_SPREAD = np.radians(4)
CANTED_SPREAD = np.radians(12)  # sideways, of a photo that is askew on purpose
LEVEL_SHARE = 0.76
CANTED_SHARE = 0.14
OVERHEAD_SHARE = 0.0999  # which leaves a little for any other view
USUAL_SIDE = 1.1  # metres, of a square with the area of a table
SIDE_SPREAD = 0.3  # of its logarithm

_LEVEL_SPREAD_FACTOR = 0.4  # on the camera prior's, which covers the canted photos too
_WHOLE_TOP_CHANCE = 0.8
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
        mixes=np.array([[[LEVEL_SHARE], [CANTED_SHARE], [OVERHEAD_SHARE]]]),
        weights=np.ones(1),
    )


def height_term() -> Term:
    """The camera is held by a person. This gives a scale where nothing else does."""

    def errors(parameters: Floats) -> Floats:
        _, pitch_sine = model.plane_normal(parameters)
        steepness = pitch_sine**4  # which stays near 0 for ordinary slants
        expected = np.log(USUAL_HEIGHT) + steepness * np.log(OVERHEAD_HEIGHT / USUAL_HEIGHT)
        log_height = parameters[..., LOG_HEIGHT, None]
        return np.asarray((log_height - expected) / HEIGHT_SPREAD)[..., None, None]

    return MixtureTerm(
        columns=(TILT_X, TILT_Y, LOG_HEIGHT),
        errors=errors,
        peaks=peak_density(HEIGHT_SPREAD),
        mixes=np.ones((1, 1, 1)),
        weights=np.ones(1),
    )


def area_term(outline: Floats) -> Term:
    """The image points go round the whole of a top, which has the size of a table."""

    def errors(parameters: Floats) -> Floats:
        on_plane = model.image_to_plane(parameters, outline)
        area = np.abs((on_plane.conj() * np.roll(on_plane, 1, axis=-1)).imag.sum(axis=-1)) / 2
        log_side = np.log(area + model.MIN_LENGTH) / 2 + parameters[..., LOG_HEIGHT]
        return np.asarray((log_side - np.log(USUAL_SIDE)) / SIDE_SPREAD)[..., None, None, None]

    return MixtureTerm(
        columns=(*VIEW, LOG_HEIGHT),
        errors=errors,
        peaks=peak_density(SIDE_SPREAD) / STRAY_SIZE_DENSITY,
        mixes=np.full((1, 1, 1), _WHOLE_TOP_CHANCE),
        weights=np.ones(1),
    )


def horizon_term(outline: Floats, chance: float) -> Term:
    """With this chance the image points are all on the table, some way below the horizon."""

    def errors(parameters: Floats) -> Floats:
        rays = model.rays_through(parameters, outline)
        depressions = model.descents(parameters, rays) / np.hypot(1, np.abs(rays))
        shortfall = np.maximum(_MIN_DEPRESSION - depressions.min(axis=-1), 0)
        return np.asarray(shortfall / _DEPRESSION_SPREAD)[..., None, None, None]

    return MixtureTerm(
        columns=VIEW,
        errors=errors,
        peaks=np.ones(1),
        mixes=np.full((1, 1, 1), chance),
        weights=np.ones(1),
    )
