"""Running every method on one labelled photo, from answers that are cached on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from epviewer.evaluation.measures import MatchResults, filter_scorable, match_by_measure
from epviewer.formats.results.detections_json import ImageEntry, build_image_entry
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.matching import MIN_OBJECT_SIDE
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.loop import Reasoner
from epviewer.pursuit.settings import PriorKind, PursuitMethod, PursuitSettings, Recipe
from epviewer.records.answers import Answerer, Answers
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import diff_detections
from epviewer.records.ground_truth import GroundTruth, LabelMap
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.records.steps import Step, collect_answers
from epviewer.util.errors import UserError

EQUAL_BUDGET_METHODS = (PursuitMethod.EP, PursuitMethod.RANDOM, PursuitMethod.TILING)
UNBUDGETED_METHODS = (PursuitMethod.ALL, PursuitMethod.CNN, PursuitMethod.PRIOR)
MAIN_RUN = "ep"  # as `detect` runs it
NO_PRIOR_RUN = "ep-unaided"  # the main run's answers, read as `cnn` reads them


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
    """Every run on one labelled photo, by the run's name."""

    photo_name: str
    example: GroundTruth
    runs: dict[str, list[StepMetrics]]
    result_entries: dict[str, ImageEntry]  # each run's result, as `detect` writes it
    answers: Answers  # those of `all` if that was run, and else the main run's
    disagreements: int  # detections that differ between `MAIN_RUN` and `NO_PRIOR_RUN`


def plan_runs(
    recipe: Recipe, budget: int | None, seed: int, prior: PriorKind | None = None
) -> dict[str, PursuitSettings]:
    """The runs that an evaluation compares, by name. The main run comes first.

    Only boxes are scored, so no run has a segmenter.
    """
    budget = budget or recipe.spec.evaluation_budget
    main_settings = PursuitSettings(seed=seed, prior=prior, boxes_only=True)
    plan = {MAIN_RUN: main_settings}
    for method in EQUAL_BUDGET_METHODS:
        plan[f"{method}-{budget}"] = replace(main_settings, method=method, questions=budget)
    for method in UNBUDGETED_METHODS:
        plan[str(method)] = replace(main_settings, method=method)
    return plan


def examples_to_score(
    source: Path, photos: Sequence[LabelledPhoto], labels: Sequence[Label], priors: PriorParameters
) -> list[GroundTruth]:
    """The photos' ground truth in the model's categories, without those that cannot be scored.

    If none is left, it is a `UserError` that names `source`.
    """
    label_map = LabelMap(priors.categories, priors.table_labels, labels)
    ground_truths = filter_scorable([label_map.ground_truth(photo) for photo in photos])
    if not ground_truths:
        any_category = " or ".join(priors.category_names)
        raise UserError(
            f"{source}: nothing to score: that needs a {any_category} of at least "
            f"{MIN_OBJECT_SIDE:.1%} of its photo's longer side, in a photo where its label is "
            "complete"
        )
    return ground_truths


class _TimedAnswerer:
    """Cached answers come at once, so this counts the seconds that they first took to make."""

    def __init__(self, answerer: Answerer, network_seconds: Callable[[Ints], float]) -> None:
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


def run_trial(
    detector: RecipeDetector,
    photo_name: str,
    ground_truth: GroundTruth,
    plan: dict[str, PursuitSettings],
    cache: Path,
    on_step: Callable[[], None],
) -> PhotoTrial:
    """Make every run of the `plan` on one photo, and match each step's detections to the labels.

    The networks' outputs are cached under `cache`. `on_step` is called after every step.
    """
    runs = _make_runs(detector, ground_truth, plan, cache, on_step)
    metrics = {run: _measure_steps(ground_truth, steps) for run, steps in runs.items()}
    result_entries = {
        run: build_image_entry(photo_name, ground_truth.frame, steps, metrics[run][-1].seconds)
        for run, steps in runs.items()
    }
    differences = diff_detections(
        runs[NO_PRIOR_RUN][-1].detections, runs[MAIN_RUN][-1].detections, SCORE_THRESHOLD
    )
    return PhotoTrial(
        photo_name=photo_name,
        example=ground_truth,
        runs=metrics,
        result_entries=result_entries,
        answers=collect_answers(runs.get(PursuitMethod.ALL, runs[MAIN_RUN])),
        disagreements=len(differences),
    )


def _make_runs(
    detector: RecipeDetector,
    ground_truth: GroundTruth,
    plan: dict[str, PursuitSettings],
    cache: Path,
    on_step: Callable[[], None],
) -> dict[str, list[Step]]:
    photo_cache = photo_cache_path(cache, ground_truth.path)
    photo = read_photo(ground_truth.path)
    create_answerer, network_seconds = detector.cached_answerers(photo, photo_cache)
    runs: dict[str, list[Step]] = {}
    for run, settings in plan.items():
        if MAIN_RUN in runs:
            main_question_count = runs[MAIN_RUN][-1].question_count
            if settings == replace(plan[MAIN_RUN], questions=main_question_count):
                runs[run] = runs[MAIN_RUN]  # it would take just the same steps
                continue
        answerer = _TimedAnswerer(create_answerer(), network_seconds)
        pursuit = detector.create_pursuit(answerer, ground_truth.frame, settings)
        steps = []
        for step in pursuit.steps():
            steps.append(replace(step, network_seconds=answerer.take_seconds()))
            on_step()
        runs[run] = steps
        if run == MAIN_RUN:
            runs[NO_PRIOR_RUN] = _without_prior(steps, pursuit.reasoner)
    return runs


def _without_prior(steps: Sequence[Step], reasoner: Reasoner[Any]) -> list[Step]:
    """The same steps, with what their answers alone show in place of the posterior."""
    bare_steps = []
    for step in steps:
        detections = reasoner.detect_without_prior(collect_answers(steps[: step.number + 1]))
        bare_steps.append(replace(step, detections=detections, belief=None, inference_seconds=0))
    return bare_steps


def _measure_steps(ground_truth: GroundTruth, steps: Sequence[Step]) -> list[StepMetrics]:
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
