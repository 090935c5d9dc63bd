"""Plain averaging: sightings are grouped by overlap, with no model of a scene or of an answer."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.visibility import MIN_WHOLE_SHARE
from epviewer.records.answers import Sightings

GROUP_IOU = 0.5  # intersection over union
REFINEMENTS = 2  # how often a group's members are chosen, and its box averaged


@dataclass(frozen=True, eq=False)
class SightingGroups:
    """Groups of sightings that are taken to be of one object, the best first."""

    categories: Ints
    boxes: Floats
    scores: (
        Floats  # the mean over the patches that contained it, with zero where it was not sighted
    )
    members: Ints  # (groups, answers): a sighting's index, or -1


def group_sightings(sightings: Sightings, regions: Floats, category_count: int) -> SightingGroups:
    """Group sightings greedily, with at most one from each answer in a group.

    `regions` has each answer's region of the photo.
    """
    is_free = sightings.categories < category_count
    categories = []
    group_boxes = []
    scores = []
    members = []
    for leader in np.lexsort((-sightings.scores, sightings.is_truncated)):
        if not is_free[leader]:
            continue
        box = sightings.boxes[leader]
        candidates = np.flatnonzero(
            is_free & (sightings.categories == sightings.categories[leader])
        )
        answer_rows = sightings.answer_rows[candidates]
        is_leader = candidates == leader
        for _ in range(REFINEMENTS):
            box_in_patches = boxes.intersection(box, regions[answer_rows])
            overlaps = boxes.iou(box_in_patches, sightings.boxes[candidates]) + is_leader
            order = np.argsort(-overlaps, kind="stable")[: np.count_nonzero(overlaps > GROUP_IOU)]
            _, best_by_answer = np.unique(answer_rows[order], return_index=True)
            taken = candidates[order[best_by_answer]]
            voters = taken
            if not sightings.is_truncated[leader]:
                voters = taken[~sightings.is_truncated[taken]]
            box = np.average(sightings.boxes[voters], 0, sightings.scores[voters])
        is_free[taken] = False
        missed_in = boxes.covered_share(box, regions) >= MIN_WHOLE_SHARE
        missed_in[sightings.answer_rows[taken]] = False
        members.append(np.full(len(regions), -1))
        members[-1][sightings.answer_rows[taken]] = taken
        categories.append(sightings.categories[leader])
        group_boxes.append(box)
        scores.append(sightings.scores[voters].sum() / (len(voters) + missed_in.sum()))
    order = np.argsort(-np.array(scores), kind="stable")
    return SightingGroups(
        categories=np.array(categories, int)[order],
        boxes=np.reshape(group_boxes, (-1, 4))[order],
        scores=np.array(scores)[order],
        members=np.array(members, int).reshape(len(order), len(regions))[order],
    )
