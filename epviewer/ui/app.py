"""Starting Qt and opening the main window."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QApplication

from epviewer.pursuit.settings import Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.ui import style
from epviewer.ui.shell import preferences
from epviewer.ui.shell.window import MainWindow
from epviewer.util.display import has_display
from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader


def ensure_application(*arguments: str, theme: str | None = None) -> QApplication:
    """Return Qt's application. A new one gets `arguments`, and `theme` or else the user's."""
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        app = style.create_application(*arguments)
        style.apply_theme(theme or preferences.theme())
    return app


def run_window(
    paths: Sequence[Path],
    model: Path | None,
    recipe: Recipe,
    device: str,
    options: DetectorOptions = NO_OPTIONS,
) -> int:
    """Show the window until it is closed, and return the exit status.

    It opens `paths`, or else the last project, or else the demo.
    """
    for path in paths:
        if not os.path.exists(path):
            raise UserError(f"{path}: no such file or folder")
    if not has_display():
        raise UserError(
            "there is no display for the window; "
            "'epviewer detect PHOTO --out found.json --figures DIR' needs none"
        )
    app = ensure_application()
    window = MainWindow(ModelLoader(model, recipe, device, options))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if paths:
        window.open(paths)
    elif last_project := preferences.last_project():
        window.open([last_project])
    else:
        window.session.open_demo()
    window.show()
    return app.exec()
