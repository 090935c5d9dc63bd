"""Downloads, from a hub on this machine."""

import errno
import io
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from epviewer.networks.runtime import hub_cache, hub_client, hub_transfer
from epviewer.networks.runtime.download import HubCheckpoint, cached_file, downloading_together
from epviewer.pursuit.recipes import load_detector
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.local_hub import COMMIT

WEIGHTS = safetensors.numpy.save({"w": np.frombuffer(random.Random(0).randbytes(2**21), np.uint8)})
CONFIG = b'{"a": 1}'
SIZE = len(WEIGHTS) + len(CONFIG)
CHECKPOINT = HubCheckpoint("some/model", COMMIT)
OTHER = HubCheckpoint("other/model", COMMIT)
NO_NETWORK = r"^cannot download some/model.*the first run needs a network connection"


class Cancelled(OSError):
    """Of a kind that could be taken for a download's own failure."""


def serve(hub, checkpoint):
    folder = hub.root / checkpoint.repository
    folder.mkdir(parents=True)
    for name in checkpoint.files:
        (folder / name).write_bytes(WEIGHTS if name == "model.safetensors" else CONFIG)


@pytest.fixture(autouse=True)
def served(hub, monkeypatch):
    serve(hub, CHECKPOINT)
    serve(hub, OTHER)
    monkeypatch.setattr(hub_transfer, "RETRY_PAUSE_SECONDS", 0)


@pytest.fixture(params=["links", "no links"])
def either_cache(request, monkeypatch):
    """Windows lets few users make links."""

    def refuse(*_):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    if request.param == "no links":
        monkeypatch.setattr(Path, "symlink_to", refuse)


def fetched_weights(on_progress=ignore_progress):
    return (CHECKPOINT.fetch(on_progress) / "model.safetensors").read_bytes()


def cancel_midway(task, done, total):
    if done > SIZE / 2:
        raise Cancelled


def cancel_a_download():
    with pytest.raises(Cancelled):
        CHECKPOINT.fetch(cancel_midway)


def send_hub_to(monkeypatch, listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/{{filename}}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url)


