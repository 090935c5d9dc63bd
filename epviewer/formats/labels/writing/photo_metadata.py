"""Copying a photo's encoded pixels, colours and camera tags, and nothing else that its file holds.

A position may be in EXIF, XMP, IPTC, a maker's note, a thumbnail, or an image or video after the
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

STRIPPABLE_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")


def _tags(names: str) -> frozenset[int]:
    """The numbers of EXIF tags, from their names with spaces between."""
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
_JPEG_LENGTH_BYTES = 2  # a segment's length counts these too
# Markers from JFIF's on are for applications. Those that stay, by how their content starts:
_JPEG_ALLOWED_PREFIXES = {_JPEG_JFIF: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_JFIF_BYTES = 12  # before the size of its thumbnail

_PNG_SIGNATURE_BYTES = 8
_PNG_ALLOWED_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT bKGD pHYs".split()

_WEBP_HEADER_BYTES = 12
_WEBP_ALLOWED_CHUNKS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ICCP", b"ANIM", b"ANMF")
_WEBP_HAS_EXIF = 0x08
_WEBP_HAS_XMP = 0x04


def image_format(image: Image.Image) -> str:
    """Pillow's name for the encoding. A phone's JPEG with more images at its end is a JPEG too."""
    return "JPEG" if image.format == "MPO" else str(image.format)


def copy_without_metadata(photo: Path, destination: Path, exif: Image.Exif | None = None) -> bool:
    """Copy an upright photo in one of `STRIPPABLE_FORMATS`, without encoding it anew.

    `exif` replaces its camera tags. Returns whether the copy has any tags.
    Raises ValueError if its file cannot be taken apart.
    """
    with open_image(photo) as image:
        encoding = image_format(image)
        exif_block = _stripped_exif(image) if exif is None else _encode_exif(exif)
    if encoding == "TIFF":
        if exif is not None:
            raise ValueError("a TIFF's tags can only be left out")
        _write_tiff(photo, destination)
        return True
    try:
        destination.write_bytes(_STRIPPERS[encoding](photo.read_bytes(), exif_block))
    except struct.error as error:
        raise ValueError("the file is cut short") from error
    return bool(exif_block)


def _stripped_exif(image: Image.Image) -> bytes:
    """A new block of EXIF, or none if there is nothing to keep."""
    # Pillow raises almost any kind of exception for damaged tags, and the photo can do without.
    with suppress(Exception):
        original = image.getexif()
        camera = original.get_ifd(ExifTags.IFD.Exif)
        stripped = Image.Exif()
        stripped.update({tag: original[tag] for tag in _IMAGE_TAGS if tag in original})
        camera_tags = {tag: camera[tag] for tag in _CAMERA_TAGS if tag in camera}
        if camera_tags:
            stripped[ExifTags.IFD.Exif] = camera_tags
        return _encode_exif(stripped)
    return b""


def _encode_exif(exif: Image.Exif) -> bytes:
    return exif.tobytes().removeprefix(_EXIF_PREFIX) if exif else b""


def _strip_jpeg(content: bytes, exif: bytes) -> bytes:
    jfif_segment = b""  # which has to come before EXIF's
    other_segments = []
    for marker, body, scan in _jpeg_segments(content):
        is_allowed = marker in _JPEG_ALLOWED_PREFIXES and body.startswith(
            _JPEG_ALLOWED_PREFIXES[marker]
        )
        if is_allowed and marker == _JPEG_JFIF:
            no_thumbnail = bytes(2)
            jfif_segment = _jpeg_segment(marker, body[:_JFIF_BYTES] + no_thumbnail)
        elif is_allowed or marker < _JPEG_JFIF:
            other_segments += [_jpeg_segment(marker, body), scan]
    exif_segment = _jpeg_segment(_JPEG_EXIF, _EXIF_PREFIX + exif) if exif else b""
    return b"".join([_JPEG_START, jfif_segment, exif_segment, *other_segments, _JPEG_END])


def _jpeg_segments(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Up to the first image's end: each marker, its content, and the pixels that follow it."""
    match = _JPEG_MARKER.search(content)
    while match and match[0] != _JPEG_END:
        marker = match[0][1]
        (length,) = struct.unpack_from(">H", content, match.end())
        end = match.end() + length
        body = content[match.end() + _JPEG_LENGTH_BYTES : end]
        match = _JPEG_MARKER.search(content, end)
        next_start = match.start() if match else len(content)
        scan = content[end:next_start] if marker == _JPEG_SCAN else b""
        yield marker, body, scan
    if not match:
        raise ValueError("the picture has no end")


