"""The slow half of an import, which changes no project: reading the labels and their photos."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from epviewer.formats.labels.coco.coco_detections import CocoIdFiles
from epviewer.formats.labels.readers import read_labels
from epviewer.formats.labels.reading.archives import is_archive
from epviewer.formats.labels.reading.conversion import to_labelled_photo
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.formats.labels.reading.photo_search import (
    PhotoLocation,
    PhotoSearchOptions,
    find_photos,
)
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import size_mismatch_message
from epviewer.photos.listing import list_photos
from epviewer.records.labels import LabelledPhoto, get_extension
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.records.reframing import find_reframing
from epviewer.services.datasets import read_project_labels
from epviewer.services.importing.unpacking import PhotoUnpacker
from epviewer.services.requests import ImportRequest
from epviewer.store.photo_files import list_source_photos, read_photo_entry
from epviewer.store.project import DEFAULT_PROJECT_NAME, Project
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback, ignore_progress
from epviewer.util.text import format_list as in_words

T = TypeVar("T")

_UNDECODED = re.compile("[\udc80-\udcff]")  # how Python holds a name's stray bytes


class SizeMismatchError(UserError):
    """Labels were made on a photo of another size."""

    def __init__(self, file: Path, actual: PhotoEntry, labelled: Frame) -> None:
        self.is_resized = bool(
            find_reframing(labelled, None, actual.frame, actual.orientation, True)
        )
        advice = "it has other proportions, so it may have been cropped or padded"
        if self.is_resized:
            advice = "if it was only resized, add --rescale"
        mismatch = size_mismatch_message(file, actual.frame, labelled)
        super().__init__(f"{mismatch}; its labels were set aside: {advice}")


@dataclass(frozen=True)
class IncomingPhoto:
    """One photo's labels, with what was found of the photo."""

    parsed: ListedPhoto
    location: PhotoLocation
    as_read: LabelledPhoto  # as the file has it
    photo: LabelledPhoto  # in the frame of `entry`
    entry: PhotoEntry  # what the photo's own file says; with no hash if there is none


@dataclass
class IncomingLabels:
    request: ImportRequest
    listing: LabelListing
    unpacker: PhotoUnpacker
    photos: list[IncomingPhoto] = field(default_factory=list)
    resized_count: int = 0  # photos that were set aside, and that `rescale` would take


def read_import(request: ImportRequest, scratch: Path, report: ProgressCallback) -> IncomingLabels:
    """`scratch` is an empty folder, which must stay until the import has been written."""
    if request.images and not request.images.is_dir():
        raise UserError(f"{request.images}: no such folder")
    staging = PhotoUnpacker(request, scratch, partial(_own_photos, request))
    keys = CocoIdFiles(
        chosen_file=request.ids_file,
        list_imported_files=partial(_ask, request, _imported_files, list[Path]()),
        build_project_ids=partial(_ask, request, _exported_ids, None),
    )
    with staging.rewrite_error_paths():
        listing = read_labels(staging.unpack_source(report), request.format, keys, report)

    report("Finding the photos", 0, 0)
    folder = request.project.resolve().parent
    also = [folder, *(folder / name for name in request.opened_sources)]
    if is_archive(request.source):
        also.append(request.source.absolute().parent)
    known = partial(
        _ask, request, partial(_unlabelled_photos, request.opened_sources), list[Path]()
    )
    found = find_photos(listing, PhotoSearchOptions(request.images, also, known))

    incoming = IncomingLabels(request, listing, staging)
    for number, (listed, where) in enumerate(zip(listing.photos, found, strict=True)):
        report("Reading the photos", number, len(found))
        try:
            incoming.photos.append(_arrival(incoming, listed, where))
        except UserError as error:
            listing.messages.problems.append(str(error))
            incoming.resized_count += isinstance(error, SizeMismatchError) and error.is_resized
    return incoming


