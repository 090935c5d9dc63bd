"""One chain over scenes: sweeps over the sightings, and moves of the table and the camera."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.compiled import inner, kernel
from epviewer.inference.table_fit import CAMERA_STEPS, DISTANCE, HEIGHT
from epviewer.inference.things.moves import birth, box_of, death_or_move
from epviewer.inference.things.placement import anywhere, on_table, real_and_look_alike
from epviewer.inference.things.state import (
    CATEGORY,
    CLARITY,
    FIXED,
    FREE,
    LENGTH,
    REAL_ON_TABLE,
    REALNESS,
    ROUND,
    WIDTH,
    X0,
    Scene,
    Seen,
    Stage,
)
from epviewer.inference.things.table import (
    ROOM,
    inset,
    pose_log_prior,
    set_plane,
    tables_log_likelihood,
)

PITCH = 4  # its place among the camera's parameters
ODDEST_SIZE = 0.9  # in the logarithm. Within it, an odd shape over the table is read as on it.
LEAST_AREA = 1e-3  # square metres of table in the photo
# A reading is a thing's row, followed by these. Its clarities' chances then allow for its place.
IS_REAL, ON_TABLE, X, Y, ANGLE, LOG_SIZE = range(-6, 0)


@inner
def _table_log_density(stage: Stage, seen: Seen, scene: Scene, room: Floats) -> float:
    """Of the pose without the things. It sets the plane."""
    total = pose_log_prior(scene.pose, stage)
    if total == -math.inf:
        return total
    count = set_plane(scene.plane, scene.pose, stage.photo, room)
    if not scene.plane[4, 3] > LEAST_AREA:
        return -math.inf
    return total + tables_log_likelihood(seen.tables, count, room)


@inner
def _things_log_density(stage: Stage, scene: Scene, elsewhere: Floats) -> float:
    """What the things say of the pose. Each counts for as much as its chance of being real.

    One odd patch of a photo can give ten faint things, which are not ten independent witnesses.
    At full weight they outvote the table, for any camera that lines them up on a sliver of it.
    """
    total = 0.0
    for thing in range(scene.used[0]):
        category = int(scene.things[thing, CATEGORY])
        box = box_of(scene.things, thing, X0)
        on = on_table(stage, scene.plane, scene.pose, category, box)[0]
        density_if_real = real_and_look_alike(on, elsewhere[thing])[0]
        total += scene.things[thing, REALNESS] * math.log(density_if_real)
    return total


@inner
def _nudge(pose: Floats, freedom: int, rng: np.random.Generator) -> float:
    """Returns the logarithm of the move's Jacobian."""
    which, step = int(rng.random() * 14), rng.standard_normal() * 0.2 * 15 ** rng.random()
    if freedom != FREE or which == 13:  # everything grows, so only the objects' sizes change
        for part in (DISTANCE, HEIGHT, LENGTH, WIDTH):
            pose[part] *= math.exp(0.08 * step)
        return 2 * 0.08 * step if freedom == FREE else 0.0
    if which in (LENGTH, WIDTH):
        pose[which] *= math.exp(0.12 * step)
    elif which == ROUND:
        pose[ROUND] = 1 - pose[ROUND]
    elif which == 12:  # the table slides, and the camera keeps its pitch
        pose[PITCH] += math.atan2(pose[HEIGHT], pose[DISTANCE])
        pose[DISTANCE] += CAMERA_STEPS[DISTANCE] * step
        pose[PITCH] -= math.atan2(pose[HEIGHT], pose[DISTANCE])
    else:
        pose[which] += CAMERA_STEPS[which] * step
    return 0.0


@kernel
def _elsewhere(stage: Stage, scene: Scene) -> Floats:
    """Each thing's density if it is not on the table, which no pose changes."""
    densities = np.empty(scene.used[0])
    for thing in range(scene.used[0]):
        category = int(scene.things[thing, CATEGORY])
        densities[thing] = anywhere(stage, category, box_of(scene.things, thing, X0))
    return densities


