"""The evidence along rays from a point on the top, by which any convex outline is scored at once.

An outline is one distance on each ray. Its merit is a sum over the rays of what it encloses, and
of how well it runs along edges. Distances are in a plane that is stretched so that the top is
about the unit circle: a table seen from low down is then sampled as evenly as one seen from above.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.table_top.edge_maps import EdgeMaps
from epviewer.inference.table_top.surfaces import edge_alignment
from epviewer.inference.table_top.window import Window, sample_map

RAY_COUNT = 120
_STEP_COUNT = 160  # along a ray, up to the window's border
_ANGLES = (np.arange(RAY_COUNT) + 0.5) * 2 * np.pi / RAY_COUNT
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MAX_SLANT = 3.0  # times by which a slanting edge may be longer than a ray's share of the circle
_PLUMB_SINE = 0.25  # of the angle within which an edge counts as upright
_MIN_RADIUS = 2.0  # cells

# An outline's merit is in units of the top's area. These are for one that goes all the way round.
PHOTO_EDGE_WEIGHT = 0.38
MASK_EDGE_WEIGHT = 0.35


@dataclass(frozen=True, eq=False)
class Rays:
    """RAY_COUNT rays from a centre to the window's border, with the evidence at even steps."""

    centre: Floats  # on the grid
    radii: Floats  # (2,): cells to a unit of the stretched plane, across and down
    limits: Floats  # (RAY_COUNT,): the distance to the window's border
    # (RAY_COUNT * steps, 5): the gain of enclosing a ray up to there, then both edge maps
    samples: Floats
    edge_cost: float  # these two are as in `EdgeMaps`
    plumb_discount: float

    @classmethod
    def cast(cls, chances: Floats, gains: Floats, edges: EdgeMaps) -> Self:
        """From maps of each cell's chance to be on the top, and of the gain of enclosing it."""
        rows, columns = chances.shape
        moments = cv2.moments(chances**3 + np.float32(1e-6))
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        variances = np.array([moments["mu20"], moments["mu02"]]) / moments["m00"]
        radii = np.maximum(2 * np.sqrt(variances), _MIN_RADIUS)

        steps = DIRECTIONS * radii
        borders = np.where(steps > 0, [columns - 0.5, rows - 0.5], -0.5)
        limits = ((borders - centre) / steps).min(axis=1)
        distances = limits[:, None] * (np.arange(_STEP_COUNT) + 0.5) / _STEP_COUNT
        points = centre + distances[..., None] * steps[:, None]

        def sample(image: Floats) -> Floats:
            scale = image.shape[0] / rows
            return sample_map(image, (points + 0.5) * scale - 0.5)

        areas = distances * limits[:, None] / _STEP_COUNT * 2 * np.pi / RAY_COUNT * radii.prod()
        step_gains = sample(gains) * areas / max(float(chances.sum()), 1.0)
        enclosed = np.cumsum(step_gains, axis=1) - step_gains / 2
        samples = np.dstack([enclosed, sample(edges.photo), sample(edges.masks)])
        return cls(
            centre=centre,
            radii=radii,
            limits=limits,
            samples=samples.reshape(-1, 5),
            edge_cost=edges.cost,
            plumb_discount=edges.plumb_discount,
        )

    def to_grid(self, points: Floats) -> Floats:
        return self.centre + points * self.radii

    def from_grid(self, points: Floats) -> Floats:
        return (points - self.centre) / self.radii

    def from_pixels(self, window: Window) -> Floats:
        """The 3 x 3 matrix from the photo's pixels to the stretched plane."""
        scale = 1 / (self.radii * window.cell_size)
        shift = -window.to_pixels(self.centre) * scale
        return np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]])

    def merits(self, distances: Floats, normals: Floats) -> Floats:
        """Each ray's share of the merit of outlines, shape (..., RAY_COUNT).

        The outlines cross the rays at `distances` (..., RAY_COUNT), which may be beyond the window,
        with the outward `normals` (..., RAY_COUNT or 1, 2), of any length.
        """
        samples = self._look_up(distances)
        photo, masks = self._edge_strengths(samples, normals)
        x, y = normals[..., 0], normals[..., 1]
        cosines = (x * DIRECTIONS[:, 0] + y * DIRECTIONS[:, 1]) / np.hypot(x, y)
        lengths = np.where(distances < self.limits, distances, 0) / cosines.clip(1 / _MAX_SLANT)
        edge_merits = PHOTO_EDGE_WEIGHT * photo + MASK_EDGE_WEIGHT * masks - self.edge_cost
        return np.asarray(samples[..., 0] + edge_merits * lengths / RAY_COUNT)

    def edge_strengths(self, distances: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """How clearly the photo and the masks have an edge along outlines, from 0 to 1."""
        return self._edge_strengths(self._look_up(distances), normals)

    def overlap(self, distances: Floats, other_distances: Floats) -> float:
        """The intersection over union of two outlines, within the window."""
        areas = np.minimum([distances, other_distances], self.limits) ** 2
        return float(areas.min(axis=0).sum() / areas.max(axis=0).sum())

    def _look_up(self, distances: Floats) -> Floats:
        steps = np.minimum(distances * (_STEP_COUNT / self.limits), _STEP_COUNT - 1).astype(int)
        return np.asarray(np.take(self.samples, steps + _STEP_COUNT * np.arange(RAY_COUNT), axis=0))

    def _edge_strengths(self, samples: Floats, normals: Floats) -> tuple[Floats, Floats]:
        x = normals[..., 0] / self.radii[0]
        y = normals[..., 1] / self.radii[1]
        lengths = np.hypot(x, y)
        x = x / lengths
        y = y / lengths
        along, across = edge_alignment(samples[..., 1:3], x, y)
        photo = np.maximum(along - np.abs(across), 0)  # none from 22 degrees off
        masks = np.maximum(samples[..., 3] * x + samples[..., 4] * y, 0)
        discount = 1 - self.plumb_discount * np.exp(-((y / _PLUMB_SINE) ** 2))
        return photo * discount, masks * discount
