"""What is known of a photo's table: from TableNet, or from a stored homography."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.util.stored_names import stored_as


@stored_as("FoundTable", outline="outline", size="size")
@dataclass(frozen=True, eq=False)
class DetectedTable:
    """A table as it was found in the photo."""

    outline: Floats  # a convex polygon in the unit square, within the photo
    size: float | None  # metres along the outline's longest diameter, if objects gave a scale


@dataclass(frozen=True)
class KnownTable:
    """A table and a camera from a stored homography, which a pursuit need not search for."""

    top: TableShape
    camera: Camera  # in pixels
    metric: bool  # or only the proportions are known
