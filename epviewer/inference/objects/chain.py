"""One chain over scenes: sweeps over the sightings, and moves of the table and the camera."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.mrf.table_fit import CAMERA_DISTANCE, CAMERA_HEIGHT, CAMERA_STEP_SIZES
from epviewer.inference.objects.box_prior import (
    mix_box_densities,
    off_table_density,
    place_on_table,
)
from epviewer.inference.objects.moves import read_box, try_birth, try_death_or_move
from epviewer.inference.objects.pose import (
    CLIP_BUFFER_SHAPE,
    distance_inside_table,
    pose_log_prior,
    project_table,
    table_sightings_log_likelihood,
)
from epviewer.inference.objects.state import (
    CATEGORY,
    OBJECTNESS_START,
    P_REAL_BY_APPEARANCE,
    POSE_FIXED,
    POSE_FREE,
    POSE_IS_ROUND,
    POSE_LENGTH,
    POSE_WIDTH,
    REAL_ON_TABLE_SHARE,
    X0,
    ObjectChainState,
    ObjectConstants,
    Observations,
)

CAMERA_PITCH = 4  # its place among the camera's parameters
MAX_ON_TABLE_LOG_SIZE = (
    0.9  # in the logarithm. Within it, an odd shape over the table is read as on it.
)
MIN_TABLE_AREA = 1e-3  # square metres of table in the photo
# A reading is a thing's row, followed by these. Its clarities' chances then allow for its place.
P_REAL, P_ON_TABLE, X, Y, ANGLE, LOG_SIZE = range(-6, 0)


@inline_kernel
def _table_log_density(
    stage: ObjectConstants, seen: Observations, scene: ObjectChainState, room: Floats
) -> float:
    """Of the pose without the things. It sets the plane."""
    total = pose_log_prior(scene.pose, stage)
    if total == -math.inf:
        return total
    count = project_table(scene.projection, scene.pose, stage.photo_box, room)
    if not scene.projection[4, 3] > MIN_TABLE_AREA:
        return -math.inf
    return total + table_sightings_log_likelihood(seen.table_sightings, count, room)


@inline_kernel
def _things_log_density(
    stage: ObjectConstants, scene: ObjectChainState, elsewhere: Floats
) -> float:
    """What the things say of the pose. Each counts for as much as its chance of being real.

    One odd patch of a photo can give ten faint things, which are not ten independent witnesses.
    At full weight they outvote the table, for any camera that lines them up on a sliver of it.
    """
    total = 0.0
    for thing in range(scene.object_count[0]):
        category = int(scene.objects[thing, CATEGORY])
        box = read_box(scene.objects, thing, X0)
        on = place_on_table(stage, scene.projection, scene.pose, category, box)[0]
        density_if_real = mix_box_densities(on, elsewhere[thing])[0]
        total += scene.objects[thing, P_REAL_BY_APPEARANCE] * math.log(density_if_real)
    return total


@inline_kernel
def _nudge(pose: Floats, freedom: int, rng: np.random.Generator) -> float:
    """Returns the logarithm of the move's Jacobian."""
    which = int(rng.random() * 14)
    step = rng.standard_normal() * 0.2 * 15 ** rng.random()
    if freedom != POSE_FREE or which == 13:  # everything grows, so only the objects' sizes change
        for part in (CAMERA_DISTANCE, CAMERA_HEIGHT, POSE_LENGTH, POSE_WIDTH):
            pose[part] *= math.exp(0.08 * step)
        return 2 * 0.08 * step if freedom == POSE_FREE else 0.0
    if which in (POSE_LENGTH, POSE_WIDTH):
        pose[which] *= math.exp(0.12 * step)
    elif which == POSE_IS_ROUND:
        pose[POSE_IS_ROUND] = 1 - pose[POSE_IS_ROUND]
    elif which == 12:  # the table slides, and the camera keeps its pitch
        pose[CAMERA_PITCH] += math.atan2(pose[CAMERA_HEIGHT], pose[CAMERA_DISTANCE])
        pose[CAMERA_DISTANCE] += CAMERA_STEP_SIZES[CAMERA_DISTANCE] * step
        pose[CAMERA_PITCH] -= math.atan2(pose[CAMERA_HEIGHT], pose[CAMERA_DISTANCE])
    else:
        pose[which] += CAMERA_STEP_SIZES[which] * step
    return 0.0


@kernel
def _elsewhere(stage: ObjectConstants, scene: ObjectChainState) -> Floats:
    """Each thing's density if it is not on the table, which no pose changes."""
    densities = np.empty(scene.object_count[0])
    for thing in range(scene.object_count[0]):
        category = int(scene.objects[thing, CATEGORY])
        densities[thing] = off_table_density(stage, category, read_box(scene.objects, thing, X0))
    return densities


