"""The doctor, on installations that are whole and that are broken."""

import os
import socket

import pytest

from epviewer.networks.runtime import devices
from epviewer.services.doctor import findings, library_checks, model_checks, report
from epviewer.services.doctor.findings import Finding
from epviewer.util import system, system_packages, torch_build
from epviewer.util.torch_build import NvidiaCard
from tests.support.paths import ROOT


def check_that_crashes():
    yield Finding("first", "fine")
    print("a library's chatter", end="", flush=True)
    os._exit(7)


@pytest.mark.slow
def test_a_crash_costs_only_the_rest_of_its_check(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    first, crash = report.run_apart(check_that_crashes)
    assert first == Finding("first", "fine")
    assert crash.is_broken
    assert "crashed with code 7" in crash.text


@pytest.mark.slow
def test_the_command_reports_all_it_can_when_numpy_is_broken(epviewer, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise OSError('DLL load failed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    sections = report.examine()
    (numpy,) = (each for each in sections["Libraries"] if each.subject == "numpy")
    assert numpy.text == "does not load: DLL load failed"
    assert "--force-reinstall" in numpy.mend
    assert sections["Device"][0].subject == "device"
    assert not any(finding.is_broken for finding in sections["Caches"])
    monkeypatch.setattr(report, "examine", lambda: sections)
    assert epviewer("doctor", prints=f"To mend\n  numpy: {numpy.mend}\n") == (1, [])


def test_what_is_only_slow_is_no_failure(epviewer, monkeypatch):
    monkeypatch.setattr("epviewer.render.tracing.is_vectorised", lambda: False)
    monkeypatch.setattr(system, "IS_MACOS", True)
    monkeypatch.setattr(system, "IS_WINDOWS", False)
    sections = {"Libraries": list(library_checks.check_renderer())}
    monkeypatch.setattr(report, "examine", lambda: sections)
    assert epviewer("doctor", prints="synth (optional): brew install llvm") == (0, [])


def test_packages_that_are_absent_or_too_old_are_named(monkeypatch):
    needs = ["numpy>=2", "pillow>=999", "no-such-package>=1"]
    monkeypatch.setattr(library_checks, "declared_requirements", lambda: needs)
    broken = [finding for finding in library_checks.check_versions() if finding.is_broken]
    assert [finding.subject for finding in broken] == ["pillow", "no-such-package"]
    assert "pillow>=999" in broken[0].mend


def test_missing_libraries_and_fonts_come_with_their_command(monkeypatch, tmp_path):
    monkeypatch.setattr(system, "IS_WINDOWS", False)
    monkeypatch.setattr(system, "IS_MACOS", False)
    monkeypatch.setattr(system_packages, "QT_LIBRARIES", {"libabsent.so.1": "libabsent1"})
    monkeypatch.setattr(system_packages, "FONT_FOLDERS", [tmp_path])
    monkeypatch.setattr("shutil.which", lambda name: name == "apt-get")
    (window,) = library_checks.check_window()
    assert window.is_broken
    assert window.mend == "sudo apt-get install libabsent1 fonts-dejavu-core"


@pytest.mark.parametrize(
    ("device", "capability", "driver", "mend"),
    [
        ("cpu", 8.9, 581, "--torch-backend cu130"),
        ("cpu", 6.1, 581, "--torch-backend cu126"),
        ("cpu", 12.0, 572, "driver to 580"),
        ("cuda", 8.9, 581, None),
    ],
)
def test_an_unused_card_is_explained(monkeypatch, tmp_path, device, capability, driver, mend):
    card = NvidiaCard(name="card", capability=capability, driver=driver)
    monkeypatch.setattr(torch_build, "find_nvidia_card", lambda: card)
    monkeypatch.setattr(devices, "best_device", lambda: devices.ChosenDevice(device, "why"))
    monkeypatch.setattr("sys.prefix", str(tmp_path))  # as an isolated tool has it
    chosen, _ = model_checks.check_device()
    assert chosen.text == f"{device}, since why"
    assert mend in chosen.mend if mend else not chosen.mend


def test_advice_is_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    assert findings.pip_advice("pillow>=11.3").endswith(' "pillow>=11.3"')


@pytest.mark.slow
def test_an_empty_cache_is_reported_with_no_connection(monkeypatch, tmp_path):
    def refuse(*_, **__):
        pytest.fail("the doctor reached for the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert ["not downloaded" in each.text for each in model_checks.check_networks()] == [True] * 4
    assert f"{tmp_path / 'hub'}: 0 MB" in list(model_checks.check_caches())[1].text
    assert list(tmp_path.iterdir()) == []
