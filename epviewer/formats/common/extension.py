"""What epviewer adds to a format, under the name `epviewer`, for what that has no field for."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pydantic

from epviewer.formats.common.dialects import is_box_outline
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.calibration import check_corners
from epviewer.geometry.ellipses import Ellipse
from epviewer.records.completeness import IncompleteLabels
from epviewer.records.labels import (
    EXTENSION_KEY,
    LabelledPhoto,
    PlaneAnnotation,
    Points,
    Shape,
    ShapeKind,
    as_points,
)
from epviewer.records.reframing import UnsizedReason

DERIVED_ATTRIBUTES = (
    "homography",
    "metric",
    "reliable",
)  # what an export works out from a photo's plane
PART_ID = "part_id"
PART_OF = "part_of"  # attributes: a part's `part_of` is its whole's `part_id`
UNCHANGED_TOLERANCE = (
    0.02  # pixels by which a shape may differ from what was written, and count as untouched
)
MAX_LISTED_UNLABELLED = 50  # beyond this many, a photo lists its complete labels if those are fewer


class _Own(pydantic.BaseModel, frozen=True):
    attributes: dict[str, Any] = {}


class PhotoExtension(_Own, allow_inf_nan=False, frozen=True):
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


class ShapeExtension(_Own, frozen=True):
    maker: str | None = None
    kind: ShapeKind | None = None  # with `parts`, the shape that the format's own stands in for
    parts: tuple[Points, ...] = ()
    whole: int | None = None  # shared by the pieces in which one shape was written
    box: tuple[float, float, float, float] | None = None  # written for it, if not its own box
    crowd: bool | None = None  # False if COCO's `iscrowd` only stands in for `ignore`


ExtensionT = TypeVar("ExtensionT", PhotoExtension, ShapeExtension)
EMPTY_PHOTO_EXTENSION = PhotoExtension()
EMPTY_SHAPE_EXTENSION = ShapeExtension()


class ShapePiece(NamedTuple):
    """A shape as a format has it, which may be one part of several."""

    shape: Shape
    extension: ShapeExtension = EMPTY_SHAPE_EXTENSION


def parse_extension(blank: ExtensionT, value: object) -> ExtensionT:
    """From an object, or from JSON inside XML. Raises ValueError."""
    if not value:
        return blank
    if isinstance(value, str):
        return blank.model_validate_json(value)
    return blank.model_validate(value)


def serialise_extension(own: Mapping[str, Any]) -> str:
    return json.dumps(own, allow_nan=False)


def build_photo_extension(photo: LabelledPhoto, native: Iterable[str] = ()) -> dict[str, Any]:
    """`native` are the attributes for which the format has a place."""
    attributes = _without(
        photo.attributes, {"file_name", EXTENSION_KEY, *DERIVED_ATTRIBUTES, *native}
    )
    optional = {
        "split": photo.split,
        "attributes": attributes,
        "unsized": photo.extension.get("unsized"),
        "hash": photo.extension.get("hash"),
        "copy_hash": photo.extension.get("copy_hash"),
        "baseline": photo.extension.get("baseline"),
    }
    own = {"done": photo.done} | {name: value for name, value in optional.items() if value}
    own |= _completeness(photo)
    if photo.plane:
        own["plane"] = _without(asdict(photo.plane), {"photo"})
    return own | {
        name: photo.attributes[name] for name in DERIVED_ATTRIBUTES if name in photo.attributes
    }


def _completeness(photo: LabelledPhoto) -> dict[str, list[str]]:
    """Among thousands of labels, a list of the open ones for each photo would swamp the file."""
    unlabelled = photo.unlabelled
    if isinstance(unlabelled, IncompleteLabels) and len(unlabelled) > MAX_LISTED_UNLABELLED:
        complete = sorted(unlabelled.complete)
        if len(complete) < len(unlabelled):
            return {"complete": complete}
    return {"unlabelled": list(unlabelled)} if unlabelled else {}


def round_box(box: Floats) -> Floats:
    """The nearest box of whole numbers that is at least a pixel wide and high."""
    rounded = np.floor(box + 0.5)
    return np.concatenate([rounded[:2], np.maximum(rounded[2:], rounded[:2] + 1)])


def build_shape_extension(
    shape: Shape, native: Iterable[str], stands_in: bool = False, whole: int | None = None
) -> dict[str, Any]:
    own: dict[str, Any] = {"maker": shape.maker}
    if rest := _without(shape.attributes, set(native)):
        own["attributes"] = rest
    if stands_in:
        own |= {"kind": shape.kind, "parts": shape.parts}
    return own if whole is None else own | {"whole": whole}


def join_pieces(pieces: Sequence[ShapePiece], maker: str) -> list[Shape]:
    """The polygons of one label and group are parts of one shape, as in labelme and CVAT."""
    groups: dict[object, list[ShapePiece]] = {}
    for number, (shape, own) in enumerate(pieces):
        group = shape.attributes.get("group_id") if shape.kind is ShapeKind.POLYGON else None
        group = ("whole", own.whole) if own.whole is not None else None if own.maker else group
        key = number if group is None else (shape.label, shape.is_closed, str(group))
        groups.setdefault(key, []).append(pieces[number])
    shapes = []
    for (first, own), *others in groups.values():
        attributes = dict(first.attributes)
        if own.whole is not None:  # its group was made up to hold it together
            attributes.pop("group_id", None)
        shape = replace(first, attributes=attributes | own.attributes, maker=own.maker or maker)
        if others:
            members = first, *(other.shape for other in others)
            shape = shape.with_parts(outline for member in members for outline in member.outlines)
            shape = replace(shape, kind=ShapeKind.POLYGON) if shape.is_closed else shape
        shapes.append(restore_exported_shape(shape, own))
    return shapes


def restore_exported_shape(seen: Shape, own: ShapeExtension) -> Shape:
    """The shape that was exported, but for what another tool has changed in its stand-in since."""
    if own.crowd is False and seen.is_ignored:
        seen = replace(seen, attributes=_without(seen.attributes, {"iscrowd"}))
    if not own.kind:
        return seen
    exact = replace(seen, kind=own.kind, parts=own.parts, original={})
    try:
        exact.validate()
    except ValueError:
        return seen
    written_box = np.array(own.box) if own.box else exact.box
    if seen.kind is ShapeKind.BOX:
        if _is_near(seen.box, written_box):
            return _with_stated_area(exact, seen)
        return replace(seen, original={})
    if seen.kind is ShapeKind.ELLIPSE:
        return exact if _is_same_ellipse(seen, exact) else seen
    if "box" in seen.original:
        return _restored_from_coco(seen, exact, written_box)
    return exact if _is_near(np.vstack(seen.outlines), np.vstack(exact.outlines)) else seen


def _restored_from_coco(seen: Shape, exact: Shape, written_box: Floats) -> Shape:
    """COCO has both a box and an outline. A tool may change one, and leave the other stale."""
    is_ellipse = exact.kind is ShapeKind.ELLIPSE
    written_outline = exact.outlines[0] if is_ellipse else boxes.corners(written_box)
    has_same_box = _is_near(seen.box, written_box)
    if _is_near(np.vstack(seen.outlines), written_outline):
        if has_same_box:
            return _with_stated_area(exact, seen)
        return seen if is_ellipse else _as_box(seen, seen.box)
    if "segmentation" in seen.original:
        mask = seen.original["segmentation"]
        return replace(seen, original={"segmentation": mask}) if has_same_box else seen
    if is_box_outline(seen.parts, as_points(seen.extent.reshape(2, 2))):
        return _as_box(seen, seen.extent)
    return replace(seen, original={})


def _with_stated_area(exact: Shape, seen: Shape) -> Shape:
    """A box from a COCO file may have the area of the object inside it."""
    area = seen.original.get("area")
    if area is None or exact.kind is not ShapeKind.BOX:
        return exact
    if math.isclose(area, boxes.area(exact.box), abs_tol=UNCHANGED_TOLERANCE):
        return exact
    return replace(exact, original={"area": area})


def _as_box(shape: Shape, box: Floats) -> Shape:
    return replace(shape, kind=ShapeKind.BOX, parts=(as_points(box.reshape(2, 2)),), original={})


def _is_same_ellipse(seen: Shape, exact: Shape) -> bool:
    ellipse = Ellipse.from_five_points(np.array(seen.parts[0]))
    given = np.vstack(exact.parts)
    unit = np.linalg.solve(
        ellipse.from_unit_circle, np.column_stack([given, np.ones(len(given))]).T
    )
    is_on_rim = np.abs(np.hypot(*unit[:2]) - 1).max() * ellipse.minor <= UNCHANGED_TOLERANCE
    return bool(is_on_rim) and _is_near(seen.box, exact.box)


def _is_near(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and bool(np.abs(one - other).max() <= UNCHANGED_TOLERANCE)


def group_id_allocator(
    shapes: Sequence[Shape], first: int = 0
) -> Callable[[Shape, int], int | None]:
    """From a shape and the number of its pieces to its group. Several pieces always get one."""

    def stated(shape: Shape) -> int | None:
        group = shape.attributes.get("group_id")
        return group if type(group) is int and group >= first else None

    free = count(1 + max([0, *(stated(shape) or 0 for shape in shapes)]))
    return lambda shape, pieces: (
        next(free) if pieces > 1 and stated(shape) is None else stated(shape)
    )


def parent_indices(shapes: Sequence[Shape]) -> dict[int, int]:
    """From each part's place among the shapes to its whole's."""
    wholes = {
        str(s.attributes[PART_ID]): n for n, s in enumerate(shapes) if PART_ID in s.attributes
    }
    parts = {n: str(s.attributes[PART_OF]) for n, s in enumerate(shapes) if PART_OF in s.attributes}
    return {number: wholes[whole] for number, whole in parts.items() if whole in wholes}


def _without(values: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
