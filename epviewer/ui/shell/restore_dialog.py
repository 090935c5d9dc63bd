"""Restoring a damaged project from the window."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from epviewer.outputs.project_files import PROJECT_SUFFIX
from epviewer.store.recovery.restore import RestoreResult, restore_project
from epviewer.ui.shell.dialogs import OpenCallback, ask_new_project_path
from epviewer.workspace.project.editor import ProjectEditor

MAX_NOTES = 12  # in the message; the rest are among its details


def offer_restore(parent: QWidget, editor: ProjectEditor, open_paths: OpenCallback) -> None:
    """Ask where the restored project goes, make it in the background, and open it."""
    damaged = editor.damaged_project
    if damaged is None:
        return
    suggested = damaged.with_name(f"{damaged.stem}-restored{PROJECT_SUFFIX}")
    destination = ask_new_project_path(parent, "Restore as a new project", suggested)
    if destination is None:
        return

    def on_restore_done(result: RestoreResult) -> None:
        open_paths([destination])
        _show_result(parent, result)

    editor.jobs.submit(partial(restore_project, damaged, destination), on_restore_done)


def _show_result(parent: QWidget, result: RestoreResult) -> None:
    box = QMessageBox(QMessageBox.Icon.Information, "Restored", "", parent=parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText("\n\n".join([result.summary, *result.notes[:MAX_NOTES]]))
    if len(result.notes) > MAX_NOTES:
        box.setDetailedText("\n".join(result.notes))
    box.open()
