"""Small random detectors of many architectures, against what transformers itself gives."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from PIL import Image

from epviewer.networks.detectors import fine_tuned
from epviewer.networks.detectors.catalogue import load_network
from epviewer.networks.runtime.pretrained import load_pretrained
from epviewer.records.network_choice import DETR, OWL, NetworkChoice
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support import random_networks
from tests.support.random_networks import LABELS, SIDE, letter_tokenizer, save_detector

pytestmark = pytest.mark.slow

WORDS = ["plate", "wine glass", "cup"]
HEIGHT = 64
WIDTH = 96
SIDES = [WIDTH, HEIGHT] * 2
SQUARE = {"height": SIDE, "width": SIDE}
UPRIGHT = {"shortest_edge": 96, "longest_edge": 160}
# Each architecture's image processor, and a small size for it.
PROCESSORS = {
    "detr": ("Detr", UPRIGHT),
    "conditional_detr": ("ConditionalDetr", UPRIGHT),
    "deformable_detr": ("DeformableDetr", UPRIGHT),
    "dab-detr": ("ConditionalDetr", UPRIGHT),
    "yolos": ("Yolos", UPRIGHT),
    "rt_detr": ("RTDetr", SQUARE),
    "d_fine": ("RTDetr", SQUARE),
    "owlvit": ("OwlViT", SQUARE),
    "owlv2": ("Owlv2", SQUARE),
    "grounding-dino": ("GroundingDino", UPRIGHT),
    "mm-grounding-dino": ("GroundingDino", UPRIGHT),
    "omdet-turbo": ("Detr", SQUARE),
}


class Cancelled(Exception):
    pass


@pytest.fixture
def patches(rng):
    blocks = rng.integers(256, size=(2, HEIGHT // 16, WIDTH // 16, 3), dtype=np.uint8)
    return list(blocks.repeat(16, 1).repeat(16, 2))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """From an architecture to a folder, and the model and the processor that were saved there."""

    @cache
    def save(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        model = save_detector(folder, architecture)
        family, size = PROCESSORS[architecture]
        padding = {"do_pad": False} if architecture == "omdet-turbo" else {}
        processor = getattr(transformers, f"{family}ImageProcessor")(size=size, **padding)
        if architecture in random_networks.OPEN_DETECTORS:
            processor_class = transformers.PROCESSOR_MAPPING[type(model.config)]
            processor = processor_class(processor, letter_tokenizer(architecture))
        processor.save_pretrained(folder)
        return folder, model, processor

    return save


@pytest.fixture
def copy_of(saved, tmp_path):
    return lambda architecture: shutil.copytree(saved(architecture)[0], tmp_path / architecture)


def load(name, words=WORDS, on_progress=ignore_progress):
    return load_network(NetworkChoice(str(name)), words, "cpu", on_progress)


def refusal(name):
    with pytest.raises(UserError) as caught:
        load(name)
    message = str(caught.value)
    assert message.startswith(f"network {name}: ")
    assert "\n" not in message
    return message


def edit_config(folder, **settings):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@torch.no_grad()
def forward(model, processor, patch, **text):
    return model(**processor(images=Image.fromarray(patch), return_tensors="pt", **text))


def assert_has_rows(found, result):
    """Each of transformers' rows of a box, a label and a score is among ours."""
    assert len(result["scores"]) > 5
    for box, label, score in zip(result["boxes"], result["labels"], result["scores"], strict=True):
        corners = np.sort(box.numpy().reshape(2, 2), axis=0).ravel()
        is_same_box = np.abs(found.boxes * SIDES - corners).max(axis=1) < 0.01
        assert np.isclose(found.scores[is_same_box, label], score, atol=1e-4).any()


@pytest.mark.parametrize("architecture", random_networks.CLOSED_DETECTORS)
def test_a_closed_detector_gives_what_transformers_does(saved, architecture, patches):
    folder, model, processor = saved(architecture)
    detector = load(folder)
    assert detector.known_names == LABELS
    assert not detector.is_open_vocabulary
    for patch, found in zip(patches, detector.detect(patches), strict=True):
        outputs = forward(model, processor, patch)
        (result,) = processor.post_process_object_detection(outputs, 0, [(HEIGHT, WIDTH)])
        assert_has_rows(found, result)
        assert found.scores.sum() == pytest.approx(result["scores"].sum().item(), abs=1e-3)


@pytest.mark.parametrize("architecture", ["owlvit", "owlv2", "omdet-turbo"])
def test_an_open_detector_gives_what_transformers_does(saved, architecture, patches):
    folder, model, processor = saved(architecture)
    detector = load(folder)
    assert detector.is_open_vocabulary
    assert detector.known_names is None
    phrases = WORDS if architecture == "omdet-turbo" else [f"a {word}" for word in WORDS]
    for patch, found in zip(patches, detector.detect(patches), strict=True):
        (result,) = processor.post_process_grounded_object_detection(
            forward(model, processor, patch, text=[phrases]),
            threshold=0,
            target_sizes=[(HEIGHT, WIDTH)],
        )
        assert found.names == WORDS
        assert_has_rows(found, result)


