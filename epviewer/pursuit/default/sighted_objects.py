"""The objects that explain the sightings, with their outlines and all that bears on each alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from epviewer.geometry.arrays import Floats, Ints
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.scene.presence import MIN_PROBABILITY, OutlineEvidence, PresenceEvidence
from epviewer.records.detections import ObjectOutline


@dataclass(frozen=True, eq=False)
class SightedObjects:
    """Real objects and look-alikes. Everything has a row for each."""

    summary: ObjectSummary
    best_scores: Floats  # of its sightings
    known: Floats  # as in `PresenceEvidence`
    outline_evidence: OutlineEvidence
    outlines: tuple[ObjectOutline | None, ...]
    rim_spreads: Floats  # as in `SeenObject`, for those that have an ellipse
    leans: Floats  # as `place_boxes` takes them

    @classmethod
    def without_outlines(
        cls, summary: ObjectSummary, observations: Observations, known: Floats
    ) -> "SightedObjects":
        count = len(known)
        return cls(
            summary=summary,
            best_scores=(summary.sighting_shares * observations.scores).max(axis=1, initial=0),
            known=known,
            outline_evidence=OutlineEvidence.lacking(count),
            outlines=(None,) * count,
            rim_spreads=np.full(count, np.nan),
            # In perspective, what points at the camera leans away from the middle of the photo.
            leans=np.where(summary.boxes[:, 0] + summary.boxes[:, 2] > 1, 1.0, -1.0),
        )

    def select(self, rows: Ints) -> "SightedObjects":
        """The objects at these indices."""
        return SightedObjects(
            summary=self.summary.select(rows),
            best_scores=self.best_scores[rows],
            known=self.known[rows],
            outline_evidence=self.outline_evidence.select(rows),
            outlines=tuple(self.outlines[row] for row in rows),
            rim_spreads=self.rim_spreads[rows],
            leans=self.leans[rows],
        )

    def presence_evidence(self, place_log_odds: Floats | None = None) -> PresenceEvidence:
        """What bears on whether each is real, with or without its place on the table."""
        summary = self.summary
        return PresenceEvidence(
            categories=summary.categories,
            boxes=summary.boxes,
            appearance_log_odds=logit(summary.p_real.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)),
            place_log_odds=np.zeros(len(self.known)) if place_log_odds is None else place_log_odds,
            best_scores=self.best_scores,
            outlines=self.outline_evidence,
            known=self.known,
        )
