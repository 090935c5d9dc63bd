"""How slow work reports its progress."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and how much there is (0 if unknown).
# It may raise, which abandons the work.
ProgressCallback = Callable[[str, float, float], None]


def ignore_progress(task: str, done: float, total: float) -> None:
    """The `ProgressCallback` for callers that show no progress."""
