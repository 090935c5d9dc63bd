"""Running a network on the processor, by OpenVINO. Neither torch nor transformers is imported.

Two things are cached: the export, which serves any processor, and its compiled form for this one.
"""

import os
import re
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray

from epviewer.geometry.arrays import Floats
from epviewer.networks.runtime.build_cache import cached_build
from epviewer.networks.runtime.child_process import run_in_child
from epviewer.networks.runtime.definition import NetworkDefinition, source_hash
from epviewer.util.progress import ProgressCallback

EXPORTER = "epviewer.networks.runtime.exporter"
EXPORT_FILE = "network.xml"
COMPILED_FILE = "network.blob"
INT8_GROUP_SIZE = 64  # of activations that share a range, in a network with no fixed ranges
# Each of these limits the processor's instructions, for OpenVINO or for oneDNN inside it.
LIMIT_VARIABLES = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "OV_CPU_MAX_ISA")


@cache
def _core() -> openvino.Core:
    if limit := _instruction_limit():  # OpenVINO fails if oneDNN has a limit that it lacks
        os.environ.update(dict.fromkeys(LIMIT_VARIABLES, limit))
    return openvino.Core()


def _instruction_limit() -> str | None:
    return next((os.environ[name].upper() for name in LIMIT_VARIABLES if os.getenv(name)), None)


def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16. `ONEDNN_MAX_CPU_ISA` can turn that off."""
    return bool(_core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16)


class CpuRunner:
    """A `NetworkRunner` for an exported network."""

    def __init__(self, definition: NetworkDefinition, on_progress: ProgressCallback) -> None:
        on_progress(f"Loading {definition.name}", 0, 0)
        settings = _compile_settings()
        blob = np.fromfile(_compiled_file(definition, settings, on_progress), np.uint8)
        self._blob = openvino.Tensor(blob, shared_memory=True)  # the weights are used from here
        self._request = _core().import_model(self._blob, "CPU", settings).create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        with self._lock:
            return list(self._request.infer(list(inputs)).to_tuple())


def _compile_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {
        # Left alone, Arm would take float16, in which some activations overflow.
        "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16() else "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": INT8_GROUP_SIZE,
        "ENABLE_CPU_PINNING": False,  # the window and other programs share the cores
    }
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    if thread_limit.isdecimal():
        settings["INFERENCE_NUM_THREADS"] = int(thread_limit)
    return settings


def _compiled_file(
    definition: NetworkDefinition, settings: dict[str, Any], on_progress: ProgressCallback
) -> Path:
    def compile_into(folder: Path) -> None:
        export = _exported_file(definition, on_progress)
        on_progress(f"Loading {definition.name}", 0, 0)
        compiled = _core().compile_model(export, "CPU", settings)
        (folder / COMPILED_FILE).write_bytes(compiled.export_model().getvalue())

    processor = (
        _core().get_property("CPU", "FULL_DEVICE_NAME"),
        _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        _instruction_limit(),
        settings["INFERENCE_PRECISION_HINT"],
        INT8_GROUP_SIZE,
    )
    key = ascii((_export_key(definition), processor))
    kind = f"{_folder_name(definition)}-compiled"
    return cached_build(kind, key, compile_into, on_progress) / COMPILED_FILE


def _exported_file(definition: NetworkDefinition, on_progress: ProgressCallback) -> Path:
    def export_into(folder: Path) -> None:
        arguments = {
            "module": definition.module,
            "checkpoint_folder": str(definition.checkpoint.fetch(on_progress)),
            "options": dict(definition.options),
            "use_int8": definition.use_int8,
            "file": str(folder / EXPORT_FILE),
        }
        task = f"Preparing {definition.name} for this computer"
        run_in_child(f"{EXPORTER}:export_network", arguments, task, on_progress)

    kind = _folder_name(definition)
    return cached_build(kind, _export_key(definition), export_into, on_progress) / EXPORT_FILE


def _export_key(definition: NetworkDefinition) -> str:
    sources = source_hash(EXPORTER), source_hash("epviewer.networks.runtime.module")
    return ascii((definition.identity, sources, openvino.get_version()))


def _folder_name(definition: NetworkDefinition) -> str:
    return "-".join(re.findall("[a-z0-9]+", definition.name.lower()))
