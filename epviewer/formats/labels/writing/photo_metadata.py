"""Copying a photo's encoded pixels, colours and camera facts, and nothing else that its file holds.

A position may be in EXIF, XMP, IPTC, a maker's note, a thumbnail, or a picture or video after the
photo's end. So this lists what stays, and not what goes. Pillow can only do it by encoding anew.
"""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tifftools
from PIL import ExifTags, Image

from epviewer.photos.decoder import open_image

STRIPPABLE_FORMATS = "JPEG", "PNG", "WEBP", "TIFF", "BMP"


def _tags(names: str) -> frozenset[int]:
    return frozenset(ExifTags.Base[name] for name in names.split())


_IMAGE_TAGS = _tags("Make Model Software Artist Copyright XResolution YResolution ResolutionUnit")
_CAMERA_TAGS = _tags(
    "FocalLength FocalLengthIn35mmFilm DigitalZoomRatio ExifImageWidth ExifImageHeight "
    "FocalPlaneXResolution FocalPlaneYResolution FocalPlaneResolutionUnit LensMake LensModel "
    "FNumber ExposureTime ISOSpeedRatings ColorSpace DateTimeOriginal"
)
_TIFF_PIXEL_TAGS = _tags(
    "ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation FillOrder "
    "StripOffsets SamplesPerPixel RowsPerStrip StripByteCounts MinSampleValue MaxSampleValue "
    "PlanarConfiguration T4Options T6Options TransferFunction Predictor WhitePoint "
    "PrimaryChromaticities ColorMap TileWidth TileLength TileOffsets TileByteCounts InkSet "
    "ExtraSamples SampleFormat SMinSampleValue SMaxSampleValue JPEGTables YCbCrCoefficients "
    "YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite InterColorProfile"
)
_TIFF_OLD_JPEG = ExifTags.Base.JPEGProc  # whose tables are scattered over the file
_EXIF_PREFIX = b"Exif\0\0"

