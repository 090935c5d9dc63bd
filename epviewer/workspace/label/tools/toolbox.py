"""The tools, and which of them is in hand."""

import numpy as np

from epviewer.records.labels import ShapeKind
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.label import shape_edits
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.drawing import BoxTool, DrawingTool, EllipseTool, PolygonTool
from epviewer.workspace.label.tools.plane import CornersTool, RulerTool
from epviewer.workspace.label.tools.segment import SegmentTool
from epviewer.workspace.label.tools.selection import SelectTool
from epviewer.workspace.project.editor import ProjectEditor


class Toolbox:
    def __init__(self, editor: ProjectEditor, models: ModelLoader) -> None:
        self.select = SelectTool(editor)
        self.segment = SegmentTool(editor, models)
        self.polygon = PolygonTool(editor)
        self.box = BoxTool(editor)
        self.ellipse = EllipseTool(editor)
        self.corners = CornersTool(editor)
        self.ruler = RulerTool(editor)
        self.current: Tool = self.polygon
        self.last_shape_tool: Tool = self.segment  # the last one used of those that make a shape
        self._editor = editor
        self._photo: str | None = None

    @property
    def is_idle(self) -> bool:
        """Whether another tool could be put in the user's hand without spoiling anything."""
        busy = (
            self.current.press_event or self.current.is_plane_tool or self.segment.pending_prompts
        )
        return not (busy or self._editor.photo_labels.sketch)

    def activate(self, tool: Tool, keep_selection: bool = False) -> None:
        """A shape that is being drawn is finished if it can be, and dropped if not."""
        if not (keep_selection or tool is self.select):
            self._editor.selected_ids = frozenset()
        before = self.current
        self.current = tool
        if tool is not before:
            tool.pointer = before.pointer
            if isinstance(before, DrawingTool):
                before.finish()
                before.cancel()
            before.deactivate()
        if isinstance(tool, DrawingTool | SegmentTool):
            self.last_shape_tool = tool
        self._editor.notify_changed()

    def sync(self) -> None:
        """Call this when the workbench has changed. An unfinished shape brings its tool back."""
        editor = self._editor
        if editor.photo_name != self._photo:
            self._photo = editor.photo_name
            self.current.deactivate()
            if sketch := editor.photo_labels.sketch:
                self.current = self._for(sketch.kind)
                if sketch.label in [label.name for label in editor.labels]:
                    editor.current_label = sketch.label
        if self.current is not self.select and not all(
            shape.draft for shape in editor.selected_shapes
        ):
            self.activate(self.select)  # for what was pasted, or chosen from the list

    def escape(self) -> None:
        if not self.current.cancel():
            self.activate(self.select)
        self._editor.show_status(None)

    def undo(self) -> None:
        if (
            not (self.current.undo_last_input() or self.segment.undo_last_input())
            and self._editor.edit_history
            and self._editor.edit_history.undo_stack
        ):
            self.current.reset()
            self._editor.undo()
        self._editor.notify_changed()

    def nudge(self, right: int, down: int) -> None:
        by = np.array([right, down], float)
        if self.current is self.corners:
            self.corners.nudge(by)
        else:
            shape_edits.nudge_selected(self._editor, by)

    def _for(self, kind: ShapeKind) -> DrawingTool:
        return {ShapeKind.BOX: self.box, ShapeKind.ELLIPSE: self.ellipse}.get(kind, self.polygon)
