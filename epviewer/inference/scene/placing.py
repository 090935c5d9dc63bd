"""From objects' boxes to solids on the table, and how likely a table is to show such boxes.

All is to first order in an object's extent. Densities are in the box's centre and the logarithms
of its sides, as in `objects.box_prior`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.camera import back_project
from epviewer.inference.scene.views import TableView
from epviewer.records.labels import Category

EDGE_SOFTNESS = 0.03  # metres: real tables are neither rectangles nor ellipses
FRINGE_AREA = 0.15  # square metres just out of the photo, from which objects reach into it
# Logistic scales of the log proportions of a round object's box.
FLAT_SPREAD = 0.09
UPRIGHT_SPREAD = 0.16
LEAN_SHARE = 0.25  # of a long object's length that may stand up from the table
TYPICAL_LOGISTIC_DENSITY = np.exp(-2)  # at a scale of 1: the geometric mean over its own draws
MIN_BOX_SIDE = 1e-4
MAX_STRETCH = 2.0  # of an upright object's height, against its category's proportions


@dataclass(frozen=True, eq=False)
class CategorySizes:
    """The typical sizes in metres of each object's category."""

    lengths: Floats
    widths: Floats
    heights: Floats
    spreads: Floats  # of the log size
    are_upright: Bools

    @classmethod
    def of(cls, categories: Sequence[Category], indices: Ints) -> "CategorySizes":
        return cls(
            lengths=np.array([category.length for category in categories])[indices],
            widths=np.array([category.width for category in categories])[indices],
            heights=np.array([category.height for category in categories])[indices],
            spreads=np.array([category.size_spread for category in categories])[indices],
            are_upright=np.array([category.upright for category in categories])[indices],
        )

    def solids(self, positions: Floats, angles: Floats, scales: Floats) -> Floats:
        """A `Solid.as_row` for each object, `scales` times as large as is typical."""
        radii = scales[:, None] * np.column_stack([self.lengths, self.widths]) / 2
        return np.column_stack([positions, radii, angles, scales * self.heights])


@dataclass(frozen=True, eq=False)
class Placement:
    """Each object as it would stand on one table."""

    solids: Floats  # a `Solid.as_row` each; NaN for one whose foot is above the horizon
    log_sizes: Floats  # against its category's typical size
    densities: Floats  # of its box, for an object of its category anywhere on the visible table
    usual_densities: Floats  # the same if its size and proportions fitted as well as is typical

    @property
    def positions(self) -> Floats:
        return self.solids[:, :2]


def place_boxes(
    view: TableView, sizes: CategorySizes, object_boxes: Floats, leans: Floats
) -> Placement:
    """Stand on the table the objects that have these boxes in the unit square.

    A long object lies along one of its box's diagonals. Its `lean` is 1 for the one that falls to
    the right, and -1 for the other.
    """
    matrix = view.matrix
    centres = boxes.centres(object_boxes)
    box_sides = np.maximum(boxes.sides(object_boxes), MIN_BOX_SIDE)
    # (objects, 2, 3): how the image's two coordinates change with x, y and z, times the depth.
    slopes = matrix[:2, :3] - centres[:, :, None] * matrix[2, :3]
    flat_slopes = np.linalg.norm(slopes[..., :2], axis=-1)
    rising_slopes = slopes[..., 2]

    # A round object: each side of its box tells its size over its depth.
    typical_sides = sizes.lengths[:, None] * flat_slopes
    typical_sides += sizes.heights[:, None] * np.abs(rising_slopes)
    by_width, by_height = (box_sides / typical_sides).T
    is_tall = sizes.heights > sizes.lengths / 2
    proportion_spreads = np.where(is_tall, UPRIGHT_SPREAD, FLAT_SPREAD)
    round_densities = _logistic_density(np.log(by_height / by_width), proportion_spreads)

    # A long object: the proportions of its box come from its angle, which is uniform.
    across = box_sides[:, 0] / flat_slopes[:, 0]
    down = box_sides[:, 1] / np.hypot(flat_slopes[:, 1], LEAN_SHARE * rising_slopes[:, 1])
    long_densities = 2 / np.pi * across * down / (across**2 + down**2)
    by_diagonal = np.hypot(across, down) / np.hypot(sizes.lengths, sizes.widths)
    breadths = (sizes.widths * by_diagonal)[:, None] * flat_slopes  # which widen the box too
    diagonals = np.sqrt(np.maximum(box_sides**2 - breadths**2, 0))
    diagonals[:, 1] *= leans
    directions = (np.linalg.pinv(slopes[..., :2]) @ diagonals[..., None])[..., 0]

    is_round = sizes.lengths == sizes.widths
    size_over_depth = np.where(is_round, np.sqrt(by_width * by_height), by_diagonal)
    half_rises = sizes.heights[:, None] / 2 * rising_slopes * (box_sides / typical_sides)
    positions = back_project(view.homography, centres - is_round[:, None] * half_rises)
    depths = positions @ matrix[2, :2] + matrix[2, 3]
    scales = size_over_depth * depths

    angles = np.where(is_round, 0, np.arctan2(directions[:, 1], directions[:, 0]))
    solids = sizes.solids(positions, angles, scales)
    # A tall object is as wide as its box and as high, whatever its category's proportions.
    stretches = np.where(is_round & is_tall, by_height / by_width, 1)
    stretches = np.sqrt(stretches.clip(1 / MAX_STRETCH, MAX_STRETCH))
    solids[:, 2:4] /= stretches[:, None]
    solids[:, 5] *= stretches

    p_inside = expit((view.distance_inside(positions) - sizes.lengths / 2) / EDGE_SOFTNESS)
    table_area_per_image_area = depths**3 / abs(np.linalg.det(view.homography))
    place_densities = p_inside * table_area_per_image_area / (view.visible_area + FRINGE_AREA)
    usual_densities = (
        place_densities
        * np.where(is_round, TYPICAL_LOGISTIC_DENSITY / proportion_spreads, long_densities)
        * (TYPICAL_LOGISTIC_DENSITY / sizes.spreads)
    )
    densities = (
        place_densities
        * np.where(is_round, round_densities, long_densities)
        * _logistic_density(np.log(scales), sizes.spreads)
    )
    return Placement(
        solids=solids,
        log_sizes=np.log(scales),
        densities=np.nan_to_num(densities),
        usual_densities=np.nan_to_num(usual_densities),
    )


def _logistic_density(values: Floats, scales: Floats) -> Floats:
    tails = np.exp(-np.abs(values) / scales)
    return np.asarray(tails / (scales * (1 + tails) ** 2))
