"""Connecting to a project's file, and putting SQLite's errors into words.

The file is only ever opened through SQLite: closing any other handle on it would drop the locks
that the process's connections hold.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from epviewer.outputs.project_files import sqlite_uri
from epviewer.store.deferred import sa
from epviewer.util.errors import UserError, cause

BUSY_TIMEOUT_SECONDS = 10.0  # seconds to wait while another program writes

_CAUSES = {
    "SQLITE_FULL": "the disk is full",
    "SQLITE_READONLY": "the file or its folder is read-only",
    "SQLITE_READONLY_DBMOVED": "the file was moved or deleted while it was open",
    "SQLITE_CANTOPEN": "the file or its folder is read-only, or gone",
    "SQLITE_IOERR": "the disk is full or cannot be reached",
    "SQLITE_BUSY": "another program is writing to it",
}
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_DAMAGE_MESSAGES = (
    "no such table",
    "no such column",
    "Could not decode",
    "unsupported file format",
)


class DamagedProjectError(UserError):
    """A project that `epviewer restore` can make anew."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        argument = f'"{self.path}"' if " " in str(self.path) else self.path
        command = f"epviewer restore {argument} --out NEW.epv"
        return f"{self.path}: {self.reason}; '{command}' saves what can be saved"


def connect(
    path: Path, options: str = "mode=rw", busy_timeout: float = BUSY_TIMEOUT_SECONDS
) -> sqlite3.Connection:
    """Connect to a file, with the `options` of SQLite's URIs and a timeout in seconds."""
    return _connect(f"{sqlite_uri(path)}?{options}", busy_timeout)


def connect_to_memory() -> sqlite3.Connection:
    return _connect(":memory:", BUSY_TIMEOUT_SECONDS)


def connect_to_scratch_file(path: Path) -> sqlite3.Connection:
    """Connect to a new file whose writes need not outlast a crash."""
    connection = connect(path, "mode=rwc")
    connection.execute("PRAGMA journal_mode = OFF")
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def _connect(address: str, busy_timeout: float) -> sqlite3.Connection:
    # With no isolation level, pysqlite leaves BEGIN to us.
    return sqlite3.connect(
        address, busy_timeout, uri=True, isolation_level=None, check_same_thread=False
    )


def engine_for(connection: sqlite3.Connection) -> sa.Engine:
    """An SQLAlchemy engine that always uses this one connection."""
    return sa.create_engine("sqlite://", creator=lambda: connection, poolclass=sa.StaticPool)


@contextmanager
def translate_sqlite_errors(path: Path, verb: str) -> Iterator[None]:
    """Turns SQLite's errors into a UserError that says "cannot VERB", and why."""
    damage_message = f"cannot {verb}: the file is damaged"
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        sqlite_error = getattr(error, "orig", error)
        name = getattr(sqlite_error, "sqlite_errorname", "")
        family = "_".join(name.split("_")[:2])
        if family in _DAMAGE_CODES:
            raise DamagedProjectError(path, damage_message) from error
        if str(sqlite_error).startswith(_DAMAGE_MESSAGES):
            raise DamagedProjectError(path, f"{damage_message}: {cause(sqlite_error)}") from error
        reason = _CAUSES.get(name) or _CAUSES.get(family) or cause(sqlite_error)
        raise UserError(f"{path}: cannot {verb}: {reason}") from error
    except UnicodeDecodeError as error:
        raise DamagedProjectError(path, damage_message) from error
    except UnicodeEncodeError as error:
        raise UserError(f"{path}: the name {error.object!a} is not UTF-8; rename it") from error
