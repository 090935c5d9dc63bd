"""A project's photos on disk: listing them, and finding by its hash one that has moved."""

import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

from epviewer.photos.decoder import PHOTO_SUFFIXES, read_header
from epviewer.photos.listing import list_file_names
from epviewer.photos.name_matching import match_names_to_paths, strip_photo_suffix
from epviewer.records.labels import PlaneAnnotation, Shape, get_extension
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.records.reframing import Reframing
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from epviewer.store.schema import StoredRecord
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback, ignore_progress


def read_photo_entry(file: Path, name: str) -> PhotoEntry:
    header = read_header(file)
    try:
        with file.open("rb") as opened:
            status = os.fstat(opened.fileno())
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{file}: {cause(error)}") from error
    size = header.frame.width, header.frame.height
    stamp = status.st_size, status.st_mtime_ns
    return PhotoEntry(name, *size, header.orientation, digest, *stamp, header.focal)


def list_source_photos(
    project: Project, sources: Iterable[str], also: tuple[str, ...] = ()
) -> set[str]:
    """With the files whose suffixes are in `also`, which saves a second walk."""
    names = set()
    for source in sources:
        file = project.absolute_path(source)
        if not file.is_dir():
            if file.exists():
                names.add(source)
            continue
        inside = list_file_names(file, PHOTO_SUFFIXES + also)
        if source == ".":
            names.update(inside)
        elif source.startswith(".."):  # it may lead back into the project's folder
            names.update(project.relative_name(file / name) for name in inside)
        else:
            names.update(posixpath.join(source, name) for name in inside)
    return names


@dataclass
class PhotoScan:
    """Where the photos of a project's entries are now."""

    matches: list[tuple[PhotoEntry, PhotoEntry]] = field(default_factory=list)  # before and after
    missing: set[str] = field(default_factory=set)
    replaced: dict[str, PhotoEntry] = field(default_factory=dict)  # what is in their place instead
    # For the labels of photos that are seen for the first time, by the path that they had.
    reframings: dict[str, Reframing] = field(default_factory=dict)

    @property
    def moves(self) -> dict[str, str]:
        return {old.path: new.path for old, new in self.matches if old.path != new.path}

    def write_to(self, project: Project) -> None:
        """It is no step of the history: the steps follow the photos, as their labels do."""
        if not self.matches:
            return
        to_spare_names = []
        to_new_names = []  # photos may have swapped names
        for old, new in self.matches:
            parked = old if old.path == new.path else replace(old, path=uuid4().hex)
            to_spare_names.append(RecordChange(old, parked))
            to_new_names.append(RecordChange(parked, new))
        with project.database.transaction(writing=True):
            project.apply(Edit("Find photos", to_spare_names))
            project.apply(Edit("Find photos", to_new_names))
            self._reframe(project)

    def _reframe(self, project: Project) -> None:
        """Put the labels of photos that are seen for the first time into the files' frames."""
        files = {new.path: new for _, new in self.matches}
        moves = self.moves
        reframings = {
            moves.get(name, name): change
            for name, change in self.reframings.items()
            if change.moves_points
        }

        def reframed(record: StoredRecord) -> StoredRecord:
            if isinstance(record, Shape) and record.photo in reframings:
                return reframings[record.photo].apply_to_shape(record)
            if isinstance(record, PlaneAnnotation) and record.photo in reframings:
                return reframings[record.photo].apply_to_plane(record)
            if isinstance(record, PhotoEntry) and record.path in reframings:
                return record.relinked_to(files[record.path])
            return record

        for name in reframings:
            sheet = project.photo_labels(name)
            records: list[StoredRecord] = [*sheet.shapes, *filter(None, [sheet.plane])]
            project.apply(
                Edit("Find photos", [RecordChange(old, reframed(old)) for old in records])
            )
        if reframings:
            project.history.rewrite_records(reframed)

    def try_match(self, entry: PhotoEntry, now: PhotoEntry | None) -> bool:
        """Whether a file is the entry's photo or, if that has never been seen, could be."""
        if now and not entry.hash and (change := entry.reframing_to(now)):
            self.reframings[entry.path] = change
        elif not now or now.hash != entry.hash:
            return False
        self.matches.append((entry, entry.relinked_to(now)))
        return True


