"""The tool that selects, moves and reshapes."""

import numpy as np

from epviewer.scene.labels import Kind, Shape
from epviewer.store.edits import Change
from epviewer.workspace.bench import Workbench
from epviewer.workspace.shape_edits import kept_inside
from epviewer.workspace.tools import hits
from epviewer.workspace.tools.base import Pointer, Tool


class Select(Tool):
    hint = (
        "Click to select, and again for what is underneath. Drag a shape, a vertex or an edge. "
        "Right-click deletes a vertex"
    )

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._grip: hits.Grip | None = None
        self._under: list[Shape] = []
        self._moving: list[Shape] = []  # as they were at the press
        self._cycles = False
        self._last: Pointer | None = None  # the click before

    @property
    def handled(self) -> Shape | None:
        """The shape that shows its handles."""
        selected = self.bench.selected if len(self.bench.selection) == 1 else []
        return next((shape for shape in selected if not (shape.locked or shape.hidden)), None)

    def grip_at(self, pointer: Pointer) -> hits.Grip | None:
        return hits.grip_at(shape, pointer) if (shape := self.handled) else None

    def press(self, pointer: Pointer) -> None:
        super().press(pointer)
        bench = self.bench
        self._grip = None if pointer.shift else self.grip_at(pointer)
        self._under = hits.shapes_at(bench.sheet.shapes, pointer)
        # Only where the last click was does a larger shape stay selected, to be dragged or cycled.
        candidates = self._under if self._is_again(pointer) else self._under[:1]
        self._cycles = any(shape.id in bench.selection for shape in candidates)
        if not (self._grip or self._cycles or pointer.shift):
            bench.select(shape.id for shape in self._under[:1])
        self._moving = [shape for shape in bench.selected if not (shape.locked or shape.hidden)]

    def double_click(self, pointer: Pointer) -> None:
        if (grip := self.grip_at(pointer)) and grip.is_new and self._grip and self._grip.is_new:
            self._reshape("Insert a vertex", grip.shape, hits.with_handle_at(grip, grip.at))
        else:
            self.press(pointer)

    def click(self, pointer: Pointer) -> None:
        ids, selection = [shape.id for shape in self._under], self.bench.selection
        if pointer.shift:
            self.bench.select(selection ^ set(ids[:1]))
        elif self._cycles and not self._grip:
            again = self._is_again(pointer)
            now = [n for n, one in enumerate(ids) if {one} == selection]
            self.bench.select([ids[(now[0] + 1) % len(ids) if now and again else 0]])
        self._last = pointer

    def right_click(self, pointer: Pointer) -> bool:
        if (grip := self.grip_at(pointer)) and not grip.is_new:
            self._reshape("Delete a vertex", grip.shape, hits.with_handle_at(grip, None))
            return True
        under = [shape.id for shape in hits.shapes_at(self.bench.sheet.shapes, pointer)]
        if not self.bench.selection & set(under[:1]):
            self.bench.select(under[:1])
        return False

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        assert self.bench.picture is not None
        if grip := self._grip:
            point = grip.at + pointer.at - start.at
            free = grip.shape.kind is Kind.ELLIPSE  # a plate may run out of the photo
            shape = hits.with_handle_at(grip, point if free else self.inside(point))
            if _fault(shape) is None:
                self.previews = {shape.id: shape}
        elif self._under and self._moving and not start.shift:
            by = kept_inside(self._moving, pointer.at - start.at, self.bench.picture.photo.frame)
            self.previews = {shape.id: shape.moved(by) for shape in self._moving}
        else:
            self.band = np.array([start.at, pointer.at])

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        if self.band is not None:
            within = hits.shapes_within(self.bench.sheet.shapes, self.band)
            self.bench.select(self.bench.selection | {shape.id for shape in within})
            return
        title = "Move"
        if self._grip:
            title = "Insert a vertex" if self._grip.is_new else "Move a vertex"
        moved = [shape for shape in self._moving if shape.id in self.previews]
        self.bench.commit(title, [Change(shape, self.previews[shape.id]) for shape in moved])

    def end_drag(self) -> None:
        """Put down what is being dragged, so that a command acts on the shape as it is seen."""
        if self.pressed and self.pointer:
            self.release(self.pointer)

    def cancel(self) -> bool:
        busy = super().cancel()
        if not busy and self.bench.selection:
            self.bench.select(())
            return True
        return busy

    def _is_again(self, pointer: Pointer) -> bool:
        return self._last is not None and pointer.distance(self._last.at) <= 1

    def _reshape(self, title: str, before: Shape, after: Shape) -> None:
        if fault := _fault(after):
            self.bench.say(fault.capitalize())
        else:
            self.bench.commit(title, [Change(before, after)])


def _fault(shape: Shape) -> str | None:
    try:
        shape.check()
    except ValueError as error:
        return str(error)
    return None
