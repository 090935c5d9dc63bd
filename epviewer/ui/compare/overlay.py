"""One pane's detections over the photo, and the text that sums them up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF

from epviewer.evaluation.scorecard import ThresholdMatches
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.widgets.photo_view import PhotoPainter
from epviewer.util.text import format_count
from epviewer.workspace.compare.panes import CaptionMode, CompareOptions

OUTCOME_LEGEND = [
    primitives.LegendEntry("hit", style.HIT),
    primitives.LegendEntry("false alarm", style.FALSE_ALARM),
    primitives.LegendEntry("miss", style.MISS, dotted=True),
    primitives.LegendEntry(
        "not counted: too small, a copy, or of a category that is not scored", style.UNSCORED
    ),
]


@dataclass(frozen=True, eq=False)
class DetectionOverlay:
    """Detections, and how they match the ground truth, as the Compare view's options show them."""

    detections: Detections
    category_names: Sequence[str]
    category_mask: Bools  # whether each category is shown
    options: CompareOptions
    tally: ThresholdMatches | None  # None, like the next, if the photo's labels are not finished
    ground_truth: GroundTruth | None
    has_scores: bool  # or they are labels, which have no scores or ranks

    @property
    def shown_rows(self) -> list[int]:
        """The detections that reach the threshold and whose category is shown, the best first."""
        reaches_threshold = self.detections.scores >= self.options.threshold
        is_shown = reaches_threshold & self.category_mask[self.detections.categories]
        return [int(row) for row in np.flatnonzero(is_shown)]

    @property
    def counts_text(self) -> str:
        """How many are shown of each category, such as "plate 2, glass 3"."""
        categories = self.detections.categories[self.shown_rows]
        counts = np.bincount(categories, minlength=len(self.category_names))
        return ", ".join(
            f"{self.category_names[category]} {counts[category]}"
            for category in np.flatnonzero(self.category_mask).tolist()
        )

    @property
    def outcome_texts(self) -> list[tuple[str, str]]:
        """The hits, false alarms, misses, precision and recall, each as a text and its colour."""
        matches = self.tally
        if not matches:
            return []
        miss_count = int(matches.misses.sum())
        texts = [
            (format_count(int(matches.hits.sum()), "hit"), style.HIT),
            (format_count(int(matches.false_alarms.sum()), "false alarm"), style.FALSE_ALARM),
            ("1 miss" if miss_count == 1 else f"{miss_count} misses", style.MISS),
        ]
        for name, value in (("precision", matches.precision), ("recall", matches.recall)):
            if np.isfinite(value):
                texts.append((f"{name} {value:.0%}", style.TEXT))
        return texts

    def colour(self, row: int) -> str:
        """A detection's colour: that of its outcome, or else that of its category."""
        if not (self.tally and self.options.by_outcome):
            return style.category_colour(self.detections.categories[row])
        if self.tally.hits[row]:
            return style.HIT
        return style.FALSE_ALARM if self.tally.false_alarms[row] else style.UNSCORED

    def captions(self, frame: Frame) -> dict[int, tuple[str, str]]:
        """For each shown row, its caption and a short form without the category's name."""
        rows = self.shown_rows
        scales = boxes.longest_side(self.detections.boxes[rows]) / frame.long_side
        captions = {}
        for row, scale in zip(rows, scales, strict=True):
            name = self.category_names[self.detections.categories[row]]
            numbers = self._caption_numbers(row, scale)
            captions[row] = f"{name} {numbers}".strip(), numbers or name
        return captions

    def paint(self, photo_painter: PhotoPainter) -> None:
        """Paint the misses, and over them the detections, with the best on top."""
        painter = photo_painter.painter
        rects = photo_painter.screen_rects(photo_painter.frame.to_unit(self.detections.boxes))
        misses = self._misses(photo_painter)
        for _, rect in misses:
            primitives.draw_box(painter, rect, style.MISS, dotted=True)
        for row in reversed(self.shown_rows):
            primitives.draw_box(painter, rects[row], self.colour(row))
        if self.options.caption is CaptionMode.NONE:
            return
        captions = [
            (text, short_text, rects[row], self.colour(row))
            for row, (text, short_text) in self.captions(photo_painter.frame).items()
        ]
        captions += [(name, name, rect, style.MISS) for name, rect in misses]
        photo_painter.draw_captions(captions)

    def _caption_numbers(self, row: int, scale: float) -> str:
        """The rank is within the category. The scale is a fraction of the photo's longer side."""
        mode = self.options.caption
        categories = self.detections.categories
        numbers = []
        if self.has_scores and mode is CaptionMode.SCORE:
            numbers.append(f"{self.detections.scores[row]:.2f}")
        if self.has_scores and mode in (CaptionMode.RANK, CaptionMode.RANK_AND_SCALE):
            rank = np.count_nonzero(categories[: row + 1] == categories[row])
            numbers.append(f"#{rank}")
        if mode in (CaptionMode.SCALE, CaptionMode.RANK_AND_SCALE):
            numbers.append(f"{scale:.0%}")
        return " ".join(numbers)

    def _misses(self, photo_painter: PhotoPainter) -> list[tuple[str, QRectF]]:
        """The category and box of each missed object, if colours show outcomes."""
        if not (self.tally and self.ground_truth and self.options.by_outcome):
            return []
        is_missed = self.tally.misses
        names = [
            self.category_names[category] for category in self.ground_truth.categories[is_missed]
        ]
        rects = photo_painter.screen_rects(self.ground_truth.boxes[is_missed])
        return list(zip(names, rects, strict=True))
