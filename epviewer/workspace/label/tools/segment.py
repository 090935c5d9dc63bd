"""The tool with which a click or a box becomes a polygon."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.prompts import SEGMENTER_REPOSITORY, SegmenterPrompt
from epviewer.store.edits import RecordChange, removals_of
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.shape_edits import assign_to_photo
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

MAKER = f"model:{SEGMENTER_REPOSITORY}"
# When less of the photo's longer side than this is visible, that part is embedded, for detail.
CLOSE_UP_FRACTION = 0.4
MARGIN = 0.2  # of the visible box's longer side, added on each side of a close-up
MIN_REGION_SIDE = 200  # pixels
MAX_REGION_EXCESS = 2  # a region this many times as wide as is needed is embedded anew
MIN_DRAG_RADII = 2.5  # a drag of fewer hit radii is a click


@dataclass(frozen=True, eq=False)
class _Region:
    """A part of a photo that the segmenter embeds once, and then answers prompts about."""

    loaded_photo: LoadedPhoto
    box: Floats  # in pixels


@dataclass(frozen=True, eq=False)
class _Request:
    """A prompt for the segmenter, and what to do with its answer."""

    loaded_photo: LoadedPhoto
    region_box: Floats
    prompt: SegmenterPrompt
    shape: Shape  # without its outline
    replaced_drafts: tuple[Shape, ...]


class SegmentTool(Tool):
    """Outlines the object under a click or in a box, with the segmenter, in the background."""

    hint = "Click an object, or drag a box round it. Shift+click adds to it; right-click takes away"

    def __init__(self, editor: ProjectEditor, model_loader: ModelLoader) -> None:
        super().__init__(editor)
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._model_loader = model_loader
        self._region: _Region | None = None  # for the next prompt
        self._cached_embedding: tuple[_Region, Any] | None = None  # the job's thread owns this
        self._last_request: _Request | None = None
        self._pending_requests: list[_Request] = []  # stale unless a job is pending

    @property
    def pending_prompts(self) -> list[SegmenterPrompt]:
        """The prompts on the current photo that are not answered yet."""
        if not self.jobs.pending:
            return []
        return [
            request.prompt
            for request in self._pending_requests
            if request.loaded_photo is self.editor.loaded_photo
        ]

    def embed_region(self, visible_box: Floats) -> None:
        """Embed the part of the photo that is in view, ahead of the first click."""
        loaded_photo = self.editor.loaded_photo
        if not loaded_photo:
            return
        frame = loaded_photo.photo.frame
        region = _Region(loaded_photo, _box_to_embed(visible_box, frame))
        previous = self._region
        if (
            previous
            and previous.loaded_photo is loaded_photo
            and boxes.contains(previous.box, boxes.intersection(visible_box, _whole_photo(frame)))
            and boxes.longest_side(previous.box)
            < MAX_REGION_EXCESS * boxes.longest_side(region.box)
        ):
            return
        self._region = region

        def embed(on_progress: ProgressCallback) -> None:
            if self._region is region and loaded_photo is self.editor.loaded_photo:
                self._embedding_of(loaded_photo, region.box, on_progress)

        self.jobs.submit(embed, lambda _: self.editor.notify_changed())

    def double_click(self, pointer: PointerEvent) -> None:
        """Ignore a second click on the same point, which would outline its object twice."""
        clicked = self._last_request.prompt.positive_points if self._last_request else ()
        if not any(pointer.distance_in_radii(point) <= 1 for point in clicked):
            self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        point = as_points(pointer.position[None])
        request = self._request_to_refine()
        if pointer.shift_held and request:
            prompt = replace(request.prompt, positive_points=request.prompt.positive_points + point)
            self._submit(replace(request, prompt=prompt))
        elif (self.clamp_to_photo(pointer.position) == pointer.position).all():  # in the photo
            self._begin_shape(SegmenterPrompt(positive_points=point))

    def right_click(self, pointer: PointerEvent) -> bool:
        request = self._request_to_refine()
        if not request:
            return False
        point = as_points(pointer.position[None])
        prompt = replace(request.prompt, negative_points=request.prompt.negative_points + point)
        self._submit(replace(request, prompt=prompt))
        return True

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.rubber_band = self.clamp_to_photo(np.array([start.position, pointer.position]))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        corners = self.rubber_band
        if corners is None or np.ptp(corners, axis=0).max() < MIN_DRAG_RADII * pointer.hit_radius:
            self.click(start)
        else:
            self._begin_shape(SegmenterPrompt(box=as_points(np.sort(corners, axis=0))))

    def undo_last_input(self) -> bool:
        """Take back the latest prompt, while it is still unanswered."""
        if not self.pending_prompts:
            return False
        self._pending_requests.pop()
        self._last_request = None
        return True

    def deactivate(self) -> None:
        super().deactivate()
        self._last_request = None

    def _begin_shape(self, prompt: SegmenterPrompt) -> None:
        editor = self.editor
        loaded_photo = editor.loaded_photo
        if not loaded_photo or not editor.current_label:
            editor.show_status("Add a label first")
            return
        prompt_box = boxes.bounding_box(np.array(prompt.positive_points + prompt.box))
        if not (self._region and boxes.contains(self._region.box, prompt_box)):
            self.embed_region(_whole_photo(loaded_photo.entry.frame))
        assert self._region is not None
        shape = Shape(label=editor.current_label, kind=ShapeKind.POLYGON, parts=(), maker=MAKER)
        (shape,) = assign_to_photo([shape], loaded_photo.entry.path)
        request = _Request(
            loaded_photo=loaded_photo,
            region_box=self._region.box,
            prompt=prompt,
            shape=shape,
            replaced_drafts=tuple(editor.selected_drafts),
        )
        self._submit(request)

    def _request_to_refine(self) -> _Request | None:
        """The latest request, if its shape is on the photo or on its way there."""
        request = self._last_request
        if not request:
            return None
        is_stored = any(shape.id == request.shape.id for shape in self.editor.photo_labels.shapes)
        is_pending = self.jobs.pending and request in self._pending_requests
        return request if is_stored or is_pending else None

    def _submit(self, request: _Request) -> None:
        def segment(on_progress: ProgressCallback) -> list[Floats]:
            embedding = self._embedding_of(request.loaded_photo, request.region_box, on_progress)
            cached = self._cached_embedding
            self._cached_embedding = None  # after an error it is made again
            segmenter = self._model_loader.load_segmenter(on_progress)
            outlines = segmenter.segment(embedding, request.prompt)
            self._cached_embedding = cached
            return outlines

        self._last_request = request
        if not self.jobs.pending:
            self._pending_requests = []
        self._pending_requests.append(request)
        self.jobs.submit(segment, partial(self._on_segment_done, request))

    def _embedding_of(
        self, loaded_photo: LoadedPhoto, box: Floats, on_progress: ProgressCallback
    ) -> Any:
        """Runs on the job's thread. Only the latest embedding is cached."""
        if self._cached_embedding:
            region, embedding = self._cached_embedding
            if region.loaded_photo is loaded_photo and region.box is box:
                return embedding
        segmenter = self._model_loader.load_segmenter(on_progress)
        on_progress("The segmenter is looking at the photo", 0, 0)
        embedding = segmenter.embed(loaded_photo.photo.pixels, box)
        self._cached_embedding = _Region(loaded_photo, box), embedding
        return embedding

    def _on_segment_done(self, request: _Request, outlines: list[Floats]) -> None:
        """The shape goes on the photo that was clicked, even if another is shown by now."""
        editor = self.editor
        if request not in self._pending_requests:  # it was undone
            editor.notify_changed()
            return
        self._pending_requests.remove(request)
        if not outlines:
            editor.show_status("The segmenter found nothing there")
            return
        with editor.catch_user_errors():
            stored = editor.project.photo_labels(request.shape.photo).shapes
            before = next((shape for shape in stored if shape.id == request.shape.id), None)
            after = (before or request.shape).with_parts(outlines)
            changes = [RecordChange(before, after)]
            if not before:
                draft_ids = {draft.id for draft in request.replaced_drafts}
                changes += removals_of(shape for shape in stored if shape.id in draft_ids)
            editor.commit(f"Segment a {after.label}", changes, request.loaded_photo)


def _whole_photo(frame: Frame) -> Floats:
    return np.array([0.0, 0, frame.width, frame.height])


def _box_to_embed(visible_box: Floats, frame: Frame) -> Floats:
    """The whole photo or, in a close-up, a square around what is visible. Both are in pixels."""
    photo_box = _whole_photo(frame)
    side = float(boxes.longest_side(visible_box))
    visible_part = boxes.intersection(visible_box, photo_box)
    is_close_up = side < CLOSE_UP_FRACTION * frame.long_side and boxes.area(visible_part) > 0
    if not is_close_up:
        return photo_box
    half_side = max((0.5 + MARGIN) * side, MIN_REGION_SIDE / 2)
    square = np.tile(boxes.centres(visible_part), 2) + half_side * np.array([-1, -1, 1, 1])
    return boxes.intersection(square, photo_box)
