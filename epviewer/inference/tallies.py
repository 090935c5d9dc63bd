"""What adding or removing one object does to the field's energy and to the likelihood.

`sign` is 1 to add the object in a row and -1 to remove it. The change in log density is returned,
and the tallies are changed only with `commit`.
"""

import math

from epviewer.geometry.annocells import (
    EMPTY_CASE,
    FIRST_OF_LEVEL,
    LEVEL_COUNT,
    PER_ROW,
    SCALE_CASE_ENDS,
    STRIDES_PER_SIDE,
)
from epviewer.inference.compiled import inner
from epviewer.inference.state import CATEGORY, X0, X1, Y0, Y1, Chain, Evidence, Lattice, X, Y
from epviewer.priors.field import CROWDING, SITE_SIDE


@inner
def site_of(lattice: Lattice, chain: Chain, row: int) -> int:
    """-1 off the table."""
    columns, rows = lattice.columns, lattice.rows
    across = math.floor(chain.objects[row, X] / SITE_SIDE + columns / 2)
    down = math.floor(chain.objects[row, Y] / SITE_SIDE + rows / 2)
    return down * columns + across if 0 <= across < columns and 0 <= down < rows else -1


@inner
def field_change(lattice: Lattice, chain: Chain, row: int, sign: int, commit: bool) -> float:
    """Adding to a site that already has the category gives minus infinity, and must not commit."""
    category, site = int(chain.objects[row, CATEGORY]), site_of(lattice, chain, row)
    block_count = lattice.singleton_groups.shape[1]
    first = category * block_count
    if sign > 0 and chain.in_block[first + site] > 0:
        return -math.inf
    others = min(sign, 0)  # in the coarse block
    for other in range(len(lattice.singleton_groups)):
        others += chain.in_block[other * block_count + lattice.blocks[site, 2]]
    change: float = lattice.weights[CROWDING] * (others * (others - 1) // 2)
    for level in range(3):
        block = lattice.blocks[site, level]
        flat = first + block
        if chain.in_block[flat] == (0 if sign > 0 else 1):  # the block's presence flips
            change += lattice.weights[lattice.singleton_groups[category, block]]
            for k in range(lattice.partner_starts[flat], lattice.partner_starts[flat + 1]):
                if chain.in_block[lattice.partners[k, 0]] > 0:
                    change += lattice.weights[lattice.partners[k, 1]]
        if commit:
            chain.in_block[flat] += sign
    return sign * change


@inner
def holding_range(low: float, high: float, level: int) -> tuple[int, int]:
    """Along one axis, the range of a level's annocells that hold the interval."""
    strides = STRIDES_PER_SIDE << level
    first = math.ceil(high * strides - STRIDES_PER_SIDE - 1e-9)
    return max(first, 0), min(int(low * strides + 1e-9) + 1, PER_ROW[level])


@inner
def evidence_change(evidence: Evidence, chain: Chain, row: int, sign: int, commit: bool) -> float:
    objects = chain.objects
    x0, y0, x1, y1 = objects[row, X0], objects[row, Y0], objects[row, X1], objects[row, Y1]
    if x1 <= x0:
        return 0.0
    category, longest = int(objects[row, CATEGORY]), max(x1 - x0, y1 - y0)
    change = 0.0
    for level in range(LEVEL_COUNT):
        left, right = holding_range(x0, x1, level)
        top, bottom = holding_range(y0, y1, level)
        for down in range(top, bottom):
            start = FIRST_OF_LEVEL[level] + down * PER_ROW[level]
            for cell in range(start + left, start + right):
                if not evidence.asked[cell]:
                    continue
                held, total = chain.held[cell, category] + sign, chain.held_total[cell] + sign
                scale = chain.held_scale[cell] + sign * longest
                annoint = chain.annoints[cell] & ~(1 << category) | (held > 0) << category
                case = EMPTY_CASE
                if total > 0:
                    case = 0
                    for end in range(len(SCALE_CASE_ENDS)):
                        case += scale * (1 << level) > SCALE_CASE_ENDS[end] * total
                change += evidence.by_annoint[cell, annoint] + evidence.by_case[cell, case]
                change -= evidence.by_annoint[cell, chain.annoints[cell]]
                change -= evidence.by_case[cell, chain.cases[cell]]
                if commit:
                    chain.held[cell, category], chain.held_total[cell] = held, total
                    chain.held_scale[cell] = scale
                    chain.annoints[cell], chain.cases[cell] = annoint, case
    return change


@inner
def tally(lattice: Lattice, evidence: Evidence, chain: Chain, row: int, sign: int) -> float:
    """Commit both changes."""
    change = field_change(lattice, chain, row, sign, True)
    return change + evidence_change(evidence, chain, row, sign, True)


@inner
def log_likelihood(evidence: Evidence, chain: Chain) -> float:
    total = 0.0
    for cell in range(len(evidence.asked)):
        if evidence.asked[cell]:
            total += evidence.by_annoint[cell, chain.annoints[cell]]
            total += evidence.by_case[cell, chain.cases[cell]]
    return total
