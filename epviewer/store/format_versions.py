"""Bringing a project up to the newest format, with Alembic."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from epviewer.outputs.project_files import APPLICATION_ID
from epviewer.store.connections import DamagedProjectError, connect_to_memory, engine_for
from epviewer.util.errors import UserError

FORMAT_VERSION = "3"  # the newest revision under migrations/
KNOWN_FORMAT_VERSIONS = tuple(str(number) for number in range(1, int(FORMAT_VERSION) + 1))

_ALEMBIC_IN_USE = threading.Lock()  # it keeps the current migration in global variables
_prepared_projects: list[sqlite3.Connection] = []  # each has an identity, so it is used once


def read_format_version(connection: sqlite3.Connection, path: Path) -> str:
    """The format that a project states. Raises a UserError for one that is not known here."""
    rows = connection.execute("SELECT version_num FROM alembic_version").fetchall()
    version = str(rows[0][0]) if rows else ""
    if not version or not version.isprintable():
        raise DamagedProjectError(path, "the file is damaged: it does not say its format")
    check_format_version(version, path)
    return version


def check_format_version(version: str, path: Path) -> None:
    """Raise a UserError unless this version of epviewer can read the format."""
    if version not in KNOWN_FORMAT_VERSIONS:
        raise UserError(
            f"{path}: a newer epviewer wrote this project (format {version}; "
            f"this one reads {FORMAT_VERSION}). Update epviewer to open it"
        )


def prepare_empty_project() -> None:
    """Make the next empty project now: Alembic's quarter of a second would hold up a first edit."""
    if not _prepared_projects:
        _prepared_projects.append(_migrate_from_nothing(FORMAT_VERSION))


def create_in_memory_project(version: str = FORMAT_VERSION) -> sqlite3.Connection:
    """An empty project in memory."""
    if version == FORMAT_VERSION:
        with suppress(IndexError):
            return _prepared_projects.pop()
    return _migrate_from_nothing(version)


def _migrate_from_nothing(version: str) -> sqlite3.Connection:
    connection = connect_to_memory()
    with engine_for(connection).begin() as transaction:
        _migrate(transaction, version)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    return connection


def upgrade_format(
    connection: sqlite3.Connection, path: Path, back_up: Callable[[], object] | None = None
) -> None:
    """Migrate a project to the newest format, in one transaction.

    `back_up` is called first, while nobody else can write.
    """
    # With foreign keys on, a migration that rebuilds a table fails, or deletes its children.
    connection.execute("PRAGMA foreign_keys = OFF")
    try:
        with engine_for(connection).begin() as transaction:
            transaction.exec_driver_sql("BEGIN IMMEDIATE")
            if read_format_version(connection, path) == FORMAT_VERSION:
                return  # another program got there first
            if back_up:
                back_up()
            orphans_before = _orphan_count(connection)
            _migrate(transaction, FORMAT_VERSION)
            if _orphan_count(connection) > orphans_before:
                raise UserError(
                    f"{path}: cannot upgrade it to format {FORMAT_VERSION}; it is unchanged"
                )
    finally:
        connection.execute("PRAGMA foreign_keys = ON")


def _migrate(transaction: sa.Connection, version: str) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": transaction})
    scripts = Path(__file__).with_name("migrations")
    settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
    with _ALEMBIC_IN_USE:
        command.upgrade(settings, version)


def _orphan_count(connection: sqlite3.Connection) -> int:
    return len(connection.execute("PRAGMA foreign_key_check").fetchall())
