"""Messages and progress, all on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from epviewer.util.progress import ProgressCallback


def print_message(message: str) -> None:
    """Print a message as one line, even if a file's name in it has a line break."""
    print("epviewer:", "\\n".join(message.splitlines()), file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[ProgressCallback]:
    """A progress callback that draws a bar on a terminal, and in a log names each task."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
    )

    console = Console(stderr=True, soft_wrap=True)  # so that a message stays one line
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),  # all that moves while a task's length is unknown
        TimeRemainingColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def on_progress(task: str, done: float, total: float) -> None:
        if not progress.tasks or progress.tasks[0].description != task:
            for task_id in progress.task_ids:
                progress.remove_task(task_id)
            progress.add_task(task, total=None)
            if not console.is_terminal:
                print(task, file=sys.stderr, flush=True)
        progress.update(progress.task_ids[0], completed=done, total=total or None)

    if console.is_terminal:
        with progress:
            yield on_progress
    else:
        yield on_progress
