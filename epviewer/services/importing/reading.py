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
from epviewer.records.labels import LabelledPhoto, Shape, get_extension
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.records.reframing import find_reframing
from epviewer.records.source_orientation import OrientedPhoto, settle_orientations
from epviewer.services.datasets import read_project_labels
from epviewer.services.importing.unpacking import PhotoUnpacker
from epviewer.services.requests import ImportRequest
from epviewer.store.photo_files import list_source_photos, read_photo_entry
from epviewer.store.project import DEFAULT_PROJECT_NAME, Project
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback, ignore_progress
from epviewer.util.text import format_list

T = TypeVar("T")

_UNDECODED = re.compile("[\udc80-\udcff]")  # how Python holds a name's stray bytes


class SizeMismatchError(UserError):
    """Labels were made on a photo of another size."""

    def __init__(self, file: Path, actual: PhotoEntry, labelled: Frame) -> None:
        reframing = find_reframing(labelled, None, actual.frame, actual.orientation, rescale=True)
        self.is_resized = bool(reframing)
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
    """A source that has been read, and is ready to be previewed or written."""

    request: ImportRequest
    listing: LabelListing
    unpacker: PhotoUnpacker
    photos: list[IncomingPhoto] = field(default_factory=list)
    resized_count: int = 0  # photos that were set aside, and that `rescale` would take


def read_import(
    request: ImportRequest, scratch: Path, on_progress: ProgressCallback
) -> IncomingLabels:
    """Read a source's labels, and find and hash their photos.

    `scratch` is an empty folder, which must stay until the import has been written.
    """
    if request.images and not request.images.is_dir():
        raise UserError(f"{request.images}: no such folder")
    unpacker = PhotoUnpacker(request, scratch, partial(_project_photos, request))
    id_files = CocoIdFiles(
        chosen_file=request.ids_file,
        list_imported_files=lambda: _query_project(request, _imported_files, default=[]),
        build_project_ids=lambda: _query_project(request, _exported_ids, default=None),
    )
    with unpacker.rewrite_error_paths():
        listing = read_labels(
            unpacker.unpack_source(on_progress), request.format, id_files, on_progress
        )
    _leave_out_faint_drafts(listing, request.threshold)

    on_progress("Finding the photos", 0, 0)
    locations = find_photos(listing, _search_options(request))

    incoming = IncomingLabels(request, listing, unpacker)
    for index, (listed_photo, location) in enumerate(zip(listing.photos, locations, strict=True)):
        on_progress("Reading the photos", index, len(locations))
        try:
            incoming.photos.append(_read_photo(incoming, listed_photo, location))
        except UserError as error:
            listing.messages.problems.append(str(error))
            if isinstance(error, SizeMismatchError) and error.is_resized:
                incoming.resized_count += 1
    _settle_orientations(incoming)
    return incoming


def _settle_orientations(incoming: IncomingLabels) -> None:
    oriented = [
        OrientedPhoto(as_read=one.as_read, reframed=one.photo, orientation=one.entry.orientation)
        for one in incoming.photos
    ]
    settled = settle_orientations(oriented, incoming.listing.messages)
    incoming.photos = [
        replace(one, photo=photo) for one, photo in zip(incoming.photos, settled, strict=True)
    ]


def _leave_out_faint_drafts(listing: LabelListing, chosen_threshold: float | None) -> None:
    """A detector lists several faint guesses for each object, which would bury the good ones."""
    for photo in listing.photos:
        threshold = photo.usual_threshold if chosen_threshold is None else chosen_threshold
        if threshold is None:
            continue
        kept = [shape for shape in photo.shapes if not _is_faint_draft(shape, threshold)]
        note = f"with a score under {threshold:g} left out; import --threshold sets that limit"
        listing.messages.add_note("detection", note, count=len(photo.shapes) - len(kept))
        photo.shapes = kept


def _is_faint_draft(shape: Shape, threshold: float) -> bool:
    score = shape.attributes.get("score")
    return shape.draft and isinstance(score, int | float) and score < threshold


def _search_options(request: ImportRequest) -> PhotoSearchOptions:
    """Where else to look for a photo that is not beside its labels."""
    project_folder = request.project.resolve().parent
    other_folders = [project_folder, *(project_folder / name for name in request.opened_sources)]
    if is_archive(request.source):
        other_folders.append(request.source.absolute().parent)

    def list_unlabelled_photos() -> list[Path]:
        return _query_project(request, partial(_unlabelled_photos, request.opened_sources), [])

    return PhotoSearchOptions(request.images, other_folders, list_unlabelled_photos)


