import http.server
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import shapely
import torch
import torchvision.transforms.functional
from PIL import Image, ImageDraw

from epviewer.geometry import annocells
from epviewer.geometry.ellipses import Ellipse
from epviewer.networks import devices
from epviewer.networks.patch_heads.answerers import PatchNetworks
from epviewer.networks.patch_heads.fitting import HeadTargets, fit_heads
from epviewer.networks.patch_heads.heads import PatchHeads
from epviewer.networks.patch_heads.patches import AnnocellCutter, PatchCutter
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.networks.patch_heads.trunks import Trunk, ten_crops
from epviewer.networks.segmenter import Segmenter
from epviewer.photos.decoder import Photo
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Recipe
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.progress import ignore_progress

HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()


@pytest.fixture
def photo(rng):
    blocks = rng.integers(256, size=(6, 8, 3), dtype=np.uint8)
    return Photo(Path("blocks.png"), blocks.repeat(80, 0).repeat(80, 1))


@pytest.mark.parametrize("size", [16, 140])
def test_a_patch_shows_its_annocell_and_black_padding(photo, size):
    tiles = annocells.BOXES[annocells.tiling(3)]
    middles = PatchCutter(photo, size).cut(tiles)[:, size // 2, size // 2].reshape(8, 8, 3)
    assert np.array_equal(middles, np.pad(photo.pixels[::80, ::80], ((1, 1), (0, 0), (0, 0))))


def test_the_patches_that_are_asked_about_are_those_that_were_trained_on(photo):
    cells = [0, 7, 100, 500, 1000]
    asked = AnnocellCutter(photo, 140, torch.device("cpu")).cut(cells).numpy().astype(int)
    assert np.abs(asked - PatchCutter(photo, 140).cut(annocells.BOXES[cells])).max() <= 2


def test_ten_crops_are_torchvision_s():
    image = torch.arange(256 * 256).reshape(1, 1, 256, 256)
    ours = sorted(crop.flatten().tolist() for crop in ten_crops(image, 224))
    theirs = torchvision.transforms.functional.ten_crop(image, 224)
    assert ours == sorted(crop.flatten().tolist() for crop in theirs)


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_vgg16_averages_its_answers_over_ten_crops(photo, tmp_path):
    import timm

    torch.manual_seed(0)
    heads = PatchHeads(4096, 4).eval()
    safetensors.torch.save_file(heads.state_dict(), tmp_path / "heads")
    networks = PatchNetworks(Trunk("vgg16", torch.device("cpu")), tmp_path / "heads", 4)
    answers = networks.make_answerer(photo).ask(np.array([13]))

    vgg = timm.create_model("vgg16.tv_in1k", pretrained=True, num_classes=0).eval()
    transforms = torchvision.transforms.functional
    patch = transforms.to_tensor(PatchCutter(photo, 256).cut(annocells.BOXES[[13]])[0])
    patch = transforms.normalize(patch, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    with torch.no_grad():
        features = vgg(torch.stack(transforms.ten_crop(patch, 224)))
        by_crop = heads(features[:, None].expand(-1, 2, -1)).scale.softmax(1).numpy()
    assert answers.scales[0] == pytest.approx(by_crop.mean(axis=0), abs=0.002)
    assert np.abs(by_crop - by_crop.mean(axis=0)).max() > 0.01


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_a_batch_gives_the_answers_that_single_questions_do(photo):
    detector = load_detector(None, Recipe.DISSERTATION, "cpu")
    cells = np.arange(40, 1000, 48)
    answerer = detector.networks.make_answerer(photo)
    batched = answerer.ask(cells)
    singly = [detector.networks.make_answerer(photo).ask(cells[[i]]).scales[0] for i in (0, 7, 19)]
    assert batched.scales[[0, 7, 19]] == pytest.approx(np.array(singly), abs=0.03)
    assert batched.categories.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(answerer.ask(cells[::-1]).scales, batched.scales[::-1])
    assert answerer.patch_count == 20


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_the_segmenter_outlines_a_plate():
    plate = Ellipse(220, 300, 130, 70)
    image = Image.new("RGB", (800, 500), (120, 80, 40))
    ImageDraw.Draw(image).polygon(plate.rim_points(200).ravel().tolist(), "white")

    segmenter = Segmenter("cpu", ignore_progress)
    embedding = segmenter.embed(np.asarray(image), np.array([0, 0, *image.size]))
    (outline,) = segmenter.segment(embedding, SegmenterPrompt(positive_points=((220, 300),)))

    expected = shapely.Polygon(plate.rim_points(200))
    outlined = shapely.Polygon(outline)
    assert outlined.intersection(expected).area > 0.95 * outlined.union(expected).area


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_the_heads_learn_to_tell_two_kinds_of_patch_apart(tmp_path, rng):
    trunk = Trunk("dinov2-112", torch.device("cpu"))
    store = TokenStore(tmp_path / "tokens", trunk)
    is_white = np.arange(8) % 2 == 0
    patches = np.zeros((8, 112, 112, 3), np.uint8)
    patches[is_white] = 255
    store.append(patches)
    unknown_map = np.full((8, 1, store.shape[0] - 1), np.nan)
    targets = HeadTargets(
        counts=is_white[:, None].astype(float),
        known=np.ones((8, 1), bool),
        scale=np.zeros((8, 4)),
        table=np.full(8, np.nan),
        whole_map=unknown_map,
        seen_map=unknown_map,
        scale_map=np.zeros((8, 4, store.shape[0] - 1)),
    )

    fitted = tmp_path / "heads"
    fit_heads(
        store, targets, 20, tmp_path / "checkpoint", fitted, trunk.device, rng, ignore_progress
    )

    heads = PatchHeads(store.shape[1], 1)
    heads.load_state_dict(safetensors.torch.load_file(fitted))
    probabilities = heads(store.read(np.arange(8)).float()).present[:, 0].sigmoid()
    assert probabilities.tolist() == pytest.approx(is_white.astype(float), abs=0.2)


def test_the_precision_follows_the_processor(precision):
    assert devices.fast_precision(torch.device("cpu")) is getattr(torch, precision)


@pytest.mark.slow
def test_bfloat16_is_not_used_where_onednn_is_kept_from_it():
    script = "from epviewer.networks.runtime.devices import has_bfloat16; print(has_bfloat16())"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=limited, text=True)
    assert printed.strip() == "False"


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_a_gpu_is_used_when_there_is_one(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.choose_device().type == chosen


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
@pytest.mark.download
def test_a_gpu_answers_as_the_cpu_does(detector, photo):
    on_gpu = load_detector(None, Recipe.DISSERTATION).networks.predict_all_cells(photo)
    assert np.abs(on_gpu - detector.networks.predict_all_cells(photo)).mean() < 0.01


def download_from(port, tmp_path):
    """Fetch weights from a hub on this machine, with an empty cache, and print the progress."""
    script = """if True:
        from epviewer.networks.runtime.download import cached_file
        from epviewer.util.errors import UserError
        try:
            print(cached_file("some/model", lambda *progress: print(*progress)).stat().st_size)
        except UserError as error:
            print(error)
    """
    without_proxies = {
        name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")
    }
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_CACHE": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", script],
        env=without_proxies | hub,
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stderr == ""
    return process.stdout.splitlines()


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"b"')
        self.send_header("Content-Length", "25000000")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(25_000_000))

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_weights_are_downloaded_once_with_progress_and_then_need_no_network(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            lines = download_from(server.server_port, tmp_path)
        finally:
            server.shutdown()
    assert lines[-2:] == ["Downloading some/model 25000000 25000000", "25000000"]
    assert len(lines) > 3
    assert download_from(server.server_port, tmp_path) == ["25000000"]


@pytest.mark.slow
def test_no_network_for_a_download_is_one_clear_line(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lines = download_from(closed.getsockname()[1], tmp_path)
    assert len(lines) == 2
    assert lines[1].startswith("cannot download some/model")
    assert lines[1].endswith("needs a network connection")
