"""The main window."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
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
from epviewer.ui.shell.action_registry import ActionRegistry, create_shortcuts_dialog
from epviewer.ui.shell.banner import Banner
from epviewer.ui.shell.settings_bar import SettingsBar
from epviewer.ui.shell.status import status_line, window_title
from epviewer.ui.shell.transfer_dialogs import show_transfer_result
from epviewer.ui.shell.welcome import create_welcome_page
from epviewer.util.files import resource_path
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.opening import is_photo_path
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.session import Session, ViewKind

if TYPE_CHECKING:
    from epviewer.ui.compare.view import CompareView
    from epviewer.ui.evaluate.view import EvaluateView
    from epviewer.ui.model.view import ModelView
    from epviewer.ui.pursue.view import PursueView

STEP_MILLISECONDS = 300  # slow enough to follow
POLL_MILLISECONDS = 1000
WINDOW_FRAME_SIZE = QSize(8, 40)  # the frame is not known until the window is shown


class MainWindow(QMainWindow):
    # A plain function connected to a signal would run on the thread that emits it.
    _posted = Signal(object)

    def __init__(self, models: ModelLoader) -> None:
        super().__init__()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._closed = False
        self.export_folder = Path.home()
        self.session: Session = Session(models, self._posted.emit, self.refresh)
        self.editor: ProjectEditor = self.session.editor
        self.playback: Playback = self.session.playback
        self.commands: ActionRegistry = ActionRegistry(self)
        self.settings_bar = SettingsBar(self.session)
        self._settings_place = self.commands.toolbar.addWidget(self.settings_bar)
        self.label_view: LabelView = LabelView(self.session, self.commands.menus)

        self.banner = Banner(self.session, partial(dialogs.save_copy, self), self._restore)
        self._pages = QStackedWidget()
        self._welcome = create_welcome_page(self.commands)
        self._pages.addWidget(self._welcome)
        self._pages.addWidget(self.label_view)
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self._pages, 1)

        self.status_label = style.plain_label()
        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setFixedSize(200, 12)
        self.statusBar().addWidget(self.status_label, 1)
        self.statusBar().addPermanentWidget(self.progress_bar)

        self.playback_timer = QTimer(self, interval=STEP_MILLISECONDS)
        self.playback_timer.timeout.connect(self.playback.tick)
        self.poll_timer = QTimer(self, interval=POLL_MILLISECONDS)
        self.poll_timer.timeout.connect(self.editor.poll)
        for timer in (self.playback_timer, self.poll_timer):
            timer.start()
        self.theme = preferences.theme()
        self.commands.update_icons(QApplication.palette())
        self.setWindowIcon(QIcon(str(resource_path("icons/epviewer.svg"))))
        self.setAcceptDrops(True)
        room = self.screen().availableSize() - WINDOW_FRAME_SIZE
        self.resize(room.boundedTo(QSize(1600, 960)))
        self.setFocus()
        self.refresh()

    @cached_property
    def pursue_view(self) -> "PursueView":
        from epviewer.ui.pursue.view import PursueView

        self._pages.addWidget(view := PursueView(self.session, self.commands))
        return view

    @cached_property
    def compare_view(self) -> "CompareView":
        from epviewer.ui.compare.view import CompareView

        self._pages.addWidget(view := CompareView(self.session))
        return view

    @cached_property
    def evaluate_view(self) -> "EvaluateView":
        from epviewer.ui.evaluate.view import EvaluateView

        self._pages.addWidget(view := EvaluateView(self.session, self.commands))
        return view

    @cached_property
    def model_view(self) -> "ModelView":
        from epviewer.ui.model.view import ModelView

        self._pages.addWidget(view := ModelView(self.session, self.commands))
        return view

    @property
    def current_page(self) -> Any:
        """The view on show. Each but the Label view is made when it is first wanted."""
        view = self.session.view
        return (
            self._welcome
            if view is ViewKind.WELCOME
            else getattr(self, f"{view.value.lower()}_view")
        )

    def open(self, paths: Sequence[Path]) -> None:
        self.session.run_archive.flush()
        if dialogs.confirm_close_project(self):
            self.session.open(paths)
            if self.editor.opened_path == paths[0] and not is_photo_path(paths[0]):
                preferences.set_last_project(paths[0])

    def open_demo(self) -> None:
        self.session.run_archive.flush()
        if dialogs.confirm_close_project(self):
            self.session.open_demo()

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
        self.theme = name
        preferences.set_theme(name)
        style.apply_theme(name)
        self.commands.update_icons(QApplication.palette())

    def show_shortcuts(self) -> None:
        create_shortcuts_dialog(self).show()

    def refresh(self) -> None:
        session = self.session
        if ended := session.transfers.pending_result:
            session.transfers.pending_result = None
            show_transfer_result(self, ended)
        self.commands.refresh()
        self._settings_place.setVisible(
            has_settings := session.view not in (ViewKind.WELCOME, ViewKind.LABEL)
        )
        if has_settings:
            self.settings_bar.refresh()
        if session.view is not ViewKind.WELCOME:
            self._pages.setCurrentWidget(self.current_page)
            self.current_page.refresh()
        self.banner.refresh()
        self.setWindowTitle(window_title(session))
        self.status_label.setText(status_line(session))
        self.progress_bar.setVisible(session.progress is not None)
        if activity := session.progress:
            self.progress_bar.setMaximum(1000 if activity.total else 0)
            self.progress_bar.setValue(round(1000 * activity.done / (activity.total or 1)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """While labelling, photos and folders join the project, and labels are imported."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if self.session.view is not ViewKind.LABEL or not (
            paths[0].is_dir() or is_photo_path(paths[0])
        ):
            self.open(paths)
        elif paths[0].suffix.lower() in label_formats.IMPORT_SUFFIXES:
            self.session.transfers.import_from(paths[0])
        else:
            self.editor.add_photos(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.setFocus()  # a field that is being typed in is applied
        self.session.run_archive.flush()
        if not self._closed and not dialogs.confirm_close_project(self):
            event.ignore()
            return
        self._closed = True
        self.hide()  # the job in hand may need a moment
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.label_view.photos.thumbnails.close()
        self.session.close()
        super().closeEvent(event)

    def _restore(self) -> None:
        from epviewer.ui.shell.restore_dialog import (
            offer_restore,  # which a launch need not wait for
        )

        offer_restore(self)

    @Slot(object)
    def _call(self, function: Callable[[], None]) -> None:
        if not self._closed:
            function()
