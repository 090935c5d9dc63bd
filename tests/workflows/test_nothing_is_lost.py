"""Real processes, killed, starved of disk, and at odds with one another."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from epviewer.store.project import Project
from tests.support.gui_driver import photo_folder, stored_records, wait_until
from tests.support.paths import ROOT
from tests.support.window_process import progress

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and limits are POSIX's")


def started(*arguments, home):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"XDG_CONFIG_HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if "import" in arguments else subprocess.DEVNULL,
        text=True,
    )


@pytest.mark.slow
def test_a_killed_window_keeps_every_finished_edit_and_the_unfinished_polygon(
    folder, tmp_path, rng, epviewer
):
    kept = 0
    unfinished = 0
    for _ in range(8):
        with started(
            "-m", "tests.support.window_process", "draw", folder, home=tmp_path
        ) as process:
            assert int(process.stdout.readline()) == kept  # it goes on where it was
            finished = process.stdout.readline()
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
            finished = int([finished, *process.stdout.read().split()][-1])
        with Project.open(folder / "labels.epv") as project:
            kept = progress(project.photo_labels("a2.png"))
        assert finished <= kept <= finished + 1
        assert epviewer("check", folder)[0] == 0
        unfinished += kept % 5 > 0
    assert unfinished
    assert {len(shape.parts[0]) for shape in stored_records(folder)} == {4}


@pytest.mark.slow
def test_a_killed_import_is_there_whole_or_not_at_all(user, folder, tmp_path, rng, epviewer):
    user.box(10, 10, 90, 90)
    user.window.close()
    image = {"id": 1, "file_name": "a10.png", "width": 640, "height": 480}
    boxes = rng.uniform(1, 200, (12_000, 4)).tolist()
    annotations = [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes]
    coco = {"images": [image], "annotations": annotations, "categories": [{"id": 1, "name": "cup"}]}
    (folder / "cups.json").write_text(json.dumps(coco))
    journal = folder / "labels.epv-journal"
    torn = 0
    for delay in (0, *rng.uniform(0, 0.05, 2)):
        with started(
            "-m", "epviewer", "import", folder, folder / "cups.json", home=tmp_path
        ) as process:
            while not journal.exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(delay)
            process.kill()
        torn += journal.exists()
        assert epviewer("check", folder)[0] == 0
        assert len(stored_records(folder)) in (1, 12_001)
        journal.unlink(missing_ok=True)  # what is left of it had not been written to yet
    assert torn
    assert epviewer("import", folder, folder / "cups.json")[0] == 0
    assert len(stored_records(folder)) == 12_001


@pytest.mark.slow
@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize(
    ("fault", "why"), [("full", "full|too large"), ("read-only", "read-only|denied")]
)
def test_an_edit_that_cannot_be_written_is_shown_and_kept_for_a_retry(new_user, fault, why, is_new):
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        folder = photo_folder(Path(home, "photos"))
        if not is_new:
            user = new_user(folder)
            user.box(10, 10, 90, 90)
            user.window.close()
        count = 1 if is_new else 2
        with started("-m", "tests.support.window_process", fault, folder, home=home) as process:
            shown = process.stdout.readline()
            assert shown.startswith(f"{count} {folder}/labels.epv: cannot save")
            assert any(words in shown for words in why.split("|"))
            assert (folder / "labels.epv").exists() != is_new
            assert process.communicate("\n")[0].strip() == str(count)
        assert len(stored_records(folder)) == count


@pytest.mark.slow
def test_a_second_process_s_shapes_appear_and_none_is_dropped(user, folder, tmp_path):
    with started("-m", "tests.support.window_process", "draw", folder, home=tmp_path) as process:
        wait_until(lambda: len(user.shapes) > 1)  # while the other is in the middle of polygons
        for step in range(10):
            user.box(400, 10 + step, 500, 90)
        process.kill()
        finished = int(process.stdout.read().split()[-1])
    user.editor.resolve_unsaved_edit(True)
    kinds = [shape.kind for shape in stored_records(folder)]
    assert kinds.count("box") == 10
    assert len(kinds) >= finished // 5


@pytest.fixture
def pair(new_user, folder):
    """Two windows that have the same box selected, and have not seen each other's next edit."""
    first = new_user(folder)
    first.box(100, 100, 200, 200)
    users = first, new_user(folder)
    for user in users:
        user.window.poll_timer.stop()
        user.keys("V")
        user.click((150, 150))
    return users


