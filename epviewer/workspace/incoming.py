"""The slow half of an import, which changes no project: reading the labels and their photos."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from epviewer.formats.finding import Places, Whereabouts, find_photos
from epviewer.formats.listing import Listed, Listing
from epviewer.formats.locating import labelled
from epviewer.formats.outgoing import safe_name
from epviewer.formats.recognising import read_labels
from epviewer.formats.results import Keys
from epviewer.scene.errors import UserError
from epviewer.scene.files import replacing
from epviewer.scene.labels import LabelledPhoto, own_of
from epviewer.scene.names import stem_of
from epviewer.scene.photo import opened_image, size_mismatch
from epviewer.scene.progress import Report, silent
from epviewer.scene.records import PhotoEntry, Source
from epviewer.scene.reframing import reframing
from epviewer.scene.words import listed as in_words
from epviewer.store.photo_files import describe, photos_under
from epviewer.store.project import Project
from epviewer.workspace.material import labelled_photos
from epviewer.workspace.requests import Import

T = TypeVar("T")

_UNDECODED = re.compile("[\udc80-\udcff]")  # how Python holds a name's stray bytes


@dataclass(frozen=True)
class Arrival:
    listed: Listed
    where: Whereabouts
    given: LabelledPhoto  # as the file has it
    photo: LabelledPhoto  # in the frame of `entry`
    entry: PhotoEntry  # what the photo's own file says; with no hash if there is none


@dataclass
class Incoming:
    request: Import
    listing: Listing
    arrivals: list[Arrival] = field(default_factory=list)


def read_incoming(request: Import, report: Report) -> Incoming:
    if request.images and not request.images.is_dir():
        raise UserError(f"{request.images}: no such folder")

    def asking(question: Callable[[Project], T], otherwise: T) -> Callable[[], T]:
        def answer() -> T:
            if not request.project.exists():
                return otherwise
            with Project.open(request.project) as project:
                return question(project)

        return answer

    keys = Keys(request.ids, asking(_imported_files, []), asking(_exported_ids, None))
    listing = read_labels(request.source, request.form, keys, report)
    report("Finding the photos", 0, 0)
    folder = request.project.resolve().parent
    opened = [folder / name for name in request.opened]
    known = asking(partial(_photos_of, request.opened), list[Path]())
    found = find_photos(listing, Places(request.images, [folder, *opened], known))

    incoming = Incoming(request, listing)
    for number, (listed, where) in enumerate(zip(listing.photos, found, strict=True)):
        report("Reading the photos", number, len(found))
        try:
            incoming.arrivals.append(_arrival(incoming, listed, where))
        except UserError as error:
            listing.remarks.problems.append(str(error))
    return incoming


def _imported_files(project: Project) -> list[Path]:
    files = {own_of(entry.attributes).get("ids") for entry in project.records(PhotoEntry)}
    return sorted(project.file_of(file) for file in files if file)


def _exported_ids(project: Project) -> dict[str, object] | None:
    found = labelled_photos(project, silent)
    return {
        "images": [{"id": n, "file_name": p.path.name} for n, p in enumerate(found.photos, 1)],
        "categories": [{"id": n, "name": c.name} for n, c in enumerate(found.labels, 1)],
    }


def _photos_of(opened: Sequence[str], project: Project) -> list[Path]:
    names = photos_under(project, {*opened, *(source.path for source in project.records(Source))})
    labelled_ones = {name for name, one in project.summaries().items() if one.counts or one.done}
    return list(map(project.file_of, names - labelled_ones))


def _arrival(incoming: Incoming, listed: Listed, where: Whereabouts) -> Arrival:
    remarks = incoming.listing.remarks
    if any(
        _UNDECODED.search(str(path)) for path in (where.path.name, listed.file.name, listed.within)
    ):
        raise UserError(f"{listed.file}: its name or its photo's is not UTF-8; rename it")
    seen: PhotoEntry | UserError | None
    try:
        seen = describe(where.path, "") if where.found else None
    except UserError as error:
        seen = error
    fits = isinstance(seen, PhotoEntry) and listed.frame in (None, seen.frame)
    if listed.embedded and not fits:
        where = Whereabouts(_unpacked(listed, listed.embedded(), incoming.request.project), True)
        seen = describe(where.path, "")
        remarks.note("photo", "taken out of the file of labels", str(where.path))
    if where.rivals:
        either = in_words([Path(rival).name for rival in where.rivals], "or")
        raise UserError(f"{listed.file}: its photo could be {either}; rename one, and import again")
    given = labelled(incoming.listing, listed, where)
    if not isinstance(seen, PhotoEntry):
        if seen:
            remarks.problems.append(f"{seen}; its labels are kept")
        return Arrival(
            listed, where, given, given, PhotoEntry("", given.frame.width, given.frame.height)
        )

    change = reframing(given.frame, given.own.get("unsized"), seen.frame, seen.orientation)
    if not change:
        mismatch = size_mismatch(where.path, seen.frame, given.frame)
        raise UserError(f"{mismatch}; its labels were set aside")
    return Arrival(listed, where, given, change.noted(given, remarks), seen)


def _unpacked(listed: Listed, content: bytes, project: Path) -> Path:
    """In a folder beside the project, and apart from any other photo of that name."""
    with opened_image(listed.file, content) as image:
        suffix = {"JPEG": "jpg", "MPO": "jpg"}.get(str(image.format), str(image.format).lower())
    name = safe_name(f"{stem_of(listed.name.rpartition('/')[2])}.{suffix}")
    folder = project.resolve().with_name(f"{project.stem}-photos") / listed.within
    for path in (folder / name, folder / hashlib.sha256(content).hexdigest()[:12] / name):
        if not os.path.lexists(path):
            with replacing(path) as draft:
                draft.write_bytes(content)
        if path.is_file() and path.read_bytes() == content:
            return path
    raise UserError(f"{path}: another file has the name for the photo inside {listed.file}")
