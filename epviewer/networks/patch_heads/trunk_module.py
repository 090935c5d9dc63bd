"""A trunk as timm defines it, with bytes in and tokens out."""

from pathlib import Path
from typing import Any

import safetensors
import timm
import torch
from torch import Tensor

from epviewer.geometry.arrays import Pixels
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.download import WEIGHTS_FILE
from epviewer.networks.runtime.module import Inputs, NetworkModule, Standardiser
from epviewer.util.errors import UserError, cause


class TrunkModule(NetworkModule):
    """With `is_pooled`, a convolutional network gives its last vector in place of a grid."""

    def __init__(self, folder: Path, timm_name: str, input_size: int, is_pooled: bool) -> None:
        super().__init__()
        self.input_shapes = ((-1, input_size, input_size, 3),)
        self.is_transformer = timm_name.startswith("vit_")
        self.input_size = input_size
        self.is_pooled = is_pooled
        options: dict[str, Any] = {"img_size": input_size} if self.is_transformer else {}
        try:
            network: Any = timm.create_model(
                timm_name,
                pretrained=True,
                pretrained_cfg_overlay={"file": str(folder / WEIGHTS_FILE)},
                num_classes=0,
                **options,
            )
        except safetensors.SafetensorError as error:
            raise UserError(f"{folder}: damaged ({cause(error)}); delete it") from error
        self.network = network
        self.standardise = Standardiser(*(network.pretrained_cfg[key] for key in ("mean", "std")))

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """Tokens of shape (images, 1 + side * side, width): a summary, then a grid by rows."""
        features = self.network.forward_features(self.standardise(images))
        if self.is_transformer:
            summary = features[:, :1]
            grid = features[:, self.network.num_prefix_tokens :]
        elif self.is_pooled:
            summary = grid = self.network.forward_head(features, pre_logits=True)[:, None]
        else:
            grid = features.flatten(2).transpose(1, 2)
            summary = grid.mean(dim=1, keepdim=True)
        return (torch.cat([summary, grid], dim=1),)

    def example_inputs(self, picture: Pixels) -> Inputs:
        patch = resize_pixels(picture, self.input_size, self.input_size)
        return (patch[None].repeat(2, axis=0),)  # a trace may take a batch of one for fixed
