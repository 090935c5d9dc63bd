"""The dialog that lists every key, and what the pointer does."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.widgets import controls

# The sections in each column: the titles of menus, and "Pointer" for the gestures.
SHORTCUT_COLUMNS = (
    ("File", "View", "Photo", "Labels"),
    ("Edit", "Networks", "Help"),
    ("Tools", "Drafts", "Table"),
    ("Pursuit", "Take part"),
    ("Comparison", "Evaluation", "Training", "Pointer"),
)
GESTURES = (
    ("Zoom at the pointer", "Wheel"),
    ("Pan", "Right, middle or Space drag"),
    ("Select more", "Shift+click, Shift+drag"),
    ("Insert a vertex", "Drag or double-click an edge"),
    ("Delete a vertex", "Right-click it"),
    ("Check: outline an object", "Click, or drag a box"),
    ("Check: one on another", "Ctrl+click"),
    ("Check: reject a draft", "Right-click it"),
    ("Add to the selected shape", "Shift+click, Shift+drag"),
    ("Take from it", "Right-click, Ctrl+drag"),
    ("Pursue: a detection's evidence", "Click it"),
    ("Pursue: ask an annocell", "Double-click"),
    ("Export one picture", "Right-click it"),
)

_Row = tuple[str, str]  # what is done, and by which key or gesture


def create_shortcuts_dialog(parent: QWidget, menus: Sequence[MenuSpec]) -> QDialog:
    sections = {menu.title: _shortcut_rows(menu.actions) for menu in menus}
    sections["Pointer"] = list(GESTURES)
    columns = []
    for titles in SHORTCUT_COLUMNS:
        html = "".join(_section_html(title, sections[title]) for title in titles)
        columns.append(QLabel(f"<table>{html}</table>", alignment=Qt.AlignmentFlag.AlignTop))
    layout = controls.hbox(*columns)
    layout.setSpacing(24)

    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(layout)
    return dialog


def shortcut_text(action: ActionSpec) -> str:
    """The action's first shortcut as this platform writes it; empty if it has none."""
    first, _, _ = action.shortcuts.partition(" ")
    return QKeySequence(first).toString(QKeySequence.SequenceFormat.NativeText)


def _shortcut_rows(actions: Sequence[ActionSpec]) -> list[_Row]:
    """A row for each menu entry that has a key, and one for the family of keys with no entry."""
    rows = [
        (action.title, shortcut_text(action))
        for action in actions
        if action.shortcuts and action.in_menu
    ]
    family = [action for action in actions if not action.in_menu]
    if family:
        family_name = family[0].title.split()[0]
        rows.append((family_name, f"{shortcut_text(family[0])} … {shortcut_text(family[-1])}"))
    return rows


def _section_html(title: str, rows: Sequence[_Row]) -> str:
    html = f"<tr><th colspan=2 align=left><br>{title}</th></tr>"
    for effect, keys in rows:
        html += f"<tr><td>{effect}&nbsp;&nbsp;</td><td>{escape(keys)}</td></tr>"
    return html