def cut_in_half(handler, body):
    return body[: len(body) // 2]


def garble(handler, body):
    return body[:-1] + bytes([body[-1] ^ 1])


def stall(handler, body):
    handler.wfile.write(body[: len(body) // 2])
    handler.server.has_ended.wait()
    return b""


@pytest.mark.usefixtures("either_cache")
@pytest.mark.parametrize("is_xet_off", [False, True])
def test_weights_are_downloaded_once_and_the_hubs_library_finds_them(
    hub, capfd, monkeypatch, is_xet_off
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", is_xet_off)
    assert fetched_weights() == WEIGHTS
    assert capfd.readouterr().err == ""
    hub.requests.clear()
    theirs = huggingface_hub.hf_hub_download("some/model", "model.safetensors", revision=COMMIT)
    assert Path(theirs).parent == CHECKPOINT.fetch(ignore_progress)
    assert hub.requests == []
    scan = huggingface_hub.scan_cache_dir(hub.root / "cache")
    assert scan.warnings == []
    assert scan.size_on_disk == SIZE


def test_a_branch_is_found_again_with_no_network(hub):
    path = cached_file("some/model", "config.json", "main", ignore_progress)
    assert path.parent.name == COMMIT
    hub.requests.clear()
    assert cached_file("some/model", "config.json", "main", ignore_progress) == path
    assert hub.requests == []


def test_networks_that_are_needed_together_have_one_bar_that_only_rises(hub):
    reports = []
    not_served = HubCheckpoint("absent/model", COMMIT)
    with downloading_together([CHECKPOINT, not_served]), downloading_together([OTHER]):
        CHECKPOINT.fetch(lambda *report: reports.append(report))
        hub.requests.clear()
        OTHER.fetch(lambda *report: reports.append(report))
    assert hub.requests == []
    bar = [report for report in reports if report != (hub_transfer.CONNECTING, 0, 0)]
    assert {(task, total) for task, _, total in bar} == {
        ("Downloading the networks (4 MB)", 2 * SIZE)
    }
    done = [done for _, done, _ in bar]
    assert done == sorted(done)
    assert done[-1] == 2 * SIZE
    assert max(np.diff(done)) < SIZE / 10


@pytest.mark.slow
@pytest.mark.parametrize("with_segmenter", [True, False])
def test_a_first_run_has_all_its_networks_in_the_first_bar(hub, with_segmenter):
    from epviewer.networks import segmenter
    from epviewer.networks.detectors import detr, owl

    for module in (detr, owl, segmenter):
        serve(hub, module.CHECKPOINT)

    def cancel_at_the_bar(task, done, total):
        if total:
            raise KeyboardInterrupt(total)

    with pytest.raises(KeyboardInterrupt) as stopped:
        load_detector(device="cpu", on_progress=cancel_at_the_bar, with_segmenter=with_segmenter)
    assert stopped.value.args[0] // len(WEIGHTS) == (3 if with_segmenter else 2)


def test_a_cancelled_download_goes_on_from_where_it_was(hub):
    cancel_a_download()
    assert [file.name for file in CHECKPOINT.missing_files()] == ["model.safetensors"]
    hub.sent_bytes = 0
    done = []
    assert fetched_weights(lambda _, count, total: total and done.append(count)) == WEIGHTS
    assert hub.sent_bytes <= SIZE / 2
    assert min(done) > 0.49 * SIZE
    assert list(hub.root.rglob("*.incomplete")) == []


def test_a_server_that_cannot_resume_sends_it_all_again(hub):
    cancel_a_download()
    hub.can_resume = False
    hub.sent_bytes = 0
    assert fetched_weights() == WEIGHTS
    assert hub.sent_bytes == len(WEIGHTS)


def test_a_connection_that_keeps_breaking_costs_no_byte_twice(hub):
    hub.faults = [None] + [cut_in_half] * 6
    assert fetched_weights() == WEIGHTS
    assert hub.sent_bytes == SIZE


def test_a_connection_that_stays_broken_keeps_what_has_arrived(hub):
    hub.faults = [None, cut_in_half] + [lambda *_: b""] * 3
    with pytest.raises(UserError, match=r"try again, and it goes on from there$"):
        fetched_weights()
    assert fetched_weights() == WEIGHTS
    assert hub.sent_bytes == SIZE


def test_a_stalled_download_says_so_and_can_be_cancelled(hub, monkeypatch):
    def cancel_when_told(task, done, total):
        if task == hub_transfer.STALLED and done > SIZE / 3:
            raise Cancelled

    monkeypatch.setattr(hub_transfer, "STALLED_AFTER_SECONDS", 0)
    hub.faults = [None, stall]
    with pytest.raises(Cancelled):
        CHECKPOINT.fetch(cancel_when_told)
    assert fetched_weights() == WEIGHTS


def test_two_downloads_at_once_share_the_work(hub):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(fetched_weights, [ignore_progress] * 2)) == [WEIGHTS] * 2
    assert hub.sent_bytes == SIZE


def test_what_arrives_damaged_is_fetched_again_and_never_used(hub):
    hub.faults = [None, garble, garble, garble]
    with pytest.raises(UserError, match=r"model\.safetensors arrived damaged"):
        fetched_weights()
    assert fetched_weights() == WEIGHTS


@pytest.mark.usefixtures("either_cache")
@pytest.mark.parametrize("damage", ["cut short", "one bit", "blob gone", "one bit, link gone"])
def test_a_damaged_file_mends_itself(hub, damage):
    weights = CHECKPOINT.fetch(ignore_progress) / "model.safetensors"
    if damage == "blob gone":
        weights.resolve().unlink()
    else:
        weights.write_bytes(WEIGHTS[:1000] if damage == "cut short" else garble(None, WEIGHTS))
    if damage.endswith("link gone"):
        weights.unlink()
    hub.sent_bytes = 0
    assert fetched_weights() == WEIGHTS
    assert hub.sent_bytes == len(WEIGHTS)


def test_a_file_with_no_known_hash_is_checked_by_its_form(hub):
    folder = hub.root / "cache/models--some--model/snapshots" / COMMIT
    shutil.copytree(hub.root / "some/model", folder)  # as the hub's library does with no links
    assert CHECKPOINT.missing_files() == []
    (folder / "model.safetensors").write_bytes(WEIGHTS[:-1])
    (folder / "config.json").write_bytes(CONFIG[:-1])
    assert len(CHECKPOINT.missing_files()) == 2


def test_a_file_that_has_not_changed_is_not_hashed_again(monkeypatch):
    fetched_weights()
    monkeypatch.delattr(hub_cache, "has_content")
    assert CHECKPOINT.missing_files() == []


def test_a_refused_connection_is_one_clear_line_after_one_try(monkeypatch):
    monkeypatch.delattr(hub_transfer.HubTransfer, "_pause")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        send_hub_to(monkeypatch, closed)
        with pytest.raises(UserError, match=NO_NETWORK):
            fetched_weights()


@pytest.mark.parametrize("silent", ["the server", "the look-up of its name"])
def test_a_network_that_drops_everything_is_given_up_on(hub, monkeypatch, silent):
    def never_resolve(*_, **__):
        hub.has_ended.wait()
        raise socket.gaierror

    assert hub_client.FIRST_ANSWER_SECONDS < 5
    monkeypatch.setattr(hub_client, "FIRST_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        send_hub_to(monkeypatch, deaf)
        if silent != "the server":
            monkeypatch.setattr(socket, "getaddrinfo", never_resolve)
        with pytest.raises(UserError, match=rf"{NO_NETWORK}.*HF_HUB_ETAG_TIMEOUT"):
            fetched_weights()


@pytest.mark.slow
def test_a_slow_hub_that_gives_a_sign_of_life_is_waited_for(hub, monkeypatch):
    fetched_weights()  # so that the client is ready
    monkeypatch.setattr(hub_client, "FIRST_ANSWER_SECONDS", 0.7)
    hub.delay = 1
    file = hub_cache.HubFile(OTHER.repository, COMMIT, "config.json")
    assert hub_client.look_up(file, lambda _: None, is_first_contact=True).size == len(CONFIG)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there does a variable move the cache")
def test_the_news_of_no_network_waits_for_no_slow_import(tmp_path):
    script = """if True:
        import sys, epviewer
        for choice in {}, {"recipe": "dissertation"}, {"networks": ["some/model"]}:
            try:
                epviewer.load_detector(device="cpu", **choice)
            except epviewer.UserError as error:
                print("needs a network connection" in str(error), "torch" in sys.modules)
    """
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "empty-hub"),
            "HF_HUB_OFFLINE": "0",
            "XDG_CACHE_HOME": str(tmp_path / "empty-cache"),
        }
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | variables, text=True
        )
    assert printed.splitlines() == ["True False"] * 3


def test_progress_is_reported_in_the_callers_thread():
    threads = set()
    fetched_weights(lambda *_: threads.add(threading.current_thread()))
    assert threads == {threading.current_thread()}


def test_a_busy_hub_is_asked_again_and_not_blamed_on_the_connection(hub):
    hub.statuses = [503] * 3
    with pytest.raises(UserError, match=r"\(HTTP error 503\); try again later$"):
        fetched_weights()
    hub.statuses = [429, 503]
    assert fetched_weights() == WEIGHTS


@pytest.mark.parametrize("commit", ["", "../.."])
def test_a_page_that_is_not_the_hubs_is_not_kept(hub, commit):
    hub.commit = commit
    with pytest.raises(UserError, match=r"wants you to sign in$"):
        fetched_weights()
    assert not (hub.root / "cache").exists()


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="HF_HUB_OFFLINE is set"):
        fetched_weights()
    assert hub.requests == []