@kernel
def move_pose(
    stage: Stage, seen: Seen, scene: Scene, moves: int, heat: float, rng: np.random.Generator
) -> None:
    """With a `heat` above 1 it starts that hot and cools, which helps it to leave a poor mode.

    A move has to pass on the table alone before the things, which cost far more, are weighed.
    Two such tests keep the same target as one (Christen and Fox's delayed acceptance).
    """
    room, elsewhere = np.zeros(ROOM), _elsewhere(stage, scene)
    pose, before = scene.pose, scene.pose.copy()
    table = things = -math.inf
    for move in range(0 if stage.freedom == FIXED else moves + 1):
        jacobian = _nudge(pose, stage.freedom, rng) if move else 0.0
        new_table = _table_log_density(stage, seen, scene, room)
        temperature = heat ** (1 - move / max(moves, 1))
        lost = table == -math.inf and pose_log_prior(pose, stage) > -math.inf
        if lost or math.log(rng.random()) < (new_table - table) / temperature + jacobian:
            new_things = (
                _things_log_density(stage, scene, elsewhere) if new_table > -math.inf else 0.0
            )
            if lost or math.log(rng.random()) < (new_things - things) / temperature:
                table, things = new_table, new_things
                for k in range(len(pose)):
                    before[k] = pose[k]
        for k in range(len(pose)):
            pose[k] = before[k]
    set_plane(scene.plane, pose, stage.photo, room)


@kernel
def pose_log_densities(stage: Stage, seen: Seen, scene: Scene, poses: Floats) -> Floats:
    """Of each pose, with this scene's things."""
    room, elsewhere, densities = np.zeros(ROOM), _elsewhere(stage, scene), np.empty(len(poses))
    for number in range(len(poses)):
        tried = Scene(scene.things, scene.used, scene.owners, poses[number], np.zeros((6, 4)))
        densities[number] = _table_log_density(stage, seen, tried, room)
        if densities[number] > -math.inf:
            densities[number] += _things_log_density(stage, tried, elsewhere)
    return densities


@kernel
def sweep(
    stage: Stage,
    seen: Seen,
    scene: Scene,
    sweeps: int,
    death_share: float,
    rng: np.random.Generator,
) -> None:
    """Births are proposed as often as deaths. With a share of 0, things only move."""
    room = np.empty((2, 2 * len(stage.real)))
    for _ in range(sweeps):
        for s in seen.order:
            jumping = rng.random() < death_share
            if scene.owners[s] >= 0:
                death_or_move(stage, seen, scene, s, jumping, room, rng)
            elif jumping:
                birth(stage, seen, scene, s, room, rng)


@kernel
def read(stage: Stage, seen: Seen, scene: Scene) -> tuple[Floats, Ints]:
    """A reading of each thing, and its best sighting."""
    used, width = scene.used[0], scene.things.shape[1]
    readings, anchors = np.empty((used, width + 6)), np.full(used, -1)
    for s in seen.order:
        if scene.owners[s] >= 0 and anchors[scene.owners[s]] < 0:
            anchors[scene.owners[s]] = s
    for thing in range(used):
        row, category = readings[thing], int(scene.things[thing, CATEGORY])
        for k in range(width):
            row[k] = scene.things[thing, k]
        box = box_of(scene.things, thing, X0)
        on, row[X], row[Y], row[ANGLE], row[LOG_SIZE] = on_table(
            stage, scene.plane, scene.pose, category, box
        )
        real, look_alike = real_and_look_alike(on, anywhere(stage, category, box))
        total = row[REALNESS] * real + (1 - row[REALNESS]) * look_alike
        row[IS_REAL], row[ON_TABLE] = row[REALNESS] * real / total, REAL_ON_TABLE * on / real
        if inset(scene.pose, row[X], row[Y]) > 0 and abs(row[LOG_SIZE]) < ODDEST_SIZE:
            row[ON_TABLE] = 1.0
        for z in range(len(stage.real)):
            row[CLARITY + z] *= (stage.real[z] * real + (1 - stage.real[z]) * look_alike) / total
    return readings, anchors
