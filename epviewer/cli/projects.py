"""`epviewer import`, `export` and `check`."""

from dataclasses import replace
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.services.exporting import export_labels
from epviewer.services.importing.importer import import_labels
from epviewer.services.requests import ExportRequest, ImportRequest, TransferOutcome
from epviewer.store.integrity import check_project
from epviewer.store.project import PROJECT_SUFFIX, Project, project_file
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count


def run_import(request: ImportRequest, dry_run: bool, on_progress: ProgressCallback) -> bool:
    """Import and say what changed. Returns whether all of the source could be used."""
    path = project_file(request.project)
    if not path.exists() and path.suffix.lower() != PROJECT_SUFFIX:
        raise UserError(f"{path}: a new project's name must end in {PROJECT_SUFFIX}")
    with gc_paused():
        outcome = import_labels(replace(request, project=path), on_progress, dry_run)
    if dry_run:
        for line in outcome.change_lines:
            print_message(line)
    return _print_outcome(replace(outcome, summary=f"{path}: {outcome.summary}"))


def run_export(path: Path, request: ExportRequest, on_progress: ProgressCallback) -> bool:
    """Export and say what was written. Returns whether every photo could be."""
    with Project.open(project_file(path)) as project, gc_paused():
        return _print_outcome(export_labels(project, request, on_progress))


def _print_outcome(outcome: TransferOutcome) -> bool:
    """Print its problems, notes and summary. Returns whether there was no problem."""
    for line in (*outcome.problems, *outcome.notes, outcome.summary):
        print_message(line)
    return not outcome.problems


def run_check(path: Path, on_progress: ProgressCallback) -> bool:
    """Print a project's faults and a verdict. Returns whether it has no fault."""
    fault_count = 0
    with Project.open(project_file(path)) as project:
        for is_fault, line in check_project(project, on_progress):
            if is_fault:
                fault_count += 1
            print_message(line)
        summaries = project.photo_summaries().values()
    shape_count = sum(sum(summary.shape_counts.values()) for summary in summaries)
    shapes = format_count(shape_count, "shape")
    verdict = format_count(fault_count, "fault") if fault_count else "no faults"
    print_message(f"{project.path}: {shapes} on {format_count(len(summaries), 'photo')}, {verdict}")
    return not fault_count
