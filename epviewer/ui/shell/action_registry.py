"""The menu bar and the toolbar, built from the specs of the menus."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QPalette
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton

from epviewer.ui.shell import icons
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.shell.shortcuts_dialog import shortcut_text
from epviewer.workspace.session import Session

ICON_SIZE = QSize(20, 20)


class ActionRegistry(dict[str, QAction]):
    """Every action of a window, by title. The views know it as `ActionButtons`."""

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        menu_specs: Sequence[MenuSpec],
        after_action: Callable[[], None],
    ) -> None:
        """Give `window` its menus and its toolbar."""
        super().__init__()
        self._window = window
        self._session = session
        self._after_action = after_action
        self.menu_specs = menu_specs
        self.menus: dict[str, QMenu] = {}
        self._toolbar_separators: dict[str, QAction] = {}  # by the title of the menu after each

        self.toolbar = window.addToolBar("Commands")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(ICON_SIZE)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        for menu_spec in menu_specs:
            self._add_menu(menu_spec)

    def refresh(self) -> None:
        """Show the current view's menus, and enable and check each action as its spec says."""
        for menu_spec in self.menu_specs:
            applies = menu_spec.view in (None, self._session.view)
            self.menus[menu_spec.title].menuAction().setVisible(applies)
            if separator := self._toolbar_separators.get(menu_spec.title):
                separator.setVisible(applies)
            for spec in menu_spec.actions:
                action = self[spec.title]
                action.setVisible(applies)
                action.setEnabled(applies and bool(spec.is_enabled()))
                if spec.is_checked and applies:
                    action.setChecked(bool(spec.is_checked()))

    def create_button(self, title: str, text: str | None = None) -> QToolButton:
        """Return a button for the action called `title`. It shows `text`, or else the icon."""
        button = QToolButton(autoRaise=not text)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self[title].setIconText(text or title)
        button.setDefaultAction(self[title])
        button.setIconSize(ICON_SIZE)
        return button

    def update_icons(self, palette: QPalette) -> None:
        """Draw every icon anew, in the palette's colours."""
        role = QPalette.ColorRole.ButtonText
        colour = palette.color(role)
        disabled_colour = palette.color(QPalette.ColorGroup.Disabled, role)
        for menu_spec in self.menu_specs:
            for spec in menu_spec.actions:
                if spec.icon:
                    self[spec.title].setIcon(icons.render_icon(spec.icon, colour, disabled_colour))

    def _add_menu(self, menu_spec: MenuSpec) -> None:
        menu = self._window.menuBar().addMenu(menu_spec.title)
        self.menus[menu_spec.title] = menu
        if menu_spec.view and any(spec.has_toolbar_button for spec in menu_spec.actions):
            self._toolbar_separators[menu_spec.title] = self.toolbar.addSeparator()
        for spec in menu_spec.actions:
            self._add_action(spec, menu)

    def _add_action(self, spec: ActionSpec, menu: QMenu) -> None:
        action = QAction(spec.title, self._window)
        action.setShortcuts([QKeySequence(key) for key in spec.shortcuts.split()])
        action.setToolTip(f"{spec.title} ({shortcut_text(spec)})" if spec.shortcuts else spec.title)
        action.setCheckable(spec.is_checked is not None)
        action.setAutoRepeat(spec.repeats)
        action.setIconText(spec.button_text or spec.title)
        action.triggered.connect(partial(self._run, spec))
        self[spec.title] = action
        self._window.addAction(action)
        if spec.in_menu:
            menu.addAction(action)
        if spec.has_toolbar_button:
            self.toolbar.addAction(action)
            button = self.toolbar.widgetForAction(action)
            if isinstance(button, QToolButton) and not spec.shows_text:
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def _run(self, spec: ActionSpec, _checked: bool = False) -> None:
        self._window.setFocus()  # a field that is being typed in is applied first
        if spec.ends_drag:
            self._session.tools.current.end_drag()
        spec.run()
        self._after_action()
