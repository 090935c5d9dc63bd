"""One pane's detections over the photo, and the words for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
    primitives.LegendEntry("miss", style.MISS, True),
    primitives.LegendEntry("not scored: too small, a copy, or not labelled", style.UNSCORED),
]


@dataclass(frozen=True, eq=False)
class DetectionOverlay:
    detections: Detections
    category_names: Sequence[str]
    category_mask: Bools  # by category
    options: CompareOptions
    tally: ThresholdMatches | None
    example: GroundTruth | None
    has_scores: bool  # or they are labels, which have no scores or ranks

    @property
    def shown_rows(self) -> list[int]:
        found = self.detections
        kept = (found.scores >= self.options.threshold) & self.category_mask[found.categories]
        return [int(row) for row in np.flatnonzero(kept)]

    @property
    def counts_text(self) -> str:
        tally = np.bincount(
            self.detections.categories[self.shown_rows], minlength=len(self.category_names)
        )
        return ", ".join(
            f"{self.category_names[c]} {tally[c]}"
            for c in np.flatnonzero(self.category_mask).tolist()
        )

    @property
    def outcome_texts(self) -> list[tuple[str, str]]:
        """Words and their colours."""
        if not (tally := self.tally):
            return []
        misses = int(tally.misses.sum())
        shares = {"precision": tally.precision, "recall": tally.recall}
        return [
            (format_count(int(tally.hits.sum()), "hit"), style.HIT),
            (format_count(int(tally.false_alarms.sum()), "false alarm"), style.FALSE_ALARM),
            (f"{misses} miss{'es' * (misses != 1)}", style.MISS),
            *((f"{name} {v:.0%}", style.TEXT) for name, v in shares.items() if np.isfinite(v)),
        ]

    def colour(self, row: int) -> str:
        if not (self.tally and self.options.by_outcome):
            return style.category_colour(self.detections.categories[row])
        if self.tally.hits[row]:
            return style.HIT
        return style.FALSE_ALARM if self.tally.false_alarms[row] else style.UNSCORED

    def captions(self, frame: Frame) -> dict[int, tuple[str, str]]:
        """With the category's name and without.

        The rank is within the category. The scale is a share of the photo's longer side.
        """
        found = self.detections
        rows = self.shown_rows
        kind = self.options.caption
        scales = boxes.longest_side(found.boxes[rows]) / frame.long_side
        captions = {}
        for row, scale in zip(rows, scales, strict=True):
            category = found.categories[row]
            rank = f"#{np.count_nonzero(found.categories[: row + 1] == category)}" * self.has_scores
            rest = {
                CaptionMode.SCORE: [f"{found.scores[row]:.2f}" * self.has_scores],
                CaptionMode.RANK: [rank],
                CaptionMode.SCALE: [f"{scale:.0%}"],
                CaptionMode.RANK_AND_SCALE: [rank, f"{scale:.0%}"],
            }
            name = self.category_names[category]
            figures = " ".join(filter(None, rest.get(kind, ())))
            captions[row] = f"{name} {figures}".strip(), figures or name
        return captions

    def paint(self, easel: PhotoPainter) -> None:
        rects = easel.screen_rects(easel.frame.to_unit(self.detections.boxes))
        missed = []
        if self.tally and self.example and self.options.by_outcome:
            names = [self.category_names[c] for c in self.example.categories[self.tally.misses]]
            missed = list(
                zip(names, easel.screen_rects(self.example.boxes[self.tally.misses]), strict=True)
            )
        for _, rect in missed:
            primitives.draw_box(easel.painter, rect, style.MISS, 2, True)
        for row in self.shown_rows[::-1]:
            primitives.draw_box(easel.painter, rects[row], self.colour(row))
        if self.options.caption is not CaptionMode.NONE:
            own = self.captions(easel.frame).items()
            captions = [(*words, rects[row], self.colour(row)) for row, words in own]
            easel.draw_captions(
                [*captions, *((name, name, rect, style.MISS) for name, rect in missed)]
            )
