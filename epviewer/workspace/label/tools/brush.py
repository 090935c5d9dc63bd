"""The brush and the eraser, which add to the selected shape and take away from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import reshaping, shapely
from epviewer.records.labels import Shape, ShapeKind
from epviewer.workspace.label import repairs, shape_edits
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.label.tools.drawing import add_drawn_shape
from epviewer.workspace.project.editor import ProjectEditor

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

# In hit radii, so that the brush keeps its size on the screen, and zooming in makes it finer.
BRUSH_RADII = (0.3, 0.45, 0.7, 1.0, 1.5, 2.2, 3.3, 5.0, 7.5, 11.0)
DEFAULT_SIZE_INDEX = 3


class BrushSize:
    """The one size of the brush and the eraser."""

    def __init__(self) -> None:
        self.index = DEFAULT_SIZE_INDEX  # into BRUSH_RADII

    def change(self, steps: int) -> None:
        self.index = min(max(self.index + steps, 0), len(BRUSH_RADII) - 1)

    def radius_at(self, pointer: PointerEvent) -> float:
        """In the photo's pixels."""
        return BRUSH_RADII[self.index] * pointer.hit_radius


class StrokeTool(Tool):
    """A tool that is dragged or dabbed, as wide as the brush. Each stroke is one edit."""

    keeps_selection = True
    adds: bool  # or takes away

    def __init__(self, editor: ProjectEditor, size: BrushSize) -> None:
        super().__init__(editor)
        self.size = size
        self.path: list[Floats] = []  # of the stroke that is being made

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        self.path = [pointer.position]

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.path.append(pointer.position)

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.click(pointer)

    def click(self, pointer: PointerEvent) -> None:
        stroke = reshaping.stroke_area(np.array(self.path), self.size.radius_at(pointer))
        if len(self.editor.selected_ids) > 1:
            self.editor.show_status("Select one shape, or none")
        else:
            self.apply(stroke, next(iter(self.editor.selected_shapes), None))

    def apply(self, stroke: BaseGeometry, selected: Shape | None) -> None:
        """Use a finished stroke."""
        raise NotImplementedError

    def finish(self) -> None:
        self.editor.select(())

    def reset(self) -> None:
        super().reset()
        self.path = []


class BrushTool(StrokeTool):
    """Adds to the selected shape. With none it begins a new one, and selects that."""

    adds = True

    @property
    def hint(self) -> str:
        if self.editor.selected_ids:
            return "Paint to add to this shape; Enter ends it. Comma and full stop change the size"
        return "Paint a new shape, or select one to add to. Comma and full stop change the size"

    def apply(self, stroke: BaseGeometry, selected: Shape | None) -> None:
        editor = self.editor
        assert editor.loaded_photo is not None
        stroke = stroke.intersection(shapely.box(*editor.loaded_photo.photo.frame.pixel_box))
        outlines = reshaping.outlines_of(stroke)
        if selected:
            repairs.change_area(editor, selected, stroke, adds=True)
        elif editor.current_label is None:
            editor.show_status("Add a label first")
        elif outlines:
            shape = Shape(label=editor.current_label, kind=ShapeKind.POLYGON, parts=())
            editor.select([add_drawn_shape(editor, shape.with_parts(outlines)).id])
            self.on_shape_made(self, shape.label)


class EraserTool(StrokeTool):
    """Takes away from the selected shape or, with none, the smallest whose edge it touches."""

    adds = False
    hint = "Rub out a part of a shape, from its edge. Comma and full stop change the size"

    def apply(self, stroke: BaseGeometry, selected: Shape | None) -> None:
        shape = selected or self._smallest_touched(stroke)
        if shape:
            self.editor.select([shape.id])
            repairs.change_area(self.editor, shape, stroke, adds=False)
        else:
            self.editor.show_status("Rub across the edge of a shape")

    def _smallest_touched(self, stroke: BaseGeometry) -> Shape | None:
        touched = [
            shape
            for shape in shape_edits.shown_shapes(self.editor)
            if stroke.intersects(shapely.box(*shape.extent))
            and not repairs.why_not_mendable(shape)
            and stroke.intersects(repairs.area_of(shape).boundary)
        ]
        return min(touched, key=lambda shape: repairs.area_of(shape).area, default=None)
