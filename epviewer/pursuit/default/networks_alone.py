"""What each network finds when it is run as it comes: once, on the whole photo."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.networks.detectors.ensemble import MIN_SCORE
from epviewer.records.detections import Detections
from epviewer.records.findings import PhotoFindings
from epviewer.records.raw_detections import PatchDetector

WHOLE_PHOTO_CELL = 0


def detect_whole_photo(
    patch_detector: PatchDetector, frame: Frame, network_names: Sequence[str], can_name: Bools
) -> dict[str, PhotoFindings]:
    """Each network's boxes by its name, each with its best category and the network's own score.

    `can_name` has the shape (networks, categories + 1), with the table last.
    """
    (raw_detections,) = patch_detector([WHOLE_PHOTO_CELL])
    can_find = can_name[:, :-1]
    scores = raw_detections.scores[:, : can_find.shape[1]].astype(float)
    detections = Detections(
        boxes=frame.to_pixels(raw_detections.boxes),
        categories=scores.argmax(axis=1),
        scores=scores.max(axis=1),
    )
    best_first = np.argsort(-detections.scores, kind="stable")
    findings = {}
    for network, name in enumerate(network_names):
        rows = best_first[raw_detections.networks[best_first] == network]
        own_detections = detections.select(rows).above_threshold(MIN_SCORE)
        findings[name] = PhotoFindings(detections=own_detections, can_find=can_find[network])
    return findings
