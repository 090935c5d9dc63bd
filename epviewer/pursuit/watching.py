"""A pursuit that someone watches and may take part in.

Its steps carry more than `detect` needs. That is worked out with a generator of its own, so
watching changes no result.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from time import perf_counter
from typing import Any

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.loop import Outlook, State
from epviewer.pursuit.settings import Rule, Settings
from epviewer.scene.answers import Answers, Objects
from epviewer.scene.photo import Photo
from epviewer.scene.steps import Insight, Reasons, Step
from epviewer.scene.table import KnownTable

RIVALS = 3


@dataclass(frozen=True, eq=False)
class Turn:
    """The user's part in a step. By default there is none."""

    cell: int | None = None  # the one question to ask
    again: Answers | None = None  # or questions that were asked before, with their answers
    told: Mapping[int, Objects] = field(default_factory=dict)  # by annocell
    oracle: Objects | None = None  # answers for the networks


class Sitting:
    """One photo before one detector. Its runs share the networks' work."""

    def __init__(self, detector: Detector, photo: Photo) -> None:
        self.detector, self.frame = detector, photo.frame
        self.new_answerer = detector.answerers(photo)


class Watched:
    def __init__(self, sitting: Sitting, settings: Settings, known: KnownTable | None) -> None:
        self._detector, self._frame, self._seed = sitting.detector, sitting.frame, settings.seed
        self._pursuit = sitting.detector.pursuit(
            sitting.new_answerer(), self._frame, settings, known
        )
        self._rng = np.random.default_rng(settings.seed)
        self._state: State[Any]
        self._state, self._step = self._pursuit.begin(self._rng)
        self._outlook: Outlook | None = None
        self._repeated = 0  # patches

    def steps(self) -> Iterator[Step]:
        yield self.record()
        while not self._step.is_last:
            yield self.advance(Turn())

    def repeat(self, answers: Answers) -> None:
        """Take a step of an earlier run again. The same seed leads to the same place."""
        self._repeated += len(answers.cells)
        self._absorb(answers, 0)

    def advance(self, turn: Turn) -> Step:
        pursuit, chosen, started = self._pursuit, self._state.next[0], perf_counter()
        new = turn.again or pursuit.answerer.ask(
            chosen if turn.cell is None else np.array([turn.cell])
        )
        seconds = perf_counter() - started
        self._repeated += len(new.cells) * bool(turn.again)
        rows = []
        for row, cell in enumerate(new.cells.tolist()):
            objects = turn.told.get(cell, None if new.certain[row] else turn.oracle)
            if objects and boxes.covered_share(objects.crowds, annocells.BOXES[cell]).any():
                objects = None
            rows.append(pursuit.reasoner.told(new.one(row), objects) if objects else new.one(row))
        reasons = self._reasons(new.cells)
        self._absorb(reduce(Answers.followed_by, rows), seconds)
        return replace(
            self.record(), reasons=reasons, by_user=not np.array_equal(new.cells, chosen)
        )

    def record(self) -> Step:
        """Of the latest step."""
        step, answers = self._step, self._state.answers
        step = replace(
            step,
            detections=step.detections.packed(),
            patches=step.patches + self._repeated,
            exposure=self._detector.exposure(self._frame, step.answers.cells),
        )
        if not (step.belief and (outlook := self._current_outlook())):
            return step
        scenes = outlook.scenes(np.random.default_rng([self._seed, step.number]))
        information = outlook.information(None, self._pursuit.open_cells(self._state))
        information = information.astype(np.float32)
        information[answers.cells] = 0
        unaided = self._pursuit.reasoner.unaided(answers)
        insight = Insight(information, agreement(*outlook.chains()), unaided)
        return replace(step, belief=replace(step.belief, scenes=scenes), insight=insight)

    def _absorb(self, answers: Answers, seconds: float) -> None:
        self._state, self._step = self._pursuit.absorb(self._state, answers, seconds, self._rng)
        self._outlook = None

    def _current_outlook(self) -> Outlook | None:
        if self._step.belief and not self._outlook:
            self._outlook = self._pursuit.reasoner.outlook(self._state.posterior, self._step.belief)
        return self._outlook

    def _reasons(self, cells: Ints) -> Reasons | None:
        belief, outlook = self._step.belief, self._current_outlook()
        if not (belief and outlook):
            return None
        open_cells = self._pursuit.open_cells(self._state)
        others = np.setdiff1d(np.flatnonzero(open_cells), cells)
        by_entropy = self._pursuit.reasoner.rule is Rule.ENTROPY
        firsts = [None, int(cells[0])] if len(cells) == 2 else [None] * len(cells)
        scores = np.array(
            [belief.entropies if by_entropy else outlook.information(f, open_cells) for f in firsts]
        )
        rivals = others[np.argsort(-scores[:, others], axis=1, kind="stable")[:, :RIVALS]]
        motives = [outlook.motives(c, f) for c, f in zip(cells.tolist(), firsts, strict=True)]
        return Reasons(
            by_entropy,
            scores[np.arange(len(cells)), cells],
            rivals,
            np.take_along_axis(scores, rivals, axis=1),
            None if by_entropy or motives[0] is None else np.array(motives),
        )


def agreement(weights: Floats, annobits: Floats) -> float:
    """1 if every chain gives every annobit the same chance, and near 0 if no two share any."""
    pooled = np.tensordot(weights, annobits, 1)
    shared = weights @ np.minimum(annobits, pooled).sum(axis=(1, 2))
    return float(shared / pooled.sum()) if pooled.any() else 1.0
