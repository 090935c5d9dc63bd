"""CatNet, ScaleNet and TableNet (section 5.1), as three outputs over a trunk's tokens.

Each token votes for whole objects at its own position, and a patch's answer pools the votes. The
votes can be supervised from boxes, which teaches far more from few photos than one label a patch.
"""

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from epviewer.geometry.annocells import SCALE_RATIOS

HIDDEN_WIDTH = 96


class HeadLogits(NamedTuple):
    """The heads' outputs, for each patch and for each of its tokens."""

    present: torch.Tensor  # (patches, categories): log odds of a whole object against none
    scale: torch.Tensor  # (patches, 4)
    table: torch.Tensor  # (patches,)
    whole_map: torch.Tensor  # (patches, categories, tokens): part of a whole object
    seen_map: torch.Tensor  # the same for any object, whole or truncated by the patch's edge
    scale_map: torch.Tensor  # (patches, 4, tokens)

    @property
    def category(self) -> torch.Tensor:
        """CatNet's logits, the first of which is for no object."""
        return functional.pad(self.present, (1, 0))


class PatchHeads(nn.Module):
    """The trainable part of the three networks. Its attributes' names are in saved weights."""

    def __init__(self, token_width: int, category_count: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(token_width)
        self.local = nn.Linear(token_width, HIDDEN_WIDTH)
        self.summary = nn.Linear(token_width, HIDDEN_WIDTH)
        self.position = nn.Linear(4, HIDDEN_WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GELU(),
                nn.Conv2d(HIDDEN_WIDTH, HIDDEN_WIDTH // 2, 3, padding=dilation, dilation=dilation),
                nn.GELU(),
                nn.Conv2d(HIDDEN_WIDTH // 2, HIDDEN_WIDTH, 1),
            )
            for dilation in (1, 2, 1)
        )
        scale_count = len(SCALE_RATIOS)
        # For each token: its vote, whole and seen by category, then the scales and the table.
        self._output_widths = [category_count, category_count, category_count, scale_count, 1]
        self.votes = nn.Linear(HIDDEN_WIDTH, sum(self._output_widths))

    def forward(self, tokens: torch.Tensor) -> HeadLogits:
        """The logits for tokens of shape (patches, 1 + side * side, width), as a `Trunk` gives."""
        grid_side = math.isqrt(tokens.shape[1] - 1)
        # Each token's position runs from -1 to 1. Its fourth power tells of the patch's edge.
        centres = (2 * torch.arange(grid_side, device=tokens.device) + 1) / grid_side - 1
        positions = torch.cartesian_prod(centres, centres)
        tokens = self.norm(tokens)
        hidden = self.local(tokens[:, 1:]) + self.summary(tokens[:, :1])
        hidden = hidden + self.position(torch.cat([positions, positions**4], dim=1)).to(
            hidden.dtype
        )
        hidden = hidden.unflatten(1, (grid_side, grid_side)).permute(0, 3, 1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        votes = self.votes(functional.gelu(hidden.flatten(2).transpose(1, 2))).float()
        vote, whole, seen, scale, table = votes.transpose(1, 2).split(self._output_widths, dim=1)
        vote = vote + functional.logsigmoid(whole)
        # The scale is read where the votes are.
        attention = vote.logsumexp(dim=1, keepdim=True).softmax(dim=2)
        return HeadLogits(
            present=vote.logsumexp(dim=2) - math.log(grid_side * grid_side),
            scale=(attention * scale).sum(dim=2),
            table=table.mean(dim=(1, 2)),
            whole_map=whole,
            seen_map=seen,
            scale_map=scale,
        )
