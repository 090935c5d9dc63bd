"""Starting Qt, with a window or without a display."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from epviewer.pursuit.settings import Recipe
from epviewer.ui.shell import preferences
from epviewer.ui.shell.window import MainWindow
from epviewer.ui.style import apply_theme
from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader


def ensure_application(*arguments: str, theme: str | None = None) -> QApplication:
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        app = QApplication(["epviewer", *arguments])
        app.setStyle("Fusion")
        apply_theme(theme or preferences.theme())
    return app


def run_window(path: Path | None, model: Path | None, recipe: Recipe, device: str) -> int:
    if path and not os.path.exists(path):
        raise UserError(f"{path}: no such file or folder")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise UserError(
            "there is no display for the window; "
            "'epviewer detect PHOTO --out found.json --figures DIR' needs none"
        )
    app = ensure_application()
    window = MainWindow(ModelLoader(model, recipe, device))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if path := path or preferences.last_project():
        window.open([path])
    else:
        window.session.open_demo()
    window.show()
    return app.exec()
