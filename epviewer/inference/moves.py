"""The Metropolis-Hastings moves of the field (section 4.2.1) and of the camera (eq. 4.13).

Nearly all sites are empty, so births, deaths and shifts take the place of full Gibbs sweeps. They
act on the sites in focus, whose objects are the rows from `first` on.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.compiled import inner
from epviewer.inference.projection import set_box, set_matrix, view_edge
from epviewer.inference.state import (
    ANGLE,
    CATEGORY,
    COLUMNS,
    LOG_SIZE,
    MOST_OBJECTS,
    Chain,
    Evidence,
    Lattice,
    View,
    X,
    Y,
)
from epviewer.inference.table_fit import camera_log_prior, nudge_camera, table_log_likelihood
from epviewer.inference.tallies import evidence_change, field_change, site_of, tally
from epviewer.priors.field import SITE_SIDE

FOCUS_MARGIN = 0.1  # metres beyond what the camera sees
RELABEL_SHARE = 0.1  # of the shifts


@inner
def set_focus(lattice: Lattice, view: View, chain: Chain, everywhere: bool) -> tuple[int, int]:
    """Focus on the whole table, or on the part in the photo.

    Returns how many sites are in focus, and the first row of the objects on them.
    """
    columns, sites = lattice.columns, 0
    for down in range(lattice.rows):
        y = (down + 0.5 - lattice.rows / 2) * SITE_SIDE
        low, high = -math.inf, math.inf
        for edge in range(0 if everywhere else 4):
            a, b, c = view_edge(chain.matrix, view.box, edge)
            border = -(b * y + c + FOCUS_MARGIN * math.sqrt(a * a + b * b)) / (a + 1e-300)
            low, high = (max(low, border), high) if a >= 0 else (low, min(high, border))
        for across in range(columns):
            site = down * columns + across
            chain.in_focus[site] = low <= (across + 0.5 - columns / 2) * SITE_SIDE <= high
            chain.focus[sites] = site
            sites += int(chain.in_focus[site])
    first, objects = 0, chain.objects
    for row in range(chain.used[0]):
        if not chain.in_focus[site_of(lattice, chain, row)]:
            for k in range(COLUMNS):
                objects[first, k], objects[row, k] = objects[row, k], objects[first, k]
            first += 1
    return sites, first


@inner
def copy_row(objects: Floats, source: int, target: int) -> None:
    for k in range(COLUMNS):
        objects[target, k] = objects[source, k]


@inner
def _gain(lattice: Lattice, view: View, evidence: Evidence, chain: Chain, row: int) -> float:
    """What adding the object in a row would do to the log density."""
    set_box(chain.objects, row, chain.matrix, view.shapes, view.box)
    change = field_change(lattice, chain, row, 1, False)
    return change + evidence_change(evidence, chain, row, 1, False)


@inner
def size_log_prior(objects: Floats, row: int, shapes: Floats) -> float:
    """Logistic in the log size: real tables have giant glasses, so the tails are heavy."""
    spread = shapes[int(objects[row, CATEGORY]), 3]
    return -math.log(spread * math.cosh(objects[row, LOG_SIZE] / spread / 2) ** 2)


@inner
def try_birth(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
    sites: int,
    first: int,
    rng: np.random.Generator,
) -> None:
    """The marks are drawn from their prior, which therefore cancels."""
    row, objects, columns, rows = chain.used[0], chain.objects, lattice.columns, lattice.rows
    if row == MOST_OBJECTS or sites == 0:
        return
    category = int(rng.random() * len(view.shapes))
    down, across = divmod(chain.focus[int(rng.random() * sites)], columns)
    objects[row, CATEGORY] = category
    # Kept off the site's very border, where rounding would put it in the next.
    objects[row, X] = (across + 1e-9 + 0.999999998 * rng.random() - columns / 2) * SITE_SIDE
    objects[row, Y] = (down + 1e-9 + 0.999999998 * rng.random() - rows / 2) * SITE_SIDE
    objects[row, ANGLE] = math.pi * rng.random()
    objects[row, LOG_SIZE] = rng.logistic(0.0, view.shapes[category, 3])
    odds = math.exp(_gain(lattice, view, evidence, chain, row))
    if rng.random() * (row - first + 1) < odds * sites * len(view.shapes):
        tally(lattice, evidence, chain, row, 1)
        chain.used[0] += 1


@inner
def try_death(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
    sites: int,
    first: int,
    rng: np.random.Generator,
) -> None:
    candidates = chain.used[0] - first
    if candidates == 0:
        return
    row = first + int(rng.random() * candidates)
    change = field_change(lattice, chain, row, -1, False)
    odds = math.exp(change + evidence_change(evidence, chain, row, -1, False))
    if rng.random() * sites * len(view.shapes) < odds * candidates:
        tally(lattice, evidence, chain, row, -1)
        chain.used[0] -= 1
        copy_row(chain.objects, chain.used[0], row)


@inner
def nudge_object(objects: Floats, row: int, rng: np.random.Generator) -> None:
    reach = 0.15 + 3 * rng.random() ** 2
    objects[row, X] += reach * 0.1 * (rng.random() - 0.5)
    objects[row, Y] += reach * 0.1 * (rng.random() - 0.5)
    objects[row, ANGLE] += reach * (rng.random() - 0.5)
    objects[row, LOG_SIZE] += reach * 0.4 * (rng.random() - 0.5)


@inner
def try_shift(
    lattice: Lattice,
    view: View,
    evidence: Evidence,
    chain: Chain,
    first: int,
    rng: np.random.Generator,
) -> None:
    """A symmetric step in one object's place and marks, and now and then a new category."""
    new, objects = chain.used[0], chain.objects
    if new == first:
        return
    old = first + int(rng.random() * (new - first))
    copy_row(objects, old, new)
    nudge_object(objects, new, rng)
    if rng.random() < RELABEL_SHARE:
        objects[new, CATEGORY] = int(rng.random() * len(view.shapes))
    site = site_of(lattice, chain, new)
    if site < 0 or not chain.in_focus[site]:
        return
    change = size_log_prior(objects, new, view.shapes) - size_log_prior(objects, old, view.shapes)
    change += tally(lattice, evidence, chain, old, -1)
    if rng.random() < math.exp(change + _gain(lattice, view, evidence, chain, new)):
        copy_row(objects, new, old)
    tally(lattice, evidence, chain, old, 1)


