"""A COCO export: the file, the path to its photos, and their copies where others need those."""

import os
from collections import Counter
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats.common.hashed_paths import HASHED_IMAGES_FIELD, hash_path
from epviewer.formats.common.privacy import is_generic_folder_name, is_home_or_above
from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.formats.labels.writing.atomic_folder import write_folder_atomically
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.photo_copies import is_misread_by_pillow
from epviewer.outputs.guard import OutputGuard
from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, ShapeKind
from epviewer.util.files import file_sha256, relative_path_between
from epviewer.util.text import format_count

COPIES_SUFFIX = "-images"  # of the folder beside the file
_SUBSTITUTES = {
    ShapeKind.ELLIPSE: "a polygon",
    ShapeKind.POLYLINE: "a box",
    ShapeKind.POINT: "a box",
}


def copies_folder(file: Path) -> Path:
    """The folder beside a COCO file that gets the copies of its photos, if any are needed."""
    return file.with_name(file.stem + COPIES_SUFFIX)


def write_file(context: ExportContext, file: Path, guard: OutputGuard) -> None:
    """Write a COCO file. If other tools cannot use some photo where it is, all are copied."""
    reasons = " and ".join(_reasons_to_copy(context))
    info = {"epviewer": version("epviewer")}
    if reasons and context.with_photos:
        folder = copies_folder(file)
        info["images"] = folder.name
        # The file is the outer one, so that it appears last and never lacks its photos.
        with (
            guard.writing(file) as temporary,
            write_folder_atomically(folder, guard) as temporary_folder,
        ):
            photos = _copy_photos(replace(context, temporary_folder=temporary_folder))
            counts = write_coco(temporary, context.labels, photos, info, context.image_ids)
        message = f"copied to {folder}, from which file_name counts, because {reasons}"
        context.messages.add_note("photo", message, count=len(context.copies))
    else:
        info |= _photo_root_fields(file, context)
        with guard.writing(file) as temporary:
            counts = write_coco(temporary, context.labels, context.photos, info, context.image_ids)
        if reasons:
            message = f"not copied, as you asked, although {reasons}"
            context.messages.add_note("photo", message, count=len(context.photos))

    message = "cut at the photo's edge for other tools"
    context.messages.add_note("shape", message, count=counts.cut)
    message = "outside the photo, which only epviewer will read"
    context.messages.add_note("shape", message, count=counts.outside)
    kind_counts = Counter(shape.kind for photo in context.photos for shape in photo.shapes)
    for kind, substitute in _SUBSTITUTES.items():
        context.messages.add_note(kind, f"written as {substitute}", count=kind_counts[kind])


def _reasons_to_copy(context: ExportContext) -> list[str]:
    """Why other tools cannot use the photos where they are."""
    reasons = []
    if not context.photo_root:
        reasons.append("they lie far apart, so that no one folder leads to them all")
    misread = [
        photo
        for photo in context.photos
        if is_misread_by_pillow(photo.path, context.orientations.get(photo.path))
    ]
    if misread:
        photos_that_are = format_count(len(misread), "photo that is", "photos that are")
        reasons.append(f"torchvision would misread {photos_that_are} turned by EXIF, or HEIC")
    return reasons


def _copy_photos(context: ExportContext) -> list[LabelledPhoto]:
    """Copy the photos, and return them under the names of their copies."""
    photos = []
    for photo, name in context.place_photos(""):
        extension = dict(photo.extension)
        if photo.path in context.copies:
            copy = context.temporary_folder / context.copies[photo.path]
            extension["copy_hash"] = file_sha256(copy)
        attributes = {**photo.attributes, "file_name": str(name), EXTENSION_KEY: extension}
        photos.append(replace(photo, attributes=attributes))
    return photos


def _photo_root_fields(file: Path, context: ExportContext) -> dict[str, str]:
    """The field of `info` that leads to the photos, hashed if it would name a folder above them."""
    root = context.photo_root
    if root is None:
        return {}
    relative_path = relative_path_between(file.parent.resolve(), root)
    if relative_path is None:
        return {}
    folder_names = [part for part in relative_path.parts if part != os.pardir]
    has_photos = any("/" not in photo.attributes["file_name"] for photo in context.photos)
    if has_photos and not is_home_or_above(root):
        folder_names = folder_names[:-1]  # the photos' own folder may be named
    if all(map(is_generic_folder_name, folder_names)):
        return {"images": relative_path.as_posix()}
    message = f"named from {root}, a path that the file does not tell; other tools need it"
    context.messages.add_note("photo", message, count=len(context.photos))
    return {HASHED_IMAGES_FIELD: hash_path(relative_path)}
