"""`epviewer evaluate`: labelled photos in, tables and plots out."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from epviewer.cli.console import say
from epviewer.evaluation.tables import MEAN, PLOTS, TABLES, Tables, tables_of
from epviewer.evaluation.trials import (
    MAIN,
    UNAIDED,
    Trial,
    examples_to_score,
    planned_runs,
    run_trial,
)
from epviewer.formats.found import write_found
from epviewer.formats.tables import RESULTS, write_tables
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.folder import model_folder, priors_of, recipe_of
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Prior, Recipe, Settings
from epviewer.scene.errors import cause
from epviewer.scene.examples import Example, readable
from epviewer.scene.overwriting import OutputGuard
from epviewer.scene.progress import Report
from epviewer.scene.words import counted
from epviewer.workspace.material import read_material
from epviewer.workspace.scoring import photos_to_score

KIND = "evaluation"
FOUND = "found"  # the folder of each run's detections


@dataclass(frozen=True)
class Request:
    source: Path
    out: Path
    images: Path | None
    recipe: Recipe
    model: Path | None
    questions: int | None
    seed: int
    device: str
    prior: Prior | None
    split: str | None
    force: bool


def evaluate(request: Request, report: Report) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    source, out = request.source, request.out
    model = model_folder(request.model, request.recipe)
    plan = planned_runs(recipe_of(model), request.questions, request.seed, request.prior)
    outputs = _outputs(out, [*plan, UNAIDED])
    OutputGuard(KIND, request.force, [source]).check(*outputs)  # before the photos are read
    dataset = read_material(source, request.images, report)
    guard = OutputGuard(KIND, request.force, [source, *dataset.hashes])
    guard.check(*outputs)

    for problem in dataset.problems:
        say(problem)
    chosen = photos_to_score(dataset, model, request.split)
    for note in chosen.notes:
        say(f"{source}: {note}")
    photos, unreadable = readable(chosen.photos, report)
    for problem in chosen.problems + unreadable:
        say(problem)
    priors = priors_of(model)
    examples = examples_to_score(source, photos, dataset.labels, priors)
    if left_out := len(photos) - len(examples):
        say(f"{source}: {counted(left_out, 'photo')} left out, since no label is complete there")

    detector = load_detector(request.model, request.recipe, request.device, report)
    trials = _run_trials(detector, examples, plan, out / "cache", report)
    report("Writing the tables and plots", 0, 0)
    info = {"epviewer": version("epviewer"), "recipe": detector.recipe, "model": detector.identity}
    tables = tables_of(trials, priors.names, np.random.default_rng(request.seed))
    with TemporaryDirectory() as temporary:
        drafts = Path(temporary)
        for run in trials[0].entries:
            entries = [trial.entries[run] for trial in trials]
            settings = plan.get(run, plan[MAIN]).spelt_out(detector.recipe)
            write_found(drafts / FOUND / f"{run}.json", priors.names, entries, info | settings)
        splits = sorted({photo.split for photo in photos} - {""})
        facts = {"seed": request.seed, "photos": len(trials), "splits": splits}
        write_tables(drafts, tables, info | facts)
        drawn = _draw(drafts, tables)
        _move_in(drafts, out, outputs, guard)
    _print_summary(tables)
    for note in guard.notes:
        say(note)
    say(f"wrote the results for {counted(len(trials), 'photo')} to {out}")
    return drawn and not (dataset.problems or chosen.problems or unreadable)


def _outputs(out: Path, runs: Sequence[str]) -> list[Path]:
    return [
        out / RESULTS,
        *(out / f"{name}.csv" for name in TABLES),
        *(out / f"{name}.png" for name in PLOTS),
        *(out / FOUND / f"{run}.json" for run in runs),
    ]


def _run_trials(
    detector: Detector,
    examples: Sequence[Example],
    plan: dict[str, Settings],
    cache: Path,
    report: Report,
) -> list[Trial]:
    paths = [os.path.abspath(example.path) for example in examples]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath([Path(path).parent for path in paths])
    trials = []
    for done, (path, example) in enumerate(zip(paths, examples, strict=True)):
        name = Path(path).relative_to(root).as_posix()
        tick = partial(report, "Evaluating", done, len(examples))
        trials.append(run_trial(detector, name, example, plan, cache, tick))
    return trials


def _move_in(drafts: Path, out: Path, outputs: Sequence[Path], guard: OutputGuard) -> None:
    """Earlier results that get no successor, such as another budget's, are removed."""
    stale = {*guard.own_files(out), *guard.own_files(out / FOUND)}
    for path in outputs:
        if (made := drafts / path.relative_to(out)).exists():
            with guard.writing(path) as draft:
                shutil.copyfile(made, draft)
            stale.discard(path)
    guard.remove_stale(*stale)


def _draw(out: Path, tables: Tables) -> bool:
    try:
        from epviewer.ui.figures import save_charts
    except ImportError as error:
        say(f"cannot draw the plots without Qt's system libraries: {cause(error)}")
        return False
    save_charts(out, tables)
    return True


def _print_summary(tables: Tables) -> None:
    means = {(r["run"], r["measure"]): r for r in tables["summary"] if r["category"] == MEAN}
    print(f"{'run':12} {'questions':>9} {'seconds':>8}  {'cell AP (95%)':22} box AP50 (95%)")
    for run in dict.fromkeys(run for run, _ in means):
        cell, box = means[run, "cell"], means[run, "box"]
        ranges = (f"{row['ap']:.3f} ({row['low']:.3f} to {row['high']:.3f})" for row in (cell, box))
        print(f"{run:12} {box['questions']:9.1f} {box['seconds']:8.2f} ", *ranges)
