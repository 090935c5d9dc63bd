"""One background thread for slow work, whose results come back on the thread that asked."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from epviewer.scene.errors import UserError, cause
from epviewer.scene.progress import Report

T = TypeVar("T")

Post = Callable[[Callable[[], None]], None]  # has a function called on the owner's thread


class _Closed(Exception):
    pass


class Jobs:
    """Jobs run in order. Nothing is heard from one that was submitted before `forget`."""

    def __init__(self, post: Post, progressed: Report, failed: Callable[[str], None]) -> None:
        self._post, self._progressed, self._failed = post, progressed, failed
        self._pool = ThreadPoolExecutor(1, "job")
        self._era = 0
        self._closed = False

    def submit(self, work: Callable[[Report], T], done: Callable[[T], None]) -> None:
        era = self._era

        def deliver(call: Callable[[], None]) -> None:
            self._post(lambda: call() if era == self._era else None)

        def report(task: str, part: float, total: float) -> None:
            # A forgotten job goes on, since its download would be needed again at once.
            if self._closed:
                raise _Closed
            self._post(partial(self._progressed, task, part, total))

        def run() -> None:
            try:
                if era == self._era:
                    deliver(partial(done, work(report)))
            except _Closed:
                pass
            except UserError as error:
                deliver(partial(self._failed, str(error)))
            except Exception as error:
                logging.getLogger(__name__).exception("a background job failed")
                deliver(partial(self._failed, f"Something went wrong: {cause(error)}"))

        self._pool.submit(run)

    def forget(self) -> None:
        self._era += 1

    def close(self) -> None:
        """Returns when the thread has ended."""
        self._closed = True
        self.forget()
        self._pool.shutdown(cancel_futures=True)
