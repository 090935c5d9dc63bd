"""Shapes that belong together: the pieces of one shape, and the parts of an object.

A shape of several outlines is written as several pieces where a format has one outline a shape.
A part, such as a person's hand, is a shape by itself that names its whole in an attribute.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, ShapeExtension
from epviewer.formats.common.substitutes import restore_exported_shape
from epviewer.records.labels import Shape, ShapeKind

# Attributes: a part's `part_of` is its whole's `part_id`.
PART_ID = "part_id"
PART_OF = "part_of"


class ShapePiece(NamedTuple):
    """A shape as a format has it, which may be one piece of several."""

    shape: Shape
    extension: ShapeExtension = EMPTY_SHAPE_EXTENSION


def join_pieces(pieces: Sequence[ShapePiece], default_maker: str) -> list[Shape]:
    """The shapes that a photo's pieces make up, each restored from its extension."""
    groups: dict[object, list[ShapePiece]] = {}
    for index, piece in enumerate(pieces):
        group = _group_of(piece)
        key = index if group is None else (piece.shape.label, piece.shape.is_closed, str(group))
        groups.setdefault(key, []).append(piece)
    return [_join_group(members, default_maker) for members in groups.values()]


def _group_of(piece: ShapePiece) -> object:
    """What the piece shares with the others of its shape, or None if it is a shape by itself."""
    if piece.extension.whole is not None:
        return ("whole", piece.extension.whole)
    if piece.extension.maker or piece.shape.kind is not ShapeKind.POLYGON:
        return None
    # In labelme and CVAT, the polygons of one label and group are one shape.
    return piece.shape.attributes.get("group_id")


def _join_group(members: Sequence[ShapePiece], default_maker: str) -> Shape:
    first, extension = members[0]
    attributes = dict(first.attributes)
    if extension.whole is not None:  # its group was made up to hold it together
        attributes.pop("group_id", None)
    shape = replace(
        first, attributes=attributes | extension.attributes, maker=extension.maker or default_maker
    )
    if len(members) > 1:
        shape = shape.with_parts(outline for piece in members for outline in piece.shape.outlines)
        if shape.is_closed:
            shape = replace(shape, kind=ShapeKind.POLYGON)
    return restore_exported_shape(shape, extension)


class GroupIdAllocator:
    """Chooses the `group_id` to write for each of a photo's shapes."""

    def __init__(self, shapes: Sequence[Shape], min_id: int = 0) -> None:
        self._min_id = min_id
        highest_id = max((self._declared_id(shape) or 0 for shape in shapes), default=0)
        self._unused_ids = count(highest_id + 1)

    def group_id(self, shape: Shape, piece_count: int) -> int | None:
        """The shape's declared group, if any. A shape of several pieces always gets one."""
        declared = self._declared_id(shape)
        if declared is None and piece_count > 1:
            return next(self._unused_ids)
        return declared

    def _declared_id(self, shape: Shape) -> int | None:
        group = shape.attributes.get("group_id")
        return group if type(group) is int and group >= self._min_id else None


def parent_indices(shapes: Sequence[Shape]) -> dict[int, int]:
    """From each part's index among the shapes to its whole's."""
    index_by_id = {
        str(shape.attributes[PART_ID]): index
        for index, shape in enumerate(shapes)
        if PART_ID in shape.attributes
    }
    parents = {}
    for index, shape in enumerate(shapes):
        if PART_OF in shape.attributes and str(shape.attributes[PART_OF]) in index_by_id:
            parents[index] = index_by_id[str(shape.attributes[PART_OF])]
    return parents
