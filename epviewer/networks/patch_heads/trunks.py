"""The frozen pretrained trunk that CatNet, ScaleNet and TableNet share."""

from dataclasses import dataclass
from typing import Any

import safetensors
import timm
import torch

from epviewer.geometry.arrays import Pixels
from epviewer.networks.pixels import standardised
from epviewer.networks.runtime.devices import BatchRunner, fast_precision
from epviewer.networks.runtime.download import cached_file
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class TrunkSpec:
    """A timm network that can serve as the trunk."""

    timm_name: str
    input_size: int  # of the network's input, in pixels
    crop_from: int | None = None  # patches of this size are cut into ten crops (section 5.1)

    @property
    def patch_size(self) -> int:
        """The side in pixels at which patches are to be cut."""
        return self.crop_from or self.input_size


CPU_BATCH_SIZE = 16
GPU_BATCH_SIZE = 128
DEFAULT_TRUNK = "dinov2-140"  # by benchmarks/trunks.py
TRUNKS = {
    "dinov2-112": TrunkSpec("vit_small_patch14_dinov2.lvd142m", 112),
    "dinov2-140": TrunkSpec("vit_small_patch14_dinov2.lvd142m", 140),
    "resnet50": TrunkSpec("resnet50.a1_in1k", 160),
    "mobilenetv3": TrunkSpec("mobilenetv3_large_100.ra_in1k", 224),
    "vgg16": TrunkSpec("vgg16.tv_in1k", 224, crop_from=256),
}


def ten_crops(images: torch.Tensor, size: int) -> list[torch.Tensor]:
    """The centre, the four corners, and the mirror image of each (fig. 5.3)."""
    margin = images.shape[-1] - size
    origins = [(margin // 2, margin // 2), (0, 0), (0, margin), (margin, 0), (margin, margin)]
    crops = [images[..., y : y + size, x : x + size] for y, x in origins]
    return crops + [crop.flip(-1) for crop in crops]


class Trunk:
    """Turns patches into tokens: a summary of the patch, then a square grid, row by row."""

    def __init__(
        self, name: str, device: torch.device, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        if name not in TRUNKS:
            raise UserError(f"unknown trunk {name!r}; choose from {', '.join(TRUNKS)}")
        self.spec = TRUNKS[name]
        self.device = device
        self.run_batches = BatchRunner(CPU_BATCH_SIZE if device.type == "cpu" else GPU_BATCH_SIZE)
        self._precision = fast_precision(device)
        self._is_transformer = self.spec.timm_name.startswith("vit_")
        weights = cached_file(f"timm/{self.spec.timm_name}", on_progress)
        on_progress("Loading the networks", 0, 0)
        options: dict[str, Any] = {"img_size": self.spec.input_size} if self._is_transformer else {}
        try:
            network: Any = timm.create_model(
                self.spec.timm_name,
                pretrained=True,
                pretrained_cfg_overlay={"file": str(weights)},
                num_classes=0,
                **options,
            )
        except safetensors.SafetensorError as error:
            raise UserError(f"{weights}: damaged ({cause(error)}); delete it") from error
        self._network = network.eval().to(
            device, self._precision, memory_format=torch.channels_last
        )
        self._mean = network.pretrained_cfg["mean"]
        self._std = network.pretrained_cfg["std"]

    def preprocess(self, patches: Pixels | torch.Tensor) -> list[torch.Tensor]:
        """The network's inputs for (n, size, size, 3) patches: one batch, or one for each crop."""
        images = torch.as_tensor(patches, device=self.device).permute(0, 3, 1, 2)
        images = standardised(images, self._mean, self._std, self._precision)
        return ten_crops(images, self.spec.input_size) if self.spec.crop_from else [images]

    @torch.no_grad()
    def encode(self, view: torch.Tensor) -> torch.Tensor:
        """The tokens of one batch from `preprocess`, of shape (patches, 1 + side * side, width)."""
        features = self._network.forward_features(view)
        if self._is_transformer:
            summary = features[:, :1]
            grid = features[:, self._network.num_prefix_tokens :]
        elif self.spec.crop_from:  # VGG-16's first 15 layers end in one vector
            summary = grid = self._network.forward_head(features, pre_logits=True)[:, None]
        else:
            grid = features.flatten(2).transpose(1, 2)
            summary = grid.mean(dim=1, keepdim=True)
        return torch.cat([summary, grid], dim=1)
