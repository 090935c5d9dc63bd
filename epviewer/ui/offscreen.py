"""Writing the figures of a run or an evaluation. None of them needs a display."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from epviewer.evaluation.rows import ResultRow
from epviewer.formats.results.run_json import write_run_json
from epviewer.outputs.guard import OutputGuard
from epviewer.records.paper import FIGURE_FORMATS, RUN_FILE_SUFFIX, FigureOptions, PageOptions
from epviewer.ui import style
from epviewer.ui.figures import image_files
from epviewer.ui.figures.saving import save_widget
from epviewer.ui.paper.budget_curves import budgets_sheet
from epviewer.ui.paper.fonts import ensure_fonts
from epviewer.ui.paper.page_files import save_sheet
from epviewer.ui.paper.run_sheets import run_sheet
from epviewer.ui.paper.sheet import Sheet
from epviewer.ui.pursue.step_figure import StepFigure
from epviewer.util.progress import ProgressCallback, ignore_progress
from epviewer.workspace.pursue.run_files import PhotoRun, save_run
from epviewer.workspace.pursue.snapshot import StepSnapshot

if TYPE_CHECKING:
    from epviewer.evaluation.rows import ResultTables

DETECT_LAYERS = ("table", "annocells", "detections")
ANIMATION_PANE_SIDE = 560  # pixels along the photo's longer side
MAX_FRAMES = 100
MAX_FRAME_MILLISECONDS = 1500
ANIMATION_MILLISECONDS = 20_000
LAST_FRAME_MILLISECONDS = 3000
GIF_TICK_MILLISECONDS = 10  # a GIF's durations are multiples of this


def lay_out_run_figure(last: StepSnapshot, options: FigureOptions) -> Sheet:
    """A figure for a paper, given the snapshot of the run's last step."""
    _ensure_offscreen_application()
    return Sheet(run_sheet(last, options), options.page)


def lay_out_budget_figure(
    rows: Sequence[ResultRow], runs: Sequence[str], page: PageOptions
) -> Sheet:
    """Precision and recall by budget, from the rows of an evaluation's table "budgets"."""
    _ensure_offscreen_application()
    return Sheet(budgets_sheet(rows, runs, page.is_dark), page)


def save_run_file(
    path: Path,
    guard: OutputGuard,
    photo_run: PhotoRun,
    snapshot: StepSnapshot,
    info: dict[str, Any],
    on_progress: ProgressCallback = ignore_progress,
) -> None:
    """Write a run as the suffix says: a figure of its last step, an animation, JSON or a run file.

    `snapshot` is of its last step, and `info` goes into the JSON.
    """
    suffix = path.suffix.lower()
    title = photo_run.run.title
    on_frame = partial(on_progress, f"Writing {path.name}")
    on_frame(0, 0)
    with guard.writing(path) as temporary:
        if suffix == RUN_FILE_SUFFIX:
            save_run(temporary, photo_run)
        elif suffix == ".json":
            info = {"file_name": photo_run.photo_name} | info
            write_run_json(temporary, snapshot.frame, snapshot.steps, snapshot.category_names, info)
        elif suffix in FIGURE_FORMATS:
            page = PageOptions(title=f"{photo_run.photo_name}: {title}")
            options = FigureOptions(layers=DETECT_LAYERS, page=page)
            save_sheet(temporary, lay_out_run_figure(snapshot, options))
        else:
            _ensure_offscreen_application()
            figure = StepFigure(snapshot, title, ANIMATION_PANE_SIDE)
            _save_animation(temporary, figure, len(snapshot.steps), on_frame)


def save_charts(folder: Path, tables: "ResultTables") -> None:
    """Write each of an evaluation's charts into `folder`, as a PNG file."""
    from epviewer.ui.figures.charts import CHARTS, build_chart  # pyqtgraph is slow to import

    _ensure_offscreen_application()
    for name, chart in CHARTS.items():
        chart_widget = build_chart(chart, tables)
        # Inside a bare parent, since the offscreen platform complains of a window's minimum size.
        holder = QWidget()
        chart_widget.setParent(holder)
        holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        holder.show()
        QApplication.processEvents()
        chart_widget.grab()  # an axis learns its width from its first painting
        QApplication.processEvents()
        save_widget(folder / f"{name}.png", chart_widget)
        shiboken6.delete(holder)  # at once: there is no event loop to do it later


def _ensure_offscreen_application() -> None:
    if not isinstance(QApplication.instance(), QApplication):
        style.create_application("-platform", "offscreen")
        style.apply_theme("dark")
    ensure_fonts()


def _save_animation(
    path: Path, figure: StepFigure, step_count: int, on_frame: Callable[[float, float], None]
) -> None:
    """Write a frame for each step, or for evenly spaced ones if there are too many."""
    evenly_spaced = np.linspace(0, step_count - 1, MAX_FRAMES).round().astype(int)
    step_indices = np.unique(evenly_spaced).tolist()
    frame_count = len(step_indices)

    def render_frames() -> Iterator[QImage]:
        for done, step_index in enumerate(step_indices):
            on_frame(done, frame_count)
            yield image_files.render_to_image(figure.size, partial(figure.paint, step_index))

    ticks_per_frame = ANIMATION_MILLISECONDS // frame_count // GIF_TICK_MILLISECONDS
    frame_milliseconds = min(MAX_FRAME_MILLISECONDS, ticks_per_frame * GIF_TICK_MILLISECONDS)
    durations = [frame_milliseconds] * (frame_count - 1) + [LAST_FRAME_MILLISECONDS]
    image_files.save_animation(path, render_frames(), durations)
