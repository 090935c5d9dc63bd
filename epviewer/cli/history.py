"""`epviewer history`, `undo`, `redo` and `restore`."""

from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.project import Project, project_file
from epviewer.store.recovery.restore import restore_project
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback


def print_history(path: Path) -> None:
    """Print a line for each history step, the oldest first."""
    with Project.open(project_file(path)) as project:
        steps = project.history.steps()
    if not steps:
        print_message(f"{project.path}: the history is empty")
        return
    width = len(str(steps[-1].number))
    for step in steps:
        state = " [undone]" if step.undone else ""
        line = f"{step.number:>{width}}  {step.local_time}  {step.title}: {step.description}{state}"
        print(" ".join(line.splitlines()))


def run_undo(path: Path, number: int | None) -> None:
    """Undo the history step of this number, or else the latest that is not undone."""
    with Project.open(project_file(path)) as project:
        step = _find_step(project, number, undone=False)
        project.history.toggle_undone(step)
    print_message(f"{project.path}: undid {_describe(step)}; 'epviewer redo' brings it back")


def run_redo(path: Path, number: int | None) -> None:
    """Redo the history step of this number, or else the one that was last undone."""
    with Project.open(project_file(path)) as project:
        step = _find_step(project, number, undone=True)
        project.history.toggle_undone(step)
    print_message(f"{project.path}: redid {_describe(step)}")


def run_restore(path: Path, out: Path, on_progress: ProgressCallback) -> None:
    """Make the project `out` from a damaged one, and say what is missing."""
    restored = restore_project(project_file(path), out, on_progress)
    for line in (*restored.notes, restored.summary):
        print_message(line)


def _find_step(project: Project, number: int | None, undone: bool) -> HistoryStep:
    """The step with this number, or else the latest, which must be `undone` or not."""
    if number is None:
        if step := project.history.find(undone=undone):
            return step
        raise UserError(f"{project.path}: there is nothing to {'redo' if undone else 'undo'}")
    step = project.history.find(number=number)
    if step is None:
        raise UserError(f"{project.path}: there is no step {number}; 'epviewer history' lists them")
    if step.undone != undone:
        state = "undone already" if step.undone else "not undone"
        raise UserError(f"{project.path}: step {number} ({step.title}) is {state}")
    return step


def _describe(step: HistoryStep) -> str:
    return f"step {step.number} ({step.title}), which {step.description}"
