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

from epviewer.formats import kinds
from epviewer.scene.files import resource
from epviewer.ui import dialogs, preferences, style
from epviewer.ui.banner import Banner
from epviewer.ui.commands import Commands, key_sheet
from epviewer.ui.label.view import LabelView
from epviewer.ui.settings_bar import SettingsBar
from epviewer.ui.status import status_line, window_title
from epviewer.ui.transfer_dialogs import show_ending
from epviewer.ui.welcome import welcome_page
from epviewer.workspace.bench import Workbench
from epviewer.workspace.desk import Desk, View
from epviewer.workspace.models import Models
from epviewer.workspace.opening import is_photo
from epviewer.workspace.playback import Playback

if TYPE_CHECKING:
    from epviewer.ui.compare.view import CompareView
    from epviewer.ui.evaluate.view import EvaluateView
    from epviewer.ui.model.view import ModelView
    from epviewer.ui.pursue.view import PursueView

STEP_MILLISECONDS = 300  # slow enough to follow
POLL_MILLISECONDS = 1000
TITLE_BAR = QSize(8, 40)  # the frame is not known until the window is shown


class Window(QMainWindow):
    # A plain function connected to a signal would run on the thread that emits it.
    _posted = Signal(object)

    def __init__(self, models: Models) -> None:
        super().__init__()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._closed = False
        self.export_folder = Path.home()
        self.desk: Desk = Desk(models, self._posted.emit, self.refresh)
        self.bench: Workbench = self.desk.bench
        self.playback: Playback = self.desk.playback
        self.commands: Commands = Commands(self)
        self.settings_bar = SettingsBar(self.desk)
        self._settings_place = self.commands.toolbar.addWidget(self.settings_bar)
        self.label_view: LabelView = LabelView(self.desk, self.commands.menus)

        self.banner = Banner(self.desk, partial(dialogs.save_copy, self), self._restore)
        self._pages, self._welcome = QStackedWidget(), welcome_page(self.commands)
        self._pages.addWidget(self._welcome)
        self._pages.addWidget(self.label_view)
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self._pages, 1)

        self.status = style.plain_label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(200, 12)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.progress)

        self.pace = QTimer(self, interval=STEP_MILLISECONDS)
        self.pace.timeout.connect(self.playback.tick)
        self.watch = QTimer(self, interval=POLL_MILLISECONDS)
        self.watch.timeout.connect(self.bench.poll)
        for timer in (self.pace, self.watch):
            timer.start()
        self.theme = preferences.theme()
        self.commands.paint_icons(QApplication.palette())
        self.setWindowIcon(QIcon(str(resource("icons/epviewer.svg"))))
        self.setAcceptDrops(True)
        room = self.screen().availableSize() - TITLE_BAR
        self.resize(room.boundedTo(QSize(1600, 960)))
        self.setFocus()
        self.refresh()

    @cached_property
    def pursue_view(self) -> "PursueView":
        from epviewer.ui.pursue.view import PursueView

        self._pages.addWidget(view := PursueView(self.desk, self.commands))
        return view

    @cached_property
    def compare_view(self) -> "CompareView":
        from epviewer.ui.compare.view import CompareView

        self._pages.addWidget(view := CompareView(self.desk))
        return view

    @cached_property
    def evaluate_view(self) -> "EvaluateView":
        from epviewer.ui.evaluate.view import EvaluateView

        self._pages.addWidget(view := EvaluateView(self.desk, self.commands))
        return view

    @cached_property
    def model_view(self) -> "ModelView":
        from epviewer.ui.model.view import ModelView

        self._pages.addWidget(view := ModelView(self.desk, self.commands))
        return view

    @property
    def page(self) -> Any:
        """The view on show. Each but the Label view is made when it is first wanted."""
        view = self.desk.view
        return (
            self._welcome if view is View.WELCOME else getattr(self, f"{view.value.lower()}_view")
        )

    def open(self, paths: Sequence[Path]) -> None:
        self.desk.archive.flush()
        if dialogs.may_leave(self):
            self.desk.open(paths)
            if self.bench.opened == paths[0] and not is_photo(paths[0]):
                preferences.set_last_project(paths[0])

    def open_demo(self) -> None:
        self.desk.archive.flush()
        if dialogs.may_leave(self):
            self.desk.open_demo()

    def fit(self) -> None:
        if self.desk.view is View.PURSUE:
            self.pursue_view.stage.lens.look_at(None)
        elif self.desk.view is View.COMPARE:
            self.compare_view.lens.look_at(None)
        elif self.desk.view is View.MODEL:
            self.model_view.stage.lens.look_at(None)
        else:
            self.label_view.canvas.fit()

    def set_theme(self, name: str) -> None:
        self.theme = name
        preferences.set_theme(name)
        style.apply_theme(name)
        self.commands.paint_icons(QApplication.palette())

    def show_keys(self) -> None:
        key_sheet(self).show()

    def refresh(self) -> None:
        desk = self.desk
        if ended := desk.transfers.ended:
            desk.transfers.ended = None
            show_ending(self, ended)
        self.commands.refresh()
        self._settings_place.setVisible(has_settings := desk.view not in (View.WELCOME, View.LABEL))
        if has_settings:
            self.settings_bar.refresh()
        if desk.view is not View.WELCOME:
            self._pages.setCurrentWidget(self.page)
            self.page.refresh()
        self.banner.refresh()
        self.setWindowTitle(window_title(desk))
        self.status.setText(status_line(desk))
        self.progress.setVisible(desk.activity is not None)
        if activity := desk.activity:
            self.progress.setMaximum(1000 if activity.total else 0)
            self.progress.setValue(round(1000 * activity.done / (activity.total or 1)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """While labelling, photos and folders join the project, and labels are imported."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if self.desk.view is not View.LABEL or not (paths[0].is_dir() or is_photo(paths[0])):
            self.open(paths)
        elif paths[0].suffix.lower() in kinds.SUFFIXES:
            self.desk.transfers.import_from(paths[0])
        else:
            self.bench.add_photos(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.setFocus()  # a field that is being typed in is applied
        self.desk.archive.flush()
        if not self._closed and not dialogs.may_leave(self):
            event.ignore()
            return
        self._closed = True
        self.hide()  # the job in hand may need a moment
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.label_view.photos.thumbnails.close()
        self.desk.close()
        super().closeEvent(event)

    def _restore(self) -> None:
        from epviewer.ui.restoring import offer_restore  # which a launch need not wait for

        offer_restore(self)

    @Slot(object)
    def _call(self, function: Callable[[], None]) -> None:
        if not self._closed:
            function()
