"""What adding or removing one object does to the field's log density.

`sign` is 1 to add the object in a row and -1 to remove it. The change in log density is returned,
and the state's counts are changed only with `commit`.
"""

import math

from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.likelihood import likelihood_delta
from epviewer.inference.kernels.state import CATEGORY, AnswerLikelihoods, ChainState, X, Y
from epviewer.inference.mrf.state import FieldLattice
from epviewer.priors.field import CROWDING_GROUP, SITE_SIDE


@inline_kernel
def site_index(lattice: FieldLattice, state: ChainState, row: int) -> int:
    """The site on which the object in a row stands, or -1 if it is off the table."""
    columns, rows = lattice.columns, lattice.rows
    site_column = math.floor(state.objects[row, X] / SITE_SIDE + columns / 2)
    site_row = math.floor(state.objects[row, Y] / SITE_SIDE + rows / 2)
    if 0 <= site_column < columns and 0 <= site_row < rows:
        return int(site_row * columns + site_column)
    return -1


@inline_kernel
def field_delta(
    lattice: FieldLattice, state: ChainState, row: int, sign: int, commit: bool
) -> float:
    """The change in the field's log density.

    Adding to a site that already has the category gives minus infinity, and must not commit.
    """
    category = int(state.objects[row, CATEGORY])
    site = site_index(lattice, state, row)
    block_count = lattice.singleton_groups.shape[1]
    category_start = category * block_count
    if sign > 0 and state.block_counts[category_start + site] > 0:
        return -math.inf
    neighbours = min(sign, 0)  # in the coarse block, not counting the object itself
    for other_category in range(len(lattice.singleton_groups)):
        neighbours += state.block_counts[other_category * block_count + lattice.blocks[site, 2]]
    change: float = lattice.weights[CROWDING_GROUP] * (neighbours * (neighbours - 1) // 2)
    for level in range(3):
        block = lattice.blocks[site, level]
        flat = category_start + block
        if state.block_counts[flat] == (0 if sign > 0 else 1):  # the block's presence flips
            change += lattice.weights[lattice.singleton_groups[category, block]]
            for pair in range(lattice.partner_starts[flat], lattice.partner_starts[flat + 1]):
                if state.block_counts[lattice.partners[pair, 0]] > 0:
                    change += lattice.weights[lattice.partners[pair, 1]]
        if commit:
            state.block_counts[flat] += sign
    return sign * change


@inline_kernel
def commit_object(
    lattice: FieldLattice, likelihoods: AnswerLikelihoods, state: ChainState, row: int, sign: int
) -> float:
    """Add or remove an object for good. Returns the change in log prior plus log-likelihood."""
    change = field_delta(lattice, state, row, sign, True)
    return change + likelihood_delta(likelihoods, state, row, sign, True)
