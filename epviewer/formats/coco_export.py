"""A COCO export: the file, the way to its photos, and their copies where others need those."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats.coco_writer import write_coco
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.photo_copies import is_seen_otherwise
from epviewer.formats.privacy import is_personal_folder, is_plain_folder, way_between
from epviewer.formats.veiled_paths import VEILED_IMAGES, veiled
from epviewer.formats.whole_folder import whole_folder
from epviewer.scene.labels import OWN, Kind, LabelledPhoto
from epviewer.scene.output_record import sha256_of
from epviewer.scene.overwriting import OutputGuard
from epviewer.scene.words import counted

COPIES_SUFFIX = "-images"  # of the folder beside the file
_STAND_INS = {Kind.ELLIPSE: "a polygon", Kind.POLYLINE: "a box", Kind.POINT: "a box"}


def copies_folder(file: Path) -> Path:
    return file.with_name(file.stem + COPIES_SUFFIX)


def export_coco(
    file: Path,
    out: Outgoing,
    image_ids: Sequence[int],
    orientations: Mapping[Path, int],
    guard: OutputGuard,
) -> None:
    """`out.final` is the folder for copies. All the photos go there, or none.

    `orientations` are EXIF's, as far as they are known without opening a photo.
    """
    reasons = _reasons_to_copy(out, orientations)
    info = {"epviewer": version("epviewer")}
    if reasons and out.with_photos:
        info["images"] = copies_folder(file).name
        # The file is the outer one, so that it appears last and never lacks its photos.
        with guard.writing(file) as draft, whole_folder(copies_folder(file), guard) as folder:
            write_coco(draft, out.labels, _copied(replace(out, draft=folder)), info, image_ids)
        words = f"copied to {copies_folder(file)}, from which file_name counts, because "
        out.remarks.note("photo", words + " and ".join(reasons), count=len(out.copies))
    else:
        info |= _way_to_photos(file, out)
        with guard.writing(file) as draft:
            write_coco(draft, out.labels, out.photos, info, image_ids)
        if reasons:
            words = f"not copied, as you asked, although {' and '.join(reasons)}"
            out.remarks.note("photo", words, count=len(out.photos))

    kinds = Counter(shape.kind for photo in out.photos for shape in photo.shapes)
    for kind, by in _STAND_INS.items():
        out.remarks.note(kind, f"written as {by}", count=kinds[kind])


def _reasons_to_copy(out: Outgoing, orientations: Mapping[Path, int]) -> list[str]:
    """Why other tools cannot use the photos where they are."""
    reasons = []
    if not out.root:
        reasons.append("they lie far apart, so that no one folder leads to them all")
    if turned := sum(is_seen_otherwise(p.path, orientations.get(p.path)) for p in out.photos):
        those = counted(turned, "photo that is", "photos that are")
        reasons.append(f"torchvision would misread {those} turned by EXIF, or HEIC")
    return reasons


def _copied(out: Outgoing) -> list[LabelledPhoto]:
    """Copies the photos, and returns them under the names of their copies."""
    photos = []
    for photo, name in out.placed(""):
        own = dict(photo.own)
        if photo.path in out.copies:
            own["copy_hash"] = sha256_of(out.draft / out.copies[photo.path])
        attributes = {**photo.attributes, "file_name": str(name), OWN: own}
        photos.append(replace(photo, attributes=attributes))
    return photos


def _way_to_photos(file: Path, out: Outgoing) -> dict[str, str]:
    """Fields for `info`. The way is veiled if it would name a folder above the photos."""
    way = out.root and way_between(file.parent.resolve(), out.root)
    if not (out.root and way):
        return {}
    names = [part for part in way.parts if part != os.pardir]
    holds_photos = any("/" not in photo.attributes["file_name"] for photo in out.photos)
    if holds_photos and not is_personal_folder(out.root):
        names = names[:-1]
    if all(map(is_plain_folder, names)):
        return {"images": way.as_posix()}
    words = f"named from {out.root}, a path that the file does not tell; other tools need it"
    out.remarks.note("photo", words, count=len(out.photos))
    return {VEILED_IMAGES: veiled(way)}
