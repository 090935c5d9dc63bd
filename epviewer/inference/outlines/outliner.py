"""Giving a photo's detections their outlines, at every step of a pursuit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.inference.outlines import evidence
from epviewer.inference.outlines.cutlery import part_cutlery
from epviewer.inference.outlines.object_masks import (
    ObjectForm,
    ObjectMask,
    mask_of_reading,
)
from epviewer.inference.outlines.plates import plate_mask, visible_plate
from epviewer.inference.outlines.records import DetectedObject, OutlinedObject, PhotoOutlines
from epviewer.records.detections import SCORE_THRESHOLD, ObjectOutline
from epviewer.records.labels import as_points
from epviewer.records.masks import MaskSource
from epviewer.records.prompts import SegmenterPrompt

MIN_PROBABILITY = 0.05  # of a detection that is outlined
MIN_REUSE_OVERLAP = 0.85  # of a box with an earlier one, whose masks then serve for it


@dataclass(frozen=True, eq=False)
class _SegmentedBox:
    """A box that the segmenter was asked about."""

    box: Floats
    form: ObjectForm
    masks: list[ObjectMask]  # none if it found nothing, and two for cutlery that was parted


@dataclass(frozen=True, eq=False)
class _Piece:
    """One object of the result."""

    source: int
    detected: DetectedObject
    mask: ObjectMask | None
    is_parted: bool


class Outliner:
    """Outlines the detections of one photo. A box that has hardly moved keeps its masks.

    The result depends only on the calls so far, so a run that is played again gets the same.
    """

    def __init__(self, masks: MaskSource, pixels: Pixels) -> None:
        self._masks = masks
        self._pixels = pixels
        self._segmented: list[_SegmentedBox] = []

    def outline(self, objects: Sequence[DetectedObject]) -> PhotoOutlines:
        """The objects' outlines, and what those tell of them."""
        given = []
        parted_off = []
        for row, detected in enumerate(objects):
            masks = self._masks_of(detected)
            pieces = [_Piece(row, detected, mask, is_parted=len(masks) > 1) for mask in masks]
            given.append(pieces[0] if pieces else _Piece(row, detected, None, is_parted=False))
            parted_off += pieces[1:]
        pieces = given + parted_off
        uprights = [
            piece.mask
            for piece in given
            if piece.mask
            and piece.detected.category.upright
            and piece.detected.probability >= SCORE_THRESHOLD
        ]
        cover = evidence.cover_shares([piece.mask for piece in pieces])
        return PhotoOutlines(
            objects=[_describe(piece, uprights) for piece in pieces],
            cover=cover,
            are_rivals=evidence.find_rivals(cover),
        )

    def _masks_of(self, detected: DetectedObject) -> list[ObjectMask]:
        if detected.probability < MIN_PROBABILITY:
            return []
        form = ObjectForm.of(detected.category)
        earlier = [known for known in self._segmented if known.form is form]
        if earlier:
            overlaps = boxes.iou(np.array([known.box for known in earlier]), detected.box)
            if overlaps.max() >= MIN_REUSE_OVERLAP:
                return earlier[int(overlaps.argmax())].masks
        masks = self._segment(detected.box, form)
        self._segmented.append(_SegmentedBox(detected.box.copy(), form, masks))
        return masks

    def _segment(self, box: Floats, form: ObjectForm) -> list[ObjectMask]:
        (readings,) = self._masks.read([SegmenterPrompt(box=as_points(box.reshape(2, 2)))])
        if form is ObjectForm.DISH:
            mask = plate_mask(readings, box, self._pixels)
        else:
            mask = mask_of_reading(readings.single) or mask_of_reading(readings.best_alternative)
        if mask is None:
            return []
        return part_cutlery(mask, self._masks) if form is ObjectForm.SLENDER else [mask]


def _describe(piece: _Piece, uprights: Sequence[ObjectMask]) -> OutlinedObject:
    mask = piece.mask
    if mask is None:
        return OutlinedObject(source=piece.source, box=piece.detected.box)
    form = ObjectForm.of(piece.detected.category)
    box = mask.box if piece.is_parted else piece.detected.box
    visible = mask
    log_odds_change = evidence.log_odds_change(mask, form)
    if form is ObjectForm.DISH:
        visible = visible_plate(mask, uprights)
        log_odds_change += evidence.part_log_odds(mask, uprights)
    return OutlinedObject(
        source=piece.source,
        box=evidence.tightened_box(box, mask, form),
        outline=ObjectOutline(tuple(visible.parts), mask.rim.ellipse if mask.rim else None),
        rim_spread=mask.rim.spread if mask.rim else None,
        log_odds_change=log_odds_change,
    )
