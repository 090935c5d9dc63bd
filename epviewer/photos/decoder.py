"""The one image decoder. Every photo comes out upright, as 8-bit sRGB."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pi_heif
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES as TIFF_PREFIXES
from PIL.TiffImagePlugin import TiffImageFile

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame
from epviewer.photos.bit_depth import (
    decode_high_depth,
    is_planar_high_depth,
    load_upright_8_bit,
    needs_opencv_decoder,
    to_8_bit,
)
from epviewer.photos.exif import ExifTags, read_exif_tags, strip_exif
from epviewer.photos.focal_length import build_focal_exif, focal_in_pixels
from epviewer.photos.orientation import apply_orientation, undo_orientation, upright_frame
from epviewer.util.errors import UserError, cause

PHOTO_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".mpo",
    ".png",
    ".webp",
    ".avif",
    ".heic",
    ".heif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
)
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
MAX_MEGAPIXELS = 120
MAX_REPAIR_BYTES = 2 * 10**9  # of a file that Pillow refuses, and that is read whole
PREVIEW_SIDE = 320  # pixels: enough to compare a photo with its camera's thumbnail

_LOSSLESS_FORMATS = ("PNG", "TIFF")
_INFO_TO_COPY = ("icc_profile", "transparency")
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": "4:4:4"},
    "WEBP": {"lossless": True, "method": 1},
}

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # open_image has its own limit, with its own message


@dataclass(frozen=True)
class PhotoHeader:
    """What a photo's file says about it."""

    frame: Frame  # upright
    orientation: int  # EXIF's, from 1 to 8
    focal: float | None  # in pixels


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded photo: upright, in 8-bit sRGB."""

    path: Path
    pixels: Pixels  # (height, width, 3)
    focal: float | None = None  # in pixels, by its EXIF

    @property
    def frame(self) -> Frame:
        return Frame(width=self.pixels.shape[1], height=self.pixels.shape[0])


def has_photo_suffix(path: Path | str) -> bool:
    """Whether the name ends as a photo's does, in any letter case."""
    return str(path).lower().endswith(PHOTO_SUFFIXES)


