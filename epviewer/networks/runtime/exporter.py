"""Exporting a network for OpenVINO. `cpu_runner` has this done once, in a process of its own."""

import pkgutil
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import torch

from epviewer.geometry.arrays import Pixels
from epviewer.networks.runtime.module import NetworkModule
from epviewer.photos.decoder import read_photo
from epviewer.util.files import shipped_folder


def export_network(
    module: str, checkpoint_folder: str, options: dict[str, Any], use_int8: bool, file: str
) -> None:
    """Trace a `NetworkModule`, and save it as `file` and its weights beside that."""
    network: NetworkModule = pkgutil.resolve_name(module)(Path(checkpoint_folder), **options)
    pictures = _example_pictures()
    example = [torch.tensor(array) for array in network.example_inputs(pictures[0])]
    shapes = [list(shape) for shape in network.input_shapes]
    with torch.no_grad():
        model = openvino.convert_model(network.eval(), example_input=tuple(example), input=shapes)
    if use_int8:
        model = _quantise(model, network, pictures)
    openvino.save_model(model, file, compress_to_fp16=False)


def _example_pictures() -> list[Pixels]:
    """The demo's small tables, and a close view of each. Every user has those pictures."""
    pictures = []
    for path in sorted((shipped_folder("data") / "images").glob("rendered-*.jpg")):
        pixels = read_photo(path).pixels
        height, width, _ = pixels.shape
        close_view = pixels[height // 3 : height * 5 // 6, width // 4 : width * 3 // 4]
        pictures += [pixels, np.ascontiguousarray(close_view)]
    return pictures


def _quantise(
    model: openvino.Model, network: NetworkModule, pictures: list[Pixels]
) -> openvino.Model:
    """Put the weights and the activations into int8."""
    import nncf

    exact_scope = nncf.IgnoredScope(patterns=list(network.exact_layers), validate=False)
    if network.range_picture_count == 0:
        mode = nncf.CompressWeightsMode.INT8_SYM
        return nncf.compress_weights(model, mode=mode, ignored_scope=exact_scope)
    chosen = np.linspace(0, len(pictures), network.range_picture_count, endpoint=False, dtype=int)
    inputs = [list(network.example_inputs(pictures[index])) for index in chosen]
    return nncf.quantize(
        model,
        nncf.Dataset(inputs),
        subset_size=len(inputs),
        model_type=nncf.ModelType.TRANSFORMER if network.is_transformer else None,
        ignored_scope=exact_scope,
    )