def test_owlv2_s_boxes_allow_for_its_padding(saved, patches):
    detector = load(saved("owlv2")[0])
    (found,) = detector.detect(patches[:1])
    (of_square,) = detector.detect([np.pad(patches[0], [(0, WIDTH - HEIGHT), (0, 0), (0, 0)])])
    assert found.boxes * SIDES == pytest.approx(of_square.boxes * WIDTH, abs=0.01)


@pytest.mark.parametrize("architecture", ["grounding-dino", "mm-grounding-dino"])
def test_a_word_in_a_caption_has_the_best_score_of_its_tokens(saved, architecture, patches):
    folder, model, processor = saved(architecture)
    outputs = forward(model, processor, patches[1], text=[WORDS])
    found = load(folder).detect(patches)[1]
    # There is a token for each letter, and for the marks in "[CLS] plate. wine glass. cup."
    by_token = outputs.logits[0].sigmoid().numpy()
    by_word = [by_token[:, start:end].max(axis=1) for start, end in [(1, 6), (7, 16), (17, 20)]]
    assert found.scores == pytest.approx(np.transpose(by_word), abs=1e-4)
    (result,) = processor.post_process_grounded_object_detection(
        outputs, threshold=0, target_sizes=[(HEIGHT, WIDTH)]
    )
    assert found.boxes * SIDES == pytest.approx(result["boxes"].numpy(), abs=0.01)


def test_words_too_many_for_one_caption_take_another_pass(saved, patches):
    folder, _, _ = saved("grounding-dino")
    more_words = ["candlestick", "St. Nick"]
    (found,) = load(folder, WORDS + more_words).detect(patches[:1])
    (first,) = load(folder, WORDS).detect(patches[:1])
    (second,) = load(folder, ["candlestick", "st nick"]).detect(patches[:1])
    assert found.boxes == pytest.approx(np.vstack([first.boxes, second.boxes]))
    assert found.scores[:10, :3] == pytest.approx(first.scores)
    assert found.scores[10:, 3:] == pytest.approx(second.scores)


def test_a_word_too_long_for_owl_is_cut_short(saved, patches):
    (found,) = load(saved("owlvit")[0], ["cup", "candlestick" * 3]).detect(patches[:1])
    assert found.scores.shape == (16, 2)


@pytest.mark.parametrize("architecture", ["detr", "d_fine", "owlv2", "omdet-turbo"])
def test_a_folder_without_a_processor_gets_its_architecture_s(copy_of, architecture, patches):
    folder = copy_of(architecture)
    (with_own,) = load(folder).detect(patches[:1])
    for file in folder.glob("*processor_config.json"):
        file.unlink()
    (found,) = load(folder).detect(patches[:1])
    assert len(found.boxes) > 5
    if architecture in random_networks.OPEN_DETECTORS:  # they take one size only
        assert found.scores == pytest.approx(with_own.scores)


def test_weights_in_half_precision_and_in_several_files_are_loaded(saved, tmp_path, patches):
    folder, model, processor = saved("yolos")
    type(model).from_pretrained(folder).half().save_pretrained(tmp_path, max_shard_size="20KB")
    processor.save_pretrained(tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    (found,) = load(tmp_path).detect(patches[:1])
    (expected,) = load(folder).detect(patches[:1])
    assert np.sort(found.boxes, 0) == pytest.approx(np.sort(expected.boxes, 0), abs=0.01)


def test_a_detector_of_coco_s_ids_does_not_claim_to_know_plates(tmp_path):
    names = ["N/A", "person", "plate", *(f"thing {number}" for number in range(88))]
    settings = random_networks.CLOSED_DETECTORS["yolos"]
    config = transformers.YolosConfig(id2label=dict(enumerate(names)), **settings)
    random_networks.save_random(transformers.YolosForObjectDetection, config, tmp_path)
    assert load(tmp_path).known_names == ["person", *names[3:]]


def test_a_detector_s_identity_changes_with_its_files(copy_of):
    folder = copy_of("yolos")
    before = load(folder).identity
    assert load(folder).identity == before
    edit_config(folder, layer_norm_eps=0.1)
    assert load(folder).identity != before


def test_what_is_no_whole_detector_is_refused(copy_of, tmp_path):
    assert "no config.json" in refusal(tmp_path)
    transformers.ViTConfig().save_pretrained(tmp_path)
    assert "no object detector" in refusal(tmp_path)
    (tmp_path / "config.json").write_text("{")
    assert "config.json is damaged" in refusal(tmp_path)

    folder = copy_of("yolos")
    file = folder / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    safetensors.torch.save_file({key: weights[key] for key in weights if "bbox" not in key}, file)
    assert "such as bbox_predictor" in refusal(folder)
    safetensors.torch.save_file(weights, file)
    edit_config(folder, id2label={0: "plate"}, label2id={"plate": 0})
    assert "such as class_labels_classifier" in refusal(folder)
    file.write_bytes(file.read_bytes()[:1000])
    assert "damaged" in refusal(folder)

    folder = copy_of("owlvit")
    (folder / "tokenizer.json").unlink()
    assert "no tokenizer" in refusal(folder)


def test_scores_that_are_no_numbers_are_an_error_and_not_an_empty_patch(copy_of, patches):
    file = copy_of("yolos") / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    safetensors.torch.save_file({key: weights[key] * np.nan for key in weights}, file)
    with pytest.raises(ValueError, match="no number"):
        load(file.parent).detect(patches)


def test_no_pickle_is_loaded(copy_of):
    folder = copy_of("yolos")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert "pickle" in refusal(folder)
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "pytorch_model.bin")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert "pickle" in refusal(folder)


