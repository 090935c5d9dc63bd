"""Listing the photos and other files of a folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from epviewer.photos.decoder import PHOTO_SUFFIXES

_MASK_FOLDERS = "Masks", "Scribbles", "SegmentationClass", "SegmentationObject"  # LabelMe's, VOC's
_COPIES_SUFFIX = "-images"
_EXPORT_RECORD = ".epviewer-export"
_DIGITS = re.compile(r"(\d+)")


def list_photo_names(folder: Path) -> list[str]:
    return list_file_names(folder, PHOTO_SUFFIXES)


def list_file_names(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """The files of a folder and its subfolders, without hidden ones, as relative names."""
    names = []
    root = folder.resolve()
    linked = set[Path]()

    def is_new(path: Path) -> bool:
        """A link is followed once, and only out of the folder."""
        if not path.is_symlink():
            return True
        target = path.resolve()
        if any(
            target.is_relative_to(seen) or seen.is_relative_to(target) for seen in (root, *linked)
        ):
            return False
        linked.add(target)
        return True

    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [n for n in sorted(folders) if n[0] != "." and is_new(Path(parent, n))]
        folders[:] = [name for name in folders if not _holds_only_copies(parent, name)]
        if "Annotations" in folders:
            folders[:] = [name for name in folders if name not in _MASK_FOLDERS]
        within = Path(parent).relative_to(folder).as_posix()
        prefix = "" if within == "." else f"{within}/"
        names += [prefix + f for f in files if f.lower().endswith(suffixes) and f[0] != "."]
    return names


def _holds_only_copies(parent: str, name: str) -> bool:
    """Whether it is Finder's folder in an archive, or the photos of one of our COCO exports."""
    if name.endswith(_COPIES_SUFFIX):
        export = Path(parent, name.removesuffix(_COPIES_SUFFIX) + ".json")
        return os.path.isfile(export) and os.path.isfile(Path(parent, name, _EXPORT_RECORD))
    return name == "__MACOSX"


def sort_naturally(names: Iterable[str]) -> list[str]:
    """With img2 before img10. All the names are padded in one pass, which is much quicker."""
    names = list(names)
    pieces = _DIGITS.split("\0".join(names).lower())
    pieces[1::2] = [digits.zfill(20) for digits in pieces[1::2]]
    return [name for _, name in sorted(zip("".join(pieces).split("\0"), names, strict=False))]


def list_photos(folder: Path) -> list[Path]:
    return [folder / name for name in sort_naturally(list_photo_names(folder))]
