"""One chain over scenes: sweeps over the sightings, and moves of the table and the camera."""

import math

import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.kernels.camera import (
    CAMERA_DISTANCE,
    CAMERA_HEIGHT,
    CAMERA_PITCH,
    CAMERA_STEP_SIZES,
)
from epviewer.inference.kernels.jit import inline_kernel, kernel
from epviewer.inference.kernels.rows import read_box
from epviewer.inference.objects.box_prior import (
    mix_box_densities,
    off_table_densities,
    off_table_density,
    place_on_table,
)
from epviewer.inference.objects.moves import try_birth, try_death_or_move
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
    PROJECTION_SHAPE,
    REAL_ON_TABLE_SHARE,
    VISIBLE_TABLE_AREA,
    X0,
    Y1,
    ObjectChainState,
    ObjectConstants,
    Observations,
)

# An object over the table whose log size is within this is read as on it, however odd its shape.
MAX_ON_TABLE_LOG_SIZE = 0.9
MIN_TABLE_AREA = 1e-3  # square metres of table in the photo
# An estimate is an object's row, followed by these. Its objectness then allows for its position.
ESTIMATE_EXTRA_COLUMNS = 6
P_REAL, P_ON_TABLE, X, Y, ANGLE, LOG_SIZE = range(-ESTIMATE_EXTRA_COLUMNS, 0)

# A move of the pose changes the parameter that has its index, or else it is one of these.
SLIDE_MOVE = 12
SCALE_MOVE = 13
POSE_MOVE_COUNT = 14
SCALE_STEP = 0.08  # in the logarithm
TABLE_SIDE_STEP = 0.12  # in the logarithm


@inline_kernel
def _table_log_density(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    clip_buffer: Floats,
) -> float:
    """The pose's log density without the objects. Also sets the state's projection."""
    total = pose_log_prior(state.pose, constants)
    if total == -math.inf:
        return total
    vertex_count = project_table(state.projection, state.pose, constants.photo_box, clip_buffer)
    if not state.projection[VISIBLE_TABLE_AREA] > MIN_TABLE_AREA:
        return -math.inf
    return total + table_sightings_log_likelihood(
        observations.table_sightings, vertex_count, clip_buffer
    )


@inline_kernel
def _objects_log_density(
    constants: ObjectConstants, state: ObjectChainState, off_table: Floats
) -> float:
    """What the objects say of the pose. Each counts for as much as its probability of being real.

    One odd patch of a photo can give ten faint objects, which are not ten independent witnesses. At
    full weight they outvote the table, for any camera that lines them up on a sliver of it.
    """
    total = 0.0
    for row in range(state.object_count[0]):
        category = int(state.objects[row, CATEGORY])
        box = read_box(state.objects, row, X0)
        on_table = place_on_table(constants, state.projection, state.pose, category, box)[0]
        density_if_real = mix_box_densities(on_table, off_table[row])[0]
        total += state.objects[row, P_REAL_BY_APPEARANCE] * math.log(density_if_real)
    return total


@inline_kernel
def _perturb_pose(pose: Floats, freedom: int, rng: np.random.Generator) -> float:
    """Change the pose in place by one random move. Returns the logarithm of its Jacobian."""
    move = int(rng.random() * POSE_MOVE_COUNT)
    step = rng.standard_normal() * 0.2 * 15 ** rng.random()
    if freedom != POSE_FREE or move == SCALE_MOVE:
        # Everything grows, so only the objects' sizes change.
        for part in (CAMERA_DISTANCE, CAMERA_HEIGHT, POSE_LENGTH, POSE_WIDTH):
            pose[part] *= math.exp(SCALE_STEP * step)
        return 2 * SCALE_STEP * step if freedom == POSE_FREE else 0.0
    if move in (POSE_LENGTH, POSE_WIDTH):
        pose[move] *= math.exp(TABLE_SIDE_STEP * step)
    elif move == POSE_IS_ROUND:
        pose[POSE_IS_ROUND] = 1 - pose[POSE_IS_ROUND]
    elif move == SLIDE_MOVE:  # the table slides, and the camera keeps its pitch
        pose[CAMERA_PITCH] += math.atan2(pose[CAMERA_HEIGHT], pose[CAMERA_DISTANCE])
        pose[CAMERA_DISTANCE] += CAMERA_STEP_SIZES[CAMERA_DISTANCE] * step
        pose[CAMERA_PITCH] -= math.atan2(pose[CAMERA_HEIGHT], pose[CAMERA_DISTANCE])
    else:
        pose[move] += CAMERA_STEP_SIZES[move] * step
    return 0.0


@kernel
def _off_table_densities(constants: ObjectConstants, state: ObjectChainState) -> Floats:
    """Each object's density if it is not on the table, which no pose changes."""
    objects = state.objects[: state.object_count[0]]
    categories = objects[:, CATEGORY].astype(np.int64)
    return off_table_densities(constants, categories, objects[:, X0 : Y1 + 1].copy())


