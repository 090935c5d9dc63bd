"""OWL-ViT as transformers defines it, in two halves: one for words, and one for images."""

from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor

from epviewer.geometry.arrays import Pixels
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.module import Inputs, NetworkModule, Standardiser, full_precision
from epviewer.networks.runtime.pretrained import load_pretrained

MEAN = (0.4815, 0.4578, 0.4082)
STD = (0.2686, 0.2613, 0.2758)
EXAMPLE_SIDE = 448
EXAMPLE_QUERY_COUNT = 3


class OwlModule(NetworkModule):
    """The half for images.

    A small image stands for the top left corner of a full one. Stretching the position embeddings
    over it, as transformers offers to, makes the boxes a fifth too tall.
    """

    input_shapes = ((1, -1, -1, 3), (-1, -1))
    range_picture_count = 0  # fixed ranges would raise its faint scores by 0.04
    exact_layers = (r"^(?!.*encoder\.layers\.)",)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.standardise = Standardiser(MEAN, STD)
        self.network = load_pretrained(transformers.OwlViTForObjectDetection, folder)

    def forward(self, images: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """For each image and token, a box as a centre and sides, and a score for each query.

        The boxes are in fractions of a full image. `queries` are rows from `embed_phrases`.
        """
        network = self.network
        vision = network.owlvit.vision_model
        grid = vision.embeddings.patch_embedding(self.standardise(images))
        positions = vision.embeddings.position_embedding.weight
        tokens = grid.flatten(2).transpose(1, 2) + self._corner(positions[1:], grid)
        summary = (vision.embeddings.class_embedding + positions[0]).expand(grid.shape[0], 1, -1)
        tokens = vision.pre_layernorm(torch.cat([summary, tokens], 1))
        tokens = vision.encoder(inputs_embeds=tokens).last_hidden_state.float()
        with full_precision(tokens):
            tokens = vision.post_layernorm(tokens)
            features = network.layer_norm(tokens[:, 1:] * tokens[:, :1])
            box_log_odds = network.box_head(features) + self._corner(network.box_bias, grid)
            log_odds, _ = network.class_predictor(features, queries[None])
        return box_log_odds.sigmoid(), log_odds.sigmoid()

    def _corner(self, by_token: Tensor, grid: Tensor) -> Tensor:
        """Of rows for the tokens of a full image, those for the part that the grid covers."""
        side = self.network.num_patches_width
        return by_token.view(side, side, -1)[: grid.shape[2], : grid.shape[3]].flatten(0, 1)

    def example_inputs(self, picture: Pixels) -> Inputs:
        queries = np.ones((EXAMPLE_QUERY_COUNT, self.network.config.projection_dim), np.float32)
        return resize_pixels(picture, EXAMPLE_SIDE, EXAMPLE_SIDE)[None], queries


@torch.no_grad()
def embed_phrases(checkpoint_folder: str, phrases: list[str], file: str) -> None:
    """The half for words. It saves a row for each phrase, as a NumPy file."""
    folder = Path(checkpoint_folder)
    towers = load_pretrained(transformers.OwlViTForObjectDetection, folder).eval().owlvit
    tokens = load_pretrained(transformers.CLIPTokenizer, folder)(
        phrases,
        padding="max_length",
        max_length=towers.config.text_config.max_position_embeddings,
        truncation=True,
        return_tensors="pt",
    )
    np.save(file, towers.text_projection(towers.text_model(**tokens).pooler_output).numpy())
