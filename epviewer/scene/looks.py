"""What the pretrained detectors make of one annocell, before any calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from epviewer.geometry.arrays import Floats, Ints

DETR, OWL = 0, 1


@dataclass(frozen=True, eq=False)
class Look:
    """One row a box."""

    networks: Ints  # which of them drew it
    boxes: Floats  # in the unit square
    scores: Floats  # for each category, for the table, and for anything else
    seconds: float


Looker = Callable[[Sequence[int]], list[Look]]  # looks at some annocells of one photo


def remembering(looker: Looker) -> Looker:
    """No annocell is looked at twice."""
    known: dict[int, Look] = {}

    def look(cells: Sequence[int]) -> list[Look]:
        if new := [cell for cell in cells if cell not in known]:
            known.update(zip(new, looker(new), strict=True))
        return [known[cell] for cell in cells]

    return look
