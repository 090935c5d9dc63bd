"""The terms for the sizes of plates, which are made in a few sizes and laid in sets."""

from collections.abc import Callable, Sequence

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.evidence import DINNER_PLATE, CalibrationInput, SeenObject
from epviewer.geometry.plane.model import DISTORTION, LOG_HEIGHT, PLATE_BIASES, RIM_THICKNESS, VIEW
from epviewer.geometry.plane.object_terms import (
    STRAY_SIZE_DENSITY,
    ImageBoxes,
    chances_of,
    disc_sides,
)
from epviewer.geometry.plane.rims import ImageRims, plate_rims
from epviewer.geometry.plane.terms import MixtureTerm, Term, peak_density, shared_weights

# Metres across: a dinner plate, a salad plate, a bread plate or a saucer, and a charger.
USUAL_DIAMETERS = np.array([DINNER_PLATE, 0.2, 0.15, 0.33])
MAX_DIAMETER = 0.36
_TYPED_MARGIN = 1.2  # by which plates may pass a larger size that was typed
_TYPED_ODDS = 1e5  # that a typed size is right
# Of the logarithm of a diameter.
SET_SPREAD = 0.06  # of one set's plates, about the usual size
KNOWN_SET_SPREAD = 0.005  # about a size that was typed
ODD_SPREAD = 0.28  # of a plate that belongs to no set, about its kind's typical size
_RIM_SPREAD = 0.02  # of one rim, about its set's
_BOX_SPREAD = 0.05
_REDUNDANCY = 0.15

# How a table may be laid: the chance of that, and the shares of the four sizes and of odd plates.
SETTINGS = (
    (0.45, (0.68, 0.10, 0.10, 0.04, 0.08)),
    (0.06, (0.10, 0.68, 0.10, 0.02, 0.10)),
    (0.14, (0.35, 0.08, 0.42, 0.05, 0.10)),
    (0.13, (0.14, 0.06, 0.10, 0.62, 0.08)),
    (0.22, (0.05, 0.04, 0.04, 0.02, 0.85)),
)
# Where a size was typed, which takes the first place.
KNOWN_SETTINGS = (
    (0.6, (0.85, 0.03, 0.03, 0.03, 0.06)),
    (0.4, (0.40, 0.12, 0.12, 0.12, 0.24)),
)


def plate_size_terms(plates: Sequence[SeenObject], given: CalibrationInput) -> list[Term]:
    plates = sorted(plates, key=lambda plate: not plate.rim)
    measure = _log_diameters(plates, given.frame)
    spreads = np.array(
        [np.hypot(_RIM_SPREAD, seen.rim_spread / 2) if seen.rim else _BOX_SPREAD for seen in plates]
    )
    terms = [_sets_term(plates, measure, spreads, given)]
    if given.is_plate_diameter_known:
        terms.append(_typed_size_term(measure, spreads, given.plate_diameter))
    return terms


def _log_diameters(plates: Sequence[SeenObject], frame: Frame) -> Callable[[Floats], Floats]:
    """From parameters to the logarithm of each plate's metres. Those with rims must come first."""
    rims = ImageRims.of(plate_rims(plates), frame)
    boxed = ImageBoxes.of([seen for seen in plates if not seen.rim], frame)
    rim_height = plates[0].kind.height

    def measure(parameters: Floats) -> Floats:
        parts = []
        if len(rims.points):
            parts.append(2 * rims.rectify(parameters)[0])
        if len(boxed.centres):
            parts.append(boxed.sides.real / disc_sides(parameters, boxed.centres).real)
        # A rim is nearer to the camera than the table is.
        drop = np.maximum(np.exp(parameters[..., LOG_HEIGHT, None]) - rim_height, rim_height)
        return np.asarray(np.log(drop * np.concatenate(parts, axis=-1)))

    return measure


def _sets_term(
    plates: Sequence[SeenObject],
    measure: Callable[[Floats], Floats],
    own_spreads: Floats,
    given: CalibrationInput,
) -> Term:
    """Each plate has one of the four sizes, as the others of its set do, or is an odd one."""
    replaced = np.abs(np.log(USUAL_DIAMETERS / given.plate_diameter)).argmin()
    other_sizes = np.delete(USUAL_DIAMETERS, replaced)
    log_sizes = np.log([given.plate_diameter, *other_sizes, plates[0].kind.length])
    spreads = np.vstack([[own_spreads] * len(PLATE_BIASES), np.full(len(plates), ODD_SPREAD)])

    def errors(parameters: Floats) -> Floats:
        expected = np.tile(log_sizes, (*parameters.shape[:-1], 1))
        expected[..., :-1] += parameters[..., PLATE_BIASES]
        differences = measure(parameters)[..., None, :] - expected[..., None]
        return np.asarray(differences / spreads)[..., None, :, :]

    settings = KNOWN_SETTINGS if given.is_plate_diameter_known else SETTINGS
    return MixtureTerm(
        columns=(*VIEW, DISTORTION, RIM_THICKNESS, LOG_HEIGHT, *PLATE_BIASES),
        errors=errors,
        peaks=peak_density(spreads) / STRAY_SIZE_DENSITY,
        mixes=np.array([shares for _, shares in settings])[..., None] * chances_of(plates),
        weights=shared_weights(len(plates), _REDUNDANCY),
        mix_chances=np.array([chance for chance, _ in settings]),
    )


def _typed_size_term(measure: Callable[[Floats], Floats], spreads: Floats, metres: float) -> Term:
    """One of the plates has the typed size, and not one that would make another a giant."""
    log_limit = np.log(max(MAX_DIAMETER, _TYPED_MARGIN * metres))

    def errors(parameters: Floats) -> Floats:
        log_diameters = measure(parameters)
        misses = (log_diameters - np.log(metres)) / spreads
        excess = np.maximum(log_diameters.max(axis=-1, keepdims=True) - log_limit, 0)
        return np.stack(np.broadcast_arrays(misses, excess / _RIM_SPREAD), axis=-2)[..., None]

    return MixtureTerm(
        columns=(*VIEW, DISTORTION, RIM_THICKNESS, LOG_HEIGHT),
        errors=errors,
        peaks=np.full(1, _TYPED_ODDS),
        mixes=np.full((1, len(spreads), 1), 0.5 / len(spreads)),
        weights=np.ones(1),
    )
