"""SAM 2 as transformers defines it, in its two halves."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from epviewer.geometry.arrays import Pixels
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.module import Inputs, NetworkModule, Standardiser, full_precision
from epviewer.networks.runtime.pretrained import load_pretrained

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
STRIDES = (4, 8, 16)  # input pixels to a cell of the fine, medium and coarse features
EXAMPLE_ROWS = 6
EXAMPLE_COLUMNS = 10


class EncoderModule(NetworkModule):
    """From a picture to its features."""

    is_transformer = True
    range_picture_count = 3  # each takes ten seconds
    # Only the backbone's blocks take int8, since the edges of a mask come from the other layers.
    exact_layers = (r"^(?!.*\.blocks\.)",)

    def __init__(self, folder: Path, side: int) -> None:
        super().__init__()
        self.input_shapes = ((1, side, side, 3),)
        self.side = side
        self.standardise = Standardiser(MEAN, STD)
        self.network = load_pretrained(transformers.Sam2Model, folder)
        self.network.backbone_feature_sizes = [[side // stride] * 2 for stride in STRIDES]
        _fix_positions(self.network.vision_encoder.backbone, side // STRIDES[0])

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """Fine, medium and coarse features, each of shape (1, channels, rows, columns)."""
        return tuple(self.network.get_image_embeddings(self.standardise(images)))

    def example_inputs(self, picture: Pixels) -> Inputs:
        return (resize_pixels(picture, self.side, self.side)[None],)


@torch.no_grad()
def _fix_positions(backbone: Any, grid_side: int) -> None:
    """Have the backbone add the same positional embedding, worked out here and once.

    Otherwise OpenVINO would take seconds to enlarge it, each time that it compiles the network.
    """
    enlarged = functional.interpolate(backbone.pos_embed, (grid_side, grid_side), mode="bicubic")
    repeats = grid_side // backbone.pos_embed_window.shape[-1]
    positions = enlarged + backbone.pos_embed_window.tile(repeats, repeats)
    backbone.patch_embed.register_buffer("positions", positions.permute(0, 2, 3, 1).contiguous())
    backbone.patch_embed.register_forward_hook(lambda layer, _, output: output + layer.positions)
    backbone.pos_embed = nn.Parameter(torch.zeros(1, 1, 1, 1))
    backbone.pos_embed_window = nn.Parameter(torch.zeros(1, 1, 1, 1))


class DecoderModule(NetworkModule):
    """From a window of the features, and one prompt, to masks over that window."""

    positions: Tensor

    def __init__(self, folder: Path, side: int) -> None:
        super().__init__()
        network = load_pretrained(transformers.Sam2Model, folder)
        self.prompt_encoder = network.prompt_encoder
        self.mask_decoder = network.mask_decoder
        self.mask_decoder.dynamic_multimask_via_stability = False  # the caller has every mask
        self.prompt_encoder.image_embedding_size = (side // STRIDES[-1],) * 2
        self.register_buffer("positions", network.get_image_wide_positional_embeddings().detach())
        width = self.mask_decoder.hidden_size
        self.channel_counts = (width // 8, width // 4, width)
        feature_shapes = [(1, channels, -1, -1) for channels in self.channel_counts]
        self.input_shapes = (*feature_shapes, (-1,), (-1,), (-1, 2), (-1,))

    def forward(
        self,
        fine: Tensor,
        medium: Tensor,
        coarse: Tensor,
        rows: Tensor,
        columns: Tensor,
        points: Tensor,
        labels: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The logits of four masks over the fine features, and their scores: the single one first.

        `rows` and `columns` say which of the picture's coarse cells the window holds. `points`
        run from 0 to 1 over the picture, and `labels` say what each is.
        """
        with full_precision(points):
            in_pixels = points * self.prompt_encoder.input_image_size - 0.5
            tokens, no_mask = self.prompt_encoder(
                in_pixels[None, None], labels[None, None], None, None
            )
        inputs = {
            "image_embeddings": coarse,
            "image_positional_embeddings": self.positions[:, :, rows][:, :, :, columns],
            "sparse_prompt_embeddings": tokens,
            "dense_prompt_embeddings": no_mask[:, :, :1, :1],
            "high_resolution_features": [fine, medium],
        }
        # The two calls differ only in which masks they return, so an export does the work once.
        single, single_score, *_ = self.mask_decoder(multimask_output=False, **inputs)
        others, other_scores, *_ = self.mask_decoder(multimask_output=True, **inputs)
        logits = torch.cat([single, others], dim=2)
        scores = torch.cat([single_score, other_scores], dim=2)
        return logits[0, 0], scores[0, 0]

    def example_inputs(self, picture: Pixels) -> Inputs:
        features = [
            torch.zeros(1, channels, EXAMPLE_ROWS * zoom, EXAMPLE_COLUMNS * zoom)
            for channels, zoom in zip(self.channel_counts, (4, 2, 1), strict=True)
        ]
        window = torch.arange(EXAMPLE_ROWS), torch.arange(EXAMPLE_COLUMNS)
        prompt = torch.zeros(3, 2), torch.arange(3)
        return tuple(tensor.numpy() for tensor in (*features, *window, *prompt))
