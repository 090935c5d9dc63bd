import gc
import os
import threading

import hypothesis
import numpy as np
import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QMessageBox

from epviewer.pursuit.settings import Recipe
from tests.support.gui_driver import GuiDriver, photo_folder
from tests.support.paths import ROOT

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if "WINDIR" in os.environ:  # where that platform finds no fonts by itself
    os.environ.setdefault("QT_QPA_FONTDIR", f"{os.environ['WINDIR']}/Fonts")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")

NO_PRIVILEGE = 1314  # Windows' error for a link that is made outside Developer Mode


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        if getattr(error, "winerror", None) == NO_PRIVILEGE:
            pytest.skip("this user cannot make symbolic links")
        raise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the real photos in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def model():
    from epviewer.pursuit.dissertation.model import read_dissertation_model
    from epviewer.pursuit.model_folder import resolve_model_folder

    return read_dissertation_model(resolve_model_folder(None, Recipe.DISSERTATION))


@pytest.fixture(scope="session")
def priors(model):
    return model.priors


@pytest.fixture(scope="session")
def detector():
    from epviewer.pursuit.recipes import load_detector

    return load_detector(None, Recipe.DISSERTATION, "cpu")


@pytest.fixture(scope="session")
def sighting_model():
    from epviewer.pursuit.default.model import DefaultModel
    from epviewer.pursuit.model_folder import MANIFEST_FILE, resolve_model_folder
    from epviewer.util.files import read_json_record

    return read_json_record(resolve_model_folder(None) / MANIFEST_FILE, DefaultModel)


@pytest.fixture(autouse=True)
def own_preferences(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("preferences"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """The list of known projects is the test's own."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))  # for the processes that it starts, on Linux
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: folder / name)


@pytest.fixture(autouse=True)
def shared_exports(request):
    """Before its first test that needs pretrained networks, a worker helps to export them."""
    if "PYTEST_XDIST_WORKER" in os.environ and request.node.get_closest_marker("download"):
        from tests.support.exports import export_shipped_networks

        export_shipped_networks()


@pytest.fixture(params=["bfloat16", "float32"])
def precision(request, monkeypatch):
    """Networks that are loaded in the test run as on a processor with bfloat16, then without."""
    from epviewer.networks.runtime import cpu_runner

    if request.param == "float32":
        monkeypatch.setattr(cpu_runner, "has_bfloat16", lambda: False)
    elif not cpu_runner.has_bfloat16():
        pytest.skip("this processor has no bfloat16")
    return request.param


@pytest.fixture
def folder(tmp_path):
    """Three photos, each with its own content."""
    return photo_folder(tmp_path / "photos")


@pytest.fixture
def new_user(qtbot, monkeypatch):
    """Opens a window, and gives the driver that works it."""
    users = []

    def new(*paths, models=None):
        users.append(GuiDriver(*paths, models=models))
        return users[-1]

    yield new
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton.Discard)
    for user in users:
        user.window.close()
        user.window.deleteLater()  # or each would keep 20 MB until the last test
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def user(new_user, folder):
    return new_user(folder)


@pytest.fixture(autouse=True)
def no_leaked_thread():
    yield
    ours = [t.name for t in threading.enumerate() if t.name.startswith(("job", "chain"))]
    assert ours == []


@pytest.fixture(autouse=True)
def no_frozen_garbage():
    """A command freezes what it has loaded, which here would keep every test's networks alive."""
    yield
    gc.unfreeze()


@pytest.fixture
def epviewer(monkeypatch, capsys):
    """Runs the command line, and gives its exit code and its messages."""
    from epviewer.cli.main import main

    def run(*arguments, prints=""):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["epviewer", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert prints in printed.out if prints else printed.out == ""
        lines = printed.err.splitlines()
        return stopped.value.code, [line for line in lines if line.startswith("epviewer: ")]

    return run


@pytest.fixture
def fake_objects(sighting_model):
    """What the stand-in for the default recipe's networks sees. The table comes last."""
    from tests.support import default_fixtures

    return default_fixtures.place_settings(sighting_model.priors)


@pytest.fixture
def inspector(new_user, tmp_path, fake_objects, sighting_model, model):
    """A user with a project of two photos, and stand-ins for both recipes."""
    from tests.support.pursue_driver import PursueDriver

    inspector = PursueDriver(new_user, tmp_path, fake_objects, sighting_model, model)
    yield inspector
    for source in inspector.sources.values():
        source.gate.set()
