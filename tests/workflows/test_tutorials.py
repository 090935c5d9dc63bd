"""The tutorials' commands, taken from the pages' own text and run in their order."""

import csv
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.gui_driver import wait_until
from tests.support.paths import ROOT

DEMO = ROOT / "data"
SMALL = (640, 480)  # which takes fewer questions


def code_blocks(page, language):
    text = (ROOT / "docs/tutorials" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def copy_small(name, target):
    Path(target).parent.mkdir(exist_ok=True)
    with Image.open(DEMO / "images" / name) as picture:
        picture.resize(SMALL).save(target, quality=95)


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


@pytest.fixture
def follow(epviewer, new_user, tmp_path, monkeypatch):
    """Runs a page's commands in an empty folder, and gives the windows that they opened.

    A window has no networks. In one that opens a folder, the reader presses Shift+W.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / name)
    monkeypatch.setattr("gc.freeze", lambda: None)
    users = []

    def run_window(paths, *_):
        assert all(path.exists() for path in paths)
        user = new_user(*paths)
        users.append(user)
        if not paths:
            user.window.open_demo()
        elif paths[0].is_dir():
            user.keys("Shift+W")
        return 0

    def follow(page):
        monkeypatch.setattr("epviewer.ui.app.run_window", run_window)
        for line in "".join(code_blocks(page, "sh")).splitlines():
            program, *arguments = shlex.split(line)
            assert program == "epviewer"
            prints = "napkin" if arguments[:1] == ["evaluate"] else ""
            code, messages = epviewer(*arguments, prints=prints)
            assert code == 0, (line, messages)
        return users

    return follow


@pytest.mark.download
def test_label_a_folder_and_export_it(follow):
    copy_small("rendered-2.jpg", "my-photos/table.jpg")
    follow("labelling.md")
    coco = read_json("labels.json")
    names = {category["id"]: category["name"] for category in coco["categories"]}
    labels = [names[annotation["category_id"]] for annotation in coco["annotations"]]
    assert {"plate", "bottle", "glass", "utensil", "table"} == set(labels)
    (rows,) = Path("dataset/labels").rglob("table.txt")
    assert len(rows.read_text().splitlines()) == len(labels)
    with Path("sizes.csv").open(encoding="utf-8") as file:
        plates = [
            float(row["length_cm"]) for row in csv.DictReader(file) if row["label"] == "plate"
        ]
    assert 15 < max(plates) < 40


@pytest.mark.download
def test_follow_a_pursuit(follow):
    shutil.copytree(DEMO, "data")
    copy_small("rendered-2.jpg", "dinner.jpg")
    demo, _, run_file = follow("pursuit.md")
    for user in (demo, run_file):
        wait_until(lambda user=user: user.session.playback.steps)
    assert demo.editor.photo_name == "images/banquet-1.jpg"
    demo.keys("Ctrl+3")
    wait_until(lambda: not demo.session.comparison.jobs.pending)
    assert demo.banner == ""  # so neither view has asked for a network
    assert Path("questions.png").exists()
    assert len(read_json("found.json")["images"][0]["questions"]) == 4
    assert run_file.session.playback.steps[-1].question_count == 4


@pytest.mark.download
def test_put_in_your_own_detector(follow, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (code,) = code_blocks("own-detector.md", "python")
    Path("napkins.py").write_text(code, "utf-8")
    copy_small("banquet-3.jpg", "my-napkins/banquet-3.jpg")
    labelling, _ = follow("own-detector.md")
    sys.modules.pop("napkins", None)
    found = [one for one in read_json("napkins.json")["annotations"] if one["score"] > 0.5]
    assert 4 <= len(found) <= 12  # there are ten napkins, and a red candle
    assert Path("figures/banquet-3.jpg.png").exists()
    assert {shape.label for shape in labelling.shapes} == {"napkin"}
    with Path("results/summary.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["category"] == "napkin"]
    assert len({row["run"] for row in rows}) >= 2
    assert max(float(row["ap"]) for row in rows) > 0.5
