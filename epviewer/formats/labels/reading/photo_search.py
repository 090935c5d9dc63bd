"""Finding the photos that files of labels name."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.formats.labels.reading.split_assignment import assign_splits
from epviewer.photos.listing import list_photo_names
from epviewer.photos.name_matching import (
    ANY_SUFFIX,
    fold_name,
    is_external_path,
    match_names_to_paths,
    name_variants,
    strip_photo_suffix,
    unique_best,
)
from epviewer.records.splits import split_from_path

MAX_CASE_FIX_DEPTH = 50  # in a path whose letter case is mended


@dataclass(frozen=True)
class PhotoSearchOptions:
    images_folder: Path | None = None  # the user's word, which sets the usual places aside
    extra_folders: Sequence[Path] = ()  # after the usual ones
    list_project_photos: Callable[[], Iterable[Path]] = (
        tuple  # the project's photos that have no labels
    )
    search_subfolders: bool = True  # subfolders, for the name alone


@dataclass(frozen=True)
class PhotoLocation:
    path: Path  # if it is absent, where it is expected
    is_found: bool
    relative_name: str = ""  # in which its path should end
    ambiguous_matches: Sequence[str] = ()  # files among which nothing decides


def find_photos(listing: LabelListing, places: PhotoSearchOptions) -> list[PhotoLocation]:
    """Each way of looking is tried for all the photos before the next, which is less sure.

    The later ways never take a file that an earlier one gave to another photo. The photos get
    their splits here too, since lists of splits go by the photos' paths.
    """
    photos = listing.photos
    search = _Search(listing.photos, places)
    found = search.found
    names = _full_names(photos)

    search.in_usual_folders(_renamed, sure=True)
    for number, own in found.items():
        words = f"{photos[number].label_file} names {photos[number].name}, and goes with {own}"
        listing.messages.add_note("file", "of labels that named another photo than its own", words)
    search.in_usual_folders(lambda photo: _as_given(photo, places), sure=not places.images_folder)
    right = {photos[number].label_file for number in found}  # whose names need no mending
    search.in_usual_folders(
        lambda p: (
            _shortened(p.name) if is_external_path(p.name) or p.label_file not in right else []
        )
    )
    search.in_usual_folders(
        lambda photo: [photo.label_file.stem + ANY_SUFFIX] * photo.may_share_file_stem
    )
    search.in_usual_folders(_respellings)
    likeliest = search.choices.most_common(1)[0][0] if search.choices else 0

    if not places.images_folder:
        also = [folder.absolute().as_posix() for folder in places.extra_folders]
        search.look(lambda n: ((0, posixpath.join(folder, names[n])) for folder in also))
    if places.search_subfolders and (lost := search.lost()):
        files = _files_below(listing.root, places)
        for spelling in (lambda name: [name], name_variants):
            wanted = {one: one for number in lost for one in spelling(names[number])}
            by_name = match_names_to_paths(wanted, files - set(found.values())) if wanted else {}
            for number in lost:
                file = next(filter(None, map(by_name.get, spelling(names[number]))), None)
                if file and _may_hold(file, photos[number]):
                    listing.messages.add_note("photo", "found in another folder, by name", file)
                    found[number] = file
            lost = search.lost()
    if not places.images_folder:
        search.look(
            lambda n: [(0, photos[n].original_path)] * os.path.isabs(photos[n].original_path)  # noqa: PTH117
        )

    expected = _expected(photos, search.usual, likeliest, found)
    whereabouts = [
        PhotoLocation(Path(found.get(n) or expected[n]), n in found, name, search.rivals.get(n, ()))
        for n, name in enumerate(names)
    ]
    assign_splits(listing, [where.path for where in whereabouts])
    return whereabouts


class _Search:
    """What has been found so far. Photos go by their number in the listing."""

    def __init__(self, photos: Sequence[ListedPhoto], places: PhotoSearchOptions) -> None:
        self._photos = photos
        self._shelf = _Shelf()
        spelled = cache(lambda folders: [folder.absolute().as_posix() for folder in folders])
        self.usual: list[list[str]] = [spelled(_usual(photo, places)) for photo in photos]
        self.found: dict[int, str] = {}
        self.rivals: dict[int, list[str]] = {}
        self.choices = Counter[int]()  # the photos found in the first usual folder, the second...

    def lost(self) -> list[int]:
        return [n for n in range(len(self._photos)) if n not in self.found and n not in self.rivals]

    def in_usual_folders(
        self, names: Callable[[ListedPhoto], Iterable[str]], sure: bool = False
    ) -> None:
        def tries(number: int) -> Iterator[tuple[int, str]]:
            for name in names(self._photos[number]):
                for choice, folder in enumerate(self.usual[number]):
                    yield choice, posixpath.join(folder, name)

        self.look(tries, sure)

    def look(self, tries: Callable[[int], Iterable[tuple[int, str]]], sure: bool = False) -> None:
        """`tries` gives a lost photo's possible paths, the likeliest first, each with its choice.

        Unless the way is `sure`, a file that several photos want goes to the one that tried it
        soonest, or in a tie to none.
        """
        taken = set() if sure else set(self.found.values())
        wishes = {}
        claims = defaultdict[str, dict[object, int]](dict)
        for number in self.lost():
            who = self._photos[number].dataset_folder, self._photos[number].name
            for rank, (choice, path) in enumerate(tries(number)):
                files = [file for file in self._shelf.files(path) if file not in taken]
                if len(files) > 1:
                    self.rivals[number] = files
                elif files:
                    wishes[number] = who, files[0], choice
                    claims[files[0]][who] = rank
                if files:
                    break
        for number, (who, file, choice) in wishes.items():
            if sure or unique_best((-rank, one) for one, rank in claims[file].items()) == [who]:
                self.found[number] = file
                self.choices[choice] += 1


class _Shelf:
    """Each folder is listed once, however many names are tried in it."""

    def __init__(self) -> None:
        self._listed = cache(self._list)

    def files(self, path: str) -> list[str]:
        """The file of that name or, failing that, those that differ only by letter case."""
        way, name = posixpath.split(posixpath.normpath(path))
        folder, index = self._listed(way)
        if not index:
            return []
        stem = strip_photo_suffix(name)
        names = index.get(fold_name(name)) or index.get(
            fold_name(name) + ANY_SUFFIX * (stem == name), []
        )
        likeliest = [n for n in names if n == name] or [
            n for n in names if strip_photo_suffix(n) == stem
        ]
        return [posixpath.join(folder, one) for one in sorted(likeliest or names)]

    def _list(self, folder: str) -> tuple[str, dict[str, list[str]]]:
        """The folder as it is really spelled, and its names by their keys. Folders' end in /."""
        above, own = posixpath.split(folder)
        if own and folder.count("/") < MAX_CASE_FIX_DEPTH and not os.path.isdir(folder):
            above, siblings = self._listed(above)
            folder = posixpath.join(above, *siblings.get(f"{fold_name(own)}/", [own])[:1])
        index: dict[str, list[str]] = defaultdict(list)
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    index[f"{fold_name(entry.name)}/"].append(entry.name)
                elif entry.is_file():
                    index[fold_name(entry.name)].append(entry.name)
                    if (stem := strip_photo_suffix(entry.name)) != entry.name:
                        index[fold_name(stem) + ANY_SUFFIX].append(entry.name)
        return folder, index


