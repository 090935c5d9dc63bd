import pkgutil

import pytest

from epviewer.networks.runtime import build_cache
from tests.support.local_hub import local_hub


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """The folder, empty at first, in which the test's exports are cached."""
    folder = tmp_path / "exports"
    monkeypatch.setattr(build_cache, "_cache_root", lambda: folder)
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch, own_cache):
    """The only hub that the test can reach. It serves the folders `hub.root`/owner/model."""
    with local_hub(tmp_path / "hub", monkeypatch) as server:
        yield server


@pytest.fixture
def no_child(own_cache, monkeypatch):
    """OWL-ViT is given its words in this process, which has imported transformers already."""

    def run_here(function, arguments, *_):
        pkgutil.resolve_name(function)(**arguments)

    monkeypatch.setattr("epviewer.networks.detectors.owl.run_in_child", run_here)
