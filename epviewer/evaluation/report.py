"""An evaluation's scores laid out for reading, the same in the terminal and in the window."""

from dataclasses import dataclass

from epviewer.evaluation.measures import MEASURE_NAMES
from epviewer.evaluation.rows import ResultRow, ResultTables, distinct_values, rows_where
from epviewer.evaluation.sources import NO_PRIOR_RUN, OUTLINED_RUN, Source, SourceKind
from epviewer.evaluation.summary import (
    GOOD_TOP_OVERLAP,
    MEAN_CATEGORY,
    MEAN_NAMES,
    MIN_RANGE_PHOTOS,
    SHARED_MEAN,
    TOP_MEASURE,
    reference_run,
)
from epviewer.pursuit.settings import METHOD_NAMES
from epviewer.util.text import format_count, format_list

MEASURE_TITLES = MEASURE_NAMES | {TOP_MEASURE: "overlap of the table's top"}
PRINTED_MEASURES = ("box", "cell", "mask", TOP_MEASURE)
NO_VALUE = "-"


@dataclass(frozen=True)
class ScoreSheet:
    """One measure's scores as text, with a row for each source. The first column names it."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]  # whole sentences, on what the figures are over


def source_title(source: Source) -> str:
    """A source's name, by which the tables and charts know it, and what that stands for."""
    if source.name == NO_PRIOR_RUN:
        return f"{source.name}: CNN only, same questions"
    if source.name == OUTLINED_RUN:
        return f"{source.name}: with the segmenter"
    if source.kind is SourceKind.OTHER_MODEL:
        return f"{source.name}: with the shipped model"
    if source.kind is SourceKind.NETWORK:
        return f"{source.name}: whole photo"
    return (
        f"{source.name}: {METHOD_NAMES[source.settings.method]}" if source.settings else source.name
    )


def scored_measures(tables: ResultTables) -> list[str]:
    """The measures that have any score, in the order in which they are shown."""
    measures = {row["measure"] for row in tables["summary"]}
    if tables["tops"]:
        measures.add(TOP_MEASURE)
    return [measure for measure in dict.fromkeys(("box", *MEASURE_TITLES)) if measure in measures]


def scored_runs(tables: ResultTables, measure: str) -> list[str]:
    """The sources that have a score under a measure."""
    rows = (
        tables["tops"] if measure == TOP_MEASURE else rows_where(tables["summary"], measure=measure)
    )
    return distinct_values(rows, "run")


def headline_mean(tables: ResultTables, measure: str) -> str:
    """The mean by which the sources are compared: the shared one, if they share any category."""
    has_shared = rows_where(tables["summary"], measure=measure, category=SHARED_MEAN)
    return SHARED_MEAN if has_shared else MEAN_CATEGORY


def build_score_sheet(tables: ResultTables, measure: str, against: str | None = None) -> ScoreSheet:
    """A measure's scores, and each source's difference from `against`, or from the main run."""
    runs = scored_runs(tables, measure)
    against = next(run for run in (against, reference_run(measure), runs[0]) if run in runs)
    mean_name = headline_mean(tables, measure)
    sheet = _top_sheet(tables) if measure == TOP_MEASURE else _ap_sheet(tables, measure)
    differences = rows_where(
        tables["differences"], measure=measure, category=mean_name, against=against
    )
    if not differences:
        return sheet
    cells = {
        row["run"]: [_with_range(row, "difference", sign="+"), row["verdict"]]
        for row in differences
    }
    return ScoreSheet(
        title=sheet.title,
        headings=[*sheet.headings, f"less {against} (95%)", ""],
        rows=[row + cells.get(row[0], ["", ""]) for row in sheet.rows],
        notes=sheet.notes,
    )


