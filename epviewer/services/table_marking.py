"""Keeping a table's outline and its plane as one thing: an edit of either changes the other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import table_outlines
from epviewer.geometry.edges import NO_EDGES, edges_of
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.corners import CORNER_COUNT
from epviewer.priors.deferred import parameters
from epviewer.priors.table_labels import main_top, table_label_names
from epviewer.records.labels import (
    Label,
    PlaneAnnotation,
    Shape,
    ShapeKind,
    as_points,
    resolve_label,
)
from epviewer.store.edits import RecordChange, additions_of, assign_to_photo
from epviewer.store.project import PhotoLabels

# A marked rectangle that covers less of the table's outline than this only lies on the table.
MAX_MAT_SHARE = 0.4
SAME_TOP_AGREEMENT = 0.93  # intersection over union of corners and an outline of the same top
# In sides of the photo: how far from a new edge an old one may be, to be replaced by it.
MARKED_EDGE_REACH = 0.06
GUESSED_EDGE_REACH = 0.15
MAX_PLAIN_VERTICES = 8  # an outline with more was traced, and is not given up for four corners


class MarkedTable:
    """One photo's table as it is stored. Its methods give the changes that edit it."""

    def __init__(
        self, photo: str, stored: PhotoLabels, labels: Sequence[Label], frame: Frame
    ) -> None:
        self.plane = stored.plane
        self._photo = photo
        self._labels = labels
        self._frame = frame
        self._table_names = table_label_names(labels)
        self._shapes = stored.shapes
        self._tables = [shape for shape in stored.shapes if shape.label in self._table_names]
        self.top = main_top(self._tables, with_drafts=True)  # the shape of the table

    @property
    def marked_corners(self) -> Floats:
        """The corners that a person marked, of shape (4, 2), or else none."""
        plane = self.plane
        is_marked = plane and (plane.is_table or not plane.copied)
        return np.reshape(plane.corners if plane and is_marked else (), (-1, 2))

    @property
    def has_mat(self) -> bool:
        """Whether the marked corners are those of a rectangle on the table, as a place mat is."""
        return bool(self.plane and len(self.marked_corners) and not self.plane.is_table)

    @cached_property
    def edges(self) -> Floats:
        """The table's straight edges, of shape (n, 2, 2) with n up to four."""
        plane = self.plane or PlaneAnnotation()
        if plane.corners and plane.is_table:
            return edges_of(np.array(plane.corners))
        if self.top is None or self.is_round:
            return NO_EDGES
        marked = np.reshape(plane.edges, (-1, 2, 2))
        if 0 < len(marked) <= CORNER_COUNT and not self.top.draft:
            return marked
        top = table_outlines.trace_top(_points_of(self.top), self._frame, marked)
        return table_outlines.straight_edges(top, self._frame) if top else NO_EDGES

    @cached_property
    def corners(self) -> Floats:
        """The marked corners, or else those where the table's four edges meet, or else none."""
        if len(self.marked_corners):
            return self.marked_corners
        corners = table_outlines.corners_of_edges(self.edges)
        return self.marked_corners if corners is None else corners

    @property
    def is_round(self) -> bool:
        if self.plane:
            return self.plane.round and not (self.plane.corners and self.plane.is_table)
        return self.top is not None and self._looks_round(self.top)

    def with_new_corners(self, corners: Floats) -> list[RecordChange]:
        """Mark another rectangle. It is the table, unless the table's outline is much larger."""
        is_table = not self._lies_on_top(corners)
        return self.with_corners(corners, is_table, length=None, width=None)

    def with_corners(
        self, corners: Floats, is_table: bool | None = None, **sizes: Any
    ) -> list[RecordChange]:
        """Move the rectangle's corners, say whether it is the table, or set its sizes."""
        plane = self._own_plane()
        if is_table is None:
            is_table = not self.has_mat
        was_table = bool(plane.corners and plane.is_table)
        if not plane.corners:
            plane = replace(plane, width=None)  # which was from edge to edge
        plane = replace(plane, corners=as_points(corners), is_table=is_table, **sizes)
        if is_table:
            plane = replace(plane, round=False, diameter=None, edges=())
            shape_changes = self._outline_changes(corners, keep_traced=True)
        elif was_table and self.top and self.top.parts == (plane.corners,):
            shape_changes = [RecordChange(self.top, None)]  # these corners had made it
        else:
            shape_changes = self._acceptance_of_top()
        return [*shape_changes, RecordChange(self.plane, plane)]

    def with_edges(self, edges: Floats) -> list[RecordChange]:
        """Mark the table's edges. Raises ValueError, with the cause, if they leave no table."""
        plane = self._own_plane()
        outline = table_outlines.corners_of_edges(edges)
        if outline is not None and not self.has_mat:
            return self.with_corners(_in_order_of(outline, self.marked_corners), is_table=True)
        if outline is None:
            outline = table_outlines.outline_of_edges(edges, self._point_on_table(), self._frame)
        if len(outline) < 3 or not table_outlines.visible_area(outline, self._frame):
            raise ValueError("these edges leave no table in the photo")
        if not self.has_mat:
            plane = _without_corners(plane)
        plane = replace(plane, edges=as_points(edges.reshape(-1, 2)), round=False, diameter=None)
        return [*self._outline_changes(outline, keep_traced=False), RecordChange(self.plane, plane)]

    def edges_with(self, new_edge: Floats) -> Floats:
        """The edges and one more, shape (2, 2), which takes the place of any that it corrects."""
        edges = self.edges
        if len(edges):
            is_guess = self.top is not None and self.top.draft
            reach = GUESSED_EDGE_REACH if is_guess else MARKED_EDGE_REACH
            is_same = table_outlines.is_same_edge(edges, new_edge, self._frame, reach)
            distances = np.linalg.norm(edges.mean(axis=1) - new_edge.mean(axis=0), axis=1)
            if is_same.any():
                edges = np.delete(edges, np.where(is_same, distances, np.inf).argmin(), axis=0)
            elif len(edges) == CORNER_COUNT:
                edges = np.delete(edges, distances.argmin(), axis=0)
        return np.concatenate([edges, new_edge[None]])

    def with_plane(self, **fields: Any) -> list[RecordChange]:
        """Set some fields of the plane, which is made if need be. That accepts a drafted table."""
        if self.plane:
            plane = _accepted(self.plane)
        else:
            plane = self._plane_of_top(PlaneAnnotation(self._photo), None, self.top)
        plane = replace(plane, **fields)
        return [*self._acceptance_of_top(), RecordChange(self.plane, plane)]

    def following(self, changes: Sequence[RecordChange]) -> list[RecordChange]:
        """What has to happen to the plane, if these changes are made to the photo's shapes."""
        if any(isinstance(change.record, PlaneAnnotation) for change in changes):
            return []
        tables = {shape.id: shape for shape in self._tables}
        for before, after in changes:
            if isinstance(before, Shape):
                tables.pop(before.id, None)
            if isinstance(after, Shape) and after.label in self._table_names:
                tables[after.id] = after
        with_drafts = bool(self.plane and self.plane.draft)
        old_top = main_top(self._tables, with_drafts)
        new_top = main_top(tables.values(), with_drafts)
        if _claim_of(old_top) == _claim_of(new_top):
            return []
        if new_top is None:
            assert old_top is not None
            return [RecordChange(self.plane, self._plane_without(old_top))] if self.plane else []

        plane = self._plane_of_top(self.plane or PlaneAnnotation(self._photo), old_top, new_top)
        if not new_top.draft:
            plane = _accepted(plane)
        following = [RecordChange(self.plane, plane)] if plane != self.plane else []
        # A place mat's corners, which were taken for the table's until it was outlined.
        is_mat_shape = old_top and old_top.parts == (plane.corners,) and not plane.is_table
        if old_top and is_mat_shape and tables.get(old_top.id) == old_top:
            following.append(RecordChange(old_top, None))
        return following

    def _plane_of_top(
        self, plane: PlaneAnnotation, old_top: Shape | None, top: Shape | None
    ) -> PlaneAnnotation:
        """The plane once the table's shape has changed from `old_top` to `top`."""
        if top is None or (self.plane and old_top and old_top.parts == top.parts):
            return plane
        is_round = self._looks_round(top)
        if not self.plane or old_top is None or is_round != self._looks_round(old_top):
            plane = replace(plane, round=is_round)  # else the user may have corrected it
        plane = replace(plane, edges=(), diameter=plane.diameter if plane.round else None)
        if plane.corners and not plane.is_table:
            return plane

        old_corners = np.reshape(plane.corners, (-1, 2))
        is_other_shape = old_top is None or old_top.id != top.id
        if plane.corners and is_other_shape and self._lies_on_top(old_corners, top):
            return replace(plane, is_table=False)
        corners = table_outlines.corners_of_outline(_points_of(top), self._frame)
        if corners is not None and top.kind is ShapeKind.POLYGON and not top.draft:
            width = plane.width if plane.corners else None
            in_order = as_points(_in_order_of(corners, old_corners))
            return replace(plane, corners=in_order, is_table=True, width=width, round=False)
        if plane.corners and not self._is_same_top(old_corners, top):
            return _without_corners(plane)
        return plane

    def _plane_without(self, top: Shape) -> PlaneAnnotation | None:
        """What is left of the plane once the table's shape has gone: any other marks."""
        plane = self.plane
        assert plane is not None
        if plane.draft:
            return None
        if plane.corners and plane.is_table and self._is_same_top(np.array(plane.corners), top):
            plane = _without_corners(plane)
        if not (plane.corners or plane.span):
            return None
        return replace(plane, edges=(), diameter=None)

    def _own_plane(self) -> PlaneAnnotation:
        """The plane as a person's marks begin from it: accepted, and no longer a copy."""
        plane = self.plane or PlaneAnnotation(self._photo, round=self.is_round)
        if plane.copied:
            corners = as_points(self.marked_corners)
            plane = replace(_without_corners(plane), corners=corners)
        return _accepted(plane)

    def _outline_changes(self, outline: Floats, keep_traced: bool) -> list[RecordChange]:
        """Give the table this outline, in a new shape if it has none."""
        top = self.top
        if top is None:
            label = resolve_label(self._labels, parameters.default_priors().table_labels)
            shape = Shape(label.name, ShapeKind.POLYGON, (as_points(outline),))
            new_labels = [] if label in self._labels else [label]
            return list(additions_of([*new_labels, *assign_to_photo([shape], self._photo)]))
        is_traced = len(_points_of(top)) > MAX_PLAIN_VERTICES and self._is_same_top(outline, top)
        if top.locked or (keep_traced and is_traced):
            return self._acceptance_of_top()
        redrawn = replace(top, kind=ShapeKind.POLYGON, draft=False)
        return [RecordChange(top, redrawn.with_parts([outline]))]

    def _acceptance_of_top(self) -> list[RecordChange]:
        if self.top and self.top.draft:
            return [RecordChange(self.top, replace(self.top, draft=False))]
        return []

    def _point_on_table(self) -> Floats:
        """A pixel that is likely on the table: among the objects, if there are any."""
        objects = [shape for shape in self._shapes if shape.label not in self._table_names]
        if objects:
            return np.asarray(np.median([boxes.centres(shape.box) for shape in objects], axis=0))
        if self.top:
            return np.asarray(_points_of(self.top).mean(axis=0))
        return np.array([self._frame.width / 2, self._frame.height / 2])

    def _looks_round(self, top: Shape) -> bool:
        return top.kind is ShapeKind.ELLIPSE or table_outlines.is_round(
            _points_of(top), self._frame
        )

    def _lies_on_top(self, corners: Floats, top: Shape | None = None) -> bool:
        """Whether a rectangle is too small to be the table that a shape outlines."""
        top = top or self.top
        if top is None:
            return False
        if self._looks_round(top):
            return True
        top_area = table_outlines.visible_area(_points_of(top), self._frame)
        return table_outlines.visible_area(corners, self._frame) < MAX_MAT_SHARE * top_area

    def _is_same_top(self, corners: Floats, top: Shape) -> bool:
        return table_outlines.agreement(corners, _points_of(top), self._frame) >= SAME_TOP_AGREEMENT


def _points_of(shape: Shape) -> Floats:
    return np.vstack(shape.outlines)


def _claim_of(top: Shape | None) -> object:
    return (top.kind, top.parts, top.draft) if top else None


def _accepted(plane: PlaneAnnotation) -> PlaneAnnotation:
    """A person has now seen the top. A copy stays as doubtful as its original."""
    return replace(plane, draft=False, unsure=plane.unsure and plane.copied)


def _without_corners(plane: PlaneAnnotation) -> PlaneAnnotation:
    """The plane without its rectangle, and without the sizes that were that rectangle's."""
    if not plane.corners:
        return plane
    return replace(
        plane, corners=(), is_table=True, length=None, width=None, copied=False, scale_error=None
    )


def _in_order_of(corners: Floats, earlier: Floats) -> Floats:
    """The corners, numbered as the `earlier` ones were, so that typed sizes keep their sides."""
    if not len(earlier):
        return corners
    orders = [np.roll(way, shift, axis=0) for way in (corners, corners[::-1]) for shift in range(4)]
    return min(orders, key=lambda order: float(np.abs(order - earlier).sum()))
