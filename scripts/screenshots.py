"""Takes the README's screenshots, of a copy of the demo. It needs neither a display nor a model.

python scripts/screenshots.py
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication

from epviewer.ui.app import ensure_application
from epviewer.ui.shell.window import MainWindow
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.compare.comparison import BuiltinSource
from epviewer.workspace.session import ViewKind

ROOT = Path(__file__).parents[1]
OUT = ROOT / "docs/screenshots"
WIDTH = 1500
QUALITY = 85
HEIGHTS = {ViewKind.LABEL: 860, ViewKind.PURSUE: 900, ViewKind.COMPARE: 660}
SETTLING = 0.7
TIMEOUT = 60  # seconds


def wait(window: MainWindow, until: Callable[[], object]) -> None:
    """And a little longer, for thumbnails and plots."""
    started = busy = time.monotonic()
    while time.monotonic() < busy + SETTLING:
        QApplication.processEvents()
        time.sleep(0.005)
        if window.session.progress or not until():
            busy = time.monotonic()
        if window.editor.error or busy > started + TIMEOUT:
            raise SystemExit(window.editor.error or "the window did not settle")


def take(window: MainWindow, view: ViewKind, number: int, arrange: Callable[[], None]) -> None:
    session = window.session
    session.show_photo_in(session.editor.photo_index.names[number], view)
    wait(
        window,
        lambda: (
            session.plane_estimator.tabletop
            if view is ViewKind.LABEL
            else session.playback.current_run
        ),
    )
    window.resize(WIDTH, HEIGHTS[view])
    arrange()
    wait(window, lambda: True)
    if not window.grab().save(str(path := OUT / f"{view.value.lower()}.jpg"), quality=QUALITY):
        raise SystemExit(f"{path}: cannot write")


def main() -> None:
    ensure_application("-platform", "offscreen", theme="dark")
    OUT.mkdir(exist_ok=True)
    window = MainWindow(ModelLoader())
    session = window.session
    window.show()

    def select_a_plate() -> None:
        session.editor.select(
            [next(s.id for s in session.editor.photo_labels.shapes if s.label == "plate")]
        )

    with tempfile.TemporaryDirectory() as work:
        try:
            session.open([shutil.copytree(ROOT / "data", Path(work, "demo"))])
            wait(window, lambda: session.editor.loaded_photo)
            take(window, ViewKind.LABEL, 1, select_a_plate)
            take(window, ViewKind.PURSUE, 0, lambda: session.playback.seek(2))
            take(
                window,
                ViewKind.COMPARE,
                2,
                lambda: session.comparison.set_sources(
                    [BuiltinSource.NETWORKS_ONLY, session.playback.current_run]
                ),
            )
        finally:
            window.close()


if __name__ == "__main__":
    main()
