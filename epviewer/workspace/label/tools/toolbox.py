"""The table of tools, and which of them is the current one."""

from collections.abc import Callable

import numpy as np

from epviewer.records.labels import ShapeKind, label_key
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.label import shape_edits
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.brush import BrushSize, BrushTool, EraserTool
from epviewer.workspace.label.tools.check import CheckTool
from epviewer.workspace.label.tools.cut import CutTool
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
        self.brush_size = BrushSize()
        brush = BrushTool(editor, self.brush_size)
        eraser = EraserTool(editor, self.brush_size)
        self.check = CheckTool(editor, self.select, self.segment, brush, eraser)
        self.corners = CornersTool(editor)
        self.ruler = RulerTool(editor)
        # Every tool, under the name that its row in ui/shell/tool_menu.py has.
        self.by_name: dict[str, Tool] = {
            "select": self.select,
            "check": self.check,
            "polygon": PolygonTool(editor),
            "box": BoxTool(editor),
            "ellipse": EllipseTool(editor),
            "segment": self.segment,
            "brush": brush,
            "eraser": eraser,
            "cut": CutTool(editor),
            "corners": self.corners,
            "ruler": self.ruler,
        }
        self.current = self.by_name["polygon"]
        self.last_shape_tool: Tool = self.segment  # the last one used of those that make a shape
        self._editor = editor
        # The name of the tool that last drew each label, by the label's key.
        self.label_tools: dict[str, str] = {}
        self.on_label_tools_changed: Callable[[], None] = lambda: None
        for tool in self.by_name.values():
            tool.on_shape_made = self._remember_tool
        self._is_choice_unused = False  # whether the user took a tool, and has not drawn with it
        self._may_begin_checking = False  # until the user takes a tool on this photo
        # As of the last `sync`:
        self._photo_name: str | None = None
        self._label: str | None = None
        self._had_drafts = False

    @property
    def is_resting(self) -> bool:
        """Whether the current tool is one that Esc leads to: Select or Check."""
        return self.current in (self.select, self.check)

    @property
    def working_tool(self) -> Tool:
        """The current tool, or the one to which that has handed a drag."""
        helper = self.check.helper if self.current is self.check else None
        return helper if helper and helper.press_event else self.current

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
        """Switch to a tool. A shape that is being drawn is finished if it can be, or dropped.

        With `keep_selection`, the tool's next shape takes the place of the selected draft.
        """
        if not (keep_selection or tool.keeps_selection):
            self._editor.selected_ids = frozenset()
        self._is_choice_unused = tool not in (self.select, self.check)
        self._may_begin_checking = False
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
        self.segment.is_fixing = keep_selection and tool is self.segment
        self._editor.notify_changed()

    def rest(self) -> None:
        """Switch to Check if the photo has drafts, and else to Select."""
        self.activate(self.check if self._has_drafts() else self.select)

    def sync(self) -> None:
        """Bring the current tool into line with the editor's photo, label and selection."""
        editor = self._editor
        if editor.photo_name != self._photo_name:
            self._photo_name = editor.photo_name
            self.current.deactivate()
            self._resume_sketch()
            self._may_begin_checking = True
            self._is_choice_unused = False
            if self.is_idle and self._has_drafts():
                self.activate(self.check)
        # Drafts that arrive late do not take the tool from someone who has begun to draw.
        have_drafts_arrived = self._has_drafts() and not self._had_drafts
        self._had_drafts = self._has_drafts()
        if have_drafts_arrived and self.is_idle:
            has_only_drafts = all(shape.draft for shape in editor.photo_labels.shapes)
            if self.current is self.select or (self._may_begin_checking and has_only_drafts):
                self.activate(self.check)
        if editor.current_label != self._label:
            was_chosen = self._label is not None
            self._label = editor.current_label
            if was_chosen:
                self._take_tool_of_label()
        if not editor.selected_ids:
            self.segment.is_fixing = False
        if self.current.keeps_selection:
            return
        if any(not shape.draft for shape in editor.selected_shapes):
            self.activate(self.select)  # for what was pasted, or chosen from the list

    def escape(self) -> None:
        """Cancel what the current tool is doing, or else deselect, or else put the tool away."""
        editor = self._editor
        if not self.current.cancel():
            if self.current.keeps_selection and editor.selected_ids:
                editor.select(())
            else:
                self.rest()
        editor.show_status(None)

    def resize_brush(self, steps: int) -> None:
        self.brush_size.change(steps)
        self._editor.show_status(f"Brush size {self.brush_size.index + 1}")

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

    def _has_drafts(self) -> bool:
        return any(shape.draft for shape in self._editor.photo_labels.shapes)

    def _remember_tool(self, tool: Tool, label: str) -> None:
        self._is_choice_unused = False
        name = next(name for name, known in self.by_name.items() if known is tool)
        if self.label_tools.get(label_key(label)) != name:
            self.label_tools[label_key(label)] = name
            self.on_label_tools_changed()

    def _take_tool_of_label(self) -> None:
        """Switch to the tool that last drew the current label, under any of its names.

        A tool that the user has only just taken stays, so a tool and a label may come in any order.
        """
        editor = self._editor
        is_busy = editor.selected_ids or editor.photo_labels.sketch or self.current.press_event
        if is_busy or self._is_choice_unused:
            return
        if self.current is self.check or self.current.is_plane_tool:
            return
        for label in editor.labels:
            if label.name == editor.current_label:
                keys = map(label_key, (label.name, *label.synonyms))
                names = (self.label_tools.get(key, "") for key in keys)
                if tool := next(filter(None, map(self.by_name.get, names)), None):
                    self.activate(tool)
                    self._is_choice_unused = False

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
