"""The tool with which a drafted photo is checked, with no need of any other."""

from dataclasses import replace
from functools import partial

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import reshaping
from epviewer.priors import table_labels
from epviewer.records.labels import Shape, ShapeKind
from epviewer.services.suggesting.overlap import measure_overlap
from epviewer.store.edits import RecordChange, assign_to_photo
from epviewer.workspace.label import repairs, shape_edits
from epviewer.workspace.label.new_outlines import finish_outline
from epviewer.workspace.label.tools import hit_testing
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.label.tools.brush import BrushTool, EraserTool
from epviewer.workspace.label.tools.segment import SegmentTool, ShapeFinisher, is_too_small
from epviewer.workspace.label.tools.selection import SelectTool
from epviewer.workspace.project.editor import ProjectEditor

# A drag is a traced outline if it ends this near its start, as a share of the furthest it went.
MAX_TRACE_GAP = 0.35
TRACE_SMOOTHING_RADII = 0.1  # hit radii by which a trace may be straightened
MIN_ATTEMPT_SHARE = 0.5  # of a trace or of the outline before it, that lies in the other


class CheckTool(Tool):
    """Selects, rejects and outlines, and hands other gestures to the tools that make repairs."""

    keeps_selection = True

    def __init__(
        self,
        editor: ProjectEditor,
        select: SelectTool,
        segment: SegmentTool,
        brush: BrushTool,
        eraser: EraserTool,
    ) -> None:
        super().__init__(editor)
        self.helper: Tool | None = None  # which makes the current drag; None for a box or a trace
        self.trail: list[Floats] = []  # of a drag that has no helper
        self._traced_id: str | None = None
        self._select = select
        self._segment = segment
        self._brush = brush
        self._eraser = eraser

    @property
    def hint(self) -> str:
        if self.editor.selected_ids:
            return (
                "Shift+click adds, right-click takes away; Shift+drag paints, Ctrl+drag erases. "
                "A digit relabels; Shift+E fits an ellipse"
            )
        return (
            "Click a missed object, drag a box round it, or trace it. Right-click rejects a draft. "
            "Shift+W accepts all and goes on"
        )

    @property
    def shows_handles(self) -> bool:
        """Not on an outline that has just been made, where they would catch the next attempt."""
        return not self.editor.selected_ids & {self._segment.latest_id, self._traced_id}

    def object_at(self, pointer: PointerEvent) -> Shape | None:
        """The smallest shape under the pointer. The table's top counts only at its edge."""
        table_names = table_labels.table_label_names(self.editor.labels)
        for shape in hit_testing.shapes_at(shape_edits.shown_shapes(self.editor), pointer):
            if shape.label not in table_names or hit_testing.is_on_edge(shape, pointer):
                return shape
        return None

    def press(self, pointer: PointerEvent) -> None:
        super().press(pointer)
        if pointer.control_held:
            self.helper = self._eraser
        elif pointer.shift_held:
            self.helper = self._brush if self.editor.selected_ids else None
        elif self.shows_handles and self._select.handle_at(pointer):
            self.helper = self._select
        else:
            self.helper = None

    def double_click(self, pointer: PointerEvent) -> None:
        if not self._segment.was_just_clicked(pointer):
            self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        if pointer.shift_held and self._segment.refine(pointer, adds=True):
            return
        shape = None if pointer.control_held else self.object_at(pointer)
        if shape:
            self._traced_id = None
            self._segment.deactivate()
            self.editor.select([shape.id])
        elif (self.clamp_to_photo(pointer.position) != pointer.position).any():
            self.editor.select(())
        else:
            self._segment.outline_at(pointer, self._finisher(is_click=True))

    def right_click(self, pointer: PointerEvent) -> bool:
        """Take away from the selected shape, or reject a draft."""
        if hit_testing.shapes_at(self.editor.selected_shapes, pointer):
            return self._segment.refine(pointer, adds=False)
        shape = self.object_at(pointer)
        if shape and shape.draft:
            shape_edits.reject_draft(self.editor, shape)
            return True
        self.editor.select([shape.id] if shape else [])
        return False

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if not self.helper:
            self.trail = self.trail or [self.clamp_to_photo(start.position)]
            self.trail.append(self.clamp_to_photo(pointer.position))
            corners = np.array([self.trail[0], self.trail[-1]])
            self.rubber_band = None if self._is_tracing(pointer) else corners
            return
        if not self.helper.press_event:
            self.helper.press(start)
        self.helper.move(pointer)

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self.helper:
            self.helper.release(pointer)
        elif self.rubber_band is None:
            self._store_trace(pointer)
        elif is_too_small(self.rubber_band, pointer):
            self.click(start)
        else:
            self._segment.outline_within(self.rubber_band, self._finisher(is_click=False))

    def end_drag(self) -> None:
        if self.helper is self._select and self.is_dragging and self.pointer:
            self.release(self.pointer)

    def reset(self) -> None:
        super().reset()
        if self.helper:
            self.helper.reset()
        self.helper = None
        self.trail = []

    def deactivate(self) -> None:
        super().deactivate()
        self._segment.deactivate()

    def _is_tracing(self, pointer: PointerEvent) -> bool:
        trail = np.array(self.trail)
        distances = np.linalg.norm(trail - trail[0], axis=1)
        return bool(distances[-1] < MAX_TRACE_GAP * distances.max()) and not is_too_small(
            trail, pointer
        )

    def _store_trace(self, pointer: PointerEvent) -> None:
        """Make a shape of the trail, in place of the selected one if it went round that."""
        editor = self.editor
        ring = polygons.simplify(np.array(self.trail), TRACE_SMOOTHING_RADII * pointer.hit_radius)
        outlines = reshaping.outlines_of(polygons.union([ring])) if len(ring) > 2 else []
        if not (outlines and editor.current_label):
            return
        traced = Shape(label=editor.current_label, kind=ShapeKind.POLYGON, parts=())
        (traced,) = assign_to_photo([traced.with_parts(outlines)], editor.photo_name or "")
        after = self._finisher(is_click=False)(traced) or traced
        redrawn = (old for old in editor.selected_shapes if repairs.is_new_outline_of(old, after))
        before = next(redrawn, None)
        if before:
            after = repairs.with_geometry_of(before, after)
        else:
            before = self._failed_attempt_at(after)
            after = replace(after, id=before.id, position=before.position) if before else after
        repairs.store_shape(editor, f"Trace a {after.label}", RecordChange(before, after))
        self._traced_id = after.id
        editor.select([after.id])

    def _failed_attempt_at(self, traced: Shape) -> Shape | None:
        """What the segmenter has just made of a box round the traced object, such as its plate.

        The outline of a knife that only crosses a traced fork is no such thing.
        """
        attempt = self._segment.latest_attempt_at(traced.box)
        if not attempt or attempt.locked:
            return None
        overlap = measure_overlap(attempt, traced)
        is_shared = max(overlap.first_share, overlap.second_share) >= MIN_ATTEMPT_SHARE
        return attempt if is_shared else None

    def _finisher(self, is_click: bool) -> ShapeFinisher:
        assert self.editor.loaded_photo is not None
        return partial(finish_outline, self.editor, self.editor.loaded_photo.photo.frame, is_click)
