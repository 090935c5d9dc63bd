"""Answers that cannot be wrong, from a user or from labels, in the default recipe.

The chains take their boxes for very good sightings. Each box then becomes an object that is real,
and anything else that lies in such an annocell, or that the user deleted, is ruled out.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.sightings.answerer import answer_from_sightings
from epviewer.records.answers import Answers, KnownObjects, Sightings

CERTAIN_SCORE = 0.999
MATCH_IOU = 0.5  # intersection over union, from which two boxes are of one object
# Less will do for an object's box before it is outlined, which may shrink it or part it in two.
ROUGH_MATCH_IOU = 0.3


def override_answer(answer: Answers, objects: KnownObjects, frame: Frame) -> Answers:
    """One annocell's answer, with the known objects in place of the networks' sightings.

    The table, and the objects that the patch cuts, are still as the networks saw them.
    """
    assert answer.sightings
    cell = int(answer.cells[0])
    category_count = answer.categories.shape[1] - 1
    region = regions.visible_boxes(frame)[cell]
    is_contained = boxes.contains(region, objects.boxes)
    count = int(is_contained.sum())
    network_scores = answer.sightings.network_scores
    if network_scores is not None:
        network_scores = np.full((count, network_scores.shape[1]), np.nan)
    given = Sightings(
        answer_rows=np.zeros(count, int),
        categories=objects.categories[is_contained],
        boxes=objects.boxes[is_contained],
        scores=np.full(count, CERTAIN_SCORE),
        is_truncated=np.zeros(count, bool),
        network_scores=network_scores,
    )
    retained = _retain_sightings(answer.sightings, given, objects.shown, region, category_count)
    sightings = given.concatenate(retained)
    sightings = sightings.select(np.argsort(sightings.categories, kind="stable"))
    overridden = answer_from_sightings(cell, region, sightings, category_count)
    return replace(overridden, given_sources=np.array([objects.source]), shown=objects.shown)


def _retain_sightings(
    sighted: Sightings,
    given: Sightings,
    shown: Sightings | None,
    region: Floats,
    category_count: int,
) -> Sightings:
    """The networks' sightings on which a certain answer has no say. It marks them all as cut."""
    to_given = boxes.iou(sighted.boxes[:, None], given.boxes[None]).max(axis=1, initial=0)
    is_retained = sighted.is_truncated & (to_given <= MATCH_IOU)
    if shown:
        # A sighting may end short of the patch's edge though its object goes on beyond it.
        cut = shown.select(shown.is_truncated & (boxes.covered_share(shown.boxes, region) > 0))
        cut = replace(cut, boxes=boxes.intersection(cut.boxes, region))
        to_cut = overlaps_in_category(sighted.boxes, sighted.categories, cut).max(axis=1, initial=0)
        is_retained |= (to_cut >= ROUGH_MATCH_IOU) & (to_cut > to_given)
    is_table = sighted.categories == category_count
    sighted = replace(sighted, is_truncated=sighted.is_truncated | ~is_table)
    return sighted.select(is_table | is_retained)


def is_inside_any_patch(object_boxes: Floats, patch_regions: Floats) -> Bools:
    """For each box, whether some patch contains it whole."""
    contained = boxes.contains(patch_regions[None, :, :4], object_boxes[:, None])
    return np.asarray(contained.any(axis=1))


def settle_objects(
    objects: ObjectSummary, observations: Observations, answers: Answers
) -> tuple[ObjectSummary, Floats]:
    """The objects with one for each given box, and whether each is real (1), not (0) or open (NaN).

    The chains may have made one object of two given boxes, so each gets a copy of the object that
    took it. What the outlines could still change is left to `rule_out_objects`.
    """
    if not answers.is_certain.any() or len(objects.categories) == 0:
        return objects, np.full(len(objects.categories), np.nan)
    sightings = _standing_sightings(observations, answers.is_certain)
    sightings = sightings[objects.sighting_shares[:, sightings].any(axis=0)]
    takers = objects.sighting_shares[:, sightings].argmax(axis=0)

    may_be_cut = np.zeros(len(objects.categories), bool)
    if answers.shown:
        cut = answers.shown.select(answers.shown.is_truncated)
        overlaps = overlaps_in_category(objects.boxes, objects.categories, cut)
        may_be_cut |= (overlaps >= ROUGH_MATCH_IOU).any(axis=1)
    others = np.flatnonzero(may_be_cut | ~np.isin(np.arange(len(may_be_cut)), takers))
    is_inside = is_inside_any_patch(objects.boxes, observations.patch_regions[answers.is_certain])

    settled = replace(
        objects.select(np.append(others, takers)),
        boxes=np.vstack([objects.boxes[others], observations.boxes[sightings]]),
    )
    known = np.where(is_inside & ~may_be_cut, 0, np.nan)
    return settled, np.append(known[others], np.ones(len(takers)))


def rule_out_objects(objects: ObjectSummary, known: Floats, answers: Answers) -> Floats:
    """`known`, with 0 for each object that a certain answer has left out, by its final box.

    Where the user saw a detection of it, that decides whether it is inside the annocell. A box
    moves a little from step to step, and so may cross the edge.
    """
    is_left_out = np.zeros(len(known), bool)
    for row in np.flatnonzero(answers.is_certain).tolist():
        is_inside = boxes.contains(annocells.BOXES[answers.cells[row]], objects.boxes)
        shown = answers.shown.of_answer(row) if answers.shown else None
        if shown and len(shown.scores):
            overlaps = overlaps_in_category(objects.boxes, objects.categories, shown)
            was_shown_inside = ~shown.is_truncated[overlaps.argmax(axis=1)]
            is_inside = np.where(overlaps.max(axis=1) >= MATCH_IOU, was_shown_inside, is_inside)
        is_left_out |= is_inside
    return np.where(is_left_out & (known != 1), 0, known)


def _standing_sightings(observations: Observations, is_certain: Bools) -> Ints:
    """The given boxes, less those in a later certain answer's annocell: that has the last word."""
    sightings = np.flatnonzero(is_certain[observations.answer_indices] & ~observations.cut)
    certain_rows = np.flatnonzero(is_certain)
    is_later = certain_rows > observations.answer_indices[sightings, None]
    patches = observations.patch_regions[certain_rows, :4]
    is_contained = boxes.contains(patches[None], observations.boxes[sightings, None])
    return np.asarray(sightings[~(is_later & is_contained).any(axis=1)])


def overlaps_in_category(object_boxes: Floats, categories: Ints, others: Sightings) -> Floats:
    """The intersection over union with each of the `others`, or zero for another category."""
    overlaps = boxes.iou(object_boxes[:, None], others.boxes[None])
    return np.asarray(overlaps * (categories[:, None] == others.categories))
