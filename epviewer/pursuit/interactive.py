"""A pursuit that someone watches and may take part in.

Its steps carry more than `detect` needs. That is worked out with a random generator of its own, so
watching changes no result.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Floats, Ints
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings, QuestionRule
from epviewer.records.answers import Answerer, Answers, KnownObjects
from epviewer.records.detections import Detections
from epviewer.records.steps import QuestionRanking, Step, StepDiagnostics
from epviewer.records.table import KnownTable

if TYPE_CHECKING:
    from epviewer.pursuit.loop import PosteriorDiagnostics, PursuitState
RUNNER_UP_COUNT = 3
# A `QuestionRanking` is by one of these. Under any other rule it would give a false reason.
RANKED_RULES = (QuestionRule.ENTROPY, QuestionRule.INFORMATION)


@dataclass(frozen=True, eq=False)
class Intervention:
    """The user's part in a step. By default there is none."""

    cell: int | None = None  # the one question to ask
    policy_cells: Ints | None = None  # or those that a policy of the user's own has chosen
    policy_name: str | None = None
    retaken_step: Step | None = None  # or a step to take again, with its questions and answers
    given: Mapping[int, KnownObjects] = field(default_factory=dict)  # answers, by annocell
    oracle: KnownObjects | None = None  # answers every other question, in the networks' place


class PhotoContext:
    """One photo and one detector. The runs that are made from it share the networks' work."""

    def __init__(
        self,
        detector: RecipeDetector,
        photo: Photo,
        create_answerer: Callable[[], Answerer] | None = None,
    ) -> None:
        self.detector = detector
        self.frame = photo.frame
        self.create_answerer = create_answerer or detector.answerer_factory(photo)


