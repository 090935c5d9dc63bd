"""Finding the photos that files of labels name."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from epviewer.formats.labels.reading.file_lookup import FileLookup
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

_PhotoKey = tuple[str, str]  # listed photos with the same dataset folder and name are one photo


@dataclass(frozen=True)
class PhotoSearchOptions:
    """Where to look for photos, besides the usual folders of their format."""

    images_folder: Path | None = None  # the user's choice, which replaces all other folders
    extra_folders: Sequence[Path] = ()  # tried after the usual ones
    list_project_photos: Callable[[], Iterable[Path]] = tuple  # those that have no labels yet
    search_subfolders: bool = True  # for a photo's name alone


@dataclass(frozen=True)
class PhotoLocation:
    """The result of the search for one photo."""

    path: Path  # if it is missing, where it is expected
    is_found: bool
    relative_name: str = ""  # in which its path should end
    ambiguous_matches: Sequence[str] = ()  # files among which nothing decides


def find_photos(listing: LabelListing, options: PhotoSearchOptions) -> list[PhotoLocation]:
    """The location of each of the listing's photos, in their order.

    Each way of looking is tried for all the photos before the next, which is less sure. The later
    ways never take a file that an earlier one gave to another photo. The photos get their splits
    here too, since lists of splits go by the photos' paths.
    """
    search = _PhotoSearch(listing, options)
    search.try_usual_folders()
    if not options.images_folder:
        search.try_extra_folders()
    if options.search_subfolders:
        search.try_names_alone()
    if not options.images_folder:
        search.try_original_paths()
    locations = search.locations()
    assign_splits(listing, [location.path for location in locations])
    return locations


class _Candidate(NamedTuple):
    """A path at which a photo may be."""

    path: str
    usual_folder_index: int = 0  # among the photo's usual folders, if it is in one


class _PhotoSearch:
    """The state of a search. Photos go by their index in the listing, and paths are text."""

    def __init__(self, listing: LabelListing, options: PhotoSearchOptions) -> None:
        self._listing = listing
        self._photos = listing.photos
        self._options = options
        self._lookup = FileLookup()
        self._relative_names = _relative_names(listing.photos)
        absolute_paths = cache(_absolute_paths)  # most photos have the same folders
        self._usual_folders = [
            absolute_paths(_usual_folders(photo, options)) for photo in listing.photos
        ]
        self._file_of: dict[int, str] = {}
        self._ambiguous_matches: dict[int, list[str]] = {}
        self._finds_by_folder_index = Counter[int]()
        self._likeliest_folder_index = 0

    def try_usual_folders(self) -> None:
        """Look in each photo's usual folders, under ever looser readings of its name."""
        self._try_names(_name_if_renamed, is_certain=True)
        for index, file in self._file_of.items():
            photo = self._photos[index]
            detail = f"{photo.label_file} names {photo.name}, and goes with {file}"
            message = "of labels that named another photo than its own"
            self._listing.messages.add_note("file", message, detail)

        has_images_folder = bool(self._options.images_folder)

        def given_name(photo: ListedPhoto) -> list[str]:
            return [] if has_images_folder and is_external_path(photo.name) else [photo.name]

        self._try_names(given_name, is_certain=not has_images_folder)

        files_with_right_names = {self._photos[index].label_file for index in self._file_of}

        def shortened_names(photo: ListedPhoto) -> list[str]:
            if photo.label_file in files_with_right_names and not is_external_path(photo.name):
                return []
            return _shortened_names(photo.name)

        self._try_names(shortened_names)
        self._try_names(_name_of_label_file)
        self._try_names(_respelled_names)
        if self._finds_by_folder_index:
            self._likeliest_folder_index, _ = self._finds_by_folder_index.most_common(1)[0]

    def try_extra_folders(self) -> None:
        folders = _absolute_paths(self._options.extra_folders)

        def candidates(index: int) -> Iterator[_Candidate]:
            for folder in folders:
                yield _Candidate(posixpath.join(folder, self._relative_names[index]))

        self._try_candidates(candidates)

    def try_names_alone(self) -> None:
        """Look in every subfolder, for the names as they are and then for other spellings."""
        if not self._missing_indices():
            return
        files = _all_photo_files(self._listing.root, self._options)
        self._match_by_name(files, lambda name: [name])
        self._match_by_name(files, name_variants)

    def try_original_paths(self) -> None:
        """Look where each photo was on the machine that labelled it, which may be this one."""

        def candidates(index: int) -> list[_Candidate]:
            path = self._photos[index].original_path
            # Windows would sign in to any server that a stranger's file names, or wait for it.
            drive, _ = os.path.splitdrive(path)
            if drive.startswith("//") and Path(drive).drive != self._listing.root.drive:
                return []
            return [_Candidate(path)] if os.path.isabs(path) else []  # noqa: PTH117

        self._try_candidates(candidates)

    def locations(self) -> list[PhotoLocation]:
        """The result so far. A missing photo gets a path that no other photo has."""
        owners: dict[str, _PhotoKey | None] = dict.fromkeys(self._file_of.values())
        locations = []
        for index, relative_name in enumerate(self._relative_names):
            path = self._file_of.get(index) or self._reserve_expected_path(index, owners)
            locations.append(
                PhotoLocation(
                    path=Path(path),
                    is_found=index in self._file_of,
                    relative_name=relative_name,
                    ambiguous_matches=self._ambiguous_matches.get(index, ()),
                )
            )
        return locations

    def _missing_indices(self) -> list[int]:
        return [
            index
            for index in range(len(self._photos))
            if index not in self._file_of and index not in self._ambiguous_matches
        ]

    def _try_names(
        self, names_of: Callable[[ListedPhoto], Iterable[str]], is_certain: bool = False
    ) -> None:
        def candidates(index: int) -> Iterator[_Candidate]:
            for name in names_of(self._photos[index]):
                for folder_index, folder in enumerate(self._usual_folders[index]):
                    yield _Candidate(posixpath.join(folder, name), folder_index)

        self._try_candidates(candidates, is_certain)

    def _try_candidates(
        self, candidates_of: Callable[[int], Iterable[_Candidate]], is_certain: bool = False
    ) -> None:
        """Give each missing photo the first of its candidates that exists.

        Unless this way of looking `is_certain`, a file that several photos want goes to the one
        that tried it soonest, or in a tie to none.
        """
        taken = set() if is_certain else set(self._file_of.values())
        wanted: dict[int, _Candidate] = {}
        ranks_by_file: dict[str, dict[_PhotoKey, int]] = defaultdict(dict)
        for index in self._missing_indices():
            for rank, candidate in enumerate(candidates_of(index)):
                files = [file for file in self._lookup.matches(candidate.path) if file not in taken]
                if not files:
                    continue
                if len(files) > 1:
                    self._ambiguous_matches[index] = files
                else:
                    wanted[index] = candidate._replace(path=files[0])
                    ranks_by_file[files[0]][_photo_key(self._photos[index])] = rank
                break
        for index, (file, folder_index) in wanted.items():
            claims = ((-rank, key) for key, rank in ranks_by_file[file].items())
            if is_certain or unique_best(claims) == [_photo_key(self._photos[index])]:
                self._file_of[index] = file
                self._finds_by_folder_index[folder_index] += 1

    def _match_by_name(self, files: set[str], spellings_of: Callable[[str], list[str]]) -> None:
        spellings = {
            index: spellings_of(self._relative_names[index]) for index in self._missing_indices()
        }
        wanted = {name: name for names in spellings.values() for name in names}
        if not wanted:
            return
        file_by_name = match_names_to_paths(wanted, files - set(self._file_of.values()))
        for index, names in spellings.items():
            file = next(filter(None, map(file_by_name.get, names)), None)
            if file and _splits_agree(file, self._photos[index]):
                self._listing.messages.add_note("photo", "found in another folder, by name", file)
                self._file_of[index] = file

    def _reserve_expected_path(self, index: int, owners: dict[str, _PhotoKey | None]) -> str:
        """A free path for a missing photo, if possible where the others were found."""
        photo = self._photos[index]
        name = photo.name
        if name.endswith(ANY_SUFFIX) or name == strip_photo_suffix(name):
            name = f"{strip_photo_suffix(name)}.jpg"
        is_on_another_machine = is_external_path(name) and not name.startswith("../")
        endings = _shortened_names(name)[::-1] if is_on_another_machine else [name]

        usual_folders = self._usual_folders[index]
        likeliest_folder = usual_folders[min(self._likeliest_folder_index, len(usual_folders) - 1)]
        paths = [
            posixpath.normpath(f"{folder}/{ending}")
            for ending in endings
            for folder in (likeliest_folder, usual_folders[0])
        ]
        paths.append(f"{likeliest_folder}/absent-{index}/{posixpath.basename(name)}")
        key = _photo_key(photo)
        free_path = next(
            path for path in paths if not os.path.lexists(path) and owners.get(path, key) == key
        )
        owners[free_path] = key
        return free_path


