"""OWL-ViT (Minderer and others, 2022), which finds whatever it is given words for."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import torch
from torch import Tensor
from torch.nn import functional

from epviewer.networks.caches import kept_arrays
from epviewer.networks.devices import fast_precision
from epviewer.networks.download import cached_file
from epviewer.networks.layers import Linear, Weights, attention, corner_boxes
from epviewer.networks.pixels import standardised
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

REPOSITORY = "google/owlvit-base-patch32"
TOKENIZER = "vocab.json", "merges.txt", "tokenizer_config.json", "special_tokens_map.json"
MEAN, SPREAD = (0.4815, 0.4578, 0.4082), (0.2686, 0.2613, 0.2758)
TOKEN_SIDE, FULL = 32, 24  # pixels; tokens along the side of a full image
LAYERS, HEADS = 12, 12
MOST_WORDS = 16  # in tokens
QUICK = 1.702  # CLIP's activation is swish(QUICK x) / QUICK


class Owl:
    def __init__(
        self,
        names: Sequence[Sequence[str]],
        rivals: Sequence[str],
        device: torch.device,
        report: ProgressCallback,
    ) -> None:
        """`names` has the words for each category, and `rivals` those for anything else."""
        for name in ("config.json", *TOKENIZER):  # so that other words need no network later
            cached_file(REPOSITORY, report, name)
        file = cached_file(REPOSITORY, report)
        report("Loading the networks", 0, 0)
        weights, vision = Weights(file, device, fast_precision(device)), "owlvit.vision_model"
        phrases = [f"a {word}" for words in (*names, rivals) for word in words]
        queries = functional.normalize(_queries(phrases, file), dim=1)
        self._queries, self._precision = weights.placed(queries, exact=True), weights.precision
        self._counts = [len(words) for words in (*names, rivals)]
        embedding = weights[f"{vision}.embeddings.patch_embedding.weight"].permute(0, 2, 3, 1)
        self._embedding = Linear(weights, embedding.flatten(1), torch.zeros(len(embedding)))
        places = weights[f"{vision}.embeddings.position_embedding.weight"]
        self._summary = weights.placed(weights[f"{vision}.embeddings.class_embedding"] + places[0])
        self._places = weights.placed(places[1:].view(FULL, FULL, -1))
        self._before, self._after = (
            weights.norm(f"{vision}.{n}_layernorm") for n in ("pre", "post")
        )
        self._layers = [_Layer(weights, f"{vision}.encoder.layers.{n}") for n in range(LAYERS)]
        self._norm = weights.norm("layer_norm", exact=True)
        self._box = [weights.linear(f"box_head.dense{n}", exact=True) for n in range(3)]
        self._meaning, self._shift, self._scale = (
            weights.linear(f"class_head.{name}", exact=True)
            for name in ("dense0", "logit_shift", "logit_scale")
        )
        self._anchors = weights.placed(_anchors(), exact=True)

    @torch.inference_mode()
    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """As `Detr`, for square images.

        A small image stands for the top left corner of a full one. Stretching the position
        embeddings over it instead makes the boxes a fifth too tall.
        """
        side = images.shape[-1] // TOKEN_SIDE
        pixels = standardised(images, MEAN, SPREAD, self._precision).permute(0, 2, 3, 1)
        squares = pixels.reshape(len(images), side, TOKEN_SIDE, side, -1).transpose(2, 3)
        tokens = self._embedding(squares.flatten(3)) + self._places[:side, :side]
        summary = self._summary.expand(len(images), 1, -1)
        tokens = self._before(torch.cat([summary, tokens.flatten(1, 2)], 1))
        for layer in self._layers:
            tokens = layer(tokens)
        tokens = self._after(tokens).float()
        features = hidden = self._norm(tokens[:, 1:] * tokens[:, :1])
        for linear in self._box[:-1]:
            hidden = functional.gelu(linear(hidden))
        centred = (self._box[-1](hidden) + self._anchors[:side, :side].flatten(0, 1)).sigmoid()
        likeness = functional.normalize(self._meaning(features), dim=-1) @ self._queries.T
        odds = (likeness + self._shift(features)) * (functional.elu(self._scale(features)) + 1)
        # The padding is the score where there are no words.
        by_category = torch.split(odds.sigmoid(), self._counts, -1)
        scores = [functional.pad(part, (0, 1)).amax(-1) for part in by_category]
        return corner_boxes(centred * FULL / side), torch.stack(scores, -1)


class _Layer:
    def __init__(self, weights: Weights, name: str) -> None:
        self._first, self._second = (weights.norm(f"{name}.layer_norm{n}") for n in (1, 2))
        self._inputs = weights.stacked(f"{name}.self_attn", "qkv")
        self._output = weights.linear(f"{name}.self_attn.out_proj")
        (up, up_bias), (down, down_bias) = (weights.pair(f"{name}.mlp.fc{n}") for n in (1, 2))
        self._up = Linear(weights, up * QUICK, up_bias * QUICK, "swish")
        self._down = Linear(weights, down / QUICK, down_bias)

    def __call__(self, x: Tensor) -> Tensor:
        queries, keys, values = self._inputs(self._first(x)).chunk(3, -1)
        x = x + self._output(attention(queries, keys, values, HEADS))
        return x + self._down(self._up(self._second(x)))


def _anchors() -> Tensor:
    """The log odds of the box from which each token starts: its own size, at its far corner."""
    steps = torch.arange(1, FULL + 1) / FULL
    across, down = torch.meshgrid(steps, steps, indexing="xy")
    shares = torch.stack([across, down, *[torch.full_like(across, 1 / FULL)] * 2], -1)
    return (shares + 1e-4).log() - (1e-4 - shares).log1p()


def _queries(phrases: list[str], weights: Path) -> Tensor:
    """They are kept on disk, so that only a model's first use loads the text's network."""

    @torch.no_grad()
    def embedded() -> dict[str, np.ndarray]:
        import transformers

        from epviewer.networks.pretrained import loaded

        folder = weights.parent
        towers = loaded(transformers.OwlViTForObjectDetection, folder).eval().owlvit
        tokens = loaded(transformers.CLIPTokenizer, folder)(
            phrases,
            padding="max_length",
            max_length=MOST_WORDS,
            truncation=True,
            return_tensors="pt",
        )
        return {"queries": towers.text_projection(towers.text_model(**tokens)[1]).numpy()}

    # The folder of the weights is named by their revision.
    name = hashlib.sha256(ascii((weights.parent.name, phrases)).encode()).hexdigest()[:16]
    once = cache(embedded)
    try:
        kept = kept_arrays(platformdirs.user_cache_path("epviewer") / f"words-{name}.npz", once)
    except UserError:  # the cache is read-only, or a file is damaged and will be named again
        kept = once()
    return torch.from_numpy(kept["queries"])
