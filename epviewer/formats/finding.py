"""Finding the photos that files of labels name."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from epviewer.formats.listing import Listed, Listing
from epviewer.formats.splitting import assign_splits
from epviewer.scene.folders import photo_names
from epviewer.scene.names import (
    ANY_SUFFIX,
    folded,
    is_elsewhere,
    paired,
    respelled,
    sole_best,
    stem_of,
)
from epviewer.scene.splits import split_in

MOST_FOLDERS = 50  # in a path whose letter case is mended


@dataclass(frozen=True)
class Places:
    images: Path | None = None  # the user's word, which sets the usual places aside
    also: Sequence[Path] = ()  # after the usual ones
    known: Callable[[], Iterable[Path]] = tuple  # the project's photos that have no labels
    searches: bool = True  # subfolders, for the name alone


@dataclass(frozen=True)
class Whereabouts:
    path: Path  # if it is absent, where it is expected
    found: bool
    name: str = ""  # in which its path should end
    rivals: Sequence[str] = ()  # files among which nothing decides


def find_photos(listing: Listing, places: Places) -> list[Whereabouts]:
    """Each way of looking is tried for all the photos before the next, which is less sure.

    The later ways never take a file that an earlier one gave to another photo. The photos get
    their splits here too, since lists of splits go by the photos' paths.
    """
    photos, search = listing.photos, _Search(listing.photos, places)
    found, names = search.found, _full_names(photos)

    search.in_usual_folders(_renamed, sure=True)
    for number, own in found.items():
        words = f"{photos[number].file} names {photos[number].name}, and goes with {own}"
        listing.remarks.note("file", "of labels that named another photo than its own", words)
    search.in_usual_folders(lambda photo: _as_given(photo, places), sure=not places.images)
    right = {photos[number].file for number in found}  # whose names need no mending
    search.in_usual_folders(
        lambda p: _shortened(p.name) if is_elsewhere(p.name) or p.file not in right else []
    )
    search.in_usual_folders(lambda photo: [photo.file.stem + ANY_SUFFIX] * photo.twin)
    search.in_usual_folders(_respellings)
    likeliest = search.choices.most_common(1)[0][0] if search.choices else 0

    if not places.images:
        also = [folder.absolute().as_posix() for folder in places.also]
        search.look(lambda n: ((0, posixpath.join(folder, names[n])) for folder in also))
    if places.searches and (lost := search.lost()):
        files = _files_below(listing.root, places)
        for spelling in (lambda name: [name], respelled):
            wanted = {one: one for number in lost for one in spelling(names[number])}
            by_name = paired(wanted, files - set(found.values())) if wanted else {}
            for number in lost:
                file = next(filter(None, map(by_name.get, spelling(names[number]))), None)
                if file and _may_hold(file, photos[number]):
                    listing.remarks.note("photo", "found in another folder, by name", file)
                    found[number] = file
            lost = search.lost()
    if not places.images:
        search.look(lambda n: [(0, photos[n].last_seen)] * os.path.isabs(photos[n].last_seen))  # noqa: PTH117

    expected = _expected(photos, search.usual, likeliest, found)
    whereabouts = [
        Whereabouts(Path(found.get(n) or expected[n]), n in found, name, search.rivals.get(n, ()))
        for n, name in enumerate(names)
    ]
    assign_splits(listing, [where.path for where in whereabouts])
    return whereabouts


class _Search:
    """What has been found so far. Photos go by their number in the listing."""

    def __init__(self, photos: Sequence[Listed], places: Places) -> None:
        self._photos, self._shelf = photos, _Shelf()
        spelled = cache(lambda folders: [folder.absolute().as_posix() for folder in folders])
        self.usual: list[list[str]] = [spelled(_usual(photo, places)) for photo in photos]
        self.found: dict[int, str] = {}
        self.rivals: dict[int, list[str]] = {}
        self.choices = Counter[int]()  # the photos found in the first usual folder, the second...

    def lost(self) -> list[int]:
        return [n for n in range(len(self._photos)) if n not in self.found and n not in self.rivals]

    def in_usual_folders(
        self, names: Callable[[Listed], Iterable[str]], sure: bool = False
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
        wishes, claims = {}, defaultdict[str, dict[object, int]](dict)
        for number in self.lost():
            who = self._photos[number].within, self._photos[number].name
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
            if sure or sole_best((-rank, one) for one, rank in claims[file].items()) == [who]:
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
        stem = stem_of(name)
        names = index.get(folded(name)) or index.get(folded(name) + ANY_SUFFIX * (stem == name), [])
        likeliest = [n for n in names if n == name] or [n for n in names if stem_of(n) == stem]
        return [posixpath.join(folder, one) for one in sorted(likeliest or names)]

    def _list(self, folder: str) -> tuple[str, dict[str, list[str]]]:
        """The folder as it is really spelled, and its names by their keys. Folders' end in /."""
        above, own = posixpath.split(folder)
        if own and folder.count("/") < MOST_FOLDERS and not os.path.isdir(folder):
            above, siblings = self._listed(above)
            folder = posixpath.join(above, *siblings.get(f"{folded(own)}/", [own])[:1])
        index: dict[str, list[str]] = defaultdict(list)
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    index[f"{folded(entry.name)}/"].append(entry.name)
                elif entry.is_file():
                    index[folded(entry.name)].append(entry.name)
                    if (stem := stem_of(entry.name)) != entry.name:
                        index[folded(stem) + ANY_SUFFIX].append(entry.name)
        return folder, index


