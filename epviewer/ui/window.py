"""The main window."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import qtawesome
from PySide6.QtCore import QSize, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QFileDialog,
    QMainWindow,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from epviewer.scene.files import resource
from epviewer.scene.photo import SUFFIXES
from epviewer.ui import style
from epviewer.ui.actions import ACTIONS
from epviewer.ui.pursue_view import PursueView
from epviewer.ui.settings_bar import SettingsBar
from epviewer.workspace.playback import Loader, Playback

STEP_MILLISECONDS = 300  # slow enough to follow
TITLE_BAR = QSize(8, 40)  # the frame is not known until the window is shown


class Window(QMainWindow):
    # A plain function connected to a signal would run on the thread that emits it.
    _posted = Signal(object)

    def __init__(self, load: Loader) -> None:
        super().__init__()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self.playback: Playback = Playback(load, self._posted.emit, self._refresh)
        self.view: PursueView = PursueView(self.playback)
        self.settings_bar = SettingsBar(self.playback)
        self.commands: dict[str, QAction] = {}
        self._add_commands()

        self.alert = style.plain_label(css=f"background: {style.ALERT}; color: black; padding: 6px")
        self.alert.setWordWrap(True)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._welcome())
        self._pages.addWidget(self.view)
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.alert)
        column.addWidget(self._pages, 1)
        self.setCentralWidget(centre)

        self.status = style.plain_label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(200, 12)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.progress)

        self.pace = QTimer(self, interval=STEP_MILLISECONDS)
        self.pace.timeout.connect(self.playback.tick)
        self.pace.start()
        self.setWindowIcon(QIcon(str(resource("icons/epviewer.svg"))))
        self.setAcceptDrops(True)
        room = self.screen().availableSize() - TITLE_BAR
        self.resize(room.boundedTo(QSize(1360, 820)))
        self.setFocus()
        self._refresh()

    def choose_photo(self) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in SUFFIXES)
        kinds = f"Photos ({patterns});;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Open a photo", self._folder(), kinds)[0]:
            self.playback.open(Path(name))

    def choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder", self._folder()):
            self.playback.open(Path(name))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        self.playback.open(Path(files[0]))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.hide()  # the job in hand may need a moment
        self.pace.stop()
        self.playback.close()
        super().closeEvent(event)

    @Slot(object)
    def _call(self, function: Callable[[], None]) -> None:
        function()

    def _folder(self) -> str:
        return str(self.playback.photo.path.parent) if self.playback.photo else ""

    def _add_commands(self) -> None:
        toolbar = self.addToolBar("Commands")
        toolbar.setMovable(False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.toggleViewAction().setVisible(False)
        menus: dict[str, QMenu] = {}
        for action in ACTIONS:
            if action.menu not in menus:
                if menus:
                    toolbar.addSeparator()
                menus[action.menu] = self.menuBar().addMenu(f"&{action.menu}")
            command = self.commands[action.title] = menus[action.menu].addAction(action.title)
            command.setShortcut(action.key)
            command.setToolTip(f"{action.title} ({action.key})")
            command.triggered.connect(partial(lambda run, _=False: run(self), action.run))
            if action.icon:
                command.setIcon(qtawesome.icon(action.icon, color=style.TEXT))
                toolbar.addAction(command)
        self.settings_bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        toolbar.addWidget(self.settings_bar)

    def _welcome(self) -> QWidget:
        button = QPushButton("Open a photo")
        button.clicked.connect(self.choose_photo)
        page = QWidget()
        column = QVBoxLayout(page)
        column.setSpacing(14)
        column.addStretch()
        for widget in (
            style.plain_label("Open a photo of a table, or drop one here", "font-size: 20px"),
            style.plain_label(
                "epviewer looks for plates, bottles, glasses and utensils, "
                "by asking about the parts of the photo that it is least sure of.",
                f"color: {style.FAINT}",
            ),
            button,
        ):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch()
        return page

    def _refresh(self) -> None:
        playback = self.playback
        for action in ACTIONS:
            self.commands[action.title].setEnabled(action.enabled(playback))
        self._pages.setCurrentIndex(bool(playback.paths))
        self.view.refresh()
        self.alert.setText(playback.error or "")
        self.alert.setVisible(playback.error is not None)
        self.setWindowTitle(_title(playback))
        self.status.setText(_status(playback))
        self.progress.setVisible(playback.activity is not None)
        if activity := playback.activity:
            self.progress.setMaximum(1000 if activity.total else 0)
            self.progress.setValue(round(1000 * activity.done / (activity.total or 1)))


def _title(playback: Playback) -> str:
    paths, index = playback.paths, playback.index
    if not paths:
        return "epviewer"
    among = f" ({index + 1} of {len(paths)}; A and D for the others)" if len(paths) > 1 else ""
    return f"{paths[index].name}{among} - epviewer"


def _status(playback: Playback) -> str:
    if playback.activity:
        return playback.activity.task
    if not playback.shown:
        return ""
    step = playback.shown[-1]
    times = f"networks {step.network_seconds:.2f} s, inference {step.inference_seconds:.2f} s"
    table = f"the table is about {step.belief.table_side:.1f} m across" if step.belief else None
    return "; ".join(filter(None, (f"This step: {times}", step.note or table)))
