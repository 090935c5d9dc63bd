"""DETR as transformers defines it, with bytes in and boxes out."""

from pathlib import Path

import transformers
from torch import Tensor

from epviewer.geometry.arrays import Pixels
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.module import Inputs, NetworkModule, Standardiser, full_precision
from epviewer.networks.runtime.pretrained import load_pretrained

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
EXAMPLE_WIDTH = 512
EXAMPLE_HEIGHT = 384


class DetrModule(NetworkModule):
    input_shapes = ((1, -1, -1, 3),)
    # Only the trunk's four stages take int8. In the transformer it would cost 0.03 of AP, and in
    # the stem it would nearly double the scores' error.
    exact_layers = (r"^(?!.*backbone\.model\.layer)",)
    range_picture_count = 9

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.standardise = Standardiser(MEAN, STD)
        self.network = load_pretrained(transformers.DetrForObjectDetection, folder)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """For each image and query, a box as a centre and sides, and each class's probability."""
        features = self.network.model(self.standardise(images)).last_hidden_state.float()
        with full_precision(features):
            centred_boxes = self.network.bbox_predictor(features).sigmoid()
            probabilities = self.network.class_labels_classifier(features).softmax(-1)
        return centred_boxes, probabilities

    def example_inputs(self, picture: Pixels) -> Inputs:
        return (resize_pixels(picture, EXAMPLE_WIDTH, EXAMPLE_HEIGHT)[None],)
