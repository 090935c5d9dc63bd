"""A project: reading its records, and applying edits to it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

import sqlalchemy as sa

from epviewer.outputs.project_files import DEFAULT_PROJECT_NAME as DEFAULT_PROJECT_NAME
from epviewer.outputs.project_files import PROJECT_SUFFIX as PROJECT_SUFFIX
from epviewer.outputs.project_files import remember_project
from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry, Sketch
from epviewer.store import database, schema
from epviewer.store.backups import back_up
from epviewer.store.connections import BUSY_TIMEOUT_SECONDS, DamagedProjectError
from epviewer.store.database import Database
from epviewer.store.edits import Edit, WrittenRows, additions_of, write_edit
from epviewer.store.format_versions import create_in_memory_project
from epviewer.store.history.stored_history import HistoryStep, StoredHistory
from epviewer.store.relative_paths import rebase_paths
from epviewer.util.errors import UserError, cause

RecordT = TypeVar("RecordT", bound=schema.StoredRecord)


@dataclass(frozen=True)
class PhotoLabels:
    """All that is stored about one photo, but for its runs."""

    entry: PhotoEntry | None = None
    shapes: tuple[Shape, ...] = ()
    complete: frozenset[str] = frozenset()
    plane: PlaneAnnotation | None = None
    sketch: Sketch | None = None


@dataclass
class PhotoSummary:
    """Enough about a photo to list and filter it."""

    split: str = ""
    done: bool = False
    has_plane: bool = False
    has_sketch: bool = False  # it has a sketch
    draft_count: int = 0
    shape_counts: dict[str, int] = field(default_factory=dict)  # of shapes by label, without drafts


class Project:
    def __init__(self, stored: Database) -> None:
        self.database = stored
        self.path = stored.path
        self.folder = str(self.path.resolve().parent)
        self.history = StoredHistory(stored)

    @classmethod
    def open(cls, path: Path, create: bool = False, patience: float = BUSY_TIMEOUT_SECONDS) -> Self:
        if create and not os.path.lexists(path):
            database.create_project_file(path)
        project = cls(Database.open(path, patience))
        remember_project(path)
        return project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def relative_name(self, file: Path) -> str:
        return relative_posix_path(Path(self.folder), file)

    def absolute_path(self, name: str) -> Path:
        return Path(os.path.normpath(Path(self.folder, name)))

    def commit(self, edit: Edit, force: bool = False, step_id: str | None = None) -> None:
        """Apply an edit, and make it a step of the history. A window chooses the step's id."""
        with self.database.transaction(writing=True):
            written = self.apply(edit, force)
            self.history.record_edit(edit, written, step_id or uuid4().hex, step_id is not None)

    def apply(self, edit: Edit, force: bool = False) -> list[WrittenRows]:
        """Write an edit that is not to be undone, and return what it changed.

        Raises Conflict, unless forced, if the edit would overwrite someone else's.
        """
        with self.database.transaction(writing=True) as connection:
            written = write_edit(connection, edit, force)
            count = sum(len(batch) for batch in written if batch.record_type is not LabelBaseline)
            self.database.note_changes(count)
        return written

    def records(self, kind: type[RecordT], **where: Any) -> list[RecordT]:
        table = schema.TABLES[kind]
        order = table.c.get("position", table.c[0])
        with self.database.transaction() as connection:
            rows = connection.execute(table.select().filter_by(**where).order_by(order)).all()
        try:
            return [schema.row_to_record(kind, tuple(row)) for row in rows]
        except (ValueError, TypeError) as error:
            raise DamagedProjectError(
                self.path, f"the {table.name} are damaged: {cause(error)}"
            ) from error

    def labels(self) -> list[Label]:
        return self.records(Label)

    def photo_labels(self, photo: str) -> PhotoLabels:
        with self.database.transaction():
            return PhotoLabels(
                next(iter(self.records(PhotoEntry, path=photo)), None),
                tuple(self.records(Shape, photo=photo)),
                frozenset(mark.label for mark in self.records(CompleteLabel, photo=photo)),
                next(iter(self.records(PlaneAnnotation, photo=photo)), None),
                next(iter(self.records(Sketch, photo=photo)), None),
            )

    def photo_summaries(self, photo: str | None = None) -> dict[str, PhotoSummary]:
        """Of every photo that has an entry, or of one."""
        photos = schema.photos.c
        shapes = schema.shapes.c
        planes = schema.planes.c
        groups = shapes.photo, shapes.label, shapes.draft
        queries: list[Any] = [
            sa.select(photos.path, photos.split, photos.done),
            sa.select(planes.photo).where((planes.corners != "[]") | ~planes.is_table),
            sa.select(schema.sketches.c.photo),
            sa.select(*groups, sa.func.count()).group_by(*groups),
        ]
        if photo is not None:
            queries = [query.where(query.selected_columns[0] == photo) for query in queries]
        with self.database.transaction() as connection:
            entries, marked, begun, counts = (connection.execute(query).all() for query in queries)
        found = defaultdict(PhotoSummary, {path: PhotoSummary(*rest) for path, *rest in entries})
        for (path,) in begun:
            found[path].has_sketch = True
        for (path,) in marked:
            found[path].has_plane = True
        for path, label, draft, count in counts:
            if draft:
                found[path].draft_count += count
            else:
                found[path].shape_counts[label] = count
        return dict(found)

    def data_version(self) -> int:
        """A number that changes whenever another window or program has written."""
        with self.database.transaction() as connection:
            return int(connection.exec_driver_sql("PRAGMA data_version").scalar_one())

    def copy_to(self, path: Path) -> None:
        """A new project with the same content, which finds the same photos from where it is."""
        with self.database.transaction():
            records = [record for kind in schema.TABLES for record in list[Any](self.records(kind))]
            steps = ((step, self.history.load_edit(step)) for step in self.history.steps())
            write_project(path, records, steps, Path(self.folder))


