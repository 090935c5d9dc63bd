"""Restoring a damaged project from the window."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from epviewer.outputs.project_files import PROJECT_SUFFIX
from epviewer.store.recovery.restore import RestoreResult, restore_project
from epviewer.ui.shell.dialogs import PROJECT_FILE_FILTER

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow

MAX_NOTES = 12  # in the message; the rest are among its details


def offer_restore(window: "MainWindow") -> None:
    """Ask where the new project goes, make it in the background, and go on in it."""
    damaged = window.editor.damaged_project
    if damaged is None:
        return
    suggested = damaged.with_name(f"{damaged.stem}-restored{PROJECT_SUFFIX}")
    name, _ = QFileDialog.getSaveFileName(
        window,
        "Restore as a new project",
        str(suggested),
        PROJECT_FILE_FILTER,
        options=QFileDialog.Option.DontConfirmOverwrite,  # nothing is ever replaced
    )
    if name:
        out = Path(name.removesuffix(PROJECT_SUFFIX) + PROJECT_SUFFIX)
        work = partial(restore_project, damaged, out)
        window.editor.jobs.submit(work, partial(_go_on_in, window, out))


def _go_on_in(window: "MainWindow", out: Path, restored: RestoreResult) -> None:
    window.open([out])
    box = QMessageBox(QMessageBox.Icon.Information, "Restored", "", parent=window)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText("\n\n".join([restored.summary, *restored.notes[:MAX_NOTES]]))
    if len(restored.notes) > MAX_NOTES:
        box.setDetailedText("\n".join(restored.notes))
    box.open()
