"""Plain averaging: sightings are grouped by overlap, with no model of a scene or of an answer."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.things.views import WHOLE
from epviewer.scene.answers import Sightings

SAME = 0.5  # intersection over union


@dataclass(frozen=True, eq=False)
class Groups:
    """The best comes first."""

    categories: Ints
    boxes: Floats
    scores: Floats  # the mean over the patches that held it, with zero where it was not sighted
    members: Ints  # (groups, answers): a sighting's number, or -1


def grouped(sightings: Sightings, shown: Floats, category_count: int) -> Groups:
    """`shown` is each answer's region of the photo."""
    free = sightings.categories < category_count
    categories, found, scores, members = [], [], [], []
    for seed in np.lexsort((-sightings.scores, sightings.cut)):
        if not free[seed]:
            continue
        box = sightings.boxes[seed]
        rivals = np.flatnonzero(free & (sightings.categories == sightings.categories[seed]))
        rows, own = sightings.rows[rivals], rivals == seed
        for _ in range(2):
            fits = boxes.iou(boxes.intersection(box, shown[rows]), sightings.boxes[rivals]) + own
            order = np.argsort(-fits, kind="stable")[: np.count_nonzero(fits > SAME)]
            taken = rivals[order[np.unique(rows[order], return_index=True)[1]]]
            voters = taken if sightings.cut[seed] else taken[~sightings.cut[taken]]
            box = np.average(sightings.boxes[voters], 0, sightings.scores[voters])
        free[taken] = False
        fair = boxes.covered_share(box, shown) >= WHOLE
        fair[sightings.rows[taken]] = False
        members.append(np.full(len(shown), -1))
        members[-1][sightings.rows[taken]] = taken
        categories.append(sightings.categories[seed])
        found.append(box)
        scores.append(sightings.scores[voters].sum() / (len(voters) + fair.sum()))
    order = np.argsort(-np.array(scores), kind="stable")
    return Groups(
        np.array(categories, int)[order],
        np.reshape(found, (-1, 4))[order],
        np.array(scores)[order],
        np.array(members, int).reshape(len(order), len(shown))[order],
    )
