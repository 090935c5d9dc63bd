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

from epviewer.formats.run_json import write_run
from epviewer.scene.overwriting import OutputGuard
from epviewer.scene.progress import Report, silent
from epviewer.ui import pages
from epviewer.ui.app import application
from epviewer.ui.pursue.poster import Poster
from epviewer.ui.saving import save_widget
from epviewer.workspace.still import Still

if TYPE_CHECKING:
    from epviewer.evaluation.tables import Tables

PANE_SIDES = 860, 560  # pixels along the photo's longer side: in a picture, in an animation
MOST_FRAMES = 100
SLOWEST_FRAME, USUAL_LENGTH, LAST_FRAME = 1500, 20_000, 3000  # milliseconds


def save_run(
    path: Path,
    guard: OutputGuard,
    still: Still,
    title: str,
    info: dict[str, Any],
    report: Report = silent,
) -> None:
    """By the suffix: a picture of its last step, an animation of its steps, or JSON."""
    suffix = path.suffix.lower()
    progress = partial(report, f"Writing {path.name}")
    progress(0, 0)
    with guard.writing(path) as draft:
        if suffix == ".json":
            info = {"file_name": still.picture.entry.path} | info
            write_run(draft, still.frame, still.steps, still.names, info)
            return
        application("-platform", "offscreen", theme="dark")
        poster = Poster(still, title, PANE_SIDES[suffix in pages.ANIMATIONS])
        if suffix in pages.PICTURES:
            pages.save_page(draft, poster.size, partial(poster.paint, len(still.steps) - 1))
        else:
            _save_animation(draft, poster, len(still.steps), progress)


def _save_animation(
    path: Path, poster: Poster, step_count: int, progress: Callable[[float, float], None]
) -> None:
    shown = np.unique(np.linspace(0, step_count - 1, MOST_FRAMES).round().astype(int)).tolist()

    def frames() -> Iterator[QImage]:
        for done, number in enumerate(shown):
            progress(done, len(shown))
            yield pages.painted(poster.size, partial(poster.paint, number))

    each = min(SLOWEST_FRAME, USUAL_LENGTH // len(shown) // 10 * 10)
    pages.save_animation(path, frames(), [each] * (len(shown) - 1) + [LAST_FRAME])


def save_charts(folder: Path, tables: "Tables") -> None:
    from epviewer.ui.charts import CHARTS, sheet_of  # pyqtgraph is slow to import

    application("-platform", "offscreen", theme="dark")
    for name, chart in CHARTS.items():
        # Inside a bare parent, since the offscreen platform complains of a window's least size.
        (sheet := sheet_of(chart, tables)).setParent(holder := QWidget())
        holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        holder.show()
        QApplication.processEvents()
        sheet.grab()  # an axis learns its width from its first painting
        QApplication.processEvents()
        save_widget(folder / f"{name}.png", sheet)
        shiboken6.delete(holder)  # at once: there is no event loop to do it later
