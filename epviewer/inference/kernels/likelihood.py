"""The likelihood of the annocells' answers (section 5.2), for the field's and the graph's moves."""

from epviewer.geometry.annocells import EMPTY_CASE, LEVELS, SCALE_CASE_ENDS
from epviewer.inference.kernels.containing_cells import list_containing_cells
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.rows import read_box
from epviewer.inference.kernels.state import CATEGORY, X0, AnswerLikelihoods, ChainState


@inline_kernel
def _scale_case(side_sum: float, object_count: int, level: int) -> int:
    """As `annocells.scale_cases`, from the summed longest sides of the objects in one cell."""
    if object_count <= 0:
        return EMPTY_CASE
    case = 0
    for end in range(len(SCALE_CASE_ENDS)):
        if side_sum * (1 << level) > SCALE_CASE_ENDS[end] * object_count:
            case += 1
    return case


@inline_kernel
def likelihood_delta(
    likelihoods: AnswerLikelihoods, state: ChainState, row: int, sign: int, commit: bool
) -> float:
    """The change in log-likelihood from adding (`sign` 1) or removing (-1) the object in a row.

    The state's counts are changed only with `commit`.
    """
    box = read_box(state.objects, row, X0)
    if box[2] <= box[0]:  # not in the photo
        return 0.0
    category = int(state.objects[row, CATEGORY])
    longest_side = max(box[2] - box[0], box[3] - box[1])
    change = 0.0
    for index in range(list_containing_cells(box, likelihoods.asked, state.cell_buffer)):
        cell = state.cell_buffer[index]
        in_category = state.cell_counts[cell, category] + sign
        total = state.cell_totals[cell] + sign
        side_sum = state.cell_side_sums[cell] + sign * longest_side
        annoint = state.annoints[cell] & ~(1 << category)
        if in_category > 0:
            annoint |= 1 << category
        case = _scale_case(side_sum, total, LEVELS[cell])
        change += likelihoods.by_annoint[cell, annoint] + likelihoods.by_scale_case[cell, case]
        change -= likelihoods.by_annoint[cell, state.annoints[cell]]
        change -= likelihoods.by_scale_case[cell, state.scale_cases[cell]]
        if commit:
            state.cell_counts[cell, category] = in_category
            state.cell_totals[cell] = total
            state.cell_side_sums[cell] = side_sum
            state.annoints[cell] = annoint
            state.scale_cases[cell] = case
    return change


@inline_kernel
def total_log_likelihood(likelihoods: AnswerLikelihoods, state: ChainState) -> float:
    """The log-likelihood of all the answers, given the state's scene."""
    total = 0.0
    for cell in range(len(likelihoods.asked)):
        if likelihoods.asked[cell]:
            total += likelihoods.by_annoint[cell, state.annoints[cell]]
            total += likelihoods.by_scale_case[cell, state.scale_cases[cell]]
    return total
