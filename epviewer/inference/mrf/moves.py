"""The Metropolis-Hastings moves of the field (section 4.2.1) and of the camera (eq. 4.13).

Nearly all sites are empty, so births, deaths and shifts take the place of full Gibbs sweeps. They
act on the sites in focus, whose objects are the rows from `first` on.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.projection import (
    photo_edge_on_table,
    project_object_box,
    set_projection_matrix,
)
from epviewer.inference.mrf.increments import (
    commit_object,
    field_delta,
    likelihood_delta,
    site_index,
)
from epviewer.inference.mrf.state import (
    ANGLE,
    CATEGORY,
    LOG_SIZE,
    MAX_OBJECTS,
    OBJECT_COLUMNS,
    AnswerLikelihoods,
    ChainState,
    FieldLattice,
    PhotoConstants,
    X,
    Y,
)
from epviewer.inference.mrf.table_fit import camera_log_prior, perturb_camera, table_log_likelihood
from epviewer.priors.field import SITE_SIDE

FOCUS_MARGIN = 0.1  # metres beyond what the camera sees
RELABEL_SHARE = 0.1  # of the shifts


@inline_kernel
def set_focus(
    lattice: FieldLattice, view: PhotoConstants, chain: ChainState, everywhere: bool
) -> tuple[int, int]:
    """Focus on the whole table, or on the part in the photo.

    Returns how many sites are in focus, and the first row of the objects on them.
    """
    columns = lattice.columns
    sites = 0
    for down in range(lattice.rows):
        y = (down + 0.5 - lattice.rows / 2) * SITE_SIDE
        low, high = -math.inf, math.inf
        for edge in range(0 if everywhere else 4):
            a, b, c = photo_edge_on_table(chain.projection, view.photo_box, edge)
            border = -(b * y + c + FOCUS_MARGIN * math.sqrt(a * a + b * b)) / (a + 1e-300)
            low, high = (max(low, border), high) if a >= 0 else (low, min(high, border))
        for across in range(columns):
            site = down * columns + across
            chain.in_focus[site] = low <= (across + 0.5 - columns / 2) * SITE_SIDE <= high
            chain.focus_sites[sites] = site
            sites += int(chain.in_focus[site])
    first = 0
    objects = chain.objects
    for row in range(chain.object_count[0]):
        if not chain.in_focus[site_index(lattice, chain, row)]:
            for k in range(OBJECT_COLUMNS):
                objects[first, k], objects[row, k] = objects[row, k], objects[first, k]
            first += 1
    return sites, first


@inline_kernel
def copy_row(objects: Floats, source: int, target: int) -> None:
    for k in range(OBJECT_COLUMNS):
        objects[target, k] = objects[source, k]


@inline_kernel
def _gain(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    row: int,
) -> float:
    """What adding the object in a row would do to the log density."""
    project_object_box(chain.objects, row, chain.projection, view.category_sizes, view.photo_box)
    change = field_delta(lattice, chain, row, 1, False)
    return change + likelihood_delta(evidence, chain, row, 1, False)


@inline_kernel
def size_log_prior(objects: Floats, row: int, shapes: Floats) -> float:
    """Logistic in the log size: real tables have giant glasses, so the tails are heavy."""
    spread = shapes[int(objects[row, CATEGORY]), 3]
    return -math.log(spread * math.cosh(objects[row, LOG_SIZE] / spread / 2) ** 2)


@inline_kernel
def try_birth(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    sites: int,
    first: int,
    rng: np.random.Generator,
) -> None:
    """The marks are drawn from their prior, which therefore cancels."""
    row = chain.object_count[0]
    objects = chain.objects
    columns = lattice.columns
    rows = lattice.rows
    if row == MAX_OBJECTS or sites == 0:
        return
    category = int(rng.random() * len(view.category_sizes))
    down, across = divmod(chain.focus_sites[int(rng.random() * sites)], columns)
    objects[row, CATEGORY] = category
    # Kept off the site's very border, where rounding would put it in the next.
    objects[row, X] = (across + 1e-9 + 0.999999998 * rng.random() - columns / 2) * SITE_SIDE
    objects[row, Y] = (down + 1e-9 + 0.999999998 * rng.random() - rows / 2) * SITE_SIDE
    objects[row, ANGLE] = math.pi * rng.random()
    objects[row, LOG_SIZE] = rng.logistic(0.0, view.category_sizes[category, 3])
    odds = math.exp(_gain(lattice, view, evidence, chain, row))
    if rng.random() * (row - first + 1) < odds * sites * len(view.category_sizes):
        commit_object(lattice, evidence, chain, row, 1)
        chain.object_count[0] += 1


@inline_kernel
def try_death(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    sites: int,
    first: int,
    rng: np.random.Generator,
) -> None:
    candidates = chain.object_count[0] - first
    if candidates == 0:
        return
    row = first + int(rng.random() * candidates)
    change = field_delta(lattice, chain, row, -1, False)
    odds = math.exp(change + likelihood_delta(evidence, chain, row, -1, False))
    if rng.random() * sites * len(view.category_sizes) < odds * candidates:
        commit_object(lattice, evidence, chain, row, -1)
        chain.object_count[0] -= 1
        copy_row(chain.objects, chain.object_count[0], row)


@inline_kernel
def perturb_object(objects: Floats, row: int, rng: np.random.Generator) -> None:
    reach = 0.15 + 3 * rng.random() ** 2
    objects[row, X] += reach * 0.1 * (rng.random() - 0.5)
    objects[row, Y] += reach * 0.1 * (rng.random() - 0.5)
    objects[row, ANGLE] += reach * (rng.random() - 0.5)
    objects[row, LOG_SIZE] += reach * 0.4 * (rng.random() - 0.5)


@inline_kernel
def try_shift(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    first: int,
    rng: np.random.Generator,
) -> None:
    """A symmetric step in one object's place and marks, and now and then a new category."""
    new = chain.object_count[0]
    objects = chain.objects
    if new == first:
        return
    old = first + int(rng.random() * (new - first))
    copy_row(objects, old, new)
    perturb_object(objects, new, rng)
    if rng.random() < RELABEL_SHARE:
        objects[new, CATEGORY] = int(rng.random() * len(view.category_sizes))
    site = site_index(lattice, chain, new)
    if site < 0 or not chain.in_focus[site]:
        return
    change = size_log_prior(objects, new, view.category_sizes) - size_log_prior(
        objects, old, view.category_sizes
    )
    change += commit_object(lattice, evidence, chain, old, -1)
    if rng.random() < math.exp(change + _gain(lattice, view, evidence, chain, new)):
        copy_row(objects, new, old)
    commit_object(lattice, evidence, chain, old, 1)


