import json
import runpy
import shutil

import numpy as np
import pycocotools.coco
import pytest
import torch
from PIL import Image

from epviewer.geometry import polygons
from epviewer.geometry.camera import back_project
from epviewer.outputs.guard import MANIFEST_NAME
from epviewer.pursuit import photo_reader
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import Recipe


@pytest.fixture
def photos(tmp_path, rng):
    folder = tmp_path / "photos"
    (folder / "süd").mkdir(parents=True)
    for name in ("a.png", "süd/a.png"):
        blocks = rng.integers(256, size=(3, 4, 3), dtype=np.uint8)
        Image.fromarray(blocks.repeat(80, 0).repeat(80, 1)).save(folder / name)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results/found.json"


def read_json(path):
    return json.loads(path.read_bytes())


def file_names(path):
    return [image["file_name"] for image in read_json(path)["images"]]


@pytest.mark.download
def test_the_output_is_a_coco_file_with_the_documented_fields(epviewer, photos, out, qapp):
    options = "--recipe", "dissertation", "--method", "random", "--questions", 41
    code, _ = epviewer("detect", photos, "--out", out, *options, "--figures", photos / "figures")
    coco = pycocotools.coco.COCO(out)
    assert code == 0
    assert [category["name"] for category in coco.cats.values()] == [
        "plate",
        "bottle",
        "glass",
        "utensil",
    ]
    assert file_names(out) == ["a.png", "süd/a.png"]
    for image in coco.imgs.values():
        x, y, side = np.transpose(image["questions"])
        assert (len(side), image["steps"]) == (41, 21)
        assert set(side) <= {320, 160, 80, 40}
        assert y.min() < 0 <= x.min()
        assert 41 <= image["patches"] <= 41 + 80
        assert image["seconds"] >= image["network_seconds"] + image["inference_seconds"] > 0
        with Image.open(photos / "figures" / f"{image['file_name']}.png") as figure:
            assert len(figure.getcolors(10**7)) > 100
    assert min(coco.anns) == 1
    for annotation in coco.anns.values():
        x, y, width, height = annotation["bbox"]
        assert 0 <= x < x + width <= 320.01
        assert 0 <= y < y + height <= 240.01
        assert 0 < annotation["score"] <= 1
    assert sorted(path.name for path in out.parent.iterdir()) == [MANIFEST_NAME, "found.json"]

    options = "--method", "prior", "--boxes-only"
    epviewer("detect", photos, "--out", out, *options, "--figures", photos / "figures")
    assert file_names(out) == ["a.png", "süd/a.png"]  # its own figures are not taken for photos


@pytest.mark.download
def test_each_bad_input_gets_one_line_and_the_rest_are_done(epviewer, photos, out):
    (photos / "notes.jpg").write_text("not a photo")
    (photos / "cut.png").write_bytes((photos / "a.png").read_bytes()[:300])
    options = "--questions", 2, "--boxes-only"
    code, messages = epviewer("detect", photos, photos / "gone.jpg", "--out", out, *options)
    assert code == 1
    reasons = {"notes.jpg": "not an image", "cut.png": "cut short", "gone.jpg": "no such"}
    for name, why in reasons.items():
        (line,) = (message for message in messages if name in message)
        assert why in line
    assert file_names(out) == ["a.png", "süd/a.png"]


@pytest.mark.parametrize(("recipe", "asked"), [("dissertation", [60]), ("default", range(2, 9))])
@pytest.mark.download
def test_a_photo_with_no_table_gets_a_note_and_a_result(epviewer, tmp_path, out, recipe, asked):
    sky = np.linspace([70, 130, 230], [200, 220, 250], 240)[:, None].repeat(320, 1)
    Image.fromarray(sky.astype(np.uint8)).save(tmp_path / "sky.png")
    code, messages = epviewer("detect", tmp_path / "sky.png", "--out", out, "--recipe", recipe)
    assert code == 0
    assert "sky.png: no table was found" in messages[0]
    assert len(read_json(out)["images"][0]["questions"]) in asked
    assert all(annotation["score"] < 0.4 for annotation in read_json(out)["annotations"])


def test_cuda_with_no_gpu_is_one_line(epviewer, photos, out, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    code, (line,) = epviewer("detect", photos, "--out", out, "--device", "cuda")
    assert code == 1
    assert "no such GPU" in line


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "best"],
        ["--questions", -1],
        ["--method", "all", "--questions", 5],
        ["--seed", -1],
    ],
)
def test_wrong_usage_exits_with_2(epviewer, photos, out, options):
    assert epviewer("detect", photos, "--out", out, *options)[0] == 2


