"""DETR (Carion and others, 2020), which knows COCO's classes."""

import json
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from epviewer.networks.devices import fast_precision
from epviewer.networks.download import cached_file
from epviewer.networks.layers import Convolution, Linear, Weights, attention, corner_boxes
from epviewer.networks.pixels import standardised
from epviewer.records.labels import label_key
from epviewer.util.progress import ProgressCallback

REPOSITORY = "facebook/detr-resnet-50"
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCKS = 3, 4, 6, 3  # in each stage of ResNet-50
LAYERS, HEADS, WIDTH = 6, 8, 256


class Detr:
    def __init__(
        self, names: Sequence[Sequence[str]], device: torch.device, report: ProgressCallback
    ) -> None:
        """`names` has the words for each category. One that COCO lacks scores next to nothing."""
        config, file = (
            cached_file(REPOSITORY, report, "config.json"),
            cached_file(REPOSITORY, report),
        )
        report("Loading the networks", 0, 0)
        weights, trunk = (
            Weights(file, device, fast_precision(device)),
            "model.backbone.conv_encoder.model",
        )
        self._precision = weights.precision
        self._stem = Convolution(weights, f"{trunk}.conv1", f"{trunk}.bn1", 2)
        self._blocks = [
            _Bottleneck(weights, f"{trunk}.layer{stage}.{number}", number == 0, 1 + (stage > 1))
            for stage, count in enumerate(BLOCKS, 1)
            for number in range(count)
        ]
        projection, bias = weights.pair("model.input_projection")
        self._projection = Linear(weights, projection.flatten(1), bias)
        self._encoder = [_Layer(weights, f"model.encoder.layers.{n}", False) for n in range(LAYERS)]
        self._decoder = [_Layer(weights, f"model.decoder.layers.{n}", True) for n in range(LAYERS)]
        self._queries = weights.placed(weights["model.query_position_embeddings.weight"])
        self._last_norm = weights.norm("model.decoder.layernorm")
        # The heads stay in float32, since bfloat16 would round a box to 1/256 of the patch.
        self._classes = weights.linear("class_labels_classifier", exact=True)
        self._box = [
            weights.linear(f"bbox_predictor.layers.{n}", activation, exact=True)
            for n, activation in enumerate(("relu", "relu", "none"))
        ]
        classes = json.loads(config.read_bytes())["id2label"]
        keys = [set(map(label_key, words)) for words in names]
        known = [[label_key(classes[str(n)]) in k for k in keys] for n in range(len(classes))]
        self._columns = torch.tensor([[*row, not any(row)] for row in known]).float().to(device)

    @torch.inference_mode()
    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes as shares of each image, and their scores: by category, then for anything else."""
        grid = self._stem(standardised(images, MEAN, SPREAD, self._precision))
        grid = functional.max_pool2d(grid, 3, 2, 1)
        for block in self._blocks:
            grid = block(grid)
        places = _sine_places(grid).to(self._precision)
        seen = self._projection(grid.flatten(2).transpose(1, 2))
        for layer in self._encoder:
            seen = layer(seen, places)
        found, memory = seen.new_zeros(len(seen), *self._queries.shape), (seen + places, seen)
        for layer in self._decoder:
            found = layer(found, self._queries, memory)
        features = centred = self._last_norm(found).float()
        for linear in self._box:
            centred = linear(centred)
        scores = self._classes(features).softmax(-1)[..., :-1]
        return corner_boxes(centred.sigmoid()), scores @ self._columns


class _Bottleneck:
    def __init__(self, weights: Weights, name: str, is_first: bool, stride: int) -> None:
        stride = stride if is_first else 1
        self._narrow, self._middle, self._wide = (
            Convolution(weights, f"{name}.conv{n}", f"{name}.bn{n}", stride if n == 2 else 1)
            for n in (1, 2, 3)
        )
        names = f"{name}.downsample.0", f"{name}.downsample.1"
        self._shortcut = Convolution(weights, *names, stride, "none") if is_first else None

    def __call__(self, x: Tensor) -> Tensor:
        return self._wide(self._middle(self._narrow(x)), self._shortcut(x) if self._shortcut else x)


class _Attention:
    def __init__(self, weights: Weights, name: str) -> None:
        self._inputs = [weights.linear(f"{name}.{part}_proj") for part in "qkv"]
        self._output, self._norm = (
            weights.linear(f"{name}.out_proj"),
            weights.norm(f"{name}_layer_norm"),
        )

    def __call__(self, x: Tensor, *given: Tensor) -> Tensor:
        """`given` are what the queries, the keys and the values are made from."""
        queries, keys, values = (
            linear(one) for linear, one in zip(self._inputs, given, strict=True)
        )
        return self._norm(x + self._output(attention(queries, keys, values, HEADS)))


class _Layer:
    def __init__(self, weights: Weights, name: str, decodes: bool) -> None:
        self._own = _Attention(weights, f"{name}.self_attn")
        self._across = _Attention(weights, f"{name}.encoder_attn") if decodes else None
        self._up, self._down = weights.linear(f"{name}.fc1", "relu"), weights.linear(f"{name}.fc2")
        self._norm = weights.norm(f"{name}.final_layer_norm")

    def __call__(self, x: Tensor, places: Tensor, memory: tuple[Tensor, ...] = ()) -> Tensor:
        x = self._own(x, placed := x + places, placed, x)
        if self._across:
            x = self._across(x, x + places, *memory)
        return self._norm(x + self._down(self._up(x)))


def _sine_places(grid: Tensor) -> Tensor:
    """A row for each cell of the grid: waves of its place down, and then across."""
    periods = 10_000 ** torch.arange(0, 1, 4 / WIDTH, device=grid.device)
    waves = []
    for count in grid.shape[2:]:
        angles = (
            torch.arange(1, count + 1, device=grid.device)[:, None]
            * (2 * torch.pi / count)
            / periods
        )
        waves.append(torch.stack([angles.sin(), angles.cos()], -1).flatten(1))
    down, across = waves
    return torch.cat([down.repeat_interleave(len(across), 0), across.repeat(len(down), 1)], -1)
