"""The photo's own edges and texture round a plate, by which the segmenter's rims are checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.ellipses import Ellipse

# Lengths are in samples of a patch, and colours in levels of 255.
PLATE_SIDE = 200  # to which a larger plate's box is reduced
MARGIN = 0.15  # of the box's longest side
MAX_REDUCTION = 3  # by averaging: a larger photo is first thinned out, which is quicker
BLUR = 1.0
DARKNESS = 20  # added to the lightness, so that noise in the dark is no texture
# An edge has half of its strength at this contrast to a sample, or at 16 degrees off its line.
HALF_CONTRAST = 2.0
SLANT_WEIGHT = 12
PLACE_COUNT = 72  # round a rim
RIM_REACH = 2  # how far from an ellipse its edge may lie
SNAP_REACHES = (5, 3, 2)  # the same, in each round of fitting it to that edge
MIN_STRENGTH = 0.5  # of an edge that counts as seen
MIN_SNAP_POINTS = 12
CONTRAST_POWER = 0.25  # so that of two edges side by side, the bolder is taken
GREY_TINT = 128
_BEYOND = (np.nan,) * 3


@dataclass(frozen=True, eq=False)
class EdgePatch:
    """Points are in the photo's pixels, of any shape (..., n, 2). Beyond the patch all is NaN."""

    box: Floats  # the part of the photo that the maps tile
    # (rows, columns, 3): the structure tensor's xx, xy and yy, summed over the channels of Lab
    tensors: Floats
    lab: Floats  # (rows, columns, 3): the lightness from 0 to 255, and two tints about GREY_TINT

    @classmethod
    def around(cls, pixels: Pixels, box: Floats) -> Self:
        """For a plate's box, in a photo of shape (height, width, 3)."""
        side = max(float(boxes.longest_side(box)), 1.0)
        photo_size = np.array(pixels.shape[1::-1])
        first = np.clip(box[:2] - MARGIN * side, 0, photo_size - 1).astype(int)
        end = np.clip(box[2:] + MARGIN * side, first + 1, photo_size).astype(int)
        reduction = max(side / PLATE_SIDE, 1)
        stride = max(int(reduction / MAX_REDUCTION), 1)
        part = pixels[first[1] : end[1] : stride, first[0] : end[0] : stride]
        size = np.ceil((end - first) / reduction).astype(int).tolist()
        reduced = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        lab = cv2.cvtColor(reduced, cv2.COLOR_RGB2LAB).astype(np.float32)
        across = cv2.Scharr(lab, -1, 1, 0, scale=1 / 32)
        down = cv2.Scharr(lab, -1, 0, 1, scale=1 / 32)
        products = (across * across, across * down, down * down)
        sums = cv2.merge([cv2.transform(product, np.ones((1, 3))) for product in products])
        tensors = cv2.GaussianBlur(sums, (0, 0), BLUR)
        return cls(
            box=np.concatenate([first, end]).astype(float),
            tensors=np.asarray(tensors),
            lab=lab,
        )

    def colours(self, points: Floats) -> Floats:
        """The lightness and the two tints at the points, shape (..., n, 3). Grey has no tint."""
        return self._sample(self.lab, points) - (0, GREY_TINT, GREY_TINT)

    def strengths(self, points: Floats, normals: Floats) -> Floats:
        """From 0 to 1: how clearly an edge with these unit normals runs through each point."""
        return _strengths(*self._energies(points, normals))

    def roughness(self, points: Floats) -> Floats:
        """The relative contrast at each point, in the direction where it is least.

        Glaze has none, and nor has a clean edge. A weave has some in every direction.
        """
        xx, xy, yy = self._tensors_at(points)
        least = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
        lightness = self.colours(points)[..., 0]
        return np.asarray(np.sqrt(least.clip(0)) / (lightness + DARKNESS))

    def strengths_along(self, ellipse: Ellipse) -> Floats:
        """The strength of the edge at those of PLACE_COUNT places that are in the patch."""
        strengths = self.strengths(*self._across(ellipse, RIM_REACH)).max(axis=0)
        return np.asarray(strengths[~np.isnan(strengths)])

    def clarity(self, ellipse: Ellipse) -> float:
        """From 0 to 1: how well the photo shows an edge along an ellipse, where that is in view."""
        strengths = self.strengths_along(ellipse)
        return float(strengths.mean()) if len(strengths) else 0.0

    def snap(self, ellipse: Ellipse) -> Ellipse | None:
        """The ellipse fitted to the edge that runs near it, or None if there is too little."""
        for reach in SNAP_REACHES:
            points, normals = self._across(ellipse, reach)
            across, along = self._energies(points, normals)
            strengths = _strengths(across, along)
            # A place that is partly beyond the patch picks a NaN, and so is not seen.
            best = (strengths * across**CONTRAST_POWER).argmax(axis=0), np.arange(PLACE_COUNT)
            on_edge = points[best][strengths[best] > MIN_STRENGTH]
            if len(on_edge) < MIN_SNAP_POINTS:
                return None
            try:
                ellipse = Ellipse.fit(on_edge)
            except ValueError:
                return None
            if not ellipse.minor > self._sample_size.max():  # it was a straight edge
                return None
        return ellipse

    @cached_property
    def _sample_size(self) -> Floats:
        """The width and the height of a sample, in the photo's pixels."""
        return boxes.sides(self.box) / self.lab.shape[1::-1]

    def _across(self, ellipse: Ellipse, reach: int) -> tuple[Floats, Floats]:
        """Points (2 * reach + 1, places, 2) on lines across a rim, and their directions."""
        points, normals = points_and_normals(ellipse, PLACE_COUNT)
        offsets = np.arange(-reach, reach + 1)[:, None, None] * self._sample_size
        return points + offsets * normals, normals

    def _energies(self, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """The squared contrast along the normals, and at right angles to them."""
        xx, xy, yy = self._tensors_at(points)
        x, y = normals.T.astype(np.float32)
        across = (xx * x**2 + xy * (2 * x * y) + yy * y**2).clip(0)
        return across, (xx + yy - across).clip(0)

    def _tensors_at(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        tensors = self._sample(self.tensors, points)
        return tensors[..., 0], tensors[..., 1], tensors[..., 2]

    def _sample(self, image: Floats, points: Floats) -> Floats:
        """A map's values, of shape (..., n, channels)."""
        rows = points.reshape(-1, *points.shape[-2:])
        x = (rows[..., 0] - self.box[0]) / self._sample_size[0] - 0.5
        y = (rows[..., 1] - self.box[1]) / self._sample_size[1] - 0.5
        values = cv2.remap(
            image, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, borderValue=_BEYOND
        )
        return np.asarray(values, np.float32).reshape(*points.shape[:-1], -1)


def points_and_normals(ellipse: Ellipse, count: int) -> tuple[Floats, Floats]:
    """Points round a rim and its outward unit normals there, each of shape (count, 2)."""
    points = ellipse.rim_points(count)
    spokes = points - ellipse.centre
    to_circle = np.linalg.inv(ellipse.from_unit_circle[:2, :2])
    normals = spokes @ to_circle.T @ to_circle
    return points, normals / np.hypot(*normals.T)[:, None]


def _strengths(across: Floats, along: Floats) -> Floats:
    return np.asarray(across / (across + SLANT_WEIGHT * along + HALF_CONTRAST**2))