def test_a_file_that_the_hub_lacks_is_not_blamed_on_the_connection():
    with pytest.raises(UserError, match=r"^the model hub gives no config\.json of some/typo"):
        cached_file("some/typo", "config.json", "main", ignore_progress)


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_connection(hub):
    (hub.root / "cache").touch()
    with pytest.raises(UserError, match=r"cache: cannot keep some/model: .*HF_HOME"):
        fetched_weights()


def test_a_disk_with_too_little_room_is_called_full_before_anything_is_fetched(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_500_000))
    with pytest.raises(UserError, match=r"the disk is full \(2 MB needed, 1 MB free\)"):
        fetched_weights()
    assert hub.sent_bytes == 0


def test_a_disk_that_runs_full_is_called_that_and_the_download_goes_on_later(hub, monkeypatch):
    class SmallDiskFile(io.FileIO):
        def write(self, chunk):
            if self.tell() > SIZE / 2:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(chunk)

    def open_on_small_disk(path, mode="r", *arguments, **options):
        if mode == "ab":
            return SmallDiskFile(path, mode)
        return real_open(path, mode, *arguments, **options)

    real_open = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_small_disk)
        with pytest.raises(UserError, match="cannot keep some/model: the disk is full"):
            fetched_weights()
    hub.sent_bytes = 0
    assert fetched_weights() == WEIGHTS
    assert hub.sent_bytes <= SIZE / 2
