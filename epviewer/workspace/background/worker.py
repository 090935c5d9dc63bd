"""The process in which networks and chains run.

On a thread of the window's own process they would freeze it: importing torch, compiling a kernel
and collecting their garbage each hold Python's lock for long spells. A process can also be ended
at any moment, and its crash costs no labels.
"""

import ctypes
import logging
import multiprocessing
import os
import queue
import signal
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, ParamSpec, TypeVar, cast

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

P = ParamSpec("P")
R = TypeVar("R")

PIPE_COUNT = 12  # calls at one time: one for each background thread that makes any
NICENESS = 10  # so that the window is served first
BELOW_NORMAL_PRIORITY = 0x4000  # the same, on Windows
PROGRESS_UPDATES_PER_SECOND = 20
WORKER_STOPPED_MESSAGE = (
    "the process that runs the models has stopped, perhaps for lack of memory; try again"
)


class WorkerStoppedError(UserError):
    """The worker died during a call."""


class _Reply(Enum):
    """The worker sends pairs of one of these and a payload."""

    DONE = auto()  # the result
    FAILED = auto()  # the exception
    PROGRESS = auto()  # the callback's arguments; the window answers whether to give up


@dataclass(frozen=True)
class _Handle:
    """Stands for a result that the worker holds, for as long as this object lives."""

    id: int


class _Abandoned(Exception):
    """Stops a call in the worker, after its progress callback has raised in the window."""


class WorkerProcess:
    """Calls functions in another process, which starts at the first call and after a crash.

    Call it from background threads, with positional arguments only. An argument that can be
    called is taken for a `ProgressCallback`, and is called in this process.
    """

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None
        self._idle_pipes: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._handle_ids = count()
        self._released_ids = deque[int]()  # of handles that were garbage collected
        # For each call that is under way, by its pipe: when it began, or last reported progress.
        self._last_heard: dict[Connection, float] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def call(self, function: Callable[P, R], /, *arguments: P.args, **_: P.kwargs) -> R:
        """Run a module-level function in the worker, and return its result."""
        return cast(R, self._call_remotely(function, arguments, None))

    def call_for_handle(self, function: Callable[P, R], /, *arguments: P.args, **_: P.kwargs) -> R:
        """As `call`, but the result stays in the worker.

        What comes back has the result's type only in name: use it as an argument of later calls.
        """
        handle = _Handle(next(self._handle_ids))
        weakref.finalize(handle, self._released_ids.append, handle.id)
        self._call_remotely(function, arguments, handle.id)
        return cast(R, handle)

    def end_if_silent(self, seconds: float) -> None:
        """End the process if a call that is under way stays silent for so many more seconds.

        It returns at once. The calls then raise WorkerStoppedError, and the next starts afresh.
        """
        now = monotonic()

        def check() -> None:
            with self._lock:
                if any(heard <= now for heard in list(self._last_heard.values())):
                    self._kill()

        timer = threading.Timer(seconds, check)
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        """End the process at once, and for good. Calls that are under way raise a UserError."""
        with self._lock:
            self._is_closed = True
            self._kill()

    def _kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    def _call_remotely(
        self, function: Any, arguments: tuple[Any, ...], handle_id: int | None
    ) -> Any:
        on_progress = next(filter(callable, arguments), None)
        # A callback cannot be sent, so an ellipsis holds its place.
        sent_arguments = [... if callable(argument) else argument for argument in arguments]
        pipes = self._start_if_needed()
        callback_error = None
        pipe = pipes.get()
        self._last_heard[pipe] = monotonic()
        try:
            pipe.send((function, sent_arguments, handle_id, self._take_released_ids()))
            reply, payload = pipe.recv()
            while reply is _Reply.PROGRESS:
                self._last_heard[pipe] = monotonic()
                try:
                    cast(ProgressCallback, on_progress)(*payload)
                except Exception as error:
                    callback_error = error
                pipe.send(callback_error is not None)
                reply, payload = pipe.recv()
        except (EOFError, OSError) as error:
            with self._lock:  # its pipes close a moment before it is seen to have ended
                if pipes is self._idle_pipes:
                    self._kill()
            raise WorkerStoppedError(WORKER_STOPPED_MESSAGE) from error
        finally:
            del self._last_heard[pipe]
            pipes.put(pipe)
        if callback_error:
            raise callback_error
        if reply is _Reply.FAILED:
            raise payload
        return payload

    def _take_released_ids(self) -> list[int]:
        with self._lock:
            return [self._released_ids.popleft() for _ in range(len(self._released_ids))]

    def _start_if_needed(self) -> "queue.SimpleQueue[Connection]":
        with self._lock:
            if self._is_closed:
                raise UserError(WORKER_STOPPED_MESSAGE)
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._idle_pipes = queue.SimpleQueue()
                window_ends, worker_ends = zip(
                    *(context.Pipe() for _ in range(PIPE_COUNT)), strict=True
                )
                self._process = context.Process(target=_serve, args=worker_ends, daemon=True)
                self._process.start()
                for window_end, worker_end in zip(window_ends, worker_ends, strict=True):
                    self._idle_pipes.put(window_end)
                    worker_end.close()
            return self._idle_pipes


def _serve(*pipes: Connection) -> None:
    """The worker's main function: serve each pipe on a thread, until the window has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window decides
    _lower_priority()
    held_results: dict[int, Any] = {}  # by the id of the window's handle
    for pipe in pipes:
        threading.Thread(target=_serve_pipe, args=(pipe, held_results), daemon=True).start()
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def _lower_priority() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, BELOW_NORMAL_PRIORITY)
    else:
        os.nice(NICENESS)


def _serve_pipe(pipe: Connection, held_results: dict[int, Any]) -> None:
    last_update = ("", 0)
    pipe_lock = threading.Lock()

    def on_progress(task: str, done: float, total: float) -> None:
        nonlocal last_update
        with pipe_lock:  # a download reports from threads of its own
            update = (task, int(PROGRESS_UPDATES_PER_SECOND * monotonic()))
            if update != last_update:
                last_update = update
                pipe.send((_Reply.PROGRESS, (task, done, total)))
                if pipe.recv():
                    raise _Abandoned

    def resolve(argument: Any) -> Any:
        if argument is ...:
            return on_progress
        if not isinstance(argument, _Handle):
            return argument
        if argument.id not in held_results:
            raise UserError(WORKER_STOPPED_MESSAGE)
        return held_results[argument.id]

    def serve_one_call() -> Any:
        function, arguments, handle_id, released_ids = pipe.recv()
        for released_id in released_ids:
            held_results.pop(released_id, None)
        result = function(*map(resolve, arguments))
        if handle_id is None:
            return result
        held_results[handle_id] = result
        return None

    while True:
        last_update = "", 0
        try:
            pipe.send((_Reply.DONE, serve_one_call()))
        except (UserError, _Abandoned) as error:
            pipe.send((_Reply.FAILED, error))
        except Exception as error:
            if isinstance(error, EOFError | ConnectionError) and pipe.poll():
                return  # the window has gone
            logging.getLogger(__name__).exception("a call in the worker failed")
            pipe.send((_Reply.FAILED, RuntimeError(cause(error))))
