"""The slow half of an import, which changes no project: reading the labels and their photos."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from epviewer.formats.archives import is_archive
from epviewer.formats.finding import Places, Whereabouts, find_photos
from epviewer.formats.listing import Listed, Listing
from epviewer.formats.locating import labelled
from epviewer.formats.recognising import read_labels
from epviewer.formats.results import Keys
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError
from epviewer.scene.folders import photos_in
from epviewer.scene.labels import LabelledPhoto, own_of
from epviewer.scene.photo import size_mismatch
from epviewer.scene.progress import Report, silent
from epviewer.scene.records import PhotoEntry, Source
from epviewer.scene.reframing import reframing
from epviewer.scene.words import listed as in_words
from epviewer.store.photo_files import describe, photos_under
from epviewer.store.project import IN_FOLDER, Project
from epviewer.workspace.material import labelled_photos
from epviewer.workspace.requests import Import
from epviewer.workspace.staging import Staging

T = TypeVar("T")

_UNDECODED = re.compile("[\udc80-\udcff]")  # how Python holds a name's stray bytes


class OtherSize(UserError):
    """Labels were made on a photo of another size."""

    def __init__(self, file: Path, actual: PhotoEntry, labelled: Frame) -> None:
        self.is_resized = bool(reframing(labelled, None, actual.frame, actual.orientation, True))
        advice = "it has other proportions, so it may have been cropped or padded"
        if self.is_resized:
            advice = "if it was only resized, add --rescale"
        mismatch = size_mismatch(file, actual.frame, labelled)
        super().__init__(f"{mismatch}; its labels were set aside: {advice}")


@dataclass(frozen=True)
class Arrival:
    """One photo's labels, with what was found of the photo."""

    listed: Listed
    where: Whereabouts
    given: LabelledPhoto  # as the file has it
    photo: LabelledPhoto  # in the frame of `entry`
    entry: PhotoEntry  # what the photo's own file says; with no hash if there is none


@dataclass
class Incoming:
    request: Import
    listing: Listing
    staging: Staging
    arrivals: list[Arrival] = field(default_factory=list)
    resized: int = 0  # photos that were set aside, and that `rescale` would take


def read_incoming(request: Import, scratch: Path, report: Report) -> Incoming:
    """`scratch` is an empty folder, which must stay until the import has been written."""
    if request.images and not request.images.is_dir():
        raise UserError(f"{request.images}: no such folder")
    staging = Staging(request, scratch, partial(_own_photos, request))
    keys = Keys(
        given=request.ids,
        imported=partial(_ask, request, _imported_files, list[Path]()),
        exported=partial(_ask, request, _exported_ids, None),
    )
    with staging.naming_the_source():
        listing = read_labels(staging.unpacked_source(report), request.form, keys, report)

    report("Finding the photos", 0, 0)
    folder = request.project.resolve().parent
    also = [folder, *(folder / name for name in request.opened)]
    if is_archive(request.source):
        also.append(request.source.absolute().parent)
    known = partial(_ask, request, partial(_unlabelled_photos, request.opened), list[Path]())
    found = find_photos(listing, Places(request.images, also, known))

    incoming = Incoming(request, listing, staging)
    for number, (listed, where) in enumerate(zip(listing.photos, found, strict=True)):
        report("Reading the photos", number, len(found))
        try:
            incoming.arrivals.append(_arrival(incoming, listed, where))
        except UserError as error:
            listing.remarks.problems.append(str(error))
            incoming.resized += isinstance(error, OtherSize) and error.is_resized
    return incoming


def _ask(request: Import, question: Callable[[Project], T], otherwise: T) -> T:
    """What the project says, if there is one yet."""
    if not request.project.exists():
        return otherwise
    with Project.open(request.project) as project:
        return question(project)


def _imported_files(project: Project) -> list[Path]:
    files = {own_of(entry.attributes).get("ids") for entry in project.records(PhotoEntry)}
    return sorted(project.file_of(file) for file in files if file)


def _exported_ids(project: Project) -> dict[str, object] | None:
    found = labelled_photos(project, silent)
    return {
        "images": [{"id": n, "file_name": p.path.name} for n, p in enumerate(found.photos, 1)],
        "categories": [{"id": n, "name": c.name} for n, c in enumerate(found.labels, 1)],
    }


def _photo_names(opened: Sequence[str], project: Project) -> set[str]:
    return photos_under(project, {*opened, *(source.path for source in project.records(Source))})


def _unlabelled_photos(opened: Sequence[str], project: Project) -> list[Path]:
    labelled_ones = {name for name, one in project.summaries().items() if one.counts or one.done}
    return [project.file_of(name) for name in _photo_names(opened, project) - labelled_ones]


def _own_photos(request: Import) -> set[Path]:
    def listed_by(project: Project) -> set[Path]:
        names = _photo_names(request.opened, project) | project.summaries().keys()
        return {project.file_of(name) for name in names}

    photos = _ask(request, listed_by, set[Path]())
    if request.project.name == IN_FOLDER:
        photos.update(photos_in(request.project.resolve().parent))
    return photos


def _arrival(incoming: Incoming, listed: Listed, where: Whereabouts) -> Arrival:
    remarks = incoming.listing.remarks
    if any(_UNDECODED.search(name) for name in (where.path.name, listed.file.name, listed.within)):
        raise UserError(f"{listed.file}: its name or its photo's is not UTF-8; rename it")
    where, seen = _photo_for(incoming.staging, listed, where)
    if where.rivals:
        either = in_words([Path(rival).name for rival in where.rivals], "or")
        raise UserError(f"{listed.file}: its photo could be {either}; rename one, and import again")
    given = labelled(incoming.listing, listed, where)
    if not isinstance(seen, PhotoEntry):
        if seen:
            remarks.problems.append(f"{seen}; its labels are kept")
        unseen = PhotoEntry("", given.frame.width, given.frame.height)
        return Arrival(listed, where, given, given, unseen)

    unsized = given.own.get("unsized")
    change = reframing(given.frame, unsized, seen.frame, seen.orientation, incoming.request.rescale)
    if not change:
        raise OtherSize(where.path, seen, given.frame)
    return Arrival(listed, where, given, change.noted(given, remarks), seen)


def _photo_for(
    staging: Staging, listed: Listed, where: Whereabouts
) -> tuple[Whereabouts, PhotoEntry | UserError | None]:
    """Where the photo is, or will be once it is unpacked, and what its file says."""
    seen: PhotoEntry | UserError | None
    try:
        seen = describe(where.path, "") if where.found else None
    except UserError as error:
        seen = error
    fits = isinstance(seen, PhotoEntry) and listed.frame in (None, seen.frame)
    if listed.embedded and not fits:
        file, wanted = staging.embedded_photo(listed, listed.embedded())
        seen = describe(file, "")
        return Whereabouts(staging.place_for(file, seen, wanted), found=True), seen
    if staging.is_packed(where.path):
        place = staging.place_beside_project(where.path)
        if isinstance(seen, PhotoEntry):
            place = staging.place_for(where.path, seen, place)
        where = replace(where, path=place)
    return where, seen
