"""The tool with which a click or a box becomes a polygon, and further clicks refine any shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import MODEL_MAKER, Shape, ShapeKind, as_points
from epviewer.records.prompts import SEGMENTER_REPOSITORY, SegmenterPrompt
from epviewer.store.edits import RecordChange, assign_to_photo, removals_of
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.label import refinement, repairs
from epviewer.workspace.label.new_outlines import faint_draft_at
from epviewer.workspace.label.refinement import Correction
from epviewer.workspace.label.tools import embeddings
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.label.tools.embeddings import PhotoRegion, RegionSegmenter
from epviewer.workspace.project.editor import ProjectEditor

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

MAKER = f"{MODEL_MAKER}{SEGMENTER_REPOSITORY}"
SAME_BOX_IOU = 0.7
MIN_DRAG_RADII = 2.5  # a drag of fewer hit radii is a click

# Has the last word on a new shape, once that has its outline. None drops it.
ShapeFinisher = Callable[[Shape], Shape | None]


@dataclass(frozen=True, eq=False)
class _Request:
    """A click or a box that waits for the segmenter."""

    region: PhotoRegion
    shape: Shape  # a new one has no outline yet
    prompt: SegmenterPrompt  # all that the user has said of this shape
    correction: Correction | None = None  # the latest click, if that refines an outline
    selected: Shape | None = None  # which a new shape may turn out to be a new outline of
    replaced_drafts: tuple[Shape, ...] = ()
    finisher: ShapeFinisher | None = None  # a shape that has one is selected when it arrives


class SegmentTool(Tool):
    """Outlines the object under a click or in a box, with the segmenter, in the background.

    Shift+click and the right click refine the selected shape or, with none, the latest one.
    """

    hint = (
        "Click an object, or drag a box round it. "
        "Shift+click adds to it or to the selected shape; right-click takes away"
    )
    keeps_selection = True

    def __init__(self, editor: ProjectEditor, model_loader: ModelLoader) -> None:
        super().__init__(editor)
        self.jobs = JobQueue(editor.post, editor.notify_changed, self._on_failed)
        self.is_fixing = False  # whether the next shape replaces the selected draft
        self.has_answered = False  # so the segmenter is there, and needs no download
        self._segmenter = RegionSegmenter(model_loader)
        self._region: PhotoRegion | None = None  # for the next prompt
        self._embedded_region: PhotoRegion | None = None
        self._last_request: _Request | None = None
        # Each starts when the one before is answered. They are stale unless a job is pending.
        self._requests: list[_Request] = []

    @property
    def latest_id(self) -> str | None:
        """Of the shape that was last outlined or refined."""
        return self._last_request.shape.id if self._last_request else None

    @property
    def pending_prompts(self) -> list[SegmenterPrompt]:
        """The prompts on the current photo that are not answered yet."""
        if not self.jobs.pending:
            return []
        return [
            request.prompt
            for request in self._requests
            if request.region.loaded_photo is self.editor.loaded_photo
        ]

    def set_view(self, visible_box: Floats) -> None:
        """Say what part of the photo is in view, which is what the next prompt is about."""
        if loaded_photo := self.editor.loaded_photo:
            self._region = embeddings.region_for_view(loaded_photo, visible_box, self._region)

    def embed_region(self, visible_box: Floats) -> None:
        """Embed the part of the photo that is in view, ahead of the first click."""
        self.set_view(visible_box)
        region = self._region
        if not region or region is self._embedded_region:
            return
        self._embedded_region = region

        def embed(on_progress: ProgressCallback) -> None:
            if self._region is region and region.loaded_photo is self.editor.loaded_photo:
                self._segmenter.embed(region, on_progress)

        self._drop_stale_requests()
        self.jobs.submit(embed, lambda _: self.editor.notify_changed())

    def double_click(self, pointer: PointerEvent) -> None:
        """Ignore a second click on the same point, which would outline its object twice."""
        if not self.was_just_clicked(pointer):
            self.press(pointer)

    def was_just_clicked(self, pointer: PointerEvent) -> bool:
        clicked = self._last_request.prompt.positive_points if self._last_request else ()
        return any(pointer.distance_in_radii(point) <= 1 for point in clicked)

    def click(self, pointer: PointerEvent) -> None:
        selected = self._selected_shape()
        is_in_selected_box = (
            selected is not None
            and selected.kind is ShapeKind.BOX
            and not self.is_fixing
            and boxes.contains(selected.box, np.tile(pointer.position, 2))
        )
        if not ((pointer.shift_held or is_in_selected_box) and self.refine(pointer, adds=True)):
            self.outline_at(pointer)

    def right_click(self, pointer: PointerEvent) -> bool:
        return self.refine(pointer, adds=False)

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.rubber_band = self.clamp_to_photo(np.array([start.position, pointer.position]))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if self.rubber_band is None or is_too_small(self.rubber_band, pointer):
            self.click(start)
        else:
            self.outline_within(self.rubber_band)

    def outline_at(self, pointer: PointerEvent, finisher: ShapeFinisher | None = None) -> None:
        """Make a new shape of the object under the pointer, within the box of any faint draft."""
        if (self.clamp_to_photo(pointer.position) != pointer.position).any():
            return
        prompt = SegmenterPrompt(positive_points=as_points(pointer.position[None]))
        draft = faint_draft_at(self.editor, pointer.position) if finisher else None
        if draft:
            prompt = replace(prompt, box=as_points(draft.box.reshape(2, 2)))
        self._begin_shape(prompt, finisher)

    def outline_within(self, corners: Floats, finisher: ShapeFinisher | None = None) -> None:
        """Make a shape of the object between two corners, (2, 2)."""
        box = boxes.bounding_box(corners)
        self._begin_shape(SegmenterPrompt(box=as_points(box.reshape(2, 2))), finisher)

    def refine(self, pointer: PointerEvent, adds: bool) -> bool:
        """Add what is under the pointer to a shape, or take it away. False if there is none."""
        shape = self._selected_shape() or self._latest_shape()
        if not shape:
            return False
        if reason := repairs.why_not_mendable(shape):
            self.editor.show_status(reason)
            return True
        last = self._last_request
        prompt = last.prompt if last and last.shape.id == shape.id else SegmenterPrompt()
        points = as_points(self.clamp_to_photo(pointer.position)[None])
        if adds:
            prompt = replace(prompt, positive_points=prompt.positive_points + points)
        else:
            prompt = replace(prompt, negative_points=prompt.negative_points + points)
        region = self._region_with(boxes.bounding_box(np.vstack([points, *shape.outlines])))
        if shape.kind is ShapeKind.BOX:  # it has no outline to keep yet
            prompt = replace(prompt, box=as_points(shape.box.reshape(2, 2)))
            self._enqueue(_Request(region, shape, prompt))
        else:
            correction = Correction(points[0], adds, reach=pointer.hit_radius)
            self._enqueue(_Request(region, shape, prompt, correction))
        return True

    def latest_attempt_at(self, box: Floats) -> Shape | None:
        """The latest shape, if the box that was dragged for it is much the same as this one."""
        dragged = self._last_request.prompt.box if self._last_request else ()
        if dragged and boxes.iou(np.ravel(dragged), box) >= SAME_BOX_IOU:
            return self._latest_shape()
        return None

    def undo_last_input(self) -> bool:
        """Take back the latest prompt, while it is still unanswered."""
        was_pending = bool(self.pending_prompts)
        if was_pending:
            self._requests.pop()
        if was_pending and self._requests:
            self._last_request = self._requests[-1]
        elif self._last_request:  # its shape can still be refined, but its clicks no longer hold
            self._last_request = replace(self._last_request, prompt=SegmenterPrompt())
        return was_pending

    def deactivate(self) -> None:
        super().deactivate()
        self.is_fixing = False
        self._last_request = None

    def _selected_shape(self) -> Shape | None:
        return self.editor.selected_shapes[0] if len(self.editor.selected_shapes) == 1 else None

    def _latest_shape(self) -> Shape | None:
        """That of the latest request, if it is on the photo or on its way there."""
        request = self._last_request
        if not request or request.region.loaded_photo is not self.editor.loaded_photo:
            return None
        is_pending = self.jobs.pending and request in self._requests
        return self._stored(request.shape) or (request.shape if is_pending else None)

    def _stored(self, wanted: Shape) -> Shape | None:
        """A shape as it is now, on whichever photo."""
        with self.editor.catch_user_errors():
            for shape in self.editor.project.photo_labels(wanted.photo).shapes:
                if shape.id == wanted.id:
                    return shape
        return None

    def _region_with(self, box: Floats) -> PhotoRegion:
        """The region that is in view or, if a box reaches out of that, the whole photo."""
        loaded_photo = self.editor.loaded_photo
        assert loaded_photo is not None
        region = self._region
        if not (region and region.loaded_photo is loaded_photo and region.contains(box)):
            region = PhotoRegion(loaded_photo, loaded_photo.photo.frame.pixel_box)
            self._region = region
        return region

    def _begin_shape(self, prompt: SegmenterPrompt, finisher: ShapeFinisher | None) -> None:
        editor = self.editor
        if not editor.current_label:
            editor.show_status("Add a label first")
            return
        shape = Shape(label=editor.current_label, kind=ShapeKind.POLYGON, parts=(), maker=MAKER)
        (shape,) = assign_to_photo([shape], editor.photo_name or "")
        prompt_box = boxes.bounding_box(np.array(prompt.positive_points + prompt.box))
        fixed_drafts = tuple(editor.selected_drafts) if self.is_fixing else ()
        request = _Request(
            region=self._region_with(prompt_box),
            shape=shape,
            prompt=prompt,
            selected=None if fixed_drafts else self._selected_shape(),
            replaced_drafts=fixed_drafts,
            finisher=finisher,
        )
        self._enqueue(request)
        if not fixed_drafts:
            editor.select(())
        if not finisher:
            self.on_shape_made(self, shape.label)

    def _enqueue(self, request: _Request) -> None:
        self._drop_stale_requests()
        self._last_request = request
        self._requests.append(request)
        if len(self._requests) == 1:
            self._start(request)

    def _drop_stale_requests(self) -> None:
        if not self.jobs.pending:  # they were cancelled
            self._requests = []

    def _on_failed(self, message: str) -> None:
        self._requests = []
        self.editor.show_error(message)

    def _start(self, request: _Request) -> None:
        stored = self._stored(request.shape)
        area = repairs.area_of(stored) if stored and request.correction else None

        def work(on_progress: ProgressCallback) -> Callable[[], None]:
            segment = partial(self._segmenter.segment, request.region, on_progress)
            if not request.correction:
                return partial(self._store_outlines, request, segment(request.prompt))
            patch = area and refinement.find_patch(
                segment, area, request.correction, request.prompt
            )
            return partial(self._store_patch, request, patch)

        self.jobs.submit(work, partial(self._on_answered, request))

    def _on_answered(self, request: _Request, store: Callable[[], None]) -> None:
        """The shape goes on the photo that was clicked, even if another is shown by now."""
        self.has_answered = True
        if request in self._requests:  # or it was undone
            self._requests.remove(request)
            store()
            if self._requests:
                self._start(self._requests[0])
        self.editor.notify_changed()

    def _store_patch(self, request: _Request, patch: BaseGeometry | None) -> None:
        shape = self._stored(request.shape)
        if shape and patch and request.correction:
            loaded_photo = request.region.loaded_photo
            repairs.change_area(self.editor, shape, patch, request.correction.adds, loaded_photo)
        elif shape:
            self.editor.show_status("The segmenter would change nothing there; try the brush")

    def _store_outlines(self, request: _Request, outlines: list[Floats]) -> None:
        editor = self.editor
        if not outlines:
            editor.show_status("The segmenter found nothing there")
            return
        before = self._stored(request.shape)
        if request.shape.parts and not before:  # it was deleted meanwhile
            return
        after: Shape | None = repairs.with_outlines(before or request.shape, outlines)
        if after and request.finisher:
            after = request.finisher(after)
        if not after:
            return
        selected = self._stored(request.selected) if request.selected else None
        selects = request.finisher is not None
        if selected and repairs.is_new_outline_of(selected, after):
            selects = True
            before = selected
            after = repairs.with_geometry_of(selected, after)
        fixed_drafts = filter(None, map(self._stored, request.replaced_drafts))
        loaded_photo = request.region.loaded_photo
        title = f"Segment a {after.label}"
        change = RecordChange(before, after)
        repairs.store_shape(editor, title, change, removals_of(fixed_drafts), loaded_photo)
        is_latest = request is self._last_request and loaded_photo is editor.loaded_photo
        if selects and is_latest and not editor.selected_ids:
            self._last_request = replace(request, shape=after)
            editor.select([after.id])


def is_too_small(rubber_band: Floats, pointer: PointerEvent) -> bool:
    """Whether a dragged box is so small that it was meant as a click."""
    return bool(np.ptp(rubber_band, axis=0).max() < MIN_DRAG_RADII * pointer.hit_radius)