def test_no_code_that_a_checkpoint_names_is_run_or_fetched(copy_of, hub, tmp_path, patches):
    folder = copy_of("yolos")
    (expected,) = load(folder).detect(patches[:1])
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own_classes = dict.fromkeys(["AutoConfig", "AutoModelForObjectDetection"], "own.Own")
    edit_config(folder, auto_map=own_classes, attn_implementation="some/kernel")
    assert load(folder).detect(patches[:1])[0].scores == pytest.approx(expected.scores)
    edit_config(folder, model_type="own")
    assert "own code is never run" in refusal(folder)
    assert not (tmp_path / "ran").exists()
    assert hub.requests == []


def test_a_folder_from_transformers_4_opens_no_connection(hub, tmp_path, patches):
    options = {"out_indices": [1, 2, 3, 4]}
    backbone = {"model_type": "timm_backbone", "backbone": "test_resnet", **options}
    folder = tmp_path / "old"
    save_detector(folder, "detr", random_networks.DETR | {"backbone_config": backbone})
    transformers.DetrImageProcessor(size=UPRIGHT).save_pretrained(folder)
    (expected,) = load(folder).detect(patches[:1])
    edit_config(folder, backbone_config=None, backbone="test_resnet", backbone_kwargs=options)
    assert load(folder).detect(patches[:1])[0].scores == pytest.approx(expected.scores)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("architecture", "left_out"), [("owlvit", []), ("yolos", ["preprocessor_config.json"])]
)
def test_a_detector_is_downloaded_once(saved, hub, architecture, left_out, patches):
    served = hub.root / "some/detector"
    shutil.copytree(saved(architecture)[0], served, ignore=shutil.ignore_patterns(*left_out))
    tasks = set()
    first = load("some/detector", on_progress=lambda task, *_: tasks.add(task))
    (download,) = tasks - {"Connecting to the model hub", "Loading some/detector"}
    assert download.startswith("Downloading some/detector (")
    assert first.detect(patches[:1])[0].scores == pytest.approx(
        load(served).detect(patches[:1])[0].scores
    )
    hub.requests.clear()
    assert load("some/detector").identity == first.identity
    assert hub.requests == []


def test_a_cancelled_download_is_no_error_and_is_finished_later(saved, hub):
    shutil.copytree(saved("yolos")[0], hub.root / "some/detector")

    def cancel_at_the_weights(task, done, total):
        if total > 10_000:
            raise Cancelled

    with pytest.raises(Cancelled):
        load("some/detector", on_progress=cancel_at_the_weights)
    assert load("some/detector").known_names == LABELS


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "preprocessor_config.json"])
def test_a_damaged_download_mends_itself(saved, hub, name):
    shutil.copytree(saved("yolos")[0], hub.root / "some/detector")
    load("some/detector")
    cached = hub.root / "cache/models--some--detector"
    next(cached.glob(f"snapshots/*/{name}")).write_bytes(b"half")
    assert load("some/detector").known_names == LABELS


def test_a_wrong_name_on_the_hub_is_refused_before_any_weights_are_fetched(hub):
    assert "check the name" in refusal("some/typo")
    transformers.ViTConfig().save_pretrained(hub.root / "some/classifier")
    assert "no object detector" in refusal("some/classifier")
    assert all(path.endswith("config.json") for path in hub.requests)
    transformers.YolosConfig().save_pretrained(hub.root / "some/pickled")
    assert "pickle" in refusal("some/pickled")


def test_only_a_fine_tuning_of_ours_with_the_usual_inputs_is_exported(saved, tmp_path):
    assert fine_tuned.tuned_from(saved("detr")[0]) is None
    assert fine_tuned.tuned_from(saved("owlvit")[0]) is None

    transformers.DetrConfig(id2label={0: "plate"}).save_pretrained(tmp_path)
    transformers.DetrImageProcessor().save_pretrained(tmp_path)
    assert fine_tuned.tuned_from(tmp_path) == DETR
    transformers.DetrImageProcessor(image_mean=[0.5] * 3).save_pretrained(tmp_path)
    assert fine_tuned.tuned_from(tmp_path) is None

    transformers.OwlViTConfig().save_pretrained(tmp_path)
    transformers.OwlViTImageProcessor().save_pretrained(tmp_path)
    letter_tokenizer("owlvit").save_pretrained(tmp_path)
    assert fine_tuned.tuned_from(tmp_path) == OWL


def test_no_layer_is_swapped_for_a_compiled_one_from_the_hub(saved):
    model = load_pretrained(transformers.DetrForObjectDetection, saved("detr")[0])
    assert not model.use_kernels
