"""Verifying a project, without changing it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.geometry.plane.corners import check_corners
from epviewer.records.labels import PlaneAnnotation, Shape, ShapeKind, get_extension
from epviewer.records.project import PhotoEntry, SavedRun
from epviewer.records.splits import is_held_out
from epviewer.store.bulk_reading import records_among
from epviewer.store.connections import DamagedProjectError
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from epviewer.store.run_encoding import decode_steps
from epviewer.store.schema import TABLES, shapes
from epviewer.store.writing import in_batches
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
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
            record_type: project.records(record_type)
            for record_type in TABLES
            if record_type is not Shape
        }
        for step in project.history.steps():
            project.history.load_edit(step)  # which says so if it is damaged
    shape_results = _check_shapes(project, on_progress)
    for table, parent in sorted({(row.table, row.parent) for row in orphans}):
        reason = f"some {table} refer to {parent} that are gone"
        yield _fault(str(DamagedProjectError(project.path, reason)))

    yield from shape_results
    for record in records[PlaneAnnotation] + records[SavedRun]:
        if fault := find_record_fault(record):
            yield _fault(f"{record.photo}: {fault}")
    yield from _check_photos(project, records[PhotoEntry], on_progress)


def _check_shapes(project: Project, on_progress: ProgressCallback) -> list[CheckResult]:
    """Some photos at a time, since all the shapes of a large project would take gigabytes."""
    with project.database.transaction() as connection:
        query = sa.select(shapes.c.photo).distinct().order_by(shapes.c.photo)
        photos = list(connection.scalars(query))
    results = []
    checked_count = 0
    with gc_paused():
        for batch in in_batches(photos):
            on_progress("Checking the shapes", checked_count, len(photos))
            polygons = []
            for shape in records_among(project, Shape, "photo", batch):
                if fault := find_record_fault(shape):
                    results.append(_fault(f"{shape.photo}: {fault}"))
                elif shape.kind is ShapeKind.POLYGON:
                    polygons.append(shape)
            for shape in _crossing_themselves(polygons):
                line = f"{shape.photo}: the outline of a {shape.label} crosses itself"
                results.append(_note(line))
            checked_count += len(batch)
    return results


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


def _crossing_themselves(polygons: Sequence[Shape]) -> list[Shape]:
    """Those of which any part crosses or touches itself."""
    parts = OutlineBatch([part for shape in polygons for part in shape.parts])
    owners = np.repeat(np.arange(len(polygons)), [len(shape.parts) for shape in polygons])
    return [polygons[index] for index in np.unique(owners[parts.is_self_intersecting])]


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
