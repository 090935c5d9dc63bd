"""Giving the sighted objects their outlines, which are also evidence about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.outlines.outliner import Outliner
from epviewer.inference.outlines.records import DetectedObject
from epviewer.inference.scene.presence import OutlineEvidence
from epviewer.pursuit.default.photo_evidence import PhotoEvidence
from epviewer.pursuit.default.sighted_objects import SightedObjects
from epviewer.records.detections import ObjectOutline
from epviewer.records.labels import Category


class ObjectOutliner:
    """Outlines one pursuit's objects. The segmenter does not run until there is one."""

    def __init__(self, evidence: PhotoEvidence, categories: Sequence[Category]) -> None:
        self._evidence = evidence
        self._categories = categories
        self._outliner: Outliner | None = None

    def outline(self, objects: SightedObjects, probabilities: Floats) -> SightedObjects:
        """The objects with outlines and tighter boxes, and then any that were parted from them."""
        if len(probabilities) == 0:
            return objects
        frame = self._evidence.photo.frame
        if self._outliner is None:
            self._outliner = Outliner(self._evidence.masks, self._evidence.photo.pixels)
        summary = objects.summary
        detected = [
            DetectedObject(box=box, category=self._categories[category], probability=probability)
            for box, category, probability in zip(
                frame.to_pixels(summary.boxes), summary.categories, probabilities, strict=True
            )
        ]
        found = self._outliner.outline(detected)

        objects = objects.select(np.array([one.source for one in found.objects]))
        tight_boxes = frame.to_unit(np.array([one.box for one in found.objects]))
        is_given = objects.known == 1  # somebody has said just where it is
        new_boxes = np.where(is_given[:, None], objects.summary.boxes, tight_boxes)
        outlines = tuple(one.outline for one in found.objects)
        objects = replace(
            objects,
            summary=replace(objects.summary, boxes=new_boxes),
            outline_evidence=OutlineEvidence(
                log_odds=np.array([one.log_odds_change for one in found.objects]),
                cover=found.cover,
                are_rivals=found.are_rivals,
            ),
            outlines=outlines,
            rim_spreads=np.array([one.rim_spread for one in found.objects], float),
            leans=np.array(list(map(_lean, outlines, objects.leans))),
        )
        # What a certain answer has settled is one object, and is not parted.
        is_parted = np.arange(len(outlines)) >= len(detected)
        return objects.select(np.flatnonzero(~is_parted | np.isnan(objects.known)))


def _lean(outline: ObjectOutline | None, guess: float) -> float:
    """1 if the outline falls to the right, and -1 if it rises."""
    if outline is None:
        return guess
    return 1.0 if np.cov(np.vstack(outline.parts).T)[0, 1] >= 0 else -1.0
