"""A project: reading its records, and applying edits to it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from uuid import uuid4

from epviewer.outputs.project_files import DEFAULT_PROJECT_NAME as DEFAULT_PROJECT_NAME
from epviewer.outputs.project_files import PROJECT_SUFFIX as PROJECT_SUFFIX
from epviewer.outputs.project_files import is_same_file, remember_project
from epviewer.photos.name_matching import fold_name
from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.plane_fit import PlaneFit
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry, Sketch, StoredRecord
from epviewer.store.backups import back_up
from epviewer.store.connections import BUSY_TIMEOUT_SECONDS, DamagedProjectError
from epviewer.store.database import Database, create_project_file, write_if_absent
from epviewer.store.deferred import (
    format_versions,
    plane_fits,
    sa,
    schema,
    stored_history,
    summaries,
    writing,
)
from epviewer.store.edits import Edit, additions_of
from epviewer.store.rejections import with_rejections
from epviewer.store.relative_paths import rebase_paths
from epviewer.util.errors import UserError, cause
from epviewer.util.files import relative_path_between

if TYPE_CHECKING:
    from epviewer.store.history.stored_history import HistoryStep

RecordT = TypeVar("RecordT", bound=StoredRecord)
FileStamp = tuple[int | None, int | None]  # a size in bytes, and a date in nanoseconds


@dataclass(frozen=True)
class PhotoLabels:
    """All that is stored about one photo, but for its runs."""

    entry: PhotoEntry | None = None
    shapes: tuple[Shape, ...] = ()
    complete: frozenset[str] = frozenset()
    plane: PlaneAnnotation | None = None
    sketch: Sketch | None = None
    plane_fit: PlaneFit | None = None  # the last one, which lags behind an edit until it is checked


class Project:
    """An open project. As a context manager, it closes its database at the end.

    Photos go by name: their path from the project's folder, with forward slashes.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.path = database.path
        self.folder = str(self.path.resolve().parent)

    @classmethod
    def open(
        cls, path: Path, create: bool = False, busy_timeout: float = BUSY_TIMEOUT_SECONDS
    ) -> Self:
        """Open a project's file, and wait `busy_timeout` seconds whenever another is writing it."""
        if create and not os.path.lexists(path):
            create_project_file(path)
        project = cls(Database.open(path, busy_timeout))
        remember_project(path)
        return project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def database(self) -> Database:
        return self._database

    @cached_property
    def history(self) -> stored_history.StoredHistory:
        return stored_history.StoredHistory(self.database)

    def close(self) -> None:
        self.database.close()

    def reading(self) -> AbstractContextManager[object]:
        """A block in which every read sees the project as it is at one moment."""
        return self.database.transaction()

    def relative_name(self, file: Path) -> str:
        """The name by which the project knows a file or a folder."""
        return relative_posix_path(Path(self.folder), file)

    def absolute_path(self, name: str) -> Path:
        """The file or folder that the project knows by this name."""
        return Path(os.path.normpath(Path(self.folder, name)))

    def commit(self, edit: Edit, force: bool = False, step_id: str | None = None) -> None:
        """Apply an edit, and make it a step of the history. A window chooses the step's id."""
        with self.database.transaction(writing=True):
            written = self.apply(with_rejections(edit), force)
            by_window = step_id is not None
            self.history.record_edit(edit, written, step_id or uuid4().hex, by_window)

    def apply(self, edit: Edit, force: bool = False) -> list[writing.WrittenRows]:
        """Write an edit that is not to be undone, and return what it changed.

        Raises EditConflictError, unless forced, if the edit would overwrite someone else's.
        """
        with self.database.transaction(writing=True) as connection:
            written = writing.write_edit(connection, edit, force)
            count = sum(len(batch) for batch in written if batch.record_type is not LabelBaseline)
            self.database.note_changes(count)
        return written

    def records(self, record_type: type[RecordT], **where: Any) -> list[RecordT]:
        """The records of a type whose fields equal `where`, by position or else by first column."""
        table = schema.TABLES[record_type]
        order = table.c.get("position", table.c[0])
        with self.database.transaction() as connection:
            rows = connection.execute(table.select().filter_by(**where).order_by(order)).all()
        return self.decode_rows(record_type, rows)

    def decode_rows(self, record_type: type[RecordT], rows: Sequence[Any]) -> list[RecordT]:
        """The records in rows of their table. Raises DamagedProjectError if one is no record."""
        table = schema.TABLES[record_type]
        try:
            return [schema.row_to_record(record_type, tuple(row)) for row in rows]
        except (ValueError, TypeError) as error:
            raise DamagedProjectError(
                self.path, f"the {table.name} are damaged: {cause(error)}"
            ) from error

    def labels(self) -> list[Label]:
        return self.records(Label)

    def photo_labels(self, photo: str) -> PhotoLabels:
        """What is stored about the photo of this name, which may be nothing."""
        with self.database.transaction() as connection:
            complete = self.records(CompleteLabel, photo=photo)
            return PhotoLabels(
                entry=self._first_record(PhotoEntry, path=photo),
                shapes=tuple(self.records(Shape, photo=photo)),
                complete=frozenset(record.label for record in complete),
                plane=self._first_record(PlaneAnnotation, photo=photo),
                sketch=self._first_record(Sketch, photo=photo),
                plane_fit=plane_fits.load_fits(connection, photo).get(photo),
            )

    def photo_summaries(
        self, photos: Collection[str] | None = None, draft_threshold: float = 0
    ) -> dict[str, PhotoSummary]:
        """A summary of each photo that has an entry, or only of `photos`, by name.

        Drafts are counted from a score of `draft_threshold`.
        """
        with self.database.transaction() as connection:
            return summaries.read_summaries(connection, photos, draft_threshold)

    def file_stamps(self) -> dict[str, FileStamp]:
        """What each entry has noted of its photo's file, in the order of their names."""
        photos = schema.photos.c
        query = sa.select(photos.path, photos.byte_count, photos.modified).order_by(photos.path)
        with self.database.transaction() as connection:
            rows = connection.execute(query).all()
        return {name: (byte_count, modified) for name, byte_count, modified in rows}

    def last_drafting_number(self) -> int:
        """The number of the newest `Drafting`, or 0 if there is none."""
        with self.database.transaction() as connection:
            return connection.scalar(sa.select(sa.func.max(schema.draftings.c.number))) or 0

    def photos_drafted_since(self, number: int) -> list[str]:
        """The photos whose `Drafting` has a higher number than this."""
        draftings = schema.draftings.c
        query = sa.select(draftings.photo).where(draftings.number > number)
        with self.database.transaction() as connection:
            return list(connection.scalars(query))

    def data_version(self) -> int:
        """A number that changes whenever another window or program has written."""
        with self.database.transaction() as connection:
            return int(connection.exec_driver_sql("PRAGMA data_version").scalar_one())

    def copy_to(self, path: Path) -> None:
        """Make a new project of the same content, which finds the same photos from where it is."""
        with self.database.transaction():
            records: list[StoredRecord] = []
            for record_type in schema.TABLES:
                records += self.records(record_type)
            steps = ((step, self.history.load_edit(step)) for step in self.history.steps())
            write_project(path, records, steps, Path(self.folder))

    def _first_record(self, record_type: type[RecordT], **where: Any) -> RecordT | None:
        records = self.records(record_type, **where)
        return records[0] if records else None


