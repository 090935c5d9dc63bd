"""`epviewer evaluate`: labelled photos in, tables and plots out."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from epviewer.cli.console import print_message
from epviewer.cli.result_info import describe_detector
from epviewer.evaluation.report import format_summary
from epviewer.evaluation.rows import ResultTables
from epviewer.evaluation.sources import MAIN_RUN, NO_PRIOR_RUN, OUTLINED_RUN
from epviewer.evaluation.tables import TABLE_NAMES
from epviewer.evaluation.trials import plan_runs
from epviewer.formats.results.detections_json import write_detections
from epviewer.formats.results.tables import RESULTS_FILE, write_tables
from epviewer.outputs.guard import OutputGuard
from epviewer.photos.listing import EVALUATION_PLOT_NAMES
from epviewer.priors.added_categories import add_categories
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import read_model_recipe, resolve_model_folder
from epviewer.pursuit.model_networks import model_input_files
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PriorKind, Recipe
from epviewer.records.network_choice import DetectorOptions
from epviewer.records.paper import FigureError, PageOptions
from epviewer.services.scoring import EvaluationResults, Scoring
from epviewer.services.scoring_inputs import read_scoring_inputs
from epviewer.services.scoring_request import ScoringRequest
from epviewer.util.errors import cause
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count

EVALUATION_OUTPUT_KIND = "evaluation"
DETECTIONS_FOLDER = "found"  # the folder of each run's detections
PAPER_FIGURE_FILE = "budgets.pdf"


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
    result_files: Sequence[Path]
    id_file: Path | None
    all_methods: bool
    boxes_only: bool
    force: bool


def run_evaluate(request: EvaluateRequest, on_progress: ProgressCallback) -> bool:
    """Score every source. Returns whether every photo, label and file could be used."""
    out = request.out
    scoring_request = _to_scoring_request(request)
    model = scoring_request.model_folder
    priors = add_categories(read_model_priors(model), request.options.find)
    outputs = _output_paths(out, [*scoring_request.runs, NO_PRIOR_RUN, OUTLINED_RUN])
    input_files = [
        request.source,
        *request.result_files,
        *filter(None, [request.id_file]),
        *model_input_files(model, request.options.networks),
    ]
    # Once before the photos are read, which is slow, and again when they are known.
    OutputGuard(EVALUATION_OUTPUT_KIND, request.force, input_files).check(*outputs)
    inputs = read_scoring_inputs(scoring_request, priors, on_progress)
    guard = OutputGuard(EVALUATION_OUTPUT_KIND, request.force, [*input_files, *inputs.photo_paths])
    guard.check(*outputs)
    for note in inputs.notes:
        print_message(f"{request.source}: {note}")
    for problem in inputs.problems:
        print_message(problem)

    detector = load_detector(
        request.model, request.recipe, request.device, on_progress, request.options
    )
    for note in detector.notes:
        print_message(note)
    results = Scoring(detector, scoring_request, inputs).finish(on_progress)
    for problem in results.problems[len(inputs.problems) :]:
        print_message(problem)

    on_progress("Writing the tables and plots", 0, 0)
    info = describe_detector(detector) | {
        "seed": request.seed,
        "photos": results.photo_count,
        "splits": inputs.splits,
    }
    with TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        _write_run_detections(scratch, detector, results)
        write_tables(scratch, results.tables, info)
        drew_charts = _draw_charts(scratch, results.tables)
        _publish(scratch, out, outputs, guard)
    print(format_summary(results.tables))
    for note in guard.notes:
        print_message(note)
    print_message(f"wrote the results for {format_count(results.photo_count, 'photo')} to {out}")
    return drew_charts and not results.problems


def _to_scoring_request(request: EvaluateRequest) -> ScoringRequest:
    model = resolve_model_folder(request.model, request.recipe)
    recipe = read_model_recipe(model)
    recipe.check_options(request.options)
    runs = plan_runs(recipe, request.questions, request.seed, request.prior)
    return ScoringRequest(
        source=request.source,
        model_folder=model,
        runs=runs if request.all_methods else {MAIN_RUN: runs[MAIN_RUN]},
        result_files=request.result_files,
        id_file=request.id_file,
        scores_outlines=not request.boxes_only,
        images=request.images,
        split=request.split,
        cache_folder=request.out / "cache",
    )


def _write_run_detections(
    folder: Path, detector: RecipeDetector, results: EvaluationResults
) -> None:
    """Write a COCO file for each run."""
    for source in results.sources:
        if source.settings and (entries := results.result_entries.get(source.name)):
            info = describe_detector(detector) | source.settings.to_resolved_dict(detector.recipe)
            path = folder / DETECTIONS_FOLDER / f"{source.name}.json"
            write_detections(path, detector.category_names, entries, info)


def _output_paths(out: Path, runs: Sequence[str]) -> list[Path]:
    return [
        out / RESULTS_FILE,
        out / PAPER_FIGURE_FILE,
        *(out / f"{name}.csv" for name in TABLE_NAMES),
        *(out / f"{name}.png" for name in EVALUATION_PLOT_NAMES),
        *(out / DETECTIONS_FOLDER / f"{run}.json" for run in runs),
    ]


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
    """Write the charts, and the figure for a paper. Returns whether Qt could be loaded."""
    if not tables["summary"]:  # only tops were scored
        return True
    try:
        from epviewer.ui.offscreen import lay_out_budget_figure, save_charts
        from epviewer.ui.paper.page_files import save_sheet
    except ImportError as error:
        print_message(f"cannot draw the plots without Qt's system libraries: {cause(error)}")
        return False
    save_charts(out, tables)
    with suppress(FigureError):  # with no hit at all there is no curve
        sheet = lay_out_budget_figure(tables["budgets"], runs=(), page=PageOptions())
        save_sheet(out / PAPER_FIGURE_FILE, sheet)
    return True
