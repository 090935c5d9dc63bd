"""What a user chooses about a figure for a paper, in the window, the command and Python alike.

Importing this loads neither NumPy nor Qt.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from epviewer.util.errors import UserError
from epviewer.util.text import format_list

RUN_FILE_SUFFIX = ".epvrun"
FIGURE_FORMATS = {".pdf": "PDF", ".svg": "SVG", ".png": "PNG"}
FIGURE_OUTPUT_KIND = "figure"  # for `OutputGuard`: of figures, animations and run files alike
DEFAULT_WIDTH = 170.0  # millimetres: both columns of a page
DEFAULT_FONT_SIZE = 8.0  # points
DEFAULT_DPI = 300
WIDTH_RANGE = (30, 1200)
FONT_SIZE_RANGE = (4, 48)
DPI_RANGE = (36, 2400)
COLUMNS_RANGE = (1, 24)


class FigureError(UserError, ValueError):
    """The figure that was asked for cannot be made, of any run or of this one."""


class FigureKind(StrEnum):
    """What a figure shows. All but the last are of one run."""

    STEP = "step"
    QUESTIONS = "questions"
    MAPS = "maps"
    ANSWERS = "answers"
    SCENES = "scenes"
    CATEGORIES = "categories"
    PRECISION_RECALL = "precision-recall"


# As the window lists them.
RUN_FIGURE_TITLES = {
    FigureKind.STEP: "A step, with its layers",
    FigureKind.QUESTIONS: "The questions in order",
    FigureKind.MAPS: "Maps over the steps",
    FigureKind.ANSWERS: "The networks' outputs",
    FigureKind.SCENES: "Sampled scenes",
    FigureKind.CATEGORIES: "Detections by category",
}


@dataclass(frozen=True, kw_only=True)
class PageOptions:
    """The size and the look of a figure. Its height follows from what it shows."""

    width: float = DEFAULT_WIDTH  # millimetres
    font_size: float = DEFAULT_FONT_SIZE  # points, of all text, at that width
    dpi: int = DEFAULT_DPI  # of a PNG
    columns: int | None = None  # of panels; None for as many as stay readable
    has_legend: bool = True
    is_dark: bool = False  # for slides
    title: str = ""  # a line above the panels

    def __post_init__(self) -> None:
        _check_range("width", self.width, WIDTH_RANGE, " mm")
        _check_range("font size", self.font_size, FONT_SIZE_RANGE, " points")
        _check_range("resolution", self.dpi, DPI_RANGE, " dpi")
        if self.columns is not None:
            _check_range("number of columns", self.columns, COLUMNS_RANGE)


@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    """Which figure of a run is wanted. Where a field is None or empty, the kind decides."""

    kind: FigureKind = FigureKind.STEP
    steps: tuple[int, ...] = ()  # their numbers; -1 is the last
    layers: tuple[str, ...] | None = None  # by name
    quantity: str | None = None  # of the map: "entropy", "information" or a category's name
    level: int | None = None  # of the map's annocells; None combines them
    threshold: float | None = None  # the lowest score of a detection that is drawn
    has_scores: bool | None = None  # on the detections; None for where a panel has room for them
    crop: tuple[float, ...] | None = None  # left, top, right and bottom of the photo, in pixels
    page: PageOptions = field(default_factory=PageOptions)


def check_figure_suffix(path: Path) -> None:
    """Raise a FigureError unless the name says which format a figure is to have."""
    if path.suffix.lower() not in FIGURE_FORMATS:
        suffixes = format_list(list(FIGURE_FORMATS), "or")
        raise FigureError(f"{path}: a figure's name must end in {suffixes}")


def _check_range(name: str, value: float, limits: tuple[int, int], unit: str = "") -> None:
    low, high = limits
    if not low <= value <= high:
        raise FigureError(f"a figure's {name} is from {low} to {high}{unit}, and not {value:g}")
