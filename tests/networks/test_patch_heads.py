from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision.transforms.functional

from epviewer.geometry import annocells
from epviewer.networks.patch_heads.answerers import PatchNetworks
from epviewer.networks.patch_heads.fitting import HeadTargets, fit_heads
from epviewer.networks.patch_heads.heads import PatchHeads
from epviewer.networks.patch_heads.patches import AnnocellCutter, PatchCutter
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.networks.patch_heads.trunks import (
    TRUNKS,
    Trunk,
    TrunkSpec,
    ten_crops,
    trunk_definition,
)
from epviewer.networks.runtime.devices import TORCH_CPU
from epviewer.networks.runtime.download import WEIGHTS_FILE, FolderCheckpoint
from epviewer.photos.decoder import Photo
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Recipe
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.random_networks import randomise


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
    asked = AnnocellCutter(photo, 140).cut(cells).astype(int)
    assert np.abs(asked - PatchCutter(photo, 140).cut(annocells.BOXES[cells])).max() <= 2


def test_ten_crops_are_torchvision_s():
    image = np.arange(256 * 256).reshape(1, 256, 256, 1)
    ours = sorted(crop.flatten().tolist() for crop in ten_crops(image, 224))
    theirs = torchvision.transforms.functional.ten_crop(torch.tensor(image[..., 0]), 224)
    assert ours == sorted(crop.flatten().tolist() for crop in theirs)


def standardise(patch, network):
    transforms = torchvision.transforms.functional
    config = network.pretrained_cfg
    return transforms.normalize(transforms.to_tensor(patch), config["mean"], config["std"])


@pytest.mark.slow
def test_a_ten_crop_trunk_averages_its_answers_over_the_crops(photo, tmp_path, monkeypatch):
    import timm

    spec = TrunkSpec("test_convnext.r160_in1k", "", input_size=32, crop_from=64)
    monkeypatch.setitem(TRUNKS, "small", spec)
    torch.manual_seed(0)
    network = randomise(timm.create_model(spec.timm_name))
    safetensors.torch.save_file(network.state_dict(), tmp_path / WEIGHTS_FILE)
    network.reset_classifier(0)
    heads = randomise(PatchHeads(network.num_features, 4))
    safetensors.torch.save_file(heads.state_dict(), tmp_path / "heads")

    trunk = Trunk("small", TORCH_CPU, checkpoint=FolderCheckpoint(tmp_path))
    answers = PatchNetworks(trunk, tmp_path / "heads", 4).make_answerer(photo).ask(np.array([13]))

    patch = standardise(AnnocellCutter(photo, 64).cut([13])[0], network)
    with torch.no_grad():
        features = network(torch.stack(torchvision.transforms.functional.ten_crop(patch, 32)))
        by_crop = heads(features[:, None].expand(-1, 2, -1)).scale.softmax(1).numpy()
    assert answers.scales[0] == pytest.approx(by_crop.mean(axis=0), abs=0.002)
    assert np.abs(by_crop - by_crop.mean(axis=0)).max() > 0.01


def test_an_unknown_trunk_is_refused_with_the_choices():
    with pytest.raises(UserError, match="unknown trunk 'lenet'; choose from dinov2-112"):
        Trunk("lenet", "cpu")


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_the_exported_trunk_gives_timm_s_tokens(photo):
    import timm

    weights = trunk_definition("dinov2-140").checkpoint.fetch(ignore_progress) / WEIGHTS_FILE
    network = timm.create_model(
        TRUNKS["dinov2-140"].timm_name,
        pretrained=True,
        pretrained_cfg_overlay={"file": str(weights)},
        img_size=140,
    ).eval()
    patches = AnnocellCutter(photo, 140).cut([0, 13, 100])
    with torch.no_grad():
        inputs = torch.stack([standardise(patch, network) for patch in patches])
        expected = network.forward_features(inputs).numpy()
    tokens = Trunk("dinov2-140", "cpu").encode(patches)
    assert np.linalg.norm(tokens - expected) < 0.06 * np.linalg.norm(expected)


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
def test_the_heads_learn_to_tell_two_kinds_of_patch_apart(tmp_path, rng):
    trunk = Trunk("dinov2-112", "cpu")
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
