"""What the pretrained detectors make of one annocell, before any calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from epviewer.geometry.arrays import Floats, Ints

DETR = 0
OWL = 1


@dataclass(frozen=True, eq=False)
class RawDetections:
    """One row a box."""

    networks: Ints  # which of them drew it
    boxes: Floats  # in the unit square
    scores: Floats  # for each category, for the table, and for anything else
    seconds: float


PatchDetector = Callable[
    [Sequence[int]], list[RawDetections]
]  # looks at some annocells of one photo


def memoise_detector(looker: PatchDetector) -> PatchDetector:
    """No annocell is looked at twice."""
    known: dict[int, RawDetections] = {}

    def look(cells: Sequence[int]) -> list[RawDetections]:
        if new := [cell for cell in cells if cell not in known]:
            known.update(zip(new, looker(new), strict=True))
        return [known[cell] for cell in cells]

    return look
