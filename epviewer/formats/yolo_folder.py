"""What a YOLO data set says beside its rows: its splits, its empty photos and its homographies."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from epviewer.formats.earlier_export import CONTENTS
from epviewer.formats.listing import Listed, Listing
from epviewer.formats.splitting import add_list, add_lists_in, one_split
from epviewer.formats.yolo_classes import classes_for
from epviewer.formats.yolo_layout import DARKNET_SUFFIX, is_yaml, split_places
from epviewer.scene.errors import UserError
from epviewer.scene.files import read_text
from epviewer.scene.folders import photo_names
from epviewer.scene.names import ANY_SUFFIX, folded, respelled, stem_of
from epviewer.scene.reframing import RELATIVE_FRAME, Unsized, reframing
from epviewer.scene.splits import TEST, TRAIN, VAL


def new_photo(file: Path, name: str, folders: list[Path], within: str) -> Listed:
    return Listed(
        file=file,
        name=name,
        frame=RELATIVE_FRAME,
        folders=folders,
        within=within,
        unsized=Unsized.RELATIVE,
    )


def is_export(listing: Listing, folder: Path) -> bool:
    """Whether epviewer wrote the files of labels in this folder."""
    return bool(_export_record(listing, folder))


def doubt_old_exports(listing: Listing) -> None:
    """0.4.0 wrote a file for every photo, finished or not, and nothing that tells them apart."""
    for photo in listing.photos:
        if photo.unsized and "data.yaml" in _export_record(listing, photo.file.parent):
            photo.unfinished = True
            words = "from a YOLO export of epviewer 0.4.0, which does not say what is done"
            listing.remarks.note("photo", words)


def _export_record(listing: Listing, folder: Path) -> Collection[str]:
    """The lines of an export's record of its files. Those of 0.4.0 are bare names."""
    names_file = listing.once(classes_for, folder, listing).file
    return listing.once(_record_in, names_file.parent) if names_file else ()


def _record_in(folder: Path) -> Collection[str]:
    with suppress(UserError):
        return set(read_text(folder / CONTENTS).split("\n"))
    return ()


def read_layout(listing: Listing, folders: Iterable[Path]) -> dict[Path, set[str]]:
    """The splits of each folder of photos, for the labels in `folders`. Enters the lists too."""
    files = {listing.once(classes_for, folder, listing).file for folder in folders}
    described = sorted(filter(None, files))
    homes = sorted({listing.root, *(file.parent for file in described)})
    for home in homes:
        described += sorted(filter(os.path.isfile, home.glob(f"*{DARKNET_SUFFIX}")))

    of_folder: dict[Path, set[str]] = {}
    for file in described:
        with suppress(UserError):  # any other file may be called .data
            of_folder |= _split_folders(listing, file)
    for home in homes:
        add_lists_in(listing, home)
    return of_folder


def assign_by_folder(listing: Listing, of_folder: Mapping[Path, set[str]]) -> None:
    if not of_folder:
        return
    for photo in listing.photos:
        # One split's folder may be inside another's, and then the nearer counts.
        around = (one for folder in photo.folders for one in (folder, *folder.parents))
        nearest = next(filter(of_folder.__contains__, around), None)
        if nearest:
            photo.split = one_split(of_folder[nearest], str(photo.file), listing.remarks)


def _split_folders(listing: Listing, file: Path) -> dict[Path, set[str]]:
    """Enters the file's lists too."""
    places = split_places(file)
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
                add_list(listing, place, split, is_named=True)
    return folders


def add_backgrounds(listing: Listing, files: Sequence[Path]) -> None:
    """In a data set with a data.yaml, a photo with no file of labels has no objects.

    `files` are all the files of labels, also those that could not be read.
    """
    if any(shape.draft for photo in listing.photos for shape in photo.shapes):
        return
    by_top: dict[Path, list[Path]] = {}
    for file in files:
        if top := listing.above(file, "labels")[0]:
            by_top.setdefault(top, []).append(file)
    listed = {
        folded(stem_of(entry.rpartition("/")[2]))
        for split_list in listing.split_lists.values()
        for entry in split_list.entries
    }
    for top, own_files in by_top.items():
        names_file = listing.once(classes_for, top, listing).file
        if names_file and is_yaml(names_file) and not is_export(listing, top):
            _add_backgrounds_of(listing, top, own_files, names_file, listed)


def _add_backgrounds_of(
    listing: Listing, top: Path, files: Sequence[Path], names_file: Path, listed: Collection[str]
) -> None:
    """`listed` are the stems in the data set's lists of photos, if it has any."""
    images = top.parent / "images"
    names = sorted(photo_names(images))
    by_stem = {folded(stem_of(name)) for name in names}
    claimed = set()
    has_strays = False
    for file in files:
        name = file.relative_to(top).with_suffix("").as_posix() + ANY_SUFFIX
        stems = (folded(stem_of(spelling)) for spelling in (name, *respelled(name)))
        if fitting := next(filter(by_stem.__contains__, stems), None):
            claimed.add(fitting)
        else:
            has_strays = True

    labelled_folders = {file.parent for file in files}
    for name in names:
        stem = top / stem_of(name)
        if folded(stem_of(name)) in claimed or stem.parent not in labelled_folders:
            continue
        if listed and folded(stem.name) not in listed:
            continue
        file = images / name
        photo = new_photo(names_file, file.name, [file.parent], listing.within(stem))
        photo.says_all = not has_strays
        listing.photos.append(photo)
        if has_strays:
            words = "with no file of labels, left unfinished since some files fit no photo"
        else:
            words = "with no file of labels, taken as empty"
        listing.remarks.note("photo", words, name)


def add_planes(listing: Listing) -> None:
    """Each row of a CSV file joins its photo's labels, to which it also gives the size."""
    labels = {p.folders[0] / stem_of(p.name): p for p in listing.photos if p.unsized}
    rows = listing.photos
    listing.photos = []
    for row in rows:
        photo = labels.get(row.folders[0] / stem_of(row.name)) if row.own.plane else None
        if photo is None or photo is row or not row.frame or not photo.unsized:
            listing.photos.append(row)
        elif change := reframing(RELATIVE_FRAME, photo.unsized, row.frame, 1):
            photo.shapes = list(map(change.shape, photo.shapes))
            photo.frame = row.frame
            photo.unsized = None
            photo.own = row.own
