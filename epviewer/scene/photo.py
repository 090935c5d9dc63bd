"""The one image decoder. Every photo comes out upright, as 8-bit sRGB."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame
from epviewer.scene.errors import UserError, cause

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif"),
)
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
MOST_MEGAPIXELS = 120
LEAST_FOCAL = 0.2  # of the longer side

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # read_photo has its own limit, with its own message


_FILM_DIAGONAL = math.hypot(36, 24)  # millimetres
_LENS_TAGS = [
    ExifTags.Base[name]
    for name in (
        *("FocalLength", "FocalLengthIn35mmFilm", "ExifImageWidth", "ExifImageHeight"),
        *("FocalPlaneXResolution", "FocalPlaneResolutionUnit"),
    )
]
_MILLIMETRES_IN = {2: 25.4, 3: 10.0, 4: 1.0}  # EXIF's units of resolution


@dataclass(frozen=True)
class Header:
    """What a photo's file says before any pixel is decoded."""

    frame: Frame  # upright
    orientation: int  # EXIF's, from 1 to 8
    focal: float | None  # in pixels


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    pixels: Pixels  # (height, width, 3)

    @property
    def frame(self) -> Frame:
        return Frame(self.pixels.shape[1], self.pixels.shape[0])


def read_photo(path: Path, most_side: int | None = None) -> Photo:
    """With `most_side` it is a thumbnail, which is much quicker to decode."""
    with opened_image(path) as image:
        if most_side:
            image.draft(None, (most_side, most_side))
        ImageOps.exif_transpose(image, in_place=True)
        upright = _as_srgb(image)
        if most_side:
            upright.thumbnail((most_side, most_side))
        return Photo(path, np.asarray(upright))


def read_header(path: Path) -> Header:
    with opened_image(path) as image:
        exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        orientation = int(orientation) if orientation in range(1, 9) else 1  # type: ignore[arg-type]
        # Pillow gives a TIFF's size upright already.
        turned = orientation > 4 and image.format != "TIFF"
        frame = Frame(*(image.size[::-1] if turned else image.size))
        return Header(frame, orientation, _focal(exif.get_ifd(ExifTags.IFD.Exif), frame))


def write_upright(path: Path, out: Path) -> None:
    """A copy that needs no EXIF to stand upright. It keeps the lens's facts."""
    with opened_image(path) as image:
        lens, exif = image.getexif().get_ifd(ExifTags.IFD.Exif), Image.Exif()
    exif[ExifTags.IFD.Exif] = {tag: lens[tag] for tag in _LENS_TAGS if tag in lens}
    Image.fromarray(read_photo(path).pixels).save(out, quality=95, exif=exif)


def size_mismatch(file: Path, actual: Frame, labelled: Frame) -> str:
    return (
        f"{file}: upright it is {actual.width} x {actual.height} pixels, "
        f"but it was labelled as {labelled.width} x {labelled.height}"
    )


@contextmanager
def opened_image(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """With `content`, the image is those bytes, which came out of the file."""
    try:
        with Image.open(path if content is None else io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 1e6:
                size = f"{image.width} x {image.height} pixels"
                raise UserError(f"{path}: {size} is over the limit of {MOST_MEGAPIXELS} megapixels")
            yield image
    except UnidentifiedImageError as error:
        raise UserError(f"{path}: not an image that epviewer can read") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        damage = "" if getattr(error, "errno", None) else "the image is damaged or cut short: "
        raise UserError(f"{path}: {damage}{cause(error)}") from error


def _focal(tags: Mapping[int, Any], frame: Frame) -> float | None:
    """From the 35 mm equivalent or else the sensor's size, both of which survive resizing."""

    def number(tag: int) -> float:
        value = tags.get(tag)
        return float(value) if isinstance(value, Real) and value == value else 0.0

    tag = ExifTags.Base
    focal = number(tag.FocalLengthIn35mmFilm) * math.hypot(frame.width, frame.height)
    focal /= _FILM_DIAGONAL
    taken = max(number(tag.ExifImageWidth), number(tag.ExifImageHeight))
    unit = _MILLIMETRES_IN.get(int(number(tag.FocalPlaneResolutionUnit)))
    if not focal and taken and unit:
        focal = number(tag.FocalLength) * number(tag.FocalPlaneXResolution) / unit
        focal *= frame.side / taken
    return focal if LEAST_FOCAL < focal / frame.side < 30 else None


def _as_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255
        grey = np.clip(np.asarray(image), 0, 65535)
        # Sensors of 10 or 12 bits save theirs unscaled, and would come out black.
        bits = next(bits for bits in (10, 12, 16) if grey.max() < 2**bits)
        image = Image.fromarray((grey >> (bits - 8)).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):
        try:
            srgb = ImageCms.createProfile("sRGB")
            managed = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
            image = managed or image
        except ImageCms.PyCMSError:
            pass  # a profile that does not fit the pixels says nothing about them
    return image if image.mode == "RGB" else image.convert("RGB")
