"""What a YOLO data set says beside its rows: its splits, its empty photos and its homographies."""

import os
import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.formats.labels.reading.split_assignment import (
    add_split_list,
    add_split_lists_in,
    resolve_split,
)
from epviewer.formats.labels.writing.previous_export import read_manifest_lines
from epviewer.formats.labels.yolo.yolo_classes import find_classes
from epviewer.formats.labels.yolo.yolo_config import DARKNET_SUFFIX, is_yaml, read_split_paths
from epviewer.photos.exif import UPRIGHT
from epviewer.photos.listing import list_photo_names
from epviewer.photos.name_matching import ANY_SUFFIX, fold_name, name_variants, strip_photo_suffix
from epviewer.records.reframing import RELATIVE_FRAME, UnsizedReason, find_reframing
from epviewer.records.splits import TEST, TRAIN, VAL
from epviewer.util.errors import UserError


def new_listed_photo(
    label_file: Path, name: str, search_folders: list[Path], dataset_folder: str
) -> ListedPhoto:
    """A photo whose size is unknown, as YOLO's are, so that its shapes are in a relative frame."""
    return ListedPhoto(
        label_file=label_file,
        name=name,
        frame=RELATIVE_FRAME,
        search_folders=search_folders,
        dataset_folder=dataset_folder,
        unsized=UnsizedReason.RELATIVE,
    )


def is_epviewer_export(listing: LabelListing, label_folder: Path) -> bool:
    """Whether epviewer wrote the files of labels in this folder."""
    return bool(_manifest_lines(listing, label_folder))


def mark_old_exports_unfinished(listing: LabelListing) -> None:
    """Mark the photos of an export of 0.4.0, which wrote a file for each, finished or not."""
    for photo in listing.photos:
        # Only 0.4.0's manifest has a file's bare name as a line.
        if photo.unsized and "data.yaml" in _manifest_lines(listing, photo.label_file.parent):
            photo.is_unfinished = True
            message = "from a YOLO export of epviewer 0.4.0, which does not say what is done"
            listing.messages.add_note("photo", message)


def _classes_file(listing: LabelListing, label_folder: Path) -> Path | None:
    return listing.cached(find_classes, label_folder, listing).file


def _manifest_lines(listing: LabelListing, label_folder: Path) -> Collection[str]:
    """The lines of the manifest beside a folder's file of classes, if it is part of an export."""
    classes_file = _classes_file(listing, label_folder)
    return listing.cached(read_manifest_lines, classes_file.parent) if classes_file else ()


def read_split_layout(listing: LabelListing, label_folders: Iterable[Path]) -> dict[Path, set[str]]:
    """The splits of each folder of photos. The lists of photos are entered in the listing."""
    classes_files = {_classes_file(listing, folder) for folder in label_folders}
    config_files = sorted(filter(None, classes_files))
    config_folders = sorted({listing.root, *(file.parent for file in config_files)})
    for folder in config_folders:
        config_files += sorted(filter(os.path.isfile, folder.glob(f"*{DARKNET_SUFFIX}")))

    splits_by_folder: dict[Path, set[str]] = {}
    for file in config_files:
        with suppress(UserError):  # any other file may be called .data
            splits_by_folder |= _read_config_splits(listing, file)
    for folder in config_folders:
        add_split_lists_in(listing, folder)
    return splits_by_folder


def _read_config_splits(listing: LabelListing, file: Path) -> dict[Path, set[str]]:
    """`read_split_layout` for one data.yaml or obj.data."""
    splits_by_path = read_split_paths(file)
    # Trainers insist on `val`, so a data set that has none names its training photos again.
    repeats_of_train = {
        split
        for split in (VAL, TEST)
        if all((split in splits) == (TRAIN in splits) for splits in splits_by_path.values())
    }
    splits_by_folder = {}
    for path, splits in splits_by_path.items():
        if splits & repeats_of_train:
            splits = {""}
        if path.is_dir():
            splits_by_folder[path] = splits
        else:
            for split in sorted(splits):
                add_split_list(listing, path, split, is_declared=True)
    return splits_by_folder


