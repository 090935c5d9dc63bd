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

_SPLIT_ATTRIBUTES = ("split", "subset")  # of a photo
_NO_SPLIT_NAMES = ("default", "all")  # what CVAT and others call the photos that have none
# A line of PaddleDetection's lists has the photo, and then its file of labels.
_TRAILING_LABEL_FILE = re.compile(r"\s+\S+\.(xml|txt|json)$", re.IGNORECASE)

# From each ending of a path's key to the keys that end so, and from those to their photos' indices.
_EndingIndex = dict[str, dict[str, list[int]]]


def parse_split_name(name: str) -> str:
    """The split that a source means by a name. One that has no known role is kept as it is."""
    name = name.strip()
    if name.lower() in _NO_SPLIT_NAMES:
        return ""
    return split_from_name(name) or name


def resolve_split(splits: Collection[str], photo_name: str, messages: Messages) -> str:
    """The one split of a photo that is listed in several. It is held out if any of them is."""
    roles = {split_role(split) for split in splits} - {""}
    if len(roles) > 1:
        messages.add_note("photo", "listed in two splits, and so held out", photo_name)
    return strictest_split(splits)


def read_photo_list(file: Path) -> list[str]:
    """The entries of a list of photos, with forward slashes."""
    lines = (line.strip().replace("\\", "/") for line in read_text(file).split("\n"))
    return [_TRAILING_LABEL_FILE.sub("", line) for line in lines if line]


def add_split_lists_in(listing: LabelListing, folder: Path) -> None:
    """Enter a folder's files such as train.txt and valid.txt, unless they are entered already."""
    with suppress(OSError):
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() != ".txt":
                continue
            if split := split_from_name(file.stem):
                add_split_list(listing, file, split)


def add_split_list(
    listing: LabelListing, file: Path, split: str, is_declared: bool = False
) -> None:
    """Enter a file as the list of a split's photos.

    `is_declared` says that the source gives it this split. Only then may it have a second one.
    """
    if (file, split) in listing.split_lists:
        return
    if not is_declared and any(file == known_file for known_file, _ in listing.split_lists):
        return
    try:
        entries = read_photo_list(file)
    except UserError as error:
        listing.messages.problems.append(f"{error}; its photos lack the split '{split}'")
        entries = []
    listing.split_lists[file, split] = SplitList(split, file, entries)


def assign_splits(listing: LabelListing, paths: Sequence[Path]) -> None:
    """Settle the `split` of each of the listing's photos, whose `paths` are found or expected.

    A photo's attribute goes first, then what its reader found, the lists, and the folders' names.
    """
    listed_splits = _listed_splits(listing.split_lists.values(), paths)
    root_split = _split_of_root(listing.root)
    photos_by_path: dict[Path, list[ListedPhoto]] = defaultdict(list)
    for index, (photo, path) in enumerate(zip(listing.photos, paths, strict=True)):
        split = _pop_split_attribute(photo) or photo.split
        if not split and index in listed_splits:
            split = resolve_split(listed_splits[index], str(path), listing.messages)
        if not split:
            split = split_from_path(photo.dataset_folder)
        if photo.is_epviewer_export:
            # Our exports list the photos that have no split among those to train on.
            if split == TRAIN:
                split = ""
        elif not split:
            split = _split_in_photo_name(photo)
            if root_split and not split:
                split = root_split
                listing.messages.add_note("photo", f"in the split '{split}', by the folder's name")
        photo.split = split
        photos_by_path[path].append(photo)

    for path, photos in photos_by_path.items():
        if len(photos) > 1:
            _share_strictest_split(photos, path, listing.messages)


def _share_strictest_split(photos: Sequence[ListedPhoto], path: Path, messages: Messages) -> None:
    """For a photo that is listed more than once."""
    splits = {photo.extension.split or photo.split for photo in photos}
    split = resolve_split(splits, str(path), messages)
    for photo in photos:
        photo.split = split
        if photo.extension.split:
            photo.extension = photo.extension.model_copy(update={"split": split})


def _pop_split_attribute(photo: ListedPhoto) -> str:
    for name in _SPLIT_ATTRIBUTES:
        if isinstance(photo.attributes.get(name), str):
            return parse_split_name(photo.attributes.pop(name))
    return ""


def _split_in_photo_name(photo: ListedPhoto) -> str:
    """Of a path on another machine, only the photo's own folder is part of the data set."""
    folder = posixpath.dirname(photo.name)
    if is_external_path(photo.name):
        return split_from_name(posixpath.basename(folder))
    return split_from_path(folder)


def _split_of_root(root: Path) -> str:
    """The split of the folder that was imported, as in valid/ or valid/labels/."""
    root = root.absolute()
    while root.name.lower() in (*LABEL_FOLDER_NAMES, "images"):
        root = root.parent
    if root.name.lower().startswith("dev") and not _has_training_sibling(root):
        return ""  # far more often, it is where somebody keeps their code
    return split_from_name(root.name)


def _has_training_sibling(folder: Path) -> bool:
    with suppress(OSError):
        return any(split_from_name(sibling.name) == TRAIN for sibling in folder.parent.iterdir())
    return False


def _listed_splits(
    split_lists: Collection[SplitList], paths: Sequence[Path]
) -> dict[int, set[str]]:
    """The splits whose lists have each photo, by its index.

    A combined list, such as trainval.txt, counts only for the photos that no other list has.
    """
    if not split_lists:
        return {}
    by_ending: _EndingIndex = defaultdict(lambda: defaultdict(list))
    for index, path in enumerate(paths):
        key = _path_key(path.as_posix())
        for ending in path_tails(key):
            by_ending[ending][key].append(index)

    single_splits: dict[int, set[str]] = defaultdict(set)
    combined_splits: dict[int, set[str]] = defaultdict(set)
    for split_list in split_lists:
        splits = combined_splits if is_combined_split(split_list.file.stem) else single_splits
        for entry in split_list.entries:
            for index in _matching_photos(entry, split_list.file.parent, by_ending):
                splits[index].add(split_list.split)
    return combined_splits | single_splits


def _matching_photos(entry: str, list_folder: Path, by_ending: _EndingIndex) -> list[int]:
    """The photos that a list's entry means. Its path is often another machine's, so ends count."""
    path = posixpath.normpath(posixpath.join(list_folder.as_posix(), entry))
    key = _path_key(path)
    if key in by_ending:
        return by_ending[key].get(key, [])
    if os.path.isfile(path):
        return []  # it is another photo than any of these
    for ending in path_tails(_path_key(posixpath.normpath(entry))):
        matches = by_ending.get(ending)
        if not matches:
            continue
        if len(matches) > 1:
            return []
        matching_key = next(iter(matches))
        return matches[matching_key] if _splits_agree(entry, matching_key) else []
    return []


def _splits_agree(entry: str, path: str) -> bool:
    """Whether they may be one photo. A data set's splits often number their photos alike."""
    entry_split = _split_of_nearest_folders(entry)
    path_split = _split_of_nearest_folders(path)
    return not entry_split or not path_split or entry_split == path_split


def _split_of_nearest_folders(path: str) -> str:
    last_two_folders = posixpath.dirname(path).split("/")[-2:]
    return split_from_path("/".join(last_two_folders))


def _path_key(path: str) -> str:
    """What remains of a photo's path without its letter case and its suffix."""
    return fold_name(strip_photo_suffix(path))
