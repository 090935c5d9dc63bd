"""`epviewer import`, `export` and `check`."""

from pathlib import Path

from epviewer.cli.console import say
from epviewer.scene.errors import UserError
from epviewer.scene.progress import Report
from epviewer.scene.words import counted
from epviewer.store.check import findings
from epviewer.store.photo_files import survey_project
from epviewer.store.project import SUFFIX, Project, project_file
from epviewer.workspace.exporting import export_coco
from epviewer.workspace.importing import import_edit, read_incoming


def import_into(path: Path, source: Path, images: Path | None, report: Report) -> bool:
    """Returns whether all of the file could be used."""
    path = project_file(path)
    if not path.exists() and path.suffix.lower() != SUFFIX:
        raise UserError(f"{path}: a new project's name must end in {SUFFIX}")
    if images and not images.is_dir():
        raise UserError(f"{images}: no such folder")
    incoming = read_incoming(source, images, report, [path.parent])
    with Project.open(path, create=True) as project:
        folders = {project.name_of(photo.path.parent) for photo, _ in incoming.photos}
        survey_project(project, report, folders).write_to(project)
        report("Writing the project", 0, 0)
        with project.database.transaction(writing=True):
            edit, summary = import_edit(project, incoming)
            project.apply(edit)
    for line in (*incoming.labels.problems, *incoming.notes, f"{path}: {summary}"):
        say(line)
    return not incoming.labels.problems


def export_from(path: Path, out: Path, report: Report) -> bool:
    """Returns whether every photo could be written."""
    with Project.open(project_file(path)) as project:
        exported = export_coco(project, out, report)
    for line in (*exported.problems, *exported.notes, exported.summary):
        say(line)
    return not exported.problems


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
