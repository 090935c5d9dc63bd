"""Figures for a paper: their size, their vectors and their content, from all three ways in."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFileDialog

import epviewer as ep
from epviewer.records.paper import RUN_FIGURE_TITLES
from epviewer.ui import style
from epviewer.ui.figures import image_files
from epviewer.ui.paper import budget_curves, map_bands
from epviewer.ui.shell.figure_dialog import BudgetFigureDialog, RunFigureDialog
from epviewer.workspace.pursue.snapshot import OverlayLayer
from tests.support.gui_driver import wait_until
from tests.support.made_up_run import PHOTO_COLOUR, write_made_up_run
from tests.support.paths import ROOT

SVG = "{http://www.w3.org/2000/svg}"
POINTS_PER_MILLIMETRE = 72 / 25.4


@pytest.fixture
def run_file(tmp_path, qapp):
    return write_made_up_run(tmp_path / "dinner.epvrun")


@pytest.fixture
def run(run_file):
    return ep.load_run(run_file)


@pytest.fixture
def saved(tmp_path):
    def save(figure, suffix=".svg"):
        figure.save(tmp_path / f"figure{suffix}")
        return tmp_path / f"figure{suffix}"

    return save


def texts_in(svg):
    return [node.text for node in ElementTree.parse(svg).iter(f"{SVG}text")]


def pixels_in(png):
    with Image.open(png) as image:
        return np.asarray(image.convert("RGB")).astype(int)


@pytest.mark.parametrize(("width", "font_size"), [(85, 7), (174.5, 9)])
def test_every_format_has_the_width_and_the_text_size_asked_for(run, saved, width, font_size):
    figure = run.figure(width=width, font_size=font_size, dpi=100)
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", saved(figure, ".pdf").read_bytes())
    millimetres = np.array(box.groups(), float) / POINTS_PER_MILLIMETRE
    assert millimetres[0] == pytest.approx(width, abs=0.18)
    assert millimetres[1] == pytest.approx(figure.height, abs=0.6)

    root = ElementTree.parse(saved(figure)).getroot()
    assert root.get("width") == f"{width}mm"
    points_per_unit = width * POINTS_PER_MILLIMETRE / float(root.get("viewBox").split()[2])
    (size,) = {float(text.get("font-size")) for text in root.iter(f"{SVG}text")}
    assert size * points_per_unit == pytest.approx(font_size, abs=0.01)

    with Image.open(saved(figure, ".png")) as image:
        assert image.info["dpi"] == pytest.approx((100, 100), abs=0.01)
        assert image.width == round(width / 25.4 * 100)
        assert image.getpixel((image.width - 1, image.height - 1)) == (255, 255, 255)


@pytest.mark.parametrize("kind", ["step", "questions", "maps", "scenes", "categories"])
def test_the_only_image_is_the_whole_photo_once(run, saved, kind):
    figure = run.figure(kind, layers=["map", "grid", "table", "annocells", "detections"])
    pdf = saved(figure, ".pdf").read_bytes()
    assert re.findall(rb"/Subtype /Image\s*/Width (\d+)\s*/Height (\d+)", pdf) == [(b"640", b"480")]
    assert b"/FontFile" in pdf
    svg = saved(figure)
    (element,) = ElementTree.parse(svg).iter(f"{SVG}image")
    _, encoded = element.get("{http://www.w3.org/1999/xlink}href").split(",")
    assert Image.open(io.BytesIO(base64.b64decode(encoded))).size == (640, 480)
    assert "non-scaling-stroke" not in svg.read_text()


@pytest.mark.parametrize("kind", RUN_FIGURE_TITLES)
def test_an_svg_looks_as_the_png_does(run, saved, kind):
    figure = run.figure(kind, dpi=100)
    png = pixels_in(saved(figure, ".png"))
    height, width, _ = png.shape
    drawn = image_files.render_to_image(
        QSize(width, height), QSvgRenderer(str(saved(figure))).render
    )
    svg_pixels = np.array(drawn.constBits()).reshape(height, width, 4)[..., 2::-1]
    assert np.abs(svg_pixels - png).mean() < 4


def test_a_figure_has_the_step_the_layers_and_the_threshold_that_are_chosen(run, saved):
    def captions(figure):
        return [text for text in texts_in(saved(figure)) if re.search(r"0\.\d0", text)]

    assert captions(run.figure()) == ["plate 0.90", "utensil 0.80"]  # the glass's has no room
    assert captions(run.figure(steps=1)) == captions(run.steps[1].figure()) == ["plate 0.90"]
    assert captions(run.figure(threshold=0.85)) == ["plate 0.90"]
    assert captions(run.figure(layers="table")) == captions(run.figure(width=85)) == []
    assert "0.90" in captions(run.figure(width=85, scores=True))
    assert not any("new" in text for text in captions(run.figure()))
    assert "table top" in texts_in(saved(run.figure(layers="table")))
    bare = run.figure(layers=[], legend=False, dpi=72)
    assert texts_in(saved(bare)) == []
    assert (pixels_in(saved(bare, ".png"))[2:-2, 2:-2] == PHOTO_COLOUR).all()
    assert run.steps[1]._repr_png_().startswith(b"\x89PNG")


def test_a_narrow_figures_legend_is_wrapped_and_not_cut(run, saved):
    root = ElementTree.parse(saved(run.figure("categories", map="glass", width=35))).getroot()
    texts = list(root.iter(f"{SVG}text"))
    assert "glass: 0 1 In brackets: the rank in its category." in " ".join(
        text.text.strip() for text in texts
    )
    assert max(len(text.text) for text in texts) < 25  # which is all that 35 mm hold


def test_the_sheets_name_what_their_panels_show(run, saved):
    def titles(kind, pattern):
        return [text for text in texts_in(saved(run.figure(kind))) if re.match(pattern, text)]

    assert titles("questions", "Step") == ["Step 1: Q1, Q2", "Step 2: Q3"]
    assert titles("answers", "Q") == ["Q1: level 0", "Q2: level 1", "Q3: level 2"]
    assert titles("answers", r"0\.")[:4] == ["0.70", "0.00", "0.00", "0.00"]
    assert titles("categories", r"plate|bottle|\[\d") == [
        "plate: 1 detection",
        "[1]",
        "bottle: 0 detections",
        "[1]",
        "[1]",
    ]


def test_the_maps_share_one_scale_that_can_be_read_off(run, saved):
    figure = run.figure("maps", columns=3, dpi=100)
    assert texts_in(saved(figure))[-2:] == ["entropy in bits: 0", "4"]
    pixels = pixels_in(saved(figure, ".png"))
    height, width, _ = pixels.shape
    for panel, bands in enumerate([{9}, {4, 5}, {2}]):  # 4, 2 and 1 bits
        painted = pixels[height // 2, round((panel + 0.1) * width / 3)]
        key = np.array([colour.getRgb()[:3] for colour in map_bands.legend_colours(False)])
        errors = np.abs(key - painted).max(axis=1)
        assert errors.argmin() in bands
        assert errors.min() < 6


def test_a_crop_keeps_the_layers_in_place_and_leaves_the_rest_out_of_the_file(run, saved):
    figure = run.figure(layers="detections", crop=(220, 250, 380, 350), legend=False, dpi=50)
    assert b"/Width 160\n/Height 100" in saved(figure, ".pdf").read_bytes()
    pixels = pixels_in(saved(figure, ".png"))[2:-2, 2:-2]
    is_tinted = (pixels != PHOTO_COLOUR).any(axis=2)
    columns = np.flatnonzero(is_tinted[len(pixels) // 2]) / pixels.shape[1]
    assert 220 + 160 * columns[[0, -1]] == pytest.approx([234, 366], abs=3)  # the plate's rim


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 3}, "no step 3: its steps are 0 to 2"),
        ({"layers": ["boxes"]}, "no layer boxes; choose map,"),
        ({"layers": "labels"}, "no labels to draw"),
        ({"map": "vase"}, "no map of vase; choose .*entropy.* or utensil"),
        ({"crop": (700, 0, 800, 100)}, "next to nothing of the photo of 640 x 480"),
        ({"level": 4}, "levels are 0 to 3"),
        ({"width": 3.4}, "width is from 30 to 1200 mm"),
        ({"width": float("nan")}, "width is from"),
        ({"kind": "maps", "width": 40, "columns": 3}, "too narrow"),
        ({"kind": "questions", "steps": 0}, "step 0 asks nothing"),
        ({"kind": "pie"}, "no figure of pie"),
        ({"kind": "precision-recall"}, "of an evaluation"),
    ],
)
def test_a_figure_that_cannot_be_made_says_why(run, options, message):
    with pytest.raises(ValueError, match=message):
        run.figure(**options)


def test_the_window_the_command_and_python_write_the_same_file(
    run, run_file, saved, epviewer, new_user, tmp_path, monkeypatch
):
    from_python = saved(run.figure(steps=1, layers=["annocells"], map="glass", width=90))
    options = "--step", 1, "--layer", "annocells", "--map", "glass", "--width", 90
    assert epviewer("figure", run_file, "--out", tmp_path / "command.svg", *options)[0] == 0

    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "data")
    destination = (str(tmp_path / "window"), "SVG (*.svg)")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: destination)
    user = new_user(run_file)
    session = user.session
    wait_until(lambda: session.playback.steps)
    session.playback.seek(1)
    layers = frozenset({OverlayLayer.HEATMAP, OverlayLayer.CELLS})
    session.inspector.set_display_options(layers=layers, quantity=2)
    session.inspector.pointer = np.array([0.5, 0.5])
    user.command("Export a figure for a paper")
    dialog = user.window.findChild(RunFigureDialog)
    dialog.steps_field.setText("7")
    dialog.accept()
    assert "no step 7" in dialog.preview.text()
    assert not dialog.export_button.isEnabled()
    dialog.steps_field.setText("1")
    dialog.width_box.setValue(90)
    dialog.accept()
    wait_until(lambda: not session.figure_jobs.pending)

    for name in ("command.svg", "window.svg"):
        assert (tmp_path / name).read_text() == from_python.read_text()


def test_the_windows_theme_changes_no_figure(run, saved):
    contents = set()
    for theme in ("light", "dark"):
        style.apply_theme(theme)
        contents.add(saved(run.figure("answers")).read_text())
    assert len(contents) == 1


@pytest.mark.slow
def test_the_command_draws_a_projects_saved_run_with_its_labels(epviewer, tmp_path, qapp):
    demo = shutil.copytree(ROOT / "data", tmp_path / "demo")
    command = "figure", demo, "--out", tmp_path / "a.svg", "--layer", "labels"
    code, (line,) = epviewer(*command)
    assert (code, "choose a --photo" in line) == (1, True)
    name = ep.open_project(demo).photos[0].name
    assert epviewer(*command, "--photo", name)[0] == 0
    assert any("labels" in text for text in texts_in(tmp_path / "a.svg"))
    assert "it has only" in epviewer(*command, "--photo", name, "--run", 99)[1][0]


def test_the_command_replaces_only_its_own_figure(epviewer, run_file, tmp_path):
    out = tmp_path / "mine.pdf"
    out.write_text("mine")
    assert epviewer("figure", run_file, "--out", out)[0] == 1
    assert out.read_text() == "mine"
    assert epviewer("figure", run_file, "--out", out, "--force")[0] == 0
    assert epviewer("figure", run_file, "--out", out)[0] == 0
    assert epviewer("figure", run_file, "--out", tmp_path / "a.jpg")[0] == 2


def test_precision_and_recall_are_drawn_from_an_evaluations_folder(epviewer, tmp_path, qapp):
    hits = [(0.25, 1.0), (0.5, 0.5), (0.75, 0.6)]
    rows = [
        {"run": run, "measure": "box", "category": "glass", "questions": budget}
        | {"recall": recall, "precision": precision}
        for run in ("ep", "ep-4", "mine-4")
        for budget in (2, 4)
        for recall, precision in hits[: budget - 1]
    ]
    corners = [[0, 1], [0.25, 1], [0.25, 0.6], [0.5, 0.6], [0.5, 0.6], [0.75, 0.6]]
    assert budget_curves.precision_envelope(rows[1:4]).tolist() == corners

    (tmp_path / "results.json").write_text(json.dumps({"budgets": rows}))
    command = "figure", tmp_path, "--out", tmp_path / "curves.svg"
    assert epviewer(*command)[0] == 0
    texts = texts_in(tmp_path / "curves.svg")
    assert [text for text in texts if "glass" in text] == ["ep-4: glass", "mine-4: glass"]
    assert texts[-2:] == ["2", "4"]
    assert "choose ep, ep-4 or mine-4" in epviewer(*command, "--run", "best")[1][0]
    (tmp_path / "results.json").write_text(json.dumps({"summary": []}))
    assert "no curves by budget" in epviewer(*command)[1][0]


@pytest.mark.slow
def test_the_evaluate_view_exports_its_curves(inspector, tmp_path, monkeypatch):
    inspector.label()
    inspector.bar.questions.setValue(2)
    inspector.keys("Ctrl+4")
    inspector.keys("R")
    evaluation = inspector.session.evaluation
    wait_until(lambda: evaluation.tables and not evaluation.jobs.pending)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.svg"), ""))
    inspector.user.command("Export precision-recall for a paper")
    dialog = inspector.window.findChild(BudgetFigureDialog)
    for run, box in dialog.run_boxes.items():
        box.setChecked(run == "ep")
    dialog.accept()
    inspector.settle()
    assert [text for text in texts_in(tmp_path / "a.svg") if "plate" in text] == ["ep: plate"]


@pytest.mark.slow
def test_text_is_kept_with_no_display_no_fonts_and_no_network_code(run_file, tmp_path):
    script = """if True:
        import sys, epviewer
        epviewer.load_run(sys.argv[1]).figure(layers=[], title="Dinner", dpi=72).save(sys.argv[2])
        from epviewer.ui.paper.fonts import page_font
        print(page_font().family(), {"torch", "numba", "openvino"} & {*sys.modules})
    """
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["FONTCONFIG_FILE"] = str(tmp_path / "fonts.conf")
    command = [sys.executable, "-c", script, run_file, tmp_path / "a.png"]
    printed = subprocess.check_output(command, env=environment, text=True)
    if sys.platform == "linux":
        assert printed.strip() == "Aileron set()"
    assert (pixels_in(tmp_path / "a.png")[:9, :40] < 128).all(axis=2).sum() > 15
