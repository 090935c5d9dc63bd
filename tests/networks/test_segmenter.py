import numpy as np
import pytest
import shapely
import torch
from PIL import Image, ImageDraw

from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.networks.runtime.devices import TORCH_CPU
from epviewer.networks.runtime.download import FolderCheckpoint
from epviewer.networks.segmenter import EmbeddedPhoto, ImageEmbedding, Segmenter
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.progress import ignore_progress

SIDE = 128


def small_sam(folder):
    import transformers

    from tests.support.random_networks import save_random

    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "blocks_per_stage": [1, 1, 2, 1],
        "global_attention_blocks": [3],
    }
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": backbone,
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": [[SIDE // stride] * 2 for stride in (4, 8, 16)],
        },
        prompt_encoder_config={"image_size": SIDE},
        mask_decoder_config={"mlp_dim": 16, "dynamic_multimask_via_stability": False},
    )
    return save_random(transformers.Sam2Model, config, folder)


@pytest.mark.slow
def test_the_two_halves_give_the_masks_of_transformers(tmp_path, rng):
    model = small_sam(tmp_path)
    pixels = rng.integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    segmenter = Segmenter(TORCH_CPU, ignore_progress, FolderCheckpoint(tmp_path), SIDE)
    prompt = SegmenterPrompt(((40, 50),), ((90, 20),), box=((10, 30), (80, 100)))
    (readings,) = segmenter.mask_source(pixels).read([prompt])

    standardised = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    inputs = {
        "pixel_values": torch.tensor(standardised).float().permute(2, 0, 1)[None],
        # transformers counts from the first pixel's centre, and we from its corner.
        "input_points": torch.tensor([[[[40, 50], [90, 20]]]]) - 0.5,
        "input_labels": torch.tensor([[[1, 0]]]),
        "input_boxes": torch.tensor([[[10, 30, 80, 100]]]) - 0.5,
    }
    for is_ambiguous, ours in ((False, [readings.single]), (True, readings.alternatives)):
        with torch.no_grad():
            theirs = model(**inputs, multimask_output=is_ambiguous)
        logits = np.array([reading.logits for reading in ours])
        assert logits.std() > 0.1
        assert np.abs(logits - theirs.pred_masks[0, 0].numpy()).max() < 1e-3
        scores = [reading.score for reading in ours]
        assert scores == pytest.approx(theirs.iou_scores[0, 0].tolist(), abs=1e-4)


@pytest.mark.parametrize(
    "box", [(500, 300, 540, 330), (100, 50, 120, 60), (1300, 650, 1500, 700), (0, 0, 1500, 700)]
)
def test_a_window_of_the_features_is_put_back_where_it_came_from(box):
    """The fake decoder gives its finest features as logits, and these hold their own x."""
    region = np.array([100.0, 50, 1380, 690])
    cell_centres = region[0] + (np.arange(256) + 0.5) * 5
    features = [
        np.broadcast_to(cell_centres[::step], (1, 4, 256 // step, 256 // step))
        for step in (1, 2, 4)
    ]
    source = EmbeddedPhoto(lambda fine, *_: [fine[0], np.ones(4)], ImageEmbedding(region, features))

    (readings,) = source.read([SegmenterPrompt(box=(box[:2], box[2:]))])

    reading = readings.single
    assert boxes.contains(reading.region, boxes.intersection(np.array(box), region))
    assert reading.cell_size == pytest.approx([5, 2.5])
    assert reading.logits[0, 0] == reading.region[0] + 2.5
    is_small = box[2] - box[0] < 1000
    assert (reading.logits.size < 256 * 256 / 4) == is_small


@pytest.mark.usefixtures("precision")
@pytest.mark.download
def test_the_segmenter_outlines_a_plate_from_a_click_and_from_a_box():
    plate = Ellipse(220, 300, 130, 70)
    image = Image.new("RGB", (800, 500), (120, 80, 40))
    ImageDraw.Draw(image).polygon(plate.rim_points(200).ravel().tolist(), "white")
    pixels = np.asarray(image)

    segmenter = Segmenter("cpu", ignore_progress)
    embedding = segmenter.embed(pixels, np.array([20.5, 100, 600, 520]))
    (from_click,) = segmenter.segment(embedding, SegmenterPrompt(positive_points=((220, 300),)))
    (readings,) = segmenter.mask_source(pixels).read([SegmenterPrompt(box=((90, 230), (350, 370)))])
    (from_box,) = readings.single.polygons()

    expected = shapely.Polygon(plate.rim_points(200))
    for outline in (from_click, from_box):
        outlined = shapely.Polygon(outline)
        assert outlined.intersection(expected).area > 0.95 * outlined.union(expected).area
