"""What the pretrained detectors find in one annocell, before any calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from epviewer.geometry.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class RawDetections:
    """The boxes that the networks drew in one patch, one row each."""

    networks: Ints  # the index of the one that drew it
    boxes: Floats  # (boxes, 4) in the unit square
    scores: Floats  # a column for each category, for the table, and for anything else
    seconds: float
    is_open_vocabulary: Bools  # for each network that looked. Such a one seldom scores over a half.


# Runs the networks on some annocells of one photo.
PatchDetector = Callable[[Sequence[int]], list[RawDetections]]


def memoise_detector(patch_detector: PatchDetector) -> PatchDetector:
    """Wrap a detector so that it is run at most once on each annocell."""
    cache: dict[int, RawDetections] = {}

    def detect(cells: Sequence[int]) -> list[RawDetections]:
        new_cells = [cell for cell in cells if cell not in cache]
        if new_cells:
            cache.update(zip(new_cells, patch_detector(new_cells), strict=True))
        return [cache[cell] for cell in cells]

    return detect
