"""One chain over the objects that explain the sightings."""

import numpy as np

from epviewer.geometry.arrays import Ints
from epviewer.inference.kernels.jit import kernel
from epviewer.inference.objects.moves import try_birth, try_death_or_move
from epviewer.inference.objects.state import ObjectChainState, ObjectConstants, Observations


@kernel
def sweep_sightings(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    sweeps: int,
    death_share: float,
    rng: np.random.Generator,
) -> None:
    """Propose one move from each sighting in `observations.order`, `sweeps` times over.

    Births are proposed as often as deaths. With a `death_share` of 0, objects only move.
    """
    scratch = np.empty((2, 2 * len(constants.real_probabilities)))
    for _ in range(sweeps):
        for sighting in observations.order:
            is_jump = rng.random() < death_share
            if state.assignments[sighting] >= 0:
                try_death_or_move(constants, observations, state, sighting, is_jump, scratch, rng)
            elif is_jump:
                try_birth(constants, observations, state, sighting, scratch, rng)


@kernel
def find_best_sightings(observations: Observations, state: ObjectChainState) -> Ints:
    """Each object's best sighting."""
    best_sightings = np.full(state.object_count[0], -1)
    for sighting in observations.order:
        if state.assignments[sighting] >= 0 and best_sightings[state.assignments[sighting]] < 0:
            best_sightings[state.assignments[sighting]] = sighting
    return best_sightings
