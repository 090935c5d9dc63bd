"""Makes docs/screenshots/ from a copy of the demo: the README's animation, and the pictures.

    python scripts/screenshots.py [--out FOLDER]

It needs no display. The drafts and the pursuits are the demo's saved runs, and only SAM 2 runs.
What is rejected and what is added is chosen by the demo's labels, so a new demo needs no edit here.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np
from PIL import Image
from PySide6.QtCore import QSettings, Qt
from window_camera import WindowCamera

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.detector import RecipeDetector
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import Shape
from epviewer.records.project import SavedRun
from epviewer.services.plane_marks import refresh_plane_fit
from epviewer.services.suggesting.batch import open_for_drafting
from epviewer.services.suggesting.finding import find_suggestions, make_request
from epviewer.services.suggesting.merging import drafting_edit
from epviewer.store.project import DEFAULT_PROJECT_NAME, Project
from epviewer.store.run_encoding import decode_steps
from epviewer.ui.app import ensure_application
from epviewer.ui.shell.transfer_dialogs import ExportDialog
from epviewer.util.progress import ignore_progress
from epviewer.workspace.session import ViewKind

ROOT = Path(__file__).parents[1]
TUTORIALS = ROOT / "docs/tutorials"
PURSUED_PHOTO = "images/banquet-1.jpg"
CHECKED_PHOTO = "images/banquet-2.jpg"
NAPKIN_PHOTO = "images/banquet-3.jpg"
SAME_OBJECT_IOU = 0.3
REJECTED_COUNT = 2
BOX_MARGIN = 4  # pixels that a hand leaves round an object
EARLY_STEP = 2
STEP_SECONDS = 0.6
FIGURE_WIDTH = 1200  # pixels
FIGURE_QUALITY = 80


def draft_from_saved_runs(demo: Project, folder: Path) -> None:
    """Make a new project of the banquets, with the drafts that their saved runs give."""
    (folder / "images").mkdir(parents=True)
    runs = [run for run in demo.records(SavedRun) if not run.settings["known"]]
    for run in runs:
        shutil.copyfile(demo.absolute_path(run.photo), folder / run.photo)
    with open_for_drafting(folder) as project:
        for run in runs:
            replay = SimpleNamespace(
                model_hash=run.model,
                categories=default_priors().categories,
                pursue=lambda *_, run=run: decode_steps(run.steps),
            )
            request = make_request(project, run.photo)
            found = find_suggestions(cast(RecipeDetector, replay), request, ignore_progress)
            with project.database.transaction(writing=True):
                project.apply(drafting_edit(project, found))
            refresh_plane_fit(project, run.photo)


def unmatched_boxes(shapes: list[Shape], others: list[Shape]) -> list[Floats]:
    """The boxes of the shapes that overlap none of the others, the largest first."""
    other_boxes = np.array([other.box for other in others])
    unmatched = [
        shape.box for shape in shapes if boxes.iou(other_boxes, shape.box).max() < SAME_OBJECT_IOU
    ]
    return sorted(unmatched, key=lambda box: -np.prod(box[2:] - box[:2]))


def show_labelling(camera: WindowCamera, folder: Path, labels: list[Shape]) -> None:
    """A photo opens drafted, and is checked."""
    session = camera.session
    editor = session.editor
    camera.open(folder, CHECKED_PHOTO, ViewKind.LABEL)
    camera.wait(lambda: session.plane_estimator.fit)
    camera.save("drafted")
    camera.add_frame("A photo opens drafted: its objects, the table's top and the plane", 2.5)

    drafts = [shape for shape in editor.photo_labels.shapes if not shape.is_faint(SCORE_THRESHOLD)]
    wrong = unmatched_boxes(drafts, labels)[:REJECTED_COUNT]
    missed = unmatched_boxes(labels, drafts)[0] + BOX_MARGIN * np.array([-1, -1, 1, 1])
    corners = np.reshape([*wrong, missed], (-1, 2))
    camera.zoom_to(np.concatenate([corners.min(axis=0), corners.max(axis=0)]))
    for box in wrong:
        middle = boxes.centres(box)
        camera.add_frame("Right-click what is wrong", 1.1, pointer=middle)
        camera.drag(middle, middle, Qt.MouseButton.RightButton)
        camera.add_frame("Right-click what is wrong", 0.6, pointer=middle)

    caption = "Drag a box round what is missing"
    camera.add_frame(caption, 0.8, pointer=missed[:2])
    camera.drag(missed[:2], missed[2:], is_dropped=False)
    camera.add_frame(caption, 0.7, pointer=missed[2:])
    camera.drop(missed[2:])
    camera.wait(lambda: editor.selected_ids and not session.tools.segment.jobs.pending)
    camera.add_frame(caption, 1.3, pointer=missed[2:])
    camera.save("checked")

    camera.press("Shift+W")
    camera.wait(lambda: editor.photo_name != CHECKED_PHOTO and session.plane_estimator.fit)
    camera.press("F")
    camera.add_frame("Shift+W accepts the rest, and the next photo is ready", 2)

    dialog = ExportDialog(camera.window, session)
    dialog.path_edit.setText("labels.json")
    dialog.done_only.setChecked(True)
    camera.save("export", dialog)


def show_pursuit(camera: WindowCamera, demo_folder: Path) -> None:
    """A saved run, step by step, and then one object's card and the Compare view."""
    session = camera.session
    playback = session.playback
    camera.open(demo_folder, PURSUED_PHOTO, ViewKind.PURSUE)
    camera.wait(lambda: playback.current_run)
    last = len(playback.steps) - 1
    for number in range(last + 1):
        playback.seek(number)
        camera.wait()
        seconds = 3 * STEP_SECONDS if number in (0, last) else STEP_SECONDS
        camera.add_frame("Entropy Pursuit asks about the parts that can tell it most", seconds)
        if number == EARLY_STEP:
            camera.save("pursue")

    shown = playback.steps[last].detections.above_threshold(SCORE_THRESHOLD)
    areas = np.prod(shown.boxes[:, 2:] - shown.boxes[:, :2], axis=1)
    large_and_doubtful = np.argmax(areas * (1 - shown.scores))
    session.inspector.select_object(int(shown.identities[large_and_doubtful]))
    camera.save("object")

    camera.press("Ctrl+3")
    camera.save("compare")


