"""The real objects that may still be there, though no answer has sighted them.

They are a Poisson process: draws from the prior, each thinned by its chance of having been missed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.solids import are_in_front, project_rims
from epviewer.inference.kernels.containing_cells import sum_by_containing_cell
from epviewer.inference.objects.visibility import count_visibilities
from epviewer.inference.scene.context import REAL_ON_TABLE_SHARE
from epviewer.inference.scene.placing import CategorySizes
from epviewer.inference.scene.views import TableView
from epviewer.inference.sightings.answer_model import REAL_PROBABILITIES, CategoryModel
from epviewer.records.labels import Category

DRAWS_PER_CATEGORY = 384
FULLNESS_PSEUDO_COUNT = 3.0  # objects' worth of belief that a table is as full as most
OFF_TABLE = -1  # in place of a draw's view
SOLID_COLUMNS = 6  # of `Solid.as_row`


@dataclass(frozen=True, eq=False)
class PriorDraws:
    """Objects from the prior, as many of each category."""

    categories: Ints
    boxes: Floats  # in the unit square; one that is not in the photo has no area
    view_indices: Ints  # the view on whose table each stands, or `OFF_TABLE`
    solids: Floats  # a `Solid.as_row` each, in that view's frame


@dataclass(frozen=True, eq=False)
class UnsightedObjects:
    """The draws, which stand for the objects that are not yet sighted."""

    draws: PriorDraws
    expected_counts: Floats  # (draws, objectness levels): the real objects that each stands for

    def cell_counts(self, category_count: int) -> Floats:
        """How many each annocell is expected to contain, shape (cells, categories)."""
        in_category = self.draws.categories[:, None] == np.arange(category_count)
        counts = self.expected_counts.sum(axis=1, keepdims=True) * in_category
        return sum_by_containing_cell(self.draws.boxes, counts)


def draw_prior_objects(
    views: Sequence[TableView],
    categories: Sequence[Category],
    category_models: Sequence[CategoryModel],
    photo_box: Floats,
    rng: np.random.Generator,
) -> PriorDraws:
    """Most stand on the visible part of a view's table, and the rest are anywhere in the photo."""
    count = DRAWS_PER_CATEGORY * len(categories)
    indices = np.arange(count) % len(categories)
    drawn_boxes = _draw_boxes_anywhere(category_models, indices, photo_box, rng)
    solids = np.full((count, SOLID_COLUMNS), np.nan)
    view_indices = np.full(count, OFF_TABLE)
    is_on_table = rng.random(count) < REAL_ON_TABLE_SHARE
    for view_index, view in enumerate(views):
        is_of_view = np.arange(count) * len(views) // count == view_index
        rows = np.flatnonzero(is_on_table & is_of_view)
        if view.visible_area > 0:
            view_indices[rows] = view_index
            solids[rows] = _draw_solids(view, CategorySizes.of(categories, indices[rows]), rng)
            drawn_boxes[rows] = _project_boxes(view, solids[rows])
    return PriorDraws(
        categories=indices,
        boxes=np.ascontiguousarray(boxes.intersection(drawn_boxes, photo_box)),
        view_indices=view_indices,
        solids=solids,
    )


def thin_by_answers(
    draws: PriorDraws,
    patch_regions: Floats,
    category_models: Sequence[CategoryModel],
    sighted_count: float,
) -> UnsightedObjects:
    """What is left of the draws if every one of the `patch_regions` has missed them.

    `sighted_count` is the expected number of real objects among those that were sighted.
    """
    real_per_photo = np.array(
        [
            model.objects_per_photo * model.emission.objectness_prior * REAL_PROBABILITIES
            for model in category_models
        ]
    )
    is_in_photo = boxes.area(draws.boxes) > 0
    prior_counts = real_per_photo[draws.categories] / DRAWS_PER_CATEGORY * is_in_photo[:, None]

    patch_counts = count_visibilities(patch_regions, draws.boxes)
    log_missed = np.log([model.emission.miss_probabilities for model in category_models])
    # d: a draw, v: a visibility, z: a level of objectness
    log_always_missed = np.einsum("dv,dvz->dz", patch_counts, log_missed[draws.categories])
    missed_counts = prior_counts * np.exp(log_always_missed)

    # Where more were sighted than the prior expected, more are still to be sighted.
    expected_count = prior_counts.sum() - missed_counts.sum()
    fullness = (sighted_count + FULLNESS_PSEUDO_COUNT) / (expected_count + FULLNESS_PSEUDO_COUNT)
    return UnsightedObjects(draws, expected_counts=fullness * missed_counts)


def _draw_boxes_anywhere(
    category_models: Sequence[CategoryModel],
    indices: Ints,
    photo_box: Floats,
    rng: np.random.Generator,
) -> Floats:
    log_sizes = rng.normal(*np.array([model.log_size for model in category_models])[indices].T)
    log_aspects = rng.normal(*np.array([model.log_aspect for model in category_models])[indices].T)
    half_sides = np.exp(log_sizes[:, None] + log_aspects[:, None] * [-0.5, 0.5]) / 2
    centres = rng.uniform(photo_box[:2], photo_box[2:], (len(indices), 2))
    return np.hstack([centres - half_sides, centres + half_sides])


def _draw_solids(view: TableView, sizes: CategorySizes, rng: np.random.Generator) -> Floats:
    count = len(sizes.lengths)
    positions = _draw_points_within(view.visible_top, count, rng)
    angles = np.pi * rng.random(count)
    return sizes.solids(positions, angles, np.exp(rng.logistic(0, sizes.spreads)))


def _draw_points_within(polygon: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Evenly spread points in a convex polygon, by the triangles that fan out from a vertex."""
    first_edges = polygon[1:-1] - polygon[0]
    second_edges = polygon[2:] - polygon[0]
    areas = np.abs(np.linalg.det(np.stack([first_edges, second_edges], axis=1)))
    triangles = rng.choice(len(areas), count, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), count)
    offsets = weights[:, :1] * first_edges[triangles] + weights[:, 1:2] * second_edges[triangles]
    return np.asarray(polygon[0] + offsets)


def _project_boxes(view: TableView, solids: Floats) -> Floats:
    """Each solid's box in the unit square. One that reaches behind the camera gets none."""
    solid_boxes = boxes.bounding_box(project_rims(solids, view.matrix))
    return np.asarray(solid_boxes * are_in_front(solids, view.matrix)[:, None])
