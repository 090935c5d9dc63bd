"""The Metropolis-Hastings moves of the field (section 4.2.1) and of the camera (eq. 4.13).

Nearly all sites are empty, so births, deaths and shifts take the place of full Gibbs sweeps. They
act on the sites in focus, whose objects are the rows from `first_row` on.
"""

import math

import numpy as np

from epviewer.inference.kernels.camera import camera_log_prior
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.likelihood import likelihood_delta
from epviewer.inference.kernels.projection import (
    photo_edge_on_table,
    project_object_box,
    set_projection_matrix,
)
from epviewer.inference.kernels.rows import copy_row, perturb_object, size_log_prior
from epviewer.inference.kernels.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    MAX_OBJECTS,
    OBJECT_COLUMNS,
    SIZE_SPREAD,
    AnswerLikelihoods,
    ChainState,
    PhotoConstants,
    X,
    Y,
)
from epviewer.inference.mrf.increments import commit_object, field_delta, site_index
from epviewer.inference.mrf.state import FieldLattice
from epviewer.inference.mrf.table_fit import perturb_camera, table_log_likelihood
from epviewer.priors.field import SITE_SIDE

FOCUS_MARGIN = 0.1  # metres beyond what the camera sees
RELABEL_SHARE = 0.1  # of the shifts


@inline_kernel
def set_focus(
    lattice: FieldLattice, constants: PhotoConstants, state: ChainState, everywhere: bool
) -> tuple[int, int]:
    """Focus on the whole table, or on the part in the photo.

    Returns how many sites are in focus, and the first row of the objects on them.
    """
    columns = lattice.columns
    site_count = 0
    for site_row in range(lattice.rows):
        y = (site_row + 0.5 - lattice.rows / 2) * SITE_SIDE
        low, high = -math.inf, math.inf  # the range of x that is in focus in this row
        for edge in range(0 if everywhere else 4):
            a, b, c = photo_edge_on_table(state.projection, constants.photo_box, edge)
            border = -(b * y + c + FOCUS_MARGIN * math.sqrt(a * a + b * b)) / (a + 1e-300)
            if a >= 0:
                low = max(low, border)
            else:
                high = min(high, border)
        for site_column in range(columns):
            site = site_row * columns + site_column
            state.in_focus[site] = low <= (site_column + 0.5 - columns / 2) * SITE_SIDE <= high
            if state.in_focus[site]:
                state.focus_sites[site_count] = site
                site_count += 1

    # Move the objects that are out of focus to the first rows.
    first_row = 0
    objects = state.objects
    for row in range(state.object_count[0]):
        if not state.in_focus[site_index(lattice, state, row)]:
            for column in range(OBJECT_COLUMNS):
                swapped = objects[first_row, column]
                objects[first_row, column] = objects[row, column]
                objects[row, column] = swapped
            first_row += 1
    return site_count, first_row


@inline_kernel
def _insertion_gain(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    row: int,
) -> float:
    """Project the object in a row, and return what adding it would do to the log density."""
    project_object_box(
        state.objects, row, state.projection, constants.category_sizes, constants.photo_box
    )
    change = field_delta(lattice, state, row, 1, False)
    return change + likelihood_delta(likelihoods, state, row, 1, False)


@inline_kernel
def try_birth(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    site_count: int,
    first_row: int,
    rng: np.random.Generator,
) -> None:
    """Propose a new object on a site in focus.

    Its marks are drawn from their prior, which therefore cancels.
    """
    row = state.object_count[0]
    objects = state.objects
    columns = lattice.columns
    rows = lattice.rows
    if row == MAX_OBJECTS or site_count == 0:
        return
    category = int(rng.random() * len(constants.category_sizes))
    site_row, site_column = divmod(state.focus_sites[int(rng.random() * site_count)], columns)
    objects[row, CATEGORY] = category
    # Kept off the site's very border, where rounding would put it in the next.
    objects[row, X] = (site_column + 1e-9 + 0.999999998 * rng.random() - columns / 2) * SITE_SIDE
    objects[row, Y] = (site_row + 1e-9 + 0.999999998 * rng.random() - rows / 2) * SITE_SIDE
    objects[row, ANGLE] = math.pi * rng.random()
    objects[row, LOG_SIZE] = rng.logistic(0.0, constants.category_sizes[category, SIZE_SPREAD])
    odds = math.exp(_insertion_gain(lattice, constants, likelihoods, state, row))
    if rng.random() * (row - first_row + 1) < odds * site_count * len(constants.category_sizes):
        commit_object(lattice, likelihoods, state, row, 1)
        state.object_count[0] += 1


