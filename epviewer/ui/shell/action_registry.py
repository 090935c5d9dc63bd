"""The menus, the toolbar and the key sheet, built from the table of actions."""

from functools import partial
from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QPalette
from PySide6.QtWidgets import QDialog, QLabel, QMenu, QToolButton

from epviewer.ui.shell import icons
from epviewer.ui.shell.action_spec import ActionSpec
from epviewer.ui.shell.menus import GESTURES, MENUS
from epviewer.ui.widgets import controls

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow

SHORTCUT_COLUMNS = (
    ("File", "View", "Photo", "Labels"),
    ("Edit", "Help"),
    ("Tools", "Drafts"),
    ("Pursuit", "Take part"),
    ("Comparison", "Evaluation", "Training", "Pointer"),
)


class ActionRegistry(dict[str, QAction]):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window = window
        self.menus: dict[str, QMenu] = {}
        self.toolbar = window.addToolBar("Commands")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        self._separators: dict[str, QAction] = {}
        for menu in MENUS:
            self.menus[menu.title] = window.menuBar().addMenu(menu.title)
            if menu.view and any(action.icon and action.on_toolbar for action in menu.actions):
                self._separators[menu.title] = self.toolbar.addSeparator()
            for action in menu.actions:
                self._add(action, self.menus[menu.title])

    def refresh(self) -> None:
        window = self._window
        for menu in MENUS:
            applies = menu.view in (None, window.session.view)
            self.menus[menu.title].menuAction().setVisible(applies)
            if separator := self._separators.get(menu.title):
                separator.setVisible(applies)
            for action in menu.actions:
                command = self[action.title]
                command.setVisible(applies)
                command.setEnabled(applies and bool(action.is_enabled(window)))
                if action.is_checked and applies:
                    command.setChecked(bool(action.is_checked(window)))

    def create_button(self, title: str, words: str | None = None) -> QToolButton:
        """For a view's own use. With no words it shows the icon."""
        button = QToolButton(autoRaise=not words)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self[title].setIconText(words or title)
        button.setDefaultAction(self[title])
        button.setIconSize(QSize(20, 20))
        return button

    def update_icons(self, palette: QPalette) -> None:
        normal = palette.color(QPalette.ColorRole.ButtonText)
        faint = palette.color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.ButtonText)
        for action in (action for menu in MENUS for action in menu.actions):
            if action.icon:
                self[action.title].setIcon(icons.render_icon(action.icon, normal, faint))

    def _add(self, action: ActionSpec, menu: QMenu) -> None:
        command = self[action.title] = QAction(action.title, self._window)
        command.setShortcuts([QKeySequence(key) for key in action.shortcuts.split()])
        command.setToolTip(action.title + f" ({_shown(action)})" * bool(action.shortcuts))
        command.setCheckable(action.is_checked is not None)
        command.triggered.connect(partial(self._run, action))
        self._window.addAction(command)
        if action.in_menu:
            menu.addAction(command)
        if action.icon and action.on_toolbar:
            self.toolbar.addAction(command)
            button = self.toolbar.widgetForAction(command)
            if isinstance(button, QToolButton) and not action.shows_text:
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def _run(self, action: ActionSpec, _: bool = False) -> None:
        self._window.setFocus()  # a field that is being typed in is applied first
        if action.title != "Cancel":
            self._window.session.tools.select.end_drag()
        action.run(self._window)
        self._window.refresh()


def create_shortcuts_dialog(window: "MainWindow") -> QDialog:
    rows = {menu.title: _rows(menu.actions) for menu in MENUS}
    rows["Pointer"] = list(GESTURES)
    sheet = QDialog(window)
    sheet.setWindowTitle("Keys")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    columns = []
    for titles in SHORTCUT_COLUMNS:
        html = "".join(
            f"<tr><th colspan=2 align=left><br>{title}</th></tr>"
            + "".join(
                f"<tr><td>{a}&nbsp;&nbsp;</td><td>{escape(k)}</td></tr>" for a, k in rows[title]
            )
            for title in titles
        )
        columns.append(QLabel(f"<table>{html}</table>", alignment=Qt.AlignmentFlag.AlignTop))
    sheet.setLayout(layout := controls.hbox(*columns))
    layout.setSpacing(24)
    return sheet


def _rows(actions: tuple[ActionSpec, ...]) -> list[tuple[str, str]]:
    """The keys that have no menu entry come in families, each of which gets one row."""
    rows = [
        (action.title, _shown(action)) for action in actions if action.shortcuts and action.in_menu
    ]
    if family := [action for action in actions if not action.in_menu]:
        rows.append((family[0].title.split()[0], f"{_shown(family[0])} … {_shown(family[-1])}"))
    return rows


def _shown(action: ActionSpec) -> str:
    first = "".join(action.shortcuts.split()[:1])
    return QKeySequence(first).toString(QKeySequence.SequenceFormat.NativeText)
