"""Figures for a paper, from Python. Qt is loaded when the first one is made."""

from collections.abc import Iterable, Mapping, Sequence
from operator import index
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex, TypedDict

from epviewer.evaluation.rows import ResultRow
from epviewer.outputs.guard import NeedsForceError, OutputGuard
from epviewer.records.paper import (
    DEFAULT_DPI,
    DEFAULT_FONT_SIZE,
    DEFAULT_WIDTH,
    FIGURE_OUTPUT_KIND,
    FigureError,
    FigureKind,
    FigureOptions,
    PageOptions,
    check_figure_suffix,
)
from epviewer.util.display import needing_qt
from epviewer.util.errors import UserError
from epviewer.util.text import format_list
from epviewer.workspace.pursue.run_files import PhotoRun

if TYPE_CHECKING:
    from epviewer.ui.paper.sheet import Sheet

NOTEBOOK_DPI = 120


class PageKeywords(TypedDict, total=False):
    """The options of any figure. `PageOptions` explains them."""

    width: float
    font_size: float
    dpi: int
    columns: int | None
    legend: bool
    dark: bool
    title: str


class FigureKeywords(PageKeywords, total=False):
    """The options of a run's figure. `FigureOptions` explains them."""

    steps: SupportsIndex | Iterable[int]
    layers: str | Iterable[str]
    map: str
    level: int
    threshold: float
    scores: bool
    crop: Sequence[float]


class Figure:
    """A figure that can be saved, and that shows itself in a notebook."""

    def __init__(self, sheet: "Sheet", inputs: Sequence[Path] = ()) -> None:
        self._sheet = sheet
        self._inputs = inputs
        self.width, self.height = sheet.millimetres

    def __repr__(self) -> str:
        return f"<Figure of {self.width:.0f} x {self.height:.0f} mm>"

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a PDF, an SVG or a PNG, as the name ends.

        It replaces an earlier figure that has not been changed, and other files only with `force`.
        """
        from epviewer.ui.paper.page_files import save_sheet

        check_figure_suffix(Path(path))
        guard = checked_guard(Path(path), FIGURE_OUTPUT_KIND, force, self._inputs)
        with guard.writing(Path(path)) as temporary:
            save_sheet(temporary, self._sheet)

    def _repr_png_(self) -> bytes:
        from epviewer.ui.paper.page_files import encode_png

        return encode_png(self._sheet, NOTEBOOK_DPI)


def checked_guard(path: Path, kind: str, force: bool, inputs: Sequence[Path]) -> OutputGuard:
    """A guard that allows `path` to be written. Its refusal speaks of Python's `force`."""
    guard = OutputGuard(kind, force, inputs)
    try:
        guard.check(path)
    except NeedsForceError as refusal:
        raise UserError(f"{refusal.reason}; choose another name, or pass force=True") from None
    return guard


def draw_run(photo_run: PhotoRun, kind: str, keywords: FigureKeywords) -> Figure:
    """A figure of the run's steps so far."""
    _check_keywords(keywords, FigureKeywords.__annotations__)
    if kind not in list(FigureKind):
        raise FigureError(
            f"there is no figure of {kind}; choose {format_list([*FigureKind], 'or')}"
        )
    steps = keywords.get("steps", ())
    crop = keywords.get("crop")
    layers = keywords.get("layers")
    if isinstance(layers, str):
        layers = [layers]
    options = FigureOptions(
        kind=FigureKind(kind),
        steps=tuple(map(index, steps)) if isinstance(steps, Iterable) else (index(steps),),
        layers=None if layers is None else tuple(layers),
        quantity=keywords.get("map"),
        level=keywords.get("level"),
        threshold=keywords.get("threshold"),
        has_scores=keywords.get("scores"),
        crop=None if crop is None else tuple(crop),
        page=_page_options(keywords),
    )
    with needing_qt():
        from epviewer.ui.offscreen import lay_out_run_figure
    return Figure(lay_out_run_figure(photo_run.snapshot(), options), [photo_run.photo.path])


def draw_budgets(rows: Sequence[ResultRow], runs: Sequence[str], keywords: PageKeywords) -> Figure:
    """Precision and recall by budget, from the rows of an evaluation's table."""
    _check_keywords(keywords, PageKeywords.__annotations__)
    with needing_qt():
        from epviewer.ui.offscreen import lay_out_budget_figure
    return Figure(lay_out_budget_figure(rows, runs, _page_options(keywords)))


def _check_keywords(keywords: Iterable[str], known: Mapping[str, object]) -> None:
    for name in keywords:
        if name not in known:
            raise TypeError(f"a figure has no option {name}; it takes {format_list([*known])}")


def _page_options(keywords: PageKeywords) -> PageOptions:
    return PageOptions(
        width=keywords.get("width", DEFAULT_WIDTH),
        font_size=keywords.get("font_size", DEFAULT_FONT_SIZE),
        dpi=keywords.get("dpi", DEFAULT_DPI),
        columns=keywords.get("columns"),
        has_legend=keywords.get("legend", True),
        is_dark=keywords.get("dark", False),
        title=keywords.get("title", ""),
    )
