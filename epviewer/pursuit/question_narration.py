"""One question in plain words: why it was asked, and what its answer changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epviewer.geometry.frame import Frame
from epviewer.pursuit.changes import ObjectChange, find_changes
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.answers import AnswerSource
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.steps import Belief, QuestionRanking, Step
from epviewer.util.text import format_against, format_count, format_list

# What an answer can tell of a category: existence, localisation and discovery.
INFORMATION_TERM_TEXTS = (
    "whether each {} sighted there is real",
    "the exact box of each {} there",
    "any {} not found yet",
)
ANSWER_SOURCE_NAMES = {
    AnswerSource.NETWORKS: "the networks",
    AnswerSource.USER: "you",
    AnswerSource.LABELS: "the labels",
}
ANNOBIT_NOISE = 0.15  # sampling again, with no new answer, seldom moves a chance by this much
MIN_DOUBT = 0.1  # a chance that is nearer than this to 0 or 1 is not in doubt
MAX_NAMED_CATEGORIES = 2  # in a sentence
TIE_BITS = 0.05  # two annocells whose worths are closer than this are a toss-up
TIE_SHARE = 0.05  # and so are two that are closer than this share
MIN_BITS_TO_SHARE = 0.05  # less is written as 0.0, and has no parts worth naming


@dataclass(frozen=True, eq=False)
class QuestionNarration:
    """The sentences about one question, which is one row of a step's answers."""

    previous_step: Step
    step: Step
    row: int
    method: PursuitMethod
    category_names: Sequence[str]
    frame: Frame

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
        elif self.step.policy_name:
            reason = f"The policy {self.step.policy_name} chose this annocell"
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
        if not ranking.is_by_entropy and self.row == 1 and len(ranking.scores) == 2:
            worth = "its answer was expected to add"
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

    @cached_property
    def changes(self) -> list[ObjectChange]:
        """What the step did to each object, the greatest change first."""
        return find_changes(self.previous_step, self.step, self.frame)

    def describe_effect(self, threshold: float = SCORE_THRESHOLD) -> str:
        """What changed in this annocell, and among the detections from `threshold` on.

        A step's answers are applied together, so it is the effect of all of them.
        """
        sentences = [
            self._describe_annobits(),
            self._describe_detections(threshold),
            self._describe_unexplained(threshold),
        ]
        return " ".join(filter(None, sentences))

    def _describe_annobits(self) -> str:
        if not (self.previous_step.belief and self.step.belief):
            return ""
        before = self.previous_step.belief.chances[self.cell]
        after = self.step.belief.chances[self.cell]
        changes = np.abs(after - before)
        shifts: list[str] = []
        for category in np.argsort(-changes)[:MAX_NAMED_CATEGORIES]:
            if changes[category] >= ANNOBIT_NOISE:
                name = self.category_names[category]
                subject = name if shifts else f"{name} went"
                shifts.append(f"{subject} from {before[category]:.0%} to {after[category]:.0%}")
        if shifts:
            return f"Here, {format_list(shifts)}."
        steady = f"Here, no chance moved by {100 * ANNOBIT_NOISE:.0f} points"
        doubts = self._doubts(self.step.belief)
        return f"{steady}; still in doubt: {doubts}." if doubts else f"{steady}."

    def _describe_detections(self, threshold: float) -> str:
        """What the answers did."""
        credited = [change for change in self.changes if change.is_credited]
        added = [change for change in credited if change.is_added(threshold)]
        removed = [change for change in credited if change.is_removed(threshold)]
        moved = [
            change
            for change in self.changes
            if change.has_moved and min(change.before, change.after) >= threshold
        ]
        deeds = []
        for verb, changes in (("added", added), ("removed", removed)):
            if len(changes) == 1:
                deeds.append(f"{verb} {self._describe_shift(changes[0], threshold)}")
            elif changes:
                deeds.append(f"{verb} {format_count(len(changes), 'detection')}")
        if credited and not deeds:
            verb = "raised" if credited[0].after > credited[0].before else "lowered"
            deeds.append(f"{verb} {self._describe_shift(credited[0], threshold)}")
        if moved:
            deeds.append(f"moved {len(moved)} {'box' if len(moved) == 1 else 'boxes'}")

        subject = "The answer" if len(self.step.answers.cells) == 1 else "The answers"
        effect = format_list(deeds) or "had no clear effect on a score"
        return f"{subject} {effect}."

    def _describe_unexplained(self, threshold: float) -> str:
        """The detections that came or went, though not by the answers. A single one is named."""
        unexplained = [
            change
            for change in self.changes
            if not change.is_credited
            and (change.is_added(threshold) or change.is_removed(threshold))
        ]
        if not unexplained:
            return ""
        subject = f"{len(unexplained)} scores"
        if len(unexplained) == 1:
            subject = self._describe_shift(unexplained[0], threshold)
        return f"With no clear cause, {subject} crossed {threshold:.2f}."

    def _describe_shift(self, change: ObjectChange, threshold: float) -> str:
        before = format_against(change.before, threshold) if change.before else "unlisted"
        after = format_against(change.after, threshold) if change.after else "unlisted"
        return f"{self.category_names[change.category]} ({before} \N{RIGHTWARDS ARROW} {after})"

    def _policy_reason(self) -> str:
        """Why `ep` chose it."""
        assert self.previous_step.belief is not None
        doubts = self._doubts(self.previous_step.belief)
        ending = f"; in doubt: {doubts}." if doubts else "."
        ranking = self.step.ranking
        if not ranking:
            gains = self.step.expected_information
            score = "" if gains is None else f" for a score of {gains[self.row]:.1f} bits"
            return f"Asked by the rule{score}{ending}"

        claim = self._ranking_claim(ranking)
        if ranking.information_breakdown is None:
            return f"Asked because {claim}{ending}"
        bits = ranking.information_breakdown[self.row]
        if bits.sum() < MIN_BITS_TO_SHARE:
            return f"Asked because {claim}."
        category, term = divmod(int(bits.argmax()), len(INFORMATION_TERM_TEXTS))
        topic = INFORMATION_TERM_TEXTS[term].format(self.category_names[category])
        return f"Asked because {claim}, {bits.max() / bits.sum():.0%} of it about {topic}."

    def _ranking_claim(self, ranking: QuestionRanking) -> str:
        """How the question stood against the annocells that the step did not ask."""
        bits = ranking.scores[self.row]
        amount = f"{bits:.1f} bits"
        best_other = ranking.runner_up_scores[self.row].max(initial=-np.inf)
        is_tied = best_other > bits - max(TIE_BITS, TIE_SHARE * bits)
        is_pair = len(ranking.scores) == 2
        if ranking.is_by_entropy:
            is_first = self.row == 0 and not is_tied and (ranking.scores[1:] < bits).all()
            return f"its entropy was {'the' if is_first else 'among the'} greatest ({amount})"
        most = "roughly the most" if is_tied else "the most"
        if is_pair and self.row == 1:
            return f"it was expected to add {most} to question {self.number - 1} ({amount})"
        if is_pair and best_other > bits + TIE_BITS:
            partner = f"question {self.number + 1}"
            return f"it and {partner} were the best pair found (its own part is {amount})"
        if len(ranking.scores) > 2:
            return f"its answer was expected to tell {amount}"
        return f"its answer was expected to tell {most} ({amount})"

    def _doubts(self, belief: Belief) -> str:
        """The categories nearest to an even chance, such as "plate 48% and glass 60%", if any."""
        probabilities = belief.chances[self.cell]
        categories = np.argsort(abs(probabilities - 0.5))[:MAX_NAMED_CATEGORIES]
        return format_list(
            [
                f"{self.category_names[index]} {probabilities[index]:.0%}"
                for index in categories
                if MIN_DOUBT <= probabilities[index] <= 1 - MIN_DOUBT
            ]
        )


def narrate_questions(
    steps: Sequence[Step], method: PursuitMethod, category_names: Sequence[str], frame: Frame
) -> list[QuestionNarration]:
    """A narration for each question of the last of `steps`."""
    return [
        QuestionNarration(
            previous_step=steps[-2],
            step=steps[-1],
            row=row,
            method=method,
            category_names=category_names,
            frame=frame,
        )
        for row in range(len(steps[-1].answers.cells))
    ]