def _usual(photo: ListedPhoto, places: PhotoSearchOptions) -> tuple[Path, ...]:
    return (
        (places.images_folder / photo.dataset_folder, places.images_folder)
        if places.images_folder
        else (*photo.search_folders,)
    )


def _renamed(photo: ListedPhoto) -> list[str]:
    """A file of labels that was copied, or renamed with its photo, still names the old one."""
    stem = photo.label_file.stem
    same = fold_name(stem) in (
        fold_name(one.rpartition("/")[2]) for one in (photo.name, strip_photo_suffix(photo.name))
    )
    return [stem + ANY_SUFFIX] * (photo.may_share_file_stem and not same)


def _as_given(photo: ListedPhoto, places: PhotoSearchOptions) -> list[str]:
    return [] if places.images_folder and is_external_path(photo.name) else [photo.name]


def _shortened(name: str) -> list[str]:
    """Without more and more of its leading folders."""
    parts = name.split("/")
    return ["/".join(parts[n:]) for n in range(1, len(parts)) if parts[n] != ".."]


def _respellings(photo: ListedPhoto) -> list[str]:
    names = name_variants(photo.name)
    if is_external_path(photo.name):
        return [short for name in names for short in _shortened(name)]
    return names


def _full_names(photos: Sequence[ListedPhoto]) -> list[str]:
    """With as much of the labels' own folders as tells the parts of the data set apart."""
    shared = len(
        PurePosixPath(posixpath.commonpath({p.dataset_folder for p in photos} or [""])).parts
    )
    return [
        p.name
        if is_external_path(p.name)
        else "/".join([*p.dataset_folder.split("/")[shared:], p.name]).lstrip("/")
        for p in photos
    ]


def _files_below(root: Path, places: PhotoSearchOptions) -> set[str]:
    """The photos among which a name alone is looked for."""
    top = (places.images_folder or root).absolute()
    files = {Path(os.path.normpath(top / name)) for name in list_photo_names(top)}
    files |= set(() if places.images_folder else places.list_project_photos())
    return {file.as_posix() for file in files}


def _may_hold(file: str, photo: ListedPhoto) -> bool:
    """The splits of a data set often number their photos alike."""
    ours = split_from_path(photo.dataset_folder) or split_from_path(photo.split)
    theirs = split_from_path("/".join(file.split("/")[-3:-1]))
    return not (ours and theirs) or ours == theirs


def _expected(
    photos: Sequence[ListedPhoto], usual: Sequence[list[str]], likeliest: int, found: dict[int, str]
) -> dict[int, str]:
    """Where the others were found, and apart from every other photo."""
    expected = {}
    owners = dict[str, object]((file, None) for file in found.values())
    for number, photo in enumerate(photos):
        if number in found:
            continue
        name = photo.name
        if name.endswith(ANY_SUFFIX) or name == strip_photo_suffix(name):
            name = f"{strip_photo_suffix(name)}.jpg"
        names = [name]
        if is_external_path(name) and not name.startswith("../"):  # on another machine
            names = _shortened(name)[::-1]
        folders = [usual[number][min(likeliest, len(usual[number]) - 1)], usual[number][0]]
        tries = [posixpath.normpath(f"{folder}/{one}") for one in names for folder in folders]
        tries.append(f"{folders[0]}/absent-{number}/{posixpath.basename(name)}")
        who = photo.dataset_folder, photo.name
        expected[number] = next(
            path
            for path in tries
            if not os.path.lexists(path) and owners.setdefault(path, who) == who
        )
    return expected
