"""The error and the status message that the window shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from epviewer.store.connections import DamagedProjectError
from epviewer.util.errors import UserError


class UserMessages:
    """The part of `ProjectEditor` through which the whole workspace speaks to the user."""

    def __init__(self, on_changed: Callable[[], None]) -> None:
        self.notify_changed = on_changed
        self.error: str | None = None  # shown until it is dismissed or the photo changes
        self.status_message: str | None = None  # shown until the next edit
        self._damage: DamagedProjectError | None = None  # if that is what the error is about

    def show_status(self, message: str | None) -> None:
        """Put a message in the status bar, or clear it."""
        self.status_message = message
        self.notify_changed()

    def show_error(self, error: UserError | str | None) -> None:
        """Put an error in the banner, or clear it."""
        self.error = None if error is None else str(error)
        self._damage = error if isinstance(error, DamagedProjectError) else None
        self.notify_changed()

    @contextmanager
    def catch_user_errors(self) -> Iterator[None]:
        """Show a UserError that the block raises, and go on after the block."""
        try:
            yield
        except UserError as error:
            self.show_error(error)

    def _clear_messages(self) -> None:
        self.error = None
        self.status_message = None
        self._damage = None
