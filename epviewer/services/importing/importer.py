"""Bringing labels that have been read into a project, as one step that can be undone."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.services.importing.outcome import summarise_import
from epviewer.services.importing.plan import ImportPlan
from epviewer.services.importing.reading import IncomingLabels, read_import
from epviewer.services.importing.shape_checks import note_odd_shapes
from epviewer.services.requests import ImportRequest, TransferOutcome
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from epviewer.store.schema import StoredRecord
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback


def import_labels(
    request: ImportRequest, report: ProgressCallback, dry_run: bool = False
) -> TransferOutcome:
    """Read a source and write it to the project. A `dry_run` only says what would change."""
    with TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True) as scratch:
        incoming = read_import(request, Path(scratch), report)
        take = preview_import if dry_run else write_import
        return take(incoming, (), report)


def write_import(
    incoming: IncomingLabels, seed: tuple[StoredRecord, ...], report: ProgressCallback
) -> TransferOutcome:
    """Import, after adding the `seed` records with which a window's project begins."""
    with Project.open(incoming.request.project, create=True) as project:
        return _import(project, incoming, seed, report, is_trial=False)


def preview_import(
    incoming: IncomingLabels, seed: tuple[StoredRecord, ...], report: ProgressCallback
) -> TransferOutcome:
    """What `write_import` would do. It is worked out on a copy in memory, and writes no file."""
    path = incoming.request.project
    if os.path.lexists(path):
        with Project.open(path) as stored:
            database = stored.database.copy_to_memory()
    else:
        database = Database.empty_in_memory(path)
    with Project(database) as project:
        return _import(project, incoming, seed, report, is_trial=True)


def _import(
    project: Project,
    incoming: IncomingLabels,
    seed: tuple[StoredRecord, ...],
    report: ProgressCallback,
    is_trial: bool,
) -> TransferOutcome:
    photos = [arrival.photo for arrival in incoming.photos]
    outlines = OutlineBatch(
        [part for photo in photos for shape in photo.shapes for part in shape.outline_points]
    )
    flaws = Messages()
    with ThreadPoolExecutor(1, "job") as aside:  # Shapely frees Python's lock
        noting = aside.submit(note_odd_shapes, photos, outlines, flaws)
        folders = set(map(project.relative_name, {photo.path.parent for photo in photos}))
        survey = scan_photos(project, report)
        report("Comparing with the project" if is_trial else "Writing the project", 0, 0)
        with project.database.transaction(writing=True):
            project.apply(Edit("Begin", (), seed))
            survey.write_to(project)
            moved = len(survey.moves)
            if survey.missing:  # only then may a copy among the source's photos stand for one
                survey = scan_photos(project, also=folders)
                survey.write_to(project)
                moved += len(survey.moves)
            plan = ImportPlan(project, incoming)
            if not is_trial:
                project.commit(Edit(f"Import {incoming.request.source.name}", plan.changes))
                for place in plan.unpacked_photos:
                    incoming.unpacker.copy_to_destination(place)
            noting.result()
    return summarise_import(plan, incoming, flaws, moved=moved, is_trial=is_trial)