class InteractivePursuit:
    """Drives a `Pursuit` step by step, and adds the diagnostics that the window shows."""

    def __init__(
        self, photo_context: PhotoContext, settings: PursuitSettings, known: KnownTable | None
    ) -> None:
        self._detector = photo_context.detector
        self._frame = photo_context.frame
        self._seed = settings.seed
        self._pursuit = self._detector.create_pursuit(
            photo_context.create_answerer(), self._frame, settings, known
        )
        self._rng = np.random.default_rng(settings.seed)
        self._state: PursuitState[Any]
        self._state, self._step = self._pursuit.start(self._rng)
        self._cached_diagnostics: PosteriorDiagnostics | None = None
        self._reused_patch_count = 0  # patches whose answers came from an earlier run

    def steps(self) -> Iterator[Step]:
        """The latest step and all that follow it, with no intervention."""
        yield self.latest_step()
        while not self._step.is_last:
            yield self.advance(Intervention())

    def replay(self, step: Step) -> None:
        """Take a step of an earlier run again. The same seed leads to the same posterior.

        On another machine it is only nearly the same, so the identities are taken from the record.
        """
        tracker = self._state.tracker.remember(step.detections)
        self._reused_patch_count += len(step.answers.cells)
        self._apply_answers(step.answers, network_seconds=0)
        self._state = replace(self._state, tracker=tracker)

    def advance(self, intervention: Intervention) -> Step:
        """Take the next step, with whatever questions or answers the user puts in."""
        if intervention.retaken_step:
            return self._retake(intervention.retaken_step, intervention)
        cells, _ = self._state.next_choice
        if intervention.cell is not None:
            cells = np.array([intervention.cell])
        elif intervention.policy_cells is not None:
            cells = intervention.policy_cells
        started = perf_counter()
        answers = self._pursuit.answerer.ask(cells)
        network_seconds = perf_counter() - started

        ranking = self._rank_questions(cells)
        self._apply_answers(self._override_answers(answers, intervention), network_seconds)
        step = replace(
            self.latest_step(), ranking=ranking, is_user_chosen=intervention.cell is not None
        )
        if intervention.policy_cells is None:
            return step
        return replace(step, policy_name=intervention.policy_name, expected_information=None)

    def _retake(self, step: Step, intervention: Intervention) -> Step:
        """Take a step with other answers. Its questions were asked for the reasons on record."""
        self._reused_patch_count += len(step.answers.cells)
        self._apply_answers(self._override_answers(step.answers, intervention), network_seconds=0)
        return replace(
            self.latest_step(),
            expected_information=step.expected_information,
            ranking=step.ranking,
            is_user_chosen=step.is_user_chosen,
            policy_name=step.policy_name,
        )

    def latest_step(self) -> Step:
        """The latest step's record, with its diagnostics and a scene from every chain."""
        step = replace(
            self._step,
            detections=self._step.detections.pack_support(),
            patch_count=self._step.patch_count + self._reused_patch_count,
            patch_inputs=self._detector.patch_inputs(self._frame, self._step.answers.cells),
        )
        diagnostics = self._diagnostics()
        if not (step.belief and diagnostics):
            return step

        answers = self._state.answers
        scenes = diagnostics.sample_scenes(np.random.default_rng([self._seed, step.number]))
        unasked = self._pursuit.unasked_cells(self._state)
        information = diagnostics.expected_information(None, unasked).astype(np.float32)
        information[answers.cells] = 0
        chain_weights, chain_annobits = diagnostics.chain_annobits()
        step_diagnostics = StepDiagnostics(
            information=information,
            chain_agreement=chain_agreement(chain_weights, chain_annobits),
            context_free_detections=self._pursuit.reasoner.detect_without_prior(answers),
            lost_objects=self._lost_objects(diagnostics),
        )
        belief = replace(step.belief, scenes=scenes)
        return replace(step, belief=belief, diagnostics=step_diagnostics)

    def _lost_objects(self, diagnostics: "PosteriorDiagnostics") -> Detections | None:
        """Those earlier detections that the posterior still weighs, but too lightly to list."""
        ruled_out = diagnostics.ruled_out_detections()
        if ruled_out is None:
            return None
        identities = self._state.tracker.only_vanished().recognise(ruled_out)
        lost = replace(ruled_out, identities=identities).select(identities >= 0)
        return lost.pack_support() if len(lost.scores) else None

    def _override_answers(self, answers: Answers, intervention: Intervention) -> Answers:
        """Put the user's or the oracle's answers in place of the networks'."""
        rows = []
        for row, cell in enumerate(answers.cells.tolist()):
            answer = answers.select_row(row)
            objects = intervention.given.get(cell)
            if objects is None and not answers.is_certain[row]:
                objects = intervention.oracle
            # Nobody has said what a crowd contains, so there the networks' answer stands.
            if objects and not boxes.covered_share(objects.crowds, annocells.BOXES[cell]).any():
                answer = self._pursuit.reasoner.override_answer(answer, objects)
            rows.append(answer)
        return reduce(Answers.concatenate, rows)

    def _apply_answers(self, answers: Answers, network_seconds: float) -> None:
        self._state, self._step = self._pursuit.apply_answers(
            self._state, answers, network_seconds, self._rng
        )
        self._cached_diagnostics = None

    def _diagnostics(self) -> "PosteriorDiagnostics | None":
        """Of the current posterior. None for a method with no scene model."""
        if self._step.belief and not self._cached_diagnostics:
            self._cached_diagnostics = self._pursuit.reasoner.diagnostics(
                self._state.posterior, self._step.belief
            )
        return self._cached_diagnostics

    def _rank_questions(self, cells: Ints) -> QuestionRanking | None:
        """How the annocells that are about to be applied stand against the other unasked ones."""
        belief = self._step.belief
        diagnostics = self._diagnostics()
        rule = self._pursuit.reasoner.rule
        if not (belief and diagnostics) or rule not in RANKED_RULES:
            return None

        # The second of a pair is worth what it adds to the first. Any other is judged alone.
        first_cells: list[int | None] = [None] * len(cells)
        if len(cells) == 2:
            first_cells[1] = int(cells[0])

        unasked = self._pursuit.unasked_cells(self._state)
        breakdown = None
        if rule is QuestionRule.ENTROPY:
            scores = np.array([belief.entropies] * len(cells))
        else:
            scores = np.array(
                [diagnostics.expected_information(first, unasked) for first in first_cells]
            )
            breakdowns = [
                diagnostics.information_breakdown(cell, first)
                for cell, first in zip(cells.tolist(), first_cells, strict=True)
            ]
            if breakdowns[0] is not None:
                breakdown = np.array(breakdowns)

        other_cells = np.setdiff1d(np.flatnonzero(unasked), cells)
        best_first = np.argsort(-scores[:, other_cells], axis=1, kind="stable")
        runners_up = other_cells[best_first[:, :RUNNER_UP_COUNT]]
        return QuestionRanking(
            is_by_entropy=rule is QuestionRule.ENTROPY,
            scores=scores[np.arange(len(cells)), cells],
            runners_up=runners_up,
            runner_up_scores=np.take_along_axis(scores, runners_up, axis=1),
            information_breakdown=breakdown,
        )


def chain_agreement(weights: Floats, annobits: Floats) -> float:
    """How far the chains agree: 1 if on every annobit's probability, and near 0 if on none.

    `weights` has shape (chains,), and `annobits` (chains, cells, categories).
    """
    pooled = np.tensordot(weights, annobits, 1)
    shared = weights @ np.minimum(annobits, pooled).sum(axis=(1, 2))
    return float(shared / pooled.sum()) if pooled.any() else 1.0
