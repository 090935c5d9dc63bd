"""Answering questions about a photo with the trunk and its heads."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints, Pixels
from epviewer.networks.heads import Heads
from epviewer.networks.patches import AnnocellPatches
from epviewer.networks.trunks import Trunk
from epviewer.scene.answers import Answers
from epviewer.scene.errors import UserError, cause
from epviewer.scene.photo import Photo


class PatchNetworks:
    def __init__(self, trunk: Trunk, heads_file: Path, category_count: int) -> None:
        self.trunk = trunk
        self.category_count = category_count
        try:
            weights = safetensors.torch.load_file(heads_file)
            self._heads = Heads(len(weights["norm.weight"]), category_count)
            self._heads.load_state_dict(weights)
        except (OSError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
            raise UserError(f"{heads_file}: not this model's heads: {cause(error)}") from error
        self._heads.eval().to(trunk.device)

    def outputs(self, patches: Pixels) -> Floats:
        """One row a patch: CatNet's proportions, ScaleNet's, then TableNet's probability."""
        return self.outputs_of(lambda rows: patches[list(rows)], range(len(patches)))

    @torch.no_grad()
    def outputs_of(
        self, cut: Callable[[Sequence[int]], Pixels | torch.Tensor], numbers: Sequence[int]
    ) -> Floats:
        """The same, for patches that are cut a batch at a time."""

        def batch(some: Sequence[int]) -> torch.Tensor:
            views = self.trunk.views(cut(some))
            return torch.stack([self._one_view(view) for view in views]).mean(dim=0)

        return torch.cat(self.trunk.batches(batch, numbers)).cpu().numpy()

    def _one_view(self, view: torch.Tensor) -> torch.Tensor:
        logits = self._heads(self.trunk.tokens(view).float())
        parts = [logits.category.softmax(1), logits.scale.softmax(1), logits.table.sigmoid()]
        return torch.column_stack(parts)

    def every_output(self, photo: Photo) -> Floats:
        """A row of `outputs` for each annocell. Those that are all padding get zeros."""
        askable = annocells.askable(photo.frame)
        patches = AnnocellPatches(photo, self.trunk.choice.patch_size, self.trunk.device)
        some = self.outputs_of(patches.cut, np.flatnonzero(askable).tolist())
        every = np.zeros((annocells.CELL_COUNT, some.shape[1]))
        every[askable] = some
        return every

    def answerer(self, photo: Photo) -> "PhotoAnswerer":
        return PhotoAnswerer(self, photo)


def split_outputs(cells: Ints, outputs: Floats) -> Answers:
    """Name the columns of `PatchNetworks.outputs`."""
    first_scale = -1 - len(annocells.SCALE_RATIOS)
    return Answers(cells, outputs[:, :first_scale], outputs[:, first_scale:-1], outputs[:, -1])


class StoredAnswerer:
    """Gives back answers that were worked out earlier, by `PatchNetworks.every_output`."""

    patches = 0

    def __init__(self, outputs: Floats) -> None:
        self._outputs = outputs  # one row for every annocell

    def ask(self, cells: Ints) -> Answers:
        return split_outputs(cells, self._outputs[cells])


class PhotoAnswerer:
    """No annocell goes through the trunk twice."""

    def __init__(self, networks: PatchNetworks, photo: Photo) -> None:
        self._networks = networks
        trunk = networks.trunk
        self._cut = AnnocellPatches(photo, trunk.choice.patch_size, trunk.device).cut
        columns = networks.category_count + len(annocells.SCALE_RATIOS) + 2
        self._outputs = np.zeros((annocells.CELL_COUNT, columns))
        self._known = np.zeros(annocells.CELL_COUNT, bool)

    @property
    def patches(self) -> int:
        return int(self._known.sum())

    def ask(self, cells: Ints) -> Answers:
        new = cells[~self._known[cells]]
        if len(new):
            self._outputs[new] = self._networks.outputs_of(self._cut, new.tolist())
            self._known[new] = True
        return split_outputs(cells, self._outputs[cells])
