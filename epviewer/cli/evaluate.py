"""`epviewer evaluate`: labelled photos in, tables and plots out."""

import os
import re
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from epviewer.cli.console import say
from epviewer.evaluation.tables import MEAN, PLOTS, TABLES, Tables, tables_of
from epviewer.evaluation.trials import (
    COMPARED,
    MAIN,
    Trial,
    examples_to_score,
    planned_runs,
    run_trial,
)
from epviewer.formats.found import write_found
from epviewer.formats.tables import RESULTS, write_tables
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Prior, Recipe
from epviewer.scene.errors import UserError, cause
from epviewer.scene.examples import readable
from epviewer.scene.files import replacing
from epviewer.scene.progress import Report
from epviewer.scene.words import counted
from epviewer.workspace.material import read_material

MARKER = ".epviewer-evaluation"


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


def evaluate(request: Request, report: Report) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    source, out = request.source, request.out
    _check_folder(out, source)
    found = read_material(source, request.images, report)
    labels, photos, problems = found.labels, found.photos, found.problems
    photos, unusable = readable(photos, report)
    for problem in problems + unusable:
        say(problem)
    detector = load_detector(request.model, request.recipe, request.device, report)
    priors = detector.priors
    examples = examples_to_score(source, photos, labels, priors)
    if left_out := len(photos) - len(examples):
        say(f"{source}: {counted(left_out, 'photo')} left out, since no label is complete there")

    with replacing(out / MARKER) as draft:
        draft.write_text("epviewer evaluate may replace the results in this folder.\n", "utf-8")
    plan = planned_runs(detector.recipe, request.questions, request.seed, request.prior)
    paths = [os.path.abspath(example.path) for example in examples]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath([Path(path).parent for path in paths])
    trials: list[Trial] = []
    for done, (path, example) in enumerate(zip(paths, examples, strict=True)):
        name = Path(path).relative_to(root).as_posix()
        tick = partial(report, "Evaluating", done, len(examples))
        trials.append(run_trial(detector, name, example, plan, out / "cache", tick))

    report("Writing the tables and plots", 0, 0)
    info = {"epviewer": version("epviewer"), "recipe": detector.recipe, "model": detector.identity}
    for earlier in (out / "found").glob("*.json"):
        if re.fullmatch(rf"({'|'.join(COMPARED)})-\d+", earlier.stem):  # maybe of another budget
            earlier.unlink()
    for run in trials[0].entries:
        entries, settings = [trial.entries[run] for trial in trials], plan.get(run, plan[MAIN])
        write_found(
            out / "found" / f"{run}.json",
            priors.names,
            entries,
            info | settings.spelt_out(detector.recipe),
        )
    tables = tables_of(trials, priors.names, np.random.default_rng(request.seed))
    write_tables(out, tables, info | {"seed": request.seed, "photos": len(trials)})
    drawn = _draw(out, tables)
    _print_summary(tables)
    say(f"wrote the results for {counted(len(trials), 'photo')} to {out}")
    return drawn and not problems and not unusable


def _check_folder(out: Path, source: Path) -> None:
    """Nothing is replaced but an earlier evaluation's results."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out}: --out needs a folder")
    names = RESULTS, "found", *(f"{n}.csv" for n in TABLES), *(f"{n}.png" for n in PLOTS)
    for path in (out / name for name in names if (out / name).exists()):
        if not (out / MARKER).exists() or source.resolve().is_relative_to(path.resolve()):
            raise UserError(f"{path}: the results would replace this; give another --out")


def _draw(out: Path, tables: Tables) -> bool:
    try:
        from epviewer.ui.figures import save_charts
    except ImportError as error:
        say(f"{out}: cannot draw without Qt's system libraries: {cause(error)}")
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
