"""What a calibration is worked out from. Points are in pixels, and sizes in metres."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.lines import PhotoLines

DINNER_PLATE = 0.27  # metres across
_MIN_CUTLERY_ELONGATION = 3


class ObjectKind(Protocol):
    """A category's typical size."""

    @property
    def length(self) -> float: ...
    @property
    def width(self) -> float: ...
    @property
    def height(self) -> float: ...
    @property
    def size_spread(self) -> float: ...  # scale of the logistic distribution of its log size
    @property
    def upright(self) -> bool: ...
    @property
    def is_plate(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class SeenObject:
    """An object that probably stands on the table."""

    kind: ObjectKind
    box: Floats  # x0, y0, x1, y1
    probability: float = 1.0
    outline: Floats | None = None  # of its visible part, shape (n, 2)
    rim: Ellipse | None = None  # a plate's whole rim: as drawn, or else fitted to `outline`
    rim_spread: float = 0.025  # the relative error of the ratio of the rim's axes

    @property
    def is_plate(self) -> bool:
        return self.kind.is_plate

    @property
    def is_cutlery(self) -> bool:
        kind = self.kind
        return not kind.upright and kind.length >= _MIN_CUTLERY_ELONGATION * kind.width


@dataclass(frozen=True, eq=False)
class SeenTop:
    """The outline of the table's top as the pixels show it, straight-sided or round."""

    outline: Floats  # (n, 2)
    is_real_edge: Bools  # (n,): whether the side from each vertex to the next is the table's edge
    is_sure: bool = True  # or it may be a part of the top, or take in more


@dataclass(frozen=True, eq=False)
class CalibrationInput:
    """All that is known of a photo's plane and lens. Only the frame is needed."""

    frame: Frame

    # What a person marked.
    corners: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # of a rectangle, or none
    length: float | None = None  # from corner 1 to 2
    width: float | None = None
    span: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # two points, or none
    span_length: float | None = None  # between them
    plate_diameter: float = DINNER_PLATE
    is_plate_diameter_known: bool = False  # some plates have it, or else it is a usual dinner plate

    # What the photo shows. Any of it may be wrong.
    lines: PhotoLines | None = None
    top: SeenTop | None = None
    objects: Sequence[SeenObject] = ()

    focal: float | None = None  # in pixels, known exactly
    principal: Floats | None = None  # known exactly
    exif_focal: float | None = None
