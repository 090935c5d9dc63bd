"""Downloads, from a hub on this machine."""

import socket
import time

import pytest

from epviewer.networks.runtime.download import HubCheckpoint, cached_file
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.local_hub import COMMIT

SIZE = 25_000_000
CHECKPOINT = HubCheckpoint("some/model", COMMIT)


class Cancelled(OSError):
    """Of a kind that could be taken for a download's own failure."""


@pytest.fixture
def served(hub):
    folder = hub.root / CHECKPOINT.repository
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(bytes(SIZE))


@pytest.mark.usefixtures("served")
def test_weights_are_downloaded_once_with_progress_and_then_need_no_network(hub, capfd):
    reports = []
    folder = CHECKPOINT.fetch(lambda *report: reports.append(report))
    assert (folder / "model.safetensors").stat().st_size == SIZE
    assert reports[-1] == ("Downloading some/model", SIZE, SIZE)
    assert any(0 < done < SIZE == total for _, done, total in reports)
    assert capfd.readouterr().err == ""
    hub.requests.clear()
    assert CHECKPOINT.fetch(ignore_progress) == folder
    assert hub.requests == []


@pytest.mark.usefixtures("served")
def test_a_cancelled_download_leaves_no_half_of_a_file():
    def cancel_midway(task, done, total):
        if 0 < done < SIZE == total:
            raise Cancelled

    with pytest.raises(Cancelled):
        CHECKPOINT.fetch(cancel_midway)
    assert (CHECKPOINT.fetch(ignore_progress) / "model.safetensors").stat().st_size == SIZE


def test_no_network_for_a_download_is_one_clear_line_without_a_wait(hub, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url)
        with pytest.raises(UserError, match=r"^cannot download some/model.*network connection$"):
            CHECKPOINT.fetch(ignore_progress)
    assert waits == []


def test_a_file_that_the_hub_lacks_is_not_blamed_on_the_connection(hub):
    with pytest.raises(UserError, match=r"^the model hub gives no config\.json of some/typo"):
        cached_file("some/typo", "config.json", "main", ignore_progress)


@pytest.mark.usefixtures("served")
def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_connection(hub):
    (hub.root / "cache").touch()
    with pytest.raises(UserError, match=r"^cannot keep some/model on the disk"):
        CHECKPOINT.fetch(ignore_progress)
