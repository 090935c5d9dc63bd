"""Whether a window can be shown, and whether Qt can be loaded at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from epviewer.util.errors import UserError, cause

DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")  # Linux needs one of them


def has_display() -> bool:
    """Ask before starting Qt, which ends the whole process if there is none."""
    return sys.platform != "linux" or any(os.environ.get(name) for name in DISPLAY_VARIABLES)


@contextmanager
def needing_qt(figure: Path | None = None) -> Iterator[None]:
    """For a block that imports from `ui`. A server often lacks the libraries that Qt links to."""
    try:
        yield
    except ImportError as error:
        problem = f"cannot draw without Qt's system libraries: {cause(error)}"
        raise UserError(f"{figure}: {problem}" if figure else problem) from error
