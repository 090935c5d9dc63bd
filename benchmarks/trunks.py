"""Which trunk gives the best CatNet, and at what cost.

    python benchmarks/trunks.py ../shared/photos/train.json

Each trunk's heads are fitted to the same patches, and scored on patches of held-out photos: the
average precision with which a category's presence is ranked, averaged over the categories.
A ten-crop trunk is slow, so it is scored on every fifth patch only; the others are scored on both.
"""

import argparse
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry.matching import average_precision
from epviewer.networks.patch_heads.answerers import PatchNetworks
from epviewer.networks.patch_heads.trunks import DEFAULT_TRUNK, TRUNKS, Trunk
from epviewer.networks.runtime.devices import choose_device
from epviewer.priors.parameters import default_priors
from epviewer.records.ground_truth import to_ground_truth
from epviewer.training.dissertation.heads import cut_patches, train_heads
from epviewer.training.dissertation.patches import patch_targets, plan_patches
from epviewer.training.dissertation.split import split_examples
from epviewer.training.dissertation.trainer import MAX_HELD_OUT
from epviewer.util.progress import ignore_progress

TRAINING_PATCHES = 4000
TEST_PATCHES = 2000
EPOCHS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path)
    args = parser.parse_args()
    priors = default_priors()
    photos = read_coco(args.labels).photos
    ground_truths = [
        to_ground_truth(photo, priors.categories, priors.table_labels) for photo in photos
    ]
    for_heads, held_out = split_examples(ground_truths, MAX_HELD_OUT)
    rng = np.random.default_rng(0)
    plans = plan_patches(for_heads, TRAINING_PATCHES, rng)
    tests = plan_patches(held_out, TEST_PATCHES, rng)
    truth = patch_targets(tests, 1)

    def precision(outputs: np.ndarray, stride: int) -> str:
        values = []
        for category in range(len(priors.categories)):
            known = truth.known[::stride, category]
            present = truth.counts[::stride, category][known] > 0
            odds = outputs[known, 1 + category] / np.maximum(outputs[known, 0], 1e-30)
            values.append(average_precision(odds, present, present.sum()))
        return f"{np.mean(values):.3f}"

    print("| trunk | AP | AP, every fifth patch | time a patch |", "| --- " * 4 + "|", sep="\n")
    seconds = {}
    for name in sorted(TRUNKS, key=lambda name: name != DEFAULT_TRUNK):
        trunk = Trunk(name, choose_device("cpu"))
        with tempfile.TemporaryDirectory() as folder:
            heads = Path(folder, "heads.safetensors")
            train_heads(
                plans, trunk, EPOCHS, Path(folder), heads, np.random.default_rng(0), ignore_progress
            )
            networks = PatchNetworks(trunk, heads, len(priors.categories))
        stride = 5 if trunk.spec.crop_from else 1
        patches = np.concatenate([cut_patches(plan, trunk.spec.patch_size) for plan in tests])
        started = perf_counter()
        outputs = networks.predict(patches[::stride])
        seconds[name] = (perf_counter() - started) / len(outputs)
        every = precision(outputs, 1) if stride == 1 else "not run"
        fifth = precision(outputs[:: 5 // stride], 5)
        ratio = seconds[name] / seconds[DEFAULT_TRUNK]
        print(f"| `{name}` | {every} | {fifth} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
