"""SAM 2's first click on a photo, over the same by transformers as it comes, in float32.

    python benchmarks/first_click.py

With ONEDNN_MAX_CPU_ISA=AVX512_CORE_VNNI, it is as on a processor without bfloat16.
"""

import sys
from statistics import median
from time import perf_counter

import numpy as np
import torch
import transformers
from goals import Goals

from epviewer.networks.runtime.pretrained import load_pretrained
from epviewer.networks.segmenter import CHECKPOINT, Segmenter
from epviewer.photos.decoder import read_photo
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.files import shipped_folder
from epviewer.util.progress import ignore_progress

REPEATS = 3
CLICK = (320.0, 300.0)
GOAL = 0.25


def main() -> int:
    pixels = read_photo(shipped_folder("data") / "images" / "rendered-1.jpg").pixels
    height, width, _ = pixels.shape
    segmenter = Segmenter("cpu", ignore_progress)
    model = load_pretrained(transformers.Sam2Model, CHECKPOINT.fetch(ignore_progress))
    processor = transformers.Sam2Processor(transformers.Sam2ImageProcessor())

    def ours() -> None:
        embedding = segmenter.embed(pixels, np.array([0, 0, width, height]))
        segmenter.segment(embedding, SegmenterPrompt(positive_points=(CLICK,)))

    @torch.no_grad()
    def stock() -> None:
        inputs = processor(images=pixels, input_points=[[[list(CLICK)]]], return_tensors="pt")
        processor.post_process_masks(model(**inputs).pred_masks, inputs["original_sizes"])

    seconds = {ours: [], stock: []}
    for _ in range(REPEATS):
        for click, times in seconds.items():
            started = perf_counter()
            click()
            times.append(perf_counter() - started)
    goals = Goals()
    goals.show("a first click, in seconds", median(seconds[ours]))
    ratio = median(seconds[ours]) / median(seconds[stock])
    goals.at_most("the same, over stock SAM 2", ratio, GOAL)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