@inner
def _reproject(view: View, evidence: Evidence, chain: Chain) -> float:
    change = 0.0
    for row in range(chain.used[0]):
        change += evidence_change(evidence, chain, row, -1, True)
        set_box(chain.objects, row, chain.matrix, view.shapes, view.box)
        change += evidence_change(evidence, chain, row, 1, True)
    return change


@inner
def _camera_log_density(lattice: Lattice, view: View, chain: Chain) -> float:
    fit = table_log_likelihood(lattice.side, chain.camera, chain.matrix, view, chain.clipped)
    return fit + camera_log_prior(chain.camera, view.camera_prior)


@inner
def try_camera(
    lattice: Lattice, view: View, evidence: Evidence, chain: Chain, rng: np.random.Generator
) -> None:
    """The objects stay where they are on the table, so they all move in the photo.

    Acceptance is in two stages, which keeps the target and spares most of the reprojection.
    """
    before = _camera_log_density(lattice, view, chain)
    which, old = nudge_camera(chain.camera, rng)
    plausible = math.log(rng.random()) < _camera_log_density(lattice, view, chain) - before
    if plausible and math.log(rng.random()) < _reproject(view, evidence, chain):
        return
    chain.camera[which] = old
    set_matrix(chain.matrix, chain.camera, view.box)
    if plausible:
        _reproject(view, evidence, chain)
