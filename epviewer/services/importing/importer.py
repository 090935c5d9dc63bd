"""Bringing labels that have been read into a project, as one step that can be undone."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from epviewer.records.project import StoredRecord
from epviewer.services.importing.outcome import summarise_import
from epviewer.services.importing.plan import plan_import
from epviewer.services.importing.reading import IncomingLabels, read_import
from epviewer.services.importing.shape_checks import find_odd_shapes
from epviewer.services.requests import ImportRequest, TransferOutcome
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from epviewer.util.progress import ProgressCallback


def import_labels(
    request: ImportRequest, on_progress: ProgressCallback, dry_run: bool = False
) -> TransferOutcome:
    """Read a source and write it to the project. A `dry_run` only says what would change."""
    with TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True) as scratch:
        incoming = read_import(request, Path(scratch), on_progress)
        if dry_run:
            return preview_import(incoming, (), on_progress)
        return write_import(incoming, (), on_progress)


def write_import(
    incoming: IncomingLabels,
    initial_records: tuple[StoredRecord, ...],
    on_progress: ProgressCallback,
) -> TransferOutcome:
    """Import, after adding the records with which a window's project begins."""
    with Project.open(incoming.request.project, create=True) as project:
        return _import(project, incoming, initial_records, on_progress, dry_run=False)


def preview_import(
    incoming: IncomingLabels,
    initial_records: tuple[StoredRecord, ...],
    on_progress: ProgressCallback,
) -> TransferOutcome:
    """What `write_import` would do. It is worked out on a copy in memory, and writes no file."""
    path = incoming.request.project
    if os.path.lexists(path):
        with Project.open(path) as stored:
            database = stored.database.copy_to_memory()
    else:
        database = Database.empty_in_memory(path)
    with Project(database) as project:
        return _import(project, incoming, initial_records, on_progress, dry_run=True)


def _import(
    project: Project,
    incoming: IncomingLabels,
    initial_records: tuple[StoredRecord, ...],
    on_progress: ProgressCallback,
    dry_run: bool,
) -> TransferOutcome:
    photos = [incoming_photo.photo for incoming_photo in incoming.photos]
    odd_shapes = find_odd_shapes(photos)
    folders = {photo.path.parent for photo in photos}
    folder_names = {project.relative_name(folder) for folder in folders}
    scan = scan_photos(project, on_progress)
    on_progress("Comparing with the project" if dry_run else "Writing the project", 0, 0)
    with project.database.transaction(writing=True):
        project.apply(Edit("Begin", changes=(), prerequisites=initial_records))
        scan.write_to(project)
        moved_count = len(scan.moves)
        if scan.missing:  # only then may a copy among the source's photos stand for one
            scan = scan_photos(project, also=folder_names)
            scan.write_to(project)
            moved_count += len(scan.moves)
        plan = plan_import(project, incoming)
        if not dry_run:
            project.commit(Edit(f"Import {incoming.request.source.name}", plan.changes))
            for destination in plan.unpacked_photos:
                incoming.unpacker.copy_to_destination(destination)
    return summarise_import(plan, incoming, odd_shapes, moved_count, dry_run)
