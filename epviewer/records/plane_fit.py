"""What a photo's plane annotation and its shapes come to. Every view and export reads this."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape


class PlaneState(StrEnum):
    """Whether a photo has a homography, and whether that can be trusted."""

    NONE = "none"
    UNCHECKED = "unchecked"  # it has marks, which have changed since they were last fitted
    DOUBTFUL = "doubtful"
    RELIABLE = "reliable"

    @property
    def has_homography(self) -> bool:
        """Marks that are still to be fitted count, since nearly all give one."""
        return self is not PlaneState.NONE


@dataclass(frozen=True)
class PlacedPlane:
    """A table's plane and its top: enough to draw the grid and to measure, without a new fit."""

    # From the table's frame to pixels, row by row. The origin is the centre of `table_shape`.
    matrix: tuple[float, ...]
    camera: Camera  # the nearest pinhole
    table_shape: TableShape
    has_known_edges: bool  # or `table_shape` is a guess
    is_metric: bool  # or only the proportions are known
    is_reliable: bool  # its proportions are within 10%
    scale_error: float = 0.0  # how far off its metres may be, at 95%, as a fraction
    # Whether the table is known to end at its sides towards -x, +x, -y and +y.
    is_side_seen: tuple[bool, ...] = (True, True, True, True)
    is_mirrored: bool = False  # whether corner 4 lies towards negative y from corner 1

    @property
    def homography(self) -> Floats:
        """From the table's frame, which is right-handed with z up, to pixels."""
        return np.reshape(self.matrix, (3, 3))

    @property
    def exported_homography(self) -> Floats:
        """The homography with x from corner 1 to 2 and y from 1 to 4, whichever way they go."""
        matrix = self.homography * [1, -1 if self.is_mirrored else 1, 1]
        return np.asarray(matrix / matrix[2, 2])


@dataclass(frozen=True)
class PlaneFit:
    """The outcome of fitting one photo's marks, which a project keeps so as to fit them once."""

    digest: str  # of all that it was fitted to
    plane: PlacedPlane | None  # None if the marks give no homography
    warning: str | None = None  # why there is none, or what the user should supply or correct

    @property
    def state(self) -> PlaneState:
        if self.plane is None:
            return PlaneState.NONE
        return PlaneState.RELIABLE if self.plane.is_reliable else PlaneState.DOUBTFUL
