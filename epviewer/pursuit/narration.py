"""A run's records in plain words: why a question was asked, and what its answer changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.answers import AnswerSource
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import DetectionDifference, match_overlaps
from epviewer.records.steps import Belief, Step
from epviewer.util.text import format_count, format_list

INFORMATION_TERM_TEXTS = (
    "whether each {} sighted there is real",
    "the exact box of each {} there",
    "any {} not found yet",
)
GLOSSARY = (
    "An annocell is a square of the photo. One of level 0 is all of it, and each level halves the "
    "side. A step shows the networks some annocells, and the model revises its guesses by their "
    "answers.",
    "Entropy is how unsure the model is of what an annocell wholly holds. One bit is the doubt "
    "about one toss of a coin. The set of categories that an annocell holds is its annoint.",
    "An answer's information counts all that it would tell of every object in view, and of its "
    "box too, so it can be more than that entropy.",
    "Point at the photo for what the model believes there. Click a detection for the answers "
    "behind it. Double-click to ask a question of your own.",
)
ANSWER_SOURCE_NAMES = {
    AnswerSource.NETWORKS: "the networks",
    AnswerSource.USER: "you",
    AnswerSource.LABELS: "the labels",
}
MIN_NOTABLE_CHANGE = 0.1  # a change in a chance


def annobit_probabilities(belief: Belief) -> Floats:
    """That each annocell holds a whole object of each category."""
    count = belief.marginals.shape[1].bit_length() - 1
    return belief.marginals @ annocells.annoint_bits(count).astype(np.float32)


def annoint_name(annoint: int, names: Sequence[str]) -> str:
    return ", ".join(name for bit, name in enumerate(names) if annoint >> bit & 1) or "nothing"


@dataclass(frozen=True, eq=False)
class QuestionNarration:
    """One row of a step's answers."""

    previous_step: Step
    step: Step
    row: int
    method: PursuitMethod
    category_names: Sequence[str]

    @property
    def number(self) -> int:
        """From 1."""
        return self.previous_step.question_count + self.row + 1

    @property
    def cell(self) -> int:
        return int(self.step.answers.cells[self.row])

    @property
    def source(self) -> AnswerSource:
        return AnswerSource(self.step.answers.sources[self.row])

    @property
    def reason_text(self) -> str:
        step = self.step
        reasons = self.step.ranking
        if self.method is PursuitMethod.EP and not step.is_user_chosen:
            return self._chosen()
        if step.is_user_chosen:
            words = "You chose this annocell"
        elif self.method is PursuitMethod.RANDOM:
            words = "This annocell was drawn at random"
        else:
            words = "This annocell was next in a list that takes no notice of the answers"
        if not (reasons and reasons.runners_up.size):
            return f"{words}."
        worth = "its entropy was" if reasons.is_by_entropy else "its answer was expected to give"
        own = reasons.scores[self.row]
        best = reasons.runner_up_scores[self.row, 0]
        return f"{words}: {worth} {own:.1f} bits, against {best:.1f} for the best of the others."

    @property
    def sightings_text(self) -> str | None:
        """None for the dissertation's networks, which draw no boxes."""
        if not (found := self.step.answers.select_row(self.row).sightings):
            return None
        found = found.select(found.categories < len(self.category_names))
        is_clear = found.scores >= SCORE_THRESHOLD
        clear = Counter(
            self.category_names[c] for c in found.categories[is_clear & ~found.is_truncated]
        )
        parts = [f"{name} \N{MULTIPLICATION SIGN} {count}" for name, count in clear.items()]
        if cut := (is_clear & found.is_truncated).sum():
            parts.append(f"{cut} cut by the edge")
        if (faint := (~is_clear).sum()) and self.source is AnswerSource.NETWORKS:
            parts.append(f"{faint} faint")
        return f"Sightings: {format_list(parts) or 'none'}."

    def describe_effect(self, found: Sequence[DetectionDifference]) -> str:
        """`found` are the step's. Its answers are taken in together, so it is the effect of all."""
        tally = Counter(difference.kind for difference in found)
        parts = [
            f"{change} {count if place else format_count(count, 'detection')}"
            for place, (change, count) in enumerate(tally.items())
        ]
        overall = f"The step {format_list(parts)}." if parts else self._finer_effect()
        if not (self.previous_step.belief and self.step.belief):
            return overall
        old, new = (
            annobit_probabilities(belief)[self.cell]
            for belief in (self.previous_step.belief, self.step.belief)
        )
        shifts = [
            f"{self.category_names[c]} {'' if place else 'went '}from {old[c]:.0%} to {new[c]:.0%}"
            for place, c in enumerate(np.argsort(-np.abs(new - old))[:2])
            if abs(new[c] - old[c]) >= MIN_NOTABLE_CHANGE
        ]
        here = f"Here, {format_list(shifts)}." if shifts else "It holds the categories expected."
        return f"{here} {overall}"

    def _finer_effect(self) -> str:
        before = self.previous_step.detections.above_threshold(MIN_NOTABLE_CHANGE)
        after = self.step.detections.above_threshold(MIN_NOTABLE_CHANGE)
        alike = match_overlaps(after, before)
        if not alike.any():
            return "The step changed no detection."
        old = before.scores[alike.argmax(axis=1)]
        row = int((np.abs(after.scores - old) * alike.any(axis=1)).argmax())
        shift = f"{self.category_names[after.categories[row]]} from {old[row]:.2f} to {after.scores[row]:.2f}"
        return f"No detection came or went; the score that moved most: {shift}."

    def _chosen(self) -> str:
        reasons = self.step.ranking
        gains = self.step.expected_information
        belief = self.previous_step.belief
        assert belief is not None
        now = annobit_probabilities(belief)[self.cell]
        doubts = format_list(
            [f"{self.category_names[c]} {now[c]:.0%}" for c in np.argsort(abs(now - 0.5))[:2]]
        )
        if not reasons:
            bits = "" if gains is None else f" for a score of {gains[self.row]:.1f} bits"
            return f"Asked{bits}, when it was most in doubt about {doubts}."
        bits = f"{reasons.scores[self.row]:.1f} bits"
        if reasons.is_by_entropy:
            words = "of those not yet asked, the model was least sure what it holds"
            return f"Asked because, {words} ({bits}): {doubts}."
        claim = "its answer was expected to tell the most"
        if self.row:
            claim = f"its answer was expected to add the most to question {self.number - 1}'s"
        elif (reasons.runner_up_scores[0] > reasons.scores[0] + 1e-6).any():
            claim = f"it and question {self.number + 1} were expected to tell the most together"
            bits = f"its own part is {bits}"
        if reasons.information_breakdown is None:
            return f"Asked because {claim} ({bits}); most in doubt were {doubts}."
        category, motive = divmod(
            int(reasons.information_breakdown[self.row].argmax()), len(INFORMATION_TERM_TEXTS)
        )
        about = INFORMATION_TERM_TEXTS[motive].format(self.category_names[category])
        return f"Asked because {claim} ({bits}), chiefly about {about}."


def narrate_questions(
    steps: Sequence[Step], method: PursuitMethod, names: Sequence[str]
) -> list[QuestionNarration]:
    """Those of the last of `steps`."""
    rows = range(len(steps[-1].answers.cells))
    return [QuestionNarration(steps[-2], steps[-1], row, method, names) for row in rows]


def describe_start(step: Step) -> str:
    """For step 0."""
    if not step.belief:
        return "Nothing has been asked yet, and this method has no scene model to guess with."
    found = ""
    if step.belief.is_table_stored:
        found = " and from the stored homography"
    elif step.belief.table:
        found = " and from the table's outline, which TableNet has found"
    return f"Nothing has been asked yet. The model guesses from how tables are laid{found}."


def describe_progress(step: Step, open_ended: bool) -> str:
    if step.has_converged:
        return f"Step {step.number}: done after {format_count(step.question_count, 'question')}"
    if open_ended:
        return f"Step {step.number}: {format_count(step.question_count, 'question')} so far"
    return f"Step {step.number}: {step.question_count} of {format_count(step.budget, 'question')}"
