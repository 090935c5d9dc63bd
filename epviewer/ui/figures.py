"""Pictures of a finished pursuit and of an evaluation, drawn with no display."""

from collections.abc import Sequence
from pathlib import Path

import shiboken6
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtWidgets import QApplication, QWidget

from epviewer.evaluation.tables import Tables
from epviewer.scene.files import replacing
from epviewer.scene.photo import Photo
from epviewer.scene.steps import Step
from epviewer.ui.app import application
from epviewer.ui.charts import CHARTS, sheet_of
from epviewer.ui.pursue.panes import Panes

PANE_SIDE = 860  # pixels along the photo's longer side
MARGINS = (24, 42)


def save_figure(path: Path, photo: Photo, steps: Sequence[Step], names: Sequence[str]) -> None:
    """Write a PNG of the questions and the entropy that is left, beside the detections."""
    application("-platform", "offscreen", theme="dark")
    frame = photo.frame
    width, height = (max(PANE_SIDE * s // frame.side, 400) for s in (frame.width, frame.height))
    panes = Panes(with_controls=False)
    panes.resize(2 * width + MARGINS[0], height + MARGINS[1])
    panes.show_steps(photo, steps, names)
    _save(path, panes)


def save_charts(folder: Path, tables: Tables) -> None:
    application("-platform", "offscreen", theme="dark")
    for name, chart in CHARTS.items():
        _save(folder / f"{name}.png", sheet_of(chart, tables))


def _save(path: Path, widget: QWidget) -> None:
    # Inside a bare parent, since the offscreen platform complains of a window's least size.
    widget.setParent(holder := QWidget())
    holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    holder.show()
    for _ in range(2):  # an axis learns its width from its first painting
        QApplication.processEvents()
        picture = widget.grab()
    picture.save(png := QBuffer(), "PNG")
    shiboken6.delete(holder)  # at once: there is no event loop to do it later
    with replacing(path) as draft:
        draft.write_bytes(png.data().data())
