"""The term for the sizes of plates, which are made in a few sizes and laid in sets."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.evidence import DINNER_PLATE, CalibrationInput, SeenObject
from epviewer.geometry.plane.model import DISTORTION, LOG_HEIGHT, PLATE_BIASES, VIEW
from epviewer.geometry.plane.object_terms import (
    STRAY_SIZE_DENSITY,
    ImageBoxes,
    chances_of,
    disc_sides,
    rectify_rims,
    rim_points,
)
from epviewer.geometry.plane.outlines import Rim
from epviewer.geometry.plane.terms import MixtureTerm, Term, peak_density, shared_weights

# Metres across: a dinner plate, a salad plate, a bread plate or a saucer, and a charger.
USUAL_DIAMETERS = np.array([DINNER_PLATE, 0.2, 0.15, 0.33])
# Of the logarithm of a diameter.
SET_SPREAD = 0.06  # of one set's plates, about the usual size
KNOWN_SET_SPREAD = 0.005  # about a size that was typed
ODD_SPREAD = 0.28  # of a plate that belongs to no set, about its kind's typical size
_RIM_SPREAD = 0.02  # of one rim, about its set's
_BOX_SPREAD = 0.05
_REDUNDANCY = 0.15

# How a table may be laid: the chance of that, and the shares of the four sizes and of odd plates.
SETTINGS = (
    (0.40, (0.68, 0.10, 0.10, 0.04, 0.08)),
    (0.08, (0.10, 0.68, 0.10, 0.02, 0.10)),
    (0.14, (0.35, 0.08, 0.42, 0.05, 0.10)),
    (0.13, (0.14, 0.06, 0.10, 0.62, 0.08)),
    (0.25, (0.05, 0.04, 0.04, 0.02, 0.85)),
)
# Where a size was typed, which takes the first place.
KNOWN_SETTINGS = ((1.0, (0.8, 0.04, 0.04, 0.04, 0.08)),)


def plate_diameters(given: CalibrationInput) -> Floats:
    """The four sizes of plate to expect, with the given one first."""
    nearest = np.abs(np.log(USUAL_DIAMETERS / given.plate_diameter)).argmin()
    return np.append(given.plate_diameter, np.delete(USUAL_DIAMETERS, nearest))


def plate_size_term(plates: Sequence[SeenObject], given: CalibrationInput) -> Term:
    """Each plate has one of the four sizes, as the others of its set do, or is an odd one."""
    rims = [Rim(plate.rim, plate.rim_spread) for plate in plates if plate.rim]
    boxed = [plate for plate in plates if not plate.rim]
    plates = [plate for plate in plates if plate.rim] + boxed
    points = rim_points(rims, given.frame)
    seen = ImageBoxes.of(boxed, given.frame)
    kind = plates[0].kind

    log_diameters = np.log(np.append(plate_diameters(given), kind.length))
    own_spreads = [np.hypot(_RIM_SPREAD, rim.spread / 2) for rim in rims]
    own_spreads += [_BOX_SPREAD] * len(boxed)
    spreads = np.vstack([[own_spreads] * len(PLATE_BIASES), np.full(len(plates), ODD_SPREAD)])

    def errors(parameters: Floats) -> Floats:
        parts = []
        if rims:
            parts.append(2 * rectify_rims(parameters, points)[0])
        if boxed:
            parts.append(seen.sides.real / disc_sides(parameters, seen.centres).real)
        log_metres = np.log(np.concatenate(parts, axis=-1)) + parameters[..., LOG_HEIGHT, None]
        expected = np.tile(log_diameters, (*parameters.shape[:-1], 1))
        expected[..., :-1] += parameters[..., PLATE_BIASES]
        return np.asarray((log_metres[..., None, :] - expected[..., None]) / spreads)[
            ..., None, :, :
        ]

    settings = KNOWN_SETTINGS if given.is_plate_diameter_known else SETTINGS
    return MixtureTerm(
        columns=(*VIEW, DISTORTION, LOG_HEIGHT, *PLATE_BIASES),
        errors=errors,
        peaks=peak_density(spreads) / STRAY_SIZE_DENSITY,
        mixes=np.array([shares for _, shares in settings])[..., None] * chances_of(plates),
        weights=shared_weights(len(plates), _REDUNDANCY),
        mix_chances=np.array([chance for chance, _ in settings]),
    )
