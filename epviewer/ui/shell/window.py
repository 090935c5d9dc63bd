"""The main window. Only `app` imports this: everything else is passed what it needs."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QProgressBar,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from epviewer.formats.common import label_formats
from epviewer.ui import style
from epviewer.ui.label.view import LabelView
from epviewer.ui.shell import dialogs, preferences
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_registry import ActionRegistry
from epviewer.ui.shell.banner import Banner
from epviewer.ui.shell.exporter import Exporter
from epviewer.ui.shell.menus import create_menu_specs
from epviewer.ui.shell.note_strip import NoteStrip
from epviewer.ui.shell.shortcuts_dialog import create_shortcuts_dialog
from epviewer.ui.shell.status import status_line, window_title
from epviewer.ui.shell.transfer_dialogs import show_transfer_result
from epviewer.ui.shell.welcome import create_welcome_page
from epviewer.ui.widgets import controls
from epviewer.util.files import resource_path
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.early_session import EarlySession
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.opening import is_photo_path
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.session import Session, ViewKind

if TYPE_CHECKING:
    from epviewer.ui.compare.view import CompareView
    from epviewer.ui.evaluate.view import EvaluateView
    from epviewer.ui.model.view import ModelView
    from epviewer.ui.pursue.view import PursueView
    from epviewer.ui.shell.settings_bar import SettingsBar

STEP_MILLISECONDS = 300  # slow enough to follow
POLL_MILLISECONDS = 1000
# From the first photo, so that the thumbnails are painted. It loads what the launch left out.
FIRST_POLL_MILLISECONDS = 200
WINDOW_FRAME_SIZE = QSize(8, 40)  # the frame is not known until the window is shown
PREFERRED_SIZE = QSize(1600, 960)
PROGRESS_STEPS = 1000


class MainWindow(QMainWindow):
    """Owns a `Session`, and shows it: its current view, the menus, the banner and the status.

    The session calls `refresh` after every change. Each view but the Label view is imported and
    made when it is first needed.
    """

    # Brings a job's callback to the GUI thread. It needs a slot: a plain function connected to a
    # signal would run on the thread that emits it.
    _posted = Signal(object)

    def __init__(self, source: ModelLoader | EarlySession) -> None:
        """Begin a session with these models, or take over the one that the launch has begun."""
        super().__init__()
        early_session = source if isinstance(source, EarlySession) else EarlySession(source)
        self._posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)
        self._is_closed = False
        self._has_had_photo = False
        self.theme = preferences.theme()
        self.session: Session = early_session.session
        self.session.drafter.is_drafting_ahead = preferences.drafts_ahead()
        self.session.choice_memory.read = preferences.model_choice
        self.session.choice_memory.write = preferences.set_model_choice
        self.session.restore_model_choice()
        self.editor: ProjectEditor = self.session.editor
        self.playback: Playback = self.session.playback
        tools = self.session.tools
        tools.label_tools = preferences.label_tools()
        tools.on_label_tools_changed = partial(preferences.set_label_tools, tools.label_tools)
        self._exporter = Exporter(self, self.session)

        context = ActionContext(self.session, window=self, parent=self, exporter=self._exporter)
        self.action_registry: ActionRegistry = ActionRegistry(
            self, self.session, create_menu_specs(context), after_action=self.refresh
        )
        self.action_registry.update_icons(QApplication.palette())
        self._settings_bar_action: QAction | None = None  # which shows and hides it, once made

        self.label_view: LabelView = LabelView(self.session, self.action_registry.menus)
        save_copy = partial(dialogs.save_copy, self, self.editor)
        self.banner = Banner(self.session, save_copy, self._offer_restore)
        self.note_strip = NoteStrip(self.session)
        self._pages = QStackedWidget()
        self._welcome_page = create_welcome_page(self.action_registry)
        self.status_label = style.plain_label()
        self.progress_bar = QProgressBar(textVisible=False)
        self.cancel_button = controls.button("Cancel", self.session.cancel)
        self._lay_out()

        self.playback_timer = self._start_timer(STEP_MILLISECONDS, self.playback.tick)
        self.poll_timer = self._start_timer(POLL_MILLISECONDS, self._poll)
        self.setWindowIcon(QIcon(str(resource_path("icons/epviewer.svg"))))
        self.setAcceptDrops(True)
        available_size = self.screen().availableSize() - WINDOW_FRAME_SIZE
        self.resize(available_size.boundedTo(PREFERRED_SIZE))
        self.setFocus()
        early_session.hand_over(self._posted.emit, self.refresh)
        self.refresh()

    @cached_property
    def settings_bar(self) -> "SettingsBar":
        from epviewer.ui.shell.settings_bar import SettingsBar

        bar = SettingsBar(self.session, self.action_registry)
        self._settings_bar_action = self.action_registry.toolbar.addWidget(bar)
        return bar

    @cached_property
    def pursue_view(self) -> "PursueView":
        from epviewer.ui.pursue.view import PursueView

        view = PursueView(self.session, self.action_registry)
        self._pages.addWidget(view)
        return view

    @cached_property
    def compare_view(self) -> "CompareView":
        from epviewer.ui.compare.view import CompareView

        view = CompareView(self.session)
        self._pages.addWidget(view)
        return view

    @cached_property
    def evaluate_view(self) -> "EvaluateView":
        from epviewer.ui.evaluate.view import EvaluateView

        view = EvaluateView(self.session, self.action_registry)
        self._pages.addWidget(view)
        return view

    @cached_property
    def model_view(self) -> "ModelView":
        from epviewer.ui.model.view import ModelView

        view = ModelView(self.session, self.action_registry)
        self._pages.addWidget(view)
        return view

    @property
    def current_page(self) -> QWidget:
        """The widget of the session's view, or the first screen."""
        return self._current_view() or self._welcome_page

    def open(self, paths: Sequence[Path]) -> None:
        """Open photos, a folder or a project, if the user lets the current project be closed."""
        self.session.run_archive.flush()
        if dialogs.confirm_close_project(self, self.session):
            self.session.open(paths)
            self.remember_if_opened(paths[0])

    def remember_if_opened(self, path: Path) -> None:
        """Have the next launch go on with this folder or project, unless it failed to open."""
        if self.editor.opened_path == path and not is_photo_path(path):
            preferences.set_last_project(path)

    def open_demo(self) -> None:
        self.session.run_archive.flush()
        if dialogs.confirm_close_project(self, self.session):
            self.session.open_demo()

    def export_widget(self, widget: QWidget) -> None:
        """Ask where an image of `widget` goes, and save it. Widgets know this as WidgetExporter."""
        self._exporter.export_widget(widget)

    def zoom_to_fit(self) -> None:
        if self.session.view is ViewKind.PURSUE:
            self.pursue_view.photo_view.shared_zoom.zoom_to(None)
        elif self.session.view is ViewKind.COMPARE:
            self.compare_view.shared_zoom.zoom_to(None)
        elif self.session.view is ViewKind.MODEL:
            self.model_view.photo_view.shared_zoom.zoom_to(None)
        else:
            self.label_view.canvas.zoom_to_fit()

    def set_theme(self, name: str) -> None:
        """Apply one of `style.THEMES`, and remember it for the next launch."""
        self.theme = name
        preferences.set_theme(name)
        style.apply_theme(name)
        self.action_registry.update_icons(QApplication.palette())

    def show_shortcuts(self) -> None:
        create_shortcuts_dialog(self, self.action_registry.menu_specs, self.session.view).show()

    def refresh(self) -> None:
        """Bring everything that is shown up to date with the session."""
        session = self.session
        if transfer_result := session.transfers.pending_result:
            session.transfers.pending_result = None
            show_transfer_result(self, session, transfer_result)
        self.action_registry.refresh()
        has_settings = session.view not in (ViewKind.WELCOME, ViewKind.LABEL)
        if has_settings:
            self.settings_bar.refresh()
        if self._settings_bar_action:
            self._settings_bar_action.setVisible(has_settings)
        if view := self._current_view():
            if self._pages.currentWidget() is not view:
                self._pages.setCurrentWidget(view)
                self.setFocus()  # or the page's first field would get it, and swallow the keys
            view.refresh()
        self.banner.refresh()
        self.note_strip.refresh()
        self.setWindowTitle(window_title(session))
        self.status_label.setText(status_line(session))
        self._refresh_progress_bar()
        if self.editor.loaded_photo and not self._has_had_photo:
            self._has_had_photo = True
            self.poll_timer.setInterval(FIRST_POLL_MILLISECONDS)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """While labelling, photos and folders join the project, and labels are imported."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        is_labelling = self.session.view is ViewKind.LABEL
        if not (is_labelling and (paths[0].is_dir() or is_photo_path(paths[0]))):
            self.open(paths)
        elif paths[0].suffix.lower() in label_formats.IMPORT_SUFFIXES:
            self.session.transfers.import_from(paths[0])
        else:
            self.editor.add_photos(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        from epviewer.ui.widgets.crop_grid import CropGrid  # which a launch need not wait for

        self.setFocus()  # a field that is being typed in is applied
        self.session.run_archive.flush()
        if not self._is_closed and not dialogs.confirm_close_project(self, self.session):
            event.ignore()
            return
        self._is_closed = True
        self.hide()  # the current job may need a moment
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.label_view.photos.thumbnails.close()
        for grid in self.findChildren(CropGrid):
            grid.close_loader()
        self.session.close()
        super().closeEvent(event)

    def _lay_out(self) -> None:
        self._pages.addWidget(self._welcome_page)
        self._pages.addWidget(self.label_view)
        centre = QWidget()
        self.setCentralWidget(centre)
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self.note_strip)
        column.addWidget(self._pages, 1)

        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress_bar.setFixedSize(200, 12)
        self.statusBar().addWidget(self.status_label, 1)
        self.statusBar().addPermanentWidget(self.progress_bar)
        # No taller than the text, or the photo would jump whenever it appears.
        self.cancel_button.setFixedHeight(self.status_label.sizeHint().height())
        self.statusBar().addPermanentWidget(self.cancel_button)

    def _start_timer(self, milliseconds: int, on_timeout: Callable[[], object]) -> QTimer:
        timer = QTimer(self, interval=milliseconds)
        timer.timeout.connect(on_timeout)
        timer.start()
        return timer

    def _poll(self) -> None:
        self.poll_timer.setInterval(POLL_MILLISECONDS)
        self.editor.poll()

    def _current_view(
        self,
    ) -> "LabelView | PursueView | CompareView | EvaluateView | ModelView | None":
        match self.session.view:
            case ViewKind.WELCOME:
                return None
            case ViewKind.LABEL:
                return self.label_view
            case ViewKind.PURSUE:
                return self.pursue_view
            case ViewKind.COMPARE:
                return self.compare_view
            case ViewKind.EVALUATE:
                return self.evaluate_view
            case ViewKind.MODEL:
                return self.model_view

    def _refresh_progress_bar(self) -> None:
        progress = self.session.progress
        self.progress_bar.setVisible(progress is not None)
        self.cancel_button.setVisible(self.session.can_cancel)
        if progress:
            # With a maximum of 0 the bar shows only that something is going on.
            self.progress_bar.setMaximum(PROGRESS_STEPS if progress.total else 0)
            total = progress.total or 1
            self.progress_bar.setValue(round(PROGRESS_STEPS * progress.done / total))

    def _offer_restore(self) -> None:
        from epviewer.ui.shell import restore_dialog  # which a launch need not wait for

        restore_dialog.offer_restore(self, self.editor, self.open)

    @Slot(object)
    def _run_posted(self, callback: Callable[[], None]) -> None:
        if not self._is_closed:
            callback()
