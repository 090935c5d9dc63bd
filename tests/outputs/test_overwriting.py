"""The one rule for what an output may replace."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from epviewer.outputs import manifest
from epviewer.outputs.guard import MANIFEST_NAME, REPLACED_FOLDER, NeedsForceError, OutputGuard
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from tests.support.label_files import BOX, write_labels, write_photo

WRITE_LOCK = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"


def write(path, text="ours", kind="notes", **options):
    guard = OutputGuard(kind, **options)
    with guard.writing(path) as temporary:
        temporary.write_text(text)
    return guard


def replaced_contents(folder):
    return sorted(path.read_text() for path in (folder / REPLACED_FOLDER).glob("*/*"))


def assert_never_replaced(path, reason, **options):
    with pytest.raises(UserError, match=reason) as refusal:
        write(path, force=True, **options)
    assert not isinstance(refusal.value, NeedsForceError)


def test_our_unchanged_output_is_replaced_even_after_its_folder_has_moved(tmp_path):
    write(tmp_path / "one/a.txt", "first")
    moved = (tmp_path / "one").rename(tmp_path / "two")
    assert write(moved / "a.txt", "second").notes == []
    assert (moved / "a.txt").read_text() == "second"
    assert {path.name for path in moved.iterdir()} == {"a.txt", MANIFEST_NAME}
    assert "one" not in (moved / MANIFEST_NAME).read_text()


@pytest.mark.parametrize("earlier", ["a stranger's", "another kind", "changed", "copied"])
def test_anything_else_needs_force_and_is_then_kept(tmp_path, earlier):
    path = tmp_path / "a.txt"
    if earlier == "a stranger's":
        path.write_text("mine")
    elif earlier == "another kind":
        write(path, "mine", kind="lists")
    elif earlier == "changed":
        write(path, "ours")
        mtime = path.stat().st_mtime_ns
        path.write_text("mine")
        os.utime(path, ns=(mtime, mtime))
    else:
        write(tmp_path / "b.txt", "mine")
        shutil.copy(tmp_path / "b.txt", path)
    with pytest.raises(NeedsForceError, match="--force"):
        write(path)
    assert path.read_text() == "mine"
    (note,) = write(path, force=True).notes
    assert REPLACED_FOLDER in note
    assert path.read_text() == "ours"
    assert replaced_contents(tmp_path) == ["mine"]


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    def work():
        with OutputGuard("notes").writing(tmp_path / "a.txt") as temporary:
            temporary.write_text("ours")
            (tmp_path / "a.txt").write_text("mine")

    with pytest.raises(NeedsForceError):
        work()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_input_is_never_replaced_by_any_of_its_names(tmp_path):
    source = tmp_path / "in/a.txt"
    write(source, "input")
    (tmp_path / "folder").symlink_to("in")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in/a.txt", "folder/a.txt", "soft", "hard", "in/absent/../a.txt"):
        assert_never_replaced(tmp_path / name, "inputs", protected=[source])
    assert source.read_text() == "input"


def test_a_project_is_never_replaced_whatever_its_name(tmp_path):
    with Project.open(tmp_path / "a.epv", create=True):
        pass
    shutil.copy(tmp_path / "a.epv", tmp_path / "copy.json")
    (tmp_path / "cut").write_bytes((tmp_path / "a.epv").read_bytes()[:5000])
    for name in ("a.epv", "new.EPV", "a.epv-journal", "copy.json", "copy.json-journal", "cut"):
        assert_never_replaced(tmp_path / name, "project")
    assert_never_replaced(tmp_path / ".a.epv.backups/damaged.backup", "project")


@pytest.mark.slow
def test_checking_a_project_keeps_this_process_s_lock_on_it(tmp_path):
    with Project.open(tmp_path / "a.epv", create=True):
        pass
    path = (tmp_path / "a.epv").rename(tmp_path / "a.json")
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert_never_replaced(path, "project")
        command = [sys.executable, "-c", WRITE_LOCK, path]
        other_process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "locked" in other_process.stderr


def test_a_photo_is_never_replaced_wherever_its_project_lies(epviewer, tmp_path):
    path = write_photo(tmp_path / "photos/a.png")
    (labels,) = write_labels("coco", path.parent, {"a.png": [("plate", *BOX)]})
    assert epviewer("import", tmp_path / "far/away.epv", labels)[0] == 0
    assert_never_replaced(path, "photo of .*away.epv")


def test_in_a_project_s_folder_only_our_own_image_is_replaced(tmp_path):
    with Project.open(tmp_path / "labels.epv", create=True):
        pass
    assert_never_replaced(write_photo(tmp_path / "deep/unlabelled.png"), "photo of")
    write(tmp_path / "deep/ours.png", "first")
    write(tmp_path / "deep/ours.png", "second")
    assert (tmp_path / "deep/ours.png").read_text() == "second"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a named pipe")
def test_what_is_no_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert_never_replaced(tmp_path / "pipe", "not a regular file")
    assert_never_replaced(tmp_path / "pipe/a.txt", "pipe is not a folder")
    assert_never_replaced(tmp_path, "a folder")


def test_only_unchanged_outputs_are_removed_as_stale(tmp_path):
    changed = tmp_path / "changed"
    stale = tmp_path / "stale"
    foreign = tmp_path / "foreign"
    paths = [changed, stale, foreign]
    write(changed)
    write(stale)
    changed.write_text("mine")
    foreign.write_text("ours")
    guard = OutputGuard("notes")
    assert guard.unchanged_outputs(tmp_path) == [stale]
    assert guard.remove_stale(*paths) == [changed, foreign]
    assert [path.exists() for path in paths] == [True, False, True]


def test_runs_share_a_folder_whose_manifest_is_damaged(tmp_path):
    (tmp_path / MANIFEST_NAME).write_bytes(
        b'\xff\n[]\n{"name": 1, "kind": 2, "sha256": 3}\n{"name": "cu'
    )
    paths = [tmp_path / f"{index:02}.txt" for index in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, paths))
    assert OutputGuard("notes").unchanged_outputs(tmp_path) == paths


def test_a_run_reads_each_line_of_the_manifest_once(tmp_path, monkeypatch):
    parsed = []
    loads = manifest.json.loads

    def counting_loads(line):
        parsed.append(line)
        return loads(line)

    monkeypatch.setattr(manifest.json, "loads", counting_loads)
    guard = OutputGuard("notes")
    for index in range(30):
        with guard.writing(tmp_path / f"{index}.txt") as temporary:
            temporary.write_text("ours")
    assert 0 < len(parsed) <= 30
