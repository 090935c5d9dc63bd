"""Running both detectors on an annocell, cut from the photo at its full resolution."""

import hashlib
from collections.abc import Sequence
from time import perf_counter

import numpy as np
import torch
from PIL import Image, ImageOps

from epviewer.geometry import annocells, boxes, regions
from epviewer.networks.detr import Detr
from epviewer.networks.owl import TOKEN_SIDE, Owl
from epviewer.scene.looks import DETR, OWL, Look, Looker
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report

VERSION = 1  # cached looks go by it, so raise it with any change to what a look gives
OWL_PIXELS = (768, 448, 448, 448)  # by level
LEAST_SCORE = 0.01
# A detector errs differently on a mirror image, so half of the cells are seen that way.
MIRRORED = (annocells.ROWS + annocells.COLUMNS // 2 + annocells.LEVELS) % 2 == 1


class Lookout:
    def __init__(
        self,
        names: Sequence[Sequence[str]],
        rivals: Sequence[str],
        device: torch.device,
        report: Report,
    ) -> None:
        """`names` has the words for each category, then for a table. `rivals` are look-alikes."""
        recipe = repr((VERSION, [list(words) for words in (*names, rivals)]))
        self.identity = hashlib.sha256(recipe.encode(errors="replace")).hexdigest()[:12]
        self._detr, self._owl = Detr(names, device, report), Owl(names, rivals, device, report)

    def looker(self, photo: Photo) -> Looker:
        image, frame = Image.fromarray(photo.pixels), photo.frame
        shown, pixels = regions.regions(frame), regions.input_pixels(frame)

        def look(cell: int) -> Look:
            started = perf_counter()
            sides = boxes.sides(shown[cell])
            size = np.maximum(sides / annocells.SIDES[cell] * pixels[cell], TOKEN_SIDE).round()
            within = np.clip(frame.to_pixels(shown[cell]), 0, image.size * 2)
            patch = image.resize(
                (int(size[0]), int(size[1])), Image.Resampling.BICUBIC, tuple(within), 3
            )
            if MIRRORED[cell]:
                patch = ImageOps.mirror(patch)
            side = min(OWL_PIXELS[annocells.LEVELS[cell]], int(pixels[cell]))
            square = patch.resize((side - side % TOKEN_SIDE,) * 2, Image.Resampling.BICUBIC)
            outputs = self._detr(patch), self._owl(square)
            found, scores = (torch.cat(part).cpu().numpy() for part in zip(*outputs, strict=True))
            networks = np.repeat([DETR, OWL], [len(output[0]) for output in outputs])
            if MIRRORED[cell]:
                found = found[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
            found = found * np.tile(sides, 2) + np.tile(shown[cell, :2], 2)
            kept = (scores.max(axis=1) >= LEAST_SCORE) & (boxes.area(found) > 0)
            return Look(networks[kept], found[kept], scores[kept], perf_counter() - started)

        return look
