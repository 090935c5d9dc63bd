"""Opening and creating the project file, and putting SQLite's errors into words."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from epviewer.scene.errors import UserError, cause
from epviewer.store.schema import metadata

FORMAT = "1"  # the newest revision under migrations/
APPLICATION_ID = b"EPVw"  # at byte 68 of the file
CACHE_KILOBYTES = 100_000  # at most; so that a large import keeps its indexes in memory
PATIENCE = 10.0  # seconds to wait while another program writes

_CAUSES = {
    "SQLITE_FULL": "the disk is full",
    "SQLITE_READONLY": "the file or its folder is read-only",
    "SQLITE_READONLY_DBMOVED": "the file was moved or deleted while it was open",
    "SQLITE_CANTOPEN": "the file or its folder is read-only, or gone",
    "SQLITE_IOERR": "the disk is full or cannot be reached",
    "SQLITE_BUSY": "another program is writing to it",
    "SQLITE_CORRUPT": "the file is damaged",
    "SQLITE_NOTADB": "the file is damaged",
}


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.path, self._connection = path, connection
        self._engine = sa.create_engine(
            "sqlite://", creator=lambda: connection, poolclass=sa.StaticPool
        )
        self._turn = threading.RLock()
        self._open: sa.Connection | None = None
        connection.execute("PRAGMA foreign_keys = ON")

    @classmethod
    def open(cls, path: Path, patience: float = PATIENCE) -> Self:
        """A file that is no project, or a newer one, is refused with no byte of it changed."""
        try:
            with path.open("rb") as file:
                header = file.read(72)
        except OSError as error:
            raise UserError(f"{path}: {cause(error)}") from error
        if not header.startswith(b"SQLite format 3\0") or header[68:] != APPLICATION_ID:
            raise UserError(f"{path}: not an epviewer project")
        with _in_words(path, "read"):
            database = cls(_connect(f"{path.absolute().as_uri()}?mode=rw", patience), path)
            try:
                # The rollback journal, SQLite's default, is kept: WAL fails on network shares.
                database._connection.execute("PRAGMA synchronous = EXTRA")
                database._connection.execute(f"PRAGMA cache_size = {-CACHE_KILOBYTES}")
                with database.transaction() as connection:
                    version = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
                if version != FORMAT:
                    raise UserError(
                        f"{path}: a newer epviewer wrote this project (format {version}; "
                        f"this one reads {FORMAT}). Update epviewer to open it"
                    )
            except BaseException:
                database.close()
                raise
        return database

    @classmethod
    def blank(cls, path: Path) -> Self:
        """An empty project in memory, which stands in for a file that does not exist yet."""
        database = cls(_connect(":memory:"), path)
        metadata.create_all(database._engine, checkfirst=False)
        return database

    def in_memory(self) -> Self:
        copy = _connect(":memory:")
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA schema_version")  # fails, where backup would wait
            self._connection.backup(copy)
        return type(self)(copy, self.path)

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sa.Connection]:
        """All of it happens, or none. Inside another, it is part of that one."""
        with self._turn, _in_words(self.path, "save" if writing else "read"):
            if self._open is not None:
                yield self._open
                return
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                self._open = connection
                try:
                    yield connection
                    self._connection.commit()
                finally:
                    self._open = None

    def close(self) -> None:
        with self._turn:
            self._engine.dispose()
            self._connection.close()


def prepare_to_create() -> None:
    """Import Alembic, which would otherwise hold up `create`."""
    from alembic import command, config, op  # noqa: F401


def create(path: Path) -> None:
    """An empty project, which appears whole or not at all. An existing file is left alone."""
    from alembic import command, config  # a fifth of a second, which opening need not pay

    database = Database(_connect(":memory:"), path)
    with database.transaction(writing=True) as connection:
        settings = config.Config(attributes={"connection": connection})
        scripts = Path(__file__).with_name("migrations")
        settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
        command.upgrade(settings, "head")
        connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")
    content = database._connection.serialize()
    database.close()

    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # a link replaces nothing, but memory cards have no links
            os.link(draft, path)
        if not os.path.lexists(path):
            draft.rename(path)
    except OSError as error:
        raise UserError(f"{path}: cannot save: {cause(error)}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _connect(address: str, patience: float = PATIENCE) -> sqlite3.Connection:
    # With no isolation level, pysqlite leaves BEGIN to us.
    return sqlite3.connect(
        address, patience, uri=True, isolation_level=None, check_same_thread=False
    )


@contextmanager
def _in_words(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        own = getattr(error, "orig", error)
        name = getattr(own, "sqlite_errorname", "")
        why = _CAUSES.get(name) or _CAUSES.get("_".join(name.split("_")[:2])) or cause(own)
        raise UserError(f"{path}: cannot {verb}: {why}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: cannot {verb}: the file is damaged") from error
    except UnicodeEncodeError as error:
        raise UserError(f"{path}: the name {error.object!a} is not UTF-8; rename it") from error
