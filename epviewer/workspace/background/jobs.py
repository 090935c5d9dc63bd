"""One background thread for slow work, whose results come back on the thread that asked."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TypeVar

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

T = TypeVar("T")

PROGRESS_UPDATES_PER_SECOND = 10

PostCallback = Callable[[Callable[[], None]], None]  # has a function called on the owner's thread


@dataclass(frozen=True)
class JobProgress:
    """Slow work that is worth a progress bar."""

    task: str
    done: float = 0
    total: float = 0  # 0 if unknown


class _Cancelled(Exception):
    pass


class JobQueue:
    """Jobs run in order. Nothing is heard from one that was submitted before `discard_pending`."""

    def __init__(
        self, post: PostCallback, changed: Callable[[], None], failed: Callable[[str], None]
    ):
        self.progress: JobProgress | None = None
        self.pending = 0
        self._post = post
        self._changed = changed
        self._failed = failed
        self._pool = ThreadPoolExecutor(1, "job")
        self._era = 0
        self._cancelled = 0  # the eras before this one

    def submit(self, work: Callable[[ProgressCallback], T], done: Callable[[T], None]) -> None:
        era = self._era
        reported = ("", 0)
        self.pending += 1

        def deliver(call: Callable[[], None]) -> None:
            def ended() -> None:
                if era == self._era:
                    self.pending = self.pending - 1
                    self.progress = None
                    call()

            self._post(ended)

        def report(task: str, part: float, total: float) -> None:
            nonlocal reported
            # A forgotten job goes on, since its download would be needed again at once.
            if era < self._cancelled:
                raise _Cancelled
            if (now := (task, int(PROGRESS_UPDATES_PER_SECOND * monotonic()))) != reported:
                reported = now
                self._post(partial(self._progressed, JobProgress(task, part, total)))

        def run() -> None:
            try:
                if era == self._era:
                    deliver(partial(done, work(report)))
            except _Cancelled:
                pass
            except UserError as error:
                deliver(partial(self._failed, str(error)))
            except Exception as error:
                logging.getLogger(__name__).exception("a background job failed")
                deliver(partial(self._failed, f"Something went wrong: {cause(error)}"))

        self._pool.submit(run)

    def discard_pending(self) -> None:
        self._era += 1
        self.pending = 0
        self.progress = None

    def cancel(self) -> None:
        """Forget the jobs, and end the one in hand at its next report."""
        self.discard_pending()
        self._cancelled = self._era

    def wait_and_close(self) -> None:
        """Wait for the jobs, and take no more."""
        self._pool.shutdown()

    def close(self) -> None:
        """Returns when the thread has ended."""
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _progressed(self, activity: JobProgress) -> None:
        if self.pending:
            self.progress = activity
            self._changed()
