"""Views as images, and runs as animations and JSON."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFileDialog, QMenu

import epviewer as ep
from epviewer.cli import detect
from epviewer.outputs.guard import REPLACED_FOLDER
from epviewer.ui.figures import image_files
from tests.support.gui_driver import pixels_of

pytestmark = pytest.mark.slow  # every test runs the compiled sampler


@pytest.fixture
def export(inspector, monkeypatch):
    def export(title, path, name_filter=""):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), name_filter))
        inspector.user.command(title)
        inspector.settle()
        return path

    return export


def texts_in(svg):
    return [node.text for node in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_every_view_is_exported_as_png_svg_and_pdf(inspector, export, tmp_path):
    inspector.label()
    inspector.pursue(2)
    for key, text in {
        "1": None,
        "2": "Why it was asked",
        "3": "false alarm",
        "4": None,
    }.items():
        inspector.keys(f"Ctrl+{key}")
        inspector.settle()
        page = inspector.window.current_page
        with Image.open(export("Export this view", tmp_path / f"{key}.png")) as image:
            assert np.abs(np.asarray(image.convert("RGB")) - pixels_of(page)).mean() < 1
        svg = export("Export this view", tmp_path / f"{key}.SVG")
        assert text is None or text in texts_in(svg)
        svg_image = image_files.render_to_image(page.size(), QSvgRenderer(str(svg)).render)
        svg_pixels = np.array(svg_image.constBits()).reshape(page.height(), -1, 4)[..., 2::-1]
        assert np.abs(svg_pixels - pixels_of(page)).mean() < 6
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
    assert (tmp_path / "mine.png").read_text() == "mine"
    assert (inspector.folder / "b.png").read_bytes() == photo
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


def test_an_export_has_no_hover_card(inspector, export, tmp_path):
    view = inspector.pursue(2)
    plain = export("Export this view", tmp_path / "plain.png").read_bytes()
    before = pixels_of(view)
    view.photo_view.hovered.emit(QPointF(view.photo_view.rect().center()))
    assert (pixels_of(view) != before).any()
    assert export("Export this view", tmp_path / "hovered.png").read_bytes() == plain


def test_a_picture_s_context_menu_exports_it_alone(inspector, monkeypatch, tmp_path):
    inspector.pursue(2)
    path = tmp_path / "plots.png"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    plots = inspector.window.pursue_view.plots
    menu = QMenu(plots)
    plots.fill_context_menu(menu)
    menu.actions()[-1].trigger()
    with Image.open(path) as image:
        assert image.size == plots.size().toTuple()


def test_a_run_is_exported_as_an_animation_and_as_json(inspector, export, tmp_path):
    inspector.pursue(4)
    inspector.keys("Home")
    for name in ("run.gif", "run.webp"):
        with Image.open(export("Export the run as an animation", tmp_path / name)) as animation:
            assert animation.n_frames == 3
            red, _, blue = animation.convert("RGB").getpixel((animation.width * 6 // 10, 200))
            assert red - blue > 80  # the photo's left half, in the second pane

    run_file = export("Export the run as a run file", tmp_path / "run.epvrun")
    assert len(ep.load_run(run_file).steps) == 3

    run = json.loads(export("Export the run as JSON", tmp_path / "run.json").read_bytes())
    assert (run["info"]["model"], run["info"]["file_name"]) == ("stand-in", "<b>a.png")
    for step, exported in zip(inspector.playback.steps, run["steps"], strict=True):
        cells = [question["annocell"] for question in exported["questions"]]
        scores = [detection["score"] for detection in exported["detections"]]
        totals = [sum(detection["odds"].values()) for detection in exported["detections"]]
        assert 1 / (1 + np.exp(-np.array(totals))) == pytest.approx(scores, abs=1e-3)
        assert cells == step.answers.cells.tolist()
        assert scores == pytest.approx(step.detections.scores, abs=1e-5)
    first = run["steps"][1]["questions"][0]
    assert run["annocells"][first["annocell"]] == [0, -80, 640]
    assert first["answered_by"] == "networks"
    assert len(first["sightings"]) == 7
    assert len(first["runners_up"]) == 3
    assert np.argmax(first["annoints_after"]) == 15 != np.argmax(first["annoints_before"])


def test_detect_writes_each_kind_of_figure_and_the_same_detections(
    inspector, epviewer, monkeypatch
):
    monkeypatch.setattr(detect, "load_detector", lambda *_: inspector.source)
    folder = inspector.folder
    all_formats = ("png", "svg", "pdf", "gif", "webp", "json", "epvrun")
    (folder / "b.png").unlink()
    options = "detect", folder, "--questions", 2, "--out", folder.parent / "found.json"
    results = []
    for formats in (all_formats, all_formats[:1], ()):
        figure_options = ["--figures", folder / "f"] if formats else []
        for figure_format in formats:
            figure_options += ["--figure-format", figure_format]
        assert epviewer(*options, *figure_options)[0] == 0
        results.append(json.loads((folder.parent / "found.json").read_bytes()))
    assert {path.name for path in (folder / "f").glob("[!.]*")} == {
        f"<b>a.png.{suffix}" for suffix in all_formats
    }
    assert "<b>a.png: Entropy Pursuit, 2 questions" in texts_in(folder / "f/<b>a.png.svg")
    assert ep.load_run(folder / "f/<b>a.png.epvrun").finish().asked.size == 2
    assert len(results[1]["images"]) == 1  # its own figures are not taken for photos
    of_the_photo = [entry for entry in results[2]["annotations"] if entry["image_id"] == 1]
    assert results[0]["annotations"] == of_the_photo
    assert epviewer(*options, "--figure-format", "svg")[0] == 2
