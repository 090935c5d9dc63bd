"""The tools for the table's plane: its corners and edges, and a ruler."""

import numpy as np

from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.edges import NO_EDGES, lengths_of
from epviewer.geometry.plane.corners import CORNER_COUNT, check_corners
from epviewer.records.labels import as_points
from epviewer.services.table_marking import MarkedTable
from epviewer.workspace.label.table_plane import current_table, set_plane
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

GRAB_RADII = 2.0  # a press within this many hit radii of a corner or an end takes hold of it
MIN_EDGE_RADII = 6.0  # a shorter drag only places a corner
_NO_CORNERS: Floats = np.zeros((0, 2))


class CornersTool(Tool):
    """Marks the table: clicks place the corners of a rectangle, and a drag marks an edge.

    Corners that make no rectangle stay here, unsaved, until they are dragged right.
    """

    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.unsaved_corners: Floats | None = None  # (n, 2), shown in place of the stored ones
        self.active_corner: int | None = None  # the corner last touched, which the arrow keys move
        self._is_new_rectangle = False  # whether the unsaved corners were clicked, and not dragged
        self._dragged_edges: Floats | None = None  # (n, 2, 2), as the drag would leave them
        self._held_ends: Bools | None = None  # (n, 2): of the edges, while they are dragged
        self._may_draw_edge = False  # whether this press began on nothing
        self._point_at_press: Floats = np.zeros(2)
        self._table: MarkedTable | None = None
        self._table_key: object = None

    @property
    def hint(self) -> str:
        if 0 < len(self.corners) < CORNER_COUNT:
            return "Click the next corner, which may lie outside the photo. Esc gives up"
        if len(self.corners) == CORNER_COUNT:
            return "Drag the corners, also out of the photo, or drag along an edge to move that"
        return (
            "Click the four corners in order or, where they are out of view, drag along the edges"
        )

    @property
    def table(self) -> MarkedTable | None:
        """The stored table, which works out its edges once."""
        editor = self.editor
        key = editor.photo_labels, editor.labels, editor.loaded_photo
        if key != self._table_key:
            self._table_key = key
            self._table = current_table(editor)
        return self._table

    @property
    def corners(self) -> Floats:
        """The corners to show, saved or not, of shape (n, 2) with n up to four."""
        if self.unsaved_corners is not None:
            return self.unsaved_corners
        return self.table.corners if self.table else _NO_CORNERS

    @property
    def edges(self) -> Floats:
        """The edges to show, of shape (n, 2, 2). Those between the corners are left to them."""
        if self._dragged_edges is not None:
            return self._dragged_edges
        table = self.table
        return table.edges if table and (table.has_mat or not len(table.corners)) else NO_EDGES

    @property
    def magnified_point(self) -> Floats | None:
        """What is being dragged, or the pointer while there is a corner to place."""
        if self.press_event and self.active_corner is not None:
            return np.asarray(self.corners[self.active_corner])
        if self._dragged_edges is not None and self._held_ends is not None:
            return np.asarray(self._dragged_edges[self._held_ends][0])
        is_placing = self.press_event or len(self.corners) < CORNER_COUNT
        return self.pointer.position if self.pointer and is_placing else None

    @property
    def error(self) -> str | None:
        """Why the corners cannot be a rectangle's, once there are four."""
        try:
            if len(self.corners) == CORNER_COUNT:
                check_corners(self.corners)
        except ValueError as error:
            return str(error)
        return None

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        self.active_corner = None
        if not self.table or self._grab_corner(pointer) or self._grab_ends(pointer):
            return
        placed = _NO_CORNERS if self.unsaved_corners is None else self.unsaved_corners
        self._may_draw_edge = not len(placed)
        if len(placed) < CORNER_COUNT:
            self._is_new_rectangle = True
            self.unsaved_corners = np.vstack([placed, pointer.position])
            self.active_corner = len(placed)
            self._point_at_press = pointer.position

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        point = self._point_at_press + pointer.position - start.position
        is_long = pointer.distance_in_radii(start.position) >= MIN_EDGE_RADII
        if self._held_ends is not None and self._dragged_edges is not None:
            self._dragged_edges[self._held_ends] = point
        elif self._may_draw_edge and is_long and self.table:
            self.unsaved_corners = None
            self.active_corner = None
            new_edge = np.array([start.position, pointer.position])
            self._dragged_edges = self.table.edges_with(new_edge)
        else:
            self._dragged_edges = None
            self._move_active_corner(point)

    def click(self, pointer: PointerEvent) -> None:
        self._save_if_valid()

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self._dragged_edges is None:
            self._save_if_valid()
        elif lengths_of(self._dragged_edges).min() < pointer.hit_radius:
            self.editor.show_status("Not saved: the two ends of an edge are at the same place")
        else:
            self._save_edges("Mark an edge", self._dragged_edges)

    def right_click(self, pointer: PointerEvent) -> bool:
        """On an end of an edge, it removes that edge, unless it is the only one."""
        is_hit = self._ends_near(pointer).any(axis=1)
        if not is_hit.any() or len(self.edges) == 1:
            return False
        self._save_edges("Remove an edge", np.delete(self.edges, is_hit.argmax(), axis=0))
        return True

    def nudge(self, offset: Floats) -> None:
        """Move the active corner by (right, down) pixels."""
        if self.active_corner is not None and self.active_corner < len(self.corners):
            self._move_active_corner(self.corners[self.active_corner] + offset)
            self._save_if_valid()

    def set_size(self, name: str, metres: float | None) -> None:
        """Give the rectangle a "length" or a "width". Corners where edges meet become marked."""
        table = self.table
        if table and metres and len(table.corners) and not len(table.marked_corners):
            changes = table.with_corners(table.corners, is_table=True, **{name: metres})
            self.editor.commit("Set a size", changes)
        else:
            set_plane(self.editor, "Set a size", **{name: metres})

    def set_is_table(self, is_table: bool) -> None:
        """Say whether the marked corners are the table's, or those of a rectangle on it."""
        if self.table and len(self.table.marked_corners):
            changes = self.table.with_corners(self.table.marked_corners, is_table)
            self.editor.commit("Say whose corners they are", changes)

    def cancel(self) -> bool:
        had_unsaved = self.unsaved_corners is not None or self._dragged_edges is not None
        self.deactivate()
        return had_unsaved

    def undo_last_input(self) -> bool:
        """Take back the last corner that was clicked, or else go back to the stored ones."""
        if self.unsaved_corners is None:
            return False
        if not self._is_new_rectangle or len(self.unsaved_corners) == 1:
            self.unsaved_corners = None
        else:
            self.unsaved_corners = self.unsaved_corners[:-1]
        self.active_corner = None
        self.reset()
        return True

    def reset(self) -> None:
        super().reset()
        self._dragged_edges = None
        self._held_ends = None
        self._may_draw_edge = False

    def deactivate(self) -> None:
        super().deactivate()
        self.unsaved_corners = None
        self.active_corner = None

    def _grab_corner(self, pointer: PointerEvent) -> bool:
        distances = [pointer.distance_in_radii(corner) for corner in self.corners]
        if min(distances, default=np.inf) > GRAB_RADII:
            return False
        self.active_corner = int(np.argmin(distances))
        self._point_at_press = self.corners[self.active_corner].copy()
        return True

    def _grab_ends(self, pointer: PointerEvent) -> bool:
        """Where two edges end together, at a corner in view, both are held."""
        is_near = self._ends_near(pointer)
        if self.unsaved_corners is not None or not is_near.any():
            return False
        self._held_ends = is_near
        self._dragged_edges = self.edges.copy()
        self._point_at_press = self._dragged_edges[is_near][0]
        return True

    def _ends_near(self, pointer: PointerEvent) -> Bools:
        distances = np.linalg.norm(self.edges - pointer.position, axis=-1)
        return np.asarray(distances <= GRAB_RADII * pointer.hit_radius)

    def _move_active_corner(self, point: Floats) -> None:
        if self.active_corner is not None:
            if self.unsaved_corners is None:
                self._is_new_rectangle = False
            self.unsaved_corners = self.corners.copy()
            self.unsaved_corners[self.active_corner] = point

    def _save_if_valid(self) -> None:
        corners = self.unsaved_corners
        if error := self.error:
            self.editor.show_status(f"Not saved: {error}")
        elif self.table and corners is not None and len(corners) == CORNER_COUNT:
            self.unsaved_corners = None
            mark = (
                self.table.with_new_corners if self._is_new_rectangle else self.table.with_corners
            )
            self.editor.commit("Set the corners", mark(corners))

    def _save_edges(self, title: str, edges: Floats) -> None:
        assert self.table is not None
        try:
            changes = self.table.with_edges(edges)
        except ValueError as error:
            self.editor.show_status(f"Not saved: {error}")
            return
        self.editor.commit(title, changes)


class RulerTool(Tool):
    """Measures between two points of the table, or sets the scale from a known distance."""

    hint = "Drag between two points of the table, or click one and then the other"
    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.endpoints: Floats = np.zeros((0, 2))  # none, one or both

    @property
    def magnified_point(self) -> Floats | None:
        return self.pointer.position if self.pointer else None

    def click(self, pointer: PointerEvent) -> None:
        if len(self.endpoints) == 2:  # a third click begins a new line
            self.endpoints = self.endpoints[:0]
        self.endpoints = np.vstack([self.endpoints, pointer.position])
        self.editor.notify_changed()

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.endpoints = np.array([start.position, pointer.position])

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.editor.notify_changed()

    def set_length(self, metres: float) -> None:
        """Take the scale from the distance that was just measured."""
        span = as_points(self.endpoints)
        set_plane(self.editor, "Set a known distance", span=span, span_length=metres)

    def cancel(self) -> bool:
        had_endpoints = len(self.endpoints) > 0
        self.deactivate()
        return had_endpoints

    def deactivate(self) -> None:
        super().deactivate()
        self.endpoints = self.endpoints[:0]
