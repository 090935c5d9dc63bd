"""Views as pictures, and runs as animations and JSON."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFileDialog

from epviewer.cli import detect
from epviewer.outputs.guard import REPLACED_FOLDER
from epviewer.ui.figures import image_files
from tests.support.gui_driver import pixels_of


@pytest.fixture
def export(inspector, monkeypatch):
    def export(command, path, kind=""):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), kind))
        inspector.user.command(command)
        inspector.settle()
        return path

    return export


def texts_in(svg):
    return [node.text for node in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_every_view_is_exported_as_png_svg_and_pdf(inspector, export, tmp_path):
    inspector.label()
    inspector.pursue(2)
    for key, word in {
        "1": None,
        "2": "Why it was asked",
        "3": "false alarm",
        "4": None,
    }.items():
        inspector.keys(f"Ctrl+{key}")
        inspector.settle()
        page = inspector.window.current_page
        with Image.open(export("Export this view", tmp_path / f"{key}.png")) as picture:
            assert np.abs(np.asarray(picture.convert("RGB")) - pixels_of(page)).mean() < 1
        svg = export("Export this view", tmp_path / f"{key}.SVG")
        assert word is None or word in texts_in(svg)
        drawn = image_files.render_to_image(page.size(), QSvgRenderer(str(svg)).render)
        drawn = np.array(drawn.constBits()).reshape(page.height(), -1, 4)[..., 2::-1]
        assert np.abs(drawn - pixels_of(page)).mean() < 6
        export("Export this view", tmp_path / key, "PDF (*.pdf)")
        pdf = (tmp_path / f"{key}.pdf").read_bytes()
        box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", pdf).groups()
        assert np.array(box, float) * 96 / 72 == pytest.approx(page.size().toTuple(), abs=1)
        assert b"/FontName" in pdf


def test_an_export_replaces_no_photo_and_no_file_that_was_not_named(inspector, export, tmp_path):
    inspector.pursue(2)
    (tmp_path / "mine.png").write_text("mine")
    export("Export this view", tmp_path / "mine")
    assert "there is a file of that name already" in inspector.user.banner
    photo = (inspector.folder / "b.png").read_bytes()
    export("Export this view", inspector.folder / "b.png")
    assert "one of the project's photos" in inspector.user.banner
    assert ((tmp_path / "mine.png").read_text(), (inspector.folder / "b.png").read_bytes()) == (
        "mine",
        photo,
    )
    export("Export the run as JSON", tmp_path / "mine.png/run.json")
    assert "cannot write" in inspector.user.banner


def test_agreeing_to_replace_keeps_the_old_file_and_never_costs_a_project(
    inspector, export, tmp_path
):
    inspector.label()
    inspector.pursue(2)
    (tmp_path / "mine.json").write_text("mine")
    assert json.loads(export("Export the run as JSON", tmp_path / "mine.json").read_bytes())
    assert [path.read_text() for path in (tmp_path / REPLACED_FOLDER).glob("*/*")] == ["mine"]
    (tmp_path / "link.json").hardlink_to(inspector.folder / "labels.epv")
    export("Export the run as JSON", tmp_path / "link.json")
    assert "project's name or file" in inspector.user.banner
    (tmp_path / "link.png").symlink_to(inspector.folder / "b.png")
    export("Export this view", tmp_path / "link.png")
    assert "one of the project's photos" in inspector.user.banner


def test_a_run_is_exported_as_an_animation_and_as_json(inspector, export, tmp_path):
    inspector.pursue(4)
    inspector.keys("Home")
    for name in ("run.gif", "run.webp"):
        with Image.open(export("Export the run as an animation", tmp_path / name)) as animation:
            assert animation.n_frames == 3
            red, _, blue = animation.convert("RGB").getpixel((animation.width * 6 // 10, 200))
            assert red - blue > 80  # the photo's left half, in the second pane

    run = json.loads(export("Export the run as JSON", tmp_path / "run.json").read_bytes())
    assert (run["info"]["model"], run["info"]["file_name"]) == ("stand-in", "<b>a.png")
    for ours, theirs in zip(inspector.playback.steps, run["steps"], strict=True):
        assert [q["annocell"] for q in theirs["questions"]] == ours.answers.cells.tolist()
        assert [d["score"] for d in theirs["detections"]] == pytest.approx(
            ours.detections.scores, abs=1e-5
        )
    first = run["steps"][1]["questions"][0]
    assert run["annocells"][first["annocell"]] == [0, -80, 640]
    assert (first["answered_by"], len(first["sightings"]), len(first["runners_up"])) == (
        "networks",
        7,
        3,
    )
    assert np.argmax(first["annoints_after"]) == 15 != np.argmax(first["annoints_before"])


def test_detect_writes_each_kind_of_figure_and_the_same_detections(
    inspector, epviewer, monkeypatch
):
    monkeypatch.setattr(detect, "load_detector", lambda *_: inspector.source)
    folder = inspector.folder
    kinds = ("png", "svg", "pdf", "gif", "webp", "json")
    (folder / "b.png").unlink()
    options = "detect", folder, "--questions", 2, "--out", folder.parent / "found.json"
    results = []
    for figures in (kinds, kinds[:1], ()):
        formats = [part for kind in figures for part in ("--figure-format", kind)]
        assert epviewer(*options, *(["--figures", folder / "f"] * bool(figures)), *formats)[0] == 0
        results.append(json.loads((folder.parent / "found.json").read_bytes()))
    assert {path.name for path in (folder / "f").glob("[!.]*")} == {
        f"<b>a.png.{kind}" for kind in kinds
    }
    assert "<b>a.png: Entropy Pursuit, 2 questions" in texts_in(folder / "f/<b>a.png.svg")
    assert len(results[1]["images"]) == 1  # its own figures are not taken for photos
    own = [found for found in results[2]["annotations"] if found["image_id"] == 1]
    assert results[0]["annotations"] == own
    assert epviewer(*options, "--figure-format", "svg")[0] == 2