def read_photo(path: Path, max_side: int | None = None) -> Photo:
    """Decode a photo. With `max_side`, in pixels, it is a thumbnail, which is much quicker."""
    with open_image(path) as image:
        tags = read_exif_tags(image)
        decoded = _decode(path, image, tags, max_side)
    if max_side:
        return Photo(path, np.asarray(decoded))
    frame = Frame(width=decoded.width, height=decoded.height)
    factor = max(frame.long_side // PREVIEW_SIDE, 1)
    focal = focal_in_pixels(tags, frame, lambda: decoded.reduce(factor))
    return Photo(path, np.asarray(decoded), focal)


def read_header(path: Path) -> PhotoHeader:
    """A photo's size, orientation and focal length, mostly without decoding its pixels."""
    with open_image(path) as image:
        return header_of(path, image)


def header_of(path: Path, image: Image.Image) -> PhotoHeader:
    """As `read_header`, of an image that `open_image` has just opened."""
    tags = read_exif_tags(image)
    frame = upright_frame(image, tags.orientation)
    decode_preview = partial(_decode, path, image, tags, PREVIEW_SIDE)
    focal = focal_in_pixels(tags, frame, decode_preview)
    return PhotoHeader(frame=frame, orientation=tags.orientation, focal=focal)


def write_upright(path: Path, out: Path) -> None:
    """Write a copy of a photo that needs no EXIF to stand upright.

    Of the metadata it keeps only the focal length. The suffix of `out` gives its format. Only JPEG
    loses anything, and little.
    """
    header = read_header(path)
    out_format = Image.registered_extensions().get(out.suffix.lower(), "JPEG")
    with open_image(path) as image:
        tags = read_exif_tags(image)
        is_lossless = image.format == out_format and out_format in _LOSSLESS_FORMATS
        upright = apply_orientation(image, tags.orientation) if is_lossless else None
        if upright and not needs_opencv_decoder(path, image):
            copy = upright.copy()  # with its opacity and its profile
            copy.info = {name: copy.info[name] for name in _INFO_TO_COPY if name in copy.info}
        else:
            copy = Image.fromarray(read_photo(path).pixels)
    exif = build_focal_exif(header.focal, header.frame, tags).tobytes()
    copy.save(out, out_format, exif=exif, **_SAVE_OPTIONS.get(out_format, {}))


def size_mismatch_message(file: Path, actual: Frame, labelled: Frame) -> str:
    """The line for a photo whose size is not the one that its labels were made for."""
    return (
        f"{file}: upright it is {actual.width} x {actual.height} pixels, "
        f"but it was labelled as {labelled.width} x {labelled.height}"
    )


@contextmanager
def open_image(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """Open a photo with Pillow, as it is stored. Damage found in the block becomes a UserError.

    With `content`, the image is those bytes, which came out of the file.
    """
    # Pillow warns of each odd tag. `catch_warnings` is not safe among the threads that decode.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
    try:
        with (
            path.open("rb") if content is None else io.BytesIO(content) as stream,
            _open_or_repair(path, stream) as image,
        ):
            check_size(path, image.width, image.height)
            # Pillow reads such planes rightly only through libtiff, which it uses if compressed.
            is_raw = image.info.get("compression") == "raw"
            if isinstance(image, TiffImageFile) and is_raw and is_planar_high_depth(image.tag_v2):
                raise _planes_error(path)
            yield image
    except UnidentifiedImageError as error:
        raise UserError(f"{path}: not an image that epviewer can read") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if getattr(error, "errno", None):  # the file system's error, and not a decoder's
            raise UserError(f"{path}: {cause(error)}") from error
        raise UserError(f"{path}: the image is damaged or cut short: {cause(error)}") from error


def _open_or_repair(path: Path, stream: IO[bytes]) -> Image.Image:
    """Open an image, and repair it if Pillow refuses it although its pixels are intact."""
    try:
        return Image.open(stream, formats=PILLOW_FORMATS)
    except (UnidentifiedImageError, ValueError, RuntimeError, AttributeError):
        if stream.seek(0, io.SEEK_END) > MAX_REPAIR_BYTES:
            raise
        stream.seek(0)
        content = stream.read()
        if content.startswith(tuple(TIFF_PREFIXES)):
            image = _open_high_depth_tiff(path, content)
            if image is not None:
                return image
    return Image.open(io.BytesIO(strip_exif(content)), formats=PILLOW_FORMATS)


def _open_high_depth_tiff(path: Path, content: bytes) -> Image.Image | None:
    """A TIFF with samples that Pillow has no mode for, such as colour in floating point."""
    exif = Image.Exif()
    try:
        exif.load(content)
        check_size(path, int(exif[Base.ImageWidth]), int(exif[Base.ImageLength]))
        if is_planar_high_depth(exif):
            raise _planes_error(path)
    except (KeyError, TypeError, SyntaxError, struct.error):
        return None
    samples = decode_high_depth(content)
    if samples is None:
        return None
    image = Image.fromarray(to_8_bit(samples))
    # OpenCV has turned it upright. As any other image it is given as stored, with its tags.
    image.info["exif"] = content
    stored = undo_orientation(image, read_exif_tags(image).orientation)
    stored.format = "TIFF"
    return stored


def check_size(path: Path, width: int, height: int) -> None:
    """Raise a UserError for a photo that is too large to work on."""
    if width * height > MAX_MEGAPIXELS * 1e6:
        size = f"{width} x {height} pixels"
        raise UserError(f"{path}: {size} is over the limit of {MAX_MEGAPIXELS} megapixels")


def _decode(
    path: Path, image: Image.Image, tags: ExifTags, max_side: int | None = None
) -> Image.Image:
    """The image as it is meant to be seen: upright, in 8-bit sRGB."""
    if max_side:
        image.draft(None, (max_side, max_side))
    profile = image.info.get("icc_profile")
    upright = load_upright_8_bit(path, image, tags.orientation)
    decoded = as_srgb(upright, profile)
    if max_side:
        decoded.thumbnail((max_side, max_side))
    return decoded


def _planes_error(path: Path) -> UserError:
    return UserError(f"{path}: its colours are stored in separate planes; save it interleaved")


def as_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert to RGB through the ICC profile, if any. What is transparent becomes white."""
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if isinstance(profile, bytes) and image.mode in ("RGB", "CMYK"):
        try:
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            image = converted or image
        except ImageCms.PyCMSError:
            pass  # a profile that does not fit the pixels says nothing about them
    return image if image.mode == "RGB" else image.convert("RGB")
