"""The Compare view's sentences about its panes."""

from collections.abc import Sequence
from dataclasses import dataclass

from epviewer.evaluation.scorecard import ThresholdMatches
from epviewer.records.detections import Detections
from epviewer.records.differences import DetectionDifference, DifferenceKind
from epviewer.util.text import format_against, format_list
from epviewer.workspace.compare.panes import BuiltinSource, PaneSource


@dataclass(frozen=True, eq=False)
class JudgedPane:
    """A pane's detections, and what the labels say of them."""

    source: PaneSource
    detections: Detections | None
    matches: ThresholdMatches | None
    threshold: float  # from which a detection is shown

    def score_text(self, row: int | None) -> str:
        if self.detections is None or row is None:
            return "none"
        if self.source is BuiltinSource.LABELS:
            return "label"
        return format_against(self.detections.scores[row], self.threshold)

    def outcome_text(self, row: int | None, prefix: str = "") -> str:
        if self.matches and self.matches.hits[row]:
            return f" ({prefix}a hit)"
        if self.matches and self.matches.false_alarms[row]:
            return f" ({prefix}a false alarm)"
        return ""


def describe_difference(
    difference: DetectionDifference, category_name: str, first: JudgedPane, second: JudgedPane
) -> str:
    """One disagreement, with its scores and with what the labels say of it."""
    scores = f"{first.score_text(difference.before)} → {second.score_text(difference.after)}"
    if difference.kind is DifferenceKind.REMOVED:
        outcome = first.outcome_text(difference.before, prefix="was ")
    else:
        outcome = second.outcome_text(difference.after)
    return f"{difference.kind.capitalize()} {category_name}: {scores}{outcome}"


def describe_unshared(lacking: Sequence[tuple[str, Sequence[str]]]) -> str:
    """Why some categories count in no pane, from each pane's name and those that it lacks."""
    reasons = [f"{pane} finds no {format_list(names, 'or')}" for pane, names in lacking if names]
    if not reasons:
        return ""
    return f"Only what every pane can find is counted: {'; '.join(reasons)}."
