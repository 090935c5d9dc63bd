"""What the writers of folders share: names that are safe and apart, and the photos' copies."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, LabelledPhoto, Shape
from epviewer.scene.names import folded
from epviewer.scene.photo import read_header, write_upright
from epviewer.scene.progress import Report
from epviewer.scene.remarks import Remarks

COMMON = ".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"  # what other tools open
MOST_BYTES = 240  # of a name, which leaves room for a suffix
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\." + r'|[<>:"|?*]' * (os.name == "nt"))


@dataclass(frozen=True)
class Outgoing:
    draft: Path  # the folder that is written
    final: Path  # and what it will be called
    labels: Sequence[Label]
    photos: Sequence[LabelledPhoto]  # each with its `file_name`
    with_photos: bool
    remarks: Remarks
    report: Report

    def placed(
        self,
        top: str,
        upright: bool = False,
        flat: bool = False,
        rename: Callable[[LabelledPhoto, PurePosixPath], PurePosixPath] = lambda _, name: name,
    ) -> Iterator[tuple[LabelledPhoto, PurePosixPath]]:
        """Copies each photo below `top`, and gives its name there. No two names have one stem.

        `upright` is for formats whose readers ignore EXIF, and `flat` for those whose readers
        look in one folder. Then only namesakes keep folders, as many as tell them apart.
        """
        taken = set[str]()
        ways = [photo.attributes["file_name"].split("/") for photo in self.photos]
        if flat and self.with_photos:
            tails = Counter((*way[-n:],) for way in ways for n in range(1, len(way) + 1))
            ways = [
                next((way[-n:] for n in range(1, len(way)) if tails[*way[-n:]] == 1), way)
                for way in ways
            ]
        for number, photo in enumerate(self.photos):
            self.report("Writing the labels", number, len(self.photos))
            name = rename(photo, PurePosixPath(*map(safe_name, ways[number])))
            copies = self.with_photos and os.path.isfile(photo.path)
            converts = copies and _needs_converting(photo.path, upright)
            if converts:
                name = name if name.suffix.lower() in COMMON else name.with_suffix(".jpg")
                self.remarks.note(
                    "photo", "encoded anew, upright, for other tools", str(photo.path)
                )
            name = self._apart(name, taken)
            if copies:
                copy = write_upright if converts else shutil.copyfile
                copy(photo.path, self._made(PurePosixPath(top, name)))
            yield photo, name

    def write(self, name: PurePosixPath | str, text: str) -> None:
        self._made(PurePosixPath(name)).write_text(text, "utf-8", newline="\n")

    def stood_in(self, shape: Shape, by: str) -> None:
        """The format has no such shape."""
        kind = "mask" if "segmentation" in shape.original else str(shape.kind)
        self.remarks.note(kind, f"written as {by}")

    def kept_aside(self, own: dict[str, object]) -> None:
        """Call it with each shape's own data."""
        if "attributes" in own:
            self.remarks.note("shape", "with attributes that only epviewer will read")

    def _apart(self, name: PurePosixPath, taken: set[str]) -> PurePosixPath:
        """The labels of a.jpg and a.png would share a file, so the second gets a folder."""
        kind, free = name.suffix[1:].lower() or "other", name
        for number in count(1):
            if folded(str(free.with_suffix(""))) not in taken:
                break
            free = name.parent / (kind + f"-{number}" * (number > 1)) / name.name
        if free != name:
            self.remarks.note("photo", "put in a folder, apart from a namesake", str(free))
        taken.add(folded(str(free.with_suffix(""))))
        return free

    def _made(self, name: PurePosixPath) -> Path:
        (path := self.draft / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def safe_name(text: str) -> str:
    """One part of a path, which is neither hidden nor a way up."""
    stem, suffix = os.path.splitext(_UNSAFE.sub("_", text.replace("/", "_")) or "_")  # noqa: PTH122
    return stem.encode()[:MOST_BYTES].decode(errors="ignore") + suffix[:6]


def _needs_converting(photo: Path, upright: bool) -> bool:
    try:
        turned = read_header(photo).orientation != 1
    except UserError:
        return False
    return photo.suffix.lower() not in COMMON or (upright and turned)
