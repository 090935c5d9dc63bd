"""Images as tensors of bytes on a device, with the shape (images, 3, height, width)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from epviewer.geometry.arrays import Pixels


def to_image_tensor(pixels: Pixels, device: torch.device) -> Tensor:
    return torch.tensor(pixels, device=device)[None].permute(0, 3, 1, 2)


def resize_images(images: Tensor, height: int, width: int) -> Tensor:
    """As Pillow's bicubic filter. Only the CPU can do that in bytes."""
    given = images if can_resize_bytes(images.device) else images.float()
    given = given.contiguous(memory_format=torch.channels_last)
    result = functional.interpolate(given, (height, width), mode="bicubic", antialias=True)
    return result.round_().clamp_(0, 255).byte() if result.is_floating_point() else result


def can_resize_bytes(device: torch.device) -> bool:
    return device.type == "cpu"


def standardised(
    images: Tensor, mean: Sequence[float], spread: Sequence[float], precision: torch.dtype
) -> Tensor:
    low, step = (255 * torch.tensor(v, device=images.device).view(3, 1, 1) for v in (mean, spread))
    return images.float().sub_(low).div_(step).to(precision, memory_format=torch.channels_last)
