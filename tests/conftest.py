import os
import threading
from pathlib import Path

import hypothesis
import numpy as np
import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real photos in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def model():
    from epviewer.pursuit.model import model_folder, read_scene_model

    return read_scene_model(model_folder(None))


@pytest.fixture(scope="session")
def priors(model):
    return model.priors


@pytest.fixture(scope="session")
def detector():
    from epviewer.pursuit.detector import Detector

    return Detector(device="cpu")


@pytest.fixture(autouse=True)
def no_leaked_thread():
    yield
    ours = [t.name for t in threading.enumerate() if t.name.startswith(("job", "chain"))]
    assert ours == []


@pytest.fixture
def epviewer(monkeypatch, capsys):
    """Runs the command line, and gives its exit code and its messages."""
    from epviewer.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["epviewer", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert printed.out == ""
        lines = printed.err.splitlines()
        return stopped.value.code, [line for line in lines if line.startswith("epviewer: ")]

    return run