def _usual(photo: Listed, places: Places) -> tuple[Path, ...]:
    return (places.images / photo.within, places.images) if places.images else (*photo.folders,)


def _renamed(photo: Listed) -> list[str]:
    """A file of labels that was copied, or renamed with its photo, still names the old one."""
    stem = photo.file.stem
    same = folded(stem) in (
        folded(one.rpartition("/")[2]) for one in (photo.name, stem_of(photo.name))
    )
    return [stem + ANY_SUFFIX] * (photo.twin and not same)


def _as_given(photo: Listed, places: Places) -> list[str]:
    return [] if places.images and is_elsewhere(photo.name) else [photo.name]


def _shortened(name: str) -> list[str]:
    """Without more and more of its leading folders."""
    parts = name.split("/")
    return ["/".join(parts[n:]) for n in range(1, len(parts)) if parts[n] != ".."]


def _respellings(photo: Listed) -> list[str]:
    names = respelled(photo.name)
    if is_elsewhere(photo.name):
        return [short for name in names for short in _shortened(name)]
    return names


def _full_names(photos: Sequence[Listed]) -> list[str]:
    """With as much of the labels' own folders as tells the parts of the data set apart."""
    shared = len(PurePosixPath(posixpath.commonpath({p.within for p in photos} or [""])).parts)
    return [
        p.name
        if is_elsewhere(p.name)
        else "/".join([*p.within.split("/")[shared:], p.name]).lstrip("/")
        for p in photos
    ]


def _files_below(root: Path, places: Places) -> set[str]:
    """The photos among which a name alone is looked for."""
    top = (places.images or root).absolute()
    files = {Path(os.path.normpath(top / name)) for name in photo_names(top)}
    files |= set(() if places.images else places.known())
    return {file.as_posix() for file in files}


def _may_hold(file: str, photo: Listed) -> bool:
    """The splits of a data set often number their photos alike."""
    ours = split_in(photo.within) or split_in(photo.split)
    theirs = split_in("/".join(file.split("/")[-3:-1]))
    return not (ours and theirs) or ours == theirs


def _expected(
    photos: Sequence[Listed], usual: Sequence[list[str]], likeliest: int, found: dict[int, str]
) -> dict[int, str]:
    """Where the others were found, and apart from every other photo."""
    expected, owners = {}, dict[str, object]((file, None) for file in found.values())
    for number, photo in enumerate(photos):
        if number in found:
            continue
        name = photo.name
        if name.endswith(ANY_SUFFIX) or name == stem_of(name):
            name = f"{stem_of(name)}.jpg"
        names = [name]
        if is_elsewhere(name) and not name.startswith("../"):  # on another machine
            names = _shortened(name)[::-1]
        folders = [usual[number][min(likeliest, len(usual[number]) - 1)], usual[number][0]]
        tries = [posixpath.normpath(f"{folder}/{one}") for one in names for folder in folders]
        tries.append(f"{folders[0]}/absent-{number}/{posixpath.basename(name)}")
        who = photo.within, photo.name
        expected[number] = next(
            path
            for path in tries
            if not os.path.lexists(path) and owners.setdefault(path, who) == who
        )
    return expected
