"""Rebuilds the demo project in data/.

    python scripts/make_demo.py            # the saved runs, which belong to the shipped model
    python scripts/make_demo.py --render   # the pictures and their labels too, with Mitsuba

data/ is changed only once all of the new demo has been made.
"""

import argparse
import queue
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.cli.console import progress_bar
from epviewer.cli.projects import export_from, import_into
from epviewer.formats.coco_writer import write_coco
from epviewer.geometry.frame import Frame
from epviewer.pursuit.settings import Settings
from epviewer.scene.progress import Report
from epviewer.store.project import IN_FOLDER
from epviewer.workspace.desk import Desk, View
from epviewer.workspace.models import Models
from epviewer.workspace.rendering import IMAGES, LABELS, Shoot, render_photo, rendered_labels
from epviewer.workspace.requests import Export, Import

DATA = Path(__file__).parents[1] / "data"
SEEDS = 190, 99, 191, 188, 171, 28, 52, 47  # chosen for full tables and varied surroundings
SHOOT = Shoot(Frame(1200, 900), samples=16)
SETTINGS = Settings(questions=10)  # a step takes 70 kB, and the demo must stay under 5 MB


def render(folder: Path, report: Report) -> None:
    """Each is the first picture that `epviewer synth` makes from its seed."""
    photos = []
    for number, seed in enumerate(SEEDS):
        report("Rendering", number, len(SEEDS))
        path = folder / IMAGES / f"rendered-{number + 1}.jpg"
        photos.append(render_photo(path, SHOOT, np.random.default_rng([seed, 0])))
    write_coco(folder / LABELS, rendered_labels(), photos, {})


def save_runs(folder: Path, report: Report) -> None:
    """As the window does, so that a branch of a saved run starts from the same place."""
    posted = queue.SimpleQueue[Callable[[], None]]()
    desk = Desk(Models(), posted.put, lambda: None)
    bench, playback = desk.bench, desk.playback

    def wait(until: Callable[[], object]) -> None:
        while not until():
            if error := bench.error or desk.runs.error:
                raise SystemExit(error)
            posted.get(timeout=600)()
            playback.tick()

    try:
        desk.open([folder / IN_FOLDER])
        wait(lambda: bench.library.names)
        playback.start(replace(playback.next_setup, settings=SETTINGS))
        for number, name in enumerate(names := bench.library.names):
            report("Pursuing", number, len(names))
            desk.look_into(name, View.PURSUE)
            wait(lambda: playback.current and playback.current.finished)
            desk.save_run()
            wait(lambda: playback.current and playback.current.saved)
    finally:
        desk.close()


def drop_history(project: Path) -> None:
    """Or else a user's first Ctrl+Z would undo the import of the demo's labels."""
    with closing(sqlite3.connect(project, isolation_level=None)) as connection:
        connection.executescript("DELETE FROM step_parts; DELETE FROM steps; VACUUM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--render", action="store_true")
    renders = parser.parse_args().render
    with tempfile.TemporaryDirectory() as work, progress_bar() as report:
        folder = Path(work)
        if renders:
            render(folder, report)
        else:
            shutil.copytree(DATA, folder, dirs_exist_ok=True)
            export_from(folder, Export(folder / LABELS, force=True), report)
            (folder / IN_FOLDER).unlink()
        import_into(Import(folder / IN_FOLDER, folder / LABELS), dry_run=False, report=report)
        save_runs(folder, report)
        drop_history(folder / IN_FOLDER)
        shutil.copytree(folder / IMAGES, DATA / IMAGES, dirs_exist_ok=True)
        shutil.copyfile(folder / IN_FOLDER, DATA / IN_FOLDER)


if __name__ == "__main__":
    main()
