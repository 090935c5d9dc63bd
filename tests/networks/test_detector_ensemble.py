from functools import partial

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageDraw
from torchvision.transforms.functional import normalize, to_tensor

from epviewer.geometry import annocells, boxes, regions
from epviewer.networks import detr, ensemble, owl, pixels
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.runtime.devices import BatchRunner, choose_device
from epviewer.networks.layers import corner_boxes
from epviewer.networks.runtime.pretrained import fetch_checkpoint
from epviewer.photos.decoder import Photo
from epviewer.records.raw_detections import RawDetections
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress

CPU = torch.device("cpu")
HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()
VOCABULARY = [["red ball"], ["table"]], []
BALL = np.array([3100, 900, 3400, 1200])


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    image = Image.new("RGB", (4800, 3200), (40, 110, 50))
    ImageDraw.Draw(image).ellipse(BALL.tolist(), "red")
    return Photo(tmp_path_factory.getbasetemp(), np.asarray(image))


@pytest.fixture
def image(rng):
    return Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((768, 768))


def as_bytes(image):
    return pixels.to_image_tensor(np.asarray(image), CPU)


def as_batch(image, mean, std):
    return normalize(to_tensor(image), mean, std)[None]


@pytest.fixture(params=["fused", "plain"])
def fused_or_plain(request, monkeypatch):
    """The plain layers are what a GPU and an ARM processor run."""
    if request.param == "plain":
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)


@pytest.mark.download
@torch.no_grad()
def test_our_detr_gives_what_the_library_s_does(image, monkeypatch, fused_or_plain):
    monkeypatch.setattr(detr, "fast_precision", lambda _: torch.float32)
    image = image.resize((400, 300))
    (our_boxes,), (scores,) = detr.Detr([["plate"], ["Wine_Glass", "cup"]], CPU, ignore_progress)(
        as_bytes(image)
    )
    network = transformers.DetrForObjectDetection.from_pretrained(
        fetch_checkpoint(detr.REPOSITORY, ignore_progress)
    )
    theirs = network.eval()(as_batch(image, detr.MEAN, detr.SPREAD))
    probabilities = theirs.logits[0].softmax(1)
    assert torch.allclose(our_boxes, corner_boxes(theirs.pred_boxes[0]), atol=1e-3)
    assert torch.allclose(scores[:, 1], probabilities[:, 46] + probabilities[:, 47], rtol=0.01)
    assert torch.allclose(scores.sum(1), 1 - probabilities[:, -1], atol=1e-3)
    assert scores[:, 0].max() < 1e-4


@pytest.mark.download
@torch.no_grad()
def test_our_owl_gives_what_the_library_s_does(image, monkeypatch, fused_or_plain):
    monkeypatch.setattr(owl, "fast_precision", lambda _: torch.float32)
    (our_boxes,), (scores,) = owl.Owl([["plate"]], ["cup", "mug"], CPU, ignore_progress)(
        as_bytes(image)
    )
    folder = fetch_checkpoint(owl.REPOSITORY, ignore_progress, *owl.TOKENIZER)
    tokens = transformers.CLIPTokenizer.from_pretrained(folder)(
        ["a plate", "a cup", "a mug"], return_tensors="pt"
    )
    network = transformers.OwlViTForObjectDetection.from_pretrained(folder).eval()
    theirs = network(pixel_values=as_batch(image, owl.MEAN, owl.SPREAD), **tokens)
    assert torch.allclose(our_boxes, corner_boxes(theirs.pred_boxes[0]), atol=1e-3)
    assert torch.allclose(scores[:, 1], theirs.logits[0, :, 1:].amax(1).sigmoid(), rtol=0.01)


def best_box(detections):
    return detections.boxes[detections.scores[:, 0].argmax()]


@pytest.fixture(scope="module")
def ensembles():
    """By precision, so that each is loaded once."""
    return {}


@pytest.fixture
def on_cpu(ensembles, precision):
    if precision not in ensembles:
        ensembles[precision] = ensemble.DetectorEnsemble(*VOCABULARY, CPU, ignore_progress)
    return ensembles[precision]


@pytest.mark.download
def test_boxes_land_on_the_object_at_every_level_mirrored_or_not(photo, on_cpu):
    detect = on_cpu.make_patch_detector(photo)
    ball = photo.frame.to_unit(BALL)
    contains_ball = regions.useful_cells(photo.frame) & annocells.containment(ball[None])[:, 0]
    for level in (1, 2, 3):
        for mirrored in (False, True):
            cells = contains_ball & (level == annocells.LEVELS) & (mirrored == ensemble.IS_MIRRORED)
            assert boxes.iou(best_box(*detect([cells.argmax()])), ball) > 0.8


