"""Restoring a damaged project from the window."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from epviewer.scene.project_files import SUFFIX
from epviewer.store.restore import Restored, restore
from epviewer.ui.dialogs import PROJECTS

if TYPE_CHECKING:
    from epviewer.ui.window import Window

MOST_NOTES = 12  # in the message; the rest are among its details


def offer_restore(window: "Window") -> None:
    """Ask where the new project goes, make it in the background, and go on in it."""
    damaged = window.bench.damaged_project
    if damaged is None:
        return
    suggested = damaged.with_name(f"{damaged.stem}-restored{SUFFIX}")
    name, _ = QFileDialog.getSaveFileName(
        window,
        "Restore as a new project",
        str(suggested),
        PROJECTS,
        options=QFileDialog.Option.DontConfirmOverwrite,  # nothing is ever replaced
    )
    if name:
        out = Path(name.removesuffix(SUFFIX) + SUFFIX)
        work = partial(restore, damaged, out)
        window.bench.jobs.submit(work, partial(_go_on_in, window, out))


def _go_on_in(window: "Window", out: Path, restored: Restored) -> None:
    window.open([out])
    box = QMessageBox(QMessageBox.Icon.Information, "Restored", "", parent=window)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText("\n\n".join([restored.summary, *restored.notes[:MOST_NOTES]]))
    if len(restored.notes) > MOST_NOTES:
        box.setDetailedText("\n".join(restored.notes))
    box.open()
