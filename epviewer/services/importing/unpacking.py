"""Photos that an import finds only inside a ZIP file or a file of labels.

They wait in a scratch folder, and are put beside the project only once the import takes them.
"""

import filecmp
import os
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from epviewer.formats.labels.reading.archives import is_archive, unpack_archive
from epviewer.formats.labels.reading.listing import ListedPhoto
from epviewer.formats.labels.writing.export_context import sanitise_file_name
from epviewer.photos.decoder import open_image
from epviewer.photos.name_matching import strip_photo_suffix
from epviewer.records.project import PhotoEntry
from epviewer.services.requests import ImportRequest
from epviewer.store.photo_files import size_and_mtime
from epviewer.util.errors import UserError
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback

HASH_PREFIX_LENGTH = 12  # in the name of a folder that keeps a photo apart from one of its name


class PhotoUnpacker:
    """Unpacks an import's source, and finds a lasting place for each photo that is inside it."""

    def __init__(
        self,
        request: ImportRequest,
        scratch: Path,
        list_project_photos: Callable[[], Iterable[Path]],
    ) -> None:
        """`list_project_photos` gives the files of which an unpacked photo may be a copy."""
        self._source = Path(os.path.abspath(request.source))  # noqa: PTH100 (keeps links)
        self._scratch = scratch.resolve()
        self._list_project_photos = list_project_photos
        self._photos_folder = request.project.resolve().with_name(f"{request.project.stem}-photos")
        self._archive: Path | None = None  # where the source is unpacked
        self._pending: dict[
            Path, Path
        ] = {}  # from a photo's destination to its file in the scratch

    def unpack_source(self, on_progress: ProgressCallback) -> Path:
        """The file or folder to read, after unpacking the source if it is an archive."""
        if not is_archive(self._source):
            return self._source
        self._archive = unpack_archive(self._source, self._scratch, on_progress)
        return self._archive

    def is_in_archive(self, path: Path) -> bool:
        return self._archive is not None and path.is_relative_to(self._archive)

    def source_path(self, path: Path) -> Path:
        """A file of the source as the user knows it: one in an archive is below the archive."""
        if self._archive and self.is_in_archive(path):
            return self._source / path.relative_to(self._archive)
        return path

    def rewrite_paths(self, line: str) -> str:
        """A message without the scratch folder's name."""
        return line.replace(str(self._archive), str(self._source)) if self._archive else line

    @contextmanager
    def rewrite_error_paths(self) -> Iterator[None]:
        """Apply `rewrite_paths` to a UserError that the block raises."""
        try:
            yield
        except UserError as error:
            error.args = tuple(
                self.rewrite_paths(str(part)) if isinstance(part, str | Path) else part
                for part in error.args
            )
            raise

    def extract_embedded_photo(
        self, listed_photo: ListedPhoto, content: bytes
    ) -> tuple[Path, Path]:
        """Writes the photo that a file of labels holds. Returns that file, and its future place."""
        with open_image(listed_photo.label_file, content) as image:
            suffix = "jpg" if image.format in ("JPEG", "MPO") else str(image.format).lower()
        stem = strip_photo_suffix(posixpath.basename(listed_photo.name))
        name = sanitise_file_name(f"{stem}.{suffix}")
        file = self._scratch / f"{uuid4().hex}.{suffix}"
        file.write_bytes(content)
        return file, self._photos_folder / listed_photo.dataset_folder / name

    def default_destination(self, archived_file: Path) -> Path:
        """Where a photo from the archive goes, unless another file is there."""
        assert self._archive is not None
        return self._photos_folder / self._archive.name / archived_file.relative_to(self._archive)

    def reserve_destination(self, file: Path, entry: PhotoEntry, wanted: Path) -> Path:
        """Where a photo will be: the project's own copy, or else a path that no other file has."""
        for project_photo in self._by_name_and_size.get((wanted.name, entry.byte_count), []):
            if filecmp.cmp(project_photo, file, shallow=False):
                return project_photo
        in_subfolder = wanted.parent / str(entry.hash)[:HASH_PREFIX_LENGTH] / wanted.name
        for destination in (wanted, in_subfolder):
            occupant = self._pending.get(destination, destination)
            if not os.path.lexists(occupant):
                self._pending[destination] = file
                return destination
            if occupant.is_file() and filecmp.cmp(occupant, file, shallow=False):
                return destination
        raise UserError(f"{in_subfolder}: another file has the name for a photo in {self._source}")

    def is_pending(self, destination: Path) -> bool:
        """Whether a photo still has to be copied there."""
        return destination in self._pending

    def copy_to_destination(self, destination: Path) -> None:
        """Put a waiting photo in its place, with the date that the project has noted for it."""
        if os.path.lexists(destination):
            raise UserError(f"{destination}: another program has made this file meanwhile")
        with atomic_write(destination) as temporary:
            shutil.copy2(self._pending[destination], temporary)

    @cached_property
    def _by_name_and_size(self) -> dict[tuple[str, int | None], list[Path]]:
        photos = defaultdict[tuple[str, int | None], list[Path]](list)
        for photo in sorted(self._list_project_photos()):
            if status := size_and_mtime(photo):
                photos[photo.name, status[0]].append(photo)
        return photos
