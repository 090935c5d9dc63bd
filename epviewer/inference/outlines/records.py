"""What the outliner is given, and what it gives back. All is in the photo's pixels."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.detections import ObjectOutline
from epviewer.records.labels import Category


@dataclass(frozen=True, eq=False)
class DetectedObject:
    """A detection, as the detectors' scores alone have it."""

    box: Floats
    category: Category
    probability: float


@dataclass(frozen=True, eq=False)
class OutlinedObject:
    """A detection with what its mask adds."""

    source: int  # the row of the `DetectedObject` that it is, or was parted from
    box: Floats  # tightened to the outline
    outline: ObjectOutline | None = None  # None if it was too faint to outline
    rim_spread: float | None = None  # the standard deviation of its ellipse's axis ratio
    log_odds_change: float = 0.0  # to add to those of its source


@dataclass(frozen=True, eq=False)
class PhotoOutlines:
    """The objects that were given, in their order, and after them any that were parted off."""

    objects: list[OutlinedObject]
    cover: Floats  # (n, n): the share of row i's outline that column j's covers; NaN without one
    are_rivals: Bools  # (n, n), symmetric: whether the two are readings of the same pixels
