"""The tools that draw. Every point goes into the project at once, as the photo's sketch."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.project import Sketch
from epviewer.store.edits import RecordChange, assign_to_photo, removals_of
from epviewer.workspace.label import repairs
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

# Lengths are in hit radii, so that they are the same on the screen at any zoom.
# A quick hand moves on before the button is up, which is still a click. So a quick drag must be
# longer than a slow one to count as a freehand stroke.
MIN_FREEHAND_RADII = 6.0
MIN_SLOW_FREEHAND_RADII = 1.5
FREEHAND_SECONDS = 0.3  # a drag that takes longer is a slow one
FREEHAND_CLOSING_RADII = 2  # a stroke that ends this near the first vertex closes the polygon
SAME_POINT_RADII = 0.45
SMOOTHING_RADII = 0.2  # by which a freehand stroke may be straightened

MIN_SHAPE_SIDE = 0.5  # pixels
ELLIPSE_POINT_COUNT = 5


@dataclass(frozen=True, eq=False)
class _CancelledSketch:
    """What Esc dropped. Undo brings it back, if nothing has happened since."""

    points: Floats
    history_position: object


class DrawingTool(Tool):
    """A tool that collects points, and then makes a shape of them.

    A subclass sets `kind` and `hint`, and in `click` calls `save_sketch` or `commit_shape`.
    Enter, Esc, undo and the right click are handled here.
    """

    kind: ShapeKind

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.freehand_points: list[Floats] = []  # of the stroke that is being dragged
        self._last_press: PointerEvent | None = None
        self._cancelled_sketch: _CancelledSketch | None = None

    @property
    def points(self) -> Floats:
        """The points of the unfinished shape, of shape (n, 2)."""
        sketch = self.editor.photo_labels.sketch
        return np.reshape(sketch.points if sketch else (), (-1, 2))

    def double_click(self, pointer: PointerEvent) -> None:
        """Finish the shape. Two quick clicks in different places are two points, though."""
        first = self._last_press
        if not first or pointer.distance_in_radii(first.position) > SAME_POINT_RADII:
            self.press(pointer)
        elif len(self.points) > 1:
            self.finish()

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        self._last_press = pointer

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.click(start)

    def right_click(self, pointer: PointerEvent) -> bool:
        return len(self.points) > 0 and self.undo_last_input()

    def finish(self) -> None:
        if len(self.points):
            self.commit_shape(self.points)

    def cancel(self) -> bool:
        was_pressed = super().cancel()
        points = self.points
        if not len(points):
            return was_pressed
        self._cancelled_sketch = _CancelledSketch(points, self._history_position())
        self.save_sketch(points[:0])
        return True

    def undo_last_input(self) -> bool:
        """Take back the last point or, straight after Esc, bring back all of them."""
        points = self.points
        cancelled = self._cancelled_sketch
        self._cancelled_sketch = None
        if not len(points) and cancelled and cancelled.history_position == self._history_position():
            self.save_sketch(cancelled.points)
            return True
        self.save_sketch(points[:-1])
        return len(points) > 0

    def reset(self) -> None:
        super().reset()
        self.freehand_points = []

    def save_sketch(self, points: Floats) -> None:
        """Store the (n, 2) points of the unfinished shape. With no points, remove the sketch."""
        editor = self.editor
        sketch = None
        if len(points):
            if editor.current_label is None:
                editor.show_status("Add a label first")
                return
            sketch = Sketch(
                photo=editor.photo_name or "",
                kind=self.kind,
                label=editor.current_label,
                points=as_points(points),
            )
        editor.commit("Draw", [RecordChange(editor.photo_labels.sketch, sketch)])

    def commit_shape(self, points: Floats) -> bool:
        """Replace the sketch with a shape of these (n, 2) points, and return whether they make one.

        If they do not, the status bar says why.
        """
        editor = self.editor
        shape = Shape(label=editor.current_label or "", kind=self.kind, parts=(as_points(points),))
        try:
            shape.validate()
            if boxes.sides(shape.box).min() < MIN_SHAPE_SIDE:
                raise ValueError(f"the {self.kind} has no area")
            if editor.current_label is None:
                raise ValueError("add a label first")
        except ValueError as error:
            editor.show_status(str(error).capitalize())
            return False
        sketch = editor.photo_labels.sketch
        add_drawn_shape(editor, shape, removals_of([sketch] if sketch else []))
        self.on_shape_made(self, shape.label)
        if self.kind is ShapeKind.POLYGON and polygons.is_self_intersecting(points):
            editor.show_status("The outline crosses itself")
        return True

    def _history_position(self) -> object:
        """A value that changes with the photo, and with every edit that can be undone."""
        edit_history = self.editor.edit_history
        latest_step = edit_history.undo_stack[-1:] if edit_history else None
        return self.editor.photo_name, latest_step


class PolygonTool(DrawingTool):
    """Draws a polygon from clicks and freehand strokes."""

    kind = ShapeKind.POLYGON
    hint = "Click, or drag to draw freehand. Enter or a double click closes; Ctrl+Z takes one back"

    def click(self, pointer: PointerEvent) -> None:
        points = self.points
        point = self.clamp_to_photo(pointer.position)
        if len(points) >= 3 and self._is_on_first_vertex(points, pointer):
            self.commit_shape(points)
        elif not len(points) or (points[-1] != point).any():
            self.save_sketch(np.vstack([points, point]))

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if not self.freehand_points:
            self.freehand_points.append(self.clamp_to_photo(start.position))
        self.freehand_points.append(self.clamp_to_photo(pointer.position))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        stroke = np.array(self.freehand_points)
        length_in_radii = _edge_lengths(stroke).sum() / pointer.hit_radius
        is_slow = pointer.timestamp - start.timestamp > FREEHAND_SECONDS
        if length_in_radii < (MIN_SLOW_FREEHAND_RADII if is_slow else MIN_FREEHAND_RADII):
            self.click(start)
            return
        stroke = polygons.simplify(stroke, SMOOTHING_RADII * pointer.hit_radius)
        points = np.vstack([self.points, stroke])
        if len(points) > 3 and pointer.distance_in_radii(points[0]) <= FREEHAND_CLOSING_RADII:
            self.commit_shape(points[:-1])
        else:
            self.save_sketch(points)

    def _is_on_first_vertex(self, points: Floats, pointer: PointerEvent) -> bool:
        """On a small shape, a click must be nearer to the first vertex than the vertices are."""
        spacing_in_radii = _edge_lengths(points).min() / pointer.hit_radius
        max_radii = np.clip(spacing_in_radii / 2, SAME_POINT_RADII, 1)
        return bool(pointer.distance_in_radii(points[0]) <= max_radii)


class BoxTool(DrawingTool):
    """Draws an upright box from two opposite corners."""

    kind = ShapeKind.BOX
    hint = "Drag a box, or click two opposite corners"

    def click(self, pointer: PointerEvent) -> None:
        points = np.vstack([self.points, self.clamp_to_photo(pointer.position)])
        if len(points) == 1:
            self.save_sketch(points)
        else:
            self.commit_shape(np.sort(points, axis=0))

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if not len(self.points):
            self.rubber_band = self.clamp_to_photo(np.array([start.position, pointer.position]))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self.rubber_band is None:
            self.click(start)
        else:
            self.commit_shape(np.sort(self.rubber_band, axis=0))


class EllipseTool(DrawingTool):
    """Draws the ellipse through five points, which may lie outside the photo."""

    kind = ShapeKind.ELLIPSE
    hint = "Click five points of the rim, spread as widely as you can"

    def click(self, pointer: PointerEvent) -> None:
        points = np.vstack([self.points, pointer.position])
        if len(points) < ELLIPSE_POINT_COUNT:
            self.save_sketch(points)
        else:
            self.commit_shape(points)


def add_drawn_shape(
    editor: ProjectEditor, shape: Shape, other_changes: tuple[RecordChange, ...] = ()
) -> Shape:
    """Add a shape to the current photo, and return it as it is stored.

    It takes the place of the draft that is being fixed, and of any that is under it.
    """
    fixed_drafts = editor.selected_drafts
    (shape,) = assign_to_photo([shape], editor.photo_name or "")
    verb = "Fix" if fixed_drafts else "Draw"
    other_changes = (*removals_of(fixed_drafts), *other_changes)
    repairs.store_shape(editor, f"{verb} a {shape.label}", RecordChange(None, shape), other_changes)
    return shape


def _edge_lengths(points: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.diff(points, axis=0), axis=1))
