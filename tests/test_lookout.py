import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageDraw

from epviewer.geometry import annocells, boxes, regions
from epviewer.networks import detr, lookout, owl
from epviewer.networks.caches import cached_looker
from epviewer.networks.devices import choose_device
from epviewer.networks.pretrained import as_batch, checkpoint, corner_boxes
from epviewer.scene.looks import Look
from epviewer.scene.photo import Photo
from epviewer.scene.progress import silent

CPU = torch.device("cpu")
HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()
BALL = np.array([3100, 900, 3400, 1200])


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    image = Image.new("RGB", (4800, 3200), (40, 110, 50))
    ImageDraw.Draw(image).ellipse(BALL.tolist(), "red")
    return Photo(tmp_path_factory.getbasetemp(), np.asarray(image))


@pytest.fixture
def picture(rng):
    return Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((768, 768))


@torch.no_grad()
def test_our_detr_gives_what_the_library_s_does(picture, monkeypatch):
    monkeypatch.setattr(detr, "fast_precision", lambda _: torch.float32)
    picture = picture.resize((400, 300))
    found, scores = detr.Detr([["plate"], ["Wine_Glass", "cup"]], CPU, silent)(picture)
    network = transformers.DetrForObjectDetection.from_pretrained(
        checkpoint(detr.REPOSITORY, silent)
    )
    theirs = network.eval()(as_batch(picture, detr.MEAN, detr.SPREAD, CPU))
    chances = theirs.logits[0].softmax(1)
    assert torch.allclose(found, corner_boxes(theirs.pred_boxes[0]), atol=1e-3)
    assert torch.allclose(scores[:, 1], chances[:, 46] + chances[:, 47], rtol=0.01)
    assert torch.allclose(scores.sum(1), 1 - chances[:, -1], atol=1e-3)
    assert scores[:, 0].max() < 1e-4


@torch.no_grad()
def test_our_owl_gives_what_the_library_s_does(picture, monkeypatch):
    monkeypatch.setattr(owl, "fast_precision", lambda _: torch.float32)
    found, scores = owl.Owl([["plate"]], ["cup", "mug"], CPU, silent)(picture)
    folder = checkpoint(owl.REPOSITORY, silent, *owl.TOKENIZER)
    words = transformers.CLIPTokenizer.from_pretrained(folder)(
        ["a plate", "a cup", "a mug"], return_tensors="pt"
    )
    network = transformers.OwlViTForObjectDetection.from_pretrained(folder).eval()
    theirs = network(pixel_values=as_batch(picture, owl.MEAN, owl.SPREAD, CPU), **words)
    assert torch.allclose(found, corner_boxes(theirs.pred_boxes[0]), atol=1e-3)
    assert torch.allclose(scores[:, 1], theirs.logits[0, :, 1:].amax(1).sigmoid(), rtol=0.01)


def best_box(look):
    return look.boxes[look.scores[:, 0].argmax()]


def test_boxes_land_on_the_object_at_every_level_mirrored_or_not(photo):
    look = lookout.Lookout([["red ball"], ["table"]], [], CPU, silent).looker(photo)
    true = photo.frame.to_unit(BALL)
    holding = regions.worth_asking(photo.frame) & annocells.holding(true[None])[:, 0]
    for level in (1, 2, 3):
        for mirrored in (False, True):
            cells = holding & (level == annocells.LEVELS) & (mirrored == lookout.MIRRORED)
            assert boxes.iou(best_box(look(cells.argmax())), true) > 0.8


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
def test_a_gpu_looks_as_the_cpu_does(photo):
    ours, theirs = (
        lookout.Lookout([["red ball"], ["table"]], [], device, silent).looker(photo)(0)
        for device in (CPU, choose_device())
    )
    assert boxes.iou(best_box(ours), best_box(theirs)) > 0.95


def test_a_cached_look_is_made_once_and_again_if_its_file_is_damaged(tmp_path):
    made = []

    def look(cell):
        made.append(cell)
        return Look(np.zeros(1, int), np.full((1, 4), cell / 10), np.ones((1, 3)), 0.5)

    for _ in range(2):
        assert cached_looker(tmp_path, lambda: look)(3).boxes.tolist() == [[0.3] * 4]
    (tmp_path / "3.npz").write_bytes((tmp_path / "3.npz").read_bytes()[:100])
    assert cached_looker(tmp_path, lambda: look)(3).seconds == 0.5
    assert made == [3, 3]
