"""An answer model and some answers, as the arrays that the chain of things reads."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.sightings.answer_model import REAL, Kind, error_features
from epviewer.inference.state import view_of
from epviewer.inference.things.placement import densities_anywhere
from epviewer.inference.things.state import Seen, Stage
from epviewer.inference.things.views import VIEW_COUNT, views_in
from epviewer.priors.parameters import PriorParameters
from epviewer.scene.answers import Answers

CLUTTER = 0.1  # the odds that a faint sighting has no lasting cause
TABLE_WEIGHT = 8.0  # of a sure sighting of the table in the whole photo
# A patch shows less of the table's outline, and overlaps other patches.
TABLE_LEVEL_WEIGHTS = np.array([1, 0.25, 0.05, 0.01])


def stage_of(priors: PriorParameters, kinds: Sequence[Kind], photo: Floats, freedom: int) -> Stage:
    view, side = view_of(photo, priors.categories, priors.camera, None), priors.table.side
    fitted = [(k.per_photo, *k.log_size, *k.log_aspect) for k in kinds]
    return Stage(
        view.box,
        np.hstack([view.shapes, fitted]),
        np.array([kind.emission.clarity_prior for kind in kinds]),
        REAL,
        np.array([kind.emission.missed for kind in kinds]),
        view.camera_prior,
        side.low + (side.high - side.low) * side.a / (side.a + side.b),
        freedom,
    )


def seen_in(answers: Answers, windows: Floats, kinds: Sequence[Kind], stage: Stage) -> Seen:
    """`windows` has a row for every annocell. The table's sightings are set apart."""
    assert answers.sightings
    every, windows, count = answers.sightings, windows[answers.cells], len(kinds)
    found, tables = every.only(every.categories < count), every.only(every.categories == count)
    pixels = boxes.longest_side(found.boxes) * windows[found.rows, 4]
    features = error_features(found.scores, pixels, found.cut.astype(float))
    errors = np.exp((features * np.array([k.box_error for k in kinds])[found.categories]).sum(1))
    own_views = views_in(windows, found.boxes)[np.arange(len(errors)), found.rows]
    anywhere = densities_anywhere(stage, found.categories, found.boxes)
    odds = np.empty((len(errors), VIEW_COUNT, len(REAL)))
    for category, kind in enumerate(kinds):
        own = found.categories == category
        densities = kind.emission.density(found.scores[own, None], np.arange(VIEW_COUNT))
        typical = densities[np.arange(own.sum()), own_views[own]] @ kind.emission.clarity_prior
        clutter = CLUTTER * (1 - found.scores[own]) * kind.per_photo * typical
        clutter *= anywhere[own] / boxes.area(found.boxes[own])
        odds[own] = densities / clutter[:, None, None]
    slots = found.rows * count + found.categories
    weights = (
        TABLE_WEIGHT
        * tables.scores
        * TABLE_LEVEL_WEIGHTS[annocells.LEVELS[answers.cells]][tables.rows]
    )
    return Seen(
        windows,
        np.searchsorted(slots, np.arange(len(windows) * count + 1)),
        found.rows,
        found.categories,
        found.boxes,
        found.scores,
        found.cut,
        errors,
        odds,
        np.lexsort((-found.scores, found.cut)),
        np.column_stack([windows[tables.rows, :4], tables.boxes, weights]),
    )
