"""Where the networks run, and at what precision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

from epviewer.util.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def choose_device(name: str = "auto") -> torch.device:
    """The device of this name or, for "auto", the best there is."""
    is_available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(device for device, available in is_available.items() if available)
    if not is_available[name]:
        raise UserError(f"device {name}: this computer has no such GPU; choose cpu")
    return torch.device(name)


def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16, and oneDNN, which runs the layers, may use it."""
    if not torch.cpu._is_avx512_bf16_supported():
        return False
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def fast_precision(device: torch.device) -> torch.dtype:
    """Half precision, but not on a CPU that lacks it: emulated, it is slower than float32."""
    if device.type == "cpu":
        return torch.bfloat16 if has_bfloat16() else torch.float32
    has_native_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(
        including_emulation=False
    )
    return torch.bfloat16 if has_native_bfloat16 else torch.float16


@dataclass
class BatchRunner:
    """Works through items in batches, which halve for good when the device runs out of memory."""

    size: int

    def __call__(self, work: Callable[[Sequence[T]], R], items: Sequence[T]) -> list[R]:
        """The result of `work` for each batch of the items, in order."""
        results = []
        start = 0
        while start < len(items):
            batch = items[start : start + self.size]
            try:
                results.append(work(batch))
                start += len(batch)
            except RuntimeError as error:
                if "out of memory" not in str(error):  # MPS has no class of its own for it
                    raise
                if len(batch) == 1:
                    raise UserError("the GPU has too little free memory; choose cpu") from None
                self.size = len(batch) // 2
        return results
