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
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.loop import PosteriorDiagnostics, PursuitState
from epviewer.pursuit.settings import PursuitSettings, QuestionRule
from epviewer.records.answers import Answers, KnownObjects
from epviewer.records.steps import QuestionRanking, Step, StepDiagnostics
from epviewer.records.table import KnownTable

RUNNER_UP_COUNT = 3


@dataclass(frozen=True, eq=False)
class Intervention:
    """The user's part in a step. By default there is none."""

    cell: int | None = None  # the one question to ask
    reused_answers: Answers | None = None  # or questions that were asked before, with their answers
    given: Mapping[int, KnownObjects] = field(default_factory=dict)  # by annocell
    oracle: KnownObjects | None = None  # answers for the networks


class PhotoContext:
    """One photo before one detector. Its runs share the networks' work."""

    def __init__(self, detector: RecipeDetector, photo: Photo) -> None:
        self.detector = detector
        self.frame = photo.frame
        self.create_answerer = detector.answerer_factory(photo)


class InteractivePursuit:
    def __init__(
        self, sitting: PhotoContext, settings: PursuitSettings, known: KnownTable | None
    ) -> None:
        self._detector = sitting.detector
        self._frame = sitting.frame
        self._seed = settings.seed
        self._pursuit = sitting.detector.create_pursuit(
            sitting.create_answerer(), self._frame, settings, known
        )
        self._rng = np.random.default_rng(settings.seed)
        self._state: PursuitState[Any]
        self._state, self._step = self._pursuit.start(self._rng)
        self._outlook: PosteriorDiagnostics | None = None
        self._repeated = 0  # patches

    def steps(self) -> Iterator[Step]:
        yield self.latest_step()
        while not self._step.is_last:
            yield self.advance(Intervention())

    def replay(self, answers: Answers) -> None:
        """Take a step of an earlier run again. The same seed leads to the same place."""
        self._repeated += len(answers.cells)
        self._absorb(answers, 0)

    def advance(self, turn: Intervention) -> Step:
        pursuit = self._pursuit
        chosen = self._state.next_choice[0]
        started = perf_counter()
        new = turn.reused_answers or pursuit.answerer.ask(
            chosen if turn.cell is None else np.array([turn.cell])
        )
        seconds = perf_counter() - started
        self._repeated += len(new.cells) * bool(turn.reused_answers)
        rows = []
        for row, cell in enumerate(new.cells.tolist()):
            objects = turn.given.get(cell, None if new.is_certain[row] else turn.oracle)
            if objects and boxes.covered_share(objects.crowds, annocells.BOXES[cell]).any():
                objects = None
            rows.append(
                pursuit.reasoner.override_answer(new.select_row(row), objects)
                if objects
                else new.select_row(row)
            )
        reasons = self._reasons(new.cells)
        self._absorb(reduce(Answers.concatenate, rows), seconds)
        return replace(
            self.latest_step(),
            ranking=reasons,
            is_user_chosen=not np.array_equal(new.cells, chosen),
        )

    def latest_step(self) -> Step:
        """Of the latest step."""
        step = self._step
        answers = self._state.answers
        step = replace(
            step,
            detections=step.detections.pack_support(),
            patch_count=step.patch_count + self._repeated,
            patch_inputs=self._detector.patch_inputs(self._frame, step.answers.cells),
        )
        if not (step.belief and (outlook := self._current_outlook())):
            return step
        scenes = outlook.sample_scenes(np.random.default_rng([self._seed, step.number]))
        information = outlook.expected_information(None, self._pursuit.unasked_cells(self._state))
        information = information.astype(np.float32)
        information[answers.cells] = 0
        unaided = self._pursuit.reasoner.detect_without_prior(answers)
        insight = StepDiagnostics(information, chain_agreement(*outlook.chain_annobits()), unaided)
        return replace(step, belief=replace(step.belief, scenes=scenes), diagnostics=insight)

    def _absorb(self, answers: Answers, seconds: float) -> None:
        self._state, self._step = self._pursuit.apply_answers(
            self._state, answers, seconds, self._rng
        )
        self._outlook = None

    def _current_outlook(self) -> PosteriorDiagnostics | None:
        if self._step.belief and not self._outlook:
            self._outlook = self._pursuit.reasoner.diagnostics(
                self._state.posterior, self._step.belief
            )
        return self._outlook

    def _reasons(self, cells: Ints) -> QuestionRanking | None:
        belief = self._step.belief
        outlook = self._current_outlook()
        if not (belief and outlook):
            return None
        open_cells = self._pursuit.unasked_cells(self._state)
        others = np.setdiff1d(np.flatnonzero(open_cells), cells)
        by_entropy = self._pursuit.reasoner.rule is QuestionRule.ENTROPY
        firsts = [None, int(cells[0])] if len(cells) == 2 else [None] * len(cells)
        scores = np.array(
            [
                belief.entropies if by_entropy else outlook.expected_information(f, open_cells)
                for f in firsts
            ]
        )
        rivals = others[np.argsort(-scores[:, others], axis=1, kind="stable")[:, :RUNNER_UP_COUNT]]
        motives = [
            outlook.information_breakdown(c, f) for c, f in zip(cells.tolist(), firsts, strict=True)
        ]
        return QuestionRanking(
            by_entropy,
            scores[np.arange(len(cells)), cells],
            rivals,
            np.take_along_axis(scores, rivals, axis=1),
            None if by_entropy or motives[0] is None else np.array(motives),
        )


def chain_agreement(weights: Floats, annobits: Floats) -> float:
    """1 if every chain gives every annobit the same chance, and near 0 if no two share any."""
    pooled = np.tensordot(weights, annobits, 1)
    shared = weights @ np.minimum(annobits, pooled).sum(axis=(1, 2))
    return float(shared / pooled.sum()) if pooled.any() else 1.0
