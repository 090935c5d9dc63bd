"""Reading a folder of YOLO's files, of which an empty or damaged one is known only by its path."""

import os
from collections.abc import Mapping
from pathlib import Path

from epviewer.formats.labels.reading.listing import LabelListing
from epviewer.formats.labels.yolo import yolo_reader
from epviewer.formats.labels.yolo.yolo_classes import CLASS_LIST_FILES, is_class_list
from epviewer.photos.name_matching import fold_name, strip_photo_suffix
from epviewer.records.splits import split_from_name
from epviewer.util.errors import UserError


def read_yolo_folder(
    listing: LabelListing,
    recognised: Mapping[Path, str],
    unrecognised: Mapping[Path, UserError | str | None],
) -> int:
    """Read a folder's YOLO files, and return how many there are.

    `recognised` has the texts that begin with a row. `unrecognised` has the folder's other files,
    each with its text or with the error from reading it.
    """
    row_folders = {file.parent for file in recognised}
    texts = dict(recognised)
    unreadable = []
    for file, content in unrecognised.items():
        text = content if isinstance(content, str) else None
        if file.suffix.lower() != ".txt" or not _is_label_file(listing, file, text, row_folders):
            continue
        if text is None:
            listing.messages.problems.append(str(content))
            unreadable.append(file)
        else:
            texts[file] = text
    if texts:
        yolo_reader.read_files(listing, texts, unreadable)
    return len(texts) + len(unreadable)


def _is_label_file(
    listing: LabelListing, file: Path, text: str | None, row_folders: set[Path]
) -> bool:
    """Whether a file that begins with no row is a photo's. `text` is None if it is unreadable."""
    if file.name.lower() in CLASS_LIST_FILES or (text is not None and is_class_list(file, text)):
        return False
    labels_folder, subfolder = listing.find_ancestor(file, "labels")
    is_blank = text is not None and not text.strip()
    is_among_rows = file.parent in row_folders
    stem = fold_name(file.stem)
    if labels_folder:
        images_folder = labels_folder.parent / "images" / subfolder
        if stem in listing.cached(_photo_stems, images_folder):
            return True
    if (is_blank or is_among_rows) and stem in listing.cached(_photo_stems, file.parent):
        return True
    if stem == "readme" or split_from_name(stem):
        return False
    if is_blank:
        return bool(labels_folder or is_among_rows)
    return bool(labels_folder and row_folders)


def _photo_stems(folder: Path) -> set[str]:
    """The folded names, without their suffixes, of the photos in a folder."""
    if not os.path.isdir(folder):
        return set()
    stems = set()
    for name in os.listdir(folder):  # noqa: PTH208
        stem = strip_photo_suffix(name)
        if stem != name:
            stems.add(fold_name(stem))
    return stems
