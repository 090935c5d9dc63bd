"""What the objects on a table say of its top, as maps on a window's grid."""

from dataclasses import dataclass

import cv2
import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.records import TableObjects
from epviewer.inference.table_top.window import Window, sample_map

USUAL_FORESHORTENING = 0.5
_MIN_FORESHORTENING = 0.2
_LOW_VIEW = 0.45  # foreshortening, below which a table's sides are in full view
_HALF_TRUSTED_COUNT = 5  # objects whose hull is trusted half as much as that of very many
_PLATE_IN_UPRIGHTS = 2.5  # a plate's width over a glass's
_MIN_PLATE_WIDTH = 3.0  # cells
_BODY_SCALE = 1.1  # of the ellipse in an object's box, which is taken to be the object
_CLEAR_PROBABILITY = 0.75
_HULL_PROBABILITIES = (0.0, _CLEAR_PROBABILITY)  # for the hull of all objects, and the clear ones'
_MIN_CLEAR_COUNT = 6  # of objects, whose hull shows which others are strays
_STRAY_DISTANCE = 2.0  # plates in front of that hull
_FAR = 100.0  # plates


@dataclass(frozen=True, eq=False)
class Layout:
    """Maps of shape (rows, columns). With a leading axis, there is one for each of two hulls."""

    footprints: Floats  # 1 where an object touches the top
    covered: Floats  # 1 where an object is seen
    # From the hull of the footprints, along the table, in widths of a plate. 0 within it.
    distances: Floats
    descents: Floats  # from 1 where that way leads down the photo, to -1 where it leads up
    flat_footprints: Floats  # (n, points, 2): of the plates and the cutlery, on the grid
    hull: Floats | None  # (k, 2): of the footprints, on the grid
    plate_size: Floats  # (2,): the width and the height in cells of a plate on this table
    count: int
    foreshortening: float | None  # a plate's height over its width; None if nothing is flat

    @property
    def trust(self) -> float:
        """How far the hull can stand for the top, from 0 with no objects towards 1 with many."""
        return self.count / (self.count + _HALF_TRUSTED_COUNT)

    @property
    def lowness(self) -> float:
        """From 0 for a view from above, to 1 for one that shows what hangs from the top."""
        return min((1 - (self.foreshortening or USUAL_FORESHORTENING)) / (1 - _LOW_VIEW), 1)

    def nearness(self, reach: float) -> Floats:
        """1 within the hull, and falling by a factor of e for each `reach` plates beyond it."""
        return np.asarray(np.exp(-self.distances / reach).mean(axis=0))

    def beyond(self, descent: int, margin: float, limit: float) -> Floats:
        """Plates below the hull (`descent` 1) or above it (-1), past a margin and up to a limit."""
        distances = (self.distances - margin).clip(0, limit)
        return np.asarray(((descent * self.descents).clip(0) * distances).mean(axis=0))


def measure_layout(objects: TableObjects, window: Window) -> Layout:
    """The maps of the objects that stand on a table. There may be none.

    On a laid table, a doubtful object far in front of the clear ones is left out. It is a leg or a
    cushion, and would drag the hull off the top. One far behind may be merely small.
    """
    layout = _map_objects(objects, window)
    if (objects.probabilities >= _CLEAR_PROBABILITY).sum() < _MIN_CLEAR_COUNT:
        return layout
    in_front = layout.distances[-1] * layout.descents[-1]
    (distances,) = sample_map(in_front, window.to_grid(objects.bases)[None])
    is_stray = distances > _STRAY_DISTANCE
    return _map_objects(objects.select(~is_stray), window) if is_stray.any() else layout


def _map_objects(objects: TableObjects, window: Window) -> Layout:
    sides = np.maximum(boxes.sides(objects.boxes) / window.cell_size, 1)
    # The photo's left or right border makes a plate look rounder than it is.
    margins = np.abs(objects.boxes - window.box) / np.tile(window.cell_size, 2)
    is_narrowed = (margins[:, ::2].min(axis=1) < 1) & (margins[:, 1::2].min(axis=1) > 1)
    foreshortening = _foreshortening(sides[~objects.is_upright & ~is_narrowed])
    distances = np.full((len(_HULL_PROBABILITIES), *window.shape), _FAR, np.float32)
    descents = np.zeros_like(distances)
    hull = None
    plate_width = _MIN_PLATE_WIDTH
    squeeze = foreshortening or USUAL_FORESHORTENING
    if len(objects):
        hull = window.to_grid(_footprint_hull(objects, window))
        widths = np.where(
            objects.is_upright, _PLATE_IN_UPRIGHTS * sides.min(axis=1), sides.max(axis=1)
        )
        plate_width = max(_quantile(widths, 0.6, widths * objects.probabilities), _MIN_PLATE_WIDTH)
        for index, probability in enumerate(_HULL_PROBABILITIES):
            is_chosen = objects.probabilities >= min(probability, objects.probabilities.max())
            cells = _distances_from_hull(objects.select(is_chosen), window, squeeze)
            distances[index] = np.minimum(cells / plate_width, _FAR)
            descents[index] = (np.gradient(cells, axis=0) * squeeze).clip(-1, 1)

    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) * _BODY_SCALE / 2
    bodies = boxes.centres(objects.boxes)[:, None] + boxes.sides(objects.boxes)[:, None] * circle
    return Layout(
        footprints=window.fill(objects.footprints),
        covered=window.fill(bodies),
        distances=distances,
        descents=descents,
        flat_footprints=window.to_grid(objects.footprints[~objects.is_upright]),
        hull=hull,
        plate_size=np.array([1, squeeze]) * plate_width,
        count=len(objects),
        foreshortening=foreshortening,
    )


def _foreshortening(flat_sides: Floats) -> float | None:
    """Height over width of the wide, large ones among flat objects, which are the plates."""
    if not len(flat_sides):
        return None
    widths, heights = flat_sides.T
    ratio = _quantile(heights / widths, 0.4, weights=widths**2 * heights)
    return min(max(ratio, _MIN_FORESHORTENING), 1.0)


def _footprint_hull(objects: TableObjects, window: Window) -> Floats:
    """The hull in pixels. It has an area even if the objects' boxes have none."""
    specks = objects.bases[:, None] + polygons.rectangle(*window.cell_size)
    return polygons.convex_hull(np.hstack([objects.footprints, specks]).reshape(-1, 2))


def _distances_from_hull(objects: TableObjects, window: Window, foreshortening: float) -> Floats:
    """Cells from the hull of the footprints, with the foreshortening undone."""
    is_outside = (window.fill([_footprint_hull(objects, window)]) == 0).astype(np.uint8)
    tall_size = (window.columns, round(window.rows / foreshortening))
    tall = cv2.resize(is_outside, tall_size, interpolation=cv2.INTER_NEAREST)
    distances = np.minimum(cv2.distanceTransform(tall, cv2.DIST_L2, 3), sum(tall_size))
    return np.asarray(cv2.resize(distances, window.shape[::-1]))


def _quantile(values: Floats, level: float, weights: Floats) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
