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

_PLAIN_FOLDERS = {
    *("image", "images", "img", "imgs", "jpegimages", "photo", "photos", "pictures"),
    *("data", "dataset", "default"),
}
_POSITION = re.compile(
    r"(^|[\W_])(gps.*|geo|geo_?(location|tag|point|json|position)|lat|lon|lng|lat_?l(on|ong|ng)"
    r"|latitude|longitude|altitude)($|[\W_])",
    re.IGNORECASE,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ROOT = r"(?:file:/*|~?/|[A-Za-z]:[\\/]|\\\\|(?:\.\.[\\/])+)"
_WHOLE_PATH = re.compile(rf"{_ROOT}[^\n]*[\\/](?=[^\\/\n]+[\\/]?\Z)")  # it may have spaces
_PATH_IN_TEXT = re.compile(rf"(?<![^\s\"'(=]){_ROOT}(?:[^\s\\/]+[\\/])+")


def is_generic_folder_name(name: str) -> bool:
    """Whether a folder's name only says what part of a data set it is, as `images` or `val` do."""
    has_letters = any(map(str.isalpha, name))
    return not has_letters or name.lower() in _PLAIN_FOLDERS or bool(split_from_name(name))


def is_home_or_above(folder: Path) -> bool:
    """Whether it is the user's home or above it, so that names near it are the user's own."""
    return Path(os.path.expanduser("~")).is_relative_to(folder)  # noqa: PTH111 (never raises)


def relative_path_between(start: Path, end: Path) -> PurePath | None:
    """None if they are on two Windows drives."""
    try:
        return PurePath(os.path.relpath(end, start))
    except ValueError:
        return None


def shareable_relative_path(
    start: Path, photo: Path, named: str = "", root: Path | None = None
) -> str | None:
    """The way from a folder to a photo, unless it would tell of a folder above the photo's own.

    It may repeat what the export says anyhow: the photo is `named` so, counting from `root`.
    """
    way = relative_path_between(start, photo)
    if way is None:
        return None
    told = len(PurePath(named).parts) if root else 1
    if not is_home_or_above(photo.parent):
        told = max(told, 2)
    others = [part for part in way.parts[:-told] if part != os.pardir]
    return way.as_posix() if all(map(is_generic_folder_name, others)) else None


def redact_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Without positions on the earth, and with only the last name of each absolute path."""
    return {
        name: value if name == EXTENSION_KEY else _public_value(value)
        for name, value in attributes.items()
        if not _is_position(str(name))
    }


def redact_photo(photo: LabelledPhoto) -> LabelledPhoto:
    """The very same object, unless it or one of its shapes says something private."""
    shapes = tuple(map(_public_shape, photo.shapes))
    attributes = redact_attributes(photo.attributes)
    if shapes == photo.shapes and attributes == photo.attributes:
        return photo
    return replace(photo, shapes=shapes, attributes=attributes)


def _public_shape(shape: Shape) -> Shape:
    maker = _public_maker(shape.maker)
    attributes = redact_attributes(shape.attributes) if shape.attributes else shape.attributes
    if maker == shape.maker and attributes == shape.attributes:
        return shape
    return replace(shape, maker=maker, attributes=attributes)


@lru_cache(4096)
def _public_maker(maker: str) -> str:
    kind, colon, source = maker.partition(":")
    return kind + colon + _public_text(source)


@lru_cache(4096)
def _is_position(name: str) -> bool:
    return bool(_POSITION.search(_CAMEL_HUMP.sub("_", name)))


def _public_value(value: Any) -> Any:
    if isinstance(value, str):
        return _public_text(value)
    if isinstance(value, Mapping):
        return redact_attributes(value)
    if isinstance(value, list):
        return [_public_value(one) for one in value]
    return value


def _public_text(text: str) -> str:
    if folders := _WHOLE_PATH.match(text):
        return text[folders.end() :]
    return _PATH_IN_TEXT.sub("", text)
