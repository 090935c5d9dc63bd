"""A run's records in plain words: why a question was asked, and what its answer changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.pursuit.settings import Method
from epviewer.scene.answers import Teller
from epviewer.scene.detections import THRESHOLD
from epviewer.scene.differences import Difference, likeness
from epviewer.scene.steps import Belief, Step
from epviewer.scene.words import counted, listed

MOTIVES = (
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
TELLERS = {Teller.NETWORKS: "the networks", Teller.USER: "you", Teller.LABELS: "the labels"}
NOTABLE = 0.1  # a change in a chance


def chances(belief: Belief) -> Floats:
    """That each annocell holds a whole object of each category."""
    count = belief.marginals.shape[1].bit_length() - 1
    return belief.marginals @ annocells.annoint_bits(count).astype(np.float32)


def annoint_name(annoint: int, names: Sequence[str]) -> str:
    return ", ".join(name for bit, name in enumerate(names) if annoint >> bit & 1) or "nothing"


@dataclass(frozen=True, eq=False)
class Question:
    """One row of a step's answers."""

    before: Step
    step: Step
    row: int
    method: Method
    names: Sequence[str]

    @property
    def number(self) -> int:
        """From 1."""
        return self.before.questions + self.row + 1

    @property
    def cell(self) -> int:
        return int(self.step.answers.cells[self.row])

    @property
    def teller(self) -> Teller:
        return Teller(self.step.answers.told_by[self.row])

    @property
    def why(self) -> str:
        step, reasons = self.step, self.step.reasons
        if self.method is Method.EP and not step.by_user:
            return self._chosen()
        if step.by_user:
            words = "You chose this annocell"
        elif self.method is Method.RANDOM:
            words = "This annocell was drawn at random"
        else:
            words = "This annocell was next in a list that takes no notice of the answers"
        if not (reasons and reasons.rivals.size):
            return f"{words}."
        worth = "its entropy was" if reasons.by_entropy else "its answer was expected to give"
        own, best = reasons.scores[self.row], reasons.rival_scores[self.row, 0]
        return f"{words}: {worth} {own:.1f} bits, against {best:.1f} for the best of the others."

    @property
    def sighted(self) -> str | None:
        """None for the dissertation's networks, which draw no boxes."""
        if not (found := self.step.answers.one(self.row).sightings):
            return None
        found = found.only(found.categories < len(self.names))
        is_clear = found.scores >= THRESHOLD
        clear = Counter(self.names[c] for c in found.categories[is_clear & ~found.cut])
        parts = [f"{name} \N{MULTIPLICATION SIGN} {count}" for name, count in clear.items()]
        if cut := (is_clear & found.cut).sum():
            parts.append(f"{cut} cut by the edge")
        if (faint := (~is_clear).sum()) and self.teller is Teller.NETWORKS:
            parts.append(f"{faint} faint")
        return f"Sightings: {listed(parts) or 'none'}."

    def effect(self, found: Sequence[Difference]) -> str:
        """`found` are the step's. Its answers are taken in together, so it is the effect of all."""
        tally = Counter(difference.change for difference in found)
        parts = [
            f"{change} {count if place else counted(count, 'detection')}"
            for place, (change, count) in enumerate(tally.items())
        ]
        overall = f"The step {listed(parts)}." if parts else self._finer_effect()
        if not (self.before.belief and self.step.belief):
            return overall
        old, new = (chances(belief)[self.cell] for belief in (self.before.belief, self.step.belief))
        shifts = [
            f"{self.names[c]} {'' if place else 'went '}from {old[c]:.0%} to {new[c]:.0%}"
            for place, c in enumerate(np.argsort(-np.abs(new - old))[:2])
            if abs(new[c] - old[c]) >= NOTABLE
        ]
        here = f"Here, {listed(shifts)}." if shifts else "It holds the categories expected."
        return f"{here} {overall}"

    def _finer_effect(self) -> str:
        before, after = self.before.detections.above(NOTABLE), self.step.detections.above(NOTABLE)
        alike = likeness(after, before)
        if not alike.any():
            return "The step changed no detection."
        old = before.scores[alike.argmax(axis=1)]
        row = int((np.abs(after.scores - old) * alike.any(axis=1)).argmax())
        shift = (
            f"{self.names[after.categories[row]]} from {old[row]:.2f} to {after.scores[row]:.2f}"
        )
        return f"No detection came or went; the score that moved most: {shift}."

    def _chosen(self) -> str:
        reasons, gains, belief = self.step.reasons, self.step.gains, self.before.belief
        assert belief is not None
        now = chances(belief)[self.cell]
        doubts = listed([f"{self.names[c]} {now[c]:.0%}" for c in np.argsort(abs(now - 0.5))[:2]])
        if not reasons:
            bits = "" if gains is None else f" for a score of {gains[self.row]:.1f} bits"
            return f"Asked{bits}, when it was most in doubt about {doubts}."
        bits = f"{reasons.scores[self.row]:.1f} bits"
        if reasons.by_entropy:
            words = "of those not yet asked, the model was least sure what it holds"
            return f"Asked because, {words} ({bits}): {doubts}."
        claim = "its answer was expected to tell the most"
        if self.row:
            claim = f"its answer was expected to add the most to question {self.number - 1}'s"
        elif (reasons.rival_scores[0] > reasons.scores[0] + 1e-6).any():
            claim = f"it and question {self.number + 1} were expected to tell the most together"
            bits = f"its own part is {bits}"
        if reasons.motives is None:
            return f"Asked because {claim} ({bits}); most in doubt were {doubts}."
        category, motive = divmod(int(reasons.motives[self.row].argmax()), len(MOTIVES))
        about = MOTIVES[motive].format(self.names[category])
        return f"Asked because {claim} ({bits}), chiefly about {about}."


def questions_of(steps: Sequence[Step], method: Method, names: Sequence[str]) -> list[Question]:
    """Those of the last of `steps`."""
    rows = range(len(steps[-1].answers.cells))
    return [Question(steps[-2], steps[-1], row, method, names) for row in rows]


def opening(step: Step) -> str:
    """For step 0."""
    if not step.belief:
        return "Nothing has been asked yet, and this method has no scene model to guess with."
    found = ""
    if step.belief.table_stored:
        found = " and from the stored homography"
    elif step.belief.table:
        found = " and from the table's outline, which TableNet has found"
    return f"Nothing has been asked yet. The model guesses from how tables are laid{found}."


def position(step: Step, open_ended: bool) -> str:
    if step.settled:
        return f"Step {step.number}: done after {counted(step.questions, 'question')}"
    if open_ended:
        return f"Step {step.number}: {counted(step.questions, 'question')} so far"
    return f"Step {step.number}: {step.questions} of {counted(step.budget, 'question')}"
