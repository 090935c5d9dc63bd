"""Independent chains of things, each of which goes on from where it stood."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.compiled import on_threads
from epviewer.inference.things.chain import move_pose, pose_log_densities, read, sweep
from epviewer.inference.things.moves import DEATH_SHARE
from epviewer.inference.things.state import CLARITY, Scene, Seen, Stage
from epviewer.inference.things.unsighted import draw_objects

FIRST_HEAT = 6.0
# A chain whose pose is this far below another's in log density is stuck, and takes a better one.
LOST = 8.0


@dataclass(frozen=True)
class Effort:
    """How much sampling is done. It is counted in moves, never in seconds, so runs repeat."""

    chains: int = 8
    first_moves: int = 2000  # of the pose, when the first sightings arrive
    later_moves: int = 300  # when more do
    samples: int = 6  # from each chain
    sweeps: int = 2  # between samples
    moves: int = 60  # of the pose, between samples
    drawn: int = 8  # objects of each category from the prior, for each sample
    threads: int = os.cpu_count() or 1  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class Sample:
    pose: Floats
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
    stage: Stage, seen: Seen, scenes: Sequence[Scene], effort: Effort, rng: np.random.Generator
) -> Posterior:
    """`seen` may only have grown since `scenes` were sampled. They are left untouched."""

    def met(number: int, own: np.random.Generator) -> Scene:
        return _burnt_in(stage, seen, scenes[number], effort, own)

    grown = on_threads(met, range(len(scenes)), effort.threads, rng)
    poses = np.array([scene.pose for scene in grown])

    def sampled(number: int, own: np.random.Generator) -> list[Sample]:
        scene, samples = grown[number], []
        fits = pose_log_densities(stage, seen, scene, poses)
        if fits[number] < fits.max() - LOST:
            scene.pose[:] = own.choice(poses[fits >= fits.max() - LOST])
            move_pose(stage, seen, scene, effort.later_moves, 1.0, own)
        for _ in range(effort.samples):
            sweep(stage, seen, scene, effort.sweeps, DEATH_SHARE, own)
            move_pose(stage, seen, scene, effort.moves, 1.0, own)
            state = scene.pose.copy(), *read(stage, seen, scene), scene.owners.copy()
            samples.append(Sample(*state, *draw_objects(stage, scene.pose, effort.drawn, own)))
        return samples

    samples = on_threads(sampled, range(len(scenes)), effort.threads, rng)
    return Posterior(tuple(grown), tuple(sample for own in samples for sample in own))


def _burnt_in(
    stage: Stage, seen: Seen, old: Scene, effort: Effort, rng: np.random.Generator
) -> Scene:
    new = len(seen.rows) - len(old.owners)
    things = np.pad(old.things, ((0, new), (0, 0)))  # each has a sighting, so this is enough
    owners = np.pad(old.owners, (0, new), constant_values=-1)
    scene = Scene(things, old.used.copy(), owners, old.pose.copy(), old.plane.copy())
    move_pose(stage, seen, scene, 0, 1.0, rng)
    # The things claim their new sightings before any of those gives birth.
    for sweeps, death_share in ((1, 0.0), (2, 1.0), (3, DEATH_SHARE)):
        sweep(stage, seen, scene, sweeps, death_share, rng)
    if new > 2 * len(old.owners) or not len(old.owners):
        move_pose(stage, seen, scene, effort.first_moves, FIRST_HEAT, rng)
    else:
        move_pose(stage, seen, scene, effort.later_moves, 1.0, rng)
    return scene
