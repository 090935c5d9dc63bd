"""The tool that selects, moves and reshapes."""

import numpy as np

from epviewer.records.labels import Shape, ShapeKind
from epviewer.store.edits import RecordChange
from epviewer.workspace.label.shape_edits import clamp_offset
from epviewer.workspace.label.tools import hit_testing
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor


class SelectTool(Tool):
    hint = (
        "Click to select, and again for what is underneath. Drag a shape, a vertex or an edge. "
        "Right-click deletes a vertex"
    )

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self._grip: hit_testing.ShapeHandle | None = None
        self._under: list[Shape] = []
        self._moving: list[Shape] = []  # as they were at the press
        self._cycles = False
        self._last: PointerEvent | None = None  # the click before

    @property
    def shape_with_handles(self) -> Shape | None:
        """The shape that shows its handles."""
        selected = self.editor.selected_shapes if len(self.editor.selected_ids) == 1 else []
        return next((shape for shape in selected if not (shape.locked or shape.hidden)), None)

    def handle_at(self, pointer: PointerEvent) -> hit_testing.ShapeHandle | None:
        return hit_testing.handle_at(shape, pointer) if (shape := self.shape_with_handles) else None

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        editor = self.editor
        self._grip = None if pointer.shift_held else self.handle_at(pointer)
        self._under = hit_testing.shapes_at(editor.photo_labels.shapes, pointer)
        # Only where the last click was does a larger shape stay selected, to be dragged or cycled.
        candidates = self._under if self._is_again(pointer) else self._under[:1]
        self._cycles = any(shape.id in editor.selected_ids for shape in candidates)
        if not (self._grip or self._cycles or pointer.shift_held):
            editor.select(shape.id for shape in self._under[:1])
        self._moving = [
            shape for shape in editor.selected_shapes if not (shape.locked or shape.hidden)
        ]

    def double_click(self, pointer: PointerEvent) -> None:
        if (grip := self.handle_at(pointer)) and grip.is_new and self._grip and self._grip.is_new:
            self._reshape(
                "Insert a vertex", grip.shape, hit_testing.move_handle(grip, grip.position)
            )
        else:
            self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        ids = [shape.id for shape in self._under]
        selection = self.editor.selected_ids
        if pointer.shift_held:
            self.editor.select(selection ^ set(ids[:1]))
        elif self._cycles and not self._grip:
            again = self._is_again(pointer)
            now = [n for n, one in enumerate(ids) if {one} == selection]
            self.editor.select([ids[(now[0] + 1) % len(ids) if now and again else 0]])
        self._last = pointer

    def right_click(self, pointer: PointerEvent) -> bool:
        if (grip := self.handle_at(pointer)) and not grip.is_new:
            self._reshape("Delete a vertex", grip.shape, hit_testing.move_handle(grip, None))
            return True
        under = [
            shape.id for shape in hit_testing.shapes_at(self.editor.photo_labels.shapes, pointer)
        ]
        if not self.editor.selected_ids & set(under[:1]):
            self.editor.select(under[:1])
        return False

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        assert self.editor.loaded_photo is not None
        if grip := self._grip:
            point = grip.position + pointer.position - start.position
            free = grip.shape.kind is ShapeKind.ELLIPSE  # a plate may run out of the photo
            shape = hit_testing.move_handle(grip, point if free else self.clamp_to_photo(point))
            if _fault(shape) is None:
                self.preview_shapes = {shape.id: shape}
        elif self._under and self._moving and not start.shift_held:
            by = clamp_offset(
                self._moving,
                pointer.position - start.position,
                self.editor.loaded_photo.photo.frame,
            )
            self.preview_shapes = {shape.id: shape.translated(by) for shape in self._moving}
        else:
            self.rubber_band = np.array([start.position, pointer.position])

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self.rubber_band is not None:
            within = hit_testing.shapes_within(self.editor.photo_labels.shapes, self.rubber_band)
            self.editor.select(self.editor.selected_ids | {shape.id for shape in within})
            return
        title = "Move"
        if self._grip:
            title = "Insert a vertex" if self._grip.is_new else "Move a vertex"
        moved = [shape for shape in self._moving if shape.id in self.preview_shapes]
        self.editor.commit(
            title, [RecordChange(shape, self.preview_shapes[shape.id]) for shape in moved]
        )

    def end_drag(self) -> None:
        """Put down what is being dragged, so that a command acts on the shape as it is seen."""
        if self.press_event and self.pointer:
            self.release(self.pointer)

    def cancel(self) -> bool:
        busy = super().cancel()
        if not busy and self.editor.selected_ids:
            self.editor.select(())
            return True
        return busy

    def _is_again(self, pointer: PointerEvent) -> bool:
        return self._last is not None and pointer.distance_in_radii(self._last.position) <= 1

    def _reshape(self, title: str, before: Shape, after: Shape) -> None:
        if fault := _fault(after):
            self.editor.show_status(fault.capitalize())
        else:
            self.editor.commit(title, [RecordChange(before, after)])


def _fault(shape: Shape) -> str | None:
    try:
        shape.validate()
    except ValueError as error:
        return str(error)
    return None
