"""`epviewer evaluate`: labelled photos in, tables and plots out."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from epviewer.cli.console import print_message
from epviewer.cli.result_info import describe_detector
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
from epviewer.priors.added_categories import add_categories
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import read_model_priors, read_model_recipe, resolve_model_folder
from epviewer.pursuit.model_networks import model_input_files
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PriorKind, PursuitSettings, Recipe
from epviewer.records.dataset import Dataset
from epviewer.records.ground_truth import GroundTruth, filter_readable
from epviewer.records.labels import LabelledPhoto
from epviewer.records.network_choice import DetectorOptions
from epviewer.services.datasets import read_dataset
from epviewer.services.scoring import select_photos_to_score
from epviewer.util.errors import cause
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count

EVALUATION_OUTPUT_KIND = "evaluation"
DETECTIONS_FOLDER = "found"  # the folder of each run's detections


@dataclass(frozen=True)
class EvaluateRequest:
    """The arguments of `epviewer evaluate`."""

    source: Path
    out: Path
    images: Path | None
    recipe: Recipe
    model: Path | None
    options: DetectorOptions
    questions: int | None
    seed: int
    device: str
    prior: PriorKind | None
    split: str | None
    force: bool


def run_evaluate(request: EvaluateRequest, on_progress: ProgressCallback) -> bool:
    """Score every method. Returns whether every photo and label could be used."""
    source = request.source
    out = request.out
    model = resolve_model_folder(request.model, request.recipe)
    recipe = read_model_recipe(model)
    recipe.check_options(request.options)
    priors = add_categories(read_model_priors(model), request.options.find)
    plan = plan_runs(recipe, request.questions, request.seed, request.prior)
    outputs = _output_paths(out, [*plan, NO_PRIOR_RUN])
    inputs = [source, *model_input_files(model, request.options.networks)]
    # Once before the photos are read, which is slow, and again when they are known.
    OutputGuard(EVALUATION_OUTPUT_KIND, request.force, inputs).check(*outputs)
    dataset = read_dataset(source, request.images, on_progress)
    guard = OutputGuard(EVALUATION_OUTPUT_KIND, request.force, [*inputs, *dataset.hashes])
    guard.check(*outputs)

    photos, used_everything = _usable_photos(dataset, model, request, on_progress)
    ground_truths = examples_to_score(source, photos, dataset.labels, priors)
    if left_out := len(photos) - len(ground_truths):
        count = format_count(left_out, "photo")
        print_message(f"{source}: {count} left out, since no label is complete there")

    detector = load_detector(
        request.model, request.recipe, request.device, on_progress, request.options
    )
    for note in detector.notes:
        print_message(note)
    trials = _run_trials(detector, ground_truths, plan, out / "cache", on_progress)
    on_progress("Writing the tables and plots", 0, 0)
    tables = build_result_tables(trials, priors.category_names, np.random.default_rng(request.seed))
    splits = sorted({photo.split for photo in photos} - {""})
    info = describe_detector(detector) | {
        "seed": request.seed,
        "photos": len(trials),
        "splits": splits,
    }
    with TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        _write_run_detections(scratch, detector, priors.category_names, trials, plan)
        write_tables(scratch, tables, info)
        drew_charts = _draw_charts(scratch, tables)
        _publish(scratch, out, outputs, guard)
    _print_summary(tables)
    for note in guard.notes:
        print_message(note)
    print_message(f"wrote the results for {format_count(len(trials), 'photo')} to {out}")
    return drew_charts and used_everything


def _usable_photos(
    dataset: Dataset, model: Path, request: EvaluateRequest, on_progress: ProgressCallback
) -> tuple[list[LabelledPhoto], bool]:
    """The photos that can be scored, and whether there was no problem. Each problem is printed."""
    for problem in dataset.problems:
        print_message(problem)
    selection = select_photos_to_score(dataset, model, request.split)
    for note in selection.notes:
        print_message(f"{request.source}: {note}")
    photos, unreadable = filter_readable(selection.photos, on_progress)
    for problem in selection.problems + unreadable:
        print_message(problem)
    return photos, not (dataset.problems or selection.problems or unreadable)


def _write_run_detections(
    folder: Path,
    detector: RecipeDetector,
    category_names: Sequence[str],
    trials: Sequence[PhotoTrial],
    plan: dict[str, PursuitSettings],
) -> None:
    """Write a COCO file for each run."""
    for run in trials[0].result_entries:
        entries = [trial.result_entries[run] for trial in trials]
        settings = plan.get(run, plan[MAIN_RUN])
        info = describe_detector(detector) | settings.to_resolved_dict(detector.recipe)
        write_detections(folder / DETECTIONS_FOLDER / f"{run}.json", category_names, entries, info)


def _output_paths(out: Path, runs: Sequence[str]) -> list[Path]:
    return [
        out / RESULTS_FILE,
        *(out / f"{name}.csv" for name in TABLE_NAMES),
        *(out / f"{name}.png" for name in PLOT_NAMES),
        *(out / DETECTIONS_FOLDER / f"{run}.json" for run in runs),
    ]


def _run_trials(
    detector: RecipeDetector,
    ground_truths: Sequence[GroundTruth],
    plan: dict[str, PursuitSettings],
    cache: Path,
    on_progress: ProgressCallback,
) -> list[PhotoTrial]:
    paths = [os.path.abspath(ground_truth.path) for ground_truth in ground_truths]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath([Path(path).parent for path in paths])
    trials = []
    for done, (path, ground_truth) in enumerate(zip(paths, ground_truths, strict=True)):
        name = Path(path).relative_to(root).as_posix()
        on_step = partial(on_progress, "Evaluating", done, len(ground_truths))
        trials.append(run_trial(detector, name, ground_truth, plan, cache, on_step))
    return trials


def _publish(scratch: Path, out: Path, outputs: Sequence[Path], guard: OutputGuard) -> None:
    """Copy the results into `out`. Earlier ones with no successor, such as another budget's, go."""
    stale = {*guard.unchanged_outputs(out), *guard.unchanged_outputs(out / DETECTIONS_FOLDER)}
    for path in outputs:
        written = scratch / path.relative_to(out)
        if written.exists():
            with guard.writing(path) as temporary:
                shutil.copyfile(written, temporary)
            stale.discard(path)
    guard.remove_stale(*stale)


def _draw_charts(out: Path, tables: ResultTables) -> bool:
    """Write the charts as images. Returns whether Qt could be loaded to do so."""
    try:
        from epviewer.ui.offscreen import save_charts
    except ImportError as error:
        print_message(f"cannot draw the plots without Qt's system libraries: {cause(error)}")
        return False
    save_charts(out, tables)
    return True


def _print_summary(tables: ResultTables) -> None:
    """Print a line for each run, with its mean precisions and their 95% ranges."""
    means = {
        (row["run"], row["measure"]): row
        for row in tables["summary"]
        if row["category"] == MEAN_CATEGORY
    }
    print(f"{'run':12} {'questions':>9} {'seconds':>8}  {'cell AP (95%)':22} box AP50 (95%)")
    for run in dict.fromkeys(run for run, _ in means):
        cell = means[run, "cell"]
        box = means[run, "box"]
        ranges = (f"{row['ap']:.3f} ({row['low']:.3f} to {row['high']:.3f})" for row in (cell, box))
        print(f"{run:12} {box['questions']:9.1f} {box['seconds']:8.2f} ", *ranges)
