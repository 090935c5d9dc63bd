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

# What an answer can tell of a category: existence, localisation and discovery.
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
MIN_NOTABLE_CHANGE = 0.1  # in a probability or a score
MAX_NAMED_CATEGORIES = 2  # in a sentence
TIE_TOLERANCE = 1e-6  # bits


def annobit_probabilities(belief: Belief) -> Floats:
    """The probability that each annocell contains each category, shape (cells, categories)."""
    category_count = belief.marginals.shape[1].bit_length() - 1
    return belief.marginals @ annocells.annoint_bits(category_count).astype(np.float32)


def annoint_name(annoint: int, category_names: Sequence[str]) -> str:
    """The categories that an annoint stands for, such as "plate, glass", or "nothing"."""
    present = [name for bit, name in enumerate(category_names) if annoint >> bit & 1]
    return ", ".join(present) or "nothing"


@dataclass(frozen=True, eq=False)
class QuestionNarration:
    """The sentences about one question, which is one row of a step's answers."""

    previous_step: Step
    step: Step
    row: int
    method: PursuitMethod
    category_names: Sequence[str]

    @property
    def number(self) -> int:
        """The question's place in the whole run, from 1."""
        return self.previous_step.question_count + self.row + 1

    @property
    def cell(self) -> int:
        return int(self.step.answers.cells[self.row])

    @property
    def source(self) -> AnswerSource:
        """Who answered it."""
        return AnswerSource(self.step.answers.sources[self.row])

    @property
    def reason_text(self) -> str:
        """Why it was asked."""
        if self.step.is_user_chosen:
            reason = "You chose this annocell"
        elif self.method is PursuitMethod.EP:
            return self._policy_reason()
        elif self.method is PursuitMethod.RANDOM:
            reason = "This annocell was drawn at random"
        else:
            reason = "This annocell was next in a list that takes no notice of the answers"

        ranking = self.step.ranking
        if not (ranking and ranking.runners_up.size):
            return f"{reason}."
        worth = "its entropy was" if ranking.is_by_entropy else "its answer was expected to give"
        bits = ranking.scores[self.row]
        best = ranking.runner_up_scores[self.row, 0]
        return f"{reason}: {worth} {bits:.1f} bits, against {best:.1f} for the best of the others."

    @property
    def sightings_text(self) -> str | None:
        """What was sighted in it. None for the dissertation's networks, which draw no boxes."""
        sightings = self.step.answers.select_row(self.row).sightings
        if not sightings:
            return None
        sightings = sightings.select(sightings.categories < len(self.category_names))  # no tables
        is_clear = sightings.scores >= SCORE_THRESHOLD
        whole_categories = sightings.categories[is_clear & ~sightings.is_truncated]
        whole_counts = Counter(self.category_names[category] for category in whole_categories)
        truncated_count = (is_clear & sightings.is_truncated).sum()
        faint_count = (~is_clear).sum()

        parts = [f"{name} \N{MULTIPLICATION SIGN} {count}" for name, count in whole_counts.items()]
        if truncated_count:
            parts.append(f"{truncated_count} cut by the edge")
        if faint_count and self.source is AnswerSource.NETWORKS:
            parts.append(f"{faint_count} faint")
        return f"Sightings: {format_list(parts) or 'none'}."

    def describe_effect(self, differences: Sequence[DetectionDifference]) -> str:
        """What changed in this annocell, and among the detections, given the step's `differences`.

        A step's answers are applied together, so it is the effect of all of them.
        """
        overall = _describe_differences(differences) if differences else self._largest_score_shift()
        if not (self.previous_step.belief and self.step.belief):
            return overall

        before = annobit_probabilities(self.previous_step.belief)[self.cell]
        after = annobit_probabilities(self.step.belief)[self.cell]
        changes = np.abs(after - before)
        shifts: list[str] = []
        for category in np.argsort(-changes)[:MAX_NAMED_CATEGORIES]:
            if changes[category] >= MIN_NOTABLE_CHANGE:
                name = self.category_names[category]
                subject = name if shifts else f"{name} went"
                shifts.append(f"{subject} from {before[category]:.0%} to {after[category]:.0%}")
        here = f"Here, {format_list(shifts)}." if shifts else "It holds the categories expected."
        return f"{here} {overall}"

    def _largest_score_shift(self) -> str:
        """The effect of a step in which no detection came or went."""
        before = self.previous_step.detections.above_threshold(MIN_NOTABLE_CHANGE)
        after = self.step.detections.above_threshold(MIN_NOTABLE_CHANGE)
        # None crossed the threshold, so a faint one that overlaps a shown one is its rival.
        is_shown_after = after.scores[:, None] >= SCORE_THRESHOLD
        is_shown_before = before.scores >= SCORE_THRESHOLD
        overlaps = match_overlaps(after, before) * (is_shown_after == is_shown_before)
        if not overlaps.any():
            return "The step changed no detection."
        earlier_scores = before.scores[overlaps.argmax(axis=1)]
        changes = np.abs(after.scores - earlier_scores) * overlaps.any(axis=1)
        row = int(changes.argmax())
        name = self.category_names[after.categories[row]]
        shift = f"{name} from {earlier_scores[row]:.2f} to {after.scores[row]:.2f}"
        return f"No detection came or went; the score that moved most: {shift}."

    def _policy_reason(self) -> str:
        """Why `ep` chose it."""
        uncertain = self._most_uncertain_categories()
        ranking = self.step.ranking
        if not ranking:
            gains = self.step.expected_information
            score = "" if gains is None else f" for a score of {gains[self.row]:.1f} bits"
            return f"Asked{score}, when it was most in doubt about {uncertain}."

        bits = f"{ranking.scores[self.row]:.1f} bits"
        if ranking.is_by_entropy:
            claim = "of those not yet asked, the model was least sure what it holds"
            return f"Asked because, {claim} ({bits}): {uncertain}."

        if self.row > 0:
            claim = f"its answer was expected to add the most to question {self.number - 1}'s"
        elif (ranking.runner_up_scores[0] > ranking.scores[0] + TIE_TOLERANCE).any():
            claim = f"it and question {self.number + 1} were expected to tell the most together"
            bits = f"its own part is {bits}"
        else:
            claim = "its answer was expected to tell the most"
        if ranking.information_breakdown is None:
            return f"Asked because {claim} ({bits}); most in doubt were {uncertain}."
        largest = int(ranking.information_breakdown[self.row].argmax())
        category, term = divmod(largest, len(INFORMATION_TERM_TEXTS))
        topic = INFORMATION_TERM_TEXTS[term].format(self.category_names[category])
        return f"Asked because {claim} ({bits}), chiefly about {topic}."

    def _most_uncertain_categories(self) -> str:
        """Those nearest to an even chance before the step, such as "plate 48% and glass 60%"."""
        belief = self.previous_step.belief
        assert belief is not None
        probabilities = annobit_probabilities(belief)[self.cell]
        categories = np.argsort(abs(probabilities - 0.5))[:MAX_NAMED_CATEGORIES]
        return format_list(
            [f"{self.category_names[index]} {probabilities[index]:.0%}" for index in categories]
        )


