"""The tools for the table's plane: its four corners, and a ruler."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.calibration import check_corners
from epviewer.records.labels import as_points
from epviewer.workspace.label.table_plane import set_plane
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

GRAB_RADII = 2.0  # reaches


class CornersTool(Tool):
    """Corners that make no rectangle stay here, unsaved, until they are dragged right."""

    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.unsaved_corners: Floats | None = None
        self.active_corner: int | None = None  # the corner last touched, which the arrow keys move
        self.photo_awaiting_corners: str | None = (
            None  # the photo whose rectangle is still to be marked
        )
        self._from = np.zeros(2)

    @property
    def is_plane_from_plates(self) -> bool:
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
        plane = self.editor.photo_labels.plane
        stored = np.reshape(plane.corners if plane else (), (-1, 2))
        return stored if self.unsaved_corners is None else self.unsaved_corners

    @property
    def error(self) -> str | None:
        try:
            if len(self.corners) == 4:
                check_corners(self.corners)
        except ValueError as error:
            return str(error)
        return None

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        corners = self.corners
        distances = list(map(pointer.distance_in_radii, corners))
        self.active_corner = (
            int(np.argmin(distances)) if min(distances, default=np.inf) <= GRAB_RADII else None
        )
        if self.active_corner is None and len(corners) < 4:
            self.unsaved_corners = np.vstack([corners, pointer.position])
            self.active_corner = len(corners)
        if self.active_corner is not None:
            self._from = self.corners[self.active_corner].copy()

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self._put(self._from + pointer.position - start.position)

    def click(self, pointer: PointerEvent) -> None:
        self._save()

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self._save()

    def nudge(self, by: Floats) -> None:
        if self.active_corner is not None and self.active_corner < len(self.corners):
            self._put(self.corners[self.active_corner] + by)
            self._save()

    def cancel(self) -> bool:
        busy = self.unsaved_corners is not None
        self.deactivate()
        return busy

    def undo_last_input(self) -> bool:
        if self.unsaved_corners is None:
            return False
        stored = self.editor.photo_labels.plane and self.editor.photo_labels.plane.corners
        self.unsaved_corners = (
            None if stored or len(self.unsaved_corners) == 1 else self.unsaved_corners[:-1]
        )
        self.reset()
        return True

    def deactivate(self) -> None:
        super().deactivate()
        self.unsaved_corners = self.active_corner = None

    def _put(self, point: Floats) -> None:
        if self.active_corner is not None:
            self.unsaved_corners = self.corners.copy()
            self.unsaved_corners[self.active_corner] = point

    def _save(self) -> None:
        if fault := self.error:
            self.editor.show_status(f"Not saved: {fault}")
        elif self.unsaved_corners is not None and len(self.unsaved_corners) == 4:
            corners = as_points(self.unsaved_corners)
            self.unsaved_corners = None
            set_plane(self.editor, "Set the corners", corners=corners)


class RulerTool(Tool):
    hint = "Drag between two points of the table, or click one and then the other"
    is_plane_tool = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.endpoints: Floats = np.zeros((0, 2))

    def click(self, pointer: PointerEvent) -> None:
        self.endpoints = np.vstack([self.endpoints[: len(self.endpoints) % 2], pointer.position])
        self.editor.notify_changed()

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.endpoints = np.array([start.position, pointer.position])

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.editor.notify_changed()

    def set_length(self, metres: float) -> None:
        """Take the scale from the distance that was just measured."""
        set_plane(
            self.editor, "Set a known distance", span=as_points(self.endpoints), span_length=metres
        )

    def cancel(self) -> bool:
        busy = len(self.endpoints) > 0
        self.deactivate()
        return busy

    def deactivate(self) -> None:
        super().deactivate()
        self.endpoints = self.endpoints[:0]
