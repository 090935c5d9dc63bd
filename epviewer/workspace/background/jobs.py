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
    """How far a job has got, for the progress bar."""

    task: str
    done: float = 0
    total: float = 0  # 0 if unknown


class _Cancelled(Exception):
    """Raised by the progress callback of a job that is to stop."""


class JobQueue:
    """Runs jobs in order on one thread. Its callbacks are all called through `post`."""

    def __init__(
        self, post: PostCallback, on_changed: Callable[[], None], on_failed: Callable[[str], None]
    ):
        self.progress: JobProgress | None = None
        self.pending = 0  # jobs whose results are still to come
        self._post = post
        self._on_changed = on_changed
        self._on_failed = on_failed
        self._pool = ThreadPoolExecutor(max_workers=1, thread_name_prefix="job")
        self._generation = 0  # goes up with every `discard_pending`
        self._cancelled_before = 0  # jobs of earlier generations are to stop

    def submit(self, work: Callable[[ProgressCallback], T], on_done: Callable[[T], None]) -> None:
        """Queue `work`, whose result goes to `on_done`, or whose error goes to `on_failed`."""
        generation = self._generation
        last_update = ("", 0)
        self.pending += 1

        def deliver(callback: Callable[[], None]) -> None:
            def finish_if_wanted() -> None:
                if generation == self._generation:
                    self.pending -= 1
                    self.progress = None
                    callback()

            self._post(finish_if_wanted)

        def on_progress(task: str, done: float, total: float) -> None:
            nonlocal last_update
            # A discarded job goes on, since its download would be needed again at once.
            if generation < self._cancelled_before:
                raise _Cancelled
            update = (task, int(PROGRESS_UPDATES_PER_SECOND * monotonic()))
            if update != last_update:
                last_update = update
                self._post(partial(self._show_progress, JobProgress(task, done, total)))

        def run() -> None:
            try:
                if generation == self._generation:
                    deliver(partial(on_done, work(on_progress)))
            except _Cancelled:
                pass
            except UserError as error:
                deliver(partial(self._on_failed, str(error)))
            except Exception as error:
                logging.getLogger(__name__).exception("a background job failed")
                deliver(partial(self._on_failed, f"Something went wrong: {cause(error)}"))

        self._pool.submit(run)

    def discard_pending(self) -> None:
        """Skip the jobs that have not begun, and ignore the result of the running one."""
        self._generation += 1
        self.pending = 0
        self.progress = None

    def cancel(self) -> None:
        """Discard the jobs, and stop the running one when it next reports progress."""
        self.discard_pending()
        self._cancelled_before = self._generation

    def wait_and_close(self) -> None:
        """Wait for the jobs, and take no more."""
        self._pool.shutdown()

    def close(self) -> None:
        """Cancel the jobs, and wait until the thread has ended."""
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _show_progress(self, progress: JobProgress) -> None:
        if self.pending:
            self.progress = progress
            self._on_changed()
