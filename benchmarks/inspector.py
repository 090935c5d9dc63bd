"""Whether the window stays alive while it works, and what a long run costs.

    python benchmarks/inspector.py PROJECT [--download]

PROJECT has photos with finished labels. It is only read. The window opens at 1920 by 1080, so the
screen should be that large. `--download` fetches the models again, into a folder of its own.
Prints each ratio to its limit, and exits with 1 if one is over.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
import tracemalloc
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from epviewer.pursuit.settings import Device, Method, Recipe, Settings
from epviewer.ui.app import application
from epviewer.ui.evaluate.view import TITLES
from epviewer.ui.window import Window
from epviewer.workspace.desk import View
from epviewer.workspace.models import Models
from epviewer.workspace.runs import Setup
from epviewer.workspace.still import Layer, Look, Scenes

MOST_GAP, FRAME, MOST_BYTES, LONG_RUN = 0.1, 1 / 60, 100e6, 500
EVALUATED = 8  # photos


def longest_gap(window, done):
    """Between the beats of a timer, in the window's own event loop, until something is done."""
    loop, beats = QEventLoop(), [time.perf_counter()]

    def beat():
        beats.append(time.perf_counter())
        if done() or window.banner.isVisible():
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
    timeline, times = window.pursue_view.timeline, []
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


def measures(window, app, loading):
    """What is measured, its value and its limit."""
    desk, playback = window.desk, window.playback

    def played():
        return playback.current and playback.current.finished and not playback.playing

    def open_view(view):
        desk.show(view)
        app.processEvents()

    longest_gap(window, lambda: desk.bench.picture)
    open_view(View.PURSUE)
    playback.start()
    yield f"gap: {loading}, and a run", longest_gap(window, played), MOST_GAP
    yield "scrubbing that run", scrubbing(window, app), 2 * FRAME
    for way in (Scenes.ONE, Scenes.CLOUD):
        desk.inspection.set_look(layers=frozenset(Layer), scenes=way)
        yield f"scrubbing, every layer, {way.value.lower()}", scrubbing(window, app), 2 * FRAME
    desk.inspection.set_look(**vars(Look()))
    yield "memory: 500 steps like that run's", bytes_held(playback.steps[1:]), MOST_BYTES

    open_view(View.COMPARE)
    desk.comparing.set_sources([Method.CNN, Method.EP, Method.ALL, Method.RANDOM])
    yield "gap: four panes", longest_gap(window, lambda: not desk.comparing.unfinished), MOST_GAP

    open_view(View.EVALUATE)
    evaluating, view = desk.evaluating, window.evaluate_view
    evaluating.every_method = True
    evaluating.start(playback.setup, [])

    def evaluated():
        standing = evaluating.standing
        return standing and standing.done >= min(EVALUATED, standing.total) and view.drawn

    gaps = [longest_gap(window, evaluated)]
    evaluating.cancel()
    for row in range(len(TITLES)):
        view.chart.activated.emit(row)
        end = time.perf_counter() + 1
        gaps.append(longest_gap(window, lambda end=end: view.drawn and time.perf_counter() > end))
    yield "gap: an evaluation and its charts", max(gaps), MOST_GAP

    open_view(View.PURSUE)
    window.pace.setInterval(1)
    playback.start(Setup(Recipe.DISSERTATION, Device.AUTO, Settings(questions=2 * LONG_RUN)))
    gap = longest_gap(window, played)
    yield f"gap: a run of {len(playback.steps) - 1} steps", gap, MOST_GAP
    yield "scrubbing that run", scrubbing(window, app), 2 * FRAME
    yield "memory: 500 steps like that run's", bytes_held(playback.steps[1:]), MOST_BYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--download", action="store_true")
    args, app, ratios = parser.parse_args(), application(), []
    gc.freeze()  # as the command does
    with tempfile.TemporaryDirectory() as scratch:
        if args.download:
            os.environ["HF_HUB_CACHE"] = scratch
        window = Window(Models())
        window.desk.evaluating.cache = Path(scratch)
        window.desk.open([args.project])
        window.resize(1920, 1080)
        window.show()
        try:
            for name, value, limit in measures(
                window, app, "a download" if args.download else "loading"
            ):
                amount = f"{value / 1e6:.0f} MB" if limit > 1 else f"{1000 * value:.0f} ms"
                print(f"{name:48} {amount:>7}  {value / limit:.2f} of the limit", flush=True)
                ratios.append(value / limit)
        finally:
            window.close()
    sys.exit(int(max(ratios) > 1))


if __name__ == "__main__":
    main()
