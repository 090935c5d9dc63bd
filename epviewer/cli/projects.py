"""`epviewer import`, `export_labels` and `check`."""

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


def run_import(request: ImportRequest, dry_run: bool, report: ProgressCallback) -> bool:
    """Returns whether all of the source could be used."""
    path = project_file(request.project)
    if not path.exists() and path.suffix.lower() != PROJECT_SUFFIX:
        raise UserError(f"{path}: a new project's name must end in {PROJECT_SUFFIX}")
    with gc_paused():
        outcome = import_labels(replace(request, project=path), report, dry_run)
    if dry_run:
        for line in outcome.change_lines:
            print_message(line)
    return _told(replace(outcome, summary=f"{path}: {outcome.summary}"))


def run_export(path: Path, request: ExportRequest, report: ProgressCallback) -> bool:
    """Returns whether every photo could be written."""
    with Project.open(project_file(path)) as project, gc_paused():
        return _told(export_labels(project, request, report))


def _told(outcome: TransferOutcome) -> bool:
    for line in (*outcome.problems, *outcome.notes, outcome.summary):
        print_message(line)
    return not outcome.problems


def run_check(path: Path, report: ProgressCallback) -> bool:
    """Returns whether it has no fault."""
    faults = 0
    with Project.open(project_file(path)) as project:
        for is_fault, line in check_project(project, report):
            faults += is_fault
            print_message(line)
        summaries = project.photo_summaries().values()
    shapes = format_count(sum(sum(summary.shape_counts.values()) for summary in summaries), "shape")
    verdict = format_count(faults, "fault") if faults else "no faults"
    print_message(f"{project.path}: {shapes} on {format_count(len(summaries), 'photo')}, {verdict}")
    return not faults
