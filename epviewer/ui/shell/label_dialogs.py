"""The edits of a label or a shape that have to ask something first."""

import json
from contextlib import suppress
from typing import Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QInputDialog, QWidget

from epviewer.records.labels import Label
from epviewer.workspace.label import label_bulk_edits, label_edits, shape_edits
from epviewer.workspace.project.bulk_editor import BulkEditor
from epviewer.workspace.project.editor import ProjectEditor


def current_label(editor: ProjectEditor) -> Label:
    """The record of the label that new shapes get."""
    return next(label for label in editor.labels if label.name == editor.current_label)


def rename_label(parent: QWidget, bulk_editor: BulkEditor) -> None:
    """Ask for the current label's new name, and rename it."""
    label = current_label(bulk_editor.editor)
    title = f"Rename {label.name}"
    name, accepted = QInputDialog.getText(parent, title, "New name", text=label.name)
    if accepted:
        label_bulk_edits.rename_label(bulk_editor, label, name)


def merge_label(parent: QWidget, bulk_editor: BulkEditor) -> None:
    """Ask for another label, and merge the current one into it."""
    editor = bulk_editor.editor
    label = current_label(editor)
    targets = {target.name: target for target in editor.labels if target != label}
    name, accepted = QInputDialog.getItem(
        parent, f"Merge {label.name}", "In every photo, into", list(targets), editable=False
    )
    if accepted and name:
        label_bulk_edits.merge_label(bulk_editor, label, targets[name])


def set_synonyms(parent: QWidget, editor: ProjectEditor) -> None:
    """Let the user edit the current label's synonyms."""
    label = current_label(editor)
    title = f"Synonyms of {label.name}"
    prompt = "Names that imports and suggestions take for this label, one a line"
    text, accepted = QInputDialog.getMultiLineText(parent, title, prompt, "\n".join(label.synonyms))
    if accepted:
        label_edits.set_synonyms(editor, label, text.splitlines())


def set_colour(parent: QWidget, editor: ProjectEditor) -> None:
    """Let the user choose the current label's colour."""
    label = current_label(editor)
    colour = QColorDialog.getColor(QColor(label.colour), parent, label.name)
    if colour.isValid():
        label_edits.set_colour(editor, label, colour.name())


def set_attributes(parent: QWidget, editor: ProjectEditor) -> None:
    """Let the user edit the selected shape's attributes, as lines of `name = value`.

    A line that is left as it was keeps its value exactly, however it would be parsed.
    """
    shown_lines = {
        f"{name} = {json.dumps(value, ensure_ascii=False)}": (name, value)
        for name, value in editor.selected_shapes[0].attributes.items()
    }
    prompt = "One a line, such as: ignore = 1"
    text, accepted = QInputDialog.getMultiLineText(
        parent, "Attributes", prompt, "\n".join(shown_lines)
    )
    if not accepted:
        return
    attributes = {}
    for line in text.split("\n"):
        if line.strip():
            name, value = shown_lines.get(line) or _parse_attribute(line)
            attributes[name] = value
    shape_edits.set_attributes(editor, attributes)


def _parse_attribute(line: str) -> tuple[str, Any]:
    """The name and the value in a typed line. A name alone means True.

    What JSON would write just so is read as JSON. Anything else, such as 1.10, stays text.
    """
    name, equals_sign, text = (part.strip() for part in line.partition("="))
    if not equals_sign:
        return name, True
    with suppress(ValueError):
        value = json.loads(text)
        if json.dumps(value, allow_nan=False, ensure_ascii=False) == text:
            return name, value
    return name, text
