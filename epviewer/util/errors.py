"""The error for a mistake or a mishap that the user can put right."""

import errno

DISK_FULL = "the disk is full"
HELD_OPEN = "another program, such as Excel, has it open; close it there and try again"

_CAUSE_BY_ERRNO = {errno.ENOSPC: DISK_FULL, errno.EDQUOT: "your share of the disk is full"}
_CAUSE_BY_WINDOWS_ERROR = {
    32: HELD_OPEN,  # a sharing violation
    33: HELD_OPEN,  # a lock on a part of the file
    39: DISK_FULL,
    206: "the path is too long for Windows; choose a folder with a shorter one",
}


class UserError(Exception):
    """An error to show without a traceback: one line with the file, if any, and the cause."""


def cause(error: BaseException) -> str:
    """An error's message on one line, without the errno and the path."""
    message = (
        _CAUSE_BY_WINDOWS_ERROR.get(getattr(error, "winerror", 0))
        or _CAUSE_BY_ERRNO.get(getattr(error, "errno", 0))
        or getattr(error, "strerror", None)
        or str(error)
        or type(error).__name__
    )
    return " ".join(message.split())
