"""The tools for the table's plane: its four corners, and a ruler."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.calibration import check_corners
from epviewer.scene.labels import as_points
from epviewer.workspace.bench import Workbench
from epviewer.workspace.measuring import set_plane
from epviewer.workspace.tools.base import Pointer, Tool

GRAB = 2.0  # reaches


class Corners(Tool):
    """Corners that make no rectangle stay here, unsaved, until they are dragged right."""

    magnifies = True

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.unsaved: Floats | None = None
        self.held: int | None = None  # the corner last touched, which the arrow keys move
        self.awaited_in: str | None = None  # the photo whose rectangle is still to be marked
        self._from = np.zeros(2)

    @property
    def from_plates(self) -> bool:
        plane = self.bench.sheet.plane
        if not plane or plane.corners or plane.is_table:
            return False
        return self.awaited_in != self.bench.name

    @property
    def hint(self) -> str:
        if self.from_plates and self.unsaved is None:
            return "The plates give the plane: label several, far apart, and outline the table"
        return "Click the four corners in order, then drag them. They may lie outside the photo"

    @property
    def corners(self) -> Floats:
        plane = self.bench.sheet.plane
        stored = np.reshape(plane.corners if plane else (), (-1, 2))
        return stored if self.unsaved is None else self.unsaved

    @property
    def fault(self) -> str | None:
        try:
            if len(self.corners) == 4:
                check_corners(self.corners)
        except ValueError as error:
            return str(error)
        return None

    def press(self, pointer: Pointer) -> None:
        super().press(pointer)
        corners = self.corners
        distances = list(map(pointer.distance, corners))
        self.held = int(np.argmin(distances)) if min(distances, default=np.inf) <= GRAB else None
        if self.held is None and len(corners) < 4:
            self.unsaved, self.held = np.vstack([corners, pointer.at]), len(corners)
        if self.held is not None:
            self._from = self.corners[self.held].copy()

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        self._put(self._from + pointer.at - start.at)

    def click(self, pointer: Pointer) -> None:
        self._save()

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        self._save()

    def nudge(self, by: Floats) -> None:
        if self.held is not None and self.held < len(self.corners):
            self._put(self.corners[self.held] + by)
            self._save()

    def cancel(self) -> bool:
        busy = self.unsaved is not None
        self.leave()
        return busy

    def take_back(self) -> bool:
        if self.unsaved is None:
            return False
        stored = self.bench.sheet.plane and self.bench.sheet.plane.corners
        self.unsaved = None if stored or len(self.unsaved) == 1 else self.unsaved[:-1]
        self.reset()
        return True

    def leave(self) -> None:
        super().leave()
        self.unsaved = self.held = None

    def _put(self, point: Floats) -> None:
        if self.held is not None:
            self.unsaved = self.corners.copy()
            self.unsaved[self.held] = point

    def _save(self) -> None:
        if fault := self.fault:
            self.bench.say(f"Not saved: {fault}")
        elif self.unsaved is not None and len(self.unsaved) == 4:
            corners, self.unsaved = as_points(self.unsaved), None
            set_plane(self.bench, "Set the corners", corners=corners)


class Ruler(Tool):
    hint = "Drag between two points of the table, or click one and then the other"
    magnifies = True

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.ends: Floats = np.zeros((0, 2))

    def click(self, pointer: Pointer) -> None:
        self.ends = np.vstack([self.ends[: len(self.ends) % 2], pointer.at])
        self.bench.changed()

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        self.ends = np.array([start.at, pointer.at])

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        self.bench.changed()

    def set_length(self, metres: float) -> None:
        """Take the scale from the distance that was just measured."""
        set_plane(self.bench, "Set a known distance", span=as_points(self.ends), span_length=metres)

    def cancel(self) -> bool:
        busy = len(self.ends) > 0
        self.leave()
        return busy

    def leave(self) -> None:
        super().leave()
        self.ends = self.ends[:0]
