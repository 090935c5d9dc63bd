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
from epviewer.photos.spelling import NameSpeller
from epviewer.records.labels import PlaneAnnotation, Shape, get_extension
from epviewer.records.project import PhotoEntry, PhotoSource, StoredRecord
from epviewer.records.reframing import Reframing
from epviewer.store.deferred import bulk_reading
from epviewer.store.edits import Edit, RecordChange
from epviewer.store.project import Project
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback, ignore_progress


def read_photo_entry(file: Path, name: str) -> PhotoEntry:
    """A new entry called `name`, from a photo's header and hash. No pixel is decoded."""
    header = read_header(file)
    try:
        with file.open("rb") as opened:
            status = os.fstat(opened.fileno())
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{file}: {cause(error)}") from error
    return PhotoEntry(
        path=name,
        width=header.frame.width,
        height=header.frame.height,
        orientation=header.orientation,
        hash=digest,
        byte_count=status.st_size,
        modified=status.st_mtime_ns,
        focal=header.focal,
    )


def list_source_photos(
    project: Project, sources: Iterable[str], also: tuple[str, ...] = ()
) -> set[str]:
    """The names of the photos in some sources, each of which is a folder or a photo.

    Files whose suffixes are in `also` are listed too, which saves a second walk.
    """
    names = set()
    speller = NameSpeller(Path(project.folder))
    for given_source in sources:
        file = project.absolute_path(given_source)
        if not os.path.exists(file):
            continue
        source = speller.spell(given_source)
        if not file.is_dir():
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
        """From each moved photo's old name to its new one."""
        return {old.path: new.path for old, new in self.matches if old.path != new.path}

    def write_to(self, project: Project) -> None:
        """Bring the project's entries up to date.

        It is no step of the history: the steps follow the photos, as their labels do.
        """
        if not self.matches:
            return
        # Each photo goes by way of a spare name, since two may have swapped theirs.
        to_spare_names = []
        to_new_names = []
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
            moves.get(name, name): reframing
            for name, reframing in self.reframings.items()
            if reframing.moves_points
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
            photo_labels = project.photo_labels(name)
            records: list[StoredRecord] = list(photo_labels.shapes)
            if photo_labels.plane:
                records.append(photo_labels.plane)
            changes = [RecordChange(old, reframed(old)) for old in records]
            project.apply(Edit("Find photos", changes))
        if reframings:
            project.history.rewrite_records(reframed)

    def try_match(self, entry: PhotoEntry, current: PhotoEntry | None) -> bool:
        """Match an entry to a file that is its photo or, if that was never seen, could be.

        Returns whether it did.
        """
        if not current:
            return False
        if not entry.hash:
            reframing = entry.reframing_to(current)
            if not reframing:
                return False
            self.reframings[entry.path] = reframing
        elif current.hash != entry.hash:
            return False
        self.matches.append((entry, entry.relinked_to(current)))
        return True


def scan_photos(
    project: Project,
    on_progress: ProgressCallback = ignore_progress,
    sources: Iterable[str] = (),
    thorough: bool = False,
    also: Iterable[str] = (),
) -> PhotoScan:
    """Find out which of a project's photos have moved, gone or been replaced. Nothing is written.

    Unless it is thorough, it reads only files with a new size or date, or a lost photo's size.

    A lost photo is looked for in the project's sources and in `sources`, in the project's folder,
    where it used to be, and in `also`. One that was never seen has no hash to go by, so it is
    looked for by name: only in the sources, and beside its file of labels.
    """
    stamps = project.file_stamps()
    statuses = {}  # of the files that have to be read; None for one that is not there
    speller = NameSpeller(Path(project.folder))
    for name, stamp in stamps.items():
        status = size_and_mtime(os.path.join(project.folder, name))  # noqa: PTH118 (pathlib is slow)
        if status and speller.spell(name) != name:
            status = None  # it has moved, by a change of letter case that the volume overlooks
        if thorough or status != stamp:
            statuses[name] = status
    scan = PhotoScan()
    if not statuses:
        return scan

    entries = bulk_reading.records_among(project, PhotoEntry, "path", list(statuses))
    files: dict[str, PhotoEntry | None] = {}  # what is now under each name that had to be read
    lost = []
    for index, entry in enumerate(entries):
        on_progress("Checking the photos", index, len(entries))
        files[entry.path] = _try_read_entry(project, entry.path) if statuses[entry.path] else None
        if not scan.try_match(entry, files[entry.path]):
            lost.append(entry)
    if not lost:
        return scan

    sources = {*sources, *(source.path for source in project.records(PhotoSource))}
    names = set(stamps)
    taken = names - {entry.path for entry in lost}
    by_hash = _find_by_hash(project, lost, sources | set(also), taken, files, on_progress)
    claimed = {new.path for new in by_hash.values()}
    unseen = [
        entry
        for entry in lost
        if "name" in get_extension(entry.attributes) and not files[entry.path]
    ]
    by_name = _find_by_name(project, unseen, sources, claimed | names)
    for entry in lost:
        new_name = by_name.get(entry.path)
        if new_name and scan.try_match(entry, _try_read_entry(project, new_name)):
            continue
        if entry.path in by_hash:
            scan.matches.append((entry, by_hash[entry.path]))
        elif entry.path in claimed:  # it was deleted, and the others were renumbered
            spare_name = _spare_name(entry)
            scan.matches.append((entry, replace(entry, path=spare_name)))
            scan.missing.add(spare_name)
        elif current := files[entry.path]:
            scan.replaced[entry.path] = current
        else:
            scan.missing.add(entry.path)
    return scan


