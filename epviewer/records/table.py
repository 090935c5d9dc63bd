"""What is known of a photo's table: from TableNet, or from a stored homography."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.util.stored_names import stored_as


@stored_as("FoundTable", outline="outline", size="size")
@dataclass(frozen=True, eq=False)
class DetectedTable:
    outline: Floats  # a convex polygon in the unit square, within the photo
    size: float | None  # metres along the outline's longest diameter, if objects gave a scale


@dataclass(frozen=True)
class KnownTable:
    top: TableShape
    camera: Camera  # in pixels
    metric: bool  # or only the proportions are known
