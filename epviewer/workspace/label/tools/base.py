"""The base class of the tools, which turns the pointer's events into clicks and drags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape
from epviewer.workspace.project.editor import ProjectEditor

MAX_CLICK_RADII = 0.6  # hit radii that the pointer may move during a click


@dataclass(frozen=True, eq=False)
class PointerEvent:
    """A press, move or release of the pointer over the canvas."""

    position: Floats  # (2,), in the photo's pixels
    hit_radius: float  # how near counts as touching, in the photo's pixels: it depends on the zoom
    shift_held: bool = False
    timestamp: float = 0.0  # seconds
    control_held: bool = False

    def distance_in_radii(self, point: Floats | tuple[float, float]) -> float:
        """The distance from the pointer to a point of the photo, in hit radii."""
        return float(np.linalg.norm(self.position - point) / self.hit_radius)


class Tool:
    """What the pointer does on the canvas.

    The canvas calls `press`, `move` and `release`. A subclass overrides what those lead to:
    `click`, or `drag` and then `drop`. By default they do nothing.
    """

    is_plane_tool = False  # whether it marks the table's plane, and not shapes
    keeps_selection = False  # whether it works on the selected shapes

    def __init__(self, editor: ProjectEditor) -> None:
        self.editor = editor
        self.pointer: PointerEvent | None = None  # where it last was over the canvas
        self.press_event: PointerEvent | None = None  # while the button is down
        self.is_dragging = False  # whether it has gone further since the press than a click does
        self.preview_shapes: Mapping[str, Shape] = {}  # by id, as the drag would leave them
        self.rubber_band: Floats | None = None  # (2, 2): two opposite corners
        # To be called with the tool and the label, whenever the user has drawn a shape with it.
        self.on_shape_made: Callable[[Tool, str], None] = lambda tool, label: None

    @property
    def hint(self) -> str:
        """How to use the tool, for the status bar."""
        return ""

    def press(self, pointer: PointerEvent) -> None:
        """Begin a gesture, which may turn out to be a click or a drag."""
        self.pointer = pointer
        self.press_event = pointer
        self.is_dragging = False

    def move(self, pointer: PointerEvent) -> None:
        """Track the pointer, and call `drag` once it has left the place of the press."""
        self.pointer = pointer
        if not self.press_event:
            return
        if pointer.distance_in_radii(self.press_event.position) > MAX_CLICK_RADII:
            self.is_dragging = True
        if self.is_dragging:
            self.drag(self.press_event, pointer)

    def release(self, pointer: PointerEvent) -> None:
        """End the gesture with `drop` or `click`."""
        self.move(pointer)
        start = self.press_event
        if not start:
            return
        try:
            if self.is_dragging:
                self.drop(start, pointer)
            else:
                self.click(start)
        finally:
            self.reset()

    def double_click(self, pointer: PointerEvent) -> None:
        """Handle the second press of a double click, which comes in place of `press`."""
        self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        """Handle a press and a release in one place."""

    def right_click(self, pointer: PointerEvent) -> bool:
        """Handle a right click, and return whether it was used. If not, the canvas shows a menu."""
        return False

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        """Preview a drag that began at `start`."""

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        """Complete a drag that began at `start`."""

    def end_drag(self) -> None:
        """Put down what is being dragged, so that a command acts on the shape as it is seen."""

    def finish(self) -> None:
        """Handle Enter."""

    def cancel(self) -> bool:
        """Handle Esc, and return whether there was anything to cancel."""
        was_pressed = self.press_event is not None
        self.reset()
        return was_pressed

    def undo_last_input(self) -> bool:
        """Take back the latest part of unfinished work, and return whether there was any."""
        return False

    def reset(self) -> None:
        """Clear the state of the current gesture."""
        self.press_event = None
        self.is_dragging = False
        self.preview_shapes = {}
        self.rubber_band = None

    def deactivate(self) -> None:
        """Clear what must not carry over to another tool or photo."""
        self.reset()

    def clamp_to_photo(self, point: Floats) -> Floats:
        """The nearest point within the photo, for each of some points of shape (..., 2)."""
        assert self.editor.loaded_photo is not None
        frame = self.editor.loaded_photo.photo.frame
        return np.asarray(np.clip(point, 0, (frame.width, frame.height)))