def _spare_name(entry: PhotoEntry) -> str:
    """A name for a missing photo whose own has gone to another photo."""
    stem, suffix = posixpath.splitext(entry.path)
    tag = (entry.hash or uuid4().hex)[:6]
    return f"{stem} (was here {tag}){suffix}"


def _find_by_hash(
    project: Project,
    lost: list[PhotoEntry],
    sources: set[str],
    taken: set[str],
    already_read: dict[str, PhotoEntry | None],
    on_progress: ProgressCallback,
) -> dict[str, PhotoEntry]:
    """From a lost photo's path to its new entry. Among copies, one of its name is preferred."""
    sizes = {entry.byte_count for entry in lost if entry.hash}
    if not sizes:
        return {}
    folders = {".", *(posixpath.dirname(entry.path) or "." for entry in lost)}
    candidates = sorted(list_source_photos(project, folders | sources) - taken)
    files_by_hash = defaultdict(list)
    for index, name in enumerate(candidates):
        status = size_and_mtime(project.absolute_path(name))
        if status and status[0] in sizes:
            on_progress("Looking for moved photos", index, len(candidates))
            if file := already_read.get(name) or _try_read_entry(project, name):
                files_by_hash[file.hash].append(file)
    moves = {}
    for entry in lost:
        if copies := files_by_hash.get(entry.hash):
            file_name = posixpath.basename(entry.path)
            copies.sort(key=lambda copy: posixpath.basename(copy.path) == file_name)
            moves[entry.path] = entry.relinked_to(copies.pop())
    return moves


def _find_by_name(
    project: Project, unseen: list[PhotoEntry], sources: set[str], taken: set[str]
) -> dict[str, str]:
    """From the path of a photo that was never seen to a file with the name that its labels gave."""
    if not unseen:
        return {}
    extensions = {entry.path: get_extension(entry.attributes) for entry in unseen}
    names = list_source_photos(project, sources)
    for labels_folder in {extension["near"] for extension in extensions.values()}:
        names |= _photos_directly_in(project, labels_folder)
        names |= _photos_directly_in(project, f"{labels_folder}/images")
    free_names = {project.absolute_path(name).as_posix(): name for name in names - taken}
    given_names = {path: extension["name"] for path, extension in extensions.items()}
    matches = match_names_to_paths(given_names, free_names)
    return {path: free_names[file] for path, file in matches.items()}


def _photos_directly_in(project: Project, folder: str) -> set[str]:
    with suppress(OSError):
        return {
            posixpath.normpath(f"{folder}/{file.name}")
            for file in project.absolute_path(folder).iterdir()
            if strip_photo_suffix(file.name) != file.name
        }
    return set()


def size_and_mtime(file: Path | str) -> tuple[int, int] | None:
    """A file's size in bytes and its date in nanoseconds, or None if it is not there."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _try_read_entry(project: Project, name: str) -> PhotoEntry | None:
    try:
        return read_photo_entry(project.absolute_path(name), name)
    except UserError:
        return None
