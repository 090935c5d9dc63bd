"""The process that runs the models."""

import multiprocessing
import operator
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.worker import WorkerProcess
from tests.support.gui_driver import wait_until

pytestmark = pytest.mark.slow  # each test starts a process

ALIVE = weakref.WeakSet()


class Tracked:
    def __init__(self):
        ALIVE.add(self)


def count_tracked():
    return len(ALIVE)


def refuse():
    raise UserError("no such file")


def report_for_ever(on_progress):
    while True:
        on_progress("Working", 1, 2)
        time.sleep(0.005)


@pytest.fixture
def worker():
    worker = WorkerProcess()
    yield worker
    worker.close()
    assert multiprocessing.active_children() == []


def test_results_errors_and_handles(worker):
    assert worker.call(os.getpid) != os.getpid()
    assert worker.call(len, worker.call_for_handle(list, "abc")) == 3
    handle = worker.call_for_handle(Tracked)
    assert worker.call(count_tracked) == 1
    del handle
    assert worker.call(count_tracked) == 0
    with pytest.raises(UserError, match="no such file"):
        worker.call(refuse)
    with pytest.raises(RuntimeError, match="division by zero"):
        worker.call(operator.truediv, 1, 0)
    with pytest.raises(RuntimeError):
        worker.call(threading.Lock)  # which cannot be sent back
    assert worker.call(abs, -1) == 1


def test_a_long_call_reports_blocks_no_other_and_ends_when_its_callback_raises(worker):
    updates = []
    should_stop = threading.Event()

    def on_progress(*progress):
        updates.append(progress)
        if should_stop.is_set():
            raise InterruptedError

    with ThreadPoolExecutor() as pool:
        long_call = pool.submit(worker.call, report_for_ever, on_progress)
        while not (updates or long_call.done()):
            time.sleep(0.01)
        assert worker.call(abs, -1) == 1
        should_stop.set()
    assert (set(updates), type(long_call.exception())) == ({("Working", 1, 2)}, InterruptedError)


def test_a_crash_is_a_user_error_and_the_next_call_works(worker):
    handle = worker.call_for_handle(list)
    with pytest.raises(UserError, match="has stopped"):
        worker.call(os._exit, 9)
    assert worker.call(abs, -1) == 1
    with pytest.raises(UserError, match="try again"):
        worker.call(len, handle)


def test_closing_the_window_ends_a_call_that_never_reports(new_user, folder):
    class Stuck(ModelLoader):
        def load_detector(self, on_progress, *_):
            self.worker.call(abs, 0)
            on_progress("Stuck", 0, 0)
            self.worker.call(time.sleep, 3600)

    user = new_user(folder / "a2.png", models=Stuck())
    wait_until(lambda: user.status == "Stuck")
    user.window.close()
    assert multiprocessing.active_children() == []


@pytest.mark.download
def test_the_shipped_model_runs_in_the_worker(new_user, folder):
    user = new_user(models=ModelLoader(device="cpu"))
    user.window.settings_bar.questions.setValue(1)
    user.window.settings_bar.boxes_only.click()
    user.window.open([folder / "a2.png"])
    playback = user.session.playback
    wait_until(
        lambda: user.banner or (playback.current_run and playback.current_run.is_finished), 600
    )
    assert (user.banner, playback.steps[-1].patch_inputs.device) == ("", "cpu")
    assert playback.steps[-1].patch_inputs.input_pixels.tolist() == [1066]


def hang(on_progress):
    on_progress("Hanging", 0, 0)
    time.sleep(600)


def test_a_call_that_hangs_is_ended_and_an_idle_worker_is_not(worker):
    first_process = worker.call(os.getpid)
    worker.end_if_silent(0)
    time.sleep(0.1)
    assert worker.call(os.getpid) == first_process

    with pytest.raises(UserError, match="has stopped"):
        worker.call(hang, lambda *_: worker.end_if_silent(0.1))
    assert worker.call(os.getpid) != first_process
