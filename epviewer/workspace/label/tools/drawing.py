"""The tools that draw. Every point goes into the project at once, as the photo's sketch."""

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.project import Sketch
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.workspace.label.shape_edits import assign_to_photo
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

# A quick hand moves on before the button is up, which is still a click.
MIN_FREEHAND_RADII = 6.0
FREEHAND_SECONDS = 0.3
SAME_POINT_RADII = 0.45  # reaches
SMOOTHING_RADII = 0.2  # reaches by which a freehand line may be straightened


class DrawingTool(Tool):
    kind: ShapeKind

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.freehand_points: list[Floats] = []  # of a freehand stroke
        self._clicked: PointerEvent | None = None
        self._dropped: tuple[Floats, object] | None = None

    @property
    def points(self) -> Floats:
        sketch = self.editor.photo_labels.sketch
        return np.reshape(sketch.points if sketch else (), (-1, 2))

    def double_click(self, pointer: PointerEvent) -> None:
        """Two quick clicks in different places are two points."""
        if not (
            self._clicked and pointer.distance_in_radii(self._clicked.position) <= SAME_POINT_RADII
        ):
            self.press(pointer)
        elif len(self.points) > 1:
            self.finish()

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        self._clicked = pointer

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.click(start)

    def right_click(self, pointer: PointerEvent) -> bool:
        return len(self.points) > 0 and self.undo_last_input()

    def finish(self) -> None:
        if len(self.points):
            self.commit_shape(self.points)

    def cancel(self) -> bool:
        busy = super().cancel()
        if len(points := self.points):
            self._dropped = points, self._moment()
            self.save_sketch(points[:0])
        return busy or len(points) > 0

    def undo_last_input(self) -> bool:
        """A point or, straight after Esc, the dropping of them all."""
        points = self.points
        dropped = self._dropped
        self._dropped = None
        if not len(points) and dropped and dropped[1] == self._moment():
            self.save_sketch(dropped[0])
            return True
        self.save_sketch(points[:-1])
        return len(points) > 0

    def _moment(self) -> object:
        return (
            self.editor.photo_name,
            self.editor.edit_history and self.editor.edit_history.undo_stack[-1:],
        )

    def reset(self) -> None:
        super().reset()
        self.freehand_points = []

    def save_sketch(self, points: Floats) -> None:
        editor = self.editor
        after = None
        if len(points) and editor.current_label is None:
            editor.show_status("Add a label first")
            return
        if len(points):
            after = Sketch(
                editor.photo_name or "", self.kind, editor.current_label or "", as_points(points)
            )
        editor.commit("Draw", [RecordChange(editor.photo_labels.sketch, after)])

    def commit_shape(self, points: Floats) -> bool:
        editor = self.editor
        shape = Shape(editor.current_label or "", self.kind, (as_points(points),))
        try:
            shape.validate()
            if boxes.sides(shape.box).min() < 0.5:
                raise ValueError(f"the {self.kind} has no area")
            if editor.current_label is None:
                raise ValueError("add a label first")
        except ValueError as error:
            editor.show_status(str(error).capitalize())
            return False
        gone = removals_of(filter(None, [editor.photo_labels.sketch]))
        add_drawn_shape(editor, shape, gone)
        if self.kind is ShapeKind.POLYGON and polygons.is_self_intersecting(points):
            editor.show_status("The outline crosses itself")
        return True


class PolygonTool(DrawingTool):
    kind = ShapeKind.POLYGON
    hint = "Click, or drag to draw freehand. Enter or a double click closes; Ctrl+Z takes one back"

    def click(self, pointer: PointerEvent) -> None:
        points = self.points
        point = self.clamp_to_photo(pointer.position)
        if len(points) >= 3 and self._closes(points, pointer):
            self.commit_shape(points)
        elif not len(points) or (points[-1] != point).any():
            self.save_sketch(np.vstack([points, point]))

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.freehand_points = [
            *(self.freehand_points or [self.clamp_to_photo(start.position)]),
            self.clamp_to_photo(pointer.position),
        ]

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        length = (
            np.linalg.norm(np.diff(self.freehand_points, axis=0), axis=1).sum() / pointer.hit_radius
        )
        slow = pointer.timestamp - start.timestamp > FREEHAND_SECONDS
        if length < (1.5 if slow else MIN_FREEHAND_RADII):
            self.click(start)
            return
        stroke = polygons.simplify(
            np.array(self.freehand_points), SMOOTHING_RADII * pointer.hit_radius
        )
        points = np.vstack([self.points, stroke])
        if len(points) > 3 and pointer.distance_in_radii(points[0]) <= 2:
            self.commit_shape(points[:-1])
        else:
            self.save_sketch(points)

    def _closes(self, points: Floats, pointer: PointerEvent) -> bool:
        """On a small shape, a click must be nearer to the first vertex than the vertices are."""
        spacing = np.linalg.norm(np.diff(points, axis=0), axis=1).min() / pointer.hit_radius
        return bool(
            pointer.distance_in_radii(points[0]) <= np.clip(spacing / 2, SAME_POINT_RADII, 1)
        )


class BoxTool(DrawingTool):
    kind = ShapeKind.BOX
    hint = "Drag a box, or click two opposite corners"

    def click(self, pointer: PointerEvent) -> None:
        points = np.vstack([self.points, self.clamp_to_photo(pointer.position)])
        self.save_sketch(points) if len(points) == 1 else self.commit_shape(np.sort(points, axis=0))

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if not len(self.points):
            self.rubber_band = self.clamp_to_photo(np.array([start.position, pointer.position]))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.click(start) if self.rubber_band is None else self.commit_shape(
            np.sort(self.rubber_band, axis=0)
        )


class EllipseTool(DrawingTool):
    kind = ShapeKind.ELLIPSE
    hint = "Click five points of the rim, spread as widely as you can"

    def click(self, pointer: PointerEvent) -> None:
        points = np.vstack([self.points, pointer.position])
        self.save_sketch(points) if len(points) < 5 else self.commit_shape(points)


def add_drawn_shape(
    editor: ProjectEditor, shape: Shape, also: tuple[RecordChange, ...] = ()
) -> Shape:
    """A new shape takes the place of the draft that is being fixed, if there is one."""
    fixed = [draft for draft in editor.selected_shapes if draft.draft]
    (shape,) = assign_to_photo([shape], editor.photo_name or "")
    title = f"{'Fix' if fixed else 'Draw'} a {shape.label}"
    editor.commit(title, [*additions_of([shape]), *removals_of(fixed), *also])
    return shape