@kernel
def run_pose_moves(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    move_count: int,
    initial_temperature: float,
    rng: np.random.Generator,
) -> None:
    """Run Metropolis moves of the table and the camera, and leave the projection up to date.

    The temperature falls from `initial_temperature` to 1. A hot start helps to leave a poor mode.

    A move has to pass on the table alone before the objects, which cost far more, are weighed.
    Two such tests keep the same target as one (Christen and Fox's delayed acceptance).
    """
    clip_buffer = np.zeros(CLIP_BUFFER_SHAPE)
    off_table = _off_table_densities(constants, state)
    pose = state.pose
    accepted_pose = pose.copy()
    table_density = objects_density = -math.inf  # logarithms, for the accepted pose
    # Move 0 changes nothing, and only finds the densities of the pose that the state came with.
    for move in range(0 if constants.pose_freedom == POSE_FIXED else move_count + 1):
        log_jacobian = _perturb_pose(pose, constants.pose_freedom, rng) if move > 0 else 0.0
        new_table_density = _table_log_density(constants, observations, state, clip_buffer)
        temperature = initial_temperature ** (1 - move / max(move_count, 1))
        # From a pose with no density, go to any that the prior allows.
        is_lost = table_density == -math.inf and pose_log_prior(pose, constants) > -math.inf
        table_gain = (new_table_density - table_density) / temperature + log_jacobian
        if is_lost or math.log(rng.random()) < table_gain:
            new_objects_density = 0.0
            if new_table_density > -math.inf:
                new_objects_density = _objects_log_density(constants, state, off_table)
            objects_gain = (new_objects_density - objects_density) / temperature
            if is_lost or math.log(rng.random()) < objects_gain:
                table_density = new_table_density
                objects_density = new_objects_density
                _copy_pose(pose, accepted_pose)
        _copy_pose(accepted_pose, pose)
    project_table(state.projection, pose, constants.photo_box, clip_buffer)


@inline_kernel
def _copy_pose(source: Floats, target: Floats) -> None:
    for parameter in range(len(source)):
        target[parameter] = source[parameter]


@kernel
def pose_log_densities(
    constants: ObjectConstants, observations: Observations, state: ObjectChainState, poses: Floats
) -> Floats:
    """The log density of each of several poses, with this state's objects."""
    clip_buffer = np.zeros(CLIP_BUFFER_SHAPE)
    off_table = _off_table_densities(constants, state)
    densities = np.empty(len(poses))
    for index in range(len(poses)):
        trial_state = ObjectChainState(
            objects=state.objects,
            object_count=state.object_count,
            assignments=state.assignments,
            pose=poses[index],
            projection=np.zeros(PROJECTION_SHAPE),
        )
        densities[index] = _table_log_density(constants, observations, trial_state, clip_buffer)
        if densities[index] > -math.inf:
            densities[index] += _objects_log_density(constants, trial_state, off_table)
    return densities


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
def read_estimates(
    constants: ObjectConstants, observations: Observations, state: ObjectChainState
) -> tuple[Floats, Ints]:
    """An estimate of each object under the state's pose, and each object's best sighting."""
    object_count = state.object_count[0]
    width = state.objects.shape[1]
    estimates = np.empty((object_count, width + ESTIMATE_EXTRA_COLUMNS))
    best_sightings = np.full(object_count, -1)
    for sighting in observations.order:
        if state.assignments[sighting] >= 0 and best_sightings[state.assignments[sighting]] < 0:
            best_sightings[state.assignments[sighting]] = sighting
    for row in range(object_count):
        estimate = estimates[row]
        category = int(state.objects[row, CATEGORY])
        for column in range(width):
            estimate[column] = state.objects[row, column]
        box = read_box(state.objects, row, X0)
        on_table, estimate[X], estimate[Y], estimate[ANGLE], estimate[LOG_SIZE] = place_on_table(
            constants, state.projection, state.pose, category, box
        )
        if_real, if_look_alike = mix_box_densities(
            on_table, off_table_density(constants, category, box)
        )
        p_real = estimate[P_REAL_BY_APPEARANCE]
        total = p_real * if_real + (1 - p_real) * if_look_alike
        estimate[P_REAL] = p_real * if_real / total
        estimate[P_ON_TABLE] = REAL_ON_TABLE_SHARE * on_table / if_real
        if (
            distance_inside_table(state.pose, estimate[X], estimate[Y]) > 0
            and abs(estimate[LOG_SIZE]) < MAX_ON_TABLE_LOG_SIZE
        ):
            estimate[P_ON_TABLE] = 1.0
        for level in range(len(constants.real_probabilities)):
            estimate[OBJECTNESS_START + level] *= (
                constants.real_probabilities[level] * if_real
                + (1 - constants.real_probabilities[level]) * if_look_alike
            ) / total
    return estimates, best_sightings