def run_tutorial_command(page: str, start: str, folder: Path) -> None:
    """Run a tutorial's first command that begins with `start`."""
    lines = (TUTORIALS / page).read_text("utf-8").splitlines()
    command = next(line for line in lines if line.startswith(start))
    subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, check=True)


def save_figure(figure: Path, target: Path) -> None:
    with Image.open(figure) as image:
        image.thumbnail((FIGURE_WIDTH, image.height))
        image.convert("RGB").save(target, quality=FIGURE_QUALITY)


def draw_figures(folder: Path, out: Path) -> None:
    """What the tutorials' own commands draw. `folder` has the demo in data/."""
    run_tutorial_command("pursuit.md", "epviewer figure", folder)
    save_figure(folder / "questions.png", out / "questions.jpg")

    page = (TUTORIALS / "own-detector.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (folder / "napkins.py").write_text(code, "utf-8")
    (folder / "my-napkins").mkdir()
    shutil.copy(folder / "data" / NAPKIN_PHOTO, folder / "my-napkins")
    run_tutorial_command("own-detector.md", "epviewer detect", folder)
    (figure,) = folder.glob("figures/*.png")
    save_figure(figure, out / "napkins.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=ROOT / "docs/screenshots", metavar="FOLDER")
    out = parser.parse_args().out
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        # The user's own preferences are neither shown nor changed.
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, work)
        ensure_application("-platform", "offscreen", theme="dark")
        demo_folder = shutil.copytree(ROOT / "data", folder / "data")
        with Project.open(demo_folder / DEFAULT_PROJECT_NAME) as demo:
            labels = list(demo.photo_labels(CHECKED_PHOTO).shapes)
            draft_from_saved_runs(demo, folder / "my-photos")
        camera = WindowCamera(out)
        try:
            show_labelling(camera, folder / "my-photos", labels)
            show_pursuit(camera, demo_folder)
        finally:
            camera.window.close()
        camera.save_animation("demo")
        draw_figures(folder, out)


if __name__ == "__main__":
    main()
