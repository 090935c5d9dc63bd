"""Giving each photo its split, from whichever way its source states that."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from epviewer.formats.labels.reading.listing import (
    LABEL_FOLDER_NAMES,
    LabelListing,
    ListedPhoto,
    SplitList,
)
from epviewer.photos.name_matching import (
    fold_name,
    is_external_path,
    path_tails,
    strip_photo_suffix,
)
from epviewer.records.splits import (
    TRAIN,
    is_combined_split,
    split_from_name,
    split_from_path,
    split_role,
    strictest_split,
)
from epviewer.util.errors import UserError
from epviewer.util.files import read_text
from epviewer.util.messages import Messages

_FIELDS = "split", "subset"  # among a photo's attributes
_NO_SPLIT = "default", "all"  # what CVAT and others call the photos that have none
# A line of PaddleDetection's lists has the photo, and then its file of labels.
_LABELS_AFTER = re.compile(r"\s+\S+\.(xml|txt|json)$", re.IGNORECASE)


def parse_split_name(name: str) -> str:
    """For a name that a source gives as a split's. One that means nothing here is kept."""
    name = name.strip()
    return "" if name.lower() in _NO_SPLIT else split_from_name(name) or name


def resolve_split(splits: Collection[str], photo: str, remarks: Messages) -> str:
    """A photo that is listed in several splits is held out if any of them is."""
    if len({split_role(split) for split in splits} - {""}) > 1:
        remarks.add_note("photo", "listed in two splits, and so held out", photo)
    return strictest_split(splits)


def read_photo_list(file: Path) -> list[str]:
    """The entries of a list of photos, with forward slashes."""
    lines = (line.strip().replace("\\", "/") for line in read_text(file).split("\n"))
    return [_LABELS_AFTER.sub("", line) for line in lines if line]


def add_split_lists_in(listing: LabelListing, folder: Path) -> None:
    """Files such as train.txt and valid.txt, unless something else has named them already."""
    with suppress(OSError):
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() == ".txt" and (split := split_from_name(file.stem)):
                add_split_list(listing, file, split)


def add_split_list(listing: LabelListing, file: Path, split: str, is_named: bool = False) -> None:
    """`is_named` says that the source calls it a split's list, so that it has to be readable."""
    if (file, split) in listing.split_lists:
        return
    if not is_named and any(file == known for known, _ in listing.split_lists):
        return
    try:
        entries = read_photo_list(file)
    except UserError as error:
        listing.messages.problems.append(f"{error}; its photos lack the split '{split}'")
        entries = []
    listing.split_lists[file, split] = SplitList(split, file, entries)


def assign_splits(listing: LabelListing, paths: Sequence[Path]) -> None:
    """`paths` are those of the listing's photos, found or expected."""
    in_lists = _listed_splits(listing.split_lists.values(), paths)
    around = _split_around(listing.root)
    by_path: dict[Path, list[ListedPhoto]] = defaultdict(list)
    for number, (photo, path) in enumerate(zip(listing.photos, paths, strict=True)):
        stated = _split_field(photo) or photo.split
        if not stated and number in in_lists:
            stated = resolve_split(in_lists[number], str(path), listing.messages)
        photo.split = stated or split_from_path(photo.dataset_folder)
        if photo.is_epviewer_export:
            # Our exports list the photos that have no split among those to train on.
            photo.split = "" if photo.split == TRAIN else photo.split
        elif not photo.split:
            photo.split = _split_in_name(photo)
            if around and not photo.split:
                photo.split = around
                listing.messages.add_note("photo", f"in the split '{around}', by the folder's name")
        by_path[path].append(photo)

    for path, photos in by_path.items():
        if len(photos) > 1:
            splits = {photo.extension.split or photo.split for photo in photos}
            split = resolve_split(splits, str(path), listing.messages)
            for photo in photos:
                photo.split = split
                if photo.extension.split:
                    photo.extension = photo.extension.model_copy(update={"split": split})


def _split_field(photo: ListedPhoto) -> str:
    for field in _FIELDS:
        if isinstance(photo.attributes.get(field), str):
            return parse_split_name(photo.attributes.pop(field))
    return ""


def _split_in_name(photo: ListedPhoto) -> str:
    """Of a path on another machine, only the photo's own folder is part of the data set."""
    folder = posixpath.dirname(photo.name)
    if is_external_path(photo.name):
        return split_from_name(posixpath.basename(folder))
    return split_from_path(folder)


def _split_around(root: Path) -> str:
    """That of the folder which was imported, as in valid/ or valid/labels/."""
    root = root.absolute()
    while root.name.lower() in (*LABEL_FOLDER_NAMES, "images"):
        root = root.parent
    if root.name.lower().startswith("dev") and not _has_training_beside(root):
        return ""  # far more often, it is where somebody keeps their code
    return split_from_name(root.name)


def _has_training_beside(folder: Path) -> bool:
    with suppress(OSError):
        return any(split_from_name(other.name) == TRAIN for other in folder.parent.iterdir())
    return False


def _listed_splits(lists: Collection[SplitList], paths: Sequence[Path]) -> dict[int, set[str]]:
    """By the photos' numbers. A list's paths are often another machine's, so their ends count."""
    if not lists:
        return {}
    keys = [_key(path.as_posix()) for path in paths]
    by_ending: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, key in enumerate(keys):
        for ending in path_tails(key):
            by_ending[ending][key].append(number)

    splits: dict[int, set[str]] = defaultdict(set)
    unions: dict[int, set[str]] = defaultdict(set)
    for one in lists:
        found = unions if is_combined_split(one.file.stem) else splits
        for entry in one.entries:
            for number in _photos_meant(entry, one.file.parent, by_ending):
                found[number].add(one.split)
    return unions | splits


def _photos_meant(
    entry: str, folder: Path, by_ending: dict[str, dict[str, list[int]]]
) -> list[int]:
    path = posixpath.normpath(posixpath.join(folder.as_posix(), entry))
    if (key := _key(path)) in by_ending:
        return by_ending[key].get(key, [])
    if os.path.isfile(path):
        return []  # it is another photo than any of these
    for ending in path_tails(_key(posixpath.normpath(entry))):
        if alike := by_ending.get(ending):
            if len(alike) > 1:
                return []
            ((key, numbers),) = alike.items()
            return numbers if _may_be_one(entry, key) else []
    return []


def _may_be_one(entry: str, path: str) -> bool:
    """The splits of a data set often number their photos alike."""
    splits = {_split_of_folder(posixpath.dirname(name)) for name in (entry, path)}
    return len(splits - {""}) < 2


def _split_of_folder(folder: str) -> str:
    return split_from_path("/".join(folder.split("/")[-2:]))


def _key(path: str) -> str:
    return fold_name(strip_photo_suffix(path))
