"""The tool that cuts a shape in two."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.workspace.label import repairs
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor


class CutTool(Tool):
    """Cuts along a line, straight or bent, as soon as that runs right across a shape."""

    keeps_selection = True
    hint = "Drag a line right across a shape, or click along a bent one. Del drops the smaller side"

    def __init__(self, editor: ProjectEditor) -> None:
        super().__init__(editor)
        self.points: Floats = np.zeros((0, 2))  # of a line that has cut nothing yet

    def click(self, pointer: PointerEvent) -> None:
        if not len(self.points) or (self.points[-1] != pointer.position).any():
            self.points = np.vstack([self.points, pointer.position])
        if len(self.points) > 1:
            self._cut()

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.points = np.vstack([self.points, start.position, pointer.position])
        self.finish()

    def right_click(self, pointer: PointerEvent) -> bool:
        return self.undo_last_input()

    def finish(self) -> None:
        if len(self.points) > 1 and not self._cut():
            reasons = map(repairs.why_not_mendable, self.editor.selected_shapes)
            general_reason = "Nothing was cut: the line must begin and end outside the shape"
            self.editor.show_status(next(filter(None, reasons), general_reason))
        self.points = self.points[:0]

    def cancel(self) -> bool:
        had_points = len(self.points) > 0
        self.points = self.points[:0]
        return had_points or super().cancel()

    def undo_last_input(self) -> bool:
        had_points = len(self.points) > 0
        self.points = self.points[:-1]
        return had_points

    def deactivate(self) -> None:
        super().deactivate()
        self.points = self.points[:0]

    def _cut(self) -> bool:
        has_cut = repairs.cut_along(self.editor, self.points)
        if has_cut:
            self.points = self.points[:0]
        return has_cut
