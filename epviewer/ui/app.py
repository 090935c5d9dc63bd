"""Starting Qt and opening the main window.

The order of the imports is part of the launch, so the heavy ones are made where they are due.
"""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.pursuit.settings import Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.display import has_display
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.early_session import EarlySession

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from epviewer.ui.shell.window import MainWindow


def ensure_application(*arguments: str, theme: str | None = None) -> "QApplication":
    """Return Qt's application. A new one gets `arguments`, and `theme` or else the user's."""
    from PySide6.QtWidgets import QApplication

    from epviewer.ui import style
    from epviewer.ui.shell import preferences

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
    with gc_paused(for_good=True):
        window = _create_window(paths or _last_paths(), ModelLoader(model, recipe, device, options))
        window.show()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    return ensure_application().exec()


def _last_paths() -> list[Path]:
    """The project that was opened last, if there is one."""
    from epviewer.ui.shell import preferences

    last_project = preferences.last_project()
    return [last_project] if last_project else []


def _create_window(paths: Sequence[Path], model_loader: ModelLoader) -> "MainWindow":
    """Open the project first, so that its first photo is decoded while the widgets load."""
    # PySide sets itself up before any job begins: it aborts if another thread imports meanwhile.
    import PySide6.QtCore  # noqa: F401

    early_session = EarlySession(model_loader)
    if paths:
        early_session.session.open(paths)
    else:
        early_session.session.open_demo()
    early_session.wait_for_listing()

    from epviewer.ui.shell.window import MainWindow

    ensure_application()
    window = MainWindow(early_session)
    if paths:
        window.remember_if_opened(paths[0])
    return window
