"""Opening and creating the project file."""

from __future__ import annotations

import os
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self
from uuid import uuid4

from epviewer.outputs.project_files import APPLICATION_ID, PROJECT_SUFFIX
from epviewer.store.backups import PAGES_PER_BATCH, BackupSchedule, back_up, list_backups
from epviewer.store.connections import (
    BUSY_TIMEOUT_SECONDS,
    DamagedProjectError,
    connect,
    connect_to_memory,
    engine_for,
    translate_sqlite_errors,
)
from epviewer.store.deferred import format_versions, sa, schema
from epviewer.util import disk
from epviewer.util.errors import UserError, cause
from epviewer.util.file_names import check_local_path

CACHE_KILOBYTES = 100_000  # at most; so that a large import keeps its indexes in memory
LARGE_WRITE_CHANGES = 1000  # changes, after which a backup does not wait for its time


class Database:
    """One connection, which threads take in turn.

    A file of an older format is read from an upgraded copy in memory. The file itself is upgraded
    only when something is written.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.path = path
        self.backups: BackupSchedule | None = None  # only a file has them
        self._old_file: sqlite3.Connection | None = None  # until it is upgraded
        self._lock = threading.RLock()
        self._transaction: sa.Connection | None = None
        self._change_count = 0  # in the open transaction
        self._switch_to(connection)

    @classmethod
    def open(cls, path: Path, busy_timeout: float = BUSY_TIMEOUT_SECONDS) -> Self:
        """Open a project's file. One that is no project, or a newer one, is refused unchanged."""
        _refuse_unless_project(path)
        with translate_sqlite_errors(path, "read"):
            file = connect(path, busy_timeout=busy_timeout)
            try:
                _configure(file)
                version = format_versions.read_format_version(file, path)
                if version == format_versions.FORMAT_VERSION:
                    database = cls(file, path)
                else:
                    copy = _copy_in_memory(file)
                    format_versions.upgrade_format(copy, path)
                    database = cls(copy, path)
                    database._old_file = file
            except BaseException:
                file.close()
                raise
        database.backups = BackupSchedule(path)
        return database

    @classmethod
    def empty_in_memory(cls, path: Path) -> Self:
        """An empty project in memory, which stands in for a file that does not exist yet."""
        database = cls(connect_to_memory(), path)
        schema.metadata.create_all(database._engine, checkfirst=False)
        return database

    def copy_to_memory(self) -> Self:
        """A copy that can be written without touching the file."""
        with self._lock, translate_sqlite_errors(self.path, "read"):
            return type(self)(_copy_in_memory(self._connection), self.path)

    @property
    def written_row_count(self) -> int:
        """A number that goes up with every write through this connection."""
        return self._connection.total_changes

    def copy_in_steps(self, copy: sqlite3.Connection, between_steps: Callable[[], None]) -> int:
        """Copy it into another database, while other threads go on reading and writing this one.

        The copy gets their writes too. Returns the `written_row_count` up to which it has them.
        """

        def let_others_in(status: int, remaining_pages: int, _total: int) -> None:
            if status == sqlite3.SQLITE_BUSY:
                raise UserError(f"{self.path}: cannot read: another program is writing to it")
            if remaining_pages:
                self._lock.release()
                try:
                    between_steps()
                    time.sleep(0)  # or this thread would take the lock before one that waits
                finally:
                    self._lock.acquire()
                source.cursor().close()  # which raises if it was closed meanwhile

        with self._lock, translate_sqlite_errors(self.path, "read"):
            source = self._connection
            source.backup(copy, pages=PAGES_PER_BATCH, progress=let_others_in)
            return self.written_row_count

    def upgrade_file(self) -> None:
        """Bring the file to the newest format, if it is older. A backup is made first, and kept."""
        with self._lock, translate_sqlite_errors(self.path, "save"):
            if self._old_file is None:
                return
            if self._transaction is not None:
                raise RuntimeError("a transaction that writes began inside one that reads")
            back_up_old_format = partial(
                back_up, self.path, retain_as=f"before-format-{format_versions.FORMAT_VERSION}"
            )
            format_versions.upgrade_format(self._old_file, self.path, back_up_old_format)
            self._engine.dispose()
            self._switch_to(self._old_file)
            self._old_file = None

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sa.Connection]:
        """A block of which all happens, or none. Inside another, it is part of that one."""
        with self._lock, translate_sqlite_errors(self.path, "save" if writing else "read"):
            if writing:
                self.upgrade_file()
            if self._transaction is not None:
                yield self._transaction
                return
            self._change_count = 0
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                self._transaction = connection
                try:
                    yield connection
                    self._connection.commit()
                finally:
                    self._transaction = None
            if self._change_count and self.backups:
                self.backups.note_write(is_large=self._change_count >= LARGE_WRITE_CHANGES)

    def note_changes(self, count: int) -> None:
        """Count changes of the open transaction that are worth a backup."""
        self._change_count += count

    def close(self) -> None:
        """Close the file, and back it up if it has changed since the last backup."""
        with self._lock:
            self._engine.dispose()
            self._connection.close()
            if self._old_file:
                self._old_file.close()
            if self.backups:
                self.backups.finish()

    def _switch_to(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._engine = engine_for(connection)
        connection.execute("PRAGMA foreign_keys = ON")


def create_project_file(path: Path) -> None:
    """Make an empty project, atomically. An existing file is left alone."""
    with closing(format_versions.create_in_memory_project()) as connection:
        write_if_absent(connection, path)


def write_if_absent(project: sqlite3.Connection, path: Path) -> bool:
    """Put a project that is in memory into a file, unless there is one. Returns whether it did."""
    check_local_path(path)
    temporary = path.with_name(f".{path.name}.{uuid4().hex[:8]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(project.serialize())
        disk.flush_file(temporary)
        try:
            os.link(temporary, path)  # a link replaces nothing
        except OSError:  # but memory cards and many network shares have no links
            if os.path.lexists(path):
                return False
            disk.rename(temporary, path)
        disk.flush_name(path)
        return True
    except OSError as error:
        raise UserError(f"{path}: cannot save: {cause(error)}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _refuse_unless_project(path: Path) -> None:
    try:
        is_file = stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and list_backups(path):
            raise DamagedProjectError(path, f"{cause(error)}, but it has backups") from error
        raise UserError(f"{path}: {cause(error)}") from error
    if not os.access(path, os.R_OK):
        raise UserError(f"{path}: Permission denied")
    if is_file and _may_be_project(path):
        return
    if is_file and (path.suffix.lower() == PROJECT_SUFFIX or list_backups(path)):
        raise DamagedProjectError(path, "not an epviewer project, or a damaged one")
    raise UserError(f"{path}: not an epviewer project")


def _may_be_project(path: Path) -> bool:
    """Whether the file has a project's application id, or is too damaged to tell.

    It is opened as if it were immutable, so that another program's journal is left alone.
    """
    try:
        with closing(connect(path, "mode=ro&immutable=1")) as connection:
            connection.execute("PRAGMA writable_schema = ON")  # a file that is cut short will do
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
    except sqlite3.Error as error:  # opening it in earnest says what is wrong
        return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB


def _configure(file: sqlite3.Connection) -> None:
    # The rollback journal, SQLite's default, is kept: WAL fails on network shares.
    file.execute("PRAGMA synchronous = EXTRA")
    file.execute("PRAGMA fullfsync = ON")  # without it, macOS leaves writes in the disk's cache
    file.execute("PRAGMA secure_delete = ON")  # so that a restore finds no deleted rows
    file.execute(f"PRAGMA cache_size = {-CACHE_KILOBYTES}")


def _copy_in_memory(connection: sqlite3.Connection) -> sqlite3.Connection:
    copy = connect_to_memory()
    connection.execute("SAVEPOINT copying")
    try:
        connection.execute("PRAGMA schema_version")  # fails, where the backup would wait for ever
        connection.backup(copy)
    finally:
        connection.execute("RELEASE copying")
    return copy
