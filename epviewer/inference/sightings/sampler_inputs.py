"""An answer model and some answers, as the arrays that the chain of objects reads."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.objects.box_prior import box_densities
from epviewer.inference.objects.state import ObjectConstants, Observations
from epviewer.inference.objects.visibility import (
    PIXELS_PER_UNIT,
    VISIBILITY_COUNT,
    classify_visibilities,
)
from epviewer.inference.sightings.answer_model import (
    REAL_PROBABILITIES,
    CategoryModel,
    box_error_features,
)
from epviewer.records.answers import Answers, Sightings

CLUTTER_ODDS = 0.1  # the odds that a faint sighting has no lasting cause


def build_object_constants(
    category_models: Sequence[CategoryModel], photo_box: Floats
) -> ObjectConstants:
    """Pack the answer model into arrays, for one photo."""
    fitted = [
        (model.objects_per_photo, *model.log_size, *model.log_aspect) for model in category_models
    ]
    emissions = [model.emission for model in category_models]
    return ObjectConstants(
        photo_box=photo_box,
        category_parameters=np.array(fitted, float),
        objectness_prior=np.array([emission.objectness_prior for emission in emissions]),
        real_probabilities=REAL_PROBABILITIES,
        miss_probabilities=np.array([emission.miss_probabilities for emission in emissions]),
    )


def build_observations(
    answers: Answers,
    patch_regions: Floats,
    category_models: Sequence[CategoryModel],
    constants: ObjectConstants,
) -> Observations:
    """Pack the answers' sightings into arrays, without those of the table.

    `patch_regions` has a row for every annocell.
    """
    assert answers.sightings
    regions = patch_regions[answers.cells]
    category_count = len(category_models)
    sightings = answers.sightings.select(answers.sightings.categories < category_count)
    slots = sightings.answer_rows * category_count + sightings.categories
    return Observations(
        patch_regions=regions,
        sighting_starts=np.searchsorted(slots, np.arange(len(regions) * category_count + 1)),
        answer_indices=sightings.answer_rows,
        categories=sightings.categories,
        boxes=sightings.boxes,
        scores=sightings.scores,
        cut=sightings.is_truncated,
        error_scales=_error_scales(sightings, regions, category_models),
        likelihood_ratios=_likelihood_ratios(sightings, regions, category_models, constants),
        order=np.lexsort((-sightings.scores, sightings.is_truncated)),
    )


def _error_scales(
    sightings: Sightings, regions: Floats, category_models: Sequence[CategoryModel]
) -> Floats:
    """`Observations.error_scales`. `regions` has a row for each answer."""
    pixels = boxes.longest_side(sightings.boxes) * regions[sightings.answer_rows, PIXELS_PER_UNIT]
    features = box_error_features(sightings.scores, pixels, sightings.is_truncated.astype(float))
    weights = np.array([model.box_error_weights for model in category_models])
    return np.asarray(np.exp((features * weights[sightings.categories]).sum(axis=1)))


def _likelihood_ratios(
    sightings: Sightings,
    regions: Floats,
    category_models: Sequence[CategoryModel],
    constants: ObjectConstants,
) -> Floats:
    """`Observations.likelihood_ratios`. `regions` has a row for each answer."""
    count = len(sightings.scores)
    in_all_patches = classify_visibilities(regions, sightings.boxes)
    visibilities = in_all_patches[np.arange(count), sightings.answer_rows]
    prior_densities = box_densities(constants, sightings.categories, sightings.boxes)
    ratios = np.empty((count, VISIBILITY_COUNT, len(REAL_PROBABILITIES)))
    for category, model in enumerate(category_models):
        in_category = sightings.categories == category
        scores = sightings.scores[in_category]
        densities = model.emission.score_density(scores[:, None], np.arange(VISIBILITY_COUNT))
        as_sighted = densities[np.arange(len(scores)), visibilities[in_category]]
        typical_density = as_sighted @ model.emission.objectness_prior
        clutter = CLUTTER_ODDS * (1 - scores) * model.objects_per_photo * typical_density
        clutter *= prior_densities[in_category] / boxes.area(sightings.boxes[in_category])
        ratios[in_category] = densities / clutter[:, None, None]
    return ratios
