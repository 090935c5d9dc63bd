"""The selected photos that the user has asked to have drafted, and how far that has got."""

from collections.abc import Iterable

from epviewer.services.suggesting.finding import DRAFTING_TASK
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobProgress


class DraftBatch:
    """A queue of photos' names, which keeps count of what came of them."""

    def __init__(self) -> None:
        self.waiting: dict[str, None] = {}  # in order
        self.failures: list[str] = []  # a line for each photo
        self._finished_count = 0
        self._draft_count = 0

    @property
    def progress(self) -> JobProgress:
        done = self._finished_count
        total = done + len(self.waiting)
        return JobProgress(f"{DRAFTING_TASK} {done + 1:,} of {total:,}", done, total)

    @property
    def summary(self) -> str:
        photos = format_count(self._finished_count - len(self.failures), "photo")
        return f"{format_count(self._draft_count, 'new draft')} on {photos}"

    def add(self, names: Iterable[str]) -> None:
        self.waiting |= dict.fromkeys(names)

    def tick_off(self, name: str, draft_count: int, failure: str | None) -> None:
        """Note what came of a photo that was waiting."""
        del self.waiting[name]
        self._finished_count += 1
        self._draft_count += draft_count
        if failure:
            self.failures.append(failure)
