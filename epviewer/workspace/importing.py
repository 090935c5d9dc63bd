"""Bringing labels that have been read into a project, as one step that can be undone."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from epviewer.geometry.outlines import Outlines
from epviewer.scene.progress import Report
from epviewer.scene.remarks import Remarks
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.photo_files import survey_project
from epviewer.store.project import Project
from epviewer.store.schema import Record
from epviewer.workspace.flaws import note_flaws
from epviewer.workspace.import_outcome import outcome_of
from epviewer.workspace.import_plan import ImportPlan
from epviewer.workspace.incoming import Incoming, read_incoming
from epviewer.workspace.requests import Import, Outcome


def import_labels(request: Import, report: Report, dry_run: bool = False) -> Outcome:
    """Read a source and write it to the project. A `dry_run` only says what would change."""
    with TemporaryDirectory(prefix="epviewer-", ignore_cleanup_errors=True) as scratch:
        incoming = read_incoming(request, Path(scratch), report)
        take = preview_incoming if dry_run else write_incoming
        return take(incoming, (), report)


def write_incoming(incoming: Incoming, seed: tuple[Record, ...], report: Report) -> Outcome:
    """Import, after adding the `seed` records with which a window's project begins."""
    with Project.open(incoming.request.project, create=True) as project:
        return _import(project, incoming, seed, report, is_trial=False)


def preview_incoming(incoming: Incoming, seed: tuple[Record, ...], report: Report) -> Outcome:
    """What `write_incoming` would do. It is worked out on a copy in memory, and writes no file."""
    path = incoming.request.project
    if os.path.lexists(path):
        with Project.open(path) as stored:
            database = stored.database.in_memory()
    else:
        database = Database.blank(path)
    with Project(database) as project:
        return _import(project, incoming, seed, report, is_trial=True)


def _import(
    project: Project, incoming: Incoming, seed: tuple[Record, ...], report: Report, is_trial: bool
) -> Outcome:
    photos = [arrival.photo for arrival in incoming.arrivals]
    outlines = Outlines(
        [part for photo in photos for shape in photo.shapes for part in shape.drawn]
    )
    flaws = Remarks()
    with ThreadPoolExecutor(1, "job") as aside:  # Shapely frees Python's lock
        noting = aside.submit(note_flaws, photos, outlines, flaws)
        folders = set(map(project.name_of, {photo.path.parent for photo in photos}))
        survey = survey_project(project, report)
        report("Comparing with the project" if is_trial else "Writing the project", 0, 0)
        with project.database.transaction(writing=True):
            project.apply(Edit("Begin", (), seed))
            survey.write_to(project)
            moved = len(survey.moves)
            if survey.missing:  # only then may a copy among the source's photos stand for one
                survey = survey_project(project, also=folders)
                survey.write_to(project)
                moved += len(survey.moves)
            plan = ImportPlan(project, incoming)
            if not is_trial:
                project.commit(Edit(f"Import {incoming.request.source.name}", plan.changes))
                for place in plan.unpacked_photos:
                    incoming.staging.keep(place)
            noting.result()
    return outcome_of(plan, incoming, flaws, moved=moved, is_trial=is_trial)
