"""Running every method on one labelled photo, from answers that are kept on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.evaluation.measures import Outcomes, outcomes, scorable
from epviewer.formats.found import Entry, found_entry
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.matching import SMALLEST
from epviewer.networks.caches import photo_cache
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.settings import Method, Prior, Recipe, Settings
from epviewer.scene.answers import Answerer, Answers
from epviewer.scene.detections import THRESHOLD
from epviewer.scene.differences import differences
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example, LabelMap
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.photo import read_photo
from epviewer.scene.steps import Step, answers_in

BUDGETS = {Recipe.DEFAULT: 16, Recipe.DISSERTATION: 60}
COMPARED = Method.EP, Method.RANDOM, Method.TILING  # at an equal budget
MAIN = "ep"  # as `detect` runs it
UNAIDED = "ep-unaided"  # its answers, read as `cnn` reads them


@dataclass(frozen=True, eq=False)
class Moment:
    """Where a run stood after a step."""

    questions: int
    seconds: float
    outcomes: dict[str, Outcomes]  # by measure
    levels: Ints  # of this step's questions
    gains: Floats | None
    entropies: tuple[float, float, float] | None  # before the step: chosen, greatest and mean


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    example: Example
    runs: dict[str, list[Moment]]
    entries: dict[str, Entry]  # each run's result, as `detect` writes it
    answers: Answers  # those of `all`, if that was run
    disagreements: int  # between the main run and its answers read unaided


def planned_runs(
    recipe: Recipe, budget: int | None, seed: int, prior: Prior | None = None
) -> dict[str, Settings]:
    budget = budget or BUDGETS[recipe]
    plan = (
        {MAIN: Settings(seed=seed)}
        | {f"{method}-{budget}": Settings(method, budget, seed) for method in COMPARED}
        | {str(m): Settings(m, seed=seed) for m in (Method.ALL, Method.CNN, Method.PRIOR)}
    )
    return {run: replace(settings, prior=prior) for run, settings in plan.items()}


def examples_to_score(
    source: Path, photos: Sequence[LabelledPhoto], labels: Sequence[Label], priors: PriorParameters
) -> list[Example]:
    """Without the photos in which no label is complete."""
    label_map = LabelMap(priors.categories, priors.table_labels, labels)
    if examples := scorable([label_map.example(photo) for photo in photos]):
        return examples
    raise UserError(
        f"{source}: nothing to score: that needs a {' or '.join(priors.names)} of at least "
        f"{SMALLEST:.1%} of its photo's longer side, in a photo where its label is complete"
    )


class _Metered:
    """Stored answers come at once, so this keeps count of what they cost when they were made."""

    def __init__(self, answerer: Answerer, cost: Callable[[Ints], float]) -> None:
        self._answerer, self._cost = answerer, cost
        self._asked = np.zeros(annocells.CELL_COUNT, bool)
        self.unpaid = 0.0

    @property
    def patches(self) -> int:
        return int(self._asked.sum())

    def ask(self, cells: Ints) -> Answers:
        self.unpaid += self._cost(cells[~self._asked[cells]])
        self._asked[cells] = True
        started, answers = perf_counter(), self._answerer.ask(cells)
        self.unpaid += perf_counter() - started
        return answers


def run_trial(
    detector: Detector,
    name: str,
    example: Example,
    plan: dict[str, Settings],
    cache: Path,
    tick: Callable[[], None],
) -> Trial:
    """`tick` is called after every step."""
    own = photo_cache(cache, example.path)
    new_answerer, cost = detector.cached(read_photo(example.path), own)
    runs: dict[str, list[Step]] = {}
    for run, settings in plan.items():
        if runs and settings == replace(plan[MAIN], questions=runs[MAIN][-1].questions):
            runs[run] = runs[MAIN]  # which asked just as many
            continue
        answerer = _Metered(new_answerer(), cost)
        pursuit, runs[run] = detector.pursuit(answerer, example.frame, settings), []
        for step in pursuit.steps():
            runs[run].append(replace(step, network_seconds=answerer.unpaid))
            answerer.unpaid = 0
            tick()
        if run == MAIN:
            runs[UNAIDED] = [
                replace(
                    step,
                    detections=pursuit.reasoner.unaided(answers_in(runs[run][: step.number + 1])),
                    belief=None,
                    inference_seconds=0,
                )
                for step in runs[run]
            ]
    moments = {run: _moments(example, steps) for run, steps in runs.items()}
    entries = {
        run: found_entry(name, example.frame, steps, moments[run][-1].seconds)
        for run, steps in runs.items()
    }
    answers = answers_in(runs.get(Method.ALL, runs[MAIN]))
    changes = differences(runs[UNAIDED][-1].detections, runs[MAIN][-1].detections, THRESHOLD)
    return Trial(name, example, moments, entries, answers, len(changes))


def _moments(example: Example, steps: Sequence[Step]) -> list[Moment]:
    moments, seconds, askable = [], 0.0, annocells.askable(example.frame)
    for step in steps:
        seconds += step.network_seconds + step.inference_seconds
        cells, entropies = step.answers.cells, None
        if step.number and (before := steps[step.number - 1].belief):
            bits = before.entropies
            entropies = float(bits[cells].mean()), float(bits.max()), float(bits[askable].mean())
        judged = outcomes(example, step.detections)
        levels = annocells.LEVELS[cells]
        moments.append(Moment(step.questions, seconds, judged, levels, step.gains, entropies))
    return moments
