"""What the detection benchmarks compare with: a modern detector, and an independent scorer."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
import transformers
from PIL import Image

from epviewer.networks.detectors.interface import corner_boxes
from epviewer.photos.decoder import Photo
from epviewer.records.detections import Detections
from epviewer.records.labels import Category, category_indices

PEER = "facebook/detr-resnet-50"


class Peer:
    """DETR in float32 at its default size, with the short side at 800 pixels."""

    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._prepare = transformers.AutoImageProcessor.from_pretrained(PEER)
        self._network = transformers.DetrForObjectDetection.from_pretrained(PEER).eval()

    def seconds(self, photo: Photo) -> float:
        return self._timed(photo)[1]

    @torch.no_grad()
    def _timed(self, photo: Photo):
        inputs = self._prepare(images=Image.fromarray(photo.pixels), return_tensors="pt")
        started = perf_counter()
        return self._network(**inputs), perf_counter() - started

    def detections(self, photo: Photo, categories: Sequence[Category]) -> tuple[Detections, float]:
        """And the seconds. A category's score is the sum of its classes', such as cup and glass."""
        outputs, seconds = self._timed(photo)
        numbers = category_indices(categories)
        chances = outputs.logits[0].softmax(1).numpy()
        scores = np.zeros((outputs.logits.shape[1], len(categories)))
        for column, name in self._network.config.id2label.items():
            if name in numbers:
                scores[:, numbers[name]] += chances[:, column]
        found = corner_boxes(outputs.pred_boxes[0].numpy()).clip(0, 1)
        found = found * np.tile([photo.frame.width, photo.frame.height], 2)
        every = Detections(found, scores.argmax(axis=1), scores.max(axis=1))
        return every.select(np.argsort(-every.scores)), seconds


def arguments(doc: str, out: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("truth", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--out", type=Path, default=out)
    return parser.parse_args()


def scored(scorer: Path, truth: Path, found: Path) -> dict[str, dict[str, float]]:
    command = [sys.executable, scorer, truth, found, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
