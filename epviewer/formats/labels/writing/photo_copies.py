"""The copy of a photo that goes with an export: upright, in a common format, with no position."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from epviewer.formats.labels.writing.photo_metadata import (
    STRIPPABLE_FORMATS,
    copy_without_metadata,
    image_format,
)
from epviewer.photos.decoder import PhotoHeader, header_of, open_image, read_header, write_upright
from epviewer.photos.exif import UPRIGHT, ExifTags
from epviewer.photos.focal_length import build_focal_exif
from epviewer.util.errors import UserError

COMMON_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")  # any tool opens them
PLUG_IN_SUFFIXES = (".heic", ".heif")  # Pillow opens them only with a plug-in
JPEG_SUFFIX = ".jpg"


@dataclass(frozen=True)
class PhotoCopy:
    """How a photo is to be copied. `plan_photo_copy` makes one."""

    original: Path
    header: PhotoHeader
    new_suffix: str  # which the copy takes; empty if it keeps the original's
    is_lossless: bool  # the pixels can be copied as they are encoded

    def write(self, destination: Path) -> bool:
        """Write the copy, and return whether its pixels were encoded anew.

        Raises UserError for a damaged photo.
        """
        if self.is_lossless:
            with suppress(ValueError, UserError):  # a decoder may still make sense of the file
                self._write_stripped(destination)
                return False
        try:
            write_upright(self.original, destination)
        except UserError:
            destination.unlink(missing_ok=True)
            raise
        return True

    def _write_stripped(self, destination: Path) -> None:
        has_tags = copy_without_metadata(self.original, destination)
        focal = read_header(destination).focal if has_tags else None
        # After a crop, it may be the thumbnail or XMP that told what the lens's tags are worth.
        if focal != self.header.focal:
            destination.unlink()
            focal_exif = build_focal_exif(self.header.focal, self.header.frame, ExifTags())
            copy_without_metadata(self.original, destination, focal_exif)


def plan_photo_copy(photo: Path, as_jpeg: bool = False) -> PhotoCopy:
    """Decide how to copy a photo. `as_jpeg` is for readers that take nothing but .jpg files."""
    with open_image(photo) as image:
        encoding = image_format(image)
        header = header_of(photo, image)
    keeps_pixels = encoding in STRIPPABLE_FORMATS and header.orientation == UPRIGHT
    if as_jpeg or photo.suffix.lower() not in COMMON_SUFFIXES:
        is_lossless = keeps_pixels and encoding == "JPEG"
        return PhotoCopy(photo, header, new_suffix=JPEG_SUFFIX, is_lossless=is_lossless)
    return PhotoCopy(photo, header, new_suffix="", is_lossless=keeps_pixels)


def is_misread_by_pillow(photo: Path, orientation: int | None = None) -> bool:
    """Whether a plain `Image.open`, as torchvision's, fails on the photo or misorients it.

    `orientation` is its EXIF orientation, if that is known without opening it.
    """
    if photo.suffix.lower() in PLUG_IN_SUFFIXES:
        return os.path.isfile(photo)
    if orientation is None:
        with suppress(UserError):
            orientation = read_header(photo).orientation
    return orientation not in (None, UPRIGHT) and os.path.isfile(photo)
