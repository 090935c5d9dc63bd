"""What adding or removing one object does to the field's energy and to the likelihood.

`sign` is 1 to add the object in a row and -1 to remove it. The change in log density is returned,
and the tallies are changed only with `commit`.
"""

import math

from epviewer.geometry.annocells import (
    CELLS_PER_ROW,
    EMPTY_CASE,
    LEVEL_COUNT,
    LEVEL_STARTS,
    SCALE_CASE_ENDS,
    STRIDES_PER_SIDE,
)
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.mrf.state import (
    CATEGORY,
    X0,
    X1,
    Y0,
    Y1,
    AnswerLikelihoods,
    ChainState,
    FieldLattice,
    X,
    Y,
)
from epviewer.priors.field import CROWDING_GROUP, SITE_SIDE


@inline_kernel
def site_index(lattice: FieldLattice, chain: ChainState, row: int) -> int:
    """-1 off the table."""
    columns, rows = lattice.columns, lattice.rows
    across = math.floor(chain.objects[row, X] / SITE_SIDE + columns / 2)
    down = math.floor(chain.objects[row, Y] / SITE_SIDE + rows / 2)
    return down * columns + across if 0 <= across < columns and 0 <= down < rows else -1


@inline_kernel
def field_delta(
    lattice: FieldLattice, chain: ChainState, row: int, sign: int, commit: bool
) -> float:
    """Adding to a site that already has the category gives minus infinity, and must not commit."""
    category = int(chain.objects[row, CATEGORY])
    site = site_index(lattice, chain, row)
    block_count = lattice.singleton_groups.shape[1]
    first = category * block_count
    if sign > 0 and chain.block_counts[first + site] > 0:
        return -math.inf
    others = min(sign, 0)  # in the coarse block
    for other in range(len(lattice.singleton_groups)):
        others += chain.block_counts[other * block_count + lattice.blocks[site, 2]]
    change: float = lattice.weights[CROWDING_GROUP] * (others * (others - 1) // 2)
    for level in range(3):
        block = lattice.blocks[site, level]
        flat = first + block
        if chain.block_counts[flat] == (0 if sign > 0 else 1):  # the block's presence flips
            change += lattice.weights[lattice.singleton_groups[category, block]]
            for k in range(lattice.partner_starts[flat], lattice.partner_starts[flat + 1]):
                if chain.block_counts[lattice.partners[k, 0]] > 0:
                    change += lattice.weights[lattice.partners[k, 1]]
        if commit:
            chain.block_counts[flat] += sign
    return sign * change


@inline_kernel
def containing_cell_range(low: float, high: float, level: int) -> tuple[int, int]:
    """Along one axis, the range of a level's annocells that hold the interval."""
    strides = STRIDES_PER_SIDE << level
    first = math.ceil(high * strides - STRIDES_PER_SIDE - 1e-9)
    return max(first, 0), min(int(low * strides + 1e-9) + 1, CELLS_PER_ROW[level])


@inline_kernel
def likelihood_delta(
    evidence: AnswerLikelihoods, chain: ChainState, row: int, sign: int, commit: bool
) -> float:
    objects = chain.objects
    x0, y0, x1, y1 = objects[row, X0], objects[row, Y0], objects[row, X1], objects[row, Y1]
    if x1 <= x0:
        return 0.0
    category = int(objects[row, CATEGORY])
    longest = max(x1 - x0, y1 - y0)
    change = 0.0
    for level in range(LEVEL_COUNT):
        left, right = containing_cell_range(x0, x1, level)
        top, bottom = containing_cell_range(y0, y1, level)
        for down in range(top, bottom):
            start = LEVEL_STARTS[level] + down * CELLS_PER_ROW[level]
            for cell in range(start + left, start + right):
                if not evidence.asked[cell]:
                    continue
                held = chain.cell_counts[cell, category] + sign
                total = chain.cell_totals[cell] + sign
                scale = chain.cell_side_sums[cell] + sign * longest
                annoint = chain.annoints[cell] & ~(1 << category) | (held > 0) << category
                case = EMPTY_CASE
                if total > 0:
                    case = 0
                    for end in range(len(SCALE_CASE_ENDS)):
                        case += scale * (1 << level) > SCALE_CASE_ENDS[end] * total
                change += evidence.by_annoint[cell, annoint] + evidence.by_scale_case[cell, case]
                change -= evidence.by_annoint[cell, chain.annoints[cell]]
                change -= evidence.by_scale_case[cell, chain.scale_cases[cell]]
                if commit:
                    chain.cell_counts[cell, category] = held
                    chain.cell_totals[cell] = total
                    chain.cell_side_sums[cell] = scale
                    chain.annoints[cell] = annoint
                    chain.scale_cases[cell] = case
    return change


@inline_kernel
def commit_object(
    lattice: FieldLattice, evidence: AnswerLikelihoods, chain: ChainState, row: int, sign: int
) -> float:
    """Commit both changes."""
    change = field_delta(lattice, chain, row, sign, True)
    return change + likelihood_delta(evidence, chain, row, sign, True)


@inline_kernel
def total_log_likelihood(evidence: AnswerLikelihoods, chain: ChainState) -> float:
    total = 0.0
    for cell in range(len(evidence.asked)):
        if evidence.asked[cell]:
            total += evidence.by_annoint[cell, chain.annoints[cell]]
            total += evidence.by_scale_case[cell, chain.scale_cases[cell]]
    return total
