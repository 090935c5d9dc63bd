"""The process in which networks and chains run.

On a thread of the window's own process they would freeze it: importing torch, compiling a kernel
and collecting their garbage each hold Python's lock for long spells. A process can also be ended
at any moment, and its crash costs no labels.
"""

import logging
import multiprocessing
import os
import queue
import signal
import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, ParamSpec, TypeVar, cast

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

P = ParamSpec("P")
R = TypeVar("R")

PIPE_COUNT = 8  # calls at one time: one for each background thread that makes any
NICENESS = 10  # so that the window is served first
PROGRESS_UPDATES_PER_SECOND = 20
WORKER_STOPPED_MESSAGE = (
    "the process that runs the models has stopped, perhaps for lack of memory; try again"
)
_DONE, _FAILED, _REPORT = range(3)


@dataclass(frozen=True)
class _Handle:
    number: int


class _Abandoned(Exception):
    pass


class WorkerProcess:
    """It starts at the first call, and again after a crash. Call it from background threads.

    An argument that can be called is taken for a `ProgressCallback`.
    """

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None
        self._lanes: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._numbers = count()
        self._dropped = deque[int]()
        self._lock = threading.Lock()
        self._closed = False

    def call(self, function: Callable[P, R], /, *arguments: P.args, **_: P.kwargs) -> R:
        return cast(R, self._converse(function, arguments, None))

    def call_for_handle(self, function: Callable[P, R], /, *arguments: P.args, **_: P.kwargs) -> R:
        """The result stays in the worker. What comes back stands for it as an argument, only."""
        handle = _Handle(next(self._numbers))
        weakref.finalize(handle, self._dropped.append, handle.number)
        self._converse(function, arguments, handle.number)
        return cast(R, handle)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end()

    def _end(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    def _converse(self, function: Any, arguments: tuple[Any, ...], number: int | None) -> Any:
        report = next(filter(callable, arguments), None)
        sent = [... if callable(argument) else argument for argument in arguments]
        lanes = self._running()
        abandoned = None
        lane = lanes.get()
        try:
            lane.send((function, sent, number, self._forgotten()))
            while (message := lane.recv())[0] == _REPORT:
                try:
                    cast(ProgressCallback, report)(*message[1])
                except Exception as error:
                    abandoned = error
                lane.send(abandoned is not None)
        except (EOFError, OSError) as error:
            with self._lock:  # its pipes close a moment before it is seen to have ended
                if lanes is self._lanes:
                    self._end()
            raise UserError(WORKER_STOPPED_MESSAGE) from error
        finally:
            lanes.put(lane)
        if abandoned or message[0] == _FAILED:
            raise abandoned or message[1]
        return message[1]

    def _forgotten(self) -> list[int]:
        with self._lock:
            return [self._dropped.popleft() for _ in range(len(self._dropped))]

    def _running(self) -> "queue.SimpleQueue[Connection]":
        with self._lock:
            if self._closed:
                raise UserError(WORKER_STOPPED_MESSAGE)
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._lanes = queue.SimpleQueue()
                ours, theirs = zip(*(context.Pipe() for _ in range(PIPE_COUNT)), strict=True)
                self._process = context.Process(target=_serve, args=theirs, daemon=True)
                self._process.start()
                for near, far in zip(ours, theirs, strict=True):
                    self._lanes.put(near)
                    far.close()
            return self._lanes


def _serve(*lanes: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window decides
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    kept: dict[int, Any] = {}
    for lane in lanes:
        threading.Thread(target=_serve_lane, args=(lane, kept), daemon=True).start()
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def _serve_lane(lane: Connection, kept: dict[int, Any]) -> None:
    reported = ("", 0)
    talking = threading.Lock()

    def report(task: str, done: float, total: float) -> None:
        nonlocal reported
        with talking:  # a download reports from threads of its own
            if (now := (task, int(PROGRESS_UPDATES_PER_SECOND * monotonic()))) != reported:
                reported = now
                lane.send((_REPORT, (task, done, total)))
                if lane.recv():
                    raise _Abandoned

    def meant(argument: Any) -> Any:
        if not isinstance(argument, _Handle):
            return report if argument is ... else argument
        if argument.number not in kept:
            raise UserError(WORKER_STOPPED_MESSAGE)
        return kept[argument.number]

    def answer() -> Any:
        function, arguments, number, dropped = lane.recv()
        for old in dropped:
            kept.pop(old, None)
        result = function(*map(meant, arguments))
        if number is None:
            return result
        kept[number] = result
        return None

    while True:
        reported = "", 0
        try:
            lane.send((_DONE, answer()))
        except (UserError, _Abandoned) as error:
            lane.send((_FAILED, error))
        except Exception as error:
            if isinstance(error, EOFError | ConnectionError) and lane.poll():
                return  # the window has gone
            logging.getLogger(__name__).exception("a call in the worker failed")
            lane.send((_FAILED, RuntimeError(cause(error))))