def write_project(
    path: Path,
    records: Iterable[schema.StoredRecord],
    steps: Iterable[tuple[HistoryStep, Edit]],
    old_folder: Path,
) -> None:
    """Make a project, whole or not at all, of records and steps whose paths start elsewhere."""
    check_path_is_free(path)
    connection = create_in_memory_project()
    with Project(Database(connection, path)) as new:

        @cache
        def moved(name: str) -> str:
            return new.relative_name(Path(os.path.normpath(old_folder / name)))

        move = partial(rebase_paths, moved=moved)
        with new.database.transaction(writing=True):
            new.apply(Edit("Copy", additions_of(map(move, records))))
            for step, edit in steps:
                changes = [change.map_records(move) for change in edit.changes]
                new.history.import_step(move(replace(step, photo=edit.photo)), changes)
        if not database.write_if_absent(connection, path):
            check_path_is_free(path)
    with suppress(UserError):  # the next edit tries again, and says what is wrong
        back_up(path)


def check_path_is_free(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path}: there is a file of that name already; choose another")
    if os.path.lexists(f"{path}-journal"):  # SQLite would play it back into the new project
        raise UserError(f"{path}-journal: it is left from a project of that name; choose another")


def project_file(path: Path) -> Path:
    """A folder stands for the project inside it."""
    return path / DEFAULT_PROJECT_NAME if os.path.isdir(path) else path


def relative_posix_path(folder: Path, file: Path) -> str:
    """A file's path from a folder, with forward slashes. A link inside it keeps its name."""
    folder = folder.resolve()
    file = file.absolute()
    for parent in (file, *file.parents):
        if ".." in (inside := file.relative_to(parent)).parts:
            break
        if os.path.realpath(parent) == str(folder):
            return inside.as_posix()
    full = file.resolve() if os.path.isdir(file) else file.parent.resolve() / file.name
    try:
        return Path(os.path.relpath(full, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return full.as_posix()
