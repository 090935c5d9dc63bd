"""The extension: a field called `epviewer` in an export, for all that the format has no field for.

A photo has one and so has each shape. Other tools pass it over, and it lets an import bring back
exactly what was exported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Self, TypeVar

import numpy as np
import pydantic
import pydantic_core

from epviewer.formats.common.plane_sizes import check_point_pairs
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
_OPTIONAL_PLANE_FIELDS = ("diameter", "edges", "draft", "unsure", "copied", "scale_error", "lines")
MAX_LISTED_UNLABELLED = 50  # beyond this many, a photo lists its complete labels if those are fewer


class _Extension(pydantic.BaseModel, frozen=True):
    attributes: dict[str, Any] = {}  # those for which the format has no field


class OutsideShape(pydantic.BaseModel, frozen=True):
    """A shape that lies wholly outside its photo, and so is none of a COCO file's annotations."""

    index: int  # among the photo's shapes
    label: str
    annotation: dict[str, Any]


class UncutGeometry(pydantic.BaseModel, allow_inf_nan=False, frozen=True):
    """The fields of a shape before it was cut at the photo's edge."""

    kind: ShapeKind
    parts: tuple[Points, ...]
    # As the file from which it was once imported stated them.
    box: tuple[float, float, float, float] | None = None
    area: int | float | None = None


class PhotoExtension(_Extension, allow_inf_nan=False, frozen=True):
    """The extension of a photo, as it is read."""

    done: bool | None = None
    plane: PlaneAnnotation | None = None
    known_as: dict[str, str] = {}  # the names by which the plane's estimator knows renamed labels
    split: str = ""
    unlabelled: tuple[str, ...] = ()
    complete: tuple[str, ...] | None = None  # in place of a long `unlabelled`: the other labels
    unsized: UnsizedReason | None = None
    hash: str | None = None  # of the photo from which an export's copy was made
    copy_hash: str | None = None  # of that copy, in COCO
    baseline: str | None = None  # the id under which the project remembers what it exported
    drafts: bool = False  # whether drafts were exported with its shapes
    outside: tuple[OutsideShape, ...] = ()

    @pydantic.model_validator(mode="after")
    def _check_plane(self) -> Self:
        if self.plane and self.plane.corners:
            check_corners(np.array(self.plane.corners))
        if self.plane and len(self.plane.span) not in (0, 2):
            raise ValueError("a span needs two points")
        if self.plane:
            check_point_pairs(self.plane)
        return self


class ShapeExtension(_Extension, frozen=True):
    """The extension of a shape, as it is read."""

    maker: str | None = None  # every shape that epviewer exports has one
    kind: ShapeKind | None = None  # with `parts`, the shape for which a substitute was written
    parts: tuple[Points, ...] = ()
    whole: int | None = None  # shared by the pieces in which one shape was written
    box: tuple[float, float, float, float] | None = None  # written for it, if not its true box
    crowd: bool | None = None  # False if COCO's `iscrowd` is only a substitute for `ignore`
    draft: bool = False
    uncut: UncutGeometry | None = None  # in COCO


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
    # Its points are many, and pydantic writes numbers five times as fast as the standard library.
    return pydantic_core.to_json(extension, ensure_ascii=True, inf_nan_mode="null").decode()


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
        "known_as": photo.extension.get("known_as"),
        "drafts": any(shape.draft for shape in photo.shapes),
    }
    extension: dict[str, Any] = {"done": photo.done}
    extension |= {name: value for name, value in optional_fields.items() if value}
    extension |= _completeness_fields(photo)
    if photo.plane:
        extension["plane"] = _plane_fields(photo.plane)
    for name in DERIVED_ATTRIBUTES:
        if name in photo.attributes:
            extension[name] = photo.attributes[name]
    return extension


def _plane_fields(plane: PlaneAnnotation) -> dict[str, Any]:
    """Its fields but for the photo's name. Those that few planes have are left out if unset."""
    values = {field.name: getattr(plane, field.name) for field in fields(plane)}
    blank = PlaneAnnotation()
    unset = {name for name in _OPTIONAL_PLANE_FIELDS if values[name] == getattr(blank, name)}
    return without_keys(values, {"photo", *unset})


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
    if shape.draft:
        extension["draft"] = True
    if other_attributes := without_keys(shape.attributes, set(native)):
        extension["attributes"] = other_attributes
    if is_substituted:
        extension["kind"] = shape.kind
        extension["parts"] = shape.parts
    if whole is not None:
        extension["whole"] = whole
    return extension


def draft_fields(shape: Shape) -> dict[str, float]:
    """What shows other tools that a shape is a draft, in a format with no attributes of its own."""
    return {"score": shape.score} if shape.draft and shape.score is not None else {}


def without_keys(values: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
