"""The window with 30,000 photos and 510,000 shapes: how long things take, and its longest wait.

    python benchmarks/many_photos.py [FOLDER]

The project is made in FOLDER unless it is there, or else in the temporary folder. It takes 400 MB.
Prints each wait beside its goal, and exits with 1 if one is missed.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from goals import Goals
from PIL import Image

from epviewer.records.labels import Label, Shape, ShapeKind, as_points
from epviewer.records.project import PhotoSource
from epviewer.store import schema
from epviewer.store.edits import Edit
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project
from epviewer.ui.app import ensure_application
from epviewer.ui.label.statistics_window import StatisticsWindow
from epviewer.ui.shell.window import MainWindow
from epviewer.util.garbage_collection import gc_paused
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.label.label_edits import add_label
from epviewer.workspace.label.random_split import SplitRecipe
from epviewer.workspace.project.photo_index import PhotoFilter

PHOTOS = 30_000
EACH = 17
SIZE = 64, 48
NAMES = "plate", "bottle", "glass", "utensil", "bowl"
DISTINCT_SHAPES = 5003  # which the photos share, since making a record takes longer than its row
MAX_GAP = 0.25  # seconds


def write_project(folder: Path, photo_count: int = PHOTOS) -> None:
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    entries = []
    for number in range(photo_count):
        name = f"images/{number:05}.bmp"
        coarse = Image.fromarray(rng.integers(256, size=(6, 8), dtype=np.uint8))
        coarse.resize(SIZE).save(folder / name)
        entries.append(read_photo_entry(folder / name, name))
    rows = []
    for number, vertices in enumerate(rng.integers(8, 41, DISTINCT_SHAPES)):
        turn = np.exp(2j * np.pi * np.arange(vertices) / vertices) * rng.uniform(6, 10, vertices)
        points = np.column_stack([turn.real, turn.imag]) + rng.uniform(10, 38, 2)
        shape = Shape(NAMES[number % len(NAMES)], ShapeKind.POLYGON, (as_points(points.round(2)),))
        rows.append(schema.record_to_columns(shape))
    labels = [Label(name, position=position) for position, name in enumerate(NAMES)]
    with Project.open(folder / "labels.epv", create=True) as project:
        project.apply(Edit("Begin", (), (PhotoSource("images"), *labels, *entries)))
        shapes = [
            rows[number % len(rows)]
            | {"id": f"{number:032}", "photo": entries[number // EACH].path}
            for number in range(photo_count * EACH)
        ]
        with project.database.transaction(writing=True) as connection:
            connection.execute(schema.shapes.insert(), shapes)


def measure(project: Path, goals: Goals) -> None:
    with gc_paused(for_good=True):  # as a launch does
        app = ensure_application("-platform", "offscreen")
        window = MainWindow(ModelLoader())
    window.resize(1366, 768)
    window.show()
    session = window.session
    editor = window.editor
    many_photos = session.many_photos
    view = window.label_view

    def is_busy() -> bool:
        queues = editor.jobs, many_photos.jobs, session.statistics_reader.jobs
        is_loading = view.crop_window and view.crop_window.grid.is_loading
        return is_loading or session.crop_review.is_busy or any(jobs.pending for jobs in queues)

    def run(name: str, action) -> None:
        ticks = [time.perf_counter()]
        action()
        idle_count = 0
        while idle_count < 3:
            ticks.append(time.perf_counter())
            app.processEvents()
            time.sleep(0.002)
            idle_count = 0 if is_busy() else idle_count + 1
        assert not editor.error, editor.error
        title = f"{name} ({ticks[-1] - ticks[0]:.2f} s): the longest wait"
        goals.at_most(title, float(np.diff(ticks).max()), MAX_GAP)

    run("open", lambda: session.open([project]))
    run("filter", lambda: editor.set_filter(PhotoFilter(state="Boxes only")))
    run("sort", lambda: editor.set_filter(PhotoFilter(order="Most doubt first")))
    run("move the drafts' slider", lambda: editor.set_draft_threshold(0.3))
    run("add a label", lambda: add_label(editor, "candle"))
    names = editor.photo_index.names
    run("select 400", lambda: many_photos.select(names[:400]))
    run("set their split", lambda: many_photos.set_split("val"))
    run("select all", many_photos.select_all)
    run("set their split", lambda: many_photos.set_split("train"))
    run("undo that", editor.undo)
    run("mark them as done", lambda: many_photos.mark_done(names, done=True))
    recipe = SplitRecipe({"train": 8, "val": 1, "test": 1})
    run("split them at random", lambda: many_photos.split_at_random(names, recipe))
    run("statistics", view.show_statistics)
    window.findChild(StatisticsWindow).close()
    run("102,000 crops, the oddest first", view.show_crops)
    grid = view.crop_window.grid
    run("scroll to their end", grid.scrollToBottom)
    run("relabel 100", lambda: session.crop_review.relabel(range(100), NAMES[1]))
    window.close()


def main() -> None:
    goals = Goals()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (folder / "labels.epv").exists():
            write_project(folder)
        with tempfile.TemporaryDirectory(dir=folder) as work:  # so that the project stays as it is
            Path(work, "images").symlink_to(folder.resolve() / "images")
            measure(Path(shutil.copy(folder / "labels.epv", work)), goals)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
