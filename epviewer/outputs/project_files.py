"""Telling which files are projects, or photos of projects, so that no output replaces one.

Projects are only read through SQLite. Closing a handle of our own on one would drop the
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
APPLICATION_ID = int.from_bytes(b"EPVw")  # in the header of every project's database
BUSY_TIMEOUT_SECONDS = 5.0  # how long to wait while another program writes
_COMPANION_ENDINGS = ("journal", "wal", "shm")  # SQLite adds a hyphen and one of these to a name
_NO_DATABASE_ERRORS = ("SQLITE_NOTADB", "SQLITE_CANTOPEN")

FileId = tuple[int, int] | str  # device and inode, or else the real path


def file_id(path: Path | str) -> FileId | None:
    """What all the names of one file have in common. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib is slow)
    except (OSError, ValueError):
        return None
    if not status.st_ino:  # some network drives give every file the number 0
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def is_same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file or folder, which exists."""
    identity = file_id(first)
    return identity is not None and identity == file_id(second)


def sqlite_uri(path: Path) -> str:
    """The file's URI. SQLite refuses file://host/, so a Windows share's host goes in the path."""
    uri = path.absolute().as_uri()
    if uri.startswith("file:///"):
        return uri
    return uri.replace("file://", "file:////", 1)


def is_project_file(path: Path) -> bool:
    """Whether it is a project, a backup or a journal, or has a name that is reserved for one."""
    database, _, ending = path.name.rpartition("-")
    is_companion = bool(database) and ending.lower() in _COMPANION_ENDINGS
    if is_companion and is_project_file(path.parent / database):
        return True
    if path.parent.name.lower().endswith(f"{PROJECT_SUFFIX}.backups"):
        return True
    return path.suffix.lower() == PROJECT_SUFFIX or _is_project_database(path)


def remember_project(path: Path) -> None:
    """Note where a project lies, so that its photos are known wherever they are."""
    real_path = os.fsencode(os.path.realpath(path))
    note = _notes_folder() / hashlib.sha256(real_path).hexdigest()
    with suppress(OSError):
        if not note.exists():
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(real_path)


class ProjectPhotoLookup:
    """Finds the project that a photo belongs to.

    It knows the projects that this user has opened, and those in the folders above the photo.
    """

    def __init__(self) -> None:
        self._project_by_photo: dict[FileId, Path] = {}
        self._project_by_source: dict[FileId, Path] = {}  # a source is a folder or a single photo
        self._projects_read: set[Path] = set()
        self._folders_searched: set[Path] = set()

    def project_storing(self, photo: Path) -> Path | None:
        """A project that has labels or anything else stored about the photo."""
        self._find_projects(photo)
        identity = file_id(photo)
        return self._project_by_photo.get(identity) if identity else None

    def project_listing(self, photo: Path, within: Path | None = None) -> Path | None:
        """A project that shows the photo, because it or a folder above it is one of the sources.

        With `within`, only sources inside that folder count.
        """
        self._find_projects(photo)
        real_path = Path(os.path.realpath(photo))
        for path in (real_path, *real_path.parents, *photo.parents):
            if within and not path.is_relative_to(within):
                continue
            identity = file_id(path)
            if identity and identity in self._project_by_source:
                return self._project_by_source[identity]
        return None

    def _find_projects(self, photo: Path) -> None:
        if not self._folders_searched:
            for project in _remembered_projects():
                self._read_project(project)
        for folder in (*photo.parents, *Path(os.path.realpath(photo)).parents):
            if folder not in self._folders_searched:
                self._folders_searched.add(folder)
                with suppress(OSError):
                    for project in folder.glob(f"*{PROJECT_SUFFIX}"):
                        self._read_project(project)

    def _read_project(self, project: Path) -> None:
        project = Path(os.path.realpath(project))
        if project in self._projects_read or not os.path.isfile(project):
            return
        self._projects_read.add(project)
        if project.name == DEFAULT_PROJECT_NAME:  # such a project shows its whole folder
            _assign(self._project_by_source, project.parent, project)
        tables = {"photos": self._project_by_photo, "sources": self._project_by_source}
        with (
            suppress(sqlite3.Error),
            closing(_connect(project, BUSY_TIMEOUT_SECONDS)) as connection,
        ):
            for table, projects in tables.items():
                for (name,) in connection.execute(f"SELECT path FROM {table}").fetchall():
                    _assign(projects, os.path.normpath(project.parent / str(name)), project)


def _assign(projects: dict[FileId, Path], path: Path | str, project: Path) -> None:
    if identity := file_id(path):
        projects[identity] = project


def _notes_folder() -> Path:
    """The folder with a small file for each project that was opened, which gives its path."""
    return platformdirs.user_state_path("epviewer") / "projects"


def _remembered_projects() -> Iterator[Path]:
    """The projects that this user has opened. One that has gone is dropped until it reopens."""
    for note in _notes_folder().glob("*"):
        with suppress(OSError):
            project = Path(os.fsdecode(note.read_bytes()))
            if os.path.isfile(project):
                yield project
            else:
                note.unlink()


def _is_project_database(path: Path) -> bool:
    """Whether the content is a project's. A database too busy or damaged to tell counts as one."""
    if not os.path.isfile(path) or not path.stat().st_size:
        return False
    try:
        with closing(_connect(path, timeout=0)) as connection:
            (application_id,) = connection.execute("PRAGMA application_id").fetchone()
    except sqlite3.Error as error:
        return error.sqlite_errorname not in _NO_DATABASE_ERRORS
    return bool(application_id == APPLICATION_ID)


def _connect(path: Path, timeout: float) -> sqlite3.Connection:
    return sqlite3.connect(f"{sqlite_uri(path)}?mode=ro", timeout, uri=True)
