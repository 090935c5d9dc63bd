"""The window's longest gaps between events while it imports, exports and undoes.

A part of transfers.py. All the while, a user draws a box and turns to the next photo.
"""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPushButton

from epviewer.records.labels import Shape, box_shape
from epviewer.services.requests import ExportRequest
from epviewer.store.backups import backup_folder
from epviewer.store.bulk_reading import count_records
from epviewer.store.edits import additions_of
from epviewer.ui.app import ensure_application
from epviewer.ui.shell.transfer_dialogs import TransferSummaryDialog
from epviewer.ui.shell.window import MainWindow
from epviewer.util.garbage_collection import gc_paused
from epviewer.workspace.background.model_loader import ModelLoader

DRAWING_MILLISECONDS = 200  # from one of the user's boxes to the next
IDLE_SECONDS = 0.002  # between two looks at the window's events


class BusyUser:
    """Works in a window on a folder of photos."""

    def __init__(self, photos: Path) -> None:
        with gc_paused(for_good=True):  # as a launch does
            self._app = ensure_application("-platform", "offscreen")
            self.window = MainWindow(ModelLoader())
            self.window.show()
        self.session = self.window.session
        self.editor = self.window.editor
        self.drawn_count = 0
        self._ticks: list[float] = []
        self.session.open([photos])
        self._wait()
        self._draw()  # the first edit makes the project's file
        self._wait()

    def longest_gap(self, *actions: Callable[[], object]) -> float:
        """Take each action when the one before has ended, and draw all the while. In seconds."""
        self._ticks = [time.perf_counter()]
        timer = QTimer(interval=DRAWING_MILLISECONDS)
        timer.timeout.connect(self._draw)
        timer.start()
        for action in actions:
            action()
            self._wait()
        timer.stop()
        assert not self.editor.error, self.editor.error
        return float(np.diff(self._ticks).max())

    def confirm_import(self) -> None:
        buttons = self.window.findChild(TransferSummaryDialog).findChildren(QPushButton)
        next(button for button in buttons if button.text() == "Import").click()

    def count_others_shapes(self) -> int:
        """How many of the project's shapes the user has not drawn, if none of those is lost."""
        return count_records(self.editor.project, Shape) - self.drawn_count

    def _draw(self) -> None:
        editor = self.editor
        if editor.loaded_photo:
            shape_id = f"drawn {self.drawn_count}"
            box = box_shape("plate", np.arange(4.0), id=shape_id, photo=editor.photo_name)
            editor.commit("Draw", additions_of([box]))
            self.drawn_count += 1
            editor.go_by_offset(1)

    def _wait(self) -> None:
        queues = self.editor.jobs, self.session.transfers.jobs, self.session.many_photos.jobs
        while any(jobs.pending for jobs in queues) or not self.editor.loaded_photo:
            self._app.processEvents()
            self._ticks.append(time.perf_counter())
            time.sleep(IDLE_SECONDS)


def window_gaps(folder: Path, shape_count: int) -> dict[str, float]:
    """Import a folder's labels.json, export the project, and undo the import."""
    user = BusyUser(folder / "images")
    transfers = user.session.transfers
    source = folder / "labels.json"
    gaps = {"import": user.longest_gap(lambda: transfers.import_from(source), user.confirm_import)}
    assert user.count_others_shapes() == shape_count, "a shape was lost"

    request = ExportRequest(folder / "from_window.json", force=True)
    gaps["export"] = user.longest_gap(lambda: transfers.start_export(request))

    step = user.editor.project.history.find(by_window=False)
    gaps["undoing the import"] = user.longest_gap(lambda: user.editor.reverse_history_step(step))
    assert user.count_others_shapes() == 0, "a shape was lost, or the import is still there"

    project = user.editor.project.path
    user.window.close()
    project.unlink()
    shutil.rmtree(backup_folder(project))
    return gaps
