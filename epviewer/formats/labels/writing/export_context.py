"""What a writer is given: the photos and labels to export, and the means to write files."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from epviewer.formats.labels.writing.photo_copies import plan_photo_copy
from epviewer.outputs.project_files import is_same_file
from epviewer.photos.name_matching import fold_name
from epviewer.records.labels import Label, LabelledPhoto, Shape
from epviewer.util.errors import UserError
from epviewer.util.file_names import local_name, unreserved_name
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback

MAX_NAME_BYTES = 240  # of a name's stem, which leaves room for a suffix
MAX_SUFFIX_LENGTH = 6
_UNSAFE_IN_NAME = re.compile(r"[\x00-\x1f\\/]|^\.")

RenamePhoto = Callable[[LabelledPhoto, PurePosixPath], PurePosixPath]


@dataclass(frozen=True)
class ExportContext:
    """One export in progress. The photos have nothing private, and drafts only if asked for."""

    temporary_folder: Path  # the folder that is written
    final_folder: Path  # what it will be called. For one file, the folder for any copies of photos
    labels: Sequence[Label]
    photos: Sequence[LabelledPhoto]  # each with its exported name as the attribute `file_name`
    with_photos: bool  # whether the export gets copies of the photos
    messages: Messages
    progress: ProgressCallback
    photo_root: Path | None  # from which the `file_name`s count, unless the photos lie far apart
    image_ids: Sequence[int] = ()  # of the photos, which leaving out other photos does not change
    # EXIF's, by photo, as far as they are known without opening it.
    orientations: Mapping[Path, int] = field(default_factory=dict)
    # Filled in by `place_photos`: from each original to its copy, counted from the folder.
    copies: dict[Path, PurePosixPath] = field(default_factory=dict)
    _made_folders: set[Path] = field(default_factory=set, init=False)

    def place_photos(
        self,
        images_folder: str,
        flat: bool = False,
        as_jpeg: bool = False,
        rename: RenamePhoto | None = None,
    ) -> Iterator[tuple[LabelledPhoto, PurePosixPath]]:
        """Yield each photo with its name below `images_folder`, and copy it there if wanted.

        No two names have the same stem, so each can name a file of labels too. `flat` is for
        formats whose readers look in one folder: then a photo keeps only as many folders as tell
        it from others of the same name. `as_jpeg` is for readers that take only .jpg files.
        """
        name_parts = [photo.attributes["file_name"].split("/") for photo in self.photos]
        if flat and self.with_photos:
            name_parts = _shortest_unique_endings(name_parts)
        unique_names = _UniqueNames(self.messages)
        for index, (photo, parts) in enumerate(zip(self.photos, name_parts, strict=True)):
            self.progress("Writing the labels", index, len(self.photos))
            name = PurePosixPath(*map(_safe_on_this_system, parts))
            if rename:
                name = rename(photo, name)
            if self.with_photos and os.path.isfile(photo.path):
                name = self._copy_photo(photo.path, images_folder, name, as_jpeg, unique_names)
            else:
                name = unique_names.reserve(name)
            yield photo, name

    def write_text(self, name: PurePosixPath | str, text: str) -> None:
        """Write a UTF-8 file, whose name counts from the export's folder."""
        self.prepare_path(PurePosixPath(name)).write_text(text, "utf-8", newline="\n")

    def prepare_path(self, name: PurePosixPath) -> Path:
        """The path at which to write a file of the export, with its folders made."""
        path = self.temporary_folder / name
        if (folder := path.parent) not in self._made_folders:
            folder.mkdir(parents=True, exist_ok=True)
            self._made_folders.add(folder)
        return path

    def note_substitution(self, shape: Shape, substitute: str) -> None:
        """Tell the user that a shape was written as another kind, such as "a box"."""
        kind = "mask" if "segmentation" in shape.original else str(shape.kind)
        self.messages.add_note(kind, f"written as {substitute}")

    def note_extension_attributes(self, extension: dict[str, object]) -> None:
        """Tell the user if a shape's extension has attributes, which other tools will not see."""
        if "attributes" in extension:
            self.messages.add_note("shape", "with attributes that only epviewer will read")

    def _copy_photo(
        self,
        original: Path,
        images_folder: str,
        wanted_name: PurePosixPath,
        as_jpeg: bool,
        unique_names: "_UniqueNames",
    ) -> PurePosixPath:
        """Returns the name that the photo has below `images_folder`."""
        try:
            copy = plan_photo_copy(original, as_jpeg)
        except UserError as error:
            self.messages.problems.append(f"{error}; it was not copied")
            return unique_names.reserve(wanted_name)
        # labelme's files may go beside the photos themselves.
        is_in_place = is_same_file(self.final_folder / images_folder / wanted_name, original)
        if not is_in_place:  # the copy may be taken to Windows
            wanted_name = PurePosixPath(*map(unreserved_name, wanted_name.parts))
        if copy.new_suffix and not is_in_place:
            name = unique_names.reserve(
                wanted_name.with_suffix(copy.new_suffix), wanted_name.suffix
            )
        else:
            name = unique_names.reserve(wanted_name)
        if is_in_place and name == wanted_name:
            return name
        destination = PurePosixPath(images_folder, name)
        try:
            was_encoded = copy.write(self.prepare_path(destination))
        except UserError as error:
            self.messages.problems.append(f"{error}; it was not copied")
            return name
        self.copies[original] = destination
        if was_encoded:
            self.messages.add_note("photo", "encoded anew, upright, for other tools", str(original))
        return name


class _UniqueNames:
    """The labels of a.jpg and a.png would share a file, so the second photo becomes png/a.png."""

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._taken_stems = set[str]()
        self._folder_numbers: dict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(1))

    def reserve(self, name: PurePosixPath, original_suffix: str = "") -> PurePosixPath:
        """The name itself if its stem is free, and otherwise the name inside a further folder."""
        file_type = (original_suffix or name.suffix).removeprefix(".").lower() or "other"
        unique = name
        while _folded_stem(unique) in self._taken_stems:
            number = next(self._folder_numbers[_folded_stem(name), file_type])
            folder = file_type if number == 1 else f"{file_type}-{number}"
            unique = name.parent / folder / name.name
        if unique != name:
            self._messages.add_note("photo", "put in a folder, apart from a namesake", str(unique))
        self._taken_stems.add(_folded_stem(unique))
        return unique


def _folded_stem(name: PurePosixPath) -> str:
    return fold_name(str(name.with_suffix("")))


def sanitise_file_name(text: str) -> str:
    """Make text safe as one part of a path: not hidden, not "..", no device, not too long."""
    return unreserved_name(_safe_on_this_system(text))


def _safe_on_this_system(text: str) -> str:
    """A file of labels is named after its photo, so it keeps any name that this system holds."""
    name = _UNSAFE_IN_NAME.sub("_", text) or "_"
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    short_stem = stem.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    return local_name(short_stem + suffix[:MAX_SUFFIX_LENGTH])


def _shortest_unique_endings(paths: Sequence[list[str]]) -> list[list[str]]:
    """Of each path, given by its parts, the shortest ending that no other has."""
    ending_counts = Counter(tuple(parts[start:]) for parts in paths for start in range(len(parts)))
    endings = []
    for parts in paths:
        length = 1
        while length < len(parts) and ending_counts[tuple(parts[-length:])] > 1:
            length += 1
        endings.append(parts[-length:])
    return endings