def cells_with_the_ball(photo):
    contains_ball = annocells.containment(photo.frame.to_unit(BALL)[None])[:, 0]
    return np.flatnonzero(contains_ball & (annocells.LEVELS >= 2))[[0, 1, -1]].tolist()


def assert_alike(ours, theirs):
    for detections, expected in zip(ours, theirs, strict=True):
        assert boxes.iou(best_box(detections), best_box(expected)) > 0.95
        assert detections.scores[:, 0].max() == pytest.approx(expected.scores[:, 0].max(), abs=0.05)


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
@pytest.mark.download
def test_a_gpu_detects_as_the_cpu_does(photo, on_cpu):
    on_gpu = ensemble.DetectorEnsemble(*VOCABULARY, choose_device(), ignore_progress)
    cells = cells_with_the_ball(photo)
    assert_alike(on_gpu.make_patch_detector(photo)(cells), on_cpu.make_patch_detector(photo)(cells))


@pytest.mark.download
def test_a_gpu_s_way_of_batching_gives_the_same_detections_when_memory_runs_out(
    photo, on_cpu, monkeypatch
):
    cells = cells_with_the_ball(photo) * 2
    network = on_cpu._owl
    sizes = []
    singly = on_cpu.make_patch_detector(photo)(cells[:3])

    def small_memory(images):
        sizes.append(len(images))
        if len(images) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return network(images)

    monkeypatch.setattr(pixels, "can_resize_bytes", lambda _: False)
    monkeypatch.setattr(on_cpu, "run_batches", BatchRunner(16))
    monkeypatch.setattr(on_cpu, "_owl", small_memory)
    assert_alike(on_cpu.make_patch_detector(photo)(cells), singly * 2)
    assert sizes == [6, 3, 3]


@pytest.mark.parametrize("module", [detr, owl])
@pytest.mark.download
def test_the_networks_keep_to_their_device_and_bear_float16(module, photo, monkeypatch):
    """A tensor that was left on the CPU fails on torch's `meta` device, as it would on a GPU."""
    network = detr.Detr if module is detr else partial(owl.Owl, rivals=[])
    image = as_bytes(Image.fromarray(photo.pixels).crop((2900, 700, 3600, 1400)))

    def outputs(device, precision):
        monkeypatch.setattr(module, "fast_precision", lambda _: precision)
        small = pixels.resize_images(image.to(device), 96, 96)
        return torch.cat(
            network(VOCABULARY[0], device=torch.device(device), report=ignore_progress)(small), -1
        )

    half = outputs("cpu", torch.float16)
    exact = outputs("cpu", torch.float32)
    assert outputs("meta", torch.float16).shape == exact.shape
    assert (half - exact).abs().mean() < 0.005


def test_a_gpu_with_no_room_for_one_patch_says_so():
    def work(_):
        raise RuntimeError("MPS backend out of memory")

    with pytest.raises(UserError, match="choose cpu"):
        BatchRunner(4)(work, range(9))


@pytest.mark.parametrize("in_bytes", [True, False])
def test_resizing_is_pillow_s(image, monkeypatch, in_bytes):
    monkeypatch.setattr(pixels, "can_resize_bytes", lambda _: in_bytes)
    for size in ((100, 60), (900, 1000)):
        ours = pixels.resize_images(as_bytes(image), *size[::-1])[0].permute(1, 2, 0).numpy()
        theirs = np.asarray(image.resize(size, Image.Resampling.BICUBIC), int)
        assert np.abs(ours - theirs).max() <= 2


def test_cached_detections_are_made_once_and_again_if_their_file_is_damaged(tmp_path):
    computed_cells = []

    def detect(cells):
        computed_cells.extend(cells)
        return [
            RawDetections(np.zeros(1, int), np.full((1, 4), cell / 10), np.ones((1, 3)), 0.5)
            for cell in cells
        ]

    for cells in ([3], [4, 3]):
        assert disk_cached_detector(tmp_path, lambda: detect)(cells)[-1].boxes.tolist() == [
            [0.3] * 4
        ]
    (tmp_path / "3.npz").write_bytes((tmp_path / "3.npz").read_bytes()[:100])
    assert disk_cached_detector(tmp_path, lambda: detect)([3])[0].seconds == 0.5
    assert computed_cells == [3, 4, 3]
