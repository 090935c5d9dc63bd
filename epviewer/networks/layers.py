"""Layers that run a checkpoint's weights, fused where the processor's library can.

The detectors are written with these, and not taken from transformers, because importing that and
building its modules takes longer than all the rest of a launch. The tests compare the two.
"""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import safetensors
import torch
from torch import Tensor
from torch.nn import functional

from epviewer.util.errors import UserError, cause

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": functional.relu,
    "swish": functional.silu,
}


class Weights:
    """A checkpoint's tensors, on their way to a device."""

    def __init__(self, file: Path, device: torch.device, precision: torch.dtype) -> None:
        self.device, self.precision = device, precision
        # oneDNN adds and activates as it multiplies.
        self.fuses = (
            device.type == "cpu"
            and precision is not torch.float16
            and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
            and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        )
        try:
            self._file = safetensors.safe_open(file, "pt")
        except (OSError, safetensors.SafetensorError) as error:
            raise UserError(f"{file}: damaged ({cause(error)}); delete it") from error

    def __getitem__(self, name: str) -> Tensor:
        tensor: Tensor = self._file.get_tensor(name)  # type: ignore[no-untyped-call]
        return tensor

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def placed(self, tensor: Tensor, exact: bool = False) -> Tensor:
        return tensor.to(self.device, torch.float32 if exact else self.precision, copy=True)

    def linear(self, name: str, activation: str = "none", exact: bool = False) -> "Linear":
        return Linear(self, *self.pair(name), activation, exact)

    def stacked(self, name: str, parts: str) -> "Linear":
        """An attention's projections that share their input, such as "qk", as one."""
        weights, biases = zip(*(self.pair(f"{name}.{part}_proj") for part in parts), strict=True)
        return Linear(self, torch.cat(weights), torch.cat(biases))

    def norm(self, name: str, exact: bool = False) -> "Norm":
        return Norm(*(self.placed(tensor, exact) for tensor in self.pair(name)))


class Linear:
    def __init__(
        self,
        to: Weights,
        weight: Tensor,
        bias: Tensor,
        activation: str = "none",
        exact: bool = False,
    ) -> None:
        self._weight, self._bias = to.placed(weight, exact), to.placed(bias, exact)
        self._activation, self._fused = activation, to.fuses and not exact
        if self._fused:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 256)

    def __call__(self, x: Tensor) -> Tensor:
        if not self._fused:
            return _ACTIVATIONS[self._activation](functional.linear(x, self._weight, self._bias))
        fused = torch.ops.mkldnn._linear_pointwise
        result: Tensor = fused(x, self._weight, self._bias, self._activation, [], "")
        return result


class Convolution:
    """With the batch norm that follows it folded in. Its input has the channels last."""

    def __init__(
        self, to: Weights, name: str, norm: str, stride: int = 1, activation: str = "relu"
    ) -> None:
        scale = to[f"{norm}.weight"] * (to[f"{norm}.running_var"] + 1e-5).rsqrt()
        weight = to.placed(to[f"{name}.weight"] * scale.view(-1, 1, 1, 1))
        self._weight = weight.contiguous(memory_format=torch.channels_last)
        self._bias = to.placed(to[f"{norm}.bias"] - to[f"{norm}.running_mean"] * scale)
        self._layout = [weight.shape[-1] // 2] * 2, [stride] * 2, [1, 1], 1  # padding comes first
        self._activation, self._fused = activation, to.fuses

    def __call__(self, x: Tensor, added: Tensor | None = None) -> Tensor:
        """`added` goes in before the activation, and is used up."""
        given = self._weight, self._bias, *self._layout
        if not self._fused:
            result = functional.conv2d(x, *given[:2], self._layout[1], self._layout[0])
            return _ACTIVATIONS[self._activation](result if added is None else result.add_(added))
        if added is None:
            result = torch.ops.mkldnn._convolution_pointwise(x, *given, self._activation, [], "")
        else:
            fused = torch.ops.mkldnn._convolution_pointwise_.binary
            result = fused(added, x, *given, "add", 1.0, self._activation, [], "")
        return cast(Tensor, result)


class Norm:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight, self._bias = weight, bias

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self._weight.shape, self._weight, self._bias)


def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """All have the shape (batch, tokens, width)."""
    q, k, v = (torch.unflatten(x, -1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


def corner_boxes(centred: Tensor) -> Tensor:
    centres, halves = centred[..., :2], centred[..., 2:] / 2
    return torch.cat([centres - halves, centres + halves], -1).clamp(0, 1)
