"""The tool that selects, moves and reshapes."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, ShapeKind
from epviewer.workspace.label.shape_edits import clamp_offset, mending_change, shown_shapes
from epviewer.workspace.label.tools import hit_testing
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.label.tools.hit_testing import ShapeHandle, is_touchable
from epviewer.workspace.project.editor import ProjectEditor


class SelectTool(Tool):
    """Selects with a click or a rubber band, and drags shapes or their handles."""

    hint = (
        "Click to select, and again for what is underneath. Drag a shape, a vertex or an edge. "
        "Right-click deletes a vertex"
    )
    keeps_selection = True

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self._previous_click: PointerEvent | None = None
        # The rest is as it was at the latest press.
        self._pressed_handle: ShapeHandle | None = None
        self._pressed_shapes: list[Shape] = []  # under the pointer, the smallest first
        self._pressed_on_selection = False
        self._movable_shapes: list[Shape] = []

    @property
    def shape_with_handles(self) -> Shape | None:
        """The shape that shows its handles: the only selected one, if it can be changed."""
        if len(self.editor.selected_ids) != 1:
            return None
        return next(filter(is_touchable, self.editor.selected_shapes), None)

    def handle_at(self, pointer: PointerEvent) -> ShapeHandle | None:
        """The handle under the pointer, of those that are shown."""
        shape = self.shape_with_handles
        return hit_testing.handle_at(shape, pointer) if shape else None

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        editor = self.editor
        self._pressed_handle = None if pointer.shift_held else self.handle_at(pointer)
        self._pressed_shapes = hit_testing.shapes_at(shown_shapes(editor), pointer)
        smallest = self._pressed_shapes[:1]
        # Only where the last click was does a larger shape stay selected, to be dragged or cycled.
        candidates = self._pressed_shapes if self._is_at_previous_click(pointer) else smallest
        self._pressed_on_selection = any(shape.id in editor.selected_ids for shape in candidates)
        if not (self._pressed_handle or self._pressed_on_selection or pointer.shift_held):
            editor.select(shape.id for shape in smallest)
        self._movable_shapes = list(filter(is_touchable, editor.selected_shapes))

    def double_click(self, pointer: PointerEvent) -> None:
        """Insert a vertex, if both presses were on an edge."""
        first = self._pressed_handle
        handle = self.handle_at(pointer)
        if first and first.is_new and handle and handle.is_new:
            reshaped = hit_testing.move_handle(handle, handle.position)
            self._commit_if_valid("Insert a vertex", handle.shape, reshaped)
        else:
            self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        if pointer.shift_held:
            toggled_ids = {shape.id for shape in self._pressed_shapes[:1]}
            self.editor.select(self.editor.selected_ids ^ toggled_ids)
        elif self._pressed_on_selection and not self._pressed_handle:
            self.editor.select([self._next_in_cycle(pointer).id])
        self._previous_click = pointer

    def right_click(self, pointer: PointerEvent) -> bool:
        """Delete a vertex, or else select the shape that the canvas's menu is to act on."""
        handle = self.handle_at(pointer)
        if handle and not handle.is_new:
            reshaped = hit_testing.move_handle(handle, None)
            self._commit_if_valid("Delete a vertex", handle.shape, reshaped)
            return True
        smallest = hit_testing.shapes_at(shown_shapes(self.editor), pointer)[:1]
        if not any(shape.id in self.editor.selected_ids for shape in smallest):
            self.editor.select(shape.id for shape in smallest)
        return False

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        assert self.editor.loaded_photo is not None
        if handle := self._pressed_handle:
            point: Floats = handle.position + pointer.position - start.position
            if handle.shape.kind is not ShapeKind.ELLIPSE:  # a plate may run out of the photo
                point = self.clamp_to_photo(point)
            reshaped = hit_testing.move_handle(handle, point)
            if _validation_error(reshaped) is None:
                self.preview_shapes = {reshaped.id: reshaped}
        elif self._pressed_shapes and self._movable_shapes and not start.shift_held:
            shapes = self._movable_shapes
            frame = self.editor.loaded_photo.photo.frame
            offset = clamp_offset(shapes, pointer.position - start.position, frame)
            self.preview_shapes = {shape.id: shape.translated(offset) for shape in shapes}
        else:
            self.rubber_band = np.array([start.position, pointer.position])

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self.rubber_band is not None:
            enclosed = hit_testing.shapes_within(shown_shapes(self.editor), self.rubber_band)
            self.editor.select(self.editor.selected_ids | {shape.id for shape in enclosed})
            return
        title = "Move"
        if self._pressed_handle:
            title = "Insert a vertex" if self._pressed_handle.is_new else "Move a vertex"
        changes = [
            mending_change(shape, self.preview_shapes[shape.id])
            for shape in self._movable_shapes
            if shape.id in self.preview_shapes
        ]
        self.editor.commit(title, changes)

    def end_drag(self) -> None:
        if self.press_event and self.pointer:
            self.release(self.pointer)

    def cancel(self) -> bool:
        """Give up the drag, or else clear the selection."""
        if super().cancel():
            return True
        if self.editor.selected_ids:
            self.editor.select(())
            return True
        return False

    def _is_at_previous_click(self, pointer: PointerEvent) -> bool:
        previous = self._previous_click
        return previous is not None and pointer.distance_in_radii(previous.position) <= 1

    def _next_in_cycle(self, pointer: PointerEvent) -> Shape:
        """Clicks in one place go through the shapes there, from the smallest up."""
        shapes = self._pressed_shapes
        if self._is_at_previous_click(pointer):
            for index, shape in enumerate(shapes):
                if self.editor.selected_ids == {shape.id}:
                    return shapes[(index + 1) % len(shapes)]
        return shapes[0]

    def _commit_if_valid(self, title: str, before: Shape, after: Shape) -> None:
        if error := _validation_error(after):
            self.editor.show_status(error.capitalize())
        else:
            self.editor.commit(title, [mending_change(before, after)])


def _validation_error(shape: Shape) -> str | None:
    try:
        shape.validate()
    except ValueError as error:
        return str(error)
    return None
