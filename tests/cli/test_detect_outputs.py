"""What `epviewer detect` may replace. A stand-in takes the networks' place."""

import json
import shutil

import pytest

from epviewer.cli import detect
from epviewer.outputs.guard import REPLACED_FOLDER
from tests.support.label_files import BOX, write_labels, write_photo


@pytest.fixture
def photos(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        write_photo(tmp_path / "p" / name)
    return tmp_path / "p"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "found.json"


@pytest.fixture
def loads(inspector, monkeypatch):
    """One entry for each time that the models were loaded."""
    loads = []

    def load_detector(*_):
        loads.append(1)
        return inspector.source

    monkeypatch.setattr(detect, "load_detector", load_detector)
    return loads


@pytest.fixture
def run(epviewer, loads, photos, out):
    def run(*options, source=photos, out=out):
        return epviewer("detect", source, "--out", out, "--method", "prior", *options)

    return run


def file_names(path):
    return [image["file_name"] for image in json.loads(path.read_bytes())["images"]]


def import_label(epviewer, project, folder, name):
    (labels,) = write_labels("coco", folder, {name: [("plate", *BOX)]})
    assert epviewer("import", project, labels)[0] == 0
    return labels


def test_neither_a_project_nor_its_labels_become_detections(epviewer, run, loads, photos):
    labels = import_label(epviewer, photos, photos, "a.jpg")
    renamed = shutil.copy(photos / "labels.epv", photos / "renamed.json")
    for target, options in (
        (labels, []),
        (photos / "labels.epv", ["--force"]),
        (renamed, ["--force"]),
    ):
        before = target.read_bytes()
        code, (line,) = run(*options, out=target)
        assert (code, target.name in line, target.read_bytes()) == (1, True, before)
    assert loads == []


def test_figures_among_the_photos_are_drawn_again_and_not_taken_for_photos(run, photos, out):
    for _ in range(2):
        assert run("--figures", photos)[0] == 0
        assert file_names(out) == ["a.jpg", "b.jpg"]
    assert not list(photos.parent.rglob(REPLACED_FOLDER))


def test_a_photo_named_like_a_figure_is_an_input(run, photos, out):
    before = write_photo(photos / "a.jpg.png").read_bytes()
    code, (line,) = run("--figures", photos, "--force")
    assert (code, "a.jpg.png" in line) == (1, True)
    assert run("--figures", photos, "--figure-format", "json")[0] == 0
    assert "a.jpg.png" in file_names(out)
    assert (photos / "a.jpg.png").read_bytes() == before


def test_a_figure_that_was_labelled_is_a_photo(epviewer, run, photos):
    run("--figures", photos / "figures")
    figure = photos / "figures/a.jpg.png"
    before = figure.read_bytes()
    (figure.parent / "a.jpg.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert epviewer("import", photos, figure.parent, "--format", "yolo")[0] == 0
    code, (line,) = run("--figures", figure.parent, "--force", source=photos / "a.jpg")
    assert (code, "photo of" in line, figure.read_bytes()) == (1, True, before)


def test_a_file_named_like_a_figure_needs_force_and_is_kept(run, loads, photos):
    (photos / "b.jpg.json").write_text("mine")
    options = "--figures", photos, "--figure-format", "json"
    code, (line,) = run(*options)
    assert (code, "--force" in line, loads) == (1, True, [])
    code, lines = run(*options, "--force")
    (backup,) = (photos / REPLACED_FOLDER).glob("*/*")
    assert (code, backup.read_text(), str(backup.parent) in lines[-1]) == (0, "mine", True)


def test_two_outputs_cannot_share_a_name(run, tmp_path):
    options = "--figures", tmp_path, "--figure-format", "json", "--force"
    code, (line,) = run(*options, out=tmp_path / "a.jpg.json")
    assert (code, "--figures needs that name" in line) == (1, True)


@pytest.mark.parametrize("earlier", ["interrupted", "a stranger's"])
def test_a_partial_file_is_never_discarded(run, out, monkeypatch, earlier):
    def interrupt(*_):
        raise KeyboardInterrupt

    partial = out.with_name("found.json.partial")
    if earlier == "interrupted":
        with monkeypatch.context() as patch:
            patch.setattr(detect, "write_detections", interrupt)
            assert run()[0] == 130
    else:
        partial.write_text("mine")
    before = partial.read_bytes()
    code, (line,) = run()
    assert (code, "--resume" in line) == (1, True)
    assert run("--resume", "--seed", 1)[0] == 1
    assert partial.read_bytes() == before
    assert run("--force")[0] == 0
    assert [path.read_bytes() for path in out.parent.rglob("*.partial")] == [before]
    assert not partial.exists()
