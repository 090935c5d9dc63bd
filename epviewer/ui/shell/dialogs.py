"""The few commands that have to ask something first."""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QFileDialog, QInputDialog, QMessageBox

from epviewer.photos.decoder import PHOTO_SUFFIXES
from epviewer.records.labels import Label
from epviewer.store.project import PROJECT_SUFFIX
from epviewer.util.text import format_count
from epviewer.workspace.label import label_edits, shape_edits

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow

PROJECT_FILE_FILTER = f"Projects (*{PROJECT_SUFFIX})"


def open_photo(w: "MainWindow") -> None:
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in PHOTO_SUFFIXES)
    kinds = f"Photos ({patterns});;All files (*)"
    if name := QFileDialog.getOpenFileName(w, "Open a photo", _folder(w), kinds)[0]:
        w.open([Path(name)])


def open_folder(w: "MainWindow") -> None:
    if name := QFileDialog.getExistingDirectory(w, "Open a folder", _folder(w)):
        w.open([Path(name)])


def open_project(w: "MainWindow") -> None:
    if name := QFileDialog.getOpenFileName(w, "Open a project", _folder(w), PROJECT_FILE_FILTER)[0]:
        w.open([Path(name)])


def save_copy(w: "MainWindow") -> None:
    start = str(Path.home() / f"copy{PROJECT_SUFFIX}")
    title = "Save the project elsewhere"
    never_replaces = QFileDialog.Option.DontConfirmOverwrite  # so it does not offer to
    if name := QFileDialog.getSaveFileName(
        w, title, start, PROJECT_FILE_FILTER, "", never_replaces
    )[0]:
        w.editor.save_copy(Path(name.removesuffix(PROJECT_SUFFIX) + PROJECT_SUFFIX))


def confirm_close_project(w: "MainWindow") -> bool:
    """Whether the project may be closed. Edits that are not saved are never dropped unasked."""
    edit_history = w.editor.edit_history
    buttons = QMessageBox.StandardButton
    if w.session.model_manager.training_jobs.pending:
        words = "Stop the training? It goes on from there when you train again."
        if QMessageBox.warning(w, "epviewer", words, buttons.Ok | buttons.Cancel) == buttons.Cancel:
            return False
    if w.session.transfers.jobs.pending:
        words = "Stop the import or export? It is not finished."
        if QMessageBox.warning(w, "epviewer", words, buttons.Ok | buttons.Cancel) == buttons.Cancel:
            return False
        w.session.transfers.cancel()
    if edit_history and edit_history.unsaved_count:
        edit_history.retry_writes()
    if not (edit_history and edit_history.unsaved_count):
        return True
    words = f"{format_count(edit_history.unsaved_count, 'edit')} could not be saved. Save the project elsewhere?"
    offered = buttons.Save | buttons.Discard | buttons.Cancel
    answer = QMessageBox.warning(w, "epviewer", words, offered, buttons.Save)
    if answer == buttons.Save:
        save_copy(w)
    return answer == buttons.Discard or w.editor.edit_history is not edit_history


def show_about(w: "MainWindow") -> None:
    words = "Label photos of tables, and watch Entropy Pursuit find the tableware in them."
    QMessageBox.about(w, "About epviewer", f"epviewer {version('epviewer')}\n\n{words}")


def rename_label(w: "MainWindow") -> None:
    label = _label(w)
    name, agreed = QInputDialog.getText(w, f"Rename {label.name}", "New name", text=label.name)
    if agreed:
        label_edits.rename_label(w.editor, label, name)


def merge_label(w: "MainWindow") -> None:
    label = _label(w)
    others = {other.name: other for other in w.editor.labels if other != label}
    if name := _one_of(w, f"Merge {label.name}", "In every photo, into", others):
        label_edits.merge_label(w.editor, label, others[name])


def set_synonyms(w: "MainWindow") -> None:
    label = _label(w)
    words = "Names that imports and suggestions take for this label, one a line"
    title = f"Synonyms of {label.name}"
    now = "\n".join(label.synonyms)
    text, agreed = QInputDialog.getMultiLineText(w, title, words, now)
    if agreed:
        label_edits.set_synonyms(w.editor, label, text.splitlines())


def set_colour(w: "MainWindow") -> None:
    label = _label(w)
    if (colour := QColorDialog.getColor(QColor(label.colour), w, label.name)).isValid():
        label_edits.set_colour(w.editor, label, colour.name())


def delete_label(w: "MainWindow") -> None:
    label_edits.delete_label(w.editor, _label(w))


def move_label_to_top(w: "MainWindow") -> None:
    label_edits.move_to_top(w.editor, _label(w))


def set_attributes(w: "MainWindow") -> None:
    before = w.editor.selected_shapes[0].attributes
    lines = {f"{k} = {json.dumps(v, ensure_ascii=False)}": (k, v) for k, v in before.items()}
    words = "One a line, such as: ignore = 1"
    text, agreed = QInputDialog.getMultiLineText(w, "Attributes", words, "\n".join(lines))
    if agreed:
        typed = filter(str.strip, text.split("\n"))
        shape_edits.set_attributes(w.editor, dict(lines.get(t) or _attribute(t) for t in typed))


def _attribute(line: str) -> tuple[str, Any]:
    """What JSON would write just so is read as JSON. Anything else, such as 1.10, stays text."""
    name, equals, text = (part.strip() for part in line.partition("="))
    with suppress(ValueError):
        if json.dumps(value := json.loads(text), allow_nan=False, ensure_ascii=False) == text:
            return name, value
    return name, text if equals else True


def _one_of(w: "MainWindow", title: str, words: str, names: Iterable[str]) -> str | None:
    name, agreed = QInputDialog.getItem(w, title, words, list(names), editable=False)
    return name if agreed else None


def _label(w: "MainWindow") -> Label:
    return next(label for label in w.editor.labels if label.name == w.editor.current_label)


def _folder(w: "MainWindow") -> str:
    return w.editor.project.folder if w.editor.edit_history else ""
