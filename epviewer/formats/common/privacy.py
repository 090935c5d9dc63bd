"""Keeping positions, and the names of the folders above the photos, out of what is exported."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from epviewer.records.labels import EXTENSION_KEY, LabelledPhoto, Shape
from epviewer.records.splits import split_from_name
from epviewer.util.files import relative_path_between

_GENERIC_FOLDER_NAMES = {
    "data",
    "dataset",
    "default",
    "image",
    "images",
    "img",
    "imgs",
    "jpegimages",
    "photo",
    "photos",
    "pictures",
}
_POSITION_NAME = re.compile(
    r"(^|[\W_])(gps.*|geo|geo_?(location|tag|point|json|position)|lat|lon|lng|lat_?l(on|ong|ng)"
    r"|latitude|longitude|altitude)($|[\W_])",
    re.IGNORECASE,
)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PATH_START = r"(?:file:/*|~?/|[A-Za-z]:[\\/]|\\\\|(?:\.\.[\\/])+)"
# The folders of a text that is nothing but a path, and which may therefore have spaces.
_FOLDERS_OF_PATH = re.compile(rf"{_PATH_START}[^\n]*[\\/](?=[^\\/\n]+[\\/]?\Z)")
_FOLDERS_IN_TEXT = re.compile(rf"(?<![^\s\"'(=]){_PATH_START}(?:[^\s\\/]+[\\/])+")


def is_generic_folder_name(name: str) -> bool:
    """Whether a folder's name only says what part of a data set it is, as `images` or `val` do."""
    has_letters = any(map(str.isalpha, name))
    return not has_letters or name.lower() in _GENERIC_FOLDER_NAMES or bool(split_from_name(name))


def is_home_or_above(folder: Path) -> bool:
    """Whether it is the user's home or above it, so that names near it are the user's own."""
    return Path(os.path.expanduser("~")).is_relative_to(folder)  # noqa: PTH111 (never raises)


def shareable_relative_path(
    start: Path, photo: Path, exported_name: str = "", root: Path | None = None
) -> str | None:
    """The path from a folder to a photo, unless it would name a folder above the photo's own.

    It may repeat what the export says anyhow: the photo's `exported_name`, counted from `root`.
    """
    relative_path = relative_path_between(start, photo)
    if relative_path is None:
        return None
    shareable_count = len(PurePath(exported_name).parts) if root else 1  # of the last parts
    if not is_home_or_above(photo.parent):
        shareable_count = max(shareable_count, 2)  # the photo and its folder
    folders_above = [part for part in relative_path.parts[:-shareable_count] if part != os.pardir]
    return relative_path.as_posix() if all(map(is_generic_folder_name, folders_above)) else None


def redact_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy without positions on the earth, and with only the last name of each absolute path."""
    return {
        name: value if name == EXTENSION_KEY else _redact_value(value)
        for name, value in attributes.items()
        if not _is_position_name(str(name))
    }


def redact_photo(photo: LabelledPhoto) -> LabelledPhoto:
    """Redact a photo and its shapes. If nothing is private, the very same object is returned."""
    shapes = tuple(map(_redact_shape, photo.shapes))
    attributes = redact_attributes(photo.attributes)
    if shapes == photo.shapes and attributes == photo.attributes:
        return photo
    return replace(photo, shapes=shapes, attributes=attributes)


def _redact_shape(shape: Shape) -> Shape:
    maker = _redact_maker(shape.maker)
    attributes = redact_attributes(shape.attributes)
    if maker == shape.maker and attributes == shape.attributes:
        return shape
    return replace(shape, maker=maker, attributes=attributes)


@lru_cache(4096)
def _redact_maker(maker: str) -> str:
    kind, colon, source = maker.partition(":")
    return kind + colon + _redact_text(source)


@lru_cache(4096)
def _is_position_name(name: str) -> bool:
    return bool(_POSITION_NAME.search(_CAMEL_CASE_BOUNDARY.sub("_", name)))


def _redact_value(value: Any) -> Any:
    if isinstance(value, str):
        return _redact_text(value)
    if isinstance(value, Mapping):
        return redact_attributes(value)
    if isinstance(value, list):
        return [_redact_value(item) for item in value]
    return value


def _redact_text(text: str) -> str:
    if folders := _FOLDERS_OF_PATH.match(text):
        return text[folders.end() :]
    return _FOLDERS_IN_TEXT.sub("", text)
