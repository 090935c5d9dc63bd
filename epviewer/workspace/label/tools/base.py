"""What every tool is given, and what the canvas may ask of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape
from epviewer.workspace.project.editor import ProjectEditor


@dataclass(frozen=True, eq=False)
class PointerEvent:
    position: Floats
    hit_radius: float  # how near counts as touching, which depends on the zoom
    shift_held: bool = False
    timestamp: float = 0.0

    def distance_in_radii(self, point: Floats | tuple[float, float]) -> float:
        """In reaches."""
        return float(np.linalg.norm(self.position - point) / self.hit_radius)


class Tool:
    """A tool does nothing about an event unless it says otherwise."""

    is_plane_tool = False

    def __init__(self, editor: ProjectEditor) -> None:
        self.editor = editor
        self.pointer: PointerEvent | None = None  # where it last was over the canvas
        self.press_event: PointerEvent | None = None
        self.is_dragging = False  # whether it has gone further since the press than a click does
        self.preview_shapes: Mapping[
            str, Shape
        ] = {}  # by id, the shapes as the drag would leave them
        self.rubber_band: Floats | None = None  # two corners of a rubber band

    @property
    def hint(self) -> str:
        return ""

    def press(self, pointer: PointerEvent) -> None:
        self.pointer = pointer
        self.press_event = pointer
        self.is_dragging = False

    def move(self, pointer: PointerEvent) -> None:
        self.pointer = pointer
        if self.press_event:
            self.is_dragging |= pointer.distance_in_radii(self.press_event.position) > 0.6
            if self.is_dragging:
                self.drag(self.press_event, pointer)

    def release(self, pointer: PointerEvent) -> None:
        self.move(pointer)
        if pressed := self.press_event:
            try:
                self.drop(pressed, pointer) if self.is_dragging else self.click(pressed)
            finally:
                self.reset()

    def double_click(self, pointer: PointerEvent) -> None:
        """Comes in place of the second press."""
        self.press(pointer)

    def click(self, pointer: PointerEvent) -> None: ...

    def right_click(self, pointer: PointerEvent) -> bool:
        """Returns whether it was used. If not, the canvas shows its menu."""
        return False

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None: ...

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None: ...

    def finish(self) -> None:
        """Enter."""

    def cancel(self) -> bool:
        """Esc. Returns whether there was anything to cancel."""
        busy = self.press_event is not None
        self.reset()
        return busy

    def undo_last_input(self) -> bool:
        """Undo, for a tool in the middle of something. Returns whether it was."""
        return False

    def reset(self) -> None:
        """The gesture is over."""
        self.press_event = None
        self.is_dragging = False
        self.preview_shapes = {}
        self.rubber_band = None

    def deactivate(self) -> None:
        """Another tool or photo is taken up."""
        self.reset()

    def clamp_to_photo(self, point: Floats) -> Floats:
        """The nearest point of the photo."""
        assert self.editor.loaded_photo is not None
        frame = self.editor.loaded_photo.photo.frame
        return np.asarray(np.clip(point, 0, (frame.width, frame.height)))
