"""DETR, which knows COCO's classes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
import transformers
from PIL import Image

from epviewer.networks.devices import fast_precision
from epviewer.networks.pretrained import as_batch, checkpoint, corner_boxes, loaded
from epviewer.scene.labels import label_key
from epviewer.scene.progress import Report

REPOSITORY = "facebook/detr-resnet-50"
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Detr:
    @torch.no_grad()
    def __init__(
        self, names: Sequence[Sequence[str]], device: torch.device, report: Report
    ) -> None:
        """`names` has the words for each category. One that COCO lacks scores next to nothing."""
        folder = checkpoint(REPOSITORY, report)
        report("Loading the networks", 0, 0)
        self._device, self._precision = device, fast_precision(device)
        self._network = loaded(transformers.DetrForObjectDetection, folder).eval().to(device)
        _fold_batch_norms(self._network.model.backbone)
        # The heads stay in float32, since bfloat16 would round a box to 1/256 of the patch.
        self._network.model.to(self._precision, memory_format=torch.channels_last)
        classes = self._network.config.id2label
        keys = [set(map(label_key, words)) for words in names]
        known = [[label_key(classes[n]) in k for k in keys] for n in range(len(classes))]
        self._columns = torch.tensor([[*row, not any(row)] for row in known]).float().to(device)

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor]:
        """Boxes as shares of the image, and their scores: by category, then for anything else."""
        model, precision = self._network.model, self._precision
        pixels = as_batch(image, MEAN, SPREAD, self._device).to(precision)
        grid = model.input_projection(model.backbone.model(pixels)[-1])
        # The model's own forward would work the positions out in bfloat16, and mask its attention.
        places = model.position_embedding(grid.shape, grid.device, torch.float32)
        places = places.flatten(2).transpose(1, 2).to(precision)
        encoded = model.encoder(
            inputs_embeds=grid.flatten(2).transpose(1, 2), spatial_position_embeddings=places
        )
        queries = model.query_position_embeddings.weight[None]
        decoded = model.decoder(
            inputs_embeds=torch.zeros_like(queries),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=encoded.last_hidden_state,
        )
        features = decoded.last_hidden_state[0].float()
        scores = self._network.class_labels_classifier(features).softmax(1)[:, :-1]
        centred = self._network.bbox_predictor(features).sigmoid()
        return corner_boxes(centred), scores @ self._columns


def _fold_batch_norms(module: Any) -> None:
    """Each goes into the convolution before it, which saves a pass over every feature map."""
    for (_, convolution), (name, norm) in pairwise(list(module.named_children())):
        if hasattr(norm, "running_var"):
            scale = norm.weight * (norm.running_var + 1e-5).rsqrt()
            convolution.weight = torch.nn.Parameter(convolution.weight * scale.view(-1, 1, 1, 1))
            convolution.bias = torch.nn.Parameter(norm.bias - norm.running_mean * scale)
            setattr(module, name, torch.nn.Identity())
    for child in module.children():
        _fold_batch_norms(child)
