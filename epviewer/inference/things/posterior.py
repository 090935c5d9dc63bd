"""Independent chains of things, each of which goes on from where it stood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.compiled import CORES, on_threads
from epviewer.inference.things.chain import move_pose, pose_log_densities, read, sweep
from epviewer.inference.things.moves import DEATH_SHARE
from epviewer.inference.things.state import CLARITY, Scene, Seen, Stage
from epviewer.inference.things.unsighted import draw_objects

FIRST_HEAT = 6.0
THINNING = 1.25  # above 1, since with more answers each visit to a sighting costs more too
# A chain whose pose is this far below another's in log density is stuck, and takes a better one.
LOST = 8.0


@dataclass(frozen=True)
class Effort:
    """How much sampling is done. It is counted in moves, never in seconds, so runs repeat."""

    chains: int = 8
    first_moves: int = 2000  # of the pose, when the first sightings arrive
    later_moves: int = 300  # when more do
    samples: int = 4  # from each chain
    sweeps: int = 2  # between samples
    moves: int = 60  # of the pose, between samples
    drawn: int = 12  # objects of each category from the prior, for each sample
    # With more answers than this, each step visits only a share of the old sightings, and moves
    # the pose less. Two more answers then change little, and the chains go on from where they are.
    in_full: int = 48
    threads: int = CORES  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class Sample:
    pose: Floats
    to_table: Floats  # the inverse of its homography
    readings: Floats  # one row a thing
    anchors: Ints  # each thing's best sighting
    owners: Ints  # each sighting's thing, or -1
    drawn: Floats  # objects from the prior
    outline: Floats  # of the table, in the unit square


@dataclass(frozen=True, eq=False)
class Posterior:
    scenes: tuple[Scene, ...]  # where each chain stands
    samples: tuple[Sample, ...]  # of equal weight


def bare_scenes(stage: Stage, poses: Floats) -> tuple[Scene, ...]:
    none = np.zeros((0, CLARITY + len(stage.real)))
    return tuple(
        Scene(none, np.zeros(1, np.int64), np.zeros(0, np.int64), pose, np.zeros((6, 4)))
        for pose in poses
    )


def advance(
    stage: Stage,
    seen: Seen,
    scenes: Sequence[Scene],
    effort: Effort,
    rng: np.random.Generator,
    finish: Callable[[Sample, np.random.Generator], Sample] | None = None,
) -> Posterior:
    """`seen` may only have grown since `scenes` were sampled. They are left untouched.

    `finish` is applied to each sample, on its chain's thread.
    """
    new = 1 - len(scenes[0].owners) / max(len(seen.rows), 1)
    share = (effort.in_full / max(len(seen.windows), effort.in_full)) ** THINNING
    share = max(share, new * bool(len(seen.rows)))
    later_moves, moves = (math.ceil(share * count) for count in (effort.later_moves, effort.moves))
    effort = replace(effort, later_moves=later_moves, moves=moves)

    def met(number: int, own: np.random.Generator) -> Scene:
        return _burnt_in(stage, seen, scenes[number], effort, share, own)

    grown = on_threads(met, range(len(scenes)), effort.threads, rng)
    poses = np.array([scene.pose for scene in grown])

    def sampled(number: int, own: np.random.Generator) -> list[Sample]:
        scene, samples = grown[number], []
        fits = pose_log_densities(stage, seen, scene, poses)
        if fits[number] < fits.max() - LOST:
            scene.pose[:] = own.choice(poses[fits >= fits.max() - LOST])
            move_pose(stage, seen, scene, effort.later_moves, 1.0, own)
        for _ in range(effort.samples):
            sweep(
                stage,
                _thinned(seen, share, len(seen.rows), own),
                scene,
                effort.sweeps,
                DEATH_SHARE,
                own,
            )
            move_pose(stage, seen, scene, effort.moves, 1.0, own)
            pose = scene.pose.copy(), scene.plane[3:, :3].copy()
            state = *pose, *read(stage, seen, scene), scene.owners.copy()
            samples.append(Sample(*state, *draw_objects(stage, scene.pose, effort.drawn, own)))
        return [finish(sample, own) for sample in samples] if finish else samples

    samples = on_threads(sampled, range(len(scenes)), effort.threads, rng)
    return Posterior(tuple(grown), tuple(sample for own in samples for sample in own))


def _thinned(seen: Seen, share: float, first_new: int, rng: np.random.Generator) -> Seen:
    """Which sightings are visited does not depend on the scene, so the target stays the same."""
    if share == 1:
        return seen
    visited = (rng.random(len(seen.order)) < share) | (seen.order >= first_new)
    return seen._replace(order=seen.order[visited])


def _burnt_in(
    stage: Stage, seen: Seen, old: Scene, effort: Effort, share: float, rng: np.random.Generator
) -> Scene:
    new = len(seen.rows) - len(old.owners)
    things = np.pad(old.things, ((0, new), (0, 0)))  # each has a sighting, so this is enough
    owners = np.pad(old.owners, (0, new), constant_values=-1)
    scene = Scene(things, old.used.copy(), owners, old.pose.copy(), old.plane.copy())
    move_pose(stage, seen, scene, 0, 1.0, rng)
    # The things claim their new sightings before any of those gives birth.
    for sweeps, death_share in ((1, 0.0), (2, 1.0), (3, DEATH_SHARE)):
        sweep(stage, _thinned(seen, share, len(old.owners), rng), scene, sweeps, death_share, rng)
    if new > 2 * len(old.owners) or not len(old.owners):
        move_pose(stage, seen, scene, effort.first_moves, FIRST_HEAT, rng)
    else:
        move_pose(stage, seen, scene, effort.later_moves, 1.0, rng)
    return scene
