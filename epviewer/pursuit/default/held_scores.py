"""Keeping the detections on which a user's answer has no say from falling because of it.

They are those that the annocell cuts or does not show. Left alone, one could lose to a neighbour
that has become certain, or slip under the threshold by noise, though the user changed nothing. So
each keeps at least the score that the user saw, until a later answer shows it.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import MIN_SHOWN_SHARE
from epviewer.inference.scene.presence import Presence, PresenceEvidence, sample_presence
from epviewer.pursuit.default.certain_answers import MATCH_IOU, overlaps_in_category
from epviewer.records.answers import Answers, Sightings
from epviewer.records.differences import pair_greedily

UNEDITED_IOU = 0.99  # of a given box with the detection that it was copied from


def update_held(held: Sightings | None, answers: Answers, first_new: int) -> Sightings | None:
    """The detections that are held after a step, whose answers begin at the row `first_new`."""
    if held:
        patches = annocells.BOXES[answers.cells[first_new:]]
        shown_shares = boxes.covered_share(held.boxes[:, None], patches[None])
        held = held.select(shown_shares.max(axis=1, initial=0) < MIN_SHOWN_SHARE)
    if not (answers.shown and answers.sightings):
        return held
    shown = answers.shown.select(answers.shown.answer_rows >= first_new)
    sightings = answers.sightings
    is_new_and_certain = answers.is_certain & (np.arange(len(answers.cells)) >= first_new)
    given = sightings.select(is_new_and_certain[sightings.answer_rows] & ~sightings.is_truncated)
    to_shown = overlaps_in_category(given.boxes, given.categories, shown)
    drawn_boxes = given.boxes[to_shown.max(axis=1, initial=0) < UNEDITED_IOU]

    newly_held = shown.select(shown.is_truncated)
    held = held.concatenate(newly_held) if held else newly_held
    # A box that the user drew over one of them is a correction of it.
    to_drawn = boxes.iou(held.boxes[:, None], drawn_boxes[None])
    return held.select(to_drawn.max(axis=1, initial=0) < MATCH_IOU)


def least_scores(objects: ObjectSummary, known: Floats, held: Sightings | None) -> Floats:
    """The score under which each object may not fall: zero for one that is not held."""
    floors = np.zeros(len(objects.categories))
    if held:
        is_open = np.isnan(known)
        overlaps = overlaps_in_category(objects.boxes, objects.categories, held)
        affinities = overlaps * (overlaps >= MATCH_IOU) * is_open[:, None]
        for row, column in pair_greedily(affinities):
            floors[row] = held.scores[column]
    return floors


def sample_presence_above(
    evidence: PresenceEvidence, floors: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Presence, Floats, Floats]:
    """As `sample_presence`, with each object that falls under its floor known to have that chance.

    The second result is the evidence's `known`, with those chances in it. The third is the chance
    that each object had without its floor.
    """
    fallen_to = np.full(len(floors), np.nan)
    while True:
        presence = sample_presence(evidence, weights, rng)
        is_too_low = np.isnan(evidence.known) & (presence.probabilities < floors)
        if not is_too_low.any():
            unheld = np.where(np.isnan(fallen_to), presence.probabilities, fallen_to)
            return presence, evidence.known, unheld
        fallen_to[is_too_low] = presence.probabilities[is_too_low]
        evidence = replace(evidence, known=np.where(is_too_low, floors, evidence.known))
