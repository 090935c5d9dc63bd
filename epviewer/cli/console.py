"""Messages and progress, all on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from epviewer.util.progress import ProgressCallback


def print_message(message: str) -> None:
    """One line, even if a file's name has a line break in it."""
    print("epviewer:", "\\n".join(message.splitlines()), file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[ProgressCallback]:
    """A bar on a terminal. In a log, one line as each task begins."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def report(task: str, done: float, total: float) -> None:
        if not progress.tasks or progress.tasks[0].description != task:
            for old in progress.task_ids:
                progress.remove_task(old)
            progress.add_task(task, total=None)
            if not console.is_terminal:
                print(task, file=sys.stderr, flush=True)
        progress.update(progress.task_ids[0], completed=done, total=total or None)

    if console.is_terminal:
        with progress:
            yield report
    else:
        yield report