def _photo_key(photo: ListedPhoto) -> _PhotoKey:
    return photo.dataset_folder, photo.name


def _absolute_paths(folders: Sequence[Path]) -> list[str]:
    return [folder.absolute().as_posix() for folder in folders]


def _usual_folders(photo: ListedPhoto, options: PhotoSearchOptions) -> tuple[Path, ...]:
    if options.images_folder:
        return options.images_folder / photo.dataset_folder, options.images_folder
    return tuple(photo.search_folders)


def _name_of_label_file(photo: ListedPhoto) -> list[str]:
    """The name that the photo has if it is named as its file of labels is."""
    return [photo.label_file.stem + ANY_SUFFIX] if photo.may_share_file_stem else []


def _name_if_renamed(photo: ListedPhoto) -> list[str]:
    """A file of labels that was copied, or renamed with its photo, still names the old one."""
    folded_stem = fold_name(photo.label_file.stem)
    for name in (photo.name, strip_photo_suffix(photo.name)):
        if fold_name(posixpath.basename(name)) == folded_stem:
            return []
    return _name_of_label_file(photo)


def _shortened_names(name: str) -> list[str]:
    """The name without more and more of its leading folders."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts)) if parts[start] != ".."]


def _respelled_names(photo: ListedPhoto) -> list[str]:
    names = name_variants(photo.name)
    if is_external_path(photo.name):
        return [shortened for name in names for shortened in _shortened_names(name)]
    return names


def _relative_names(photos: Sequence[ListedPhoto]) -> list[str]:
    """The names, each with as much of its dataset folder as tells the data set's parts apart."""
    if not photos:
        return []
    common_folder = posixpath.commonpath({photo.dataset_folder for photo in photos})
    common_depth = len(PurePosixPath(common_folder).parts)
    names = []
    for photo in photos:
        if is_external_path(photo.name):
            names.append(photo.name)
        else:
            folders = photo.dataset_folder.split("/")[common_depth:]
            names.append("/".join([*folders, photo.name]).lstrip("/"))
    return names


def _all_photo_files(root: Path, options: PhotoSearchOptions) -> set[str]:
    """The photos among which a name alone is looked for."""
    folder = (options.images_folder or root).absolute()
    files = {Path(os.path.normpath(folder / name)) for name in list_photo_names(folder)}
    if not options.images_folder:
        files.update(options.list_project_photos())
    return {file.as_posix() for file in files}


def _splits_agree(file: str, photo: ListedPhoto) -> bool:
    """Whether the file may be this photo. A data set's splits often number their photos alike."""
    photo_split = split_from_path(photo.dataset_folder) or split_from_path(photo.split)
    last_two_folders = "/".join(file.split("/")[-3:-1])
    file_split = split_from_path(last_two_folders)
    return not photo_split or not file_split or photo_split == file_split
