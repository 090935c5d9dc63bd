"""One object's mask, as the outliner keeps it between steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.inference.outlines.rims import Rim
from epviewer.records.labels import Category
from epviewer.records.masks import MaskReading

EDGE_LOGIT = -0.7  # a little under zero, which takes in more of glass and thin metal
SMOOTHING = 0.025  # of the root of a mask's area: the blur that evens a ragged edge
MIN_SLENDERNESS = 3  # length over width


class ObjectForm(Enum):
    """What a category's typical size says of how to outline it."""

    DISH = auto()  # flat and round, with a rim
    SLENDER = auto()  # as cutlery, which often lies side by side
    OTHER = auto()

    @classmethod
    def of(cls, category: Category) -> "ObjectForm":
        if category.upright:
            return cls.OTHER
        if category.length >= MIN_SLENDERNESS * category.width:
            return cls.SLENDER
        return cls.DISH if category.is_plate else cls.OTHER


@dataclass(frozen=True, eq=False)
class ObjectMask:
    """The polygons of one object, with what tells how far to trust them."""

    parts: Sequence[Floats]  # one at least, the largest first
    score: float  # the segmenter's
    rim: Rim | None = None
    is_on_mat: bool = False  # a plate whose detection took in the mat under it

    @cached_property
    def region(self) -> BaseGeometry:
        return polygons.union(self.parts)

    @cached_property
    def box(self) -> Floats:
        return boxes.bounding_box(np.concatenate(self.parts))

    @cached_property
    def area(self) -> float:
        return float(self.region.area)

    @cached_property
    def length(self) -> float:
        return polygons.diameter(np.concatenate(self.parts))

    @property
    def breadth(self) -> float:
        """Its area over the square of its length: 0.8 for a disc, and about 0.1 for a fork."""
        return self.area / self.length**2


def mask_of_reading(reading: MaskReading) -> ObjectMask | None:
    """The polygons of one of the segmenter's readings, or None if it is empty."""
    logits = reading.logits - EDGE_LOGIT
    area = np.count_nonzero(logits > 0)
    if not area:
        return None
    logits = np.asarray(cv2.GaussianBlur(logits, (0, 0), SMOOTHING * area**0.5), np.float32)
    parts = replace(reading, logits=logits).polygons()
    mask = ObjectMask(parts, reading.score)
    return mask if parts and mask.area > 0 else None
