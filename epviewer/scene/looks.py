"""What the pretrained detectors make of one annocell, before any calibration."""

from dataclasses import dataclass
from typing import Protocol

from epviewer.geometry.arrays import Floats, Ints

DETR, OWL = 0, 1


@dataclass(frozen=True, eq=False)
class Look:
    """One row a box."""

    networks: Ints  # which of them drew it
    boxes: Floats  # in the unit square
    scores: Floats  # for each category, for the table, and for anything else
    seconds: float


class Looker(Protocol):
    """Looks at the annocells of one photo."""

    def __call__(self, cell: int, /) -> Look: ...
