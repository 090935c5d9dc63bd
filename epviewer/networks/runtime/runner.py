"""A network that is ready to run: by torch on a GPU, and from a cached export on a CPU."""

from typing import Any, Protocol

from numpy.typing import NDArray

from epviewer.geometry.arrays import Floats
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.devices import CPU
from epviewer.util.progress import ProgressCallback


class NetworkRunner(Protocol):
    """Takes the arguments of a `NetworkModule` as arrays, and gives its outputs in float32.

    Any thread may call it.
    """

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]: ...


def load_runner(
    definition: NetworkDefinition, device: str, on_progress: ProgressCallback
) -> NetworkRunner:
    """Load a network onto a device from `choose_device`. The first time, that downloads it."""
    if device == CPU:
        from epviewer.networks.runtime.cpu_runner import CpuRunner

        return CpuRunner(definition, on_progress)

    from epviewer.networks.runtime.torch_runner import TorchRunner

    return TorchRunner(definition, device, on_progress)
