"""Copies of a project, in a hidden folder beside it."""

import logging
import re
import sqlite3
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic, time
from uuid import uuid4

from epviewer.store.connections import (
    BUSY_TIMEOUT_SECONDS,
    DamagedProjectError,
    connect,
    translate_sqlite_errors,
)
from epviewer.util import disk
from epviewer.util.errors import UserError, cause

BACKUP_INTERVAL_SECONDS = 120.0  # seconds between backups while a project is being edited
RETAINED_BACKUPS = 3
RETAINED_BACKUP_DAYS = 5  # the last backup of each of this many days of work is kept too
PAGES_PER_BATCH = 256  # an edit waits for no more than these to be copied
ABANDONED_AFTER_SECONDS = 24 * 3600  # seconds, for what a killed program left half copied

_FOLDER_NAME = re.compile(r"\.(.+)\.backups")
_FILE_NAME = re.compile(r"(\d{8}-\d{6}-\d{6})-([\w-]+)\.backup")
_TIME_FORMAT = "%Y%m%d-%H%M%S-%f"


@dataclass(frozen=True)
class Backup:
    """One copy of a project."""

    file: Path
    created: datetime
    series: str  # the project's identity, or the migration that it was made for

    @property
    def is_routine(self) -> bool:
        """Whether it is one of those that rotate. The others precede a migration, and stay."""
        return self.series.isalnum()


def backup_folder(project: Path) -> Path:
    """The hidden folder beside a project that holds its backups."""
    project = project.resolve()
    return project.with_name(f".{project.name}.backups")


def project_of_backup(file: Path) -> Path | None:
    """The project that a file is a backup of, if it is one."""
    folder = file.resolve().parent
    match = _FOLDER_NAME.fullmatch(folder.name)
    return folder.with_name(match[1]) if match else None


def list_backups(project: Path) -> list[Backup]:
    """The backups of every project that has had this path, the newest first."""
    backups = []
    with suppress(OSError):
        for file in sorted(backup_folder(project).iterdir(), reverse=True):
            if match := _FILE_NAME.fullmatch(file.name):
                with suppress(ValueError):
                    created = datetime.strptime(match[1], _TIME_FORMAT).replace(tzinfo=UTC)
                    backups.append(Backup(file=file, created=created, series=match[2]))
    return backups


def back_up(project: Path, retain_as: str | None = None) -> None:
    """Make a backup, and drop old ones once it has proved intact.

    One that is given a name in `retain_as` is never dropped.
    """
    folder = backup_folder(project)
    temporary = folder / f"{uuid4().hex}.partial"
    try:
        folder.mkdir(exist_ok=True)
        temporary.touch(mode=project.stat().st_mode | 0o600)  # as private as the project
        with translate_sqlite_errors(project, "back it up"), closing(connect(temporary)) as copy:
            _copy_pages(project, copy)
            created = datetime.now(UTC)
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise DamagedProjectError(project, "cannot back it up: the file is damaged")
            series = retain_as or _read_identity(copy, project)
        name = f"{created:{_TIME_FORMAT}}-{series}.backup"
        disk.replace_file(temporary, folder / name)
    except OSError as error:
        raise UserError(f"{project}: cannot back it up to {folder}: {cause(error)}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    if not retain_as:
        _drop_old_backups(project, series, folder / name)


def _copy_pages(project: Path, copy: sqlite3.Connection) -> None:
    """Copy a few pages at a time. SQLite starts again if the project changes meanwhile."""
    last_progress = monotonic()

    def give_up_if_stuck(status: int, _remaining: int, _total: int) -> None:
        nonlocal last_progress
        if status not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            last_progress = monotonic()
        elif monotonic() - last_progress > BUSY_TIMEOUT_SECONDS:
            raise UserError(f"{project}: cannot back it up: another program is writing to it")

    copy.execute("PRAGMA journal_mode = OFF")
    copy.execute("PRAGMA synchronous = OFF")
    with closing(connect(project, "mode=ro")) as source:
        source.backup(copy, pages=PAGES_PER_BATCH, progress=give_up_if_stuck)


def _read_identity(copy: sqlite3.Connection, project: Path) -> str:
    rows = copy.execute("SELECT id FROM identity").fetchall()
    if not rows or not str(rows[0][0]).isalnum():
        raise DamagedProjectError(project, "cannot back it up: the file is damaged")
    return str(rows[0][0])


def _drop_old_backups(project: Path, identity: str, just_made: Path) -> None:
    """Thin out a project's backups. Those of an earlier project of its name are left alone."""
    backups = [backup for backup in list_backups(project) if backup.series == identity]
    last_of_day = {backup.created.astimezone().date(): backup for backup in reversed(backups)}
    retained = set(backups[:RETAINED_BACKUPS])
    retained.update(list(last_of_day.values())[-RETAINED_BACKUP_DAYS:])
    with suppress(OSError):
        for backup in backups:
            if backup not in retained and backup.file != just_made:  # the clock may have gone back
                backup.file.unlink()
        for temporary in just_made.parent.glob("*.partial"):
            if time() - temporary.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                temporary.unlink()


class BackupSchedule:
    """Backs up a project after its first write, now and then while it is edited, and at the end."""

    def __init__(self, project: Path) -> None:
        self.last_error: UserError | None = None  # why the last backup failed
        self._project = project.absolute()
        self._has_new_writes = False
        self._due_time = monotonic()
        self._thread: threading.Thread | None = None
        self._start_lock = threading.Lock()

    def note_write(self, is_large: bool) -> None:
        """Note that the project has changed. After a large write, a backup is due at once."""
        self._has_new_writes = True
        if is_large:
            self._due_time = monotonic()
        self.start_if_due()

    def start_if_due(self) -> None:
        """Start a backup if one is due: on a thread, with a connection of its own."""
        with self._start_lock:
            is_running = self._thread is not None and self._thread.is_alive()
            if self._has_new_writes and not is_running and monotonic() >= self._due_time:
                self._due_time = monotonic() + BACKUP_INTERVAL_SECONDS
                self._thread = threading.Thread(target=self._back_up, name="backup")
                self._thread.start()

    def wait(self) -> None:
        """Block until the running backup, if any, has ended."""
        if self._thread:
            self._thread.join()

    def finish(self) -> None:
        """Back up what is new right now, and log a warning if the last backup failed."""
        self.wait()
        if self._has_new_writes:
            self._back_up()
        if self.last_error:
            logging.getLogger(__name__).warning("epviewer: %s", self.last_error)
        self._has_new_writes = False
        self.last_error = None

    def _back_up(self) -> None:
        self._has_new_writes = False
        try:
            back_up(self._project)
        except UserError as error:
            self._has_new_writes = True
            self.last_error = error
        else:
            self.last_error = None
