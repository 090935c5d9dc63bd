"""The tool with which a click or a box becomes a polygon."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, ShapeKind, as_points
from epviewer.records.prompts import SEGMENTER_REPOSITORY, SegmenterPrompt
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.shape_edits import assign_to_photo
from epviewer.workspace.label.tools.base import PointerEvent, Tool
from epviewer.workspace.project.editor import ProjectEditor

MAKER = f"model:{SEGMENTER_REPOSITORY}"
CLOSE_UP_FRACTION = (
    0.4  # a view of less of the photo's side than this is embedded on its own, for detail
)
MARGIN = 0.2  # of the view, on each side
MIN_REGION_SIDE = 200  # pixels
MIN_DRAG_RADII = 2.5  # reaches


@dataclass(frozen=True, eq=False)
class _Request:
    picture: LoadedPhoto
    region: Floats
    prompt: SegmenterPrompt
    shape: Shape  # without its outline
    replaces: tuple[Shape, ...]


class SegmentTool(Tool):
    hint = "Click an object, or drag a box round it. Shift+click adds to it; right-click takes away"

    def __init__(self, editor: ProjectEditor, models: ModelLoader) -> None:
        super().__init__(editor)
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._models = models
        self._looking: tuple[LoadedPhoto, Floats] | None = None
        self._embedded: tuple[LoadedPhoto, Floats, Any] | None = None  # the job's thread owns this
        self._last: _Request | None = None
        self._waiting: list[_Request] = []

    @property
    def pending_prompts(self) -> list[SegmenterPrompt]:
        """Those on this photo that are not answered yet."""
        waiting = self._waiting if self.jobs.pending else []
        return [
            request.prompt for request in waiting if request.picture is self.editor.loaded_photo
        ]

    def embed_region(self, view: Floats) -> None:
        """Embed the part of the photo that is in view, ahead of the first click."""
        picture = self.editor.loaded_photo
        before = self._looking
        if not picture:
            return
        frame = picture.photo.frame
        region = np.array([0.0, 0, frame.width, frame.height])
        view, side = boxes.intersection(view, region), float(boxes.longest_side(view))
        reach = max((0.5 + MARGIN) * side, MIN_REGION_SIDE / 2)
        if side < CLOSE_UP_FRACTION * frame.long_side and boxes.area(view) > 0:
            around = np.tile(boxes.centres(view), 2) + reach * np.array([-1, -1, 1, 1])
            region = boxes.intersection(around, region)
        serves = before and before[0] is picture and boxes.contains(before[1], view)
        if not (
            before and serves and boxes.longest_side(before[1]) < 2 * boxes.longest_side(region)
        ):
            looking = self._looking = picture, region

            def embed(report: ProgressCallback) -> None:
                if self._looking is looking and picture is self.editor.loaded_photo:
                    self._embedding(picture, region, report)

            self.jobs.submit(embed, lambda _: self.editor.notify_changed())

    def double_click(self, pointer: PointerEvent) -> None:
        if not (
            self._last
            and any(pointer.distance_in_radii(on) <= 1 for on in self._last.prompt.positive_points)
        ):
            self.press(pointer)

    def click(self, pointer: PointerEvent) -> None:
        point = as_points(pointer.position[None])
        if pointer.shift_held and (last := self._refinable()):
            self._submit(
                replace(
                    last,
                    prompt=replace(
                        last.prompt, positive_points=last.prompt.positive_points + point
                    ),
                )
            )
        elif (self.clamp_to_photo(pointer.position) == pointer.position).all():
            self._begin(SegmenterPrompt(positive_points=point))

    def right_click(self, pointer: PointerEvent) -> bool:
        if last := self._refinable():
            off = last.prompt.negative_points + as_points(pointer.position[None])
            self._submit(replace(last, prompt=replace(last.prompt, negative_points=off)))
        return last is not None

    def drag(self, start: PointerEvent, pointer: PointerEvent) -> None:
        self.rubber_band = self.clamp_to_photo(np.array([start.position, pointer.position]))

    def drop(self, start: PointerEvent, pointer: PointerEvent) -> None:
        if (
            self.rubber_band is None
            or np.ptp(self.rubber_band, axis=0).max() < MIN_DRAG_RADII * pointer.hit_radius
        ):
            self.click(start)
        else:
            self._begin(SegmenterPrompt(box=as_points(np.sort(self.rubber_band, axis=0))))

    def undo_last_input(self) -> bool:
        """The latest click, while it is still unanswered."""
        waits = bool(self.pending_prompts)
        if waits:
            self._waiting.pop()
            self._last = None
        return waits

    def deactivate(self) -> None:
        super().deactivate()
        self._last = None

    def _begin(self, prompt: SegmenterPrompt) -> None:
        editor = self.editor
        picture = self.editor.loaded_photo
        if not picture or not editor.current_label:
            editor.show_status("Add a label first")
            return
        asked = boxes.bounding_box(np.array(prompt.positive_points + prompt.box))
        if not (self._looking and boxes.contains(self._looking[1], asked)):
            self.embed_region(np.array([0.0, 0, picture.entry.width, picture.entry.height]))
        assert self._looking is not None
        (shape,) = assign_to_photo(
            [Shape(editor.current_label, ShapeKind.POLYGON, (), maker=MAKER)], picture.entry.path
        )
        drafts = tuple(draft for draft in editor.selected_shapes if draft.draft)
        self._submit(_Request(picture, self._looking[1], prompt, shape, drafts))

    def _refinable(self) -> _Request | None:
        last = self._last
        there = last and any(shape.id == last.shape.id for shape in self.editor.photo_labels.shapes)
        return last if there or (self.jobs.pending and last in self._waiting) else None

    def _submit(self, request: _Request) -> None:
        def work(report: ProgressCallback) -> list[Floats]:
            embedding = self._embedding(request.picture, request.region, report)
            kept = self._embedded
            self._embedded = None  # after an error it is made again
            outlines = self._models.load_segmenter(report).segment(embedding, request.prompt)
            self._embedded = kept
            return outlines

        self._last = request
        self._waiting = [*self._waiting * bool(self.jobs.pending), request]
        self.jobs.submit(work, partial(self._arrived, request))

    def _embedding(self, picture: LoadedPhoto, region: Floats, report: ProgressCallback) -> Any:
        kept = self._embedded
        if not (kept and kept[0] is picture and kept[1] is region):
            segmenter = self._models.load_segmenter(report)
            report("The segmenter is looking at the photo", 0, 0)
            kept = self._embedded = picture, region, segmenter.embed(picture.photo.pixels, region)
        return kept[2]

    def _arrived(self, request: _Request, outlines: list[Floats]) -> None:
        """The shape goes on the photo that was clicked, even if another is in hand by now."""
        editor = self.editor
        if request not in self._waiting:
            editor.notify_changed()
            return
        self._waiting.remove(request)
        if not outlines:
            editor.show_status("The segmenter found nothing there")
            return
        with editor.catch_user_errors():
            stored = editor.project.photo_labels(request.shape.photo).shapes
            before = next((shape for shape in stored if shape.id == request.shape.id), None)
            after = (before or request.shape).with_parts(outlines)
            fixed = [shape for shape in stored if shape.id in {d.id for d in request.replaces}]
            changes = (
                [RecordChange(before, after)]
                if before
                else [*additions_of([after]), *removals_of(fixed)]
            )
            editor.commit(f"Segment a {after.label}", changes, picture=request.picture)
