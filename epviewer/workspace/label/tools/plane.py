"""The tools for the table's plane: its four corners, and a ruler."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.corners import check_corners
from epviewer.records.labels import as_points
from epviewer.workspace.label.table_plane import set_plane
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

GRAB_RADII = 2.0  # a press within this many hit radii of a corner takes hold of it
CORNER_COUNT = 4


class CornersTool(Tool):
    """Marks the four corners of a rectangle on the table.

    Corners that make no rectangle stay here, unsaved, until they are dragged right.
    """

    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.unsaved_corners: Floats | None = None  # (n, 2), shown in place of the stored ones
        self.active_corner: int | None = None  # the corner last touched, which the arrow keys move
        # The photo for which the user has chosen a rectangle, and has still to mark it.
        self.photo_awaiting_corners: str | None = None
        self._corner_at_press = np.zeros(2)

    @property
    def is_plane_from_plates(self) -> bool:
        """Whether the current photo's plane comes from its plates, and not from corners."""
        plane = self.editor.photo_labels.plane
        if not plane or plane.corners or plane.is_table:
            return False
        return self.photo_awaiting_corners != self.editor.photo_name

    @property
    def hint(self) -> str:
        if self.is_plane_from_plates and self.unsaved_corners is None:
            return "The plates give the plane: label several, far apart, and outline the table"
        return "Click the four corners in order, then drag them. They may lie outside the photo"

    @property
    def corners(self) -> Floats:
        """The corners to show, saved or not, of shape (n, 2) with n up to four."""
        if self.unsaved_corners is not None:
            return self.unsaved_corners
        plane = self.editor.photo_labels.plane
        return np.reshape(plane.corners if plane else (), (-1, 2))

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
        corners = self.corners
        distances = [pointer.distance_in_radii(corner) for corner in corners]
        if distances and min(distances) <= GRAB_RADII:
            self.active_corner = int(np.argmin(distances))
        elif len(corners) < CORNER_COUNT:
            self.unsaved_corners = np.vstack([corners, pointer.position])
            self.active_corner = len(corners)
        else:
            self.active_corner = None
            return
        self._corner_at_press = self.corners[self.active_corner].copy()

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self._move_active_corner(self._corner_at_press + pointer.position - start.position)

    def click(self, pointer: PointerEvent) -> None:
        self._save_if_valid()

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self._save_if_valid()

    def nudge(self, offset: Floats) -> None:
        """Move the active corner by (right, down) pixels."""
        if self.active_corner is not None and self.active_corner < len(self.corners):
            self._move_active_corner(self.corners[self.active_corner] + offset)
            self._save_if_valid()

    def cancel(self) -> bool:
        had_unsaved = self.unsaved_corners is not None
        self.deactivate()
        return had_unsaved

    def undo_last_input(self) -> bool:
        """Go back to the stored corners or, with none stored, take back the last one."""
        if self.unsaved_corners is None:
            return False
        plane = self.editor.photo_labels.plane
        if (plane and plane.corners) or len(self.unsaved_corners) == 1:
            self.unsaved_corners = None
        else:
            self.unsaved_corners = self.unsaved_corners[:-1]
        self.reset()
        return True

    def deactivate(self) -> None:
        super().deactivate()
        self.unsaved_corners = None
        self.active_corner = None

    def _move_active_corner(self, point: Floats) -> None:
        if self.active_corner is not None:
            self.unsaved_corners = self.corners.copy()
            self.unsaved_corners[self.active_corner] = point

    def _save_if_valid(self) -> None:
        if error := self.error:
            self.editor.show_status(f"Not saved: {error}")
        elif self.unsaved_corners is not None and len(self.unsaved_corners) == CORNER_COUNT:
            corners = as_points(self.unsaved_corners)
            self.unsaved_corners = None
            set_plane(self.editor, "Set the corners", corners=corners)


class RulerTool(Tool):
    """Measures between two points of the table, or sets the scale from a known distance."""

    hint = "Drag between two points of the table, or click one and then the other"
    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.endpoints: Floats = np.zeros((0, 2))  # none, one or both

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
