"""A GPU against torch's float32 on the CPU. Nothing is downloaded, and OpenVINO is not needed.

Each test also runs without a GPU: on small networks, with the CPU in the GPU's place.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache

import numpy as np
import pytest
import torch
import transformers

from epviewer.networks.detectors.catalogue import load_network
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.devices import TORCH_CPU, choose_device
from epviewer.networks.runtime.torch_runner import TorchRunner, fast_precision
from epviewer.records.network_choice import NetworkChoice
from epviewer.util.progress import ignore_progress
from tests.support import random_networks
from tests.support.gpu_workloads import (
    TOLERANCES,
    WORDS,
    WORKLOADS,
    demo_pictures,
    in_precision,
    relative_error,
)
from tests.support.random_networks import SIDE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_child")]

HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()
NEEDS_GPU = [pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="no GPU")]


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=NEEDS_GPU)])
def device(request):
    if request.param == "stand-in":
        return TORCH_CPU
    gpu = choose_device("auto")
    assert gpu != "cpu"
    return gpu


@pytest.fixture(scope="module")
def pictures():
    return demo_pictures(2)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, pictures):
    """From a workload's name and size to its checkpoint's folder, and its outputs in float32."""

    @cache
    def prepare(name, is_full_size):
        folder = tmp_path_factory.mktemp("checkpoint")
        WORKLOADS[name].save(folder, is_full_size)
        return folder, WORKLOADS[name].load(folder, is_full_size, TORCH_CPU)(pictures)

    return prepare


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", WORKLOADS)
def test_half_precision_gives_what_float32_does(name, half, device, prepared, pictures):
    is_full_size = device != TORCH_CPU
    if is_full_size and half is torch.bfloat16 and fast_precision(device) is not half:
        pytest.skip("this GPU does not use bfloat16")
    folder, expected = prepared(name, is_full_size)
    with in_precision(half):
        work = WORKLOADS[name].load(folder, is_full_size, device)
    error = relative_error(work(pictures), expected)
    assert 0 < error < TOLERANCES[half]
    # Random networks respond little to their input, and the errors must be small beside that.
    assert error < relative_error([array[::-1] for array in expected], expected) / 2


@pytest.mark.parametrize("name", WORKLOADS)
def test_single_pictures_from_several_threads_give_what_a_batch_does(
    name, device, prepared, pictures
):
    is_full_size = device != TORCH_CPU
    folder, expected = prepared(name, is_full_size)
    with in_precision(torch.float32):
        work = WORKLOADS[name].load(folder, is_full_size, device)
    with ThreadPoolExecutor(2) as pool:
        by_picture = list(pool.map(lambda picture: work([picture]), pictures))
    outputs = [np.concatenate(arrays) for arrays in zip(*by_picture, strict=True)]
    assert relative_error(outputs, expected) < TOLERANCES[torch.float32]


@pytest.mark.parametrize("name", WORKLOADS)
def test_every_tensor_of_a_network_goes_to_its_device(name, prepared, pictures, monkeypatch):
    """On torch's `meta` device, as on a GPU, a tensor that was left on the CPU is an error."""
    folder, _ = prepared(name, False)
    calls = []
    run = TorchRunner.__call__
    monkeypatch.setattr(TorchRunner, "__call__", lambda *call: calls.append(call) or run(*call))
    WORKLOADS[name].load(folder, False, TORCH_CPU)(pictures[:1])
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none
    is_true = torch.Tensor.__bool__  # meta has no values, and DETR asks if its mask is all true
    monkeypatch.setattr(torch.Tensor, "__bool__", lambda tensor: tensor.is_meta or is_true(tensor))
    assert calls
    for runner, *inputs in calls:
        tensors = [torch.tensor(array, device="meta") for array in inputs]
        assert all(output.is_meta for output in runner._module.to("meta")(*tensors))


@pytest.mark.parametrize(
    ("architecture", "family"),
    [("rt_detr", "RTDetr"), ("owlv2", "Owlv2"), ("grounding-dino", "GroundingDino")],
)
def test_any_transformers_detector_runs_on_the_device(
    architecture, family, device, pictures, tmp_path
):
    random_networks.save_detector(tmp_path, architecture)
    processor = getattr(transformers, f"{family}ImageProcessor")
    processor(size={"height": SIDE, "width": SIDE}).save_pretrained(tmp_path)
    patches = [resize_pixels(picture, 96, 64) for picture in pictures]
    choice = NetworkChoice(str(tmp_path))
    found, _ = load_network(choice, WORDS, device, ignore_progress).detect(patches)
    (expected,) = load_network(choice, WORDS, "cpu", ignore_progress).detect(patches[:1])
    assert found.scores.max() == pytest.approx(expected.scores.max(), abs=0.02)
