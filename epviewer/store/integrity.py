"""Verifying a project, without changing it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.plane.corners import check_corners
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, get_extension
from epviewer.records.project import PhotoEntry, SavedRun
from epviewer.records.splits import is_held_out
from epviewer.store.connections import DamagedProjectError
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from epviewer.store.run_encoding import decode_steps
from epviewer.store.schema import TABLES
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

CheckResult = tuple[bool, str]  # whether it is a fault, rather than a note, and its line


def check_project(project: Project, on_progress: ProgressCallback) -> Iterator[CheckResult]:
    """Faults and notes about a project's file, its records and its photos.

    Raises DamagedProjectError if some of the file cannot be read.
    """
    with project.database.transaction() as connection:
        damage = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        if damage != "ok":
            reason = f"the file is damaged: {' '.join(damage.split())}"
            raise DamagedProjectError(project.path, reason)
        orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        records: dict[type, list[Any]] = {
            record_type: project.records(record_type) for record_type in TABLES
        }
        for step in project.history.steps():
            project.history.load_edit(step)  # which says so if it is damaged
    for table, parent in sorted({(row.table, row.parent) for row in orphans}):
        reason = f"some {table} refer to {parent} that are gone"
        yield _fault(str(DamagedProjectError(project.path, reason)))

    for record in records[Shape] + records[PlaneAnnotation] + records[SavedRun]:
        if fault := find_record_fault(record):
            yield _fault(f"{record.photo}: {fault}")
        elif isinstance(record, Shape) and _crosses_itself(record):
            yield _note(f"{record.photo}: the outline of a {record.label} crosses itself")

    yield from _check_photos(project, records[PhotoEntry], on_progress)


def _check_photos(
    project: Project, stored_entries: list[PhotoEntry], on_progress: ProgressCallback
) -> Iterator[CheckResult]:
    scan = scan_photos(project, on_progress, thorough=True)
    for old, new in scan.moves.items():
        yield _note(f"{old}: it has moved to {new}, where its labels will follow")
    for name in sorted(scan.missing):
        yield _fault(f"{name}: the photo is missing or unreadable; its labels are kept")
    for name in scan.replaced:
        yield _fault(f"{name}: the photo is not the one that was labelled")

    entries = {entry.path: entry for entry in stored_entries}
    entries.update((old.path, new) for old, new in scan.matches)
    yield from _copies_in_two_splits(entries.values())


def _fault(line: str) -> CheckResult:
    return True, line


def _note(line: str) -> CheckResult:
    return False, line


def find_record_fault(record: object) -> str | None:
    """What is wrong with a record that could be read, if anything is."""
    try:
        if isinstance(record, Shape):
            record.validate()
        elif isinstance(record, PlaneAnnotation) and record.corners:
            check_corners(np.array(record.corners, float))
        elif isinstance(record, SavedRun):
            decode_steps(record.steps)
    except UserError as error:
        return str(error)
    except (ValueError, TypeError) as error:
        subject = f"a {record.label}" if isinstance(record, Shape) else "the homography"
        return f"{subject}: {error}"
    return None


def _crosses_itself(shape: Shape) -> bool:
    return shape.kind is ShapeKind.POLYGON and any(
        map(polygons.is_self_intersecting, shape.outlines)
    )


def _copies_in_two_splits(entries: Iterable[PhotoEntry]) -> Iterator[CheckResult]:
    """Name identical photos whose splits differ: a fault if only some of them are held out."""
    by_content = defaultdict(list)
    for entry in entries:
        # An exported copy may have other bytes, and knows its original's hash.
        if content := get_extension(entry.attributes).get("origin") or entry.hash:
            by_content[content].append(entry)
    for copies in by_content.values():
        splits = {entry.split for entry in copies}
        leaks = {is_held_out(split) for split in splits} == {True, False}
        if leaks or len(splits - {""}) > 1:
            names = format_list([f"{entry.path} ({entry.split or 'no split'})" for entry in copies])
            line = f"{names} are the same photo, in different splits"
            if leaks:
                yield _fault(f"{line}: it is both held out and trained on")
            else:
                yield _note(line)
