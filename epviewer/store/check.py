"""Verifying a project, without changing it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.calibration import check_corners
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Kind, Plane, Shape
from epviewer.scene.progress import Report
from epviewer.scene.records import SavedRun
from epviewer.store.photo_files import survey_project
from epviewer.store.project import Project
from epviewer.store.runs import decode_steps
from epviewer.store.schema import TABLES


def findings(project: Project, report: Report) -> Iterator[tuple[bool, str]]:
    """Whether each is a fault, rather than a note, and its line."""
    with project.database.transaction() as connection:
        damage = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        if damage != "ok":
            raise UserError(f"{project.path}: the file is damaged: {' '.join(damage.split())}")
        orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        records: dict[type, list[Any]] = {kind: project.records(kind) for kind in TABLES}
    for table, parent in sorted({(row[0], row[2]) for row in orphans}):
        yield True, f"{project.path}: some {table} refer to {parent} that are gone"

    for shape in records[Shape]:
        try:
            shape.check()
        except (ValueError, TypeError) as error:
            yield True, f"{shape.photo}: a {shape.label}: {error}"
            continue
        if shape.kind is Kind.POLYGON and any(map(polygons.crosses_itself, shape.outlines)):
            yield False, f"{shape.photo}: the outline of a {shape.label} crosses itself"
    for plane in records[Plane]:
        try:
            if plane.corners:
                check_corners(np.array(plane.corners, float))
        except (ValueError, TypeError) as error:
            yield True, f"{plane.photo}: the homography: {error}"
    for run in records[SavedRun]:
        try:
            decode_steps(run.steps)
        except UserError as error:
            yield True, f"{run.photo}: {error}"

    survey = survey_project(project, report, thorough=True)
    for old, new in survey.moves.items():
        yield False, f"{old}: it has moved to {new}, where its labels will follow"
    for name in sorted(survey.missing):
        yield True, f"{name}: the photo is missing or unreadable; its labels are kept"
    for name in survey.altered:
        yield True, f"{name}: the photo is not the one that was labelled"
