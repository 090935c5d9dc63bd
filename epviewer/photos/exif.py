"""Reading the few EXIF tags that matter here. A tag that is damaged or odd counts as absent."""

import io
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from epviewer.geometry.frame import Frame

UPRIGHT = 1
ORIENTATIONS = range(1, 9)
SIDEWAYS_ORIENTATIONS = range(5, 9)  # the orientations that swap width and height
# EXIF's codes for the units of resolution.
INCHES = 2
CENTIMETRES = 3
MILLIMETRES = 4
MICROMETRES = 5
MILLIMETRES_PER_UNIT = {INCHES: 25.4, CENTIMETRES: 10.0, MILLIMETRES: 1.0, MICROMETRES: 0.001}

_EXIF_PREFIX = b"Exif\0\0"
_XMP_CROP = re.compile(rb'crs:HasCrop(="|>)True')  # as Lightroom and Camera Raw write it
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA_CHUNKS = {b"eXIf", b"tEXt", b"zTXt", b"iTXt"}
_PNG_CHUNK_OVERHEAD_BYTES = 12  # of length, name and checksum


@dataclass(frozen=True)
class ExifTags:
    """What the camera, and then any editor, wrote about a photo."""

    orientation: int = UPRIGHT
    maker: str = ""
    software: str = ""
    size: Frame | None = None  # the camera's, unless an editor rewrote it
    focal_length: float | None = None  # millimetres
    equivalent_focal_length: float | None = None  # on 35 mm film
    pixels_per_millimetre: float | None = None  # on the sensor
    digital_zoom: float = 1.0
    is_marked_cropped: bool = False
    thumbnail: bytes = field(default=b"", repr=False)  # a JPEG


def read_exif_tags(image: Image.Image) -> ExifTags:
    """The tags of an opened image. Call it before loading, which drops a TIFF's orientation."""
    if image.format == "PNG" and "exif" not in image.info:
        image.load()  # the tags may follow the pixels, and damage to those must not be hidden
    # Pillow parses lazily, and raises almost any kind of exception for malformed tags.
    exif = Image.Exif()
    with suppress(Exception):
        exif = image.getexif()
    camera = _directory(exif, IFD.Exif)

    xmp = image.info.get("xmp")
    return ExifTags(
        orientation=_orientation(exif),
        maker=_text(exif, Base.Make),
        software=_text(exif, Base.Software),
        size=_tagged_size(camera, image),
        focal_length=_number(camera, Base.FocalLength),
        equivalent_focal_length=_number(camera, Base.FocalLengthIn35mmFilm),
        pixels_per_millimetre=_pixels_per_millimetre(camera),
        digital_zoom=_number(camera, Base.DigitalZoomRatio) or 1.0,
        is_marked_cropped=isinstance(xmp, bytes) and bool(_XMP_CROP.search(xmp)),
        thumbnail=_thumbnail(exif, image.info.get("exif")),
    )


def strip_exif(content: bytes) -> bytes:
    """A file's content without its EXIF, for when that is so damaged that Pillow refuses it."""
    if not content.startswith(_PNG_SIGNATURE):
        # JPEG, AVIF and HEIF find their EXIF by this name, and pass over what they do not know.
        return content.replace(b"Exif", b"skip", 1)
    stream = io.BytesIO(content)
    pieces = [stream.read(len(_PNG_SIGNATURE))]
    while chunk_start := stream.read(_PNG_CHUNK_OVERHEAD_BYTES):
        data_length = int.from_bytes(chunk_start[:4])
        chunk_name = chunk_start[4:8]
        chunk = chunk_start + stream.read(data_length)
        if chunk_name not in _PNG_METADATA_CHUNKS:
            pieces.append(chunk)
    return b"".join(pieces)


def _directory(exif: Image.Exif, name: IFD) -> Mapping[int, Any]:
    with suppress(Exception):
        return exif.get_ifd(name)
    return {}


def _value(tags: Mapping[int, Any], tag: int) -> object:
    with suppress(Exception):
        return tags.get(tag)
    return None


def _number(tags: Mapping[int, Any], tag: int) -> float | None:
    """A tag's value if it is positive. Cameras write zero, or 0/0, for what they do not know."""
    value = _value(tags, tag)
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    return None


def _text(tags: Mapping[int, Any], tag: int) -> str:
    value = _value(tags, tag)
    return value.strip("\0 ") if isinstance(value, str) else ""


def _orientation(exif: Image.Exif) -> int:
    value = _number(exif, Base.Orientation)
    if value is not None and value in ORIENTATIONS:
        return int(value)
    return UPRIGHT


def _tagged_size(camera: Mapping[int, Any], image: Image.Image) -> Frame | None:
    """The size in the tags. A width alone is taken to go with the photo's aspect ratio."""
    width = _number(camera, Base.ExifImageWidth)
    if not width:
        return None
    height = _number(camera, Base.ExifImageHeight) or width * image.height / image.width
    return Frame(math.ceil(width), math.ceil(height))


def _pixels_per_millimetre(camera: Mapping[int, Any]) -> float | None:
    resolution = _number(camera, Base.FocalPlaneXResolution)
    unit = int(_number(camera, Base.FocalPlaneResolutionUnit) or INCHES)
    if resolution and unit in MILLIMETRES_PER_UNIT:
        return resolution / MILLIMETRES_PER_UNIT[unit]
    return None


def _thumbnail(exif: Image.Exif, raw_exif: object) -> bytes:
    directory = _directory(exif, IFD.IFD1)
    start = _number(directory, Base.JpegIFOffset)
    length = _number(directory, Base.JpegIFByteCount)
    if not (start and length and isinstance(raw_exif, bytes)):
        return b""
    return raw_exif.removeprefix(_EXIF_PREFIX)[int(start) : int(start + length)]
