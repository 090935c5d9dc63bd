"""CatNet, ScaleNet and TableNet (section 5.1), as three outputs over a trunk's tokens.

Each token votes for whole objects at its own place, and a patch's answer pools the votes. The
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
    present: torch.Tensor  # (patches, categories): log odds of a whole object against none
    scale: torch.Tensor  # (patches, 4)
    table: torch.Tensor  # (patches,)
    whole_map: torch.Tensor  # (patches, categories, tokens): part of a whole object
    seen_map: torch.Tensor  # the same for any object, whole or cut by the patch's edge
    scale_map: torch.Tensor  # (patches, 4, tokens)

    @property
    def category(self) -> torch.Tensor:
        """CatNet's logits, the first of which is for no object."""
        return functional.pad(self.present, (1, 0))


class PatchHeads(nn.Module):
    def __init__(self, token_width: int, category_count: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(token_width)
        self.local = nn.Linear(token_width, HIDDEN_WIDTH)
        self.summary = nn.Linear(token_width, HIDDEN_WIDTH)
        self.position = nn.Linear(4, HIDDEN_WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GELU(),
                nn.Conv2d(HIDDEN_WIDTH, HIDDEN_WIDTH // 2, 3, padding=reach, dilation=reach),
                nn.GELU(),
                nn.Conv2d(HIDDEN_WIDTH // 2, HIDDEN_WIDTH, 1),
            )
            for reach in (1, 2, 1)
        )
        scales = len(SCALE_RATIOS)
        self._splits = [category_count] * 3 + [scales, 1]
        self.votes = nn.Linear(HIDDEN_WIDTH, sum(self._splits))

    def forward(self, tokens: torch.Tensor) -> HeadLogits:
        grid = math.isqrt(tokens.shape[1] - 1)
        steps = (2 * torch.arange(grid, device=tokens.device) + 1) / grid - 1
        places = torch.cartesian_prod(steps, steps)
        tokens = self.norm(tokens)
        hidden = self.local(tokens[:, 1:]) + self.summary(tokens[:, :1])
        hidden = hidden + self.position(torch.cat([places, places**4], dim=1)).to(hidden.dtype)
        hidden = hidden.unflatten(1, (grid, grid)).permute(0, 3, 1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        votes = self.votes(functional.gelu(hidden.flatten(2).transpose(1, 2))).float()
        vote, whole, seen, scale, table = votes.transpose(1, 2).split(self._splits, dim=1)
        vote = vote + functional.logsigmoid(whole)
        attention = vote.logsumexp(dim=1, keepdim=True).softmax(dim=2)
        return HeadLogits(
            present=vote.logsumexp(dim=2) - math.log(grid * grid),
            scale=(attention * scale).sum(dim=2),
            table=table.mean(dim=(1, 2)),
            whole_map=whole,
            seen_map=seen,
            scale_map=scale,
        )