def _ask(request: ImportRequest, question: Callable[[Project], T], otherwise: T) -> T:
    """What the project says, if there is one yet."""
    if not request.project.exists():
        return otherwise
    with Project.open(request.project) as project:
        return question(project)


def _imported_files(project: Project) -> list[Path]:
    files = {get_extension(entry.attributes).get("ids") for entry in project.records(PhotoEntry)}
    return sorted(project.absolute_path(file) for file in files if file)


def _exported_ids(project: Project) -> dict[str, object] | None:
    found = read_project_labels(project, ignore_progress)
    return {
        "images": [{"id": n, "file_name": p.path.name} for n, p in enumerate(found.photos, 1)],
        "categories": [{"id": n, "name": c.name} for n, c in enumerate(found.labels, 1)],
    }


def _photo_names(opened: Sequence[str], project: Project) -> set[str]:
    return list_source_photos(
        project, {*opened, *(source.path for source in project.records(PhotoSource))}
    )


def _unlabelled_photos(opened: Sequence[str], project: Project) -> list[Path]:
    labelled_ones = {
        name for name, one in project.photo_summaries().items() if one.shape_counts or one.done
    }
    return [project.absolute_path(name) for name in _photo_names(opened, project) - labelled_ones]


def _own_photos(request: ImportRequest) -> set[Path]:
    def listed_by(project: Project) -> set[Path]:
        names = _photo_names(request.opened_sources, project) | project.photo_summaries().keys()
        return {project.absolute_path(name) for name in names}

    photos = _ask(request, listed_by, set[Path]())
    if request.project.name == DEFAULT_PROJECT_NAME:
        photos.update(list_photos(request.project.resolve().parent))
    return photos


def _arrival(incoming: IncomingLabels, listed: ListedPhoto, where: PhotoLocation) -> IncomingPhoto:
    remarks = incoming.listing.messages
    if any(
        _UNDECODED.search(name)
        for name in (where.path.name, listed.label_file.name, listed.dataset_folder)
    ):
        raise UserError(f"{listed.label_file}: its name or its photo's is not UTF-8; rename it")
    where, seen = _photo_for(incoming.unpacker, listed, where)
    if where.ambiguous_matches:
        either = in_words([Path(rival).name for rival in where.ambiguous_matches], "or")
        raise UserError(
            f"{listed.label_file}: its photo could be {either}; rename one, and import again"
        )
    given = to_labelled_photo(incoming.listing, listed, where)
    if not isinstance(seen, PhotoEntry):
        if seen:
            remarks.problems.append(f"{seen}; its labels are kept")
        unseen = PhotoEntry("", given.frame.width, given.frame.height)
        return IncomingPhoto(listed, where, given, given, unseen)

    unsized = given.extension.get("unsized")
    change = find_reframing(
        given.frame, unsized, seen.frame, seen.orientation, incoming.request.rescale
    )
    if not change:
        raise SizeMismatchError(where.path, seen, given.frame)
    return IncomingPhoto(listed, where, given, change.apply_and_note(given, remarks), seen)


def _photo_for(
    staging: PhotoUnpacker, listed: ListedPhoto, where: PhotoLocation
) -> tuple[PhotoLocation, PhotoEntry | UserError | None]:
    """Where the photo is, or will be once it is unpacked, and what its file says."""
    seen: PhotoEntry | UserError | None
    try:
        seen = read_photo_entry(where.path, "") if where.is_found else None
    except UserError as error:
        seen = error
    fits = isinstance(seen, PhotoEntry) and listed.frame in (None, seen.frame)
    if listed.read_embedded_image and not fits:
        file, wanted = staging.extract_embedded_photo(listed, listed.read_embedded_image())
        seen = read_photo_entry(file, "")
        return PhotoLocation(staging.reserve_destination(file, seen, wanted), is_found=True), seen
    if staging.is_in_archive(where.path):
        place = staging.default_destination(where.path)
        if isinstance(seen, PhotoEntry):
            place = staging.reserve_destination(where.path, seen, place)
        where = replace(where, path=place)
    return where, seen
