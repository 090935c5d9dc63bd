"""Where the networks run. On a computer with no GPU, choosing does not import torch."""

import ctypes
import logging
import platform
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import current_thread
from typing import TypeVar

from epviewer.util.errors import UserError, cause

T = TypeVar("T")
R = TypeVar("R")

CPU = "cpu"
CUDA = "cuda"
MPS = "mps"
TORCH_CPU = "cpu:0"  # the CPU, by the code that serves a GPU: for checks where there is none
MAX_REASON_LENGTH = 160  # characters of a driver's error that are shown
MPS_THREAD_NAME = "mps"

_logger = logging.getLogger(__name__)


class DeviceMemoryError(UserError):
    """The GPU has no room for the work."""


@dataclass(frozen=True)
class ChosenDevice:
    """The device that "auto" means on this computer."""

    device: str
    reason: str  # it can follow "since"


def choose_device(name: str = "auto") -> str:
    """The device of this name or, for "auto", a GPU if one works and otherwise the CPU.

    A GPU that is passed over is logged as a warning, in one line.
    """
    if name == "auto":
        return best_device().device
    if name not in (CPU, TORCH_CPU) and (problem := _try_gpu(name)):
        raise UserError(f"device {name}: {problem}; choose cpu")
    return str(name)


@cache
def best_device() -> ChosenDevice:
    """A GPU if one works, and otherwise the CPU."""
    gpu = _gpu_with_driver()
    if gpu is None:
        return ChosenDevice(CPU, "no GPU that torch could use has a driver here")
    if problem := _try_gpu(gpu):
        reason = f"{gpu} does not work: {problem}"
        _logger.warning(f"the networks run on the CPU, since {reason}")
        return ChosenDevice(CPU, reason)
    return ChosenDevice(gpu, "a trial computation works on it")


def _gpu_with_driver() -> str | None:
    """The kind of GPU that this computer has a driver for. Asking torch would take seconds."""
    if sys.platform == "darwin":
        return MPS if platform.machine() == "arm64" else None
    if Path("/dev/kfd").exists():  # AMD's, which torch also calls cuda
        return CUDA
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return CUDA


def _try_gpu(name: str) -> str | None:
    """Why the GPU cannot be used, or None if a convolution and a product work on it.

    torch calls a card available that its build has no code for, so only a real operation tells.
    """
    try:
        import torch
    except (ImportError, OSError) as error:  # one of its GPU libraries, most likely
        return f"torch does not load: {cause(error)[:MAX_REASON_LENGTH]}"

    def compute() -> None:
        image = torch.ones(1, 3, 8, 8, device=name)
        features = torch.nn.functional.conv2d(image, image[..., :3, :3])
        (features @ features).cpu()

    with warnings.catch_warnings(action="ignore"):
        backend = torch.cuda if name == CUDA else torch.backends.mps
        if not backend.is_available():
            if name == CUDA and not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
                return "this build of torch has no CUDA (see 'epviewer doctor')"
            return "torch finds no such GPU on this computer"
        try:
            call_on_device(name, compute)
        except (RuntimeError, AssertionError, DeviceMemoryError) as error:
            return cause(error)[:MAX_REASON_LENGTH]
    return None


def call_on_device(device: str, work: Callable[[], R]) -> R:
    """Do work that touches the device. MPS aborts if two threads use it, so it has one for all."""
    with _recognising_lack_of_memory():
        if device != MPS or current_thread().name.startswith(MPS_THREAD_NAME):
            return work()
        return _MPS_THREAD.submit(work).result()


@contextmanager
def _recognising_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # MPS and cuBLAS have no class of their own for it
        if "out of memory" not in str(error) and "ALLOC_FAILED" not in str(error):
            raise
        raise DeviceMemoryError("the GPU has too little free memory; choose cpu") from None


_MPS_THREAD = ThreadPoolExecutor(1, MPS_THREAD_NAME)  # it starts at its first use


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
                with _recognising_lack_of_memory():
                    results.append(work(batch))
                start += len(batch)
            except DeviceMemoryError:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
        return results
