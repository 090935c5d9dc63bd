"""Importing and exporting 3,000 photos with 51,000 polygons, beside json.load and pycocotools.

    python benchmarks/transfers.py

Each time is the median of fresh processes, without loading Python's modules. It writes 2 GB to the
temporary folder. Prints each ratio beside its goal, and exits with 1 if one is missed.
"""

import contextlib
import hashlib
import io
import json
import multiprocessing
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from goals import Goals
from PIL import Image
from pycocotools.coco import COCO

from epviewer.cli.projects import run_export, run_import
from epviewer.formats.common.label_formats import READABLE_FORMATS
from epviewer.services.requests import ExportRequest, ImportRequest
from epviewer.store.backups import backup_folder
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ignore_progress

PHOTOS = 3000
EACH = 17
SIZE = (640, 480)
NAMES = "plate", "bottle", "glass", "utensil", "bowl", "table"
REPEATS = 3
MAX_OVER_PEER = 10
MAX_GROWTH = 12
MAX_GAP = 0.1  # seconds, as for the inspector


def write_data(folder: Path, count: int) -> None:
    """Like COCO's: 24 vertices on average, with two decimals. A photo has 50 kB."""
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    grain = Image.fromarray(rng.integers(105, 150, (*SIZE[::-1], 3), np.uint8))
    grain.save(jpeg := io.BytesIO(), "JPEG", quality=60)
    images = []
    annotations = []
    for number in range(1, count + 1):
        (folder / f"images/{number:06}.jpg").write_bytes(jpeg.getvalue() + rng.bytes(8))
        size = {"width": SIZE[0], "height": SIZE[1]}
        images.append({"id": number, "file_name": f"{number:06}.jpg", **size})
        for vertices in rng.integers(8, 41, EACH):
            turn = np.exp(2j * np.pi * np.arange(vertices) / vertices) * rng.uniform(
                30, 50, vertices
            )
            points = np.column_stack([turn.real, turn.imag]) + rng.uniform(60, 420, 2)
            box = np.concatenate([points.min(axis=0), np.ptp(points, axis=0)]).round(2)
            ids = {"id": len(annotations) + 1, "image_id": number, "iscrowd": 0}
            annotations.append(
                ids
                | {"category_id": int(rng.integers(len(NAMES))) + 1, "area": 5000.0}
                | {"bbox": box.tolist(), "segmentation": [points.round(2).ravel().tolist()]}
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))


def hash_photos(folder: Path) -> None:
    for photo in (folder / "images").iterdir():
        hashlib.sha256(photo.read_bytes()).digest()


def _timed(call, *arguments) -> float:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.perf_counter()
        result = call(*arguments)
        seconds = time.perf_counter() - start
    assert result is not False
    return seconds


def in_own_process(call, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def one_round(folder: Path) -> list[float]:
    """Seconds for the peer, the hashing, an import and an export."""
    project = folder / "a.epv"
    project.unlink(missing_ok=True)
    shutil.rmtree(backup_folder(project), ignore_errors=True)
    return [
        in_own_process(_timed, COCO, folder / "labels.json"),
        in_own_process(_timed, hash_photos, folder),
        in_own_process(
            _timed,
            run_import,
            ImportRequest(project, folder / "labels.json"),
            False,
            ignore_progress,
        ),
        in_own_process(
            _timed,
            run_export,
            project,
            ExportRequest(folder / "out.json", force=True),
            ignore_progress,
        ),
    ]


def window_gaps(folder: Path) -> tuple[float, int, int]:
    """The longest wait for the window while it imports and its user draws and turns photos.

    Then how many shapes were drawn, and how many the project has.
    """
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QPushButton

    from epviewer.records.labels import Shape, box_shape
    from epviewer.store.edits import additions_of
    from epviewer.ui.app import ensure_application
    from epviewer.ui.shell.transfer_dialogs import TransferSummaryDialog
    from epviewer.ui.shell.window import MainWindow
    from epviewer.workspace.background.model_loader import ModelLoader

    with gc_paused(for_good=True):  # as a launch does
        app = ensure_application("-platform", "offscreen")
        (window := MainWindow(ModelLoader())).show()
    editor = window.editor
    transfers = window.session.transfers
    ticks = []
    drawn = []
    window.session.open([folder / "images"])

    def work() -> None:
        if editor.loaded_photo:
            box = box_shape(
                "plate", np.arange(4.0), id=f"drawn {len(drawn)}", photo=editor.photo_name
            )
            editor.commit("Draw", additions_of([box]))
            drawn.append(box)
            editor.go_by_offset(1)

    def wait() -> None:
        while editor.jobs.pending or transfers.jobs.pending or not editor.loaded_photo:
            app.processEvents()
            ticks.append(time.perf_counter())
            time.sleep(0.002)

    wait()
    work()  # the first edit makes the project's file
    wait()
    ticks[:] = [time.perf_counter()]
    (user := QTimer(interval=200)).timeout.connect(work)
    user.start()
    transfers.import_from(folder / "labels.json")
    wait()
    buttons = window.findChild(TransferSummaryDialog).findChildren(QPushButton)
    next(button for button in buttons if button.text() == "Import").click()
    wait()
    user.stop()
    count = len(editor.project.records(Shape))
    window.close()
    return float(np.diff(ticks).max()), len(drawn), count


def main() -> None:
    goals = Goals()
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "small")
        large = Path(scratch, "large")
        write_data(small, PHOTOS)
        write_data(large, 10 * PHOTOS)
        rounds = [one_round(small) + one_round(large) for _ in range(REPEATS)]
        peer, hashing, *ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"json.load and the index {peer:.2f} s, hashing {hashing:.2f} s")
        for verb, once, tenfold in zip(("import", "export"), ours[:2], ours[4:], strict=True):
            spared = hashing if verb == "import" else 0
            goals.at_most(
                f"{verb} ({once:.2f} s) over the peer", (once - spared) / peer, MAX_OVER_PEER
            )
            goals.at_most(f"{verb} of ten times the data", tenfold / once, MAX_GROWTH)
        goals.show("both, without the hashing, over the peer", (sum(ours[:2]) - hashing) / peer)

        gap, drawn, count = in_own_process(window_gaps, small)
        assert count == PHOTOS * EACH + drawn, "a shape was lost"
        goals.at_most(f"the window's longest gap in seconds, with {drawn} edits", gap, MAX_GAP)

        for label_format in (
            label_format for label_format in READABLE_FORMATS if label_format.is_folder
        ):
            out = Path(scratch, label_format)
            again = Path(scratch, f"{label_format}.epv")
            writing = in_own_process(
                _timed,
                run_export,
                small / "a.epv",
                ExportRequest(out, label_format),
                ignore_progress,
            )
            reading = in_own_process(
                _timed, run_import, ImportRequest(again, out), False, ignore_progress
            )
            print(
                f"{label_format}, over the peer:",
                f"export {writing / peer:.0f}, import {reading / peer:.0f}",
            )
            shutil.rmtree(out)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
