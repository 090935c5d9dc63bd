"""Independent chains of objects, each of which goes on from where it stood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import CPU_COUNT, map_on_threads
from epviewer.inference.objects.chain import find_best_sightings, sweep_sightings
from epviewer.inference.objects.moves import DEATH_SHARE
from epviewer.inference.objects.state import (
    CLUTTER,
    OBJECTNESS_START,
    ObjectChainState,
    ObjectConstants,
    Observations,
)

THINNING_EXPONENT = 1.25  # above 1, since with more answers each visit to a sighting costs more too


@dataclass(frozen=True)
class ObjectSamplerSettings:
    """How much sampling is done. It is counted in moves, never in seconds, so runs repeat."""

    chains: int = 8
    samples_per_chain: int = 4
    sweeps_per_sample: int = 2
    # With more answers than this, each step visits only a fraction of the old sightings. Two more
    # answers then change little, and the chains go on from where they are.
    thin_after_answers: int = 48
    threads: int = CPU_COUNT  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class ObjectSample:
    """One way to explain the sightings, from one chain."""

    objects: Floats  # a row each, as in a chain's state
    best_sightings: Ints  # each object's best sighting
    assignments: Ints  # each sighting's object, or CLUTTER


@dataclass(frozen=True, eq=False)
class ObjectPosterior:
    """The chains after the answers so far, and their samples."""

    chain_states: tuple[ObjectChainState, ...]  # where each chain stands
    samples: tuple[ObjectSample, ...]  # of equal weight


def empty_chain_states(constants: ObjectConstants, count: int) -> tuple[ObjectChainState, ...]:
    """So many chains with no objects."""
    no_objects = np.zeros((0, OBJECTNESS_START + len(constants.real_probabilities)))
    return tuple(
        ObjectChainState(
            objects=no_objects,
            object_count=np.zeros(1, np.int64),
            assignments=np.zeros(0, np.int64),
        )
        for _ in range(count)
    )


def advance_chains(
    constants: ObjectConstants,
    observations: Observations,
    states: Sequence[ObjectChainState],
    settings: ObjectSamplerSettings,
    rng: np.random.Generator,
) -> ObjectPosterior:
    """Burn copies of the chains in on the new sightings, and then sample from them.

    `observations` may only have grown since `states` were sampled.
    """
    fraction = _visited_fraction(observations, len(states[0].assignments), settings)

    def run_chain(
        chain: int, chain_rng: np.random.Generator
    ) -> tuple[ObjectChainState, list[ObjectSample]]:
        state = _burn_in(constants, observations, states[chain], fraction, chain_rng)
        samples = [
            _next_sample(constants, observations, state, settings, fraction, chain_rng)
            for _ in range(settings.samples_per_chain)
        ]
        return state, samples

    by_chain = map_on_threads(run_chain, range(len(states)), settings.threads, rng)
    return ObjectPosterior(
        chain_states=tuple(state for state, _ in by_chain),
        samples=tuple(sample for _, samples in by_chain for sample in samples),
    )


def _visited_fraction(
    observations: Observations, old_count: int, settings: ObjectSamplerSettings
) -> float:
    """The fraction of the `old_count` earlier sightings that a sweep visits.

    It falls as answers pile up, but never below the fraction of all sightings that are new.
    """
    answer_count = max(len(observations.patch_regions), settings.thin_after_answers)
    fraction: float = (settings.thin_after_answers / answer_count) ** THINNING_EXPONENT
    sighting_count = len(observations.answer_indices)
    if sighting_count == 0:
        return fraction
    return max(fraction, 1 - old_count / sighting_count)


def _thinned(
    observations: Observations, fraction: float, first_new: int, rng: np.random.Generator
) -> Observations:
    """The observations with only the new sightings and a fraction of the old ones to visit.

    Which are visited does not depend on the scene, so the target stays the same.
    """
    if fraction == 1:
        return observations
    order = observations.order
    visited = (rng.random(len(order)) < fraction) | (order >= first_new)
    return observations._replace(order=order[visited])


def _burn_in(
    constants: ObjectConstants,
    observations: Observations,
    old_state: ObjectChainState,
    fraction: float,
    rng: np.random.Generator,
) -> ObjectChainState:
    """A copy of a chain's state that has taken in the new sightings."""
    old_count = len(old_state.assignments)
    new_count = len(observations.answer_indices) - old_count
    state = ObjectChainState(
        # Every object has a sighting, so this many rows are enough.
        objects=np.pad(old_state.objects, ((0, new_count), (0, 0))),
        object_count=old_state.object_count.copy(),
        assignments=np.pad(old_state.assignments, (0, new_count), constant_values=CLUTTER),
    )
    # The objects take their new sightings before any of those gives birth.
    for sweeps, death_share in ((1, 0.0), (2, 1.0), (3, DEATH_SHARE)):
        thinned = _thinned(observations, fraction, old_count, rng)
        sweep_sightings(constants, thinned, state, sweeps, death_share, rng)
    return state


def _next_sample(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    settings: ObjectSamplerSettings,
    fraction: float,
    rng: np.random.Generator,
) -> ObjectSample:
    """Run a chain on, in place, and read the objects that it reaches."""
    thinned = _thinned(observations, fraction, len(observations.answer_indices), rng)
    sweep_sightings(constants, thinned, state, settings.sweeps_per_sample, DEATH_SHARE, rng)
    return ObjectSample(
        objects=state.objects[: state.object_count[0]].copy(),
        best_sightings=find_best_sightings(observations, state),
        assignments=state.assignments.copy(),
    )