@kernel
def run_pose_moves(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    moves: int,
    heat: float,
    rng: np.random.Generator,
) -> None:
    """With a `heat` above 1 it starts that hot and cools, which helps it to leave a poor mode.

    A move has to pass on the table alone before the things, which cost far more, are weighed.
    Two such tests keep the same target as one (Christen and Fox's delayed acceptance).
    """
    room = np.zeros(CLIP_BUFFER_SHAPE)
    elsewhere = _elsewhere(stage, scene)
    pose = scene.pose
    before = scene.pose.copy()
    table = things = -math.inf
    for move in range(0 if stage.pose_freedom == POSE_FIXED else moves + 1):
        jacobian = _nudge(pose, stage.pose_freedom, rng) if move else 0.0
        new_table = _table_log_density(stage, seen, scene, room)
        temperature = heat ** (1 - move / max(moves, 1))
        lost = table == -math.inf and pose_log_prior(pose, stage) > -math.inf
        if lost or math.log(rng.random()) < (new_table - table) / temperature + jacobian:
            new_things = (
                _things_log_density(stage, scene, elsewhere) if new_table > -math.inf else 0.0
            )
            if lost or math.log(rng.random()) < (new_things - things) / temperature:
                table = new_table
                things = new_things
                for k in range(len(pose)):
                    before[k] = pose[k]
        for k in range(len(pose)):
            pose[k] = before[k]
    project_table(scene.projection, pose, stage.photo_box, room)


@kernel
def pose_log_densities(
    stage: ObjectConstants, seen: Observations, scene: ObjectChainState, poses: Floats
) -> Floats:
    """Of each pose, with this scene's things."""
    room = np.zeros(CLIP_BUFFER_SHAPE)
    elsewhere = _elsewhere(stage, scene)
    densities = np.empty(len(poses))
    for number in range(len(poses)):
        tried = ObjectChainState(
            scene.objects, scene.object_count, scene.assignments, poses[number], np.zeros((6, 4))
        )
        densities[number] = _table_log_density(stage, seen, tried, room)
        if densities[number] > -math.inf:
            densities[number] += _things_log_density(stage, tried, elsewhere)
    return densities


@kernel
def sweep_sightings(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    sweeps: int,
    death_share: float,
    rng: np.random.Generator,
) -> None:
    """Births are proposed as often as deaths. With a share of 0, things only move."""
    room = np.empty((2, 2 * len(stage.real_probabilities)))
    for _ in range(sweeps):
        for s in seen.order:
            jumping = rng.random() < death_share
            if scene.assignments[s] >= 0:
                try_death_or_move(stage, seen, scene, s, jumping, room, rng)
            elif jumping:
                try_birth(stage, seen, scene, s, room, rng)


@kernel
def read_estimates(
    stage: ObjectConstants, seen: Observations, scene: ObjectChainState
) -> tuple[Floats, Ints]:
    """A reading of each thing, and its best sighting."""
    used = scene.object_count[0]
    width = scene.objects.shape[1]
    readings = np.empty((used, width + 6))
    anchors = np.full(used, -1)
    for s in seen.order:
        if scene.assignments[s] >= 0 and anchors[scene.assignments[s]] < 0:
            anchors[scene.assignments[s]] = s
    for thing in range(used):
        row = readings[thing]
        category = int(scene.objects[thing, CATEGORY])
        for k in range(width):
            row[k] = scene.objects[thing, k]
        box = read_box(scene.objects, thing, X0)
        on, row[X], row[Y], row[ANGLE], row[LOG_SIZE] = place_on_table(
            stage, scene.projection, scene.pose, category, box
        )
        real, look_alike = mix_box_densities(on, off_table_density(stage, category, box))
        total = row[P_REAL_BY_APPEARANCE] * real + (1 - row[P_REAL_BY_APPEARANCE]) * look_alike
        row[P_REAL] = row[P_REAL_BY_APPEARANCE] * real / total
        row[P_ON_TABLE] = REAL_ON_TABLE_SHARE * on / real
        if (
            distance_inside_table(scene.pose, row[X], row[Y]) > 0
            and abs(row[LOG_SIZE]) < MAX_ON_TABLE_LOG_SIZE
        ):
            row[P_ON_TABLE] = 1.0
        for z in range(len(stage.real_probabilities)):
            row[OBJECTNESS_START + z] *= (
                stage.real_probabilities[z] * real + (1 - stage.real_probabilities[z]) * look_alike
            ) / total
    return readings, anchors
