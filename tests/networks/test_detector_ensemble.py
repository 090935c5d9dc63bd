"""The ensemble and the cache of its detections, with detectors that need no weights."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from epviewer.geometry import annocells, boxes, regions
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.detectors import ensemble
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes
from epviewer.networks.detectors.patches import IS_MIRRORED
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.devices import CPU, TORCH_CPU
from epviewer.photos.decoder import Photo
from epviewer.records.network_choice import NetworkChoice
from epviewer.records.raw_detections import RawDetections
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress

VOCABULARY = [["ball", "Beach_Ball"], ["table"]]
BALL = np.array([775, 225, 850, 290])
WHOLE_PHOTO = 0


class FixedDetector(DetectorNetwork):
    """It gives the same scores, to boxes that fill the patch."""

    identity = "fixed"

    def __init__(self, scores_by_name, max_batch_size=100):
        self.known_names = list(scores_by_name)
        self.scores = np.transpose(list(scores_by_name.values()))
        self.max_batch_size = max_batch_size
        self.batch_sizes = []

    def input_size(self, width, height, is_whole_photo):
        return 32, 32

    def detect(self, patches):
        self.batch_sizes.append(len(patches))
        if len(patches) > self.max_batch_size:
            raise RuntimeError("CUDA out of memory")
        whole = np.tile([0.0, 0, 1, 1], (len(self.scores), 1))
        return [NamedBoxes(self.known_names, whole, self.scores)] * len(patches)


@pytest.fixture(scope="module")
def photo():
    image = Image.new("RGB", (1200, 800))
    image.paste("white", BALL.tolist())
    return Photo(Path("ball.png"), np.asarray(image))


@pytest.fixture
def ensemble_of(monkeypatch):
    def make(*networks, device=CPU, vocabulary=VOCABULARY):
        monkeypatch.setattr(ensemble, "load_network", lambda choice, *_: networks[int(choice.name)])
        choices = [NetworkChoice(str(index)) for index in range(len(networks))]
        return ensemble.DetectorEnsemble(choices, vocabulary, [], device, ignore_progress)

    return make


def ensemble_with(function):
    choices = [NetworkChoice("mine:detect", function)]
    return ensemble.DetectorEnsemble(choices, VOCABULARY, [], CPU, ignore_progress)


def find_what_is_white(patch):
    return [("ball", 0.9, patch.convert("L").point(lambda value: value > 127).getbbox())]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_boxes_land_on_the_object(photo, level, mirrored):
    ball = photo.frame.to_unit(BALL)
    contains_ball = regions.useful_cells(photo.frame) & annocells.containment(ball[None])[:, 0]
    cells = np.flatnonzero(contains_ball & (level == annocells.LEVELS) & (mirrored == IS_MIRRORED))
    assert len(cells)
    for found in ensemble_with(find_what_is_white).make_patch_detector(photo)(cells.tolist()):
        assert boxes.iou(found.boxes[0], ball) > 0.95
        assert found.scores.tolist() == [pytest.approx([0.9, 0, 0])]


def test_synonyms_add_up_only_where_names_exclude_each_other(ensemble_of, photo):
    scores = {"ball": [0.3, 0], "beach ball": [0.4, 0.001], "cat": [0.2, 0]}
    exclusive = FixedDetector(scores)
    exclusive.has_exclusive_names = True
    both = ensemble_of(exclusive, FixedDetector(scores))
    (found,) = both.make_patch_detector(photo)([WHOLE_PHOTO])
    assert found.networks.tolist() == [0, 1]
    assert found.scores == pytest.approx(np.array([[0.7, 0, 0.2], [0.4, 0, 0.2]]))


def test_it_knows_which_network_can_name_what(ensemble_of):
    open_minded = FixedDetector({})
    open_minded.known_names = None
    can_name = ensemble_of(FixedDetector({"Table": [1], "cat": [1]}), open_minded).can_name()
    assert can_name.tolist() == [[False, True], [True, True]]


def test_of_a_flood_of_boxes_the_best_are_kept(ensemble_of, photo, rng):
    scores = rng.permutation(np.linspace(0.1, 1, 2 * ensemble.MAX_BOXES))
    flooding = ensemble_of(FixedDetector({"ball": scores}))
    (found,) = flooding.make_patch_detector(photo)([WHOLE_PHOTO])
    assert np.sort(found.scores[:, 0]) == pytest.approx(np.sort(scores)[ensemble.MAX_BOXES :])


def test_a_gpu_s_batches_give_the_same_detections_when_memory_runs_out(ensemble_of, photo):
    cells = np.flatnonzero(regions.useful_cells(photo.frame))[-6:].tolist()
    network = FixedDetector({"ball": [0.5]}, max_batch_size=3)
    batched = ensemble_of(network, device=TORCH_CPU).make_patch_detector(photo)(cells)
    assert network.batch_sizes == [6, 3, 3]
    singly = ensemble_of(network).make_patch_detector(photo)(cells)
    assert [one.boxes.tolist() for one in batched] == [one.boxes.tolist() for one in singly]


def test_the_identity_follows_the_networks_and_the_words(ensemble_of):
    network = FixedDetector({"ball": [1]})
    identity = ensemble_of(network).identity
    assert ensemble_of(network).identity == identity
    assert ensemble_of(network, vocabulary=[["cup"], ["table"]]).identity != identity
    network.identity = "tuned"
    assert ensemble_of(network).identity != identity


def test_a_function_s_detections_are_not_kept_for_another_run():
    assert not ensemble_with(find_what_is_white).is_repeatable
    assert ensemble_with(find_what_is_white).identity != ensemble_with(find_what_is_white).identity


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda _: sys.exit("two\nlines"), "SystemExit: two lines"),
        (lambda _: None, "it returned None"),
        (lambda _: [("ball", 0.5)], "it returned ('ball', 0.5)"),
        (lambda _: [("ball", np.nan, (0, 0, 9, 9))], "it gave a box or a score that is no finite"),
        (lambda _: [("ball", 90, (0, 0, 9, 9))], "it gave a score of 90"),
        (lambda _: [("ball", 0.5, (20, 20, 9, 9))], "it gave a box that ends before it begins"),
    ],
)
def test_a_network_s_failure_is_one_line_that_names_it(photo, function, reason):
    with pytest.raises(UserError) as caught:
        ensemble_with(function).make_patch_detector(photo)([WHOLE_PHOTO])
    assert str(caught.value).startswith(f"network mine:detect: {reason}")


@pytest.mark.parametrize("size", [(100, 60), (500, 333), (900, 1000)])
def test_resizing_is_close_to_pillow_s(rng, size):
    blocks = Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8))
    image = blocks.resize((767, 769))
    theirs = np.asarray(image.resize(size), int)
    assert np.abs(resize_pixels(np.asarray(image), *size) - theirs).mean() < 2  # of 255


def test_cached_detections_are_made_once_and_again_if_their_file_is_damaged(tmp_path):
    computed_cells = []

    def detect(cells):
        computed_cells.extend(cells)
        return [
            RawDetections(
                networks=np.zeros(1, int),
                boxes=np.full((1, 4), cell / 10),
                scores=np.ones((1, 3)),
                seconds=0.5,
                is_open_vocabulary=np.array([True]),
            )
            for cell in cells
        ]

    for cells in ([3], [4, 3]):
        *_, last = disk_cached_detector(tmp_path, lambda: detect)(cells)
        assert last.boxes.tolist() == [[0.3] * 4]
        assert last.is_open_vocabulary.tolist() == [True]
    (tmp_path / "3.npz").write_bytes((tmp_path / "3.npz").read_bytes()[:100])
    assert disk_cached_detector(tmp_path, lambda: detect)([3])[0].seconds == 0.5
    assert computed_cells == [3, 4, 3]
