"""Starting Qt, with a window or without a display."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from epviewer.scene.errors import UserError
from epviewer.ui.style import apply_theme
from epviewer.ui.window import Window
from epviewer.workspace.playback import detector_loader


def application(*arguments: str) -> QApplication:
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        app = QApplication(["epviewer", *arguments])
        apply_theme(app)
    return app


def run_window(path: Path | None, model: Path | None, device: str) -> int:
    if path and not path.exists():
        raise UserError(f"{path}: no such file or folder")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise UserError(
            "there is no display for the window; "
            "'epviewer detect PHOTO --out found.json --figures DIR' needs none"
        )
    app = application()
    window = Window(detector_loader(model, device))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    if path:
        window.playback.open(path)
    return app.exec()
