"""The part of a photo around its table, as a grid on which the evidence is gathered."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.frame import Frame

CELL_COUNT = 20_000  # about; the cells are square
_MARGIN = 0.15  # of the table's box, by which the top may stick out of it
_MIN_CELLS = 8  # along a side
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Window:
    """A box of the photo, tiled by cells. Grid coordinates are whole at the cells' centres."""

    box: Floats  # in pixels
    columns: int
    rows: int

    @classmethod
    def around(cls, table_box: Floats, frame: Frame) -> Self:
        margins = _MARGIN * boxes.sides(table_box)
        box = table_box + np.concatenate([-margins, margins])
        box = box.clip(0, [frame.width, frame.height] * 2).round()
        box[2:] = np.maximum(box[2:], box[:2] + 1)
        cells = boxes.sides(box) * np.sqrt(CELL_COUNT / boxes.area(box))
        columns, rows = np.maximum(cells.round(), _MIN_CELLS).astype(int).tolist()
        return cls(box=box, columns=columns, rows=rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def cell_size(self) -> Floats:
        """A cell's width and height in pixels."""
        return boxes.sides(self.box) / (self.columns, self.rows)

    def to_grid(self, pixels: Floats) -> Floats:
        return (pixels - self.box[:2]) / self.cell_size - 0.5

    def to_pixels(self, grid_points: Floats) -> Floats:
        return np.asarray((grid_points + 0.5) * self.cell_size + self.box[:2])

    def is_at_border(self, grid_points: Floats) -> Bools:
        """Whether each of the points (n, 2) is in the outermost cells, or beyond them."""
        last_cell = np.array([self.columns, self.rows]) - 1
        return np.asarray(np.hstack([grid_points, last_cell - grid_points]).min(axis=1) < 0.6)

    def crop(self, pixels: Pixels, scale: int) -> Pixels:
        """The window's part of the photo, at `scale` pixels to a cell."""
        left, top, right, bottom = self.box.astype(int).tolist()
        size = (scale * self.columns, scale * self.rows)
        # Averaging every pixel of a large photo would take longer than all the rest.
        stride = max((right - left) // (3 * size[0]), 1)
        part = pixels[top:bottom:stride, left:right:stride]
        return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_AREA), np.uint8)

    def fill(self, polygons: Floats | list[Floats]) -> Floats:
        """A map that is 1 in any of the convex polygons, which are in pixels, and 0 elsewhere."""
        filled = np.zeros(self.shape, np.float32)
        for polygon in polygons:
            vertices = (self.to_grid(polygon) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
            cv2.fillConvexPoly(filled, vertices, 1, shift=_SUBPIXEL_BITS)
        return filled


def sample_map(image: Floats, points: Floats) -> Floats:
    """An image (rows, columns, ...) at points (n, m, 2), which are whole at its pixels' centres."""
    x, y = np.moveaxis(points, -1, 0).astype(np.float32, order="C")
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def blur_map(image: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