@inline_kernel
def _reproject(view: PhotoConstants, evidence: AnswerLikelihoods, chain: ChainState) -> float:
    change = 0.0
    for row in range(chain.object_count[0]):
        change += likelihood_delta(evidence, chain, row, -1, True)
        project_object_box(
            chain.objects, row, chain.projection, view.category_sizes, view.photo_box
        )
        change += likelihood_delta(evidence, chain, row, 1, True)
    return change


@inline_kernel
def _camera_log_density(lattice: FieldLattice, view: PhotoConstants, chain: ChainState) -> float:
    fit = table_log_likelihood(
        lattice.table_side, chain.camera, chain.projection, view, chain.clip_buffer
    )
    return fit + camera_log_prior(chain.camera, view.camera_prior)


@inline_kernel
def try_camera_move(
    lattice: FieldLattice,
    view: PhotoConstants,
    evidence: AnswerLikelihoods,
    chain: ChainState,
    rng: np.random.Generator,
) -> None:
    """The objects stay where they are on the table, so they all move in the photo.

    Acceptance is in two stages, which keeps the target and spares most of the reprojection.
    """
    before = _camera_log_density(lattice, view, chain)
    which, old = perturb_camera(chain.camera, rng)
    plausible = math.log(rng.random()) < _camera_log_density(lattice, view, chain) - before
    if plausible and math.log(rng.random()) < _reproject(view, evidence, chain):
        return
    chain.camera[which] = old
    set_projection_matrix(chain.projection, chain.camera, view.photo_box)
    if plausible:
        _reproject(view, evidence, chain)
