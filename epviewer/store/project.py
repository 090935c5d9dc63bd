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

from epviewer.scene.errors import UserError, cause
from epviewer.scene.labels import Label, Plane, Shape
from epviewer.scene.project_files import IN_FOLDER as IN_FOLDER
from epviewer.scene.project_files import SUFFIX as SUFFIX
from epviewer.scene.project_files import remember_project
from epviewer.scene.records import Baseline, Complete, PhotoEntry, Sketch
from epviewer.store import database, schema
from epviewer.store.backups import back_up
from epviewer.store.connections import PATIENCE, Damaged
from epviewer.store.database import Database
from epviewer.store.edits import Edit, Written, added, write
from epviewer.store.history import History, HistoryStep
from epviewer.store.rebasing import rebased
from epviewer.store.upgrading import new_project

R = TypeVar("R", bound=schema.Record)


@dataclass(frozen=True)
class Sheet:
    """All that is stored about one photo, but for its runs."""

    entry: PhotoEntry | None = None
    shapes: tuple[Shape, ...] = ()
    complete: frozenset[str] = frozenset()
    plane: Plane | None = None
    sketch: Sketch | None = None


@dataclass
class Summary:
    """Enough about a photo to list and filter it."""

    split: str = ""
    done: bool = False
    has_plane: bool = False
    unfinished: bool = False  # it has a sketch
    drafts: int = 0
    counts: dict[str, int] = field(default_factory=dict)  # of shapes by label, without drafts


class Project:
    def __init__(self, stored: Database) -> None:
        self.database, self.path = stored, stored.path
        self.folder = str(self.path.resolve().parent)
        self.history = History(stored)

    @classmethod
    def open(cls, path: Path, create: bool = False, patience: float = PATIENCE) -> Self:
        if create and not os.path.lexists(path):
            database.create(path)
        project = cls(Database.open(path, patience))
        remember_project(path)
        return project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def name_of(self, file: Path) -> str:
        return name_from(Path(self.folder), file)

    def file_of(self, name: str) -> Path:
        return Path(os.path.normpath(Path(self.folder, name)))

    def commit(self, edit: Edit, force: bool = False, step_id: str | None = None) -> None:
        """Apply an edit, and make it a step of the history. A window chooses the step's id."""
        with self.database.transaction(writing=True):
            written = self.apply(edit, force)
            self.history.record(edit, written, step_id or uuid4().hex, step_id is not None)

    def apply(self, edit: Edit, force: bool = False) -> list[Written]:
        """Write an edit that is not to be undone, and return what it changed.

        Raises Conflict, unless forced, if the edit would overwrite someone else's.
        """
        with self.database.transaction(writing=True) as connection:
            written = write(connection, edit, force)
            count = sum(len(batch) for batch in written if batch.kind is not Baseline)
            self.database.note_changes(count)
        return written

    def records(self, kind: type[R], **where: Any) -> list[R]:
        table = schema.TABLES[kind]
        order = table.c.get("position", table.c[0])
        with self.database.transaction() as connection:
            rows = connection.execute(table.select().filter_by(**where).order_by(order)).all()
        try:
            return [schema.record_of(kind, tuple(row)) for row in rows]
        except (ValueError, TypeError) as error:
            raise Damaged(self.path, f"the {table.name} are damaged: {cause(error)}") from error

    def labels(self) -> list[Label]:
        return self.records(Label)

    def sheet(self, photo: str) -> Sheet:
        with self.database.transaction():
            return Sheet(
                next(iter(self.records(PhotoEntry, path=photo)), None),
                tuple(self.records(Shape, photo=photo)),
                frozenset(mark.label for mark in self.records(Complete, photo=photo)),
                next(iter(self.records(Plane, photo=photo)), None),
                next(iter(self.records(Sketch, photo=photo)), None),
            )

    def summaries(self, photo: str | None = None) -> dict[str, Summary]:
        """Of every photo that has an entry, or of one."""
        photos, shapes, planes = schema.photos.c, schema.shapes.c, schema.planes.c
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
        found = defaultdict(Summary, {path: Summary(*rest) for path, *rest in entries})
        for (path,) in begun:
            found[path].unfinished = True
        for (path,) in marked:
            found[path].has_plane = True
        for path, label, draft, count in counts:
            if draft:
                found[path].drafts += count
            else:
                found[path].counts[label] = count
        return dict(found)

    def outside_version(self) -> int:
        """A number that changes whenever another window or program has written."""
        with self.database.transaction() as connection:
            return int(connection.exec_driver_sql("PRAGMA data_version").scalar_one())

    def copy_to(self, path: Path) -> None:
        """A new project with the same content, which finds the same photos from where it is."""
        with self.database.transaction():
            records = [record for kind in schema.TABLES for record in list[Any](self.records(kind))]
            steps = ((step, self.history.edit_of(step)) for step in self.history.steps())
            write_project(path, records, steps, Path(self.folder))


def write_project(
    path: Path,
    records: Iterable[schema.Record],
    steps: Iterable[tuple[HistoryStep, Edit]],
    old_folder: Path,
) -> None:
    """Make a project, whole or not at all, of records and steps whose paths start elsewhere."""
    refuse_if_taken(path)
    connection = new_project()
    with Project(Database(connection, path)) as new:

        @cache
        def moved(name: str) -> str:
            return new.name_of(Path(os.path.normpath(old_folder / name)))

        move = partial(rebased, moved=moved)
        with new.database.transaction(writing=True):
            new.apply(Edit("Copy", added(map(move, records))))
            for step, edit in steps:
                changes = [change.mapped(move) for change in edit.changes]
                new.history.add(move(replace(step, photo=edit.photo)), changes)
        if not database.write_new(connection, path):
            refuse_if_taken(path)
    with suppress(UserError):  # the next edit tries again, and says what is wrong
        back_up(path)


def refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path}: there is a file of that name already; choose another")
    if os.path.lexists(f"{path}-journal"):  # SQLite would play it back into the new project
        raise UserError(f"{path}-journal: it is left from a project of that name; choose another")


def project_file(path: Path) -> Path:
    """A folder stands for the project inside it."""
    return path / IN_FOLDER if os.path.isdir(path) else path


def name_from(folder: Path, file: Path) -> str:
    """A file's path from a folder, with forward slashes. A link inside it keeps its name."""
    folder, file = folder.resolve(), file.absolute()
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