def assign_splits_by_folder(
    listing: LabelListing, splits_by_folder: Mapping[Path, set[str]]
) -> None:
    """Give each photo the split of the folder that it is in, of nested ones the innermost."""
    if not splits_by_folder:
        return
    for photo in listing.photos:
        enclosing_folders = (
            enclosing for folder in photo.search_folders for enclosing in (folder, *folder.parents)
        )
        for folder in enclosing_folders:
            if folder in splits_by_folder:
                splits = splits_by_folder[folder]
                photo.split = resolve_split(splits, str(photo.label_file), listing.messages)
                break


def add_background_photos(listing: LabelListing, label_files: Sequence[Path]) -> None:
    """Add the photos that have no file of labels. With a data.yaml, that means no objects.

    `label_files` include those that could not be read.
    """
    if any(shape.draft for photo in listing.photos for shape in photo.shapes):
        return
    files_by_labels_folder: dict[Path, list[Path]] = {}
    for file in label_files:
        labels_folder, _ = listing.find_ancestor(file, "labels")
        if labels_folder:
            files_by_labels_folder.setdefault(labels_folder, []).append(file)
    listed_stems = {
        _folded_stem(posixpath.basename(entry))
        for split_list in listing.split_lists.values()
        for entry in split_list.entries
    }
    for labels_folder, files in files_by_labels_folder.items():
        classes_file = _classes_file(listing, labels_folder)
        if not classes_file or not is_yaml(classes_file):
            continue
        if not is_epviewer_export(listing, labels_folder):
            _add_backgrounds_beside(listing, labels_folder, files, classes_file, listed_stems)


def _add_backgrounds_beside(
    listing: LabelListing,
    labels_folder: Path,
    label_files: Sequence[Path],
    classes_file: Path,
    listed_stems: Collection[str],
) -> None:
    """`listed_stems` are those in the data set's lists of photos, if it has any."""
    images_folder = labels_folder.parent / "images"
    photo_names = sorted(list_photo_names(images_folder))
    photo_stems = {_folded_stem(name) for name in photo_names}
    labelled_stems = {_matching_stem(file, labels_folder, photo_stems) for file in label_files}
    has_stray_files = None in labelled_stems
    folders_with_labels = {file.parent for file in label_files}

    for name in photo_names:
        label_path = labels_folder / strip_photo_suffix(name)  # without a suffix
        if _folded_stem(name) in labelled_stems or label_path.parent not in folders_with_labels:
            continue
        if listed_stems and fold_name(label_path.name) not in listed_stems:
            continue
        file = images_folder / name
        photo = new_listed_photo(
            classes_file, file.name, [file.parent], listing.dataset_folder_of(label_path)
        )
        photo.is_exhaustive = not has_stray_files
        listing.photos.append(photo)
        if has_stray_files:
            message = "with no file of labels, left unfinished since some files fit no photo"
        else:
            message = "with no file of labels, taken as empty"
        listing.messages.add_note("photo", message, name)


def _matching_stem(label_file: Path, labels_folder: Path, photo_stems: set[str]) -> str | None:
    """The stem of the photo that a file of labels is for, or None if it fits none."""
    name = label_file.relative_to(labels_folder).with_suffix("").as_posix() + ANY_SUFFIX
    for spelling in (name, *name_variants(name)):
        if _folded_stem(spelling) in photo_stems:
            return _folded_stem(spelling)
    return None


def _folded_stem(name: str) -> str:
    return fold_name(strip_photo_suffix(name))


def attach_planes(listing: LabelListing) -> None:
    """Merge each row of a CSV of homographies into its photo's labels, which so get their size."""
    yolo_photos = {_path_without_suffix(photo): photo for photo in listing.photos if photo.unsized}
    remaining = []
    for entry in listing.photos:
        photo = yolo_photos.get(_path_without_suffix(entry)) if entry.extension.plane else None
        if photo is None or photo is entry or not entry.frame or not photo.unsized:
            remaining.append(entry)
        elif reframing := find_reframing(RELATIVE_FRAME, photo.unsized, entry.frame, UPRIGHT):
            photo.shapes = [reframing.apply_to_shape(shape) for shape in photo.shapes]
            photo.frame = entry.frame
            photo.unsized = None
            photo.extension = entry.extension
    listing.photos = remaining


def _path_without_suffix(photo: ListedPhoto) -> Path:
    return photo.search_folders[0] / strip_photo_suffix(photo.name)
