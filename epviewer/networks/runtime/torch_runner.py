"""Running a network by torch, as a GPU does."""

import pkgutil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from epviewer.geometry.arrays import Floats
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.devices import CPU, CUDA, call_on_device
from epviewer.util.progress import ProgressCallback

# All but cuDNN's, which takes 0.1 s to plan each new size of input: few of ours have the same size.
ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def fast_precision(device: str) -> torch.dtype:
    """The type in which a device multiplies: half precision on a GPU."""
    if torch.device(device).type == CPU:
        return torch.float32
    if device == CUDA and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float16


class TorchRunner:
    """A `NetworkRunner`. On a CPU it is slow and exact, which serves to check the exports."""

    def __init__(
        self, definition: NetworkDefinition, device: str, on_progress: ProgressCallback
    ) -> None:
        folder = definition.checkpoint.fetch(on_progress)
        on_progress(f"Loading {definition.name}", 0, 0)
        module = pkgutil.resolve_name(definition.module)(folder, **definition.options).eval()
        self._module = call_on_device(device, lambda: module.to(device, torch.float32))
        self._device = device
        self._precision = fast_precision(device)

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        precision = self._precision
        outputs = call_on_device(self._device, lambda: self._run(inputs, precision))
        if precision is torch.float32 or all(np.isfinite(output).all() for output in outputs):
            return outputs
        self._precision = torch.float32  # for good: float16 overflows, or this card errs in it
        return self(*inputs)

    @torch.inference_mode()
    def _run(self, inputs: tuple[NDArray[Any], ...], precision: torch.dtype) -> list[Floats]:
        device = torch.device(self._device)
        tensors = [_to_tensor(array).to(device) for array in inputs]
        is_half = precision is not torch.float32
        with (
            torch.autocast(device.type, precision if is_half else None, enabled=is_half),
            sdpa_kernel(ATTENTION_BACKENDS),
        ):
            outputs = self._module(*tensors)
        # A GPU puts the values in numpy's order far more quickly than numpy would, at each use.
        return [output.float().contiguous().cpu().numpy() for output in outputs]


def _to_tensor(array: NDArray[Any]) -> torch.Tensor:
    """It takes what OpenVINO does: a mirrored view, or float64, which MPS lacks."""
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(np.array(array, dtype, order="C"))
