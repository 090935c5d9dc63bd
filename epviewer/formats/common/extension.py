"""The extension: a field called `epviewer` in an export, for all that the format has no field for.

A photo has one and so has each shape. Other tools pass it over, and it lets an import bring back
exactly what was exported.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Self, TypeVar

import numpy as np
import pydantic

from epviewer.geometry.plane.corners import check_corners
from epviewer.records.completeness import IncompleteLabels
from epviewer.records.labels import (
    EXTENSION_KEY,
    LabelledPhoto,
    PlaneAnnotation,
    Points,
    Shape,
    ShapeKind,
)
from epviewer.records.reframing import UnsizedReason

# The attributes that an export works out from a photo's plane.
DERIVED_ATTRIBUTES = ("homography", "metric", "reliable")
MAX_LISTED_UNLABELLED = 50  # beyond this many, a photo lists its complete labels if those are fewer


class _Extension(pydantic.BaseModel, frozen=True):
    attributes: dict[str, Any] = {}  # those for which the format has no field


class PhotoExtension(_Extension, allow_inf_nan=False, frozen=True):
    """The extension of a photo, as it is read."""

    done: bool | None = None
    plane: PlaneAnnotation | None = None
    split: str = ""
    unlabelled: tuple[str, ...] = ()
    complete: tuple[str, ...] | None = None  # in place of a long `unlabelled`: the other labels
    unsized: UnsizedReason | None = None
    hash: str | None = None  # of the photo from which an export's copy was made
    copy_hash: str | None = None  # of that copy, in COCO
    baseline: str | None = None  # the id under which the project remembers what it exported

    @pydantic.model_validator(mode="after")
    def _check_plane(self) -> Self:
        if self.plane and self.plane.corners:
            check_corners(np.array(self.plane.corners))
        if self.plane and len(self.plane.span) not in (0, 2):
            raise ValueError("a span needs two points")
        return self


class ShapeExtension(_Extension, frozen=True):
    """The extension of a shape, as it is read."""

    maker: str | None = None  # every shape that epviewer exports has one
    kind: ShapeKind | None = None  # with `parts`, the shape for which a substitute was written
    parts: tuple[Points, ...] = ()
    whole: int | None = None  # shared by the pieces in which one shape was written
    box: tuple[float, float, float, float] | None = None  # written for it, if not its true box
    crowd: bool | None = None  # False if COCO's `iscrowd` is only a substitute for `ignore`


ExtensionT = TypeVar("ExtensionT", PhotoExtension, ShapeExtension)
EMPTY_PHOTO_EXTENSION = PhotoExtension()
EMPTY_SHAPE_EXTENSION = ShapeExtension()


def parse_extension(empty: ExtensionT, value: object) -> ExtensionT:
    """Parse an extension of the same class as `empty`, from an object or from JSON text.

    Returns `empty` if there is no value. Raises ValueError.
    """
    if not value:
        return empty
    if isinstance(value, str):
        return empty.model_validate_json(value)
    return empty.model_validate(value)


def serialise_extension(extension: Mapping[str, Any]) -> str:
    """An extension as JSON text, which is how XML formats hold it."""
    return json.dumps(extension, allow_nan=False)


def build_photo_extension(photo: LabelledPhoto, native: Iterable[str] = ()) -> dict[str, Any]:
    """The extension to write for a photo. `native` are the attributes that the format holds."""
    written_elsewhere = {"file_name", EXTENSION_KEY, *DERIVED_ATTRIBUTES, *native}
    optional_fields = {
        "split": photo.split,
        "attributes": without_keys(photo.attributes, written_elsewhere),
        "unsized": photo.extension.get("unsized"),
        "hash": photo.extension.get("hash"),
        "copy_hash": photo.extension.get("copy_hash"),
        "baseline": photo.extension.get("baseline"),
    }
    extension: dict[str, Any] = {"done": photo.done}
    extension |= {name: value for name, value in optional_fields.items() if value}
    extension |= _completeness_fields(photo)
    if photo.plane:
        extension["plane"] = without_keys(asdict(photo.plane), {"photo"})
    for name in DERIVED_ATTRIBUTES:
        if name in photo.attributes:
            extension[name] = photo.attributes[name]
    return extension


def _completeness_fields(photo: LabelledPhoto) -> dict[str, list[str]]:
    """The photo's incomplete labels or, where thousands would swamp the file, its complete ones."""
    unlabelled = photo.unlabelled
    if isinstance(unlabelled, IncompleteLabels) and len(unlabelled) > MAX_LISTED_UNLABELLED:
        complete = sorted(unlabelled.complete)
        if len(complete) < len(unlabelled):
            return {"complete": complete}
    return {"unlabelled": list(unlabelled)} if unlabelled else {}


def build_shape_extension(
    shape: Shape, native: Iterable[str], is_substituted: bool = False, whole: int | None = None
) -> dict[str, Any]:
    """The extension to write for a shape. `native` are the attributes that the format holds.

    `is_substituted` says that other geometry is written in its place, such as a box for a polygon.
    `whole` is the number that its pieces share, if it is written as several.
    """
    extension: dict[str, Any] = {"maker": shape.maker}
    if other_attributes := without_keys(shape.attributes, set(native)):
        extension["attributes"] = other_attributes
    if is_substituted:
        extension["kind"] = shape.kind
        extension["parts"] = shape.parts
    if whole is not None:
        extension["whole"] = whole
    return extension


def without_keys(values: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
