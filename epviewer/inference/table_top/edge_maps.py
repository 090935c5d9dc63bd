"""Where a top's outline should run: along the photo's edges, the masks' borders and creases."""

from dataclasses import dataclass

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.layout import Layout
from epviewer.inference.table_top.surfaces import Appearance

# The cost of an outline's length, in units of merit. From above, little can hide a table's edge,
# so one that is not seen is probably not there.
EDGE_COST = 0.2
EDGE_COST_FROM_ABOVE = 0.3
PLUMB_DISCOUNT = 0.7  # in a low view
_FRAME_WIDTH = 2  # cells
_COVERED_EDGE_SHARE = 0.2  # that counts of an edge on an object


@dataclass(frozen=True, eq=False)
class EdgeMaps:
    """Two maps that each tile the window, at any resolution, and how to weigh them."""

    photo: Floats  # (rows, columns, 2), as `Appearance.edges`
    masks: Floats  # (rows, columns, 2): outward normals of the surface's border, up to 1 long
    plumb_discount: float  # the share of an upright edge that is put down to a leg or a drape
    cost: float  # for an outline that goes all the way round, whether on edges or not


def gather_edges(
    surface: Floats, before_creases: Floats, layout: Layout, appearance: Appearance
) -> EdgeMaps:
    """The edges, given two maps from 0 to 1: of the table's surface, and of what no crease cuts."""
    borders = _outward_normals(surface) * before_creases[..., None]
    borders += _outward_normals(before_creases) * surface[..., None]
    bare = 1 - (1 - _COVERED_EDGE_SHARE) * layout.covered
    # A line along the photo's border is a frame, or a trace of cropping.
    inner = (slice(_FRAME_WIDTH, -_FRAME_WIDTH),) * 2
    bare = np.pad(bare[inner], _FRAME_WIDTH)
    return EdgeMaps(
        photo=appearance.edges * cv2.resize(bare, appearance.edges.shape[1::-1])[..., None],
        masks=borders * bare[..., None],
        plumb_discount=PLUMB_DISCOUNT * layout.lowness,
        cost=layout.lowness * EDGE_COST + (1 - layout.lowness) * EDGE_COST_FROM_ABOVE,
    )


def _outward_normals(region: Floats) -> Floats:
    """Vectors (rows, columns, 2) of length 1 where a map falls from 1 to 0, and 0 elsewhere."""
    across = cv2.Sobel(region, cv2.CV_32F, 1, 0, scale=-1 / 4)
    down = cv2.Sobel(region, cv2.CV_32F, 0, 1, scale=-1 / 4)
    return np.dstack([across, down])
