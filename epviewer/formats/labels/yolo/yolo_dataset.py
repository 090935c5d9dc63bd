"""What a YOLO data set says beside its rows: its splits, its empty photos and its homographies."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.formats.labels.reading.split_assignment import (
    add_split_list,
    add_split_lists_in,
    resolve_split,
)
from epviewer.formats.labels.writing.previous_export import MANIFEST_FILE
from epviewer.formats.labels.yolo.yolo_classes import find_classes
from epviewer.formats.labels.yolo.yolo_config import DARKNET_SUFFIX, is_yaml, read_split_paths
from epviewer.photos.listing import list_photo_names
from epviewer.photos.name_matching import ANY_SUFFIX, fold_name, name_variants, strip_photo_suffix
from epviewer.records.reframing import RELATIVE_FRAME, UnsizedReason, find_reframing
from epviewer.records.splits import TEST, TRAIN, VAL
from epviewer.util.errors import UserError
from epviewer.util.files import read_text


def new_listed_photo(file: Path, name: str, folders: list[Path], within: str) -> ListedPhoto:
    return ListedPhoto(
        label_file=file,
        name=name,
        frame=RELATIVE_FRAME,
        search_folders=folders,
        dataset_folder=within,
        unsized=UnsizedReason.RELATIVE,
    )


def is_epviewer_export(listing: LabelListing, folder: Path) -> bool:
    """Whether epviewer wrote the files of labels in this folder."""
    return bool(_export_record(listing, folder))


def mark_old_exports_unfinished(listing: LabelListing) -> None:
    """0.4.0 wrote a file for every photo, finished or not, and nothing that tells them apart."""
    for photo in listing.photos:
        if photo.unsized and "data.yaml" in _export_record(listing, photo.label_file.parent):
            photo.is_unfinished = True
            words = "from a YOLO export of epviewer 0.4.0, which does not say what is done"
            listing.messages.add_note("photo", words)


def _export_record(listing: LabelListing, folder: Path) -> Collection[str]:
    """The lines of an export's record of its files. Those of 0.4.0 are bare names."""
    names_file = listing.cached(find_classes, folder, listing).file
    return listing.cached(_record_in, names_file.parent) if names_file else ()


def _record_in(folder: Path) -> Collection[str]:
    with suppress(UserError):
        return set(read_text(folder / MANIFEST_FILE).split("\n"))
    return ()


def read_split_layout(listing: LabelListing, folders: Iterable[Path]) -> dict[Path, set[str]]:
    """The splits of each folder of photos, for the labels in `folders`. Enters the lists too."""
    files = {listing.cached(find_classes, folder, listing).file for folder in folders}
    described = sorted(filter(None, files))
    homes = sorted({listing.root, *(file.parent for file in described)})
    for home in homes:
        described += sorted(filter(os.path.isfile, home.glob(f"*{DARKNET_SUFFIX}")))

    of_folder: dict[Path, set[str]] = {}
    for file in described:
        with suppress(UserError):  # any other file may be called .data
            of_folder |= _split_folders(listing, file)
    for home in homes:
        add_split_lists_in(listing, home)
    return of_folder


def assign_splits_by_folder(listing: LabelListing, of_folder: Mapping[Path, set[str]]) -> None:
    if not of_folder:
        return
    for photo in listing.photos:
        # One split's folder may be inside another's, and then the nearer counts.
        around = (one for folder in photo.search_folders for one in (folder, *folder.parents))
        nearest = next(filter(of_folder.__contains__, around), None)
        if nearest:
            photo.split = resolve_split(of_folder[nearest], str(photo.label_file), listing.messages)


def _split_folders(listing: LabelListing, file: Path) -> dict[Path, set[str]]:
    """Enters the file's lists too."""
    places = read_split_paths(file)
    # Trainers insist on `val`, so a data set that has none names its training photos again.
    repeats = {
        split
        for split in (VAL, TEST)
        if all((split in splits) == (TRAIN in splits) for splits in places.values())
    }
    folders = {}
    for place, splits in places.items():
        if splits & repeats:
            splits = {""}
        if place.is_dir():
            folders[place] = splits
        else:
            for split in sorted(splits):
                add_split_list(listing, place, split, is_named=True)
    return folders


def add_background_photos(listing: LabelListing, files: Sequence[Path]) -> None:
    """In a data set with a data.yaml, a photo with no file of labels has no objects.

    `files` are all the files of labels, also those that could not be read.
    """
    if any(shape.draft for photo in listing.photos for shape in photo.shapes):
        return
    by_top: dict[Path, list[Path]] = {}
    for file in files:
        if top := listing.find_ancestor(file, "labels")[0]:
            by_top.setdefault(top, []).append(file)
    listed = {
        fold_name(strip_photo_suffix(entry.rpartition("/")[2]))
        for split_list in listing.split_lists.values()
        for entry in split_list.entries
    }
    for top, own_files in by_top.items():
        names_file = listing.cached(find_classes, top, listing).file
        if names_file and is_yaml(names_file) and not is_epviewer_export(listing, top):
            _add_backgrounds_of(listing, top, own_files, names_file, listed)


def _add_backgrounds_of(
    listing: LabelListing,
    top: Path,
    files: Sequence[Path],
    names_file: Path,
    listed: Collection[str],
) -> None:
    """`listed` are the stems in the data set's lists of photos, if it has any."""
    images = top.parent / "images"
    names = sorted(list_photo_names(images))
    by_stem = {fold_name(strip_photo_suffix(name)) for name in names}
    claimed = set()
    has_strays = False
    for file in files:
        name = file.relative_to(top).with_suffix("").as_posix() + ANY_SUFFIX
        stems = (
            fold_name(strip_photo_suffix(spelling)) for spelling in (name, *name_variants(name))
        )
        if fitting := next(filter(by_stem.__contains__, stems), None):
            claimed.add(fitting)
        else:
            has_strays = True

    labelled_folders = {file.parent for file in files}
    for name in names:
        stem = top / strip_photo_suffix(name)
        if fold_name(strip_photo_suffix(name)) in claimed or stem.parent not in labelled_folders:
            continue
        if listed and fold_name(stem.name) not in listed:
            continue
        file = images / name
        photo = new_listed_photo(
            names_file, file.name, [file.parent], listing.dataset_folder_of(stem)
        )
        photo.is_exhaustive = not has_strays
        listing.photos.append(photo)
        if has_strays:
            words = "with no file of labels, left unfinished since some files fit no photo"
        else:
            words = "with no file of labels, taken as empty"
        listing.messages.add_note("photo", words, name)


def attach_planes(listing: LabelListing) -> None:
    """Each row of a CSV file joins its photo's labels, to which it also gives the size."""
    labels = {
        p.search_folders[0] / strip_photo_suffix(p.name): p for p in listing.photos if p.unsized
    }
    rows = listing.photos
    listing.photos = []
    for row in rows:
        photo = (
            labels.get(row.search_folders[0] / strip_photo_suffix(row.name))
            if row.extension.plane
            else None
        )
        if photo is None or photo is row or not row.frame or not photo.unsized:
            listing.photos.append(row)
        elif change := find_reframing(RELATIVE_FRAME, photo.unsized, row.frame, 1):
            photo.shapes = list(map(change.apply_to_shape, photo.shapes))
            photo.frame = row.frame
            photo.unsized = None
            photo.extension = row.extension
