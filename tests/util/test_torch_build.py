"""The build of torch for a computer, from what NVIDIA's driver says of it."""

import subprocess

import pytest

from epviewer.util import torch_build
from epviewer.util.torch_build import NvidiaCard, best_build, find_nvidia_card


@pytest.mark.parametrize(
    ("answer", "build"),
    [
        ("NVIDIA GeForce RTX 4060 Laptop GPU, 8.9, 581.29\r\n", "cu130"),
        ("NVIDIA GeForce GTX 1650, 7.5, 580.65.06\n", "cu130"),
        ("NVIDIA GeForce RTX 3090, 8.6, 550.120\n", "cu126"),
        ("NVIDIA GeForce GTX 1080 Ti, 6.1, 581.29\n", "cu126"),
        ("Tesla V100-SXM2-16GB, 7.0, 580.65.06\n", "cu126"),
        ("NVIDIA GeForce RTX 5090, 12.0, 572.16\n", "cu130"),  # CUDA 12.6 has no code for it
        ("Quadro P400, 6.1, 581.29\nNVIDIA RTX A4000, 8.6, 581.29\n", "cu130"),
        ("Tesla K80, 3.7, 470.256.02\n", "cpu"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the driver.\n", "cpu"),
        ("", "cpu"),
    ],
)
def test_the_build_has_code_for_the_card(monkeypatch, answer, build):
    done = subprocess.CompletedProcess([], 0, answer)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: done)
    assert best_build(find_nvidia_card()) == build


def test_without_a_driver_there_is_no_card(monkeypatch, tmp_path):
    monkeypatch.setattr(torch_build, "_CARD_QUERY", [tmp_path / "nvidia-smi"])
    assert find_nvidia_card() is None


@pytest.mark.slow
def test_our_limits_agree_with_torch_s_own_table():
    cuda = pytest.importorskip("torch.cuda")
    table = getattr(cuda, "PYTORCH_RELEASES_CODE_CC", {})
    if not {"12.6", "13.0"} <= set(table):
        pytest.skip("this torch has no table of what these builds have code for")
    has_code = {"cu126": table["12.6"]["x86_64"], "cu130": table["13.0"]["x86_64"]}
    for capability in has_code["cu126"] | has_code["cu130"]:
        for driver in (560, 580):
            card = NvidiaCard(name="card", capability=capability / 10, driver=driver)
            assert capability in has_code[best_build(card)]
