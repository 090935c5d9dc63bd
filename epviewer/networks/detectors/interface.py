"""What a detector is: a patch goes in, and named, scored boxes come out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats, Pixels


@dataclass(frozen=True, eq=False)
class NamedBoxes:
    """What a detector found in one patch."""

    names: Sequence[str]
    boxes: Floats  # (boxes, 4): left, top, right and bottom, in fractions of the patch's sides
    scores: Floats  # (boxes, names), from 0 to 1


class DetectorNetwork(ABC):
    """A loaded detector. Each kind is made from the words to look for, and a device."""

    identity: str | None  # text that changes whenever its outputs may; None if nobody can tell
    known_names: Sequence[str] | None = None  # all that it can name; None if it may name anything
    is_open_vocabulary = False  # it is told what to look for, and then seldom scores over a half
    has_exclusive_names = False  # a box's scores are one distribution, so those of synonyms add up

    def input_size(self, width: int, height: int, is_whole_photo: bool) -> tuple[int, int]:
        """The width and height at which it wants a patch that is offered at this size."""
        return width, height

    @abstractmethod
    def detect(self, patches: Sequence[Pixels]) -> list[NamedBoxes]:
        """What it finds in each patch of shape (height, width, 3). They are all of one size."""


def corner_boxes(centred_boxes: Floats) -> Floats:
    """From a centre, a width and a height along the last axis to left, top, right and bottom."""
    centres = centred_boxes[..., :2]
    half_sides = centred_boxes[..., 2:] / 2
    return np.concatenate([centres - half_sides, centres + half_sides], axis=-1)
