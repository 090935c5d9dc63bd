"""Whether the window stays alive while it works, and what a long run costs.

    python benchmarks/inspector.py PROJECT [--download] [--only PART]... [--seconds S]

PROJECT has photos with finished labels. It is only read. The window opens at 1920 by 1080, so the
screen should be that large. `--download` fetches the models again, into a folder of its own.
`--only` names the parts to run, and `--seconds` cuts each long piece of work short.
Prints each ratio to its limit, and exits with 1 if one is over.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import chain
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from epviewer.pursuit.settings import DeviceChoice, PursuitMethod, PursuitSettings, Recipe
from epviewer.ui.app import ensure_application
from epviewer.ui.evaluate.scores_page import CHART_TITLES
from epviewer.ui.shell.window import MainWindow
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.pursue.runs import RunSetup
from epviewer.workspace.pursue.snapshot import DisplayOptions, OverlayLayer, SceneDisplayMode
from epviewer.workspace.session import ViewKind

MAX_GAP = 0.1
MAX_OPENING = 0.3  # seconds, once in a session
SETTLING_SECONDS = 2
FRAME = 1 / 60
MAX_BYTES = 100e6
LONG_RUN = 500
EVALUATED = 8  # photos


def longest_gap(window, done, seconds=np.inf):
    """Between the beats of a timer, in the window's own event loop, until something is done."""
    loop = QEventLoop()
    beats = [time.perf_counter()]

    def beat():
        beats.append(time.perf_counter())
        if done() or window.banner.isVisible() or beats[-1] - beats[0] > seconds:
            loop.quit()

    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    if window.banner.isVisible():
        sys.exit(window.banner.message.text())
    return np.diff(beats).max()


def scrubbing(window, app):
    """The mean seconds from a move of the timeline to a painted window."""
    timeline = window.pursue_view.timeline
    times = []
    for number in np.resize(np.arange(timeline.maximum() + 1), max(timeline.maximum(), 100)):
        started = time.perf_counter()
        timeline.setValue(int(number))
        app.processEvents()
        times.append(time.perf_counter() - started)
    return np.mean(times)


def bytes_held(steps):
    sent = ForkingPickler.dumps(steps)
    tracemalloc.start()
    kept = ForkingPickler.loads(sent)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / len(kept) * LONG_RUN


def has_played(playback):
    return playback.current_run and playback.current_run.is_finished and not playback.is_playing


def open_view(window, app, view):
    window.session.show_view(view)
    app.processEvents()


def pause_after(window, seconds):
    """The longest gap within so many seconds from now."""
    return longest_gap(window, lambda: False, seconds)


# Each part yields what is measured, its value and its limit.


def views(window, app, args):
    """The first opening of each view, which imports it. Evaluate's charts load just afterwards."""
    pause_after(window, SETTLING_SECONDS)
    for view in (ViewKind.EVALUATE, ViewKind.MODEL, ViewKind.PURSUE):
        started = time.perf_counter()
        open_view(window, app, view)
        yield f"first painting of {view.value}", time.perf_counter() - started, MAX_OPENING
        yield f"gap: just after opening {view.value}", pause_after(window, 1), MAX_OPENING


def pursue(window, app, args):
    """The first run, with the loading of the networks."""
    session = window.session
    playback = window.playback
    loading = "a download" if args.download else "loading"
    open_view(window, app, ViewKind.PURSUE)
    playback.start_run()
    yield (
        f"gap: {loading}, and a run",
        longest_gap(window, partial(has_played, playback), args.seconds),
        MAX_GAP,
    )
    yield "scrubbing that run", scrubbing(window, app), 2 * FRAME
    for way in (SceneDisplayMode.ONE, SceneDisplayMode.CLOUD):
        session.inspector.set_display_options(layers=frozenset(OverlayLayer), scenes=way)
        yield f"scrubbing, every layer, {way.value.lower()}", scrubbing(window, app), 2 * FRAME
    session.inspector.set_display_options(**vars(DisplayOptions()))
    yield "memory: 500 steps like that run's", bytes_held(playback.steps[1:]), MAX_BYTES


def compare(window, app, args):
    """Four methods at once."""
    session = window.session
    open_view(window, app, ViewKind.COMPARE)
    session.comparison.set_sources(
        [PursuitMethod.CNN, PursuitMethod.EP, PursuitMethod.ALL, PursuitMethod.RANDOM]
    )
    yield (
        "gap: four panes",
        longest_gap(window, lambda: not session.comparison.first_unfinished_run, args.seconds),
        MAX_GAP,
    )


def evaluate(window, app, args):
    """Every method on some photos."""
    session = window.session
    playback = window.playback
    open_view(window, app, ViewKind.EVALUATE)
    pause_after(window, 1)  # which `views` measures
    evaluation = session.evaluation
    view = window.evaluate_view.scores
    evaluation.all_methods = True
    evaluation.start(playback.setup, [])

    def evaluated():
        status = evaluation.status
        return (
            status
            and status.done_count >= min(EVALUATED, status.total_count)
            and view.charts.is_drawn
        )

    gaps = [longest_gap(window, evaluated, args.seconds)]
    evaluation.cancel()
    for row in range(len(CHART_TITLES)):
        view.chart_combo.activated.emit(row)
        end = time.perf_counter() + 1
        gaps.append(
            longest_gap(window, lambda end=end: view.charts.is_drawn and time.perf_counter() > end)
        )
    yield "gap: an evaluation and its charts", max(gaps), MAX_GAP


def long_run(window, app, args):
    """A run of the dissertation's recipe."""
    playback = window.playback
    open_view(window, app, ViewKind.PURSUE)
    window.playback_timer.setInterval(1)
    playback.start_run(
        RunSetup(Recipe.DISSERTATION, DeviceChoice.AUTO, PursuitSettings(questions=2 * LONG_RUN))
    )
    gap = longest_gap(window, partial(has_played, playback), args.seconds)
    playback.stop()
    yield f"gap: a run of {len(playback.steps) - 1} steps", gap, MAX_GAP
    yield "scrubbing that run", scrubbing(window, app), 2 * FRAME
    yield "memory: 500 steps like that run's", bytes_held(playback.steps[1:]), MAX_BYTES


PARTS = {
    "views": views,
    "pursue": pursue,
    "compare": compare,
    "evaluate": evaluate,
    "long": long_run,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--download", action="store_true")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seconds", type=float, default=np.inf)
    args = parser.parse_args()
    app = ensure_application()
    ratios = []
    gc.freeze()  # as the command does
    with tempfile.TemporaryDirectory() as scratch:
        if args.download:
            os.environ["HF_HUB_CACHE"] = scratch
        window = MainWindow(ModelLoader())
        window.session.evaluation.cache_folder = Path(scratch)
        window.session.open([args.project])
        window.resize(1920, 1080)
        window.show()
        try:
            longest_gap(window, lambda: window.session.editor.loaded_photo)
            parts = [PARTS[name](window, app, args) for name in args.only or PARTS]
            for name, value, limit in chain.from_iterable(parts):
                amount = f"{value / 1e6:.0f} MB" if limit > 1 else f"{1000 * value:.0f} ms"
                print(f"{name:48} {amount:>7}  {value / limit:.2f} of the limit", flush=True)
                ratios.append(value / limit)
        finally:
            window.close()
    sys.exit(int(max(ratios) > 1))


if __name__ == "__main__":
    main()
