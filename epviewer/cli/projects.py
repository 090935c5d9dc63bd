"""`epviewer import`, `export` and `check`."""

from dataclasses import replace
from pathlib import Path

from epviewer.cli.console import say
from epviewer.scene.errors import UserError
from epviewer.scene.garbage import uncollected
from epviewer.scene.progress import Report
from epviewer.scene.words import counted
from epviewer.store.check import findings
from epviewer.store.project import SUFFIX, Project, project_file
from epviewer.workspace.exporting import export
from epviewer.workspace.importing import import_labels
from epviewer.workspace.requests import Export, Import, Outcome


def import_into(request: Import, dry_run: bool, report: Report) -> bool:
    """Returns whether all of the source could be used."""
    path = project_file(request.project)
    if not path.exists() and path.suffix.lower() != SUFFIX:
        raise UserError(f"{path}: a new project's name must end in {SUFFIX}")
    with uncollected():
        outcome = import_labels(replace(request, project=path), report, dry_run)
    if dry_run:
        for line in outcome.changes:
            say(line)
    return _told(replace(outcome, summary=f"{path}: {outcome.summary}"))


def export_from(path: Path, request: Export, report: Report) -> bool:
    """Returns whether every photo could be written."""
    with Project.open(project_file(path)) as project, uncollected():
        return _told(export(project, request, report))


def _told(outcome: Outcome) -> bool:
    for line in (*outcome.problems, *outcome.notes, outcome.summary):
        say(line)
    return not outcome.problems


def check_project(path: Path, report: Report) -> bool:
    """Returns whether it has no fault."""
    faults = 0
    with Project.open(project_file(path)) as project:
        for is_fault, line in findings(project, report):
            faults += is_fault
            say(line)
        summaries = project.summaries().values()
    shapes = counted(sum(sum(summary.counts.values()) for summary in summaries), "shape")
    verdict = counted(faults, "fault") if faults else "no faults"
    say(f"{project.path}: {shapes} on {counted(len(summaries), 'photo')}, {verdict}")
    return not faults
