"""Giving a photo's detections their outlines, at every step of a pursuit."""

from collections.abc import Sequence

import numpy as np
import shapely

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.outlines.object_masks import ObjectForm, ObjectMask
from epviewer.inference.outlines.plates import plate_mask
from epviewer.inference.outlines.records import DetectedObject, OutlinedObject, PhotoOutlines
from epviewer.records.detections import ObjectOutline
from epviewer.records.labels import as_points
from epviewer.records.masks import MaskSource
from epviewer.records.prompts import SegmenterPrompt

MIN_PROBABILITY = 0.05
MIN_REUSE_OVERLAP = 0.85


class Outliner:
    """Outlines the detections of one photo. A box that has hardly moved keeps its mask."""

    def __init__(self, masks: MaskSource, frame: Frame) -> None:
        self._masks = masks
        self._frame = frame
        self._known: dict[ObjectForm, list[tuple[Floats, ObjectMask | None]]] = {
            form: [] for form in ObjectForm
        }

    def outline(self, objects: Sequence[DetectedObject]) -> PhotoOutlines:
        masks = [self._mask_of(o) if o.probability >= MIN_PROBABILITY else None for o in objects]
        outlined = []
        for row, (detected, mask) in enumerate(zip(objects, masks, strict=True)):
            if mask is None:
                outlined.append(OutlinedObject(source=row, box=detected.box))
                continue
            outline = ObjectOutline(tuple(mask.parts), mask.rim and mask.rim.ellipse)
            outlined.append(
                OutlinedObject(
                    source=row,
                    box=(detected.box + mask.box) / 2,
                    outline=outline,
                    rim_spread=mask.rim and mask.rim.spread,
                )
            )
        regions = np.array([mask and mask.region for mask in masks], object)
        cover = (
            shapely.area(shapely.intersection(regions[:, None], regions))
            / shapely.area(regions)[:, None]
        )
        return PhotoOutlines(
            outlined, cover, (np.minimum(cover, cover.T) > 0.6) & ~np.eye(len(masks), dtype=bool)
        )

    def _mask_of(self, detected: DetectedObject) -> ObjectMask | None:
        form = ObjectForm.of(detected.category)
        for box, mask in self._known[form]:
            if boxes.iou(box, detected.box) >= MIN_REUSE_OVERLAP:
                return mask
        (readings,) = self._masks.read([SegmenterPrompt(box=as_points(detected.box.reshape(2, 2)))])
        if form is ObjectForm.DISH:
            mask = plate_mask(readings, detected.box, self._frame)
        else:
            parts = readings.single.polygons()
            mask = ObjectMask(parts, readings.single.score) if parts else None
        self._known[form].append((detected.box, mask))
        return mask
