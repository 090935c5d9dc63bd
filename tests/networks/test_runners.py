"""A tiny network through the export and both runners."""

import json
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import torch

from epviewer.networks.runtime import cpu_runner, torch_runner
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.devices import CPU, TORCH_CPU
from epviewer.networks.runtime.download import FolderCheckpoint
from epviewer.networks.runtime.runner import load_runner
from epviewer.util.progress import ignore_progress
from tests.support.watched_process import run_watched

pytestmark = pytest.mark.slow

MODULE = "tests.support.tiny_network:TinyModule"
WEIGHTS = np.random.default_rng(0).normal(0, 0.2, (16, 3, 3, 3))
LAUNCH = """
    import sys
    from pathlib import Path
    import numpy as np
    from epviewer.networks.runtime import build_cache
    from epviewer.networks.runtime.definition import NetworkDefinition
    from epviewer.networks.runtime.download import FolderCheckpoint
    from epviewer.networks.runtime.runner import load_runner

    build_cache._cache_root = lambda: Path({cache!r})
    checkpoint = FolderCheckpoint(Path({folder!r}))
    definition = NetworkDefinition("Tiny", {module!r}, checkpoint, use_int8={int8})
    tasks = set()
    run = load_runner(definition, "cpu", lambda task, *_: tasks.add(task))
    print(*sorted(tasks), sep="; ")
    print(*sorted({{"torch", "transformers", "nncf"}} & set(sys.modules)))
    print(run(np.full((1, 3, 3, 3), 191, np.uint8))[0].ravel().tolist())
"""
LAUNCH_OUTPUT = WEIGHTS.sum(axis=(1, 2, 3)) * (191 / 255 - 0.5) / 0.25


@pytest.fixture
def definition(tmp_path):
    folder = tmp_path / "tiny"
    folder.mkdir()
    np.save(folder / "weights.npy", WEIGHTS)
    return NetworkDefinition(name="Tiny", module=MODULE, checkpoint=FolderCheckpoint(folder))


@pytest.fixture(scope="module")
def first_export(tmp_path_factory):
    return tmp_path_factory.mktemp("first") / "export"


@pytest.fixture
def exports(first_export, own_cache, monkeypatch):
    """A list that grows with each export. Only the first is really made: the rest are copies."""
    made = []
    run_in_child = cpu_runner.run_in_child

    def export(function, arguments, *rest):
        folder = Path(arguments["file"]).parent
        made.append(folder)
        if first_export.exists():
            shutil.copytree(first_export, folder, dirs_exist_ok=True)
        else:
            run_in_child(function, arguments, *rest)
            shutil.copytree(folder, first_export)

    monkeypatch.setattr(cpu_runner, "run_in_child", export)
    return made


def random_image(rng, height=10, width=14):
    return rng.integers(256, size=(1, height, width, 3), dtype=np.uint8)


def expected_output(images):
    standardised = (images[0].transpose(2, 0, 1) / 255 - 0.5) / 0.25
    return np.hstack([scipy.signal.correlate(standardised, one, "valid")[None] for one in WEIGHTS])


def error_of(run, images):
    (output,) = run(images)
    assert output.dtype == np.float32
    return np.abs(output - expected_output(images)).max()


def test_an_export_takes_any_size_in_the_processor_s_precision(definition, exports, precision, rng):
    run = load_runner(definition, CPU, ignore_progress)
    error = max(error_of(run, random_image(rng, *size)) for size in [(10, 14), (40, 7)])
    assert 1e-4 < error < 0.05 if precision == "bfloat16" else error < 1e-4


def test_any_thread_may_call_a_runner_and_its_outputs_stay_as_they_are(definition, exports, rng):
    run = load_runner(definition, CPU, ignore_progress)
    images = [random_image(rng) for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(run, images))
    for image, (output,) in zip(images, outputs, strict=True):
        assert np.abs(output - expected_output(image)).max() < 0.05


def test_damaged_files_are_made_again_and_only_those(definition, exports, own_cache, rng):
    def flip_a_byte(pattern):
        (file,) = own_cache.glob(pattern)
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 0x40
        file.write_bytes(content)

    load_runner(definition, CPU, ignore_progress)
    flip_a_byte("*/network.blob")
    assert error_of(load_runner(definition, CPU, ignore_progress), random_image(rng)) < 0.05
    assert len(exports) == 1
    flip_a_byte("*/network.blob")
    flip_a_byte("*/network.bin")
    assert error_of(load_runner(definition, CPU, ignore_progress), random_image(rng)) < 0.05
    assert len(exports) == 2


