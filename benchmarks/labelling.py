"""The Label view's speed beside labelme's, on the same files and the same screen.

    python benchmarks/labelling.py PYTHON_WITH_LABELME [--only-launches]

labelme 7 needs Python 3.12, so it has an environment of its own. The screen needs a window manager.
Prints labelme's time over ours beside each goal, and exits with 1 if one is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from goals import Goals
from labelling_driver import COLOURS, VERTEX
from PIL import Image

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import Shape
from epviewer.store.project import Project

# Starts an app as usual, importing nothing ahead of it, and takes over its event loop.
LAUNCHER = """
import runpy, sys
_, app, task, launched, folder = sys.argv

class Hook:
    def find_spec(*_):
        if application := getattr(sys.modules.get("PySide6.QtWidgets"), "QApplication", None):
            application.exec = drive

def drive(*_):
    import labelling_driver
    labelling_driver.drive(task, float(launched))

sys.meta_path.insert(0, Hook())
sys.argv = [app, folder]
runpy.run_module(app, run_name="__main__")
"""
SIZE = (1600, 1200)
LARGE = (6000, 4000)
REPEATS = 5
MAX_WAIT = 0.1  # seconds


def write_photos(folder: Path, size: tuple[int, int], turned: bool = False) -> None:
    """With grain, so that they are as slow to decode as a camera's."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(-12, 12, (size[1], size[0], 1), np.int16)
    exif = Image.Exif()
    exif[0x112] = 6 if turned else 1
    for number, colour in enumerate(COLOURS):
        pixels = (grain + np.array(colour, np.int16)).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number:05}.jpg", quality=92, exif=exif)


def write_polygons(folder: Path, count: int) -> None:
    """For both apps. The first polygon, which is dragged, stands clear of the others."""
    rng = np.random.default_rng(0)
    outlines = [(np.array([[0, 0], [0.08, 0], [0.08, 0.1], [0, 0.1]]) + VERTEX) * SIZE]
    for x, y in rng.uniform((0.05, 0.3), 0.95, (count - 1, 2)) * SIZE:
        outlines.append(Ellipse(x, y, *rng.uniform(15, 45, 2), rng.random()).rim_points(20))
    shapes = [{"label": "plate", "shape_type": "polygon", "points": o.tolist()} for o in outlines]
    size = {"imageWidth": SIZE[0], "imageHeight": SIZE[1]}
    theirs = {"version": "5.0.0", "imagePath": "00000.jpg", "imageData": None, "flags": {}}
    (folder / "00000.json").write_text(json.dumps(theirs | size | {"shapes": shapes}))
    ours = {
        "images": [{"id": 1, "file_name": "00000.jpg", "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": 1, "name": "plate"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": [o.ravel().tolist()]}
            for o in outlines
        ],
        "info": {"images": "."},
    }
    ours["images"][0]["epviewer"] = {"done": False}
    (folder / "coco.json").write_text(json.dumps(ours))
    command = [sys.executable, "-m", "epviewer", "import", folder, folder / "coco.json"]
    subprocess.run(command, check=True, capture_output=True)


def check_dragged(folder: Path) -> None:
    """Both apps must really have moved that one vertex."""
    with Project.open(folder / "labels.epv") as project:
        ours = project.records(Shape)[0].parts[0]
    theirs = json.loads((folder / "00000.json").read_bytes())["shapes"][0]["points"]
    for points in (ours, theirs):
        moved = points[0][0] > VERTEX[0] * SIZE[0] + 50
        if not (moved and len(points) == 4 and abs(points[3][0] - VERTEX[0] * SIZE[0]) < 1e-6):
            raise RuntimeError(f"the vertex was not dragged: {points}")


def seconds(python: str, app: str, task: str, folder: Path) -> float:
    settings = {name: str(folder.parent / "home") for name in ("HOME", "XDG_CONFIG_HOME")}
    settings["PYTHONDONTWRITEBYTECODE"] = ""  # an installed app has its bytecode
    command = [python, "-c", LAUNCHER, app, task, str(time.time()), folder]
    done = subprocess.run(
        command,
        cwd=Path(__file__).parent,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{app}, {task}: {done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def median_seconds(apps: dict[str, str], task: str, folder: Path, repeats: int) -> list[float]:
    """For each app. They take turns, so that a busy moment slows both."""
    times = [
        [seconds(python, app, task, folder) for app, python in apps.items()] for _ in range(repeats)
    ]
    return np.median(times, axis=0).tolist()


def compare(goals: Goals, title: str, times: list[float], goal: float | None) -> None:
    theirs, ours = times
    name = f"{title}: {1000 * theirs:,.0f} ms over {1000 * ours:,.0f}"
    if goal:
        goals.at_least(name, theirs / ours, goal)
    else:
        goals.show(name, theirs / ours)


def time_launches(goals: Goals, apps: dict[str, str], root: Path) -> None:
    for folder in ("few", "labelled", "many"):
        write_photos(root / folder, SIZE)
    write_polygons(root / "labelled", 10)
    for number in range(len(COLOURS), 30_000):
        os.link(root / f"many/{number % 4:05}.jpg", root / f"many/{number:05}.jpg")
    median_seconds(apps, "start", root / "labelled", repeats=1)  # so that no first launch is timed
    for title, task, folder, goal in (
        ("launch to the first photo", "start", "few", 2),
        ("the same, if it has labels", "start", "labelled", None),
        ("launch to the second of 30,000 photos", "many", "many", 6),
    ):
        compare(goals, title, median_seconds(apps, task, root / folder, REPEATS), goal)
    # What the launch has put off must not hold up what the user does next.
    for title, task in (
        ("the slowest turn just after the launch", "turns"),
        ("a new project's first edit", "edit"),
    ):
        wait = seconds(apps["epviewer"], "epviewer", task, root / "few")
        goals.at_most(f"{title}, in seconds", wait, MAX_WAIT)
    with Project.open(root / "few/labels.epv") as project:
        if len(project.records(Shape)) != 1:
            raise RuntimeError("the box was not drawn")


def time_actions(goals: Goals, apps: dict[str, str], root: Path) -> None:
    for title, count, goal in (
        ("a frame of a vertex drag, 200 polygons", 200, 8),
        ("the same with 2,000", 2000, 25),
    ):
        folder = root / str(count)
        write_photos(folder, SIZE)
        write_polygons(folder, count)
        times = median_seconds(apps, "drag", folder, repeats=1)
        check_dragged(folder)
        compare(goals, title, times, goal)
    write_photos(root / "large", LARGE, turned=True)
    times = median_seconds(apps, "next", root / "large", repeats=1)
    compare(goals, "next 24-megapixel photo, turned, after a pause", times, 8)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python")
    parser.add_argument("--only-launches", action="store_true")
    arguments = parser.parse_args()
    apps = {"labelme": arguments.python, "epviewer": sys.executable}
    goals = Goals()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "home").mkdir()
        time_launches(goals, apps, root)
        if not arguments.only_launches:
            time_actions(goals, apps, root)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
