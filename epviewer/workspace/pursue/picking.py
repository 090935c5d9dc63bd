"""Which object of a run is meant by a click, or by a box from elsewhere."""

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.records.detections import Detections
from epviewer.records.differences import match_overlaps
from epviewer.records.identities import IdentityTracker
from epviewer.workspace.pursue.snapshot import OverlayLayer, StepSnapshot

MIN_PICKED_SCORE = 0.05  # of an object that is not drawn, for a click to select it
SAME_BOX_IOU = 0.98


def identity_at(snapshot: StepSnapshot, pixel: Floats) -> int | None:
    """The object that a click on a pixel means.

    It is the smallest that is drawn there, where an outline counts before a detection's mere box.
    Failing that it is a lost one, or the likeliest of the faint ones.
    """
    layers = snapshot.display_options.layers
    lost = snapshot.lost_objects
    shown = snapshot.shown_detections
    if not layers & {OverlayLayer.DETECTIONS, OverlayLayer.LOST}:
        return None
    marked = lost
    if OverlayLayer.LOST not in layers:
        removed = [change.identity for change in snapshot.removals]
        marked = lost.select(np.isin(np.asarray(lost.identities), removed))
    drawn = _hits(marked, pixel)
    if OverlayLayer.DETECTIONS in layers:
        drawn += _hits(shown, pixel, by_outline=True) or _hits(shown, pixel)
    if hits := drawn or _hits(lost, pixel):
        _, identity = min(hits)
        return identity
    faint_hits = _hits(snapshot.step.detections.above_threshold(MIN_PICKED_SCORE), pixel)
    return faint_hits[0][1] if faint_hits else None


def match_identity(wanted: Detections, detections: Detections) -> int | None:
    """The identity among `detections` of the one object in `wanted`, which is from elsewhere."""
    if detections.identities is None:
        return None
    overlaps = match_overlaps(wanted, detections)[0]
    if overlaps.max(initial=0) >= SAME_BOX_IOU:  # it is this very one, however faint
        return int(detections.identities[overlaps.argmax()])
    (identity,) = IdentityTracker().remember(detections).recognise(wanted).tolist()
    return identity if identity >= 0 else None


def _hits(
    detections: Detections, pixel: Floats, *, by_outline: bool = False
) -> list[tuple[float, int]]:
    """The area and identity of each detection whose box or outline has a pixel, in their order."""
    if detections.identities is None:
        return []
    hits = []
    for row in np.flatnonzero(boxes.contains(detections.boxes, np.tile(pixel, 2))).tolist():
        outline = detections.outlines[row] if detections.outlines else None
        parts = outline.parts if outline else ()
        if not by_outline or any(polygons.contains_point(part, pixel) for part in parts):
            hits.append((float(boxes.area(detections.boxes[row])), int(detections.identities[row])))
    return hits
