"""The copy of a photo that goes with an export: upright, in a common format, with no position."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from epviewer.formats.stripping import STRIPPED_FORMATS, format_of, write_stripped
from epviewer.scene.errors import UserError
from epviewer.scene.exif import UPRIGHT, Tags
from epviewer.scene.focal_length import exif_stating
from epviewer.scene.photo import Header, opened_image, read_header, write_upright

COMMON = ".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"  # what other tools open
NEED_A_PLUG_IN = ".heic", ".heif"  # for Pillow
JPEG_SUFFIX = ".jpg"


@dataclass(frozen=True)
class PhotoCopy:
    original: Path
    header: Header
    suffix: str  # which the copy takes; empty if it keeps the original's
    keeps_pixels: bool  # as they are encoded

    def write(self, out: Path) -> bool:
        """Returns whether the pixels were encoded anew. Raises UserError for a damaged photo."""
        if self.keeps_pixels:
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
        write_stripped(self.original, out)
        # After a crop, it may be the thumbnail or XMP that told what the lens's tags are worth.
        if read_header(out).focal != self.header.focal:
            out.unlink()
            stated = exif_stating(self.header.focal, self.header.frame, Tags())
            write_stripped(self.original, out, stated)


def plan_copy(photo: Path, as_jpeg: bool = False) -> PhotoCopy:
    """`as_jpeg` is for readers that take nothing but .jpg files."""
    with opened_image(photo) as image:
        form = format_of(image)
    header = read_header(photo)
    keeps_pixels = form in STRIPPED_FORMATS and header.orientation == UPRIGHT
    if as_jpeg or photo.suffix.lower() not in COMMON:
        return PhotoCopy(photo, header, JPEG_SUFFIX, keeps_pixels and form == "JPEG")
    return PhotoCopy(photo, header, "", keeps_pixels)


def is_seen_otherwise(photo: Path, orientation: int | None = None) -> bool:
    """Whether a plain `Image.open`, as torchvision's, fails on the photo or leaves it turned."""
    if photo.suffix.lower() in NEED_A_PLUG_IN:
        return os.path.isfile(photo)
    if orientation is None:
        with suppress(UserError):
            orientation = read_header(photo).orientation
    return orientation not in (None, UPRIGHT) and os.path.isfile(photo)
