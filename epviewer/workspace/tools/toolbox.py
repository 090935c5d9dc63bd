"""The tools, and which of them is in hand."""

import numpy as np

from epviewer.scene.labels import Kind
from epviewer.workspace import shape_edits
from epviewer.workspace.bench import Workbench
from epviewer.workspace.models import Models
from epviewer.workspace.tools.base import Tool
from epviewer.workspace.tools.drawing import Box, Draw, Oval, Polygon
from epviewer.workspace.tools.plane import Corners, Ruler
from epviewer.workspace.tools.segmenting import Segment
from epviewer.workspace.tools.selecting import Select


class Toolbox:
    def __init__(self, bench: Workbench, models: Models) -> None:
        self.select, self.segment = Select(bench), Segment(bench, models)
        self.polygon, self.box, self.ellipse = Polygon(bench), Box(bench), Oval(bench)
        self.corners, self.ruler = Corners(bench), Ruler(bench)
        self.current: Tool = self.polygon
        self.outliner: Tool = self.segment  # the last one used of those that make a shape
        self._bench = bench
        self._photo: str | None = None

    @property
    def idle(self) -> bool:
        """Whether another tool could be put in the user's hand without spoiling anything."""
        busy = self.current.pressed or self.current.magnifies or self.segment.prompts
        return not (busy or self._bench.sheet.sketch)

    def take(self, tool: Tool, keep_selection: bool = False) -> None:
        """A shape that is being drawn is finished if it can be, and dropped if not."""
        if not (keep_selection or tool is self.select):
            self._bench.selection = frozenset()
        before, self.current = self.current, tool
        if tool is not before:
            tool.pointer = before.pointer
            if isinstance(before, Draw):
                before.finish()
                before.cancel()
            before.leave()
        if isinstance(tool, Draw | Segment):
            self.outliner = tool
        self._bench.changed()

    def follow(self) -> None:
        """Call this when the workbench has changed. An unfinished shape brings its tool back."""
        bench = self._bench
        if bench.name != self._photo:
            self._photo = bench.name
            self.current.leave()
            if sketch := bench.sheet.sketch:
                self.current = self._for(sketch.kind)
                if sketch.label in [label.name for label in bench.labels]:
                    bench.label = sketch.label
        if self.current is not self.select and not all(shape.draft for shape in bench.selected):
            self.take(self.select)  # for what was pasted, or chosen from the list

    def escape(self) -> None:
        if not self.current.cancel():
            self.take(self.select)
        self._bench.say(None)

    def undo(self) -> None:
        if (
            not (self.current.take_back() or self.segment.take_back())
            and self._bench.ledger
            and self._bench.ledger.done
        ):
            self.current.reset()
            self._bench.undo()
        self._bench.changed()

    def nudge(self, right: int, down: int) -> None:
        by = np.array([right, down], float)
        if self.current is self.corners:
            self.corners.nudge(by)
        else:
            shape_edits.nudge(self._bench, by)

    def _for(self, kind: Kind) -> Draw:
        return {Kind.BOX: self.box, Kind.ELLIPSE: self.ellipse}.get(kind, self.polygon)