def _query_project(request: ImportRequest, query: Callable[[Project], T], default: T) -> T:
    """What the project says, if there is one yet."""
    if not request.project.exists():
        return default
    with Project.open(request.project) as project:
        return query(project)


def _imported_files(project: Project) -> list[Path]:
    """The COCO files that the project's photos were imported from."""
    files = {get_extension(entry.attributes).get("ids") for entry in project.records(PhotoEntry)}
    return sorted(project.absolute_path(file) for file in files if file)


def _exported_ids(project: Project) -> dict[str, object] | None:
    """The ids that a COCO export of the project would have."""
    exported = read_project_labels(project, ignore_progress)
    return {
        "images": [
            {"id": image_id, "file_name": photo.path.name}
            for image_id, photo in enumerate(exported.photos, 1)
        ],
        "categories": [
            {"id": category_id, "name": label.name}
            for category_id, label in enumerate(exported.labels, 1)
        ],
    }


def _photo_names(opened_sources: Sequence[str], project: Project) -> set[str]:
    stored_sources = [source.path for source in project.records(PhotoSource)]
    return list_source_photos(project, {*opened_sources, *stored_sources})


def _unlabelled_photos(opened_sources: Sequence[str], project: Project) -> list[Path]:
    labelled = {
        name
        for name, summary in project.photo_summaries().items()
        if summary.shape_counts or summary.done
    }
    return [
        project.absolute_path(name) for name in _photo_names(opened_sources, project) - labelled
    ]


def _project_photos(request: ImportRequest) -> set[Path]:
    def listed_by(project: Project) -> set[Path]:
        names = _photo_names(request.opened_sources, project) | project.photo_summaries().keys()
        return {project.absolute_path(name) for name in names}

    photos = _query_project(request, listed_by, set[Path]())
    if request.project.name == DEFAULT_PROJECT_NAME:
        photos.update(list_photos(request.project.resolve().parent))
    return photos


def _read_photo(
    incoming: IncomingLabels, listed_photo: ListedPhoto, location: PhotoLocation
) -> IncomingPhoto:
    messages = incoming.listing.messages
    names = location.path.name, listed_photo.label_file.name, listed_photo.dataset_folder
    if any(_UNDECODED.search(name) for name in names):
        raise UserError(
            f"{listed_photo.label_file}: its name or its photo's is not UTF-8; rename it"
        )
    location, file_entry = _locate_photo(incoming.unpacker, listed_photo, location)
    if location.ambiguous_matches:
        either = format_list([Path(match).name for match in location.ambiguous_matches], "or")
        raise UserError(
            f"{listed_photo.label_file}: its photo could be {either}; rename one, and import again"
        )
    as_read = to_labelled_photo(incoming.listing, listed_photo, location)
    if not isinstance(file_entry, PhotoEntry):
        if file_entry:
            messages.problems.append(f"{file_entry}; its labels are kept")
        unseen = PhotoEntry("", as_read.frame.width, as_read.frame.height)
        return IncomingPhoto(listed_photo, location, as_read=as_read, photo=as_read, entry=unseen)

    unsized = as_read.extension.get("unsized")
    reframing = find_reframing(
        as_read.frame, unsized, file_entry.frame, file_entry.orientation, incoming.request.rescale
    )
    if not reframing:
        raise SizeMismatchError(location.path, file_entry, as_read.frame)
    photo = reframing.apply_and_note(as_read, messages)
    return IncomingPhoto(listed_photo, location, as_read=as_read, photo=photo, entry=file_entry)


def _locate_photo(
    unpacker: PhotoUnpacker, listed_photo: ListedPhoto, location: PhotoLocation
) -> tuple[PhotoLocation, PhotoEntry | UserError | None]:
    """Where the photo is, or will be once it is unpacked, and what its file says."""
    file_entry: PhotoEntry | UserError | None
    try:
        file_entry = read_photo_entry(location.path, "") if location.is_found else None
    except UserError as error:
        file_entry = error
    fits = isinstance(file_entry, PhotoEntry) and listed_photo.frame in (None, file_entry.frame)
    if listed_photo.read_embedded_image and not fits:
        file, wanted = unpacker.extract_embedded_photo(
            listed_photo, listed_photo.read_embedded_image()
        )
        file_entry = read_photo_entry(file, "")
        destination = unpacker.reserve_destination(file, file_entry, wanted)
        return PhotoLocation(destination, is_found=True), file_entry
    if unpacker.is_in_archive(location.path):
        destination = unpacker.default_destination(location.path)
        if isinstance(file_entry, PhotoEntry):
            destination = unpacker.reserve_destination(location.path, file_entry, destination)
        location = replace(location, path=destination)
    return location, file_entry
