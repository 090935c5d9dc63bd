"""How the Label view's work grows from 300 to 3,000 labels, and from 300 to 3,000 shapes.

    python benchmarks/labelling_growth.py

It works the window offscreen, as the tests do. Each time is the processor's, repainting included,
and a median of five rounds. Prints each ratio beside its goal, and exits with 1 if one is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from goals import Goals
from PIL import Image
from PySide6.QtWidgets import QApplication

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.gui_driver import GuiDriver

SMALL = 300
LARGE = 3000
FEW = 10  # of whichever does not grow
PHOTOS = 2
WIDTH = 1600
HEIGHT = 1200
FREE_BAND = 200  # pixels at the top of the photo, where the new box is drawn
ROUNDS = 5
MAX_GROWTH = 12
MAX_MILLISECONDS_FOR_A_BOX = 100


def write_project(folder: Path, labels: int, shapes: int) -> None:
    """Photos that are not done, each with that many boxes."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    images = []
    annotations = []
    for number in range(1, PHOTOS + 1):
        name = f"{number}.jpg"
        Image.new("RGB", (WIDTH, HEIGHT), (40 * number, 90, 120)).save(folder / name)
        size = {"width": WIDTH, "height": HEIGHT}
        images.append({"id": number, "file_name": name, **size, "epviewer": {"done": False}})
        corners = rng.uniform((0, FREE_BAND), (WIDTH - 40, HEIGHT - 40), (shapes, 2))
        for index, (x, y) in enumerate(corners.tolist()):
            box = [x, y, 30, 30]
            annotations.append({"image_id": number, "category_id": index % labels, "bbox": box})
    categories = [{"id": number, "name": f"kind {number}"} for number in range(labels)]
    coco = {"images": images, "categories": categories, "annotations": annotations}
    (folder / "coco.json").write_text(json.dumps(coco))
    command = [sys.executable, "-m", "epviewer", "import", folder, folder / "coco.json"]
    subprocess.run(command, check=True, capture_output=True)


def measure(folder: Path) -> dict[str, float]:
    """The milliseconds of each thing that a user does."""
    times = defaultdict(list)

    @contextmanager
    def timed(task: str) -> Iterator[None]:
        started = time.process_time()
        yield
        user.wait()
        times[task].append(1000 * (time.process_time() - started))

    for _ in range(ROUNDS):
        with timed("opening"):
            user = GuiDriver(folder)
        shapes = len(user.shapes)
        user.keys("B")
        with timed("drawing a box"):
            user.drag((100, 50), (300, 150))
        user.keys("V", "Esc")
        with timed("selecting it"):
            user.click((200, 100))
        with timed("relabelling it"):
            user.keys("2")
        if len(user.shapes) != shapes + 1 or user.shapes[-1].label != user.editor.labels[1].name:
            raise RuntimeError("the box was not drawn and relabelled")
        with timed("undo"):
            user.keys("Ctrl+Z")
        user.keys("Ctrl+Z")
        with timed("selecting all"):
            user.keys("Ctrl+A")
        with timed("duplicating all"):
            user.keys("Ctrl+D")
        user.keys("Ctrl+Z")
        with timed("marking the photo done"):
            user.view.panel.done.click()
        user.keys("Ctrl+Z")
        with timed("the next photo"):
            user.keys("D")
        user.window.close()
    return {task: statistics.median(values) for task, values in times.items()}


def main() -> int:
    goals = Goals()
    with tempfile.TemporaryDirectory() as name:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        os.environ["XDG_CONFIG_HOME"] = name
        application = QApplication([])
        for growing in ("labels", "shapes"):
            times = {}
            for count in (SMALL, LARGE):
                folder = Path(name, f"{count} {growing}")
                write_project(folder, **{"labels": FEW, "shapes": FEW, growing: count})
                times[count] = measure(folder)
            for task, large in times[LARGE].items():
                small = times[SMALL][task]
                title = f"ten times the {growing}: {task}, {small:,.0f} to {large:,.0f} ms"
                goals.at_most(title, large / small, MAX_GROWTH)
            if growing == "labels":
                title = f"drawing a box among {LARGE:,} labels, ms"
                goals.at_most(title, times[LARGE]["drawing a box"], MAX_MILLISECONDS_FOR_A_BOX)
        application.quit()
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
