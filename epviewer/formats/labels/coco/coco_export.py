"""A COCO export: the file, the way to its photos, and their copies where others need those."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats.common.hashed_paths import HASHED_IMAGES_FIELD, hash_path
from epviewer.formats.common.privacy import (
    is_generic_folder_name,
    is_home_or_above,
    relative_path_between,
)
from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.formats.labels.writing.atomic_folder import write_folder_atomically
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.photo_copies import is_misread_by_pillow
from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.manifest import file_sha256
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, ShapeKind
from epviewer.util.text import format_count

COPIES_SUFFIX = "-images"  # of the folder beside the file
_STAND_INS = {ShapeKind.ELLIPSE: "a polygon", ShapeKind.POLYLINE: "a box", ShapeKind.POINT: "a box"}


def copies_folder(file: Path) -> Path:
    return file.with_name(file.stem + COPIES_SUFFIX)


def write_file(context: ExportContext, file: Path, guard: OutputGuard) -> None:
    export_coco(file, context, context.image_ids, context.orientations, guard)


def export_coco(
    file: Path,
    out: ExportContext,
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
        with (
            guard.writing(file) as draft,
            write_folder_atomically(copies_folder(file), guard) as folder,
        ):
            write_coco(
                draft, out.labels, _copied(replace(out, temporary_folder=folder)), info, image_ids
            )
        words = f"copied to {copies_folder(file)}, from which file_name counts, because "
        out.messages.add_note("photo", words + " and ".join(reasons), count=len(out.copies))
    else:
        info |= _way_to_photos(file, out)
        with guard.writing(file) as draft:
            write_coco(draft, out.labels, out.photos, info, image_ids)
        if reasons:
            words = f"not copied, as you asked, although {' and '.join(reasons)}"
            out.messages.add_note("photo", words, count=len(out.photos))

    kinds = Counter(shape.kind for photo in out.photos for shape in photo.shapes)
    for kind, by in _STAND_INS.items():
        out.messages.add_note(kind, f"written as {by}", count=kinds[kind])


def _reasons_to_copy(out: ExportContext, orientations: Mapping[Path, int]) -> list[str]:
    """Why other tools cannot use the photos where they are."""
    reasons = []
    if not out.photo_root:
        reasons.append("they lie far apart, so that no one folder leads to them all")
    if turned := sum(is_misread_by_pillow(p.path, orientations.get(p.path)) for p in out.photos):
        those = format_count(turned, "photo that is", "photos that are")
        reasons.append(f"torchvision would misread {those} turned by EXIF, or HEIC")
    return reasons


def _copied(out: ExportContext) -> list[LabelledPhoto]:
    """Copies the photos, and returns them under the names of their copies."""
    photos = []
    for photo, name in out.place_photos(""):
        own = dict(photo.extension)
        if photo.path in out.copies:
            own["copy_hash"] = file_sha256(out.temporary_folder / out.copies[photo.path])
        attributes = {**photo.attributes, "file_name": str(name), EXTENSION_KEY: own}
        photos.append(replace(photo, attributes=attributes))
    return photos


def _way_to_photos(file: Path, out: ExportContext) -> dict[str, str]:
    """Fields for `info`. The way is veiled if it would name a folder above the photos."""
    way = out.photo_root and relative_path_between(file.parent.resolve(), out.photo_root)
    if not (out.photo_root and way):
        return {}
    names = [part for part in way.parts if part != os.pardir]
    holds_photos = any("/" not in photo.attributes["file_name"] for photo in out.photos)
    if holds_photos and not is_home_or_above(out.photo_root):
        names = names[:-1]
    if all(map(is_generic_folder_name, names)):
        return {"images": way.as_posix()}
    words = f"named from {out.photo_root}, a path that the file does not tell; other tools need it"
    out.messages.add_note("photo", words, count=len(out.photos))
    return {HASHED_IMAGES_FIELD: hash_path(way)}
