"""The torch module round a pretrained network: what a GPU runs, and what is exported for a CPU."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from epviewer.geometry.arrays import Pixels

Inputs = tuple[NDArray[Any], ...]


class NetworkModule(nn.Module):
    """A network of transformers or timm, with tensors in and a tuple of tensors out.

    A subclass is made from a checkpoint's folder and its definition's options. It adds no layer.
    """

    input_shapes: Sequence[Sequence[int]]  # on a CPU, with -1 for a side that varies
    # How it is put into int8, if its definition asks for that.
    exact_layers: Sequence[str] = ()  # patterns for the names of the layers that stay out of it
    is_transformer = False  # whose activations have outliers, which int8 must allow for
    # Of the example pictures, which give its activations their ranges. With none, OpenVINO measures
    # a range for each small group of them as it runs, which is slower and more exact.
    range_picture_count = 16

    def example_inputs(self, picture: Pixels) -> Inputs:
        """Typical inputs, from a picture of a table. They are traced, and give int8 its ranges."""
        raise NotImplementedError


class Standardiser(nn.Module):
    """From bytes of shape (images, height, width, 3) to a network's (images, 3, height, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        """`mean` and `std` are by channel, for values from 0 to 1."""
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images.float().permute(0, 3, 1, 2) - self.mean) / self.std


def full_precision(tensor: Tensor) -> torch.autocast:
    """A context in which a GPU computes in float32: bfloat16 would round a box to 1/256."""
    return torch.autocast(tensor.device.type, enabled=False)