def _describe_differences(differences: Sequence[DetectionDifference]) -> str:
    parts: list[str] = []
    for kind, count in Counter(difference.kind for difference in differences).items():
        amount = str(count) if parts else format_count(count, "detection")  # the noun comes once
        parts.append(f"{kind} {amount}")
    return f"The step {format_list(parts)}."


def narrate_questions(
    steps: Sequence[Step], method: PursuitMethod, category_names: Sequence[str]
) -> list[QuestionNarration]:
    """A narration for each question of the last of `steps`."""
    return [
        QuestionNarration(
            previous_step=steps[-2],
            step=steps[-1],
            row=row,
            method=method,
            category_names=category_names,
        )
        for row in range(len(steps[-1].answers.cells))
    ]


def describe_start(step: Step) -> str:
    """What the model goes by at step 0, before any question."""
    if not step.belief:
        return "Nothing has been asked yet, and this method has no scene model to guess with."
    table_source = ""
    if step.belief.is_table_stored:
        table_source = " and from the stored homography"
    elif step.belief.table:
        table_source = " and from the table's outline, which TableNet has found"
    return f"Nothing has been asked yet. The model guesses from how tables are laid{table_source}."


def table_note(step: Step) -> str | None:
    """What to tell the user if no table was found, or if its top or its plane is unsure."""
    table = step.belief.table if step.belief else None
    if not (table and table.plane):
        return step.note
    if table.plane.is_reliable:
        return None if table.is_sure else "the table's top is unsure"
    subject = "the table's plane is" if table.is_sure else "the table's top and its plane are"
    return f"{subject} unsure: proportions on it may be over 10% off"


def describe_progress(step: Step, open_ended: bool) -> str:
    """How far a run has got. An `open_ended` one stops by itself, so its budget is not shown."""
    asked = format_count(step.question_count, "question")
    if step.has_converged:
        return f"Step {step.number}: done after {asked}"
    if open_ended:
        return f"Step {step.number}: {asked} so far"
    return f"Step {step.number}: {step.question_count} of {format_count(step.budget, 'question')}"
