"""The dialog that lists every key, and what the pointer does."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QHBoxLayout, QLabel, QTabWidget, QWidget

from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.widgets import controls
from epviewer.util.text import with_native_keys
from epviewer.workspace.session import ViewKind

MAX_COLUMN_LINES = 30
HEADING_LINES = 2
COLUMN_SPACING = 24  # pixels
# The dialog's pages, with the views whose menus each has. None stands for those of every view.
PAGES: dict[str, tuple[ViewKind | None, ...]] = {
    "Everywhere": (None, ViewKind.WELCOME),
    "Label": (ViewKind.LABEL,),
    "Pursue and the other views": (
        ViewKind.PURSUE,
        ViewKind.COMPARE,
        ViewKind.EVALUATE,
        ViewKind.MODEL,
    ),
}

_Row = tuple[str, str]  # what is done, and by which key or gesture

# By the view in which they work, and then by their heading.
GESTURES: dict[ViewKind | None, dict[str, list[_Row]]] = {
    None: {
        "Pointer": [
            ("Zoom at the pointer", "Wheel, or pinch"),
            ("Pan on a trackpad", "Two fingers"),
            ("Export one picture", "Right-click it"),
        ],
    },
    ViewKind.LABEL: {
        "Pointer": [
            ("Pan", "Right, middle or Space drag"),
            ("Select more", "Shift+click, Shift+drag"),
            ("Insert a vertex", "Drag or double-click an edge"),
            ("Delete a vertex", "Right-click it"),
        ],
        "Pointer, with Check": [
            ("Outline an object", "Click, or drag a box"),
            ("Outline one on another", "Ctrl+click"),
            ("Trace an outline", "Drag round it"),
            ("Reject a draft", "Right-click it"),
            ("Relabel a draft", "Point at its name"),
            ("Add to the selected shape", "Shift+click, Shift+drag"),
            ("Take from it", "Right-click, Ctrl+drag"),
        ],
    },
    ViewKind.PURSUE: {
        "Pointer": [("A detection's evidence", "Click it"), ("Ask an annocell", "Double-click")],
    },
}


def create_shortcuts_dialog(parent: QWidget, menus: Sequence[MenuSpec], view: ViewKind) -> QDialog:
    """The dialog, open at the page of `view`."""
    tabs = QTabWidget()
    for title, views in PAGES.items():
        sections = {
            menu.title: _shortcut_rows(menu.actions) for menu in menus if menu.view in views
        }
        for page_view in views:
            sections |= GESTURES.get(page_view, {})
        index = tabs.addTab(_create_page(sections), title)
        if view in views:
            tabs.setCurrentIndex(index)

    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(controls.hbox(tabs))
    return dialog


def _create_page(sections: dict[str, list[_Row]]) -> QWidget:
    """The sections that have any rows, in as many columns as they need."""
    columns = [""]
    line_count = 0
    for title, rows in sections.items():
        if not rows:
            continue
        if line_count and line_count + HEADING_LINES + len(rows) > MAX_COLUMN_LINES:
            columns.append("")
            line_count = 0
        columns[-1] += _section_html(title, rows)
        line_count += HEADING_LINES + len(rows)
    page = QWidget()
    layout = QHBoxLayout(page)
    layout.setSpacing(COLUMN_SPACING)
    for html in columns:
        layout.addWidget(QLabel(f"<table>{html}</table>", alignment=Qt.AlignmentFlag.AlignTop))
    layout.addStretch()
    return page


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
        html += f"<tr><td>{effect}&nbsp;&nbsp;</td><td>{escape(with_native_keys(keys))}</td></tr>"
    return html
