"""DETR (Carion and others, 2020), which knows COCO's classes."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Pixels
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes, corner_boxes
from epviewer.networks.runtime.build_cache import cached_build
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.download import CONFIG_FILE, Checkpoint, HubCheckpoint
from epviewer.networks.runtime.runner import load_runner
from epviewer.util.progress import ProgressCallback

CHECKPOINT = HubCheckpoint("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
DEFINITION = NetworkDefinition(
    name="DETR",
    module="epviewer.networks.detectors.detr_module:DetrModule",
    checkpoint=CHECKPOINT,
    use_int8=True,
)
STRIDE = 32  # pixels to a cell of the trunk's last grid
# It was trained with short sides of up to 800 pixels, and parts cutlery best there: four looks at
# that size find more than six at the 672 that a patch is offered at, in less time.
PATCH_ENLARGEMENT = 800 / 672
# The configuration of `CHECKPOINT` names these too, but COCO has no labels for them.
UNTRAINED_NAMES = {
    "N/A",
    "street sign",
    "hat",
    "shoe",
    "eye glasses",
    "plate",
    "mirror",
    "window",
    "desk",
    "door",
    "blender",
}


class Detr(DetectorNetwork):
    has_exclusive_names = True

    def __init__(
        self,
        words: Sequence[str],
        device: str,
        on_progress: ProgressCallback,
        definition: NetworkDefinition = DEFINITION,
    ) -> None:
        self.identity = definition.identity
        self._run = load_runner(definition, device, on_progress)
        self._names = _read_class_names(definition.checkpoint, on_progress)
        untrained_names = UNTRAINED_NAMES if definition.checkpoint == CHECKPOINT else set()
        self.known_names = [name for name in self._names if name not in untrained_names]

    def input_size(self, width: int, height: int, is_whole_photo: bool) -> tuple[int, int]:
        """Whole cells of its grid. That also makes the sizes few: each new one costs a CPU time."""
        factor = 1 if is_whole_photo else PATCH_ENLARGEMENT
        return _round_to_stride(factor * width), _round_to_stride(factor * height)

    def detect(self, patches: Sequence[Pixels]) -> list[NamedBoxes]:
        centred_boxes, probabilities = self._run(np.stack(patches))
        scores = probabilities[..., :-1]  # the last class is "no object"
        return [
            NamedBoxes(self._names, corner_boxes(centred_boxes[index]), scores[index])
            for index in range(len(patches))
        ]


def _read_class_names(checkpoint: Checkpoint, on_progress: ProgressCallback) -> list[str]:
    """The configuration is cached, so that a launch with an export does not need the hub."""

    def copy_config_into(folder: Path) -> None:
        shutil.copyfile(checkpoint.fetch(on_progress) / CONFIG_FILE, folder / CONFIG_FILE)

    folder = cached_build("classes", checkpoint.identity, copy_config_into, on_progress)
    names = json.loads((folder / CONFIG_FILE).read_bytes())["id2label"]
    return [names[str(index)] for index in range(len(names))]


def _round_to_stride(pixels: float) -> int:
    return STRIDE * max(round(pixels / STRIDE), 1)
