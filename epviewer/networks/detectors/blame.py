"""Errors that name the network at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from epviewer.util.errors import UserError, cause

MAX_REASON_LENGTH = 200  # characters of a network's error that are shown


@contextmanager
def blaming(
    network_name: str, errors: tuple[type[BaseException], ...] = (Exception, SystemExit)
) -> Iterator[None]:
    """Turn whatever a network raises into one line that names it.

    Round work that reports progress, narrow the `errors`, so that cancelling is not taken for one.
    """
    try:
        yield
    except errors as error:
        reason = cause(error).removeprefix(f"{network_name}: ")
        if not isinstance(error, UserError):
            reason = reason[:MAX_REASON_LENGTH]
        if not isinstance(error, UserError | ValueError):
            reason = f"{type(error).__name__}: {reason}"
        raise UserError(f"network {network_name}: {reason}") from error