def format_summary(tables: ResultTables) -> str:
    """The main sheets as plain text."""
    measures = [measure for measure in scored_measures(tables) if measure in PRINTED_MEASURES]
    lines = []
    for measure in measures:
        sheet = build_score_sheet(tables, measure)
        rows = [sheet.headings, *sheet.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligned = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [sheet.title, *aligned, *sheet.notes, ""]
    return "\n".join(lines[:-1])


def _ap_sheet(tables: ResultTables, measure: str) -> ScoreSheet:
    rows = rows_where(tables["summary"], measure=measure)
    by_cell = {(row["run"], row["category"]): row for row in rows}
    by_category = {row["category"]: row for row in rows}
    categories = [name for name in by_category if name not in MEAN_NAMES]
    mean_name = headline_mean(tables, measure)
    headline = by_category.get(mean_name)
    wider_mean = by_category.get(MEAN_CATEGORY)
    has_two_means = headline and wider_mean and wider_mean["scored_on"] != headline["scored_on"]
    columns = [*categories, MEAN_CATEGORY] if has_two_means else categories
    heading = mean_name if has_two_means else MEAN_CATEGORY

    lines = []
    lacking = {}
    for run, any_row in {row["run"]: row for row in rows}.items():
        costs = [_number(any_row["questions"], 1), _number(any_row["seconds"], 1)]
        aps = [_number(by_cell.get((run, column), {}).get("ap"), 3) for column in columns]
        lines.append([run, *costs, *aps, _with_range(by_cell.get((run, mean_name)), "ap")])
        if absent := [name for name in categories if (run, name) not in by_cell]:
            lacking[run] = absent

    notes = _fairness_notes(lacking, by_category.get(SHARED_MEAN))
    photo_count = max(row["photos"] for row in rows)
    return ScoreSheet(
        title=f"{MEASURE_TITLES[measure]}, on {format_count(photo_count, 'photo')} with objects",
        headings=["run", "questions", "seconds", *columns, f"{heading} (95%)"],
        rows=lines,
        notes=notes + _range_notes(headline),
    )


def _top_sheet(tables: ResultTables) -> ScoreSheet:
    rows = tables["tops"]
    return ScoreSheet(
        title=f"{MEASURE_TITLES[TOP_MEASURE]}, on {format_count(rows[0]['photos'], 'photo')}",
        headings=["run", "median", f"from {GOOD_TOP_OVERLAP}", "mean (95%)"],
        rows=[
            [
                row["run"],
                f"{row['median']:.3f}",
                f"{row['share_good']:.0%}",
                _with_range(row, "mean"),
            ]
            for row in rows
        ],
        notes=["A table's labelled outline is taken for its top.", *_range_notes(rows[0])],
    )


def _fairness_notes(lacking: dict[str, list[str]], shared_mean: ResultRow | None) -> list[str]:
    """Who lacks which categories, and what the sources are therefore compared on."""
    if not lacking:
        return []
    runs_by_lack: dict[str, list[str]] = {}
    for run, categories in lacking.items():
        runs_by_lack.setdefault(format_list(categories, "or"), []).append(run)
    notes = [
        f"No {lack} is ever detected by {format_list(runs, 'or')}."
        for lack, runs in runs_by_lack.items()
    ]
    if not shared_mean:
        return [*notes, "No category is found by every source, so compare them by category."]
    shared = shared_mean["scored_on"]
    return [*notes, f"So the sources are compared on what all can find: {shared}."]


def _range_notes(row: ResultRow | None) -> list[str]:
    if row and row["low"] is None:
        return [f"A range needs {MIN_RANGE_PHOTOS} photos or more."]
    return []


def _number(value: float | None, decimals: int) -> str:
    return NO_VALUE if value is None else f"{value:.{decimals}f}"


def _with_range(row: ResultRow | None, column: str, sign: str = "") -> str:
    if not row:
        return NO_VALUE
    text = f"{row[column]:{sign}.3f}"
    if row["low"] is None:
        return text
    return f"{text} ({row['low']:{sign}.3f} to {row['high']:{sign}.3f})"
