"""Running every method on one labelled photo, from answers that are kept on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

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
from epviewer.pursuit.settings import PriorKind, PursuitMethod, PursuitSettings, Recipe
from epviewer.records.answers import Answerer, Answers
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import diff_detections
from epviewer.records.ground_truth import GroundTruth, LabelMap
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.records.steps import Step, collect_answers
from epviewer.util.errors import UserError

DEFAULT_BUDGETS = {Recipe.DEFAULT: 16, Recipe.DISSERTATION: 60}
EQUAL_BUDGET_METHODS = (
    PursuitMethod.EP,
    PursuitMethod.RANDOM,
    PursuitMethod.TILING,
)  # at an equal budget
MAIN_RUN = "ep"  # as `detect` runs it
NO_PRIOR_RUN = "ep-unaided"  # its answers, read as `cnn` reads them


@dataclass(frozen=True, eq=False)
class StepMetrics:
    """Where a run stood after a step."""

    question_count: int
    seconds: float
    matches: dict[str, MatchResults]  # by measure
    levels: Ints  # of this step's questions
    gains: Floats | None
    entropies: tuple[float, float, float] | None  # before the step: chosen, greatest and mean


@dataclass(frozen=True, eq=False)
class PhotoTrial:
    photo_name: str
    example: GroundTruth
    runs: dict[str, list[StepMetrics]]
    result_entries: dict[str, ImageEntry]  # each run's result, as `detect` writes it
    answers: Answers  # those of `all`, if that was run
    disagreements: int  # between the main run and its answers read unaided


def plan_runs(
    recipe: Recipe, budget: int | None, seed: int, prior: PriorKind | None = None
) -> dict[str, PursuitSettings]:
    budget = budget or DEFAULT_BUDGETS[recipe]
    plan = (
        {MAIN_RUN: PursuitSettings(seed=seed)}
        | {
            f"{method}-{budget}": PursuitSettings(method, budget, seed)
            for method in EQUAL_BUDGET_METHODS
        }
        | {
            str(m): PursuitSettings(m, seed=seed)
            for m in (PursuitMethod.ALL, PursuitMethod.CNN, PursuitMethod.PRIOR)
        }
    )
    return {run: replace(settings, prior=prior) for run, settings in plan.items()}


def examples_to_score(
    source: Path, photos: Sequence[LabelledPhoto], labels: Sequence[Label], priors: PriorParameters
) -> list[GroundTruth]:
    """Without the photos in which no label is complete."""
    label_map = LabelMap(priors.categories, priors.table_labels, labels)
    if examples := filter_scorable([label_map.ground_truth(photo) for photo in photos]):
        return examples
    raise UserError(
        f"{source}: nothing to score: that needs a {' or '.join(priors.category_names)} of at least "
        f"{MIN_OBJECT_SIDE:.1%} of its photo's longer side, in a photo where its label is complete"
    )


class _Metered:
    """Stored answers come at once, so this keeps count of what they cost when they were made."""

    def __init__(self, answerer: Answerer, cost: Callable[[Ints], float]) -> None:
        self._answerer = answerer
        self._cost = cost
        self._asked = np.zeros(annocells.CELL_COUNT, bool)
        self.unpaid = 0.0

    @property
    def patch_count(self) -> int:
        return int(self._asked.sum())

    def ask(self, cells: Ints) -> Answers:
        self.unpaid += self._cost(cells[~self._asked[cells]])
        self._asked[cells] = True
        started = perf_counter()
        answers = self._answerer.ask(cells)
        self.unpaid += perf_counter() - started
        return answers


def run_trial(
    detector: RecipeDetector,
    name: str,
    example: GroundTruth,
    plan: dict[str, PursuitSettings],
    cache: Path,
    tick: Callable[[], None],
) -> PhotoTrial:
    """`tick` is called after every step."""
    own = photo_cache_path(cache, example.path)
    new_answerer, cost = detector.cached_answerers(read_photo(example.path), own)
    runs: dict[str, list[Step]] = {}
    for run, settings in plan.items():
        if runs and settings == replace(
            plan[MAIN_RUN], questions=runs[MAIN_RUN][-1].question_count
        ):
            runs[run] = runs[MAIN_RUN]  # which asked just as many
            continue
        answerer = _Metered(new_answerer(), cost)
        pursuit = detector.create_pursuit(answerer, example.frame, settings)
        runs[run] = []
        for step in pursuit.steps():
            runs[run].append(replace(step, network_seconds=answerer.unpaid))
            answerer.unpaid = 0
            tick()
        if run == MAIN_RUN:
            runs[NO_PRIOR_RUN] = [
                replace(
                    step,
                    detections=pursuit.reasoner.detect_without_prior(
                        collect_answers(runs[run][: step.number + 1])
                    ),
                    belief=None,
                    inference_seconds=0,
                )
                for step in runs[run]
            ]
    moments = {run: _moments(example, steps) for run, steps in runs.items()}
    entries = {
        run: build_image_entry(name, example.frame, steps, moments[run][-1].seconds)
        for run, steps in runs.items()
    }
    answers = collect_answers(runs.get(PursuitMethod.ALL, runs[MAIN_RUN]))
    changes = diff_detections(
        runs[NO_PRIOR_RUN][-1].detections, runs[MAIN_RUN][-1].detections, SCORE_THRESHOLD
    )
    return PhotoTrial(name, example, moments, entries, answers, len(changes))


def _moments(example: GroundTruth, steps: Sequence[Step]) -> list[StepMetrics]:
    moments = []
    seconds = 0.0
    askable = annocells.overlaps_photo(example.frame)
    for step in steps:
        seconds += step.network_seconds + step.inference_seconds
        cells = step.answers.cells
        entropies = None
        if step.number and (before := steps[step.number - 1].belief):
            bits = before.entropies
            entropies = float(bits[cells].mean()), float(bits.max()), float(bits[askable].mean())
        judged = match_by_measure(example, step.detections)
        levels = annocells.LEVELS[cells]
        moments.append(
            StepMetrics(
                step.question_count, seconds, judged, levels, step.expected_information, entropies
            )
        )
    return moments
