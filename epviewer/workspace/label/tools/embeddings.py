"""The part of the photo that the segmenter looks at: all of it, or a close-up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import reshaping
from epviewer.geometry.frame import Frame
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.background.photo_loader import LoadedPhoto

# When less of the photo's longer side than this is visible, that part is embedded, for detail.
CLOSE_UP_FRACTION = 0.4
MARGIN = 0.2  # of the visible box's longer side, added on each side of a close-up
MIN_REGION_SIDE = 200  # pixels
MAX_REGION_EXCESS = 2  # a region this many times as wide as is needed is embedded anew


@dataclass(frozen=True, eq=False)
class PhotoRegion:
    """A part of a photo that the segmenter embeds once, and then answers prompts about."""

    loaded_photo: LoadedPhoto
    box: Floats  # in pixels

    def contains(self, box: Floats) -> bool:
        """Whether it has all that the photo has of a box."""
        in_photo = boxes.intersection(box, self.loaded_photo.photo.frame.pixel_box)
        return bool(boxes.contains(self.box, in_photo))


class RegionSegmenter:
    """Answers prompts about regions, and keeps the latest embedding. It runs on a job's thread."""

    def __init__(self, model_loader: ModelLoader) -> None:
        self._model_loader = model_loader
        self._cached: tuple[PhotoRegion, Any] | None = None

    def embed(self, region: PhotoRegion, on_progress: ProgressCallback) -> Any:
        if not self._cached or self._cached[0] is not region:
            segmenter = self._model_loader.load_segmenter(on_progress)
            on_progress("The segmenter is looking at the photo", 0, 0)
            self._cached = region, segmenter.embed(region.loaded_photo.photo.pixels, region.box)
        return self._cached[1]

    def segment(
        self, region: PhotoRegion, on_progress: ProgressCallback, prompt: SegmenterPrompt
    ) -> list[Floats]:
        """The prompted object's parts, as (n, 2) outlines. There may be none."""
        embedding = self.embed(region, on_progress)
        self._cached = None  # after an error it is made again
        outlines = self._model_loader.load_segmenter(on_progress).segment(embedding, prompt)
        self._cached = region, embedding
        return reshaping.outlines_of(polygons.union(outlines))  # a ragged edge may touch itself


def region_for_view(
    loaded_photo: LoadedPhoto, visible_box: Floats, previous: PhotoRegion | None
) -> PhotoRegion:
    """The region for what is in view. It is the previous one, if that will still do."""
    box = _box_to_embed(visible_box, loaded_photo.photo.frame)
    if (
        previous
        and previous.loaded_photo is loaded_photo
        and previous.contains(visible_box)
        and boxes.longest_side(previous.box) < MAX_REGION_EXCESS * boxes.longest_side(box)
    ):
        return previous
    return PhotoRegion(loaded_photo, box)


def _box_to_embed(visible_box: Floats, frame: Frame) -> Floats:
    """The whole photo or, in a close-up, a square around what is visible. Both are in pixels."""
    photo_box = frame.pixel_box
    side = float(boxes.longest_side(visible_box))
    visible_part = boxes.intersection(visible_box, photo_box)
    is_close_up = side < CLOSE_UP_FRACTION * frame.long_side and boxes.area(visible_part) > 0
    if not is_close_up:
        return photo_box
    half_side = max((0.5 + MARGIN) * side, MIN_REGION_SIDE / 2)
    square = np.tile(boxes.centres(visible_part), 2) + half_side * np.array([-1, -1, 1, 1])
    return boxes.intersection(square, photo_box)
