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
from epviewer.cli.projects import run_export, run_import
from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.geometry.frame import Frame
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.labels import PlaneAnnotation
from epviewer.render.scene_sampling import Layout
from epviewer.services.requests import ExportRequest, ImportRequest
from epviewer.services.synth import (
    IMAGES_FOLDER,
    LABELS_FILE,
    RenderSettings,
    render_photo,
    rendered_labels,
)
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import DEFAULT_PROJECT_NAME, Project
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.session import Session, ViewKind

DATA = Path(__file__).parents[1] / "data"
BANQUET = "banquet"  # these come first by their names, so the demo opens on one
SMALL_TABLE = "rendered"
# By the start of the pictures' names. They were chosen for full tables and varied surroundings.
SEEDS = {BANQUET: (9, 7, 5), SMALL_TABLE: (190, 99, 191, 188, 171, 28, 52, 47)}
RENDER_SETTINGS = {
    BANQUET: RenderSettings(Frame(1600, 1200), 16, Layout(long=True, laid=True)),
    SMALL_TABLE: RenderSettings(Frame(1200, 900), 16),
}
# A step takes about 100 kB, and a small table's first few find nearly all.
PURSUIT_SETTINGS = {BANQUET: PursuitSettings(), SMALL_TABLE: PursuitSettings(questions=4)}


def render(folder: Path, on_progress: ProgressCallback) -> None:
    """Each is the first picture that `epviewer synth` makes from its seed."""
    photos = []
    for kind, seeds in SEEDS.items():
        for number, seed in enumerate(seeds, 1):
            on_progress("Rendering", len(photos), sum(map(len, SEEDS.values())))
            path = folder / IMAGES_FOLDER / f"{kind}-{number}.jpg"
            rng = np.random.default_rng([seed, 0])
            photos.append(render_photo(path, RENDER_SETTINGS[kind], rng))
    write_coco(folder / LABELS_FILE, rendered_labels(), photos, {})


def kind_of(photo_name: str) -> str:
    return Path(photo_name).name.partition("-")[0]


def withhold_homographies(file: Path) -> None:
    """The banquets keep their true homographies, but their pursuits must find their own."""
    with Project.open(file) as project:
        changes = [
            RecordChange(plane, replace(plane, for_pursuit=False))
            for plane in project.records(PlaneAnnotation)
            if kind_of(plane.photo) == BANQUET
        ]
        project.apply(Edit("Withhold the homographies", changes=changes))


def save_runs(folder: Path, on_progress: ProgressCallback) -> None:
    """As the window does, so that a branch of a saved run starts from the same place."""
    posted = queue.SimpleQueue[Callable[[], None]]()
    session = Session(ModelLoader(), posted.put, lambda: None)
    editor = session.editor
    playback = session.playback

    def wait(until: Callable[[], object]) -> None:
        while not until():
            if error := editor.error or session.runs.error:
                raise SystemExit(error)
            posted.get(timeout=600)()
            playback.tick()

    try:
        session.open([folder / DEFAULT_PROJECT_NAME])
        wait(lambda: editor.photo_index.names)
        for number, name in enumerate(names := editor.photo_index.names):
            on_progress("Pursuing", number, len(names))
            session.show_photo_in(name, ViewKind.PURSUE)
            wait(lambda: playback.current_run)
            settings = PURSUIT_SETTINGS[kind_of(name)]
            if playback.setup.settings != settings:
                playback.start_run(replace(playback.next_setup, settings=settings))
            wait(lambda: playback.current_run and playback.current_run.is_finished)
            session.save_run()
            wait(lambda: playback.current_run and playback.current_run.saved_run)
    finally:
        session.close()


def drop_history(project: Path) -> None:
    """Or else a user's first Ctrl+Z would undo the import of the demo's labels."""
    with closing(sqlite3.connect(project, isolation_level=None)) as connection:
        connection.executescript("DELETE FROM step_parts; DELETE FROM steps; VACUUM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--render", action="store_true")
    renders = parser.parse_args().render
    with tempfile.TemporaryDirectory() as work, progress_bar() as on_progress:
        folder = Path(work)
        if renders:
            render(folder, on_progress)
        else:
            shutil.copytree(DATA, folder, dirs_exist_ok=True)
            run_export(folder, ExportRequest(folder / LABELS_FILE, force=True), on_progress)
            (folder / DEFAULT_PROJECT_NAME).unlink()
        run_import(
            ImportRequest(folder / DEFAULT_PROJECT_NAME, folder / LABELS_FILE),
            False,
            on_progress,
        )
        withhold_homographies(folder / DEFAULT_PROJECT_NAME)
        save_runs(folder, on_progress)
        drop_history(folder / DEFAULT_PROJECT_NAME)
        shutil.copytree(folder / IMAGES_FOLDER, DATA / IMAGES_FOLDER, dirs_exist_ok=True)
        shutil.copyfile(folder / DEFAULT_PROJECT_NAME, DATA / DEFAULT_PROJECT_NAME)


if __name__ == "__main__":
    main()
