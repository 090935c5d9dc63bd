"""What is known of a photo's table: from TableNet, or from a stored homography."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.util.stored_names import stored_as


@stored_as("Plane", homography="homography", focal="focal", is_reliable="reliable")
@dataclass(frozen=True, eq=False)
class TablePlane:
    """The plane of a table's top, in which a pursuit gives its objects' places."""

    homography: Floats  # from metres to the photo's pixels
    focal: float  # pixels
    is_reliable: bool  # its proportions are known to within 10%


@stored_as(
    "FoundTable",
    outline="outline",
    size="size",
    is_sure="sure",
    corners="corners",
    plane="plane",
    edges="edges",
    is_round="round",
)
@dataclass(frozen=True, eq=False)
class DetectedTable:
    """A table as it was found in the photo."""

    outline: Floats  # a convex polygon in the unit square, within the photo
    size: float | None  # metres along the outline's longest diameter, if objects gave a scale
    is_sure: bool = False  # that the outline is the top's
    # (4, 2) in the unit square, with NaN for one that the photo does not fix. None for an oval.
    corners: Floats | None = None
    plane: TablePlane | None = None
    edges: Floats | None = None  # (n, 2, 2) in the unit square: the sides that were seen as edges
    is_round: bool = False


@dataclass(frozen=True)
class KnownTable:
    """A table and a camera from a stored homography, which a pursuit need not search for."""

    top: TableShape
    camera: Camera  # in pixels
    metric: bool  # or only the proportions are known
    is_reliable: bool = True  # its proportions are known to within 10%
