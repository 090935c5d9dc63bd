"""Takes the README's screenshots, of a copy of the demo. It needs neither a display nor a model.

python scripts/screenshots.py
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication

from epviewer.ui.app import application
from epviewer.ui.window import Window
from epviewer.workspace.comparing import Fixed
from epviewer.workspace.desk import View
from epviewer.workspace.models import Models

ROOT = Path(__file__).parents[1]
OUT = ROOT / "docs/screenshots"
WIDTH, QUALITY = 1500, 85
HEIGHTS = {View.LABEL: 860, View.PURSUE: 900, View.COMPARE: 660}
SETTLING, PATIENCE = 0.7, 60  # seconds


def wait(window: Window, until: Callable[[], object]) -> None:
    """And a little longer, for thumbnails and plots."""
    started = busy = time.monotonic()
    while time.monotonic() < busy + SETTLING:
        QApplication.processEvents()
        time.sleep(0.005)
        if window.desk.activity or not until():
            busy = time.monotonic()
        if window.bench.error or busy > started + PATIENCE:
            raise SystemExit(window.bench.error or "the window did not settle")


def take(window: Window, view: View, number: int, arrange: Callable[[], None]) -> None:
    desk = window.desk
    desk.look_into(desk.bench.library.names[number], view)
    wait(window, lambda: desk.measuring.top if view is View.LABEL else desk.playback.current)
    window.resize(WIDTH, HEIGHTS[view])
    arrange()
    wait(window, lambda: True)
    if not window.grab().save(str(path := OUT / f"{view.value.lower()}.jpg"), quality=QUALITY):
        raise SystemExit(f"{path}: cannot write")


def main() -> None:
    application("-platform", "offscreen", theme="dark")
    OUT.mkdir(exist_ok=True)
    window = Window(Models())
    desk = window.desk
    window.show()

    def select_a_plate() -> None:
        desk.bench.select([next(s.id for s in desk.bench.sheet.shapes if s.label == "plate")])

    with tempfile.TemporaryDirectory() as work:
        try:
            desk.open([shutil.copytree(ROOT / "data", Path(work, "demo"))])
            wait(window, lambda: desk.bench.picture)
            take(window, View.LABEL, 1, select_a_plate)
            take(window, View.PURSUE, 0, lambda: desk.playback.seek(2))
            take(
                window,
                View.COMPARE,
                2,
                lambda: desk.comparing.set_sources([Fixed.UNAIDED, desk.playback.current]),
            )
        finally:
            window.close()


if __name__ == "__main__":
    main()
