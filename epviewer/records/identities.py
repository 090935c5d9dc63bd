"""Giving each detection one identity over the steps of a run, whatever the recipe and method."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from epviewer.geometry.arrays import Ints
from epviewer.records.detections import Detections
from epviewer.records.differences import match_overlaps, pair_greedily
from epviewer.records.steps import Step

# How alike two boxes are, by their intersection over union. From 0.75 on they are all but the same,
# so the scores decide which is which.
CLOSENESS_IOUS = (0, 0.75, 1)
CLOSENESSES = (0, 0.94, 1)
# Added to both scores of a pair. With it, an object that is given up keeps its own box, unless a
# likely one overlaps that by about a half: then the two were readings of one object.
SCORE_OFFSET = 0.05
MIN_REMEMBERED_SCORE = 0.1  # an object that vanishes without ever having had this is forgotten


def _no_detections() -> Detections:
    no_indices = np.zeros(0, int)
    return Detections(np.zeros((0, 4)), no_indices, np.zeros(0), identities=no_indices)


@dataclass(frozen=True, eq=False)
class IdentityTracker:
    """The objects of a run so far, each as it was last detected. It never changes.

    An identity belongs to the thing in the photo. A model may hold two readings of one fork, and
    believe first one and then the other: the identity stays with the one that it believes.
    """

    objects: Detections = field(default_factory=_no_detections)  # the vanished have a score of 0
    next_identity: int = 0
    memorable: frozenset[int] = frozenset()  # the identities that have had `MIN_REMEMBERED_SCORE`

    def identify(self, detections: Detections) -> Detections:
        """The next step's detections with their identities, old or new."""
        identities = self.recognise(detections)
        is_new = identities < 0
        identities[is_new] = self.next_identity + np.arange(is_new.sum())
        return replace(detections, identities=identities)

    def recognise(self, detections: Detections) -> Ints:
        """Each detection's identity among the known objects, or -1. No two get the same."""
        known = self.objects
        assert known.identities is not None
        likelihoods = np.outer(known.scores + SCORE_OFFSET, detections.scores + SCORE_OFFSET)
        closenesses = np.interp(match_overlaps(known, detections), CLOSENESS_IOUS, CLOSENESSES)
        affinities = closenesses**2 * np.sqrt(likelihoods)
        identities = np.full(len(detections.scores), -1, np.int32)
        for known_row, row in pair_greedily(affinities):
            identities[row] = known.identities[known_row]
        return identities

    def only_vanished(self) -> "IdentityTracker":
        """A tracker that knows only the objects which the latest step did not detect."""
        return replace(self, objects=self.objects.select(self.objects.scores == 0))

    def remember(self, detections: Detections) -> "IdentityTracker":
        """The tracker after a step with these detections, which have their identities."""
        known = self.objects
        assert known.identities is not None
        assert detections.identities is not None
        is_memorable = np.isin(known.identities, list(self.memorable))
        has_vanished = is_memorable & ~np.isin(known.identities, detections.identities)
        objects = Detections(
            boxes=np.vstack([detections.boxes, known.boxes[has_vanished]]),
            categories=np.append(detections.categories, known.categories[has_vanished]),
            scores=np.append(detections.scores, np.zeros(has_vanished.sum())),
            identities=np.append(detections.identities, known.identities[has_vanished]),
        )
        last_identity = int(detections.identities.max(initial=-1))
        likely = detections.identities[detections.scores >= MIN_REMEMBERED_SCORE]
        return IdentityTracker(
            objects=objects,
            next_identity=max(self.next_identity, last_identity + 1),
            memorable=self.memorable.union(likely.tolist()),
        )


def identify_steps(steps: Iterable[Step]) -> list[Step]:
    """A run's steps, with identities for any that lack them, as those saved up to 0.5.0 do."""
    tracker = IdentityTracker()
    identified = []
    for step in steps:
        if step.detections.identities is None:
            identified.append(replace(step, detections=tracker.identify(step.detections)))
        else:
            identified.append(step)
        tracker = tracker.remember(identified[-1].detections)
    return identified
