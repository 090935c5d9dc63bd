"""One pane's detections over the photo, and the words for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.evaluation.scorecard import Tally
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools
from epviewer.geometry.frame import Frame
from epviewer.scene.detections import Detections
from epviewer.scene.examples import Example
from epviewer.scene.words import counted
from epviewer.ui import ink, style
from epviewer.ui.stage import Easel
from epviewer.workspace.panes import Caption, Judging

OUTCOMES = [
    ink.Key("hit", style.HIT),
    ink.Key("false alarm", style.FALSE_ALARM),
    ink.Key("miss", style.MISS, True),
    ink.Key("not scored: too small, a copy, or not labelled", style.UNSCORED),
]


@dataclass(frozen=True, eq=False)
class Marks:
    found: Detections
    names: Sequence[str]
    wanted: Bools  # by category
    judging: Judging
    tally: Tally | None
    example: Example | None
    scored: bool  # or they are labels, which have no scores or ranks

    @property
    def shown(self) -> list[int]:
        found = self.found
        kept = (found.scores >= self.judging.threshold) & self.wanted[found.categories]
        return [int(row) for row in np.flatnonzero(kept)]

    @property
    def counts(self) -> str:
        tally = np.bincount(self.found.categories[self.shown], minlength=len(self.names))
        return ", ".join(
            f"{self.names[c]} {tally[c]}" for c in np.flatnonzero(self.wanted).tolist()
        )

    @property
    def outcomes(self) -> list[tuple[str, str]]:
        """Words and their colours."""
        if not (tally := self.tally):
            return []
        misses = int(tally.misses.sum())
        shares = {"precision": tally.precision, "recall": tally.recall}
        return [
            (counted(int(tally.hits.sum()), "hit"), style.HIT),
            (counted(int(tally.false_alarms.sum()), "false alarm"), style.FALSE_ALARM),
            (f"{misses} miss{'es' * (misses != 1)}", style.MISS),
            *((f"{name} {v:.0%}", style.TEXT) for name, v in shares.items() if np.isfinite(v)),
        ]

    def colour(self, row: int) -> str:
        if not (self.tally and self.judging.by_outcome):
            return style.category_colour(self.found.categories[row])
        if self.tally.hits[row]:
            return style.HIT
        return style.FALSE_ALARM if self.tally.false_alarms[row] else style.UNSCORED

    def captions(self, frame: Frame) -> dict[int, tuple[str, str]]:
        """With the category's name and without.

        The rank is within the category. The scale is a share of the photo's longer side.
        """
        found, rows, kind = self.found, self.shown, self.judging.caption
        scales = boxes.longest_side(found.boxes[rows]) / frame.side
        captions = {}
        for row, scale in zip(rows, scales, strict=True):
            category = found.categories[row]
            rank = f"#{np.count_nonzero(found.categories[: row + 1] == category)}" * self.scored
            rest = {
                Caption.SCORE: [f"{found.scores[row]:.2f}" * self.scored],
                Caption.RANK: [rank],
                Caption.SCALE: [f"{scale:.0%}"],
                Caption.BOTH: [rank, f"{scale:.0%}"],
            }
            name, figures = self.names[category], " ".join(filter(None, rest.get(kind, ())))
            captions[row] = f"{name} {figures}".strip(), figures or name
        return captions

    def paint(self, easel: Easel) -> None:
        rects, missed = easel.rects(easel.frame.to_unit(self.found.boxes)), []
        if self.tally and self.example and self.judging.by_outcome:
            names = [self.names[c] for c in self.example.categories[self.tally.misses]]
            missed = list(
                zip(names, easel.rects(self.example.boxes[self.tally.misses]), strict=True)
            )
        for _, rect in missed:
            ink.frame(easel.painter, rect, style.MISS, 2, True)
        for row in self.shown[::-1]:
            ink.frame(easel.painter, rects[row], self.colour(row))
        if self.judging.caption is not Caption.NONE:
            own = self.captions(easel.frame).items()
            captions = [(*words, rects[row], self.colour(row)) for row, words in own]
            easel.captions([*captions, *((name, name, rect, style.MISS) for name, rect in missed)])