def _jpeg_segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + _JPEG_LENGTH_BYTES) + body


def _strip_png(content: bytes, exif: bytes) -> bytes:
    chunks = [content[:_PNG_SIGNATURE_BYTES]]
    start = _PNG_SIGNATURE_BYTES
    kind = b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, start)
        end = start + struct.calcsize(">I4sI") + length  # the length, the kind and a checksum
        if kind in _PNG_ALLOWED_CHUNKS:
            chunks.append(content[start:end])
        if kind == b"IHDR" and exif:
            checksum = struct.pack(">I", zlib.crc32(b"eXIf" + exif))
            chunks.append(struct.pack(">I4s", len(exif), b"eXIf") + exif + checksum)
        start = end
    return b"".join(chunks)


def _strip_webp(content: bytes, exif: bytes) -> bytes:
    chunks = [(kind, body) for kind, body in _webp_chunks(content) if kind in _WEBP_ALLOWED_CHUNKS]
    first_kind, first_body = chunks[0] if chunks else (b"", b"")
    if first_kind == b"VP8X":  # whose flags say which other chunks there are
        header = bytearray(first_body)
        header[0] &= ~(_WEBP_HAS_EXIF | _WEBP_HAS_XMP)
        if exif:
            header[0] |= _WEBP_HAS_EXIF
            chunks.append((b"EXIF", exif))
        chunks[0] = b"VP8X", bytes(header)
    payload = b"".join(_riff_chunk(kind, body) for kind, body in chunks)
    return _riff_chunk(b"RIFF", b"WEBP" + payload)


def _webp_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Up to the image's end: each chunk's kind and its content."""
    header = struct.Struct("<4sI")
    _, length = header.unpack_from(content)
    image_end = header.size + length
    start = _WEBP_HEADER_BYTES
    while start < image_end:
        kind, length = header.unpack_from(content, start)
        start += header.size
        yield kind, content[start : start + length]
        start += length + length % 2


def _riff_chunk(kind: bytes, body: bytes) -> bytes:
    padding = bytes(len(body) % 2)
    return struct.pack("<4sI", kind, len(body)) + body + padding


def _strip_bmp(content: bytes, _exif: bytes) -> bytes:
    """It cannot hold any metadata."""
    return content


# Each takes a file's content and the EXIF to put in, and returns the copy's content.
_STRIPPERS: dict[str, Callable[[bytes, bytes], bytes]] = {
    "JPEG": _strip_jpeg,
    "PNG": _strip_png,
    "WEBP": _strip_webp,
    "BMP": _strip_bmp,
}


def _write_tiff(photo: Path, destination: Path) -> None:
    """Copy only its first page, which is the one that is labelled."""
    try:
        with photo.open("rb") as file:
            page = tifftools.read_tiff(file)["ifds"][0]
            if _TIFF_OLD_JPEG in page["tags"]:
                raise ValueError("its pixels are in the old kind of JPEG")
            _keep_tags(page, _TIFF_PIXEL_TAGS | _IMAGE_TAGS | {ExifTags.IFD.Exif})
            for pages in page["tags"].get(ExifTags.IFD.Exif, {}).get("ifds", []):
                for camera in pages:
                    _keep_tags(camera, _CAMERA_TAGS)
            tifftools.write_tiff([page], destination)
    except (tifftools.TifftoolsError, LookupError, struct.error) as error:
        raise ValueError("its tags are damaged") from error


def _keep_tags(page: dict[str, Any], allowed: frozenset[int]) -> None:
    page["tags"] = {tag: value for tag, value in page["tags"].items() if tag in allowed}
