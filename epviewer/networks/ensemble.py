"""Running both detectors on annocells, cut from the photo at its full resolution."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from time import perf_counter

import numpy as np
import torch
from torch import Tensor

from epviewer.geometry import annocells, boxes, regions
from epviewer.geometry.arrays import Floats
from epviewer.networks.detr import Detr
from epviewer.networks.devices import BatchRunner
from epviewer.networks.owl import TOKEN_SIDE, Owl
from epviewer.networks.pixels import resize_images, to_image_tensor
from epviewer.photos.decoder import Photo
from epviewer.records.raw_detections import DETR, OWL, PatchDetector, RawDetections
from epviewer.util.progress import ProgressCallback

CACHE_VERSION = 2  # cached looks go by it, so raise it with any change to what a look gives
OWL_INPUT_PIXELS = np.array([768, 448, 448, 448])  # by level
MIN_SCORE = 0.01
GPU_BATCH_SIZE = 16  # on a CPU a batch is no quicker, and would change how a patch is rounded
# A detector errs differently on a mirror image, so half of the cells are seen that way.
IS_MIRRORED = (annocells.ROWS + annocells.COLUMNS // 2 + annocells.LEVELS) % 2 == 1


class DetectorEnsemble:
    def __init__(
        self,
        names: Sequence[Sequence[str]],
        rivals: Sequence[str],
        device: torch.device,
        report: ProgressCallback,
    ) -> None:
        """`names` has the words for each category, then for a table. `rivals` are look-alikes."""
        recipe = repr((CACHE_VERSION, [list(words) for words in (*names, rivals)]))
        self.identity = hashlib.sha256(recipe.encode(errors="replace")).hexdigest()[:12]
        self._detr = Detr(names, device, report)
        self._owl = Owl(names, rivals, device, report)
        self._device = device
        self.run_batches = BatchRunner(1 if device.type == "cpu" else GPU_BATCH_SIZE)

    def make_patch_detector(self, photo: Photo) -> PatchDetector:
        frame = photo.frame
        pixels = regions.input_pixels(photo.frame)
        shown = regions.visible_boxes(frame)
        far = np.tile([frame.width, frame.height], 2)
        scales = (pixels / annocells.SIDES)[:, None]
        sizes = np.maximum(boxes.sides(shown) * scales, TOKEN_SIDE).round().astype(int)
        squares = np.minimum(OWL_INPUT_PIXELS[annocells.LEVELS], pixels.astype(int))
        squares -= squares % TOKEN_SIDE
        cuts = np.clip(frame.to_pixels(shown).round(), 0, far - [1, 1, 0, 0]).astype(int)
        cuts[:, 2:] = np.maximum(cuts[:, 2:], cuts[:, :2] + 1)
        image = cache(lambda: to_image_tensor(photo.pixels, self._device))

        def patch(cell: int) -> Tensor:
            (x0, y0, x1, y1) = cuts[cell].tolist()
            (width, height) = sizes[cell].tolist()
            upright = resize_images(image()[..., y0:y1, x0:x1], height, width)
            return upright.flip(-1) if IS_MIRRORED[cell] else upright

        def batch(cells: Sequence[int]) -> list[RawDetections]:
            started = perf_counter()
            patches = [patch(cell) for cell in cells]
            sides = squares[list(cells)].tolist()
            square = [
                resize_images(one, side, side) for one, side in zip(patches, sides, strict=True)
            ]
            outputs = zip(_each(self._detr, patches), _each(self._owl, square), strict=True)
            seconds = (perf_counter() - started) / len(cells)
            return [
                _look(pair, frame.to_unit(cuts[cell]), shown[cell], IS_MIRRORED[cell], seconds)
                for cell, pair in zip(cells, outputs, strict=True)
            ]

        return lambda cells: [look for looks in self.run_batches(batch, cells) for look in looks]


def _each(network: Callable[[Tensor], tuple[Tensor, Tensor]], images: list[Tensor]) -> list[Floats]:
    """For each image, rows of a box and its scores. Images of one size go through together."""
    rows: dict[int, Floats] = {}
    for shape in {image.shape for image in images}:
        alike = [number for number, image in enumerate(images) if image.shape == shape]
        outputs = network(torch.cat([images[number] for number in alike]))
        rows |= zip(alike, torch.cat(outputs, -1).cpu().numpy(), strict=True)
    return [rows[number] for number in range(len(images))]


def _look(
    outputs: Sequence[Floats], cut: Floats, shown: Floats, mirrored: bool, seconds: float
) -> RawDetections:
    """`cut` is the part of the photo in the patch: what the annocell shows, in whole pixels."""
    networks = np.repeat([DETR, OWL], [len(output) for output in outputs])
    found, scores = np.hsplit(np.vstack(outputs), [4])
    if mirrored:
        found = found[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    found = boxes.intersection(found * np.tile(boxes.sides(cut), 2) + np.tile(cut[:2], 2), shown)
    kept = (scores.max(axis=1) >= MIN_SCORE) & (boxes.area(found) > 0)
    return RawDetections(networks[kept], found[kept], scores[kept], seconds)
