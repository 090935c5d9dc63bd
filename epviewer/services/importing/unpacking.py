"""Photos that an import finds only inside a ZIP file or a file of labels.

They wait in a scratch folder, and are put beside the project only once the import takes them.
"""

import filecmp
import os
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

HASH_PREFIX_LENGTH = 12  # in the name of a folder that keeps a photo apart from its namesake


class PhotoUnpacker:
    def __init__(
        self, request: ImportRequest, scratch: Path, own_photos: Callable[[], Iterable[Path]]
    ) -> None:
        """`own_photos` lists the files that the project has, of which a photo may be a copy."""
        self._source = Path(os.path.abspath(request.source))  # noqa: PTH100 (keeps links)
        self._scratch = scratch.resolve()
        self._own_photos = own_photos
        self._home = request.project.resolve().with_name(f"{request.project.stem}-photos")
        self._archive: Path | None = None  # where the source is unpacked
        self._waiting: dict[Path, Path] = {}  # from a photo's place to its file in the scratch

    def unpack_source(self, report: ProgressCallback) -> Path:
        """The file or folder to read."""
        if not is_archive(self._source):
            return self._source
        self._archive = unpack_archive(self._source, self._scratch, report)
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
        try:
            yield
        except UserError as error:
            error.args = tuple(
                self.rewrite_paths(str(part)) if isinstance(part, str | Path) else part
                for part in error.args
            )
            raise

    def extract_embedded_photo(self, listed: ListedPhoto, content: bytes) -> tuple[Path, Path]:
        """Writes the photo that a file of labels holds. Returns that file, and its future place."""
        with open_image(listed.label_file, content) as image:
            suffix = "jpg" if image.format in ("JPEG", "MPO") else str(image.format).lower()
        name = sanitise_file_name(f"{strip_photo_suffix(listed.name.rpartition('/')[2])}.{suffix}")
        file = self._scratch / f"{uuid4().hex}.{suffix}"
        file.write_bytes(content)
        return file, self._home / listed.dataset_folder / name

    def default_destination(self, packed: Path) -> Path:
        assert self._archive is not None
        return self._home / self._archive.name / packed.relative_to(self._archive)

    def reserve_destination(self, file: Path, entry: PhotoEntry, wanted: Path) -> Path:
        """Where a photo will be: the project's own copy of it, or else apart from any namesake."""
        for own in self._by_name_and_size.get((wanted.name, entry.byte_count), []):
            if filecmp.cmp(own, file, shallow=False):
                return own
        apart = wanted.parent / str(entry.hash)[:HASH_PREFIX_LENGTH] / wanted.name
        for place in (wanted, apart):
            there = self._waiting.get(place, place)
            if not os.path.lexists(there):
                self._waiting[place] = file
                return place
            if there.is_file() and filecmp.cmp(there, file, shallow=False):
                return place
        raise UserError(f"{apart}: another file has the name for a photo in {self._source}")

    def is_pending(self, place: Path) -> bool:
        return place in self._waiting

    def copy_to_destination(self, place: Path) -> None:
        """Put a waiting photo in its place, with the date that the project has noted for it."""
        if os.path.lexists(place):
            raise UserError(f"{place}: another program has made this file meanwhile")
        with atomic_write(place) as draft:
            shutil.copy2(self._waiting[place], draft)

    @cached_property
    def _by_name_and_size(self) -> dict[tuple[str, int | None], list[Path]]:
        found = defaultdict[tuple[str, int | None], list[Path]](list)
        for photo in sorted(self._own_photos()):
            if stamp := size_and_mtime(photo):
                found[photo.name, stamp[0]].append(photo)
        return found
