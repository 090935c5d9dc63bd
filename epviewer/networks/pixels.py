"""Images as tensors of bytes on a device, with the shape (images, 3, height, width)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from epviewer.geometry.arrays import Pixels


def to_image_tensor(pixels: Pixels, device: torch.device) -> Tensor:
    """A batch of one image, from pixels of shape (height, width, 3)."""
    return torch.tensor(pixels, device=device)[None].permute(0, 3, 1, 2)


def resize_images(images: Tensor, height: int, width: int) -> Tensor:
    """Resize a batch as Pillow's bicubic filter does."""
    inputs = images if can_resize_bytes(images.device) else images.float()
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    resized = functional.interpolate(inputs, (height, width), mode="bicubic", antialias=True)
    return resized.round_().clamp_(0, 255).byte() if resized.is_floating_point() else resized


def can_resize_bytes(device: torch.device) -> bool:
    """Whether torch resizes bytes on this device. Elsewhere they go through floats."""
    return device.type == "cpu"


def standardised(
    images: Tensor, mean: Sequence[float], std: Sequence[float], precision: torch.dtype
) -> Tensor:
    """A batch as a network's input. `mean` and `std` are by channel, for values from 0 to 1."""
    byte_mean = 255 * torch.tensor(mean, device=images.device).view(3, 1, 1)
    byte_std = 255 * torch.tensor(std, device=images.device).view(3, 1, 1)
    return (
        images.float()
        .sub_(byte_mean)
        .div_(byte_std)
        .to(precision, memory_format=torch.channels_last)
    )
