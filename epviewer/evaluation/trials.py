"""Running every method on one labelled photo, from answers that are cached on disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.evaluation.measures import MatchResults, match_by_measure
from epviewer.evaluation.sources import MAIN_RUN, NO_PRIOR_RUN, SourceScores
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.own_policy import OwnPolicy, pursue_by_policy
from epviewer.pursuit.settings import PriorKind, PursuitMethod, PursuitSettings, Recipe
from epviewer.records.answers import Answerer, Answers
from epviewer.records.detections import Detections
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.steps import Step, collect_answers

EQUAL_BUDGET_METHODS = (PursuitMethod.EP, PursuitMethod.RANDOM, PursuitMethod.TILING)
UNBUDGETED_METHODS = (PursuitMethod.ALL, PursuitMethod.CNN, PursuitMethod.PRIOR)


@dataclass(frozen=True, eq=False)
class StepMetrics:
    """Where a run stood after a step."""

    question_count: int  # so far
    seconds: float  # so far
    matches: dict[str, MatchResults]  # by measure
    levels: Ints  # of this step's questions
    gains: Floats | None  # the bits expected of each
    # Bits, before the step: the chosen annocells' mean, the greatest, and the mean of all.
    entropies: tuple[float, float, float] | None


@dataclass(frozen=True, eq=False)
class PhotoTrial:
    """How every source did on one labelled photo, by the source's name."""

    photo_name: str
    ground_truth: GroundTruth
    scores: dict[str, SourceScores]
    runs: dict[str, list[StepMetrics]]  # of the sources that take steps
    answers: Answers  # those of `all` if that was run, and else the main run's
    disagreements: int  # detections that differ between `MAIN_RUN` and `NO_PRIOR_RUN`


def plan_runs(
    recipe: Recipe, budget: int | None, seed: int, prior: PriorKind | None = None
) -> dict[str, PursuitSettings]:
    """The runs that an evaluation compares, by name. The main run comes first.

    None has the segmenter: an evaluation adds a run with it where there are outlines to score.
    """
    budget = budget or recipe.spec.evaluation_budget
    main_settings = PursuitSettings(seed=seed, prior=prior, boxes_only=True)
    plan = {MAIN_RUN: main_settings}
    for method in EQUAL_BUDGET_METHODS:
        plan[f"{method}-{budget}"] = replace(main_settings, method=method, questions=budget)
    for method in UNBUDGETED_METHODS:
        plan[str(method)] = replace(main_settings, method=method)
    return plan


class _TimedAnswerer:
    """Cached answers come at once, so this counts the seconds that they first took to make."""

    def __init__(self, answerer: Answerer, network_seconds: Callable[[Ints], float]) -> None:
        self.evidence = getattr(answerer, "evidence", None)  # the photo's lines and masks
        self._answerer = answerer
        self._network_seconds = network_seconds
        self._is_asked = np.zeros(annocells.CELL_COUNT, bool)
        self._seconds = 0.0

    @property
    def patch_count(self) -> int:
        return int(self._is_asked.sum())

    def ask(self, cells: Ints) -> Answers:
        self._seconds += self._network_seconds(cells[~self._is_asked[cells]])
        self._is_asked[cells] = True
        started = perf_counter()
        answers = self._answerer.ask(cells)
        self._seconds += perf_counter() - started
        return answers

    def take_seconds(self) -> float:
        """The seconds since this was last called."""
        seconds = self._seconds
        self._seconds = 0.0
        return seconds


def make_runs(
    detector: RecipeDetector,
    photo: Photo,
    plan: Mapping[str, PursuitSettings],
    policies: Mapping[str, OwnPolicy],
    photo_cache: Path,
    on_step: Callable[[], None],
) -> dict[str, list[Step]]:
    """The steps of every run of the `plan` on one photo, and those of `NO_PRIOR_RUN`.

    A run that has an entry in `policies` gets its questions from that. The networks' outputs are
    cached in the folder `photo_cache`. `on_step` is called after every step.
    """
    create_answerer, network_seconds = detector.cached_answerers(photo, photo_cache)
    runs: dict[str, list[Step]] = {}
    for run, settings in plan.items():
        if MAIN_RUN in runs and run not in policies:
            main_question_count = runs[MAIN_RUN][-1].question_count
            if settings == replace(plan[MAIN_RUN], questions=main_question_count):
                runs[run] = runs[MAIN_RUN]  # it would take just the same steps
                continue
        answerer = _TimedAnswerer(create_answerer(), network_seconds)
        if run in policies:
            new_steps = pursue_by_policy(detector, photo, answerer, settings, policies[run])
        else:
            pursuit = detector.create_pursuit(answerer, photo.frame, settings)
            new_steps = pursuit.steps()
        runs[run] = []
        for step in new_steps:
            seconds = answerer.take_seconds() + step.segmenter_seconds
            runs[run].append(replace(step, network_seconds=seconds))
            on_step()
        if run == MAIN_RUN:
            runs[NO_PRIOR_RUN] = _without_prior(runs[run], pursuit.reasoner.detect_without_prior)
    return runs


def _without_prior(steps: Sequence[Step], detect: Callable[[Answers], Detections]) -> list[Step]:
    """The same steps, with what their answers alone show in place of the posterior."""
    bare_steps = []
    for step in steps:
        detections = detect(collect_answers(steps[: step.number + 1]))
        bare_steps.append(replace(step, detections=detections, belief=None, inference_seconds=0))
    return bare_steps


def measure_steps(ground_truth: GroundTruth, steps: Sequence[Step]) -> list[StepMetrics]:
    """Where a run stood after each of its steps."""
    askable = annocells.overlaps_photo(ground_truth.frame)
    metrics = []
    seconds = 0.0
    previous_belief = None
    for step in steps:
        seconds += step.network_seconds + step.inference_seconds
        cells = step.answers.cells
        entropies = None
        if previous_belief:
            bits = previous_belief.entropies
            entropies = (float(bits[cells].mean()), float(bits.max()), float(bits[askable].mean()))
        metrics.append(
            StepMetrics(
                question_count=step.question_count,
                seconds=seconds,
                matches=match_by_measure(ground_truth, step.detections),
                levels=annocells.LEVELS[cells],
                gains=step.expected_information,
                entropies=entropies,
            )
        )
        previous_belief = step.belief
    return metrics
