"""The dialogs for opening, copying and closing a project, and About."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from epviewer.photos.decoder import PHOTO_SUFFIXES
from epviewer.records.paper import RUN_FILE_SUFFIX
from epviewer.store.project import PROJECT_SUFFIX
from epviewer.util.text import format_count
from epviewer.workspace.project.demo import is_demo_copy
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.session import Session

PROJECT_FILE_FILTER = f"Projects (*{PROJECT_SUFFIX})"

OpenCallback = Callable[[Sequence[Path]], None]  # opens photos, a folder or a project
_Button = QMessageBox.StandardButton


def open_photo(parent: QWidget, editor: ProjectEditor, open_paths: OpenCallback) -> None:
    """Ask for a photo, and open it."""
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in PHOTO_SUFFIXES)
    filters = f"Photos ({patterns});;All files (*)"
    name, _ = QFileDialog.getOpenFileName(parent, "Open a photo", _start_folder(editor), filters)
    if name:
        open_paths([Path(name)])


def open_folder(parent: QWidget, editor: ProjectEditor, open_paths: OpenCallback) -> None:
    """Ask for a folder of photos, and open it."""
    name = QFileDialog.getExistingDirectory(parent, "Open a folder", _start_folder(editor))
    if name:
        open_paths([Path(name)])


def open_project(parent: QWidget, editor: ProjectEditor, open_paths: OpenCallback) -> None:
    """Ask for a project's file or a run file, and open it."""
    filters = f"Projects and run files (*{PROJECT_SUFFIX} *{RUN_FILE_SUFFIX})"
    name, _ = QFileDialog.getOpenFileName(parent, "Open a project", _start_folder(editor), filters)
    if name:
        open_paths([Path(name)])


def ask_new_project_path(parent: QWidget, title: str, suggested: Path) -> Path | None:
    """Ask where a new project's file should go. None if the user cancels."""
    never_replaces = QFileDialog.Option.DontConfirmOverwrite  # so it does not offer to
    name, _ = QFileDialog.getSaveFileName(
        parent, title, str(suggested), PROJECT_FILE_FILTER, "", never_replaces
    )
    if not name:
        return None
    return Path(name.removesuffix(PROJECT_SUFFIX) + PROJECT_SUFFIX)


def save_copy(parent: QWidget, editor: ProjectEditor) -> None:
    """Ask where a copy of the project should go, and save it there."""
    suggested = Path.home() / f"copy{PROJECT_SUFFIX}"
    if path := ask_new_project_path(parent, "Save the project elsewhere", suggested):
        editor.save_copy(path)


def confirm_close_project(parent: QWidget, session: Session) -> bool:
    """Whether the project may be closed. Edits that are not saved are never dropped unasked."""
    if session.is_training:
        question = "Stop the training? It goes on from there when you train again."
        if not _confirm(parent, question):
            return False
    if session.transfers.jobs.pending:
        if not _confirm(parent, "Stop the import or export? It is not finished."):
            return False
        session.transfers.cancel()
    if session.many_photos.jobs.pending:
        if not _confirm(parent, "Stop the edit of many photos? It is not finished."):
            return False
        session.many_photos.bulk_editor.cancel()
    return _save_or_discard_edits(parent, session.editor)


def show_about(parent: QWidget) -> None:
    from importlib.metadata import version  # which a launch need not wait for

    purpose = "Label photos of tables, and watch Entropy Pursuit find the tableware in them."
    QMessageBox.about(parent, "About epviewer", f"epviewer {version('epviewer')}\n\n{purpose}")


def _confirm(parent: QWidget, question: str) -> bool:
    answer = QMessageBox.warning(parent, "epviewer", question, _Button.Ok | _Button.Cancel)
    return answer != _Button.Cancel


def _save_or_discard_edits(parent: QWidget, editor: ProjectEditor) -> bool:
    """Return whether every edit is now saved, here or in a copy, or given up by the user."""
    edit_history = editor.edit_history
    if edit_history and edit_history.unsaved_count:
        edit_history.retry_writes()
    if not (edit_history and edit_history.unsaved_count):
        return True
    edits = format_count(edit_history.unsaved_count, "edit")
    question = f"{edits} could not be saved. Save the project elsewhere?"
    buttons = _Button.Save | _Button.Discard | _Button.Cancel
    answer = QMessageBox.warning(parent, "epviewer", question, buttons, _Button.Save)
    if answer == _Button.Save:
        save_copy(parent, editor)
    moved_to_copy = editor.edit_history is not edit_history
    return answer == _Button.Discard or moved_to_copy


def _start_folder(editor: ProjectEditor) -> str:
    """The project's folder, unless that is the demo's, which lies far from the user's photos."""
    if not editor.edit_history or is_demo_copy(editor.opened_path):
        return ""
    return editor.project.folder