@pytest.mark.parametrize("name", ["model.json", "heads.safetensors", "fields.safetensors"])
@pytest.mark.download
def test_a_damaged_model_is_named(epviewer, photos, out, tmp_path, name):
    folder = shutil.copytree(resolve_model_folder(None, Recipe.DISSERTATION), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    code, (line,) = epviewer("detect", photos, "--out", out, "--model", folder)
    assert code == 1
    assert name in line


@pytest.mark.download
def test_a_model_brings_its_recipe_and_cannot_be_given_another(epviewer, photos, out):
    command = "detect", photos, "--out", out, "--method", "prior", "--model"
    assert epviewer(*command, resolve_model_folder(None, Recipe.DISSERTATION))[0] == 0
    assert read_json(out)["info"]["recipe"] == "dissertation"
    assert read_json(out)["info"]["rule"] == "entropy"
    code, (line,) = epviewer(*command, resolve_model_folder(None), "--recipe", "dissertation")
    assert code == 1
    assert "for the default recipe" in line


@pytest.mark.download
def test_nothing_is_lost_to_a_failed_run_or_a_mistaken_output(epviewer, photos, out):
    out.parent.mkdir()
    out.write_text("earlier")
    (photos / "notes.jpg").write_text("not a photo")
    assert epviewer("detect", photos / "notes.jpg", "--out", out, "--force", "--boxes-only")[0] == 1
    assert out.read_text() == "earlier"
    before = (photos / "a.png").read_bytes()
    assert epviewer("detect", photos, "--out", photos / "a.png")[0] == 1
    assert (photos / "a.png").read_bytes() == before


@pytest.mark.download
def test_photos_of_one_name_from_two_sources_are_kept_apart(epviewer, photos, out):
    sources = photos / "a.png", photos / "süd", photos / "a.png"
    epviewer("detect", *sources, "--out", out, "--method", "prior", "--boxes-only")
    assert file_names(out) == ["a.png", "süd/a.png"]


@pytest.mark.download
def test_an_interrupted_run_resumes_to_the_same_result(epviewer, photos, out, monkeypatch):
    command = "detect", photos, "--out", out, "--questions", 4, "--boxes-only"
    epviewer(*command)
    uninterrupted = out.read_bytes()
    decoded = []
    read_photo = photo_reader.read_photo

    def interrupted_once(path):
        decoded.append(path.parent.name)
        if len(decoded) == 2:
            raise KeyboardInterrupt
        return read_photo(path)

    monkeypatch.setattr(photo_reader, "read_photo", interrupted_once)
    assert epviewer(*command)[0] == 130
    assert out.read_bytes() == uninterrupted
    with out.with_name("found.json.partial").open("a") as journal:
        journal.write('["half a line')

    code, (line,) = epviewer(*command, "--resume", "--seed", 1)
    assert code == 1
    assert "other settings" in line
    assert epviewer(*command, "--resume")[0] == 0
    assert decoded == ["photos", "süd", "süd"]
    assert read_json(out)["annotations"] == json.loads(uninterrupted)["annotations"]


@pytest.mark.download
def test_a_laid_table_gets_outlines_a_top_and_a_plane(epviewer, shared, out):
    photo = shared / "photos/laid/23.jpg"
    assert epviewer("detect", photo, "--out", out, "--questions", 2)[0] == 0
    (image,) = read_json(out)["images"]
    confident = [one for one in read_json(out)["annotations"] if one["score"] > 0.8]
    assert len(confident) >= 6
    assert all(one["area"] < 0.9 * np.prod(one["bbox"][2:]) for one in confident)

    plates = [one for one in confident if one["ellipse"]]
    assert len(plates) >= 2
    for plate in plates:
        centre = np.array(plate["ellipse"]["centre"])
        assert polygons.contains_point(np.array(image["table"]), centre)
        on_table = back_project(np.array(image["homography"]), centre)
        assert plate["place_cm"] == pytest.approx(100 * on_table, abs=8)


@pytest.fixture
def real_photos(shared, out):
    """Eight labelled photos, and a function that scores what was written to `out` for them."""
    ground_truth = read_json(shared / "photos/val.json")
    ground_truth["images"] = ground_truth["images"][:8]
    image_ids = {image["id"] for image in ground_truth["images"]}
    ground_truth["annotations"] = [
        annotation
        for annotation in ground_truth["annotations"]
        if annotation["image_id"] in image_ids
    ]
    paths = [shared / "photos/val" / image["file_name"] for image in ground_truth["images"]]
    score = runpy.run_path(str(shared / "tools/score.py"))["score"]
    return paths, lambda: score(ground_truth, read_json(out))


@pytest.mark.download
def test_the_dissertations_model_beats_its_prior_on_real_photos(epviewer, real_photos, out):
    paths, score = real_photos
    command = ("detect", *paths, "--out", out, "--recipe", "dissertation")
    assert epviewer(*command, "--method", "prior")[0] == 0
    by_prior = score()["cell"]["mean"]
    assert epviewer(*command, "--questions", 30)[0] == 0
    assert score()["cell"]["mean"] > by_prior + 0.2


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_the_default_model_finds_tableware_in_real_photos(epviewer, real_photos, out):
    paths, score = real_photos
    assert epviewer("detect", *paths, "--out", out, "--questions", 4, "--boxes-only")[0] == 0
    assert score()["box"]["mean"] > 0.65
    confident = [
        annotation for annotation in read_json(out)["annotations"] if annotation["score"] > 0.8
    ]
    placed = [annotation for annotation in confident if annotation["on_table"]]
    assert len(placed) > 0.6 * len(confident)
    assert all(
        np.hypot(*annotation["place_cm"]) < 300 and 0 < annotation["spread_cm"] < 200
        for annotation in placed
    )
    assert all(
        annotation["sighted_in"] and max(annotation["sighted_in"] + annotation["missed_in"]) < 4
        for annotation in confident
    )
