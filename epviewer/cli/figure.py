"""`epviewer figure`: a saved run or an evaluation in, one figure out."""

from dataclasses import asdict, dataclass
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.formats.results.tables import RESULTS_FILE
from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.project_files import PROJECT_SUFFIX
from epviewer.records.paper import FIGURE_OUTPUT_KIND, FigureKind, FigureOptions
from epviewer.util.display import needing_qt
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record
from epviewer.workspace.pursue.run_files import PhotoRun, load_project_run, load_run


@dataclass(frozen=True, kw_only=True)
class FigureRequest:
    """The arguments of `epviewer figure`."""

    source: Path
    out: Path
    options: FigureOptions
    photo: str | None
    runs: tuple[str, ...]
    force: bool


@dataclass(frozen=True)
class _ResultRow:
    """The columns of an evaluation's table "budgets" that are drawn."""

    run: str
    measure: str
    category: str
    questions: int
    recall: float
    precision: float


@dataclass(frozen=True)
class _Results:
    """What is read of an evaluation's results.json. One of an earlier version has no budgets."""

    budgets: list[_ResultRow] | None = None


def is_evaluation(source: Path) -> bool:
    """Whether a path is the folder that `evaluate` wrote, or the JSON file in it."""
    return source.suffix.lower() == ".json" or (source / RESULTS_FILE).is_file()


def run_figure(request: FigureRequest) -> None:
    """Draw the figure, and say how large it is."""
    guard = OutputGuard(FIGURE_OUTPUT_KIND, request.force, [request.source])
    guard.check(request.out)
    with needing_qt():
        from epviewer.ui.offscreen import lay_out_budget_figure, lay_out_run_figure
        from epviewer.ui.paper.page_files import save_sheet

    options = request.options
    if options.kind is FigureKind.PRECISION_RECALL:
        rows = [asdict(row) for row in _read_budgets(request)]
        sheet = lay_out_budget_figure(rows, request.runs, options.page)
    else:
        sheet = lay_out_run_figure(_read_run(request).snapshot(), options)
    with guard.writing(request.out) as temporary:
        save_sheet(temporary, sheet)
    for note in guard.notes:
        print_message(note)
    width, height = sheet.millimetres
    print_message(f"wrote {request.out}, {width:g} x {height:.0f} mm")


def _read_budgets(request: FigureRequest) -> list[_ResultRow]:
    source = request.source
    options = request.options
    if not is_evaluation(source):
        raise UserError(f"{source}: {options.kind} needs a folder that 'epviewer evaluate' wrote")
    if request.photo or options != FigureOptions(kind=options.kind, page=options.page):
        raise UserError(f"{options.kind} is of no one photo, so it takes only options of the page")
    file = source / RESULTS_FILE if source.is_dir() else source
    budgets = read_json_record(file, _Results).budgets
    if budgets is None:
        raise UserError(
            f"{file}: it has no curves by budget, which 'epviewer evaluate' writes; "
            "for a figure of a run, give its .epvrun file"
        )
    return budgets


def _read_run(request: FigureRequest) -> PhotoRun:
    source = request.source
    if not (source.is_dir() or source.suffix.lower() == PROJECT_SUFFIX):
        if request.photo or request.runs:
            raise UserError(f"{source}: --photo and --run are for a project, and this is a file")
        return load_run(source)
    number = None
    if request.runs:
        if len(request.runs) > 1 or not request.runs[0].isdecimal() or not int(request.runs[0]):
            raise UserError("with a project, --run takes one saved run's number, from 1")
        number = int(request.runs[0])
    with_labels = "labels" in (request.options.layers or ())
    return load_project_run(source, request.photo, number, with_labels)
