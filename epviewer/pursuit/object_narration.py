"""One object in plain words: what has become of it, and how its odds add up to its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from epviewer.geometry.frame import Frame
from epviewer.pursuit.changes import ObjectHistory
from epviewer.pursuit.evidence import DetectionEvidence, Verdict, collect_evidence
from epviewer.records.detections import SCORE_THRESHOLD, TermName
from epviewer.records.network_choice import NetworkChoice
from epviewer.records.steps import Step
from epviewer.util.text import format_against, format_count, format_list

MIN_WRITTEN_SCORE = 0.005  # less would be written as 0.00
MIN_WRITTEN_TERM = 0.005  # the same, in log odds
# These are listed even when they are zero, since a reader would look for them.
STANDING_TERMS = (
    TermName.START,
    TermName.NETWORKS,
    TermName.MISSES,
    TermName.SIZE,
    TermName.PLACE,
    TermName.OUTLINE,
    TermName.RIVALS,
)
TERM_TITLES: dict[str, str] = {
    TermName.GROUPING: "may be a duplicate or clutter",
    TermName.CERTAIN: "a certain answer",
    TermName.HELD: "held as it was when you answered",
    TermName.CEILING: "no score is over 0.999",
    "crowding": "how crowded the photo is",
}
BOX_PRECISION = 0.01  # pixels, to which a rival's box is recorded


@dataclass(frozen=True)
class OddsRow:
    """One term of an object's score."""

    term: str  # its stored name
    text: str
    log_odds: float
    score: float  # by this term and those before it


@dataclass(frozen=True, eq=False)
class ObjectNarration:
    """The sentences about one object, at the last of `steps`."""

    steps: Sequence[Step]
    history: ObjectHistory
    category_names: Sequence[str]
    frame: Frame
    network_names: Sequence[str] = ()

    @property
    def name(self) -> str:
        return str(self.category_names[self.history.record.categories[0]])

    @property
    def title(self) -> str:
        if not self.history.is_current:
            return f"{self.name}, no longer detected"
        return f"{self.name}, score {format_score(self.history.record.scores[0])}"

    @cached_property
    def evidence(self) -> list[DetectionEvidence]:
        """What the answers say of it, up to the step of its latest record."""
        steps = self.steps[: self.history.record_step + 1]
        return collect_evidence(steps, self.history.record, 0, self.frame)

    def describe_history(self, threshold: float) -> str:
        """When it came on show or was lost, if those from `threshold` on are shown."""
        history = self.history
        scores = history.scores
        if (lost_at := history.lost_at(threshold)) is not None:
            text = f"Lost at step {lost_at}, from {format_score(scores[lost_at - 1])}."
        elif scores[-1] >= threshold:
            first_step = np.flatnonzero(scores < threshold).max(initial=-1) + 1
            text = f"On show since step {first_step}."
        else:
            best = format_score(scores.max(), threshold)
            text = f"Never on show: at most {best}, at step {scores.argmax()}."
        if history.is_current:
            return text
        return f"{text} Below is its last record, of step {history.record_step}."

    @property
    def position_text(self) -> str:
        """Where it stands on the table, or nothing if the run has no table."""
        positions = self.history.record.table_positions
        if not (positions and self.history.is_current):
            return ""
        spread = 100 * positions.spreads[0]  # centimetres, like x and y
        if not np.isfinite(spread):
            return f"Its chance of being on the table is {positions.on_table_probability[0]:.0%}."
        x, y = np.round(100 * positions.positions[0]).astype(int)
        return f"At ({x}, {y}) cm on the table, give or take {max(spread, 1):.0f}."

    @property
    def networks_text(self) -> str:
        """What each network gave to its best sighting, or nothing if that is not recorded."""
        best = self.evidence[0] if self.evidence else None
        if not best or best.network_scores is None or best.verdict is Verdict.TAKEN:
            return ""
        names = [NetworkChoice(name).short_name for name in self.network_names]
        if len(names) != len(best.network_scores):
            names = [f"network {index + 1}" for index in range(len(best.network_scores))]
        parts = [
            f"{name} {format_score(score) if score else 'nothing'}"
            for name, score in zip(names, best.network_scores, strict=True)
        ]
        calibrated = format_score(best.score)
        return f"Best sighting, Q{best.question + 1}: {format_list(parts)}, read as {calibrated}."

    @property
    def odds_rows(self) -> list[OddsRow]:
        """The terms of its score, or none if the run does not record them."""
        odds = self.history.record.odds
        if not odds:
            return []
        log_odds = odds.log_odds[0].astype(float)
        scores = 1 / (1 + np.exp(-np.cumsum(log_odds)))
        return [
            OddsRow(term=term, text=self._describe_term(term), log_odds=value, score=score)
            for term, value, score in zip(odds.names, log_odds, scores, strict=True)
            if term in STANDING_TERMS or abs(value) >= MIN_WRITTEN_TERM
        ]

    def _describe_term(self, term: str) -> str:
        record = self.history.record
        assert record.odds
        size = record.odds.relative_sizes[0]
        positions = record.table_positions
        is_on_table = positions is not None and np.isfinite(positions.spreads[0])
        sighted_count = sum(
            item.verdict in (Verdict.CLEAR, Verdict.FAINT) for item in self.evidence
        )
        match term:
            case TermName.START:
                return f"any possible {self.name}"
            case TermName.NETWORKS:
                return f"the networks: {format_count(sighted_count, 'sighting')}"
            case TermName.MISSES:
                return "looks that missed it, whole or cut"
            case TermName.SIZE if is_on_table and np.isfinite(size):
                return f"its shape and size: {size:.1f} \N{MULTIPLICATION SIGN} usual"
            case TermName.SIZE:
                return "its shape and size"
            case TermName.PLACE:
                return "its place" if positions else "its place: no table"
            case TermName.OUTLINE:
                has_outline = record.outlines and record.outlines[0]
                return "its outline" if has_outline else "its outline: none"
            case TermName.RIVALS:
                return self._describe_rivals()
        return TERM_TITLES.get(term, term)

    def _describe_rivals(self) -> str:
        record = self.history.record
        assert record.odds
        detections = self.steps[self.history.record_step].detections
        gaps = abs(detections.boxes - record.odds.rival_boxes[0]).max(axis=1)
        rows = np.flatnonzero((gaps < BOX_PRECISION) & (detections.identities != record.identities))
        cost = -record.odds.log_odds[0, record.odds.names.index(TermName.RIVALS)]
        if len(rows) == 0 or cost < MIN_WRITTEN_TERM:
            return "rivals and overlaps"
        name = self.category_names[detections.categories[rows[0]]]
        return f"rivals, above all {name} {format_score(detections.scores[rows[0]])}"


def format_score(score: ArrayLike, threshold: float = SCORE_THRESHOLD) -> str:
    """A score to two decimals. One that is not zero is never written as if it were."""
    value = float(np.asarray(score))
    return "under 0.01" if value < MIN_WRITTEN_SCORE else format_against(value, threshold)
