"""The cache of exports and the child processes that fill it, with work that takes no time."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import filelock
import pytest

from epviewer.networks.runtime import build_cache
from epviewer.networks.runtime.build_cache import cached_build
from epviewer.networks.runtime.child_process import run_in_child
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("own_cache")

TASKS = "tests.support.child_tasks"
CONTENT = bytes(range(256)) * 10
PATIENCE_SECONDS = 30
# Another epviewer, which begins the same build as the test's, and never ends it.
RIVAL = f"""
import sys
from pathlib import Path
from epviewer.networks.runtime import build_cache
from epviewer.networks.runtime.child_process import run_in_child

def build(folder):
    arguments = dict(folder=str(folder), sign_of_life=sys.argv[2])
    run_in_child("{TASKS}:hang", arguments, "", lambda *_: None)

build_cache._cache_root = lambda: Path(sys.argv[1])
build_cache.cached_build("net", "key", build, print)
"""
# Another epviewer, whose build ends when it reads a line.
PATIENT_RIVAL = """
import sys
from pathlib import Path
from epviewer.networks.runtime import build_cache

def build(folder):
    print("begun", flush=True)
    (folder / "weights").write_text(input())

build_cache._cache_root = lambda: Path(sys.argv[1])
build_cache.cached_build("net", "key", build, print)
"""


class Cancelled(Exception):
    pass


class Builder:
    count = 0

    def __call__(self, folder):
        self.count += 1
        (folder / "weights").write_bytes(CONTENT)

    def get(self, key="key", on_progress=ignore_progress):
        return cached_build("net", key, self, on_progress) / "weights"


@pytest.fixture
def builder():
    return Builder()


def folders_in(cache):
    return [path for path in cache.iterdir() if path.is_dir()]


def test_a_build_is_made_once_for_each_key(builder):
    file = builder.get()
    (file.parent / ".DS_Store").touch()
    assert builder.get() == file
    assert builder.count == 1
    assert builder.get("other key") != file
    assert builder.count == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(CONTENT[:-1]),
        lambda file: file.write_bytes(CONTENT[:999] + b"\0" + CONTENT[1000:]),
        lambda file: file.unlink(),
        lambda file: file.with_name(build_cache.CHECKSUMS_FILE).write_bytes(b"\xff{"),
    ],
    ids=["cut short", "one byte", "deleted", "checksums"],
)
def test_a_damaged_build_is_made_again(builder, damage):
    damage(builder.get())
    assert builder.get().read_bytes() == CONTENT
    assert builder.count == 2


def test_a_superseded_build_is_removed_once_it_has_long_been_unused(builder):
    unused = builder.get("unused")
    used = builder.get("used")
    long_ago = time.time() - 2 * build_cache.MAX_UNUSED_SECONDS
    for file in (unused, used):
        os.utime(file.parent, (long_ago, long_ago))
    builder.get("used")
    builder.get("new")
    assert used.exists()
    assert not unused.exists()


def test_a_read_only_cache_is_read_and_what_it_lacks_is_built_elsewhere(
    builder, own_cache, monkeypatch
):
    kept = builder.get()
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    assert builder.get() == kept
    key = str(own_cache)  # which no other test has
    assert not builder.get(key).is_relative_to(own_cache)
    assert builder.get(key).read_bytes() == CONTENT
    assert builder.count == 2


def test_a_cache_that_cannot_be_made_is_done_without(builder, own_cache):
    own_cache.touch()
    assert builder.get(str(own_cache)).read_bytes() == CONTENT


@pytest.mark.parametrize("error", [RuntimeError("basic_ios::clear: iostream error"), None])
def test_a_full_disk_is_called_that_whatever_a_library_makes_of_it(own_cache, monkeypatch, error):
    def build(folder):
        (folder / "half").touch()
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**9, free=0))
        if error:
            raise error

    with pytest.raises(UserError, match=r"cannot write: the disk is full$"):
        cached_build("net", "key", build, ignore_progress)
    assert folders_in(own_cache) == []


def test_a_full_disk_is_one_line_and_leaves_nothing(own_cache):
    def build(folder):
        (folder / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(UserError, match=r"cannot write: the disk is full$"):
        cached_build("net", "key", build, ignore_progress)
    assert folders_in(own_cache) == []


@pytest.mark.slow
def test_of_two_processes_one_builds_and_the_other_waits(builder, own_cache):
    command = [sys.executable, "-c", PATIENT_RIVAL, own_cache]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as rival:
        assert rival.stdout.readline() == "begun\n"

        def let_the_rival_finish(task, *_):
            assert task.startswith("Waiting for another epviewer")
            if not rival.stdin.closed:
                rival.stdin.write("the rival's\n")
                rival.stdin.close()

        assert builder.get(on_progress=let_the_rival_finish).read_text() == "the rival's"
    assert builder.count == 0
    assert rival.returncode == 0


@pytest.mark.slow
def test_cancelling_ends_the_child_and_leaves_no_folder(own_cache, tmp_path):
    sign_of_life = tmp_path / "alive"

    def cancel_once_begun(task, *_):
        assert task == "Preparing"
        if any(own_cache.glob("*/half")):
            raise Cancelled

    def build(folder):
        arguments = {"folder": str(folder), "sign_of_life": str(sign_of_life)}
        run_in_child(f"{TASKS}:hang", arguments, "Preparing", cancel_once_begun)

    with pytest.raises(Cancelled):
        cached_build("net", "key", build, ignore_progress)
    with filelock.FileLock(sign_of_life, timeout=0):
        assert folders_in(own_cache) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there the child finishes its work")
def test_a_killed_process_takes_its_child_along_and_the_next_one_tidies_up(
    builder, own_cache, tmp_path
):
    sign_of_life = tmp_path / "alive"
    built = builder.get("another network's key")
    command = [sys.executable, "-c", RIVAL, own_cache, sign_of_life]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}) as rival:
        while rival.poll() is None and not any(own_cache.glob("*/half")):
            time.sleep(0.01)
        rival.kill()
    assert len(folders_in(own_cache)) == 2
    with filelock.FileLock(sign_of_life, timeout=PATIENCE_SECONDS):
        builder.get("another network's key")
    assert folders_in(own_cache) == [built.parent]


@pytest.mark.slow
def test_a_child_gets_its_arguments_and_no_module_of_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "filelock.py").write_text("raise ImportError")
    monkeypatch.chdir(tmp_path)
    text = "crème brûlée\n" * 10_000
    run_in_child(f"{TASKS}:write", {"file": "out", "text": text}, "Writing", ignore_progress)
    assert (tmp_path / "out").read_text("utf-8") == text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("user", "café: damaged"),
        ("bug", "Preparing failed: RuntimeError: no such layer"),
        pytest.param(
            "killed",
            "Preparing was ended by signal 9, perhaps for want of memory",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals"),
        ),
    ],
)
def test_a_child_s_failure_is_one_line(how, message):
    with pytest.raises(UserError) as caught:
        run_in_child(f"{TASKS}:fail", {"how": how}, "Preparing", ignore_progress)
    assert str(caught.value) == message
