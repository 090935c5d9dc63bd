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
from epviewer.photos.decoder import PhotoHeader, open_image, read_header, write_upright
from epviewer.photos.exif import UPRIGHT, ExifTags
from epviewer.photos.focal_length import build_focal_exif
from epviewer.util.errors import UserError

COMMON_SUFFIXES = ".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"  # what other tools open
PLUG_IN_SUFFIXES = ".heic", ".heif"  # for Pillow
JPEG_SUFFIX = ".jpg"


@dataclass(frozen=True)
class PhotoCopy:
    original: Path
    header: PhotoHeader
    new_suffix: str  # which the copy takes; empty if it keeps the original's
    is_lossless: bool  # as they are encoded

    def write(self, out: Path) -> bool:
        """Returns whether the pixels were encoded anew. Raises UserError for a damaged photo."""
        if self.is_lossless:
            with suppress(ValueError, UserError):  # a decoder may still make sense of the file
                self._write_stripped(out)
                return False
        try:
            write_upright(self.original, out)
        except UserError:
            out.unlink(missing_ok=True)
            raise
        return True

    def _write_stripped(self, out: Path) -> None:
        copy_without_metadata(self.original, out)
        # After a crop, it may be the thumbnail or XMP that told what the lens's tags are worth.
        if read_header(out).focal != self.header.focal:
            out.unlink()
            stated = build_focal_exif(self.header.focal, self.header.frame, ExifTags())
            copy_without_metadata(self.original, out, stated)


def plan_photo_copy(photo: Path, as_jpeg: bool = False) -> PhotoCopy:
    """`as_jpeg` is for readers that take nothing but .jpg files."""
    with open_image(photo) as image:
        form = image_format(image)
    header = read_header(photo)
    keeps_pixels = form in STRIPPABLE_FORMATS and header.orientation == UPRIGHT
    if as_jpeg or photo.suffix.lower() not in COMMON_SUFFIXES:
        return PhotoCopy(photo, header, JPEG_SUFFIX, keeps_pixels and form == "JPEG")
    return PhotoCopy(photo, header, "", keeps_pixels)


def is_misread_by_pillow(photo: Path, orientation: int | None = None) -> bool:
    """Whether a plain `Image.open`, as torchvision's, fails on the photo or leaves it turned."""
    if photo.suffix.lower() in PLUG_IN_SUFFIXES:
        return os.path.isfile(photo)
    if orientation is None:
        with suppress(UserError):
            orientation = read_header(photo).orientation
    return orientation not in (None, UPRIGHT) and os.path.isfile(photo)
