"""Independent chains of things, each of which goes on from where it stood."""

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
    OBJECTNESS_START,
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
    initial_pose_moves: int = 2000  # of the pose, when the first sightings arrive
    update_pose_moves: int = 300  # when more do
    samples_per_chain: int = 4  # from each chain
    sweeps_per_sample: int = 2  # between samples
    pose_moves_per_sample: int = 60  # of the pose, between samples
    prior_draws: int = 12  # objects of each category from the prior, for each sample
    # With more answers than this, each step visits only a share of the old sightings, and moves
    # the pose less. Two more answers then change little, and the chains go on from where they are.
    thin_after_answers: int = 48
    threads: int = CPU_COUNT  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class ObjectSample:
    pose: Floats
    inverse_homography: Floats  # the inverse of its homography
    estimates: Floats  # one row a thing
    best_sightings: Ints  # each thing's best sighting
    assignments: Ints  # each sighting's thing, or -1
    prior_objects: Floats  # objects from the prior
    table_outline: Floats  # of the table, in the unit square


@dataclass(frozen=True, eq=False)
class ObjectPosterior:
    chain_states: tuple[ObjectChainState, ...]  # where each chain stands
    samples: tuple[ObjectSample, ...]  # of equal weight


def empty_chain_states(stage: ObjectConstants, poses: Floats) -> tuple[ObjectChainState, ...]:
    none = np.zeros((0, OBJECTNESS_START + len(stage.real_probabilities)))
    return tuple(
        ObjectChainState(none, np.zeros(1, np.int64), np.zeros(0, np.int64), pose, np.zeros((6, 4)))
        for pose in poses
    )


def advance_chains(
    stage: ObjectConstants,
    seen: Observations,
    scenes: Sequence[ObjectChainState],
    effort: ObjectSamplerSettings,
    rng: np.random.Generator,
    finish: Callable[[ObjectSample, np.random.Generator], ObjectSample] | None = None,
) -> ObjectPosterior:
    """`seen` may only have grown since `scenes` were sampled. They are left untouched.

    `finish` is applied to each sample, on its chain's thread.
    """
    new = 1 - len(scenes[0].assignments) / max(len(seen.answer_indices), 1)
    share = (
        effort.thin_after_answers / max(len(seen.patch_regions), effort.thin_after_answers)
    ) ** THINNING_EXPONENT
    share = max(share, new * bool(len(seen.answer_indices)))
    later_moves, moves = (
        math.ceil(share * count)
        for count in (effort.update_pose_moves, effort.pose_moves_per_sample)
    )
    effort = replace(effort, update_pose_moves=later_moves, pose_moves_per_sample=moves)

    def met(number: int, own: np.random.Generator) -> ObjectChainState:
        return _burnt_in(stage, seen, scenes[number], effort, share, own)

    grown = map_on_threads(met, range(len(scenes)), effort.threads, rng)
    poses = np.array([scene.pose for scene in grown])

    def sampled(number: int, own: np.random.Generator) -> list[ObjectSample]:
        scene = grown[number]
        samples = []
        fits = pose_log_densities(stage, seen, scene, poses)
        if fits[number] < fits.max() - STUCK_LOG_DENSITY_GAP:
            scene.pose[:] = own.choice(poses[fits >= fits.max() - STUCK_LOG_DENSITY_GAP])
            run_pose_moves(stage, seen, scene, effort.update_pose_moves, 1.0, own)
        for _ in range(effort.samples_per_chain):
            sweep_sightings(
                stage,
                _thinned(seen, share, len(seen.answer_indices), own),
                scene,
                effort.sweeps_per_sample,
                DEATH_SHARE,
                own,
            )
            run_pose_moves(stage, seen, scene, effort.pose_moves_per_sample, 1.0, own)
            pose = scene.pose.copy(), scene.projection[3:, :3].copy()
            state = *pose, *read_estimates(stage, seen, scene), scene.assignments.copy()
            samples.append(
                ObjectSample(
                    *state, *sample_prior_objects(stage, scene.pose, effort.prior_draws, own)
                )
            )
        return [finish(sample, own) for sample in samples] if finish else samples

    samples = map_on_threads(sampled, range(len(scenes)), effort.threads, rng)
    return ObjectPosterior(tuple(grown), tuple(sample for own in samples for sample in own))


def _thinned(
    seen: Observations, share: float, first_new: int, rng: np.random.Generator
) -> Observations:
    """Which sightings are visited does not depend on the scene, so the target stays the same."""
    if share == 1:
        return seen
    visited = (rng.random(len(seen.order)) < share) | (seen.order >= first_new)
    return seen._replace(order=seen.order[visited])


def _burnt_in(
    stage: ObjectConstants,
    seen: Observations,
    old: ObjectChainState,
    effort: ObjectSamplerSettings,
    share: float,
    rng: np.random.Generator,
) -> ObjectChainState:
    new = len(seen.answer_indices) - len(old.assignments)
    things = np.pad(old.objects, ((0, new), (0, 0)))  # each has a sighting, so this is enough
    owners = np.pad(old.assignments, (0, new), constant_values=-1)
    scene = ObjectChainState(
        things, old.object_count.copy(), owners, old.pose.copy(), old.projection.copy()
    )
    run_pose_moves(stage, seen, scene, 0, 1.0, rng)
    # The things claim their new sightings before any of those gives birth.
    for sweeps, death_share in ((1, 0.0), (2, 1.0), (3, DEATH_SHARE)):
        sweep_sightings(
            stage, _thinned(seen, share, len(old.assignments), rng), scene, sweeps, death_share, rng
        )
    if new > 2 * len(old.assignments) or not len(old.assignments):
        run_pose_moves(stage, seen, scene, effort.initial_pose_moves, INITIAL_TEMPERATURE, rng)
    else:
        run_pose_moves(stage, seen, scene, effort.update_pose_moves, 1.0, rng)
    return scene