def test_two_windows_edits_of_one_shape_are_both_kept_where_they_can_be(pair, folder):
    pair[0].keys("Shift+Right")
    pair[1].keys("3")
    (shape,) = stored_records(folder)
    assert (shape.label, shape.box[0].round(), pair[1].banner) == ("glass", 110, "")


@pytest.mark.parametrize(
    ("theirs", "button", "left"),
    [
        ("Shift+Right", "retry_button", [90]),
        ("Shift+Right", "discard_button", [110]),
        ("Del", "retry_button", [90]),
        ("Del", "discard_button", []),
    ],
)
def test_a_conflict_is_shown_and_the_user_chooses(pair, folder, theirs, button, left):
    pair[0].keys(theirs)
    before = stored_records(folder)
    pair[1].keys("Shift+Left")
    pair[1].box(300, 300, 400, 400)
    assert "Another window or program has changed this plate" in pair[1].banner
    assert stored_records(folder) == before
    getattr(pair[1].window.banner, button).click()
    assert [shape.box[0].round() for shape in stored_records(folder)] == [*left, 300]
    assert (pair[1].banner, list(pair[1].shapes)) == ("", stored_records(folder))


def test_undo_does_not_overwrite_another_window_s_edit(pair, folder):
    pair[1].keys("Shift+Right")
    pair[0].keys("Ctrl+Z")
    assert "Another window" in pair[0].banner
    assert len(stored_records(folder)) == 1


def test_closing_with_unsaved_edits_asks_and_can_save_elsewhere(
    user, folder, tmp_path, monkeypatch
):
    user.box(10, 10, 90, 90)
    (folder / "labels.epv").unlink()
    user.box(20, 20, 90, 90)
    assert "moved or deleted" in user.banner
    buttons = QMessageBox.StandardButton
    copy = tmp_path / "else/where.epv"
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: buttons.Cancel)
    assert not user.window.close()
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: buttons.Save)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(copy), ""))
    assert user.window.close()
    assert [shape.photo for shape in stored_records(copy)] == ["../photos/a2.png"] * 2


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        ("newer", "a newer epviewer"),
        ("foreign", "not an epviewer project"),
        ("text", "not an epviewer project"),
        ("empty", "not an epviewer project"),
        ("cut", "damaged"),
    ],
)
def test_what_is_no_project_of_ours_is_refused_untouched(new_user, epviewer, folder, kind, why):
    path = folder / "labels.epv"
    labels = folder / "none.json"
    labels.write_text('{"images": [], "annotations": [], "categories": []}')
    if kind in ("newer", "cut"):
        epviewer("import", path, labels)
    if kind in ("newer", "foreign"):
        with closing(sqlite3.connect(path)) as connection, connection:
            newer = "UPDATE alembic_version SET version_num = '99'"
            connection.execute(newer if kind == "newer" else "CREATE TABLE photos (x)")
    else:
        path.write_bytes(path.read_bytes()[:9000] if kind == "cut" else b"notes" * (kind == "text"))
    before = {file: file.read_bytes() for file in folder.glob("*.*")}

    for command in (["check"], ["import", labels], ["export", folder / "out.json"]):
        code, (line,) = epviewer(command[0], path, *command[1:])
        assert (code, why in line) == (1, True)
    assert why in new_user(folder).banner
    assert {file: file.read_bytes() for file in folder.glob("*.*")} == before
