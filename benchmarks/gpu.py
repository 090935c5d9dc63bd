"""How much faster a GPU runs each network than the CPU does, and how far their outputs differ.

    python benchmarks/gpu.py
    python benchmarks/gpu.py --rehearse

The networks have their real architectures and seeded random weights, so nothing is downloaded.
The CPU runs them from exports without int8, or by torch where OpenVINO is not installed.
A rehearsal needs no GPU: it runs the GPU's code on the CPU, with small networks.
"""

import argparse
import importlib.util
import sys
import tempfile
import timeit
from pathlib import Path

import torch
from goals import Goals

from epviewer.networks.runtime.devices import CPU, TORCH_CPU, choose_device
from epviewer.networks.runtime.torch_runner import fast_precision
from tests.support import gpu_workloads
from tests.support.gpu_workloads import TOLERANCES, WORKLOADS, in_precision, relative_error

PICTURE_COUNT = 8
REPEATS = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rehearse", action="store_true", help="run without a GPU")
    args = parser.parse_args()
    device = TORCH_CPU if args.rehearse else choose_device("auto")
    if device == CPU:
        parser.error("no GPU works on this computer; try --rehearse")
    goals = Goals()
    for name in WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), device, goals)
    return int(goals.missed)


def measure(name: str, folder: Path, device: str, goals: Goals) -> None:
    is_real = device != TORCH_CPU
    workload = WORKLOADS[name]
    workload.save(folder, is_real)
    pictures = gpu_workloads.demo_pictures(PICTURE_COUNT)
    exact = workload.load(folder, is_real, TORCH_CPU)(pictures)

    has_exports = is_real and importlib.util.find_spec("openvino") is not None
    on_cpu = workload.load(folder, is_real, CPU if has_exports else TORCH_CPU)
    cpu_seconds = best_seconds(lambda: on_cpu(pictures))
    runtime = "OpenVINO" if has_exports else "torch"
    goals.show(f"{name}: seconds a picture on the CPU, by {runtime}", cpu_seconds / len(pictures))

    half = fast_precision(device) if is_real else torch.bfloat16
    for precision in (torch.float32, half):
        with in_precision(precision):
            work = workload.load(folder, is_real, device)
        title = f"{name} on {device} in {str(precision).removeprefix('torch.')}"
        error = relative_error(work(pictures), exact)
        goals.at_most(f"{title}: error over the outputs' spread", error, TOLERANCES[precision])
        speed = cpu_seconds / best_seconds(lambda work=work: work(pictures))
        if is_real and precision is half:
            goals.at_least(f"{title}: speed over the CPU's", speed, 1)
        else:
            goals.show(f"{title}: speed over the CPU's", speed)


def best_seconds(work) -> float:
    """The outputs come back as arrays, so a GPU has finished when the work returns."""
    return min(timeit.repeat(work, repeat=REPEATS, number=1))


if __name__ == "__main__":
    sys.exit(main())
