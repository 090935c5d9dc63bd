"""Independent chains of objects, each of which goes on from where it stood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import CPU_COUNT, map_on_threads
from epviewer.inference.objects.chain import (
    pose_log_densities,
    read_estimates,
    run_pose_moves,
    sweep_sightings,
)
from epviewer.inference.objects.moves import DEATH_SHARE
from epviewer.inference.objects.state import (
    CLUTTER,
    OBJECTNESS_START,
    PROJECTION_SHAPE,
    ObjectChainState,
    ObjectConstants,
    Observations,
)
from epviewer.inference.objects.unsighted import sample_prior_objects

INITIAL_TEMPERATURE = 6.0
THINNING_EXPONENT = 1.25  # above 1, since with more answers each visit to a sighting costs more too
# A chain whose pose is this far below another's in log density is stuck, and takes a better one.
STUCK_LOG_DENSITY_GAP = 8.0


@dataclass(frozen=True)
class ObjectSamplerSettings:
    """How much sampling is done. It is counted in moves, never in seconds, so runs repeat."""

    chains: int = 8
    initial_pose_moves: int = 2000  # when the first sightings arrive
    update_pose_moves: int = 300  # when more do
    samples_per_chain: int = 4
    sweeps_per_sample: int = 2
    pose_moves_per_sample: int = 60
    prior_draws: int = 12  # objects of each category from the prior, for each sample
    # With more answers than this, each step visits only a fraction of the old sightings, and moves
    # the pose less. Two more answers then change little, and the chains go on from where they are.
    thin_after_answers: int = 48
    threads: int = CPU_COUNT  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class ObjectSample:
    """One scene from one chain."""

    pose: Floats
    inverse_homography: Floats  # 3 x 3, from the unit square to the table
    estimates: Floats  # one row an object, as from `read_estimates`
    best_sightings: Ints  # each object's best sighting
    assignments: Ints  # each sighting's object, or CLUTTER
    prior_objects: Floats  # as from `sample_prior_objects`
    table_outline: Floats  # of the table, in the unit square


@dataclass(frozen=True, eq=False)
class ObjectPosterior:
    """The chains after the answers so far, and the scenes sampled from them."""

    chain_states: tuple[ObjectChainState, ...]  # where each chain stands
    samples: tuple[ObjectSample, ...]  # of equal weight


def empty_chain_states(constants: ObjectConstants, poses: Floats) -> tuple[ObjectChainState, ...]:
    """A chain with no objects for each pose."""
    no_objects = np.zeros((0, OBJECTNESS_START + len(constants.real_probabilities)))
    return tuple(
        ObjectChainState(
            objects=no_objects,
            object_count=np.zeros(1, np.int64),
            assignments=np.zeros(0, np.int64),
            pose=pose,
            projection=np.zeros(PROJECTION_SHAPE),
        )
        for pose in poses
    )


def advance_chains(
    constants: ObjectConstants,
    observations: Observations,
    states: Sequence[ObjectChainState],
    settings: ObjectSamplerSettings,
    rng: np.random.Generator,
    finish: Callable[[ObjectSample, np.random.Generator], ObjectSample] | None = None,
) -> ObjectPosterior:
    """Burn copies of the chains in on the new sightings, and then sample from them.

    `observations` may only have grown since `states` were sampled. `finish` is applied to each
    sample, on its chain's thread.
    """
    fraction = _visited_fraction(observations, len(states[0].assignments), settings)
    settings = replace(
        settings,
        update_pose_moves=math.ceil(fraction * settings.update_pose_moves),
        pose_moves_per_sample=math.ceil(fraction * settings.pose_moves_per_sample),
    )

    def burn_in(chain: int, chain_rng: np.random.Generator) -> ObjectChainState:
        return _burn_in(constants, observations, states[chain], settings, fraction, chain_rng)

    new_states = map_on_threads(burn_in, range(len(states)), settings.threads, rng)
    poses = np.array([state.pose for state in new_states])

    def sample_chain(chain: int, chain_rng: np.random.Generator) -> list[ObjectSample]:
        state = new_states[chain]
        log_densities = pose_log_densities(constants, observations, state, poses)
        threshold = log_densities.max() - STUCK_LOG_DENSITY_GAP
        if log_densities[chain] < threshold:
            state.pose[:] = chain_rng.choice(poses[log_densities >= threshold])
            run_pose_moves(
                constants, observations, state, settings.update_pose_moves, 1.0, chain_rng
            )
        samples = [
            _next_sample(constants, observations, state, settings, fraction, chain_rng)
            for _ in range(settings.samples_per_chain)
        ]
        return [finish(sample, chain_rng) for sample in samples] if finish else samples

    by_chain = map_on_threads(sample_chain, range(len(states)), settings.threads, rng)
    return ObjectPosterior(
        chain_states=tuple(new_states),
        samples=tuple(sample for samples in by_chain for sample in samples),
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
    settings: ObjectSamplerSettings,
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
        pose=old_state.pose.copy(),
        projection=old_state.projection.copy(),
    )
    run_pose_moves(constants, observations, state, 0, 1.0, rng)  # sets the projection
    # The objects take their new sightings before any of those gives birth.
    for sweeps, death_share in ((1, 0.0), (2, 1.0), (3, DEATH_SHARE)):
        thinned = _thinned(observations, fraction, old_count, rng)
        sweep_sightings(constants, thinned, state, sweeps, death_share, rng)
    if new_count > 2 * old_count or old_count == 0:
        run_pose_moves(
            constants, observations, state, settings.initial_pose_moves, INITIAL_TEMPERATURE, rng
        )
    else:
        run_pose_moves(constants, observations, state, settings.update_pose_moves, 1.0, rng)
    return state


def _next_sample(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    settings: ObjectSamplerSettings,
    fraction: float,
    rng: np.random.Generator,
) -> ObjectSample:
    """Run a chain on, in place, and read the scene that it reaches."""
    thinned = _thinned(observations, fraction, len(observations.answer_indices), rng)
    sweep_sightings(constants, thinned, state, settings.sweeps_per_sample, DEATH_SHARE, rng)
    run_pose_moves(constants, observations, state, settings.pose_moves_per_sample, 1.0, rng)
    estimates, best_sightings = read_estimates(constants, observations, state)
    prior_objects, outline = sample_prior_objects(constants, state.pose, settings.prior_draws, rng)
    return ObjectSample(
        pose=state.pose.copy(),
        inverse_homography=state.projection[3:, :3].copy(),
        estimates=estimates,
        best_sightings=best_sightings,
        assignments=state.assignments.copy(),
        prior_objects=prior_objects,
        table_outline=outline,
    )
