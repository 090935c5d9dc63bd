"""Plain averaging: sightings are grouped by overlap, with no model of a scene or of an answer."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.visibility import MIN_WHOLE_SHARE
from epviewer.records.answers import Sightings

GROUP_IOU = 0.5  # intersection over union


@dataclass(frozen=True, eq=False)
class SightingGroups:
    """The best comes first."""

    categories: Ints
    boxes: Floats
    scores: Floats  # the mean over the patches that held it, with zero where it was not sighted
    members: Ints  # (groups, answers): a sighting's number, or -1


def group_sightings(sightings: Sightings, shown: Floats, category_count: int) -> SightingGroups:
    """`shown` is each answer's region of the photo."""
    free = sightings.categories < category_count
    categories = []
    found = []
    scores = []
    members = []
    for seed in np.lexsort((-sightings.scores, sightings.is_truncated)):
        if not free[seed]:
            continue
        box = sightings.boxes[seed]
        rivals = np.flatnonzero(free & (sightings.categories == sightings.categories[seed]))
        rows = sightings.answer_rows[rivals]
        own = rivals == seed
        for _ in range(2):
            fits = boxes.iou(boxes.intersection(box, shown[rows]), sightings.boxes[rivals]) + own
            order = np.argsort(-fits, kind="stable")[: np.count_nonzero(fits > GROUP_IOU)]
            taken = rivals[order[np.unique(rows[order], return_index=True)[1]]]
            voters = (
                taken if sightings.is_truncated[seed] else taken[~sightings.is_truncated[taken]]
            )
            box = np.average(sightings.boxes[voters], 0, sightings.scores[voters])
        free[taken] = False
        fair = boxes.covered_share(box, shown) >= MIN_WHOLE_SHARE
        fair[sightings.answer_rows[taken]] = False
        members.append(np.full(len(shown), -1))
        members[-1][sightings.answer_rows[taken]] = taken
        categories.append(sightings.categories[seed])
        found.append(box)
        scores.append(sightings.scores[voters].sum() / (len(voters) + fair.sum()))
    order = np.argsort(-np.array(scores), kind="stable")
    return SightingGroups(
        np.array(categories, int)[order],
        np.reshape(found, (-1, 4))[order],
        np.array(scores)[order],
        np.array(members, int).reshape(len(order), len(shown))[order],
    )
