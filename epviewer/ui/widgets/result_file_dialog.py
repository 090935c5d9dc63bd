"""Asking for another detector's results, from Compare or from Evaluate."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from epviewer.workspace.session import Session

ID_FILE_TITLE = "These results have only ids. Open the COCO file that they refer to"


def ask_for_result_file(parent: QWidget, session: Session, pane_index: int | None = None) -> None:
    """Open the file that the user chooses, and show it in a pane of Compare if one is given."""

    def ask(title: str) -> Path | None:
        folder = session.editor.project.folder
        name, _ = QFileDialog.getOpenFileName(parent, title, folder, "COCO (*.json)")
        return Path(name) if name else None

    if path := ask("Open another detector's results"):
        session.comparison.open_result_file(pane_index, path, partial(ask, ID_FILE_TITLE))
