"""The arguments of `epviewer history`, `undo`, `redo` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import ProjectArgument
from epviewer.cli.console import progress_bar

HistoryStepOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=2**63 - 1,  # SQLite's largest number
        metavar="N",
        help="The step's number in 'epviewer history'. Default: the latest.",
    ),
]


def history(project: ProjectArgument) -> None:
    """List the steps that can be undone, the newest last. Nothing is changed.

    \b
    Example:
      epviewer history my-photos/
    """
    from epviewer.cli.history import print_history

    print_history(project)


def undo(project: ProjectArgument, step: HistoryStepOption = None) -> None:
    """Take back the latest step, or an older one while keeping what came after it.

    \b
    Examples:
      epviewer undo my-photos/
      epviewer undo my-photos/ --step 12
    """
    from epviewer.cli.history import run_undo

    run_undo(project, step)


def redo(project: ProjectArgument, step: HistoryStepOption = None) -> None:
    """Bring back a step that was undone.

    \b
    Example:
      epviewer redo my-photos/
    """
    from epviewer.cli.history import run_redo

    run_redo(project, step)


def restore(
    project: Annotated[
        Path,
        typer.Argument(
            metavar="PROJECT",
            help="A damaged or deleted .epv file, its folder, or one of its backups.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="NEW.epv", help="The project to make.")],
) -> None:
    """Make a new project from a damaged one and its backups, and say what is missing.

    \b
    Example:
      epviewer restore my-photos/ --out my-photos/restored.epv
    """
    from epviewer.cli.history import run_restore

    with progress_bar() as on_progress:
        run_restore(project, out, on_progress)
