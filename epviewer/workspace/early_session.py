"""A session that is begun before its window, so that the first photo is decoded while Qt loads."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock
from time import monotonic

from epviewer.workspace.background.jobs import PostCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.session import Session

MAX_LISTING_SECONDS = 0.25  # after which the window opens, and the listing goes on behind it


class EarlySession:
    """Holds a `Session`, and keeps what its jobs post until a window takes it over."""

    def __init__(self, model_loader: ModelLoader) -> None:
        self._kept = SimpleQueue[Callable[[], None]]()
        self._post: PostCallback = self._kept.put
        self._on_changed: Callable[[], None] = lambda: None
        self._lock = Lock()  # so that nothing is kept after the handover
        self.session = Session(model_loader, self._post_or_keep, lambda: self._on_changed())

    def wait_for_listing(self) -> None:
        """Let the project that was opened find its first photo, and begin to decode it.

        Listing is Python's work, so it would gain nothing from running beside the imports.
        """
        deadline = monotonic() + MAX_LISTING_SECONDS
        editor = self.session.editor
        with suppress(Empty):
            while editor.jobs.pending and not editor.photo_name and monotonic() < deadline:
                self._kept.get(timeout=max(deadline - monotonic(), 0))()

    def hand_over(self, post: PostCallback, on_changed: Callable[[], None]) -> None:
        """Give a window the callbacks from now on. Those that were kept are called at once."""
        with self._lock:
            self._post = post
        while not self._kept.empty():
            self._kept.get()()
        self._on_changed = on_changed

    def _post_or_keep(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._post(callback)
