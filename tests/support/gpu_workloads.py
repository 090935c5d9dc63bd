"""The work that each of our networks does, on seeded random weights, for checking a GPU.

The tests and benchmarks/gpu.py share it. At full size each network has its real architecture.
The small ones serve to run the same code on a CPU.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import safetensors.torch
import timm
import torch
import transformers

from epviewer.networks.detectors import detr, owl
from epviewer.networks.patch_heads.trunks import DEFAULT_TRUNK, TRUNKS, Trunk
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime import torch_runner
from epviewer.networks.runtime.download import WEIGHTS_FILE, FolderCheckpoint
from epviewer.networks.segmenter import INPUT_SIDE, Segmenter
from epviewer.photos.decoder import read_photo
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.files import shipped_folder
from epviewer.util.progress import ignore_progress
from tests.support import random_networks
from tests.support.random_networks import TOWER, WIDTH

WORDS = ["plate", "wine glass", "cup"]
SMALL_SIDE = 128  # pixels
SMALL_TRUNK = "mobilenetv3"
SMALL_OWL = random_networks.OWL | {"vision_config": TOWER}
SMALL_SAM = {
    "vision_config": {
        "backbone_config": {
            "model_type": "sam2_hiera_det_model",
            "hidden_size": 8,
            "embed_dim_per_stage": [8, 16, 32, 64],
            "num_attention_heads_per_stage": [1, 1, 1, 1],
            "blocks_per_stage": [1, 1, 3, 1],
            "global_attention_blocks": [4],
        },
        "backbone_channel_list": [64, 32, 16, 8],
        "fpn_hidden_size": WIDTH,
    },
    "prompt_encoder_config": {"hidden_size": WIDTH},
    "mask_decoder_config": {"hidden_size": WIDTH, "mlp_dim": WIDTH, "num_attention_heads": 2},
}
# The most by which outputs may differ from float32's, as `relative_error` measures it.
TOLERANCES = {torch.float32: 0.005, torch.float16: 0.02, torch.bfloat16: 0.1}


@dataclass(frozen=True)
class Workload:
    save: Callable  # from a folder and whether it is at full size
    load: Callable  # from those and a device, to a function from pictures to a list of arrays


def demo_pictures(count):
    files = sorted((shipped_folder("data") / "images").glob("*.jpg"))
    return [read_photo(file).pixels for file in files[:count]]


def relative_error(outputs, expected):
    """The largest, over the arrays, of the difference's root mean square over the spread."""
    pairs = zip(outputs, expected, strict=True)
    return np.max([np.sqrt(np.mean((ours - exact) ** 2)) / exact.std() for ours, exact in pairs])


def in_precision(precision):
    """A context in which networks are loaded for this type, whatever the device's own."""
    return mock.patch.object(torch_runner, "fast_precision", return_value=precision)


def _save_detr(folder, is_full_size):
    return random_networks.save_detector(folder, "detr", {} if is_full_size else None)


def _save_owl(folder, is_full_size):
    return random_networks.save_detector(folder, "owlvit", {} if is_full_size else SMALL_OWL)


def _detector_loader(detector_class, definition, full_size):
    def load(folder, is_full_size, device):
        own = replace(definition, checkpoint=FolderCheckpoint(folder), use_int8=False)
        detector = detector_class(WORDS, device, ignore_progress, own)
        size = full_size if is_full_size else (SMALL_SIDE, SMALL_SIDE)

        def work(pictures):
            patches = [resize_pixels(picture, *size) for picture in pictures]
            if device == "cpu":  # an export takes one at a time
                found = [detector.detect([patch])[0] for patch in patches]
            else:
                found = detector.detect(patches)
            return [np.stack([one.boxes for one in found]), np.stack([one.scores for one in found])]

        return work

    return load


def _save_sam(folder, is_full_size):
    config = transformers.Sam2Config(**({} if is_full_size else SMALL_SAM))
    return random_networks.save_random(transformers.Sam2Model, config, folder)


def _load_sam(folder, is_full_size, device):
    side = INPUT_SIDE if is_full_size else SMALL_SIDE
    segmenter = Segmenter(device, ignore_progress, FolderCheckpoint(folder), side, use_int8=False)
    prompts = [
        SegmenterPrompt(positive_points=((300, 200),)),
        SegmenterPrompt(negative_points=((150, 120),), box=((100, 100), (300, 250))),
    ]

    def work(pictures):
        by_picture = [segmenter.mask_source(picture).read(prompts) for picture in pictures]
        by_prompt = zip(*by_picture, strict=True)
        return [np.stack([one.single.logits for one in readings]) for readings in by_prompt]

    return work


def _save_trunk(folder, is_full_size):
    torch.manual_seed(0)
    spec = TRUNKS[DEFAULT_TRUNK if is_full_size else SMALL_TRUNK]
    model = timm.create_model(spec.timm_name)
    for name, weight in model.named_parameters():
        if name.endswith("gamma"):  # DINOv2's blocks begin nearly switched off
            weight.data.fill_(0.5)
    safetensors.torch.save_file(
        random_networks.randomise(model).state_dict(), folder / WEIGHTS_FILE
    )


def _load_trunk(folder, is_full_size, device):
    name = DEFAULT_TRUNK if is_full_size else SMALL_TRUNK
    trunk = Trunk(name, device, checkpoint=FolderCheckpoint(folder))
    side = trunk.spec.input_size
    return lambda pictures: [
        trunk.encode(np.stack([resize_pixels(picture, side, side) for picture in pictures]))
    ]


WORKLOADS = {
    "DETR": Workload(_save_detr, _detector_loader(detr.Detr, detr.DEFINITION, (672, 512))),
    "OWL-ViT": Workload(_save_owl, _detector_loader(owl.Owl, owl.DEFINITION, (448, 448))),
    "SAM 2": Workload(_save_sam, _load_sam),
    "trunk": Workload(_save_trunk, _load_trunk),
}
