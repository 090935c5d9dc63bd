"""The table of tools, and which of them is the current one."""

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
    """One of each tool. It switches between them, and passes Esc, undo and the arrow keys on."""

    def __init__(self, editor: ProjectEditor, model_loader: ModelLoader) -> None:
        # Only the tools whose state the views read need an attribute.
        self.select = SelectTool(editor)
        self.segment = SegmentTool(editor, model_loader)
        self.corners = CornersTool(editor)
        self.ruler = RulerTool(editor)
        # Every tool, under the name that its row in ui/shell/tool_menu.py has.
        self.by_name: dict[str, Tool] = {
            "select": self.select,
            "polygon": PolygonTool(editor),
            "box": BoxTool(editor),
            "ellipse": EllipseTool(editor),
            "segment": self.segment,
            "corners": self.corners,
            "ruler": self.ruler,
        }
        self.current = self.by_name["polygon"]
        self.last_shape_tool: Tool = self.segment  # the last one used of those that make a shape
        self._editor = editor
        self._photo_name: str | None = None  # as of the last `sync`

    @property
    def is_idle(self) -> bool:
        """Whether the tool could be switched for the user without spoiling their work."""
        return not (
            self.current.press_event
            or self.current.is_plane_tool
            or self.segment.pending_prompts
            or self._editor.photo_labels.sketch
        )

    def activate(self, tool: Tool, keep_selection: bool = False) -> None:
        """Switch to a tool. A shape that is being drawn is finished if it can be, or dropped."""
        if not (keep_selection or tool is self.select):
            self._editor.selected_ids = frozenset()
        previous = self.current
        self.current = tool
        if tool is not previous:
            tool.pointer = previous.pointer
            if isinstance(previous, DrawingTool):
                previous.finish()
                previous.cancel()
            previous.deactivate()
        if isinstance(tool, DrawingTool | SegmentTool):
            self.last_shape_tool = tool
        self._editor.notify_changed()

    def sync(self) -> None:
        """Bring the current tool into line with the editor's photo and selection."""
        editor = self._editor
        if editor.photo_name != self._photo_name:
            self._photo_name = editor.photo_name
            self.current.deactivate()
            self._resume_sketch()
        if self.current is self.select:
            return
        if any(not shape.draft for shape in editor.selected_shapes):
            self.activate(self.select)  # for what was pasted, or chosen from the list

    def escape(self) -> None:
        """Cancel what the current tool is doing, or else go back to selecting."""
        if not self.current.cancel():
            self.activate(self.select)
        self._editor.show_status(None)

    def undo(self) -> None:
        """Take back a tool's unfinished input, or else the latest edit."""
        undid_input = self.current.undo_last_input() or self.segment.undo_last_input()
        edit_history = self._editor.edit_history
        if not undid_input and edit_history and edit_history.undo_stack:
            self.current.reset()
            self._editor.undo()
        self._editor.notify_changed()

    def nudge(self, right: int, down: int) -> None:
        """Move the active corner or the selected shapes by some pixels."""
        offset = np.array([right, down], float)
        if self.current is self.corners:
            self.corners.nudge(offset)
        else:
            shape_edits.nudge_selected(self._editor, offset)

    def _resume_sketch(self) -> None:
        """A photo's unfinished shape brings its tool and its label back."""
        editor = self._editor
        if sketch := editor.photo_labels.sketch:
            self.current = self._first_tool_that_draws(sketch.kind)
            if sketch.label in [label.name for label in editor.labels]:
                editor.current_label = sketch.label

    def _first_tool_that_draws(self, kind: ShapeKind) -> Tool:
        for tool in self.by_name.values():
            if isinstance(tool, DrawingTool) and tool.kind is kind:
                return tool
        return self.by_name["polygon"]