_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # which has a length, or is the end
_JPEG_JFIF = 0xE0
_JPEG_EXIF = 0xE1
_JPEG_SCAN = 0xDA
# Markers from JFIF's on are for applications. Those that stay, by how their content starts:
_JPEG_KEPT = {_JPEG_JFIF: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_JFIF_BYTES = 12  # before the size of its thumbnail

_PNG_SIGNATURE_BYTES = 8
_PNG_KEPT = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT bKGD pHYs".split()

_WEBP_HEADER_BYTES = 12
_WEBP_KEPT = b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ICCP", b"ANIM", b"ANMF"
_WEBP_HAS_EXIF = 0x08
_WEBP_HAS_XMP = 0x04


def image_format(image: Image.Image) -> str:
    """A phone's JPEG with further pictures at its end is a JPEG all the same."""
    return "JPEG" if image.format == "MPO" else str(image.format)


def copy_without_metadata(photo: Path, out: Path, exif: Image.Exif | None = None) -> None:
    """For a photo that needs no turning. `exif` takes the place of its own camera facts.

    Raises ValueError if its file cannot be taken apart.
    """
    with open_image(photo) as image:
        form = image_format(image)
        block = _kept_exif(image) if exif is None else _encoded(exif)
    if form == "TIFF":
        if exif is not None:
            raise ValueError("a TIFF's tags can only be left out")
        _write_tiff(photo, out)
        return
    try:
        out.write_bytes(_STRIPPERS[form](photo.read_bytes(), block))
    except struct.error as error:
        raise ValueError("the file is cut short") from error


def _kept_exif(image: Image.Image) -> bytes:
    """A new block of EXIF, or none if there is nothing to keep."""
    # Pillow raises almost any kind of exception for damaged tags, and the photo can do without.
    with suppress(Exception):
        given = image.getexif()
        camera = given.get_ifd(ExifTags.IFD.Exif)
        kept = Image.Exif()
        kept.update({tag: given[tag] for tag in _IMAGE_TAGS if tag in given})
        if facts := {tag: camera[tag] for tag in _CAMERA_TAGS if tag in camera}:
            kept[ExifTags.IFD.Exif] = facts
        return _encoded(kept)
    return b""


def _encoded(exif: Image.Exif) -> bytes:
    return exif.tobytes().removeprefix(_EXIF_PREFIX) if exif else b""


def _jpeg(content: bytes, exif: bytes) -> bytes:
    first = []  # JFIF's segment has to come before EXIF's
    rest = []
    for marker, body, scan in _jpeg_segments(content):
        if marker == _JPEG_JFIF and body.startswith(_JPEG_KEPT[marker]):
            no_thumbnail = bytes(2)
            first = [_jpeg_segment(marker, body[:_JFIF_BYTES] + no_thumbnail)]
        elif marker < _JPEG_JFIF or (marker in _JPEG_KEPT and body.startswith(_JPEG_KEPT[marker])):
            rest += [_jpeg_segment(marker, body), scan]
    if exif:
        first.append(_jpeg_segment(_JPEG_EXIF, _EXIF_PREFIX + exif))
    return b"".join([_JPEG_START, *first, *rest, _JPEG_END])


def _jpeg_segments(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Up to the first picture's end: each marker, its content, and the pixels that follow it."""
    found = _JPEG_MARKER.search(content)
    while found and found[0] != _JPEG_END:
        marker = found[0][1]
        (length,) = struct.unpack_from(">H", content, found.end())
        end = found.end() + length
        body = content[found.end() + 2 : end]
        found = _JPEG_MARKER.search(content, end)
        scan = content[end : found.start() if found else None] if marker == _JPEG_SCAN else b""
        yield marker, body, scan
    if not found:
        raise ValueError("the picture has no end")


def _jpeg_segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _png(content: bytes, exif: bytes) -> bytes:
    chunks = [content[:_PNG_SIGNATURE_BYTES]]
    start = _PNG_SIGNATURE_BYTES
    kind = b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, start)
        end = start + struct.calcsize(">I4sI") + length  # the length, the kind and a checksum
        if kind in _PNG_KEPT:
            chunks.append(content[start:end])
        if kind == b"IHDR" and exif:
            checksum = struct.pack(">I", zlib.crc32(b"eXIf" + exif))
            chunks.append(struct.pack(">I4s", len(exif), b"eXIf") + exif + checksum)
        start = end
    return b"".join(chunks)


def _webp(content: bytes, exif: bytes) -> bytes:
    chunks = [(kind, body) for kind, body in _webp_chunks(content) if kind in _WEBP_KEPT]
    if chunks and chunks[0][0] == b"VP8X":  # whose flags say which other chunks there are
        header = bytearray(chunks[0][1])
        header[0] &= ~(_WEBP_HAS_EXIF | _WEBP_HAS_XMP)
        if exif:
            header[0] |= _WEBP_HAS_EXIF
            chunks.append((b"EXIF", exif))
        chunks[0] = b"VP8X", bytes(header)
    return _riff_chunk(b"RIFF", b"WEBP" + b"".join(_riff_chunk(*chunk) for chunk in chunks))


def _webp_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    header = struct.Struct("<4sI")
    _, length = header.unpack_from(content)
    end_of_picture = header.size + length
    start = _WEBP_HEADER_BYTES
    while start < end_of_picture:
        kind, length = header.unpack_from(content, start)
        start += header.size
        yield kind, content[start : start + length]
        start += length + length % 2


def _riff_chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def _bmp(content: bytes, _exif: bytes) -> bytes:
    """It has no place for any facts."""
    return content


_STRIPPERS: dict[str, Callable[[bytes, bytes], bytes]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "BMP": _bmp,
}


def _write_tiff(photo: Path, out: Path) -> None:
    """Only its first page, which is the one that is labelled."""
    try:
        with photo.open("rb") as file:
            page = tifftools.read_tiff(file)["ifds"][0]
            if _TIFF_OLD_JPEG in page["tags"]:
                raise ValueError("its pixels are in the old kind of JPEG")
            _keep_tags(page, _TIFF_PIXEL_TAGS | _IMAGE_TAGS | {ExifTags.IFD.Exif})
            for pages in page["tags"].get(ExifTags.IFD.Exif, {}).get("ifds", []):
                for camera in pages:
                    _keep_tags(camera, _CAMERA_TAGS)
            tifftools.write_tiff([page], out)
    except (tifftools.TifftoolsError, LookupError, struct.error) as error:
        raise ValueError("its tags are damaged") from error


def _keep_tags(page: dict[str, Any], kept: frozenset[int]) -> None:
    page["tags"] = {tag: value for tag, value in page["tags"].items() if tag in kept}
