"""Any object detector of transformers, run by torch with its own processor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from epviewer.geometry.arrays import Pixels
from epviewer.networks.detectors.blame import blaming
from epviewer.networks.detectors.detr import UNTRAINED_NAMES
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes
from epviewer.networks.detectors.transformers_processors import load_processor
from epviewer.networks.detectors.transformers_readers import make_reader
from epviewer.networks.runtime.definition import source_hash
from epviewer.networks.runtime.devices import call_on_device
from epviewer.networks.runtime.download import CONFIG_FILE, Checkpoint, FolderCheckpoint
from epviewer.networks.runtime.hub_snapshot import complete_snapshot, config_snapshot, is_hub_name
from epviewer.networks.runtime.pretrained import load_config, load_pretrained, silence_transformers
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

CLOSED_DETECTORS: Any = transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING
OPEN_DETECTORS: Any = transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING
COCO_ID_COUNT = 91


def load_transformers_detector(
    name: str, words: Sequence[str], device: str, on_progress: ProgressCallback
) -> DetectorNetwork:
    """The detector in a folder, or of a name on the hub. An open vocabulary is given the words."""
    silence_transformers()
    is_folder = not is_hub_name(name)
    with blaming(name, (UserError,)):
        folder = Path(name) if is_folder else config_snapshot(name, on_progress)
    with blaming(name):
        config = _detector_config(folder)  # before the weights are downloaded
    checkpoint: Checkpoint = FolderCheckpoint(folder)
    if not is_folder:
        with blaming(name, (UserError,)):
            needs_tokenizer = type(config) in OPEN_DETECTORS
            checkpoint = complete_snapshot(name, folder, needs_tokenizer, on_progress)
    on_progress(f"Loading {name}", 0, 0)
    with blaming(name):
        return TransformersDetector(folder, checkpoint.identity, config, words, device)


def _detector_config(folder: Path) -> Any:
    if not (folder / CONFIG_FILE).is_file():
        raise UserError(f"it has no {CONFIG_FILE}; give a folder that save_pretrained wrote")
    try:
        config = load_config(folder)
    except (ValueError, TypeError) as error:
        raise UserError(f"its {CONFIG_FILE} is damaged ({error})") from error
    if type(config) not in CLOSED_DETECTORS and type(config) not in OPEN_DETECTORS:
        raise UserError(f"it is a {config.model_type}, which is no object detector")
    return config


def _trained_names(names: list[str]) -> list[str]:
    """A detector that goes by COCO's ids lists some, such as "plate", that COCO never labelled."""
    has_coco_ids = len(names) == COCO_ID_COUNT and names[:2] == ["N/A", "person"]
    return [name for name in names if not (has_coco_ids and name in UNTRAINED_NAMES)]


class TransformersDetector(DetectorNetwork):
    """It computes in float32 on every device, since half precision would round its boxes."""

    def __init__(
        self, folder: Path, checkpoint_identity: str, config: Any, words: Sequence[str], device: str
    ) -> None:
        self.is_open_vocabulary = type(config) in OPEN_DETECTORS
        model_classes = OPEN_DETECTORS if self.is_open_vocabulary else CLOSED_DETECTORS
        model = load_pretrained(model_classes[type(config)], folder).eval()
        self._processor = load_processor(folder, config, self.is_open_vocabulary)
        self._reader = make_reader(config, self._processor, words, self.is_open_vocabulary)
        self._model = call_on_device(device, lambda: model.to(device))
        self._device = device
        self.known_names = None if self.is_open_vocabulary else _trained_names(self._reader.names)
        sources = [source_hash(part.__module__) for part in (load_processor, make_reader)]
        self.identity = ascii((checkpoint_identity, transformers.__version__, sources))

    def detect(self, patches: Sequence[Pixels]) -> list[NamedBoxes]:
        images = [Image.fromarray(patch) for patch in patches]
        found = call_on_device(self._device, lambda: self._reader.detect(self._run, images))
        patch_sides = np.tile(images[0].size, 2)
        return [NamedBoxes(one.names, one.boxes / patch_sides, one.scores) for one in found]

    @torch.inference_mode()
    def _run(self, images: list[Image.Image], **text_options: Any) -> Any:
        """The network's outputs, moved to the CPU, which has all that post-processing needs."""
        inputs = self._processor(images=images, return_tensors="pt", **text_options)
        outputs = self._model(**inputs.to(self._device), return_dict=True)
        for name, value in list(outputs.items()):
            if isinstance(value, torch.Tensor) and "hidden_state" not in name:
                outputs[name] = value.cpu()
        return outputs
