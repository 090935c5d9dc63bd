"""An answer model and some answers, as the arrays that the chain of things reads."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.mrf.state import build_photo_constants
from epviewer.inference.objects.box_prior import off_table_densities
from epviewer.inference.objects.state import ObjectConstants, Observations
from epviewer.inference.objects.visibility import VISIBILITY_COUNT, classify_visibilities
from epviewer.inference.sightings.answer_model import (
    REAL_PROBABILITIES,
    CategoryModel,
    box_error_features,
)
from epviewer.priors.parameters import PriorParameters
from epviewer.records.answers import Answers

CLUTTER_ODDS = 0.1  # the odds that a faint sighting has no lasting cause
TABLE_WEIGHT = 8.0  # of a sure sighting of the table in the whole photo
# A patch shows less of the table's outline, and overlaps other patches.
TABLE_LEVEL_WEIGHTS = np.array([1, 0.25, 0.05, 0.01])


def build_object_constants(
    priors: PriorParameters, kinds: Sequence[CategoryModel], photo: Floats, freedom: int
) -> ObjectConstants:
    view = build_photo_constants(photo, priors.categories, priors.camera, None)
    side = priors.table.side
    fitted = [(k.objects_per_photo, *k.log_size, *k.log_aspect) for k in kinds]
    return ObjectConstants(
        view.photo_box,
        np.hstack([view.category_sizes, fitted]),
        np.array([kind.emission.objectness_prior for kind in kinds]),
        REAL_PROBABILITIES,
        np.array([kind.emission.miss_probabilities for kind in kinds]),
        view.camera_prior,
        side.low + (side.high - side.low) * side.a / (side.a + side.b),
        freedom,
    )


def build_observations(
    answers: Answers, windows: Floats, kinds: Sequence[CategoryModel], stage: ObjectConstants
) -> Observations:
    """`windows` has a row for every annocell. The table's sightings are set apart."""
    assert answers.sightings
    every = answers.sightings
    windows = windows[answers.cells]
    count = len(kinds)
    found = every.select(every.categories < count)
    tables = every.select(every.categories == count)
    pixels = boxes.longest_side(found.boxes) * windows[found.answer_rows, 4]
    features = box_error_features(found.scores, pixels, found.is_truncated.astype(float))
    errors = np.exp(
        (features * np.array([k.box_error_weights for k in kinds])[found.categories]).sum(1)
    )
    own_views = classify_visibilities(windows, found.boxes)[
        np.arange(len(errors)), found.answer_rows
    ]
    anywhere = off_table_densities(stage, found.categories, found.boxes)
    odds = np.empty((len(errors), VISIBILITY_COUNT, len(REAL_PROBABILITIES)))
    for category, kind in enumerate(kinds):
        own = found.categories == category
        densities = kind.emission.score_density(
            found.scores[own, None], np.arange(VISIBILITY_COUNT)
        )
        typical = densities[np.arange(own.sum()), own_views[own]] @ kind.emission.objectness_prior
        clutter = CLUTTER_ODDS * (1 - found.scores[own]) * kind.objects_per_photo * typical
        clutter *= anywhere[own] / boxes.area(found.boxes[own])
        odds[own] = densities / clutter[:, None, None]
    slots = found.answer_rows * count + found.categories
    weights = (
        TABLE_WEIGHT
        * tables.scores
        * TABLE_LEVEL_WEIGHTS[annocells.LEVELS[answers.cells]][tables.answer_rows]
    )
    return Observations(
        windows,
        np.searchsorted(slots, np.arange(len(windows) * count + 1)),
        found.answer_rows,
        found.categories,
        found.boxes,
        found.scores,
        found.is_truncated,
        errors,
        odds,
        np.lexsort((-found.scores, found.is_truncated)),
        np.column_stack([windows[tables.answer_rows, :4], tables.boxes, weights]),
    )
