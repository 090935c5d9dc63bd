"""The few commands that have to ask something first."""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QFileDialog, QInputDialog, QMessageBox

from epviewer.scene.labels import Label
from epviewer.scene.photo import SUFFIXES
from epviewer.scene.words import counted
from epviewer.store.project import SUFFIX
from epviewer.workspace import label_edits, shape_edits

if TYPE_CHECKING:
    from epviewer.ui.window import Window

PROJECTS = f"Projects (*{SUFFIX})"


def open_photo(w: "Window") -> None:
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in SUFFIXES)
    kinds = f"Photos ({patterns});;All files (*)"
    if name := QFileDialog.getOpenFileName(w, "Open a photo", _folder(w), kinds)[0]:
        w.open([Path(name)])


def open_folder(w: "Window") -> None:
    if name := QFileDialog.getExistingDirectory(w, "Open a folder", _folder(w)):
        w.open([Path(name)])


def open_project(w: "Window") -> None:
    if name := QFileDialog.getOpenFileName(w, "Open a project", _folder(w), PROJECTS)[0]:
        w.open([Path(name)])


def save_copy(w: "Window") -> None:
    start = str(Path.home() / f"copy{SUFFIX}")
    title = "Save the project elsewhere"
    never_replaces = QFileDialog.Option.DontConfirmOverwrite  # so it does not offer to
    if name := QFileDialog.getSaveFileName(w, title, start, PROJECTS, "", never_replaces)[0]:
        w.bench.save_copy(Path(name.removesuffix(SUFFIX) + SUFFIX))


def may_leave(w: "Window") -> bool:
    """Whether the project may be closed. Edits that are not saved are never dropped unasked."""
    ledger, buttons = w.bench.ledger, QMessageBox.StandardButton
    if w.desk.modelling.training.pending:
        words = "Stop the training? It goes on from there when you train again."
        if QMessageBox.warning(w, "epviewer", words, buttons.Ok | buttons.Cancel) == buttons.Cancel:
            return False
    if w.desk.transfers.jobs.pending:
        words = "Stop the import or export? It is not finished."
        if QMessageBox.warning(w, "epviewer", words, buttons.Ok | buttons.Cancel) == buttons.Cancel:
            return False
        w.desk.transfers.cancel()
    if ledger and ledger.unsaved:
        ledger.retry()
    if not (ledger and ledger.unsaved):
        return True
    words = f"{counted(ledger.unsaved, 'edit')} could not be saved. Save the project elsewhere?"
    offered = buttons.Save | buttons.Discard | buttons.Cancel
    answer = QMessageBox.warning(w, "epviewer", words, offered, buttons.Save)
    if answer == buttons.Save:
        save_copy(w)
    return answer == buttons.Discard or w.bench.ledger is not ledger


def about(w: "Window") -> None:
    words = "Label photos of tables, and watch Entropy Pursuit find the tableware in them."
    QMessageBox.about(w, "About epviewer", f"epviewer {version('epviewer')}\n\n{words}")


def rename_label(w: "Window") -> None:
    label = _label(w)
    name, agreed = QInputDialog.getText(w, f"Rename {label.name}", "New name", text=label.name)
    if agreed:
        label_edits.rename_label(w.bench, label, name)


def merge_label(w: "Window") -> None:
    label = _label(w)
    others = {other.name: other for other in w.bench.labels if other != label}
    if name := _one_of(w, f"Merge {label.name}", "In every photo, into", others):
        label_edits.merge_label(w.bench, label, others[name])


def set_synonyms(w: "Window") -> None:
    label, words = _label(w), "Names that imports and suggestions take for this label, one a line"
    title, now = f"Synonyms of {label.name}", "\n".join(label.synonyms)
    text, agreed = QInputDialog.getMultiLineText(w, title, words, now)
    if agreed:
        label_edits.set_synonyms(w.bench, label, text.splitlines())


def set_colour(w: "Window") -> None:
    label = _label(w)
    if (colour := QColorDialog.getColor(QColor(label.colour), w, label.name)).isValid():
        label_edits.set_colour(w.bench, label, colour.name())


def delete_label(w: "Window") -> None:
    label_edits.delete_label(w.bench, _label(w))


def move_label_to_top(w: "Window") -> None:
    label_edits.move_to_top(w.bench, _label(w))


def set_attributes(w: "Window") -> None:
    before = w.bench.selected[0].attributes
    lines = {f"{k} = {json.dumps(v, ensure_ascii=False)}": (k, v) for k, v in before.items()}
    words = "One a line, such as: ignore = 1"
    text, agreed = QInputDialog.getMultiLineText(w, "Attributes", words, "\n".join(lines))
    if agreed:
        typed = filter(str.strip, text.split("\n"))
        shape_edits.set_attributes(w.bench, dict(lines.get(t) or _attribute(t) for t in typed))


def _attribute(line: str) -> tuple[str, Any]:
    """What JSON would write just so is read as JSON. Anything else, such as 1.10, stays text."""
    name, equals, text = (part.strip() for part in line.partition("="))
    with suppress(ValueError):
        if json.dumps(value := json.loads(text), allow_nan=False, ensure_ascii=False) == text:
            return name, value
    return name, text if equals else True


def _one_of(w: "Window", title: str, words: str, names: Iterable[str]) -> str | None:
    name, agreed = QInputDialog.getItem(w, title, words, list(names), editable=False)
    return name if agreed else None


def _label(w: "Window") -> Label:
    return next(label for label in w.bench.labels if label.name == w.bench.label)


def _folder(w: "Window") -> str:
    return w.bench.project.folder if w.bench.ledger else ""
