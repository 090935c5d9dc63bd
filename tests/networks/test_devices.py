"""Choosing a device, with stand-ins for the GPUs."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from epviewer.networks.runtime import devices
from epviewer.networks.runtime.devices import BatchRunner, call_on_device, choose_device
from epviewer.networks.runtime.torch_runner import fast_precision
from epviewer.util.errors import UserError

NO_CODE = "CUDA error: no kernel image is available\nfor execution on the device"


@pytest.fixture
def install(monkeypatch):
    """Gives this computer a GPU that torch calls available. It works unless it has a fault."""
    ones = torch.ones

    def install(gpu, fault=None):
        def ones_on_the_gpu(*shape, device):
            assert device == gpu
            if fault:
                raise RuntimeError(fault)
            return ones(*shape)

        monkeypatch.setattr(devices, "_gpu_with_driver", lambda: gpu)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu == "cuda")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: gpu == "mps")
        monkeypatch.setattr(torch, "ones", ones_on_the_gpu)

    devices.best_device.cache_clear()
    yield install
    devices.best_device.cache_clear()


@pytest.mark.parametrize("gpu", ["cuda", "mps", None])
def test_a_gpu_that_works_is_used(install, gpu, caplog):
    install(gpu)
    assert choose_device("auto") == (gpu or "cpu")
    assert choose_device("cpu") == "cpu"
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(NO_CODE, "no kernel image is available for"), ("CUDA error: out of memory", "free memory")],
)
def test_a_gpu_that_fails_is_passed_over_with_one_line(install, caplog, fault, reason):
    install("cuda", fault)
    assert [choose_device("auto"), choose_device("auto")] == ["cpu", "cpu"]
    (message,) = caplog.messages
    assert message.startswith("the networks run on the CPU")
    assert reason in message


def test_a_torch_that_does_not_load_leaves_the_cpu(install, caplog, monkeypatch):
    install("cuda")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert choose_device("auto") == "cpu"
    assert "torch does not load" in caplog.text


def test_a_gpu_that_was_asked_for_and_fails_is_an_error(install):
    install("cuda", NO_CODE)
    with pytest.raises(UserError, match=r"^device cuda: CUDA error.*; choose cpu$"):
        choose_device("cuda")
    with pytest.raises(UserError, match=r"^device mps: torch finds no such GPU"):
        choose_device("mps")


def test_a_card_without_bfloat16_takes_float16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    assert fast_precision("cuda") is torch.float16
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert fast_precision("cuda") is torch.bfloat16


def test_mps_is_used_from_one_thread_whoever_calls():
    def nested_work(_):
        return call_on_device("mps", lambda: call_on_device("mps", threading.current_thread))

    with ThreadPoolExecutor(4) as pool:
        assert len({*pool.map(nested_work, range(20)), nested_work(0)}) == 1
    assert call_on_device("cuda", threading.current_thread) is threading.current_thread()


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_batches_halve_for_good_when_memory_runs_out(device):
    sizes = []

    def work(batch):
        sizes.append(len(batch))
        if len(batch) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return list(batch)

    batches = BatchRunner(16)(lambda batch: call_on_device(device, lambda: work(batch)), range(7))
    assert batches == [[0, 1, 2], [3, 4, 5], [6]]
    assert sizes == [7, 3, 3, 1]


@pytest.mark.parametrize("message", ["MPS backend out of memory", "CUBLAS_STATUS_ALLOC_FAILED"])
def test_a_gpu_with_no_room_for_one_patch_says_so(message):
    def work(*_):
        raise RuntimeError(message)

    with pytest.raises(UserError, match="choose cpu"):
        BatchRunner(4)(work, range(9))
    with pytest.raises(UserError, match="choose cpu"):
        call_on_device("cuda", work)


def test_another_error_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="size"):
        BatchRunner(4)(lambda _: torch.zeros(2) @ torch.zeros(3), range(9))
