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

from epviewer.cli.console import print_message
from epviewer.evaluation.tables import (
    MEAN_CATEGORY,
    PLOT_NAMES,
    TABLE_NAMES,
    ResultTables,
    build_result_tables,
)
from epviewer.evaluation.trials import (
    MAIN_RUN,
    NO_PRIOR_RUN,
    PhotoTrial,
    examples_to_score,
    plan_runs,
    run_trial,
)
from epviewer.formats.results.detections_json import write_detections
from epviewer.formats.results.tables import RESULTS_FILE, write_tables
from epviewer.outputs.guard import OutputGuard
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import read_model_priors, read_model_recipe, resolve_model_folder
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PriorKind, PursuitSettings, Recipe
from epviewer.records.ground_truth import GroundTruth, filter_readable
from epviewer.services.datasets import read_dataset
from epviewer.services.scoring import select_photos_to_score
from epviewer.util.errors import cause
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count

EVALUATION_OUTPUT_KIND = "evaluation"
DETECTIONS_FOLDER = "found"  # the folder of each run's detections


@dataclass(frozen=True)
class EvaluateRequest:
    source: Path
    out: Path
    images: Path | None
    recipe: Recipe
    model: Path | None
    questions: int | None
    seed: int
    device: str
    prior: PriorKind | None
    split: str | None
    force: bool


def run_evaluate(request: EvaluateRequest, report: ProgressCallback) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    source = request.source
    out = request.out
    model = resolve_model_folder(request.model, request.recipe)
    plan = plan_runs(read_model_recipe(model), request.questions, request.seed, request.prior)
    outputs = _outputs(out, [*plan, NO_PRIOR_RUN])
    OutputGuard(EVALUATION_OUTPUT_KIND, request.force, [source]).check(
        *outputs
    )  # before the photos are read
    dataset = read_dataset(source, request.images, report)
    guard = OutputGuard(EVALUATION_OUTPUT_KIND, request.force, [source, *dataset.hashes])
    guard.check(*outputs)

    for problem in dataset.problems:
        print_message(problem)
    chosen = select_photos_to_score(dataset, model, request.split)
    for note in chosen.notes:
        print_message(f"{source}: {note}")
    photos, unreadable = filter_readable(chosen.photos, report)
    for problem in chosen.problems + unreadable:
        print_message(problem)
    priors = read_model_priors(model)
    examples = examples_to_score(source, photos, dataset.labels, priors)
    if left_out := len(photos) - len(examples):
        print_message(
            f"{source}: {format_count(left_out, 'photo')} left out, since no label is complete there"
        )

    detector = load_detector(request.model, request.recipe, request.device, report)
    trials = _run_trials(detector, examples, plan, out / "cache", report)
    report("Writing the tables and plots", 0, 0)
    info = {
        "epviewer": version("epviewer"),
        "recipe": detector.recipe,
        "model": detector.model_hash,
    }
    tables = build_result_tables(trials, priors.category_names, np.random.default_rng(request.seed))
    with TemporaryDirectory() as temporary:
        drafts = Path(temporary)
        for run in trials[0].result_entries:
            entries = [trial.result_entries[run] for trial in trials]
            settings = plan.get(run, plan[MAIN_RUN]).to_resolved_dict(detector.recipe)
            write_detections(
                drafts / DETECTIONS_FOLDER / f"{run}.json",
                priors.category_names,
                entries,
                info | settings,
            )
        splits = sorted({photo.split for photo in photos} - {""})
        facts = {"seed": request.seed, "photos": len(trials), "splits": splits}
        write_tables(drafts, tables, info | facts)
        drawn = _draw(drafts, tables)
        _move_in(drafts, out, outputs, guard)
    _print_summary(tables)
    for note in guard.notes:
        print_message(note)
    print_message(f"wrote the results for {format_count(len(trials), 'photo')} to {out}")
    return drawn and not (dataset.problems or chosen.problems or unreadable)


def _outputs(out: Path, runs: Sequence[str]) -> list[Path]:
    return [
        out / RESULTS_FILE,
        *(out / f"{name}.csv" for name in TABLE_NAMES),
        *(out / f"{name}.png" for name in PLOT_NAMES),
        *(out / DETECTIONS_FOLDER / f"{run}.json" for run in runs),
    ]


def _run_trials(
    detector: RecipeDetector,
    examples: Sequence[GroundTruth],
    plan: dict[str, PursuitSettings],
    cache: Path,
    report: ProgressCallback,
) -> list[PhotoTrial]:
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
    stale = {*guard.unchanged_outputs(out), *guard.unchanged_outputs(out / DETECTIONS_FOLDER)}
    for path in outputs:
        if (made := drafts / path.relative_to(out)).exists():
            with guard.writing(path) as draft:
                shutil.copyfile(made, draft)
            stale.discard(path)
    guard.remove_stale(*stale)


def _draw(out: Path, tables: ResultTables) -> bool:
    try:
        from epviewer.ui.figures.offscreen import save_charts
    except ImportError as error:
        print_message(f"cannot draw the plots without Qt's system libraries: {cause(error)}")
        return False
    save_charts(out, tables)
    return True


def _print_summary(tables: ResultTables) -> None:
    means = {
        (r["run"], r["measure"]): r for r in tables["summary"] if r["category"] == MEAN_CATEGORY
    }
    print(f"{'run':12} {'questions':>9} {'seconds':>8}  {'cell AP (95%)':22} box AP50 (95%)")
    for run in dict.fromkeys(run for run, _ in means):
        cell = means[run, "cell"]
        box = means[run, "box"]
        ranges = (f"{row['ap']:.3f} ({row['low']:.3f} to {row['high']:.3f})" for row in (cell, box))
        print(f"{run:12} {box['questions']:9.1f} {box['seconds']:8.2f} ", *ranges)
