"""Running both detectors on annocells, cut from the photo at its full resolution."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from time import perf_counter

import numpy as np
import torch
from torch import Tensor

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.networks.detr import Detr
from epviewer.networks.devices import BatchRunner
from epviewer.networks.owl import TOKEN_SIDE, Owl
from epviewer.networks.pixels import resize_images, to_image_tensor
from epviewer.photos.decoder import Photo
from epviewer.records.raw_detections import DETR, OWL, PatchDetector, RawDetections
from epviewer.util.progress import ProgressCallback

CACHE_VERSION = 2  # raise it with any change to the raw detections, which are cached by it
OWL_INPUT_PIXELS = np.array([768, 448, 448, 448])  # by level
MIN_SCORE = 0.01  # a box with no higher score is dropped
GPU_BATCH_SIZE = 16  # on a CPU a batch is no quicker, and would change how a patch is rounded
# A detector errs differently on a mirror image, so half of the cells are seen that way.
IS_MIRRORED = (annocells.ROWS + annocells.COLUMNS // 2 + annocells.LEVELS) % 2 == 1


class DetectorEnsemble:
    """DETR and OWL-ViT, which both look for objects in every patch."""

    def __init__(
        self,
        names: Sequence[Sequence[str]],
        distractors: Sequence[str],
        device: torch.device,
        on_progress: ProgressCallback,
    ) -> None:
        """`names` has the words for each category, then a table; `distractors`, look-alikes."""
        vocabulary = [list(synonyms) for synonyms in (*names, distractors)]
        cache_key = repr((CACHE_VERSION, vocabulary))
        self.identity = hashlib.sha256(cache_key.encode(errors="replace")).hexdigest()[:12]
        self._detr = Detr(names, device, on_progress)
        self._owl = Owl(names, distractors, device, on_progress)
        self._device = device
        self.run_batches = BatchRunner(1 if device.type == "cpu" else GPU_BATCH_SIZE)

    def make_patch_detector(self, photo: Photo) -> PatchDetector:
        """A function from annocells of this photo to the raw detections in each."""
        patches = _AnnocellPatches(photo, self._device)

        def detect(cells: Sequence[int]) -> list[RawDetections]:
            batches = self.run_batches(lambda batch: self._detect_batch(patches, batch), cells)
            return [detections for batch in batches for detections in batch]

        return detect

    def _detect_batch(
        self, patches: "_AnnocellPatches", cells: Sequence[int]
    ) -> list[RawDetections]:
        started = perf_counter()
        detr_inputs = [patches.cut(cell) for cell in cells]
        owl_sides = patches.owl_sides[list(cells)].tolist()
        owl_inputs = [
            resize_images(patch, side, side)
            for patch, side in zip(detr_inputs, owl_sides, strict=True)
        ]
        detr_outputs = _run_network(self._detr, detr_inputs)
        owl_outputs = _run_network(self._owl, owl_inputs)
        seconds_per_cell = (perf_counter() - started) / len(cells)
        return [
            patches.to_raw_detections(cell, detr_rows, owl_rows, seconds_per_cell)
            for cell, detr_rows, owl_rows in zip(cells, detr_outputs, owl_outputs, strict=True)
        ]


class _AnnocellPatches:
    """Cuts a photo's annocells for the networks, and maps their boxes back into the photo."""

    def __init__(self, photo: Photo, device: torch.device) -> None:
        self._photo = photo
        self._device = device
        # The arrays have a row for each annocell.
        input_pixels = regions.input_pixels(photo.frame)
        pixels_per_unit = (input_pixels / annocells.SIDES)[:, None]
        self._visible_boxes = regions.visible_boxes(photo.frame)  # in the unit square
        self._pixel_boxes = _to_whole_pixels(self._visible_boxes, photo.frame)
        exact_sizes = boxes.sides(self._visible_boxes) * pixels_per_unit
        self._patch_sizes = np.maximum(exact_sizes, TOKEN_SIDE).round().astype(int)
        self.owl_sides = np.minimum(OWL_INPUT_PIXELS[annocells.LEVELS], input_pixels.astype(int))
        self.owl_sides -= self.owl_sides % TOKEN_SIDE

    @cached_property
    def _image(self) -> Tensor:
        return to_image_tensor(self._photo.pixels, self._device)

    def cut(self, cell: int) -> Tensor:
        """What an annocell shows of the photo, as bytes of shape (1, 3, height, width)."""
        left, top, right, bottom = self._pixel_boxes[cell].tolist()
        width, height = self._patch_sizes[cell].tolist()
        patch = resize_images(self._image[..., top:bottom, left:right], height, width)
        return patch.flip(-1) if IS_MIRRORED[cell] else patch

    def to_raw_detections(
        self, cell: int, detr_rows: Floats, owl_rows: Floats, seconds: float
    ) -> RawDetections:
        """Each row is a box, in fractions of the patch's sides, and then its scores."""
        networks = np.repeat([DETR, OWL], [len(detr_rows), len(owl_rows)])
        patch_boxes, scores = np.hsplit(np.vstack([detr_rows, owl_rows]), [4])
        if IS_MIRRORED[cell]:  # x becomes 1 - x, so left and right change places
            patch_boxes = patch_boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        region = self._photo.frame.to_unit(self._pixel_boxes[cell])
        unit_boxes = patch_boxes * np.tile(boxes.sides(region), 2) + np.tile(region[:2], 2)
        unit_boxes = boxes.intersection(unit_boxes, self._visible_boxes[cell])
        keep = (scores.max(axis=1) >= MIN_SCORE) & (boxes.area(unit_boxes) > 0)
        return RawDetections(
            networks=networks[keep], boxes=unit_boxes[keep], scores=scores[keep], seconds=seconds
        )


def _to_whole_pixels(unit_boxes: Floats, frame: Frame) -> Ints:
    """Boxes of shape (n, 4), rounded to pixels of the photo, and one pixel large at least."""
    limits = [frame.width - 1, frame.height - 1, frame.width, frame.height]
    pixel_boxes: Ints = np.clip(frame.to_pixels(unit_boxes).round(), 0, limits).astype(int)
    pixel_boxes[:, 2:] = np.maximum(pixel_boxes[:, 2:], pixel_boxes[:, :2] + 1)
    return pixel_boxes


def _run_network(
    network: Callable[[Tensor], tuple[Tensor, Tensor]], images: list[Tensor]
) -> list[Floats]:
    """For each image, rows of a box and its scores. Images of one size go through together."""
    rows_by_image: dict[int, Floats] = {}
    for shape in {image.shape for image in images}:
        indices = [index for index, image in enumerate(images) if image.shape == shape]
        boxes_and_scores = network(torch.cat([images[index] for index in indices]))
        rows = torch.cat(boxes_and_scores, -1).cpu().numpy()
        rows_by_image.update(zip(indices, rows, strict=True))
    return [rows_by_image[index] for index in range(len(images))]
