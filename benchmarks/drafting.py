"""How much slower the Label view is while photos are drafted in the background.

    python benchmarks/drafting.py FOLDER

It copies twelve of the folder's photos, and works the window offscreen with the real networks:
first while the last photos are being drafted, then with nothing running. Times are by the clock,
repainting included. Prints each ratio beside its goal, and exits with 1 if one is missed.
"""

import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from goals import Goals
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from epviewer.util.progress import ignore_progress
from epviewer.workspace.background.model_loader import ModelLoader

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.gui_driver import MOVE, PRESS, RELEASE, GuiDriver, wait_until

PHOTOS = 12
ROUNDS = 8
FRAMES = 10  # of one drag
FRAME_SECONDS = 1 / 60
PAUSE_SECONDS = 0.15  # between two things that the user does
MAX_SLOWDOWN = 1.25
MAX_CLICK_SECONDS = 0.25
DRAG = "a frame of a drag"
TURN = "turning to the next photo"
CLICK = "a Segment click"


def pause(seconds: float) -> None:
    end = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() > end)


def measure(user: GuiDriver) -> dict[str, list[float]]:
    """The seconds of each frame, turn and click. The first photo is left as it was."""
    seconds = defaultdict(list)
    actions = user.window.action_registry
    editor = user.editor

    def timed(name: str, act: Callable[[], object], is_over: Callable[[], object]) -> None:
        started = time.perf_counter()
        act()
        wait_until(is_over)
        user.window.repaint()
        seconds[name].append(time.perf_counter() - started)

    segment_jobs = user.session.tools.segment.jobs
    frame = editor.loaded_photo.photo.frame
    middle = np.array([frame.width, frame.height]) / 2
    for _ in range(ROUNDS):
        actions["Segment"].trigger()
        pause(PAUSE_SECONDS)
        timed(CLICK, lambda: user.click(middle), lambda: not segment_jobs.pending)
        actions["Select"].trigger()
        user.mouse(PRESS, middle)
        for step in range(1, FRAMES + 1):
            timed(DRAG, lambda step=step: user.mouse(MOVE, middle + 4 * step), lambda: True)
            pause(FRAME_SECONDS)
        user.mouse(RELEASE, middle + 4 * FRAMES)
        while editor.edit_history.undo_stack:
            actions["Undo"].trigger()
        editor.select(())
        for title in ("Next photo", "Previous photo"):
            pause(PAUSE_SECONDS)
            timed(TURN, actions[title].trigger, lambda: editor.loaded_photo)
    return seconds


def first_click_seconds(user: GuiDriver, name: str) -> float:
    """From turning to a photo with the Segment tool until a click on it is answered."""
    started = time.perf_counter()
    user.editor.go_to_photo(name)
    wait_until(lambda: user.editor.loaded_photo)
    user.window.action_registry["Segment"].trigger()
    user.click((100, 100))
    user.wait()
    return time.perf_counter() - started


def main() -> int:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        os.environ["XDG_STATE_HOME"] = folder
        for file in sorted(Path(sys.argv[1]).glob("*.jpg"))[:PHOTOS]:
            shutil.copy(file, folder)
        models = ModelLoader()
        user = GuiDriver(Path(folder), models=models)
        drafter = user.session.drafter
        user.keys("G", "S")
        drafter.draft_photos(reversed(user.editor.photo_index.names))
        busy = measure(user)
        if not drafter.is_asked:
            sys.exit(f"drafting ended too soon: {user.banner or 'give more photos'}")
        drafter.cancel()
        user.keys("G")  # which ends only after the pursuit that was cancelled
        idle = measure(user)
        ready, unready = user.editor.photo_index.names[4:6]
        models.keep_embedding(Path(folder, ready), ignore_progress)
        first_clicks = first_click_seconds(user, ready), first_click_seconds(user, unready)
        user.window.close()

    goals = Goals()
    for name in (DRAG, TURN, CLICK):
        goals.show(f"{name}, in seconds", median(idle[name]))
        ratio = median(busy[name]) / median(idle[name])
        if name == CLICK:
            goals.at_most("  the same while drafting", median(busy[name]), MAX_CLICK_SECONDS)
        else:
            goals.at_most("  while drafting, over that", ratio, MAX_SLOWDOWN)
        goals.show("  the slowest with nothing running, in seconds", max(idle[name]))
        goals.show("  the slowest while drafting, in seconds", max(busy[name]))
    goals.show("turning to a photo and a first click, in seconds", first_clicks[1])
    goals.show("  the same on a photo that was made ready ahead", first_clicks[0])
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