@inline_kernel
def try_death(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    site_count: int,
    first_row: int,
    rng: np.random.Generator,
) -> None:
    """Propose to remove one of the objects in focus."""
    candidate_count = state.object_count[0] - first_row
    if candidate_count == 0:
        return
    row = first_row + int(rng.random() * candidate_count)
    change = field_delta(lattice, state, row, -1, False)
    odds = math.exp(change + likelihood_delta(likelihoods, state, row, -1, False))
    if rng.random() * site_count * len(constants.category_sizes) < odds * candidate_count:
        commit_object(lattice, likelihoods, state, row, -1)
        state.object_count[0] -= 1
        copy_row(state.objects, state.object_count[0], row)


@inline_kernel
def try_shift(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    first_row: int,
    rng: np.random.Generator,
) -> None:
    """Propose a symmetric step in one object's marks, and now and then a new category."""
    new_row = state.object_count[0]
    objects = state.objects
    if new_row == first_row:
        return
    old_row = first_row + int(rng.random() * (new_row - first_row))
    copy_row(objects, old_row, new_row)
    perturb_object(objects, new_row, rng)
    if rng.random() < RELABEL_SHARE:
        objects[new_row, CATEGORY] = int(rng.random() * len(constants.category_sizes))
    site = site_index(lattice, state, new_row)
    if site < 0 or not state.in_focus[site]:
        return
    change = size_log_prior(objects, new_row, constants.category_sizes)
    change -= size_log_prior(objects, old_row, constants.category_sizes)
    change += commit_object(lattice, likelihoods, state, old_row, -1)
    if rng.random() < math.exp(
        change + _insertion_gain(lattice, constants, likelihoods, state, new_row)
    ):
        copy_row(objects, new_row, old_row)
    commit_object(lattice, likelihoods, state, old_row, 1)


@inline_kernel
def _reproject(
    constants: PhotoConstants, likelihoods: AnswerLikelihoods, state: ChainState
) -> float:
    """Update every object's box for the state's projection. Returns the log-likelihood's change."""
    change = 0.0
    for row in range(state.object_count[0]):
        change += likelihood_delta(likelihoods, state, row, -1, True)
        project_object_box(
            state.objects, row, state.projection, constants.category_sizes, constants.photo_box
        )
        change += likelihood_delta(likelihoods, state, row, 1, True)
    return change


@inline_kernel
def _camera_log_density(
    lattice: FieldLattice, constants: PhotoConstants, state: ChainState
) -> float:
    """The camera's prior and its fit to the detected table. Also sets the state's projection."""
    fit = table_log_likelihood(
        lattice.table_side, state.camera, state.projection, constants, state.clip_buffer
    )
    return fit + camera_log_prior(state.camera, constants.camera_prior)


@inline_kernel
def try_camera_move(
    lattice: FieldLattice,
    constants: PhotoConstants,
    likelihoods: AnswerLikelihoods,
    state: ChainState,
    rng: np.random.Generator,
) -> None:
    """Propose a step in one of the camera's parameters.

    The objects stay where they are on the table, so they all move in the photo. Acceptance is in
    two stages, which keeps the target and spares most of the reprojection.
    """
    old_density = _camera_log_density(lattice, constants, state)
    parameter, old_value = perturb_camera(state.camera, rng)
    plausible = (
        math.log(rng.random()) < _camera_log_density(lattice, constants, state) - old_density
    )
    if plausible and math.log(rng.random()) < _reproject(constants, likelihoods, state):
        return
    # Rejected: undo whatever was changed.
    state.camera[parameter] = old_value
    set_projection_matrix(state.projection, state.camera, constants.photo_box)
    if plausible:
        _reproject(constants, likelihoods, state)
