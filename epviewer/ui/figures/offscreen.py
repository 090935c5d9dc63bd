"""A run's and an evaluation's files. None needs a display."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from epviewer.formats.results.run_json import write_run_json
from epviewer.outputs.guard import OutputGuard
from epviewer.ui.app import ensure_application
from epviewer.ui.figures import image_files
from epviewer.ui.figures.saving import save_widget
from epviewer.ui.pursue.step_figure import StepFigure
from epviewer.util.progress import ProgressCallback, ignore_progress
from epviewer.workspace.pursue.snapshot import StepSnapshot

if TYPE_CHECKING:
    from epviewer.evaluation.tables import ResultTables

PANE_SIDES = 860, 560  # pixels along the photo's longer side: in a picture, in an animation
MAX_FRAMES = 100
MAX_FRAME_MILLISECONDS = 1500
ANIMATION_MILLISECONDS = 20_000
LAST_FRAME_MILLISECONDS = 3000  # milliseconds


def save_run_file(
    path: Path,
    guard: OutputGuard,
    still: StepSnapshot,
    title: str,
    info: dict[str, Any],
    report: ProgressCallback = ignore_progress,
) -> None:
    """By the suffix: a picture of its last step, an animation of its steps, or JSON."""
    suffix = path.suffix.lower()
    progress = partial(report, f"Writing {path.name}")
    progress(0, 0)
    with guard.writing(path) as draft:
        if suffix == ".json":
            info = {"file_name": still.loaded_photo.entry.path} | info
            write_run_json(draft, still.frame, still.steps, still.category_names, info)
            return
        ensure_application("-platform", "offscreen", theme="dark")
        poster = StepFigure(still, title, PANE_SIDES[suffix in image_files.ANIMATION_FORMATS])
        if suffix in image_files.IMAGE_FORMATS:
            image_files.save_image(draft, poster.size, partial(poster.paint, len(still.steps) - 1))
        else:
            _save_animation(draft, poster, len(still.steps), progress)


def _save_animation(
    path: Path, poster: StepFigure, step_count: int, progress: Callable[[float, float], None]
) -> None:
    shown = np.unique(np.linspace(0, step_count - 1, MAX_FRAMES).round().astype(int)).tolist()

    def frames() -> Iterator[QImage]:
        for done, number in enumerate(shown):
            progress(done, len(shown))
            yield image_files.render_to_image(poster.size, partial(poster.paint, number))

    each = min(MAX_FRAME_MILLISECONDS, ANIMATION_MILLISECONDS // len(shown) // 10 * 10)
    image_files.save_animation(
        path, frames(), [each] * (len(shown) - 1) + [LAST_FRAME_MILLISECONDS]
    )


def save_charts(folder: Path, tables: "ResultTables") -> None:
    from epviewer.ui.figures.charts import (
        CHARTS,
        build_chart,  # pyqtgraph is slow to import
    )

    ensure_application("-platform", "offscreen", theme="dark")
    for name, chart in CHARTS.items():
        # Inside a bare parent, since the offscreen platform complains of a window's least size.
        (sheet := build_chart(chart, tables)).setParent(holder := QWidget())
        holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        holder.show()
        QApplication.processEvents()
        sheet.grab()  # an axis learns its width from its first painting
        QApplication.processEvents()
        save_widget(folder / f"{name}.png", sheet)
        shiboken6.delete(holder)  # at once: there is no event loop to do it later