def scan_photos(
    project: Project,
    report: ProgressCallback = ignore_progress,
    sources: Iterable[str] = (),
    thorough: bool = False,
    also: Iterable[str] = (),
) -> PhotoScan:
    """Unless it is thorough, it reads only files with a new size or date, or a lost photo's size.

    A lost photo is looked for in the project's sources and in `sources`, in the project's folder,
    where it used to be, and in `also`. One that was never seen has no hash to go by, so it is
    looked for by name: only in the sources, and beside its file of labels.
    """
    entries = project.records(PhotoEntry)
    result = PhotoScan()
    seen = {}
    lost = []
    for number, entry in enumerate(entries):
        stamp = size_and_mtime(os.path.join(project.folder, entry.path))  # noqa: PTH118 (pathlib is slow)
        if stamp == (entry.byte_count, entry.modified) and not thorough:
            continue
        report("Checking the photos", number, len(entries))
        seen[entry.path] = _described(project, entry.path) if stamp else None
        if not result.try_match(entry, seen[entry.path]):
            lost.append(entry)

    sources = {*sources, *(source.path for source in project.records(PhotoSource) if lost)}
    taken = {entry.path for entry in entries} - {entry.path for entry in lost}
    moves = _by_hash(project, lost, {*sources, *also}, taken, seen, report)
    claimed = {new.path for new in moves.values()}
    unseen = [
        entry
        for entry in lost
        if "name" in get_extension(entry.attributes) and not seen[entry.path]
    ]
    named = _by_name(project, unseen, sources, {*claimed, *(entry.path for entry in entries)})
    for entry in lost:
        if entry.path in named and result.try_match(entry, _described(project, named[entry.path])):
            continue
        if entry.path in moves:
            result.matches.append((entry, moves[entry.path]))
        elif entry.path in claimed:  # it was deleted, and the others were renumbered
            stem, suffix = posixpath.splitext(entry.path)
            spare = f"{stem} (was here {(entry.hash or uuid4().hex)[:6]}){suffix}"
            result.matches.append((entry, replace(entry, path=spare)))
            result.missing.add(spare)
        elif now := seen[entry.path]:
            result.replaced[entry.path] = now
        else:
            result.missing.add(entry.path)
    return result


def _by_hash(
    project: Project,
    lost: list[PhotoEntry],
    sources: set[str],
    taken: set[str],
    seen: dict[str, PhotoEntry | None],
    report: ProgressCallback,
) -> dict[str, PhotoEntry]:
    """From a lost photo's path to its new entry. Among copies, its namesake is preferred."""
    if not (sizes := {entry.byte_count for entry in lost if entry.hash}):
        return {}
    folders = {".", *(posixpath.dirname(entry.path) or "." for entry in lost)}
    candidates = sorted(list_source_photos(project, folders | sources) - taken)
    files = defaultdict(list)
    for number, name in enumerate(candidates):
        if (stamp := size_and_mtime(project.absolute_path(name))) and stamp[0] in sizes:
            report("Looking for moved photos", number, len(candidates))
            if now := seen.get(name) or _described(project, name):
                files[now.hash].append(now)
    moves = {}
    for entry in lost:
        if twins := files.get(entry.hash):
            base = posixpath.basename(entry.path)
            twins.sort(key=lambda twin: posixpath.basename(twin.path) == base)
            moves[entry.path] = entry.relinked_to(twins.pop())
    return moves


def _by_name(
    project: Project, unseen: list[PhotoEntry], sources: set[str], taken: set[str]
) -> dict[str, str]:
    if not unseen:
        return {}
    owns = {entry.path: get_extension(entry.attributes) for entry in unseen}
    files = list_source_photos(project, sources)
    for near in {own["near"] for own in owns.values()}:
        for folder in (posixpath.normpath(f"{near}/{below}") for below in ("", "images")):
            with suppress(OSError):
                beside = (file.name for file in project.absolute_path(folder).iterdir())
                files |= {
                    posixpath.normpath(f"{folder}/{name}")
                    for name in beside
                    if strip_photo_suffix(name) != name
                }
    free = {project.absolute_path(name).as_posix(): name for name in files - taken}
    pairs = match_names_to_paths({path: own["name"] for path, own in owns.items()}, free)
    return {path: free[file] for path, file in pairs.items()}


def size_and_mtime(file: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _described(project: Project, name: str) -> PhotoEntry | None:
    try:
        return read_photo_entry(project.absolute_path(name), name)
    except UserError:
        return None
