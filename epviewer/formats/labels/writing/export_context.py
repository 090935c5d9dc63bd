"""What the writers of folders share: names that are safe and apart, and the photos' copies."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from epviewer.formats.labels.writing.photo_copies import plan_photo_copy
from epviewer.photos.name_matching import fold_name
from epviewer.records.labels import Label, LabelledPhoto, Shape
from epviewer.util.errors import UserError
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback

MAX_NAME_BYTES = 240  # of a name, which leaves room for a suffix
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\." + r'|[<>:"|?*]' * (os.name == "nt"))


@dataclass(frozen=True)
class ExportContext:
    temporary_folder: Path  # the folder that is written
    final_folder: Path  # and what it will be called
    labels: Sequence[Label]
    photos: Sequence[LabelledPhoto]  # each with its `file_name`
    with_photos: bool
    messages: Messages
    progress: ProgressCallback
    photo_root: Path | None  # from which the `file_name`s count, unless the photos lie far apart
    image_ids: Sequence[int] = ()
    orientations: dict[Path, int] = field(default_factory=dict)
    copies: dict[Path, PurePosixPath] = field(default_factory=dict)  # in the folder, by original

    def place_photos(
        self,
        top: str,
        flat: bool = False,
        as_jpeg: bool = False,
        rename: Callable[[LabelledPhoto, PurePosixPath], PurePosixPath] = lambda _, name: name,
    ) -> Iterator[tuple[LabelledPhoto, PurePosixPath]]:
        """Copies each photo below `top`, and gives its name there. No two names have one stem.

        `flat` is for formats whose readers look in one folder. Then only namesakes keep folders,
        as many as tell them apart. `as_jpeg` is for those whose readers take only .jpg files.
        """
        ways = [photo.attributes["file_name"].split("/") for photo in self.photos]
        if flat and self.with_photos:
            ways = _shortest_apart(ways)
        names = _Names(self.messages)
        for number, (photo, way) in enumerate(zip(self.photos, ways, strict=True)):
            self.progress("Writing the labels", number, len(self.photos))
            name = rename(photo, PurePosixPath(*map(sanitise_file_name, way)))
            if self.with_photos and os.path.isfile(photo.path):
                name = self._copy(photo.path, top, name, as_jpeg, names)
            else:
                name = names.apart(name)
            yield photo, name

    def write_text(self, name: PurePosixPath | str, text: str) -> None:
        self._made(PurePosixPath(name)).write_text(text, "utf-8", newline="\n")

    def note_substitution(self, shape: Shape, by: str) -> None:
        """The format has no such shape."""
        kind = "mask" if "segmentation" in shape.original else str(shape.kind)
        self.messages.add_note(kind, f"written as {by}")

    def note_extension_attributes(self, own: dict[str, object]) -> None:
        """Call it with each shape's own data."""
        if "attributes" in own:
            self.messages.add_note("shape", "with attributes that only epviewer will read")

    def _copy(
        self, photo: Path, top: str, wanted: PurePosixPath, as_jpeg: bool, names: "_Names"
    ) -> PurePosixPath:
        """Returns the name that the photo has below `top`."""
        try:
            copy = plan_photo_copy(photo, as_jpeg)
        except UserError as error:
            self.messages.problems.append(f"{error}; it was not copied")
            return names.apart(wanted)
        is_in_place = _is_same_file(self.final_folder / top / wanted, photo)
        if copy.new_suffix and not is_in_place:
            name = names.apart(wanted.with_suffix(copy.new_suffix), wanted.suffix)
        else:
            name = names.apart(wanted)
        if is_in_place and name == wanted:  # labelme's files may go beside the photos themselves
            return name
        place = PurePosixPath(top, name)
        try:
            was_encoded = copy.write(self._made(place))
        except UserError as error:
            self.messages.problems.append(f"{error}; it was not copied")
            return name
        self.copies[photo] = place
        if was_encoded:
            self.messages.add_note("photo", "encoded anew, upright, for other tools", str(photo))
        return name

    def _made(self, name: PurePosixPath) -> Path:
        (path := self.temporary_folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


class _Names:
    """The labels of a.jpg and a.png would share a file, so the second photo gets a folder."""

    def __init__(self, remarks: Messages) -> None:
        self._remarks = remarks
        self._taken = set[str]()
        self._numbers: dict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(1))

    def apart(self, name: PurePosixPath, original_suffix: str = "") -> PurePosixPath:
        kind = (original_suffix or name.suffix)[1:].lower() or "other"
        free = name
        while self._key(free) in self._taken:
            number = next(self._numbers[self._key(name), kind])
            free = name.parent / (kind if number == 1 else f"{kind}-{number}") / name.name
        if free != name:
            self._remarks.add_note("photo", "put in a folder, apart from a namesake", str(free))
        self._taken.add(self._key(free))
        return free

    @staticmethod
    def _key(name: PurePosixPath) -> str:
        return fold_name(str(name.with_suffix("")))


def sanitise_file_name(text: str) -> str:
    """One part of a path, which is neither hidden nor a way up."""
    stem, suffix = os.path.splitext(_UNSAFE.sub("_", text.replace("/", "_")) or "_")  # noqa: PTH122
    return stem.encode()[:MAX_NAME_BYTES].decode(errors="ignore") + suffix[:6]


def _shortest_apart(ways: Sequence[list[str]]) -> list[list[str]]:
    """Of each path, the shortest ending that no other has."""
    endings = Counter(tuple(way[-n:]) for way in ways for n in range(1, len(way) + 1))
    return [
        next((way[-n:] for n in range(1, len(way)) if endings[tuple(way[-n:])] == 1), way)
        for way in ways
    ]


def _is_same_file(one: Path, other: Path) -> bool:
    return os.path.isfile(one) and one.samefile(other)
