"""What goes into the search for a table's top, and what comes out. Pixels are the photo's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.edges import edges_of
from epviewer.geometry.table_shape import TableShape

FOOTPRINT_POINTS = 8
# An upright object's foot, as fractions of its box's width.
_FOOT_HALF_WIDTH = 0.3
_FOOT_HALF_DEPTH = 0.1
# A flat object's footprint, as a fraction of its box. The rim of a plate stands above the table,
# and a slanting knife leaves most of its box empty.
_FLAT_FOOTPRINT_SCALE = 0.75


@dataclass(frozen=True, eq=False)
class TableSightings:
    """The boxes in which detectors saw a table, legs and all."""

    boxes: Floats  # (n, 4)
    scores: Floats  # (n,)
    # (n, 4): the part of the photo that the detector was shown. None if it was always the whole.
    patches: Floats | None = None


@dataclass(frozen=True, eq=False)
class TableObjects:
    """The objects found so far, some of which stand on the table."""

    boxes: Floats  # (n, 4)
    probabilities: Floats  # (n,)
    is_upright: Bools  # (n,): a glass or a bottle, which touches the table only with its foot
    is_plate: Bools  # (n,)

    def __len__(self) -> int:
        return len(self.boxes)

    def select(self, is_kept: Bools) -> Self:
        return type(self)(
            boxes=self.boxes[is_kept],
            probabilities=self.probabilities[is_kept],
            is_upright=self.is_upright[is_kept],
            is_plate=self.is_plate[is_kept],
        )

    @property
    def bases(self) -> Floats:
        """The middle of where each touches the table, shape (n, 2)."""
        bases = boxes.centres(self.boxes)
        feet = self.boxes[:, 3] - 2 * self._footprint_radii[:, 1]
        bases[:, 1] = np.where(self.is_upright, feet, bases[:, 1])
        return bases

    @property
    def footprints(self) -> Floats:
        """A ring well within where each touches the table, shape (n, FOOTPRINT_POINTS, 2)."""
        angles = np.linspace(0, 2 * np.pi, FOOTPRINT_POINTS, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray(self.bases[:, None] + self._footprint_radii[:, None] * circle)

    @property
    def _footprint_radii(self) -> Floats:
        sides = boxes.sides(self.boxes)
        feet = sides.min(axis=1, keepdims=True) * [_FOOT_HALF_WIDTH, _FOOT_HALF_DEPTH]
        return np.where(self.is_upright[:, None], feet, sides * _FLAT_FOOTPRINT_SCALE / 2)


@dataclass(frozen=True, eq=False)
class TopOutline:
    """The table's top in the photo, with the objects on it and whatever hides it."""

    vertices: Floats  # (n, 2): convex, within the photo, turning from the x axis towards the y axis
    # (n,): whether the edge from each vertex to the next is the table's own and was seen. The
    # others are the photo's border, or a guess at what is hidden.
    is_real_edge: Bools
    is_round: bool  # the real edges are chords of one ellipse, and not a rectangle's sides
    is_sure: bool

    @property
    def edges(self) -> Floats:
        """The two ends of each edge, shape (n, 2, 2)."""
        return edges_of(self.vertices)


@dataclass(frozen=True, eq=False)
class PlacedTop:
    """The table's top on a plane, in that plane's metres."""

    shape: TableShape
    centre: Floats  # (2,)
    angle: float  # radians from the plane's x axis to the shape's length
    # (4,): whether the photo fixes the shape's side at -x, +x, -y and +y. If not, it is a guess.
    is_side_measured: Bools
    # (4, 2) pixels, in the order of `shape.outline`. NaN where the photo fixes none, as on an oval.
    corners: Floats
    outline: Floats  # (n, 2) pixels: the best outline of the top, within the photo