def write_project(
    path: Path,
    records: Iterable[StoredRecord],
    steps: Iterable[tuple[HistoryStep, Edit]],
    old_folder: Path,
) -> None:
    """Make a project, atomically, of records and steps whose paths count from `old_folder`."""
    check_path_is_free(path)
    connection = format_versions.create_in_memory_project()
    with Project(Database(connection, path)) as project:

        @cache
        def new_name(name: str) -> str:
            return project.relative_name(Path(os.path.normpath(old_folder / name)))

        rebase = partial(rebase_paths, new_name=new_name)
        with project.database.transaction(writing=True):
            project.apply(Edit("Copy", additions_of(map(rebase, records))))
            for step, edit in steps:
                changes = [change.map_records(rebase) for change in edit.changes]
                project.history.import_step(rebase(replace(step, photo=edit.photo)), changes)
        if not write_if_absent(connection, path):
            check_path_is_free(path)
    with suppress(UserError):  # the next edit tries again, and says what is wrong
        back_up(path)


def check_path_is_free(path: Path) -> None:
    """Raise a UserError unless a new project can be given this path."""
    if os.path.lexists(path):
        raise UserError(f"{path}: there is a file of that name already; choose another")
    if os.path.lexists(f"{path}-journal"):  # SQLite would play it back into the new project
        raise UserError(f"{path}-journal: it is left from a project of that name; choose another")


def project_file(path: Path) -> Path:
    """The project that a user's path means: a folder stands for the one inside it."""
    return path / DEFAULT_PROJECT_NAME if os.path.isdir(path) else path


def _leads_to(path: Path, real_folder: Path) -> bool:
    """macOS leaves the letter case of a real path as it was typed."""
    real_path = os.path.realpath(path)
    if real_path == str(real_folder):
        return True
    return fold_name(real_path) == fold_name(str(real_folder)) and is_same_file(path, real_folder)


def relative_posix_path(folder: Path, file: Path) -> str:
    """A file's path from a folder, with forward slashes. A link inside it keeps its name.

    For a file on another Windows drive, it is the absolute path.
    """
    folder = folder.resolve()
    file = file.absolute()
    for parent in (file, *file.parents):
        inside = file.relative_to(parent)
        if ".." in inside.parts:
            break
        if _leads_to(parent, folder):
            return inside.as_posix()
    resolved = file.resolve() if os.path.isdir(file) else file.parent.resolve() / file.name
    return (relative_path_between(folder, resolved) or resolved).as_posix()
