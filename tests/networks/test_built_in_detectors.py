"""Our DETR and OWL-ViT: against transformers on random weights, and as they are shipped."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageDraw

from epviewer.geometry import annocells, boxes, regions
from epviewer.networks.detectors import detr, owl
from epviewer.networks.detectors.catalogue import load_network
from epviewer.networks.detectors.ensemble import DetectorEnsemble
from epviewer.networks.detectors.interface import corner_boxes
from epviewer.networks.detectors.patches import IS_MIRRORED
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.devices import CPU, TORCH_CPU
from epviewer.photos.decoder import Photo
from epviewer.records.network_choice import DEFAULT_NETWORKS, OWL, NetworkChoice
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support import random_networks
from tests.support.gpu_workloads import SMALL_OWL, demo_pictures
from tests.support.paths import ROOT
from tests.support.random_networks import LABELS, save_detector
from tests.support.watched_process import run_watched

pytestmark = pytest.mark.slow

WORDS = ["red ball", "plate", "cup"]
BALL = np.array([3100, 900, 3400, 1200])
SURE_SCORE = 0.2  # for OWL-ViT, whose scores are low


@pytest.fixture(scope="module")
def picture():
    return demo_pictures(1)[0]


def load(name, device=TORCH_CPU, words=WORDS):
    return load_network(NetworkChoice(str(name)), words, device, ignore_progress)


@torch.no_grad()
def test_a_fine_tuned_detr_gives_what_transformers_does(tmp_path, picture):
    model = save_detector(tmp_path, "detr", random_networks.TRANSFORMER)
    patch = resize_pixels(picture, 160, 96)
    detector = load(tmp_path)
    assert isinstance(detector, detr.Detr)
    (found,) = detector.detect([patch])
    theirs = model(**transformers.DetrImageProcessor(do_resize=False)(patch, return_tensors="pt"))
    assert found.names == detector.known_names == LABELS
    assert found.boxes == pytest.approx(corner_boxes(theirs.pred_boxes[0].numpy()), abs=1e-5)
    assert found.scores == pytest.approx(theirs.logits[0].softmax(1)[:, :-1].numpy(), abs=1e-5)


@pytest.mark.usefixtures("no_child")
@torch.no_grad()
def test_a_fine_tuned_owl_gives_what_transformers_does(tmp_path, picture):
    folder = tmp_path / "tuned"
    model = save_detector(folder, "owlvit", SMALL_OWL)
    patch = resize_pixels(picture, owl.FULL_SIDE, owl.FULL_SIDE)
    detector = load(folder)
    assert isinstance(detector, owl.Owl)
    (found,) = detector.detect([patch])
    processor = transformers.OwlViTProcessor(
        transformers.OwlViTImageProcessor(), random_networks.letter_tokenizer("owlvit")
    )
    phrases = [f"a {word}" for word in WORDS]
    theirs = model(**processor(images=patch, text=[phrases], return_tensors="pt"))
    assert found.boxes == pytest.approx(corner_boxes(theirs.pred_boxes[0].numpy()), abs=1e-3)
    assert found.scores == pytest.approx(theirs.logits[0].sigmoid().numpy(), abs=5e-3)


def test_a_fine_tuning_without_weights_is_one_line_that_names_it(tmp_path):
    transformers.DetrConfig(id2label={0: "plate"}).save_pretrained(tmp_path)
    with pytest.raises(UserError, match=f"^network {tmp_path}: it has no model.safetensors"):
        load(tmp_path)


@pytest.fixture(scope="module")
def exact_outputs():
    """By network, so that torch runs each once."""
    return {}


@pytest.mark.download
@pytest.mark.usefixtures("precision")
@pytest.mark.parametrize("name", DEFAULT_NETWORKS)
def test_the_export_finds_what_torch_does(name, picture, exact_outputs):
    exported = load(name, CPU)
    patch = resize_pixels(picture, *exported.input_size(640, 480, is_whole_photo=False))
    if name not in exact_outputs:
        (exact_outputs[name],) = load(name).detect([patch])
    exact = exact_outputs[name]
    (found,) = exported.detect([patch])
    best = np.argsort(-exact.scores.max(axis=1))[:4]
    assert exact.scores[best].max(axis=1).min() > SURE_SCORE
    for row in best:
        is_same_box = boxes.iou(found.boxes, exact.boxes[row]) > 0.8
        column = exact.scores[row].argmax()
        score = found.scores[is_same_box, column].max(initial=0)
        assert score == pytest.approx(exact.scores[row, column], abs=0.15)


@pytest.mark.download
def test_owl_s_boxes_land_on_the_object_at_every_level_mirrored_or_not(tmp_path):
    image = Image.new("RGB", (4800, 3200), (40, 110, 50))
    ImageDraw.Draw(image).ellipse(BALL.tolist(), "red")
    photo = Photo(tmp_path, np.asarray(image))
    ensemble = DetectorEnsemble([NetworkChoice(OWL)], [WORDS[:1]], WORDS[1:], CPU, ignore_progress)
    detect = ensemble.make_patch_detector(photo)
    ball = photo.frame.to_unit(BALL)
    contains_ball = regions.useful_cells(photo.frame) & annocells.containment(ball[None])[:, 0]
    for level in (1, 2, 3):
        for mirrored in (False, True):
            cells = contains_ball & (level == annocells.LEVELS) & (mirrored == IS_MIRRORED)
            (found,) = detect([cells.argmax()])
            assert boxes.iou(found.boxes[found.scores[:, 0].argmax()], ball) > 0.8


@pytest.mark.download
def test_a_cached_run_opens_no_connection_and_imports_no_torch(tmp_path):
    import epviewer

    photo = ROOT / "data/images/rendered-1.jpg"
    list(epviewer.load_detector(device="cpu").pursue(photo, questions=1))
    script = f"""
        import sys, epviewer
        *_, last = epviewer.load_detector(device="cpu").pursue({str(photo)!r}, questions=1)
        print(len(last.detections) > 0, *{{"torch", "transformers"}} & set(sys.modules))
    """
    assert run_watched(script, tmp_path) == (["True"], [])
