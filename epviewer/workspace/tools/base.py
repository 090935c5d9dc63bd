"""What every tool is given, and what the canvas may ask of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Shape
from epviewer.workspace.bench import Workbench


@dataclass(frozen=True, eq=False)
class Pointer:
    at: Floats
    reach: float  # how near counts as touching, which depends on the zoom
    shift: bool = False
    seconds: float = 0.0

    def distance(self, point: Floats | tuple[float, float]) -> float:
        """In reaches."""
        return float(np.linalg.norm(self.at - point) / self.reach)


class Tool:
    """A tool does nothing about an event unless it says otherwise."""

    magnifies = False

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.pointer: Pointer | None = None  # where it last was over the canvas
        self.pressed: Pointer | None = None
        self.dragging = False  # whether it has gone further since the press than a click does
        self.previews: Mapping[str, Shape] = {}  # by id, the shapes as the drag would leave them
        self.band: Floats | None = None  # two corners of a rubber band

    @property
    def hint(self) -> str:
        return ""

    def press(self, pointer: Pointer) -> None:
        self.pointer, self.pressed, self.dragging = pointer, pointer, False

    def move(self, pointer: Pointer) -> None:
        self.pointer = pointer
        if self.pressed:
            self.dragging |= pointer.distance(self.pressed.at) > 0.6
            if self.dragging:
                self.drag(self.pressed, pointer)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        if pressed := self.pressed:
            try:
                self.drop(pressed, pointer) if self.dragging else self.click(pressed)
            finally:
                self.reset()

    def double_click(self, pointer: Pointer) -> None:
        """Comes in place of the second press."""
        self.press(pointer)

    def click(self, pointer: Pointer) -> None: ...

    def right_click(self, pointer: Pointer) -> bool:
        """Returns whether it was used. If not, the canvas shows its menu."""
        return False

    def drag(self, start: Pointer, pointer: Pointer) -> None: ...

    def drop(self, start: Pointer, pointer: Pointer) -> None: ...

    def finish(self) -> None:
        """Enter."""

    def cancel(self) -> bool:
        """Esc. Returns whether there was anything to cancel."""
        busy = self.pressed is not None
        self.reset()
        return busy

    def take_back(self) -> bool:
        """Undo, for a tool in the middle of something. Returns whether it was."""
        return False

    def reset(self) -> None:
        """The gesture is over."""
        self.pressed, self.dragging, self.previews, self.band = None, False, {}, None

    def leave(self) -> None:
        """Another tool or photo is taken up."""
        self.reset()

    def inside(self, point: Floats) -> Floats:
        """The nearest point of the photo."""
        assert self.bench.picture is not None
        frame = self.bench.picture.photo.frame
        return np.asarray(np.clip(point, 0, (frame.width, frame.height)))
