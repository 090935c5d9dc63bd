"""Telling which files are projects, or photos of projects, so that no output replaces one.

Projects are only looked at through SQLite. Closing a handle of our own on one would drop the
locks that this process holds on it.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

PROJECT_SUFFIX = ".epv"
DEFAULT_PROJECT_NAME = f"labels{PROJECT_SUFFIX}"
APPLICATION_ID = int.from_bytes(b"EPVw")
BUSY_TIMEOUT_SECONDS = 5.0  # seconds to wait while another program writes
_COMPANION_ENDINGS = ("journal", "wal", "shm")  # SQLite adds a hyphen and one of these to a name
_NO_DATABASE = ("SQLITE_NOTADB", "SQLITE_CANTOPEN")

FileId = tuple[int, int]


def file_id(path: Path | str) -> FileId | None:
    """What all the names of one file have in common. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib is slow)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def sqlite_uri(path: Path) -> str:
    """The file's URI. SQLite refuses file://host/, so a Windows share's host goes in the path."""
    address = path.absolute().as_uri()
    if address.startswith("file:///"):
        return address
    return address.replace("file://", "file:////", 1)


def is_project_file(path: Path) -> bool:
    """Whether it is a project, a backup or a journal, or has a name that is kept for one."""
    database, _, ending = path.name.rpartition("-")
    is_companion = database and ending.lower() in _COMPANION_ENDINGS
    if is_companion and is_project_file(path.parent / database):
        return True
    if path.parent.name.lower().endswith(f"{PROJECT_SUFFIX}.backups"):
        return True
    return path.suffix.lower() == PROJECT_SUFFIX or _holds_project(path)


def remember_project(path: Path) -> None:
    """Note where a project lies, so that its photos are known wherever they are."""
    place = os.fsencode(os.path.realpath(path))
    note = _notes_folder() / hashlib.sha256(place).hexdigest()
    with suppress(OSError):
        if not note.exists():
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(place)


class ProjectPhotoLookup:
    """The photos of the projects that this user has opened, and of those above a given file."""

    def __init__(self) -> None:
        self._stored: dict[FileId, Path] = {}  # from a photo to its project
        self._sources: dict[FileId, Path] = {}  # from a folder, or a single photo, to its project
        self._projects_read: set[Path] = set()
        self._folders_searched: set[Path] = set()

    def project_storing(self, photo: Path) -> Path | None:
        """A project that has labels or anything else stored about the photo."""
        self._find_projects(photo)
        identity = file_id(photo)
        return self._stored.get(identity) if identity else None

    def project_listing(self, photo: Path, within: Path | None = None) -> Path | None:
        """A project that shows the photo, since it has a folder above it: one `within` another."""
        self._find_projects(photo)
        real = Path(os.path.realpath(photo))
        for place in (real, *real.parents, *photo.parents):
            if within and not place.is_relative_to(within):
                continue
            identity = file_id(place)
            if identity and identity in self._sources:
                return self._sources[identity]
        return None

    def _find_projects(self, photo: Path) -> None:
        if not self._folders_searched:
            for project in _remembered_projects():
                self._read(project)
        for folder in (*photo.parents, *Path(os.path.realpath(photo)).parents):
            if folder not in self._folders_searched:
                self._folders_searched.add(folder)
                with suppress(OSError):
                    for project in folder.glob(f"*{PROJECT_SUFFIX}"):
                        self._read(project)

    def _read(self, project: Path) -> None:
        project = Path(os.path.realpath(project))
        if project in self._projects_read or not os.path.isfile(project):
            return
        self._projects_read.add(project)
        if project.name == DEFAULT_PROJECT_NAME and (identity := file_id(project.parent)):
            self._sources[identity] = project
        with (
            suppress(sqlite3.Error),
            closing(_connect(project, BUSY_TIMEOUT_SECONDS)) as connection,
        ):
            for table, found in (("photos", self._stored), ("sources", self._sources)):
                for (name,) in connection.execute(f"SELECT path FROM {table}").fetchall():
                    if identity := file_id(os.path.normpath(f"{project.parent}/{name}")):
                        found[identity] = project


def _notes_folder() -> Path:
    return platformdirs.user_state_path("epviewer") / "projects"


def _remembered_projects() -> Iterator[Path]:
    """One that has gone is forgotten, until it is opened again."""
    for note in _notes_folder().glob("*"):
        with suppress(OSError):
            project = Path(os.fsdecode(note.read_bytes()))
            if os.path.isfile(project):
                yield project
            else:
                note.unlink()


def _holds_project(path: Path) -> bool:
    """A database that is too busy or too damaged to say is taken for a project."""
    if not os.path.isfile(path) or not path.stat().st_size:
        return False
    try:
        with closing(_connect(path, patience=0)) as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
    except sqlite3.Error as error:
        return error.sqlite_errorname not in _NO_DATABASE
    return bool(application == APPLICATION_ID)


def _connect(path: Path, patience: float) -> sqlite3.Connection:
    return sqlite3.connect(f"{sqlite_uri(path)}?mode=ro", patience, uri=True)
