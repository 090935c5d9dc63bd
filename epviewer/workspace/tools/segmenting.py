"""The tool with which a click or a box becomes a polygon."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Kind, Shape, as_points
from epviewer.scene.progress import Report
from epviewer.scene.prompts import SEGMENTER, Prompt
from epviewer.store.edits import Change, added, removed
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.models import Models
from epviewer.workspace.pictures import Picture
from epviewer.workspace.shape_edits import placed
from epviewer.workspace.tools.base import Pointer, Tool

MAKER = f"model:{SEGMENTER}"
CLOSE_UP = 0.4  # a view of less of the photo's side than this is embedded on its own, for detail
MARGIN = 0.2  # of the view, on each side
LEAST_REGION = 200  # pixels
LEAST_DRAG = 2.5  # reaches


@dataclass(frozen=True, eq=False)
class _Request:
    picture: Picture
    region: Floats
    prompt: Prompt
    shape: Shape  # without its outline
    replaces: tuple[Shape, ...]


class Segment(Tool):
    hint = "Click an object, or drag a box round it. Shift+click adds to it; right-click takes away"

    def __init__(self, bench: Workbench, models: Models) -> None:
        super().__init__(bench)
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._models = models
        self._looking: tuple[Picture, Floats] | None = None
        self._embedded: tuple[Picture, Floats, Any] | None = None  # the job's thread owns this
        self._last: _Request | None = None
        self._waiting: list[_Request] = []

    @property
    def prompts(self) -> list[Prompt]:
        """Those on this photo that are not answered yet."""
        waiting = self._waiting if self.jobs.pending else []
        return [request.prompt for request in waiting if request.picture is self.bench.picture]

    def look_at(self, view: Floats) -> None:
        """Embed the part of the photo that is in view, ahead of the first click."""
        picture, before = self.bench.picture, self._looking
        if not picture:
            return
        frame = picture.photo.frame
        region = np.array([0.0, 0, frame.width, frame.height])
        view, side = boxes.intersection(view, region), float(boxes.longest_side(view))
        reach = max((0.5 + MARGIN) * side, LEAST_REGION / 2)
        if side < CLOSE_UP * frame.side and boxes.area(view) > 0:
            around = np.tile(boxes.centres(view), 2) + reach * np.array([-1, -1, 1, 1])
            region = boxes.intersection(around, region)
        serves = before and before[0] is picture and boxes.contains(before[1], view)
        if not (
            before and serves and boxes.longest_side(before[1]) < 2 * boxes.longest_side(region)
        ):
            looking = self._looking = picture, region

            def embed(report: Report) -> None:
                if self._looking is looking and picture is self.bench.picture:
                    self._embedding(picture, region, report)

            self.jobs.submit(embed, lambda _: self.bench.changed())

    def double_click(self, pointer: Pointer) -> None:
        if not (self._last and any(pointer.distance(on) <= 1 for on in self._last.prompt.on)):
            self.press(pointer)

    def click(self, pointer: Pointer) -> None:
        point = as_points(pointer.at[None])
        if pointer.shift and (last := self._refinable()):
            self._submit(replace(last, prompt=replace(last.prompt, on=last.prompt.on + point)))
        elif (self.inside(pointer.at) == pointer.at).all():
            self._begin(Prompt(on=point))

    def right_click(self, pointer: Pointer) -> bool:
        if last := self._refinable():
            off = last.prompt.off + as_points(pointer.at[None])
            self._submit(replace(last, prompt=replace(last.prompt, off=off)))
        return last is not None

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        self.band = self.inside(np.array([start.at, pointer.at]))

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        if self.band is None or np.ptp(self.band, axis=0).max() < LEAST_DRAG * pointer.reach:
            self.click(start)
        else:
            self._begin(Prompt(box=as_points(np.sort(self.band, axis=0))))

    def take_back(self) -> bool:
        """The latest click, while it is still unanswered."""
        waits = bool(self.prompts)
        if waits:
            self._waiting.pop()
            self._last = None
        return waits

    def leave(self) -> None:
        super().leave()
        self._last = None

    def _begin(self, prompt: Prompt) -> None:
        bench, picture = self.bench, self.bench.picture
        if not picture or not bench.label:
            bench.say("Add a label first")
            return
        asked = boxes.around(np.array(prompt.on + prompt.box))
        if not (self._looking and boxes.contains(self._looking[1], asked)):
            self.look_at(np.array([0.0, 0, picture.entry.width, picture.entry.height]))
        assert self._looking is not None
        (shape,) = placed([Shape(bench.label, Kind.POLYGON, (), maker=MAKER)], picture.entry.path)
        drafts = tuple(draft for draft in bench.selected if draft.draft)
        self._submit(_Request(picture, self._looking[1], prompt, shape, drafts))

    def _refinable(self) -> _Request | None:
        last = self._last
        there = last and any(shape.id == last.shape.id for shape in self.bench.sheet.shapes)
        return last if there or (self.jobs.pending and last in self._waiting) else None

    def _submit(self, request: _Request) -> None:
        def work(report: Report) -> list[Floats]:
            embedding = self._embedding(request.picture, request.region, report)
            kept, self._embedded = self._embedded, None  # after an error it is made again
            outlines = self._models.segmenter(report).outlines(embedding, request.prompt)
            self._embedded = kept
            return outlines

        self._last, self._waiting = request, [*self._waiting * bool(self.jobs.pending), request]
        self.jobs.submit(work, partial(self._arrived, request))

    def _embedding(self, picture: Picture, region: Floats, report: Report) -> Any:
        kept = self._embedded
        if not (kept and kept[0] is picture and kept[1] is region):
            segmenter = self._models.segmenter(report)
            report("The segmenter is looking at the photo", 0, 0)
            kept = self._embedded = picture, region, segmenter.embed(picture.photo.pixels, region)
        return kept[2]

    def _arrived(self, request: _Request, outlines: list[Floats]) -> None:
        """The shape goes on the photo that was clicked, even if another is in hand by now."""
        bench = self.bench
        if request not in self._waiting:
            bench.changed()
            return
        self._waiting.remove(request)
        if not outlines:
            bench.say("The segmenter found nothing there")
            return
        with bench.guarded():
            stored = bench.project.sheet(request.shape.photo).shapes
            before = next((shape for shape in stored if shape.id == request.shape.id), None)
            after = (before or request.shape).with_parts(outlines)
            fixed = [shape for shape in stored if shape.id in {d.id for d in request.replaces}]
            changes = [Change(before, after)] if before else [*added([after]), *removed(fixed)]
            bench.commit(f"Segment a {after.label}", changes, picture=request.picture)