def test_an_export_is_outdated_by_whatever_bears_on_it(definition, exports, monkeypatch):
    def is_exported(definition):
        before = len(exports)
        load_runner(definition, CPU, ignore_progress)
        return len(exports) > before

    assert is_exported(definition)
    assert not is_exported(definition)
    assert is_exported(replace(definition, options={"gain": 2}))
    assert is_exported(replace(definition, use_int8=True))
    np.save(definition.checkpoint.folder / "weights.npy", WEIGHTS[:8])
    assert is_exported(definition)
    monkeypatch.setattr(cpu_runner.openvino, "get_version", lambda: "the next")
    assert is_exported(definition)
    monkeypatch.setattr("epviewer.networks.runtime.definition.file_sha256", lambda _: "edited")
    assert is_exported(definition)


def test_another_processor_compiles_the_same_export(definition, exports, own_cache, monkeypatch):
    load_runner(definition, CPU, ignore_progress)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "ALL")
    load_runner(definition, CPU, ignore_progress)
    assert len(list(own_cache.glob("*/network.blob"))) == 2
    assert len(exports) == 1


def test_a_limit_on_threads_is_not_cached(definition, exports, monkeypatch):
    def thread_count():
        compiled = load_runner(definition, CPU, ignore_progress)._request.get_compiled_model()
        return compiled.get_property("INFERENCE_NUM_THREADS")

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
    monkeypatch.delenv("OMP_NUM_THREADS")
    from_cache = thread_count()
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "ALL")  # so it is compiled anew
    assert from_cache == thread_count()


def test_an_export_reports_to_nobody_and_a_later_launch_needs_no_torch(
    definition, own_cache, tmp_path
):
    home = tmp_path / "home"
    home.mkdir()
    script = LAUNCH.format(
        folder=str(definition.checkpoint.folder), module=MODULE, cache=str(own_cache), int8=True
    )
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    first, watched = run_watched(script, tmp_path / "watch", **places)
    assert watched == []
    assert first[:2] == ["Loading Tiny; Preparing Tiny for this computer", ""]
    assert json.loads(first[2]) == pytest.approx(LAUNCH_OUTPUT, abs=0.1)
    assert [path for path in home.rglob("*") if path.is_file()] == []

    later, watched = run_watched(script, tmp_path / "watch", **places)
    assert watched == []
    assert later == ["Loading Tiny", "", first[2]]


def test_the_watch_sees_what_openvino_does_when_left_alone(tmp_path):
    script = """
        import contextlib, socket, openvino
        with contextlib.suppress(OSError):
            socket.getaddrinfo("127.0.0.1", None)
    """
    _, watched = run_watched(script, tmp_path)
    assert watched[0] == "openvino_telemetry was imported"
    assert watched[-1].startswith("socket.getaddrinfo")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="AVX2 is Intel's")
def test_a_processor_that_is_held_to_avx2_runs_in_float32(definition, exports, own_cache, tmp_path):
    load_runner(definition, CPU, ignore_progress)
    script = LAUNCH.format(
        folder=str(definition.checkpoint.folder), module=MODULE, cache=str(own_cache), int8=False
    )
    lines, _ = run_watched(script, tmp_path / "watch", ONEDNN_MAX_CPU_ISA="AVX2")
    assert lines[0] == "Loading Tiny"
    assert json.loads(lines[2]) == pytest.approx(LAUNCH_OUTPUT, abs=1e-5)


def test_torch_takes_mirrored_and_read_only_arrays(definition, rng):
    images = random_image(rng)[:, :, ::-1]
    images.flags.writeable = False
    assert error_of(load_runner(definition, TORCH_CPU, ignore_progress), images) < 1e-4


def test_a_network_that_overflows_in_float16_goes_on_in_float32(definition, monkeypatch, rng):
    monkeypatch.setattr(torch_runner, "fast_precision", lambda _: torch.float16)
    images = random_image(rng)
    assert 1e-4 < error_of(load_runner(definition, TORCH_CPU, ignore_progress), images) < 0.01
    loud = load_runner(replace(definition, options={"gain": 1e5}), TORCH_CPU, ignore_progress)
    assert loud(images)[0] / 1e5 == pytest.approx(expected_output(images), abs=1e-4)
