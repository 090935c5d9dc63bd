"""Listing the photos and other files of a folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from epviewer.photos.decoder import PHOTO_SUFFIXES

EXPORT_MANIFEST_NAME = ".epviewer-export"  # the file that lists what an export wrote to a folder

# `epviewer evaluate` writes these as PNG files, beside its tables. They are no photos.
EVALUATION_PLOT_NAMES = (
    "precision_recall",
    "progress",
    "entropy",
    "levels",
    "confusion",
    "reliability",
    "intervals",
    "differences",
    "budgets",
)
_EVALUATION_TABLES = ("results.json", "summary.csv")

# LabelMe and VOC put these beside a folder "Annotations". Their images are no photos.
_MASK_FOLDERS = ("Masks", "Scribbles", "SegmentationClass", "SegmentationObject")
# Finder's folder in an archive, and the recycle bins and thumbnails of Windows and of file servers.
_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "#recycle", "@recycle", "@eadir")
_SYSTEM_FILES = (".ds_store", "desktop.ini", "thumbs.db")
_COPIES_SUFFIX = "-images"  # of the folder of photos beside a COCO export
_DIGITS = re.compile(r"(\d+)")
_PADDED_DIGIT_COUNT = 20
_NAME_SEPARATOR = "\0"


def list_photos(folder: Path) -> list[Path]:
    """The photos of a folder and its subfolders, in natural order."""
    return [folder / name for name in sort_naturally(list_photo_names(folder))]


def list_photo_names(folder: Path) -> list[str]:
    """The photos of a folder and its subfolders, as unsorted relative names."""
    return list_file_names(folder, PHOTO_SUFFIXES)


def list_file_names(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """The files of a folder and its subfolders, without hidden ones, as relative names."""
    names = []
    walked_trees = [folder.resolve()]
    for parent, subfolders, files in os.walk(folder, followlinks=True):
        subfolders[:] = _subfolders_to_walk(parent, subfolders, walked_trees)
        if all(table in files for table in _EVALUATION_TABLES):
            files = [one for one in files if one.removesuffix(".png") not in EVALUATION_PLOT_NAMES]
        relative_parent = Path(parent).relative_to(folder).as_posix()
        prefix = "" if relative_parent == "." else f"{relative_parent}/"
        for file in files:
            if file.lower().endswith(suffixes) and not file.startswith("."):
                names.append(prefix + file)
    return names


def _subfolders_to_walk(parent: str, names: list[str], walked_trees: list[Path]) -> list[str]:
    """Choose among a folder's subfolders, and add the targets of links to `walked_trees`.

    A link is followed once, and only out of the trees that are walked anyway.
    """
    chosen = []
    for name in sorted(names):
        if name.startswith("."):
            continue
        path = Path(parent, name)
        if _is_link(path):
            target = path.resolve()
            if any(_is_nested(target, tree) for tree in walked_trees):
                continue
            walked_trees.append(target)
        if not _contains_only_copies(parent, name):
            chosen.append(name)
    if "Annotations" in chosen:
        return [name for name in chosen if name not in _MASK_FOLDERS]
    return chosen


def _is_link(folder: Path) -> bool:
    """Unlike `is_symlink`, this knows Windows' junctions too."""
    try:
        folder.readlink()
    except (OSError, ValueError):
        return False
    return True


def is_system_file(name: str) -> bool:
    """Whether it is one that Finder or Explorer leaves in any folder that it shows."""
    return name.lower() in _SYSTEM_FILES


def _is_nested(first: Path, second: Path) -> bool:
    return first.is_relative_to(second) or second.is_relative_to(first)


def _contains_only_copies(parent: str, name: str) -> bool:
    """Whether it is the system's own, or has the photos of one of our COCO exports."""
    if name.endswith(_COPIES_SUFFIX):
        export = Path(parent, name.removesuffix(_COPIES_SUFFIX) + ".json")
        return os.path.isfile(export) and os.path.isfile(Path(parent, name, EXPORT_MANIFEST_NAME))
    return name.lower() in _SYSTEM_FOLDERS


def sort_naturally(names: Iterable[str]) -> list[str]:
    """Sort names with img2 before img10, and without regard to case."""
    ordered = sorted(names)  # which decides between names with equal keys
    keys = dict(zip(ordered, _natural_keys(ordered), strict=False))
    return sorted(ordered, key=keys.__getitem__)


def _natural_keys(names: list[str]) -> list[str]:
    """Each name in lower case, with its numbers padded. As one text, they take half the time."""
    text = _NAME_SEPARATOR.join(names)
    if text.count(_NAME_SEPARATOR) >= len(names):  # no file's name has one, but an import's may
        text = _NAME_SEPARATOR.join(name.replace(_NAME_SEPARATOR, "") for name in names)
    pieces = _DIGITS.split(text.lower())  # every second piece is a run of digits
    pieces[1::2] = [digits.zfill(_PADDED_DIGIT_COUNT) for digits in pieces[1::2]]
    return "".join(pieces).split(_NAME_SEPARATOR)
