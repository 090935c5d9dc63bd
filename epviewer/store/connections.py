"""Connecting to a project's file, and putting SQLite's errors into words.

The file is only ever opened through SQLite: closing any other handle on it would drop the locks
that the process's connections hold.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from epviewer.outputs.project_files import sqlite_uri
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
_DAMAGE_WORDS = ("no such table", "no such column", "Could not decode", "unsupported file format")


class DamagedProjectError(UserError):
    """A project that `epviewer restore` can make anew."""

    def __init__(self, path: Path, what: str) -> None:
        super().__init__(path, what)
        self.path = path
        self.reason = what

    def __str__(self) -> str:
        argument = f'"{self.path}"' if " " in str(self.path) else self.path
        command = f"epviewer restore {argument} --out NEW.epv"
        return f"{self.path}: {self.reason}; '{command}' saves what can be saved"


def connect(
    path: Path, options: str = "mode=rw", patience: float = BUSY_TIMEOUT_SECONDS
) -> sqlite3.Connection:
    """`options` are those of SQLite's URIs."""
    return _connect(f"{sqlite_uri(path)}?{options}", patience)


def connect_to_memory() -> sqlite3.Connection:
    return _connect(":memory:", BUSY_TIMEOUT_SECONDS)


def _connect(address: str, patience: float) -> sqlite3.Connection:
    # With no isolation level, pysqlite leaves BEGIN to us.
    return sqlite3.connect(
        address, patience, uri=True, isolation_level=None, check_same_thread=False
    )


def engine_for(connection: sqlite3.Connection) -> sa.Engine:
    return sa.create_engine("sqlite://", creator=lambda: connection, poolclass=sa.StaticPool)


@contextmanager
def translate_sqlite_errors(path: Path, verb: str) -> Iterator[None]:
    """Turns SQLite's errors into a UserError that says "cannot VERB", and why."""
    damaged = f"cannot {verb}: the file is damaged"
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        own = getattr(error, "orig", error)
        name = getattr(own, "sqlite_errorname", "")
        family = "_".join(name.split("_")[:2])
        if family in _DAMAGE_CODES:
            raise DamagedProjectError(path, damaged) from error
        if str(own).startswith(_DAMAGE_WORDS):
            raise DamagedProjectError(path, f"{damaged}: {cause(own)}") from error
        why = _CAUSES.get(name) or _CAUSES.get(family) or cause(own)
        raise UserError(f"{path}: cannot {verb}: {why}") from error
    except UnicodeDecodeError as error:
        raise DamagedProjectError(path, damaged) from error
    except UnicodeEncodeError as error:
        raise UserError(f"{path}: the name {error.object!a} is not UTF-8; rename it") from error
