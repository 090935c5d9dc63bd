"""Answering questions about a photo with the trunk and its heads."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints, Pixels
from epviewer.networks.patch_heads.heads import PatchHeads
from epviewer.networks.patch_heads.patches import AnnocellCutter
from epviewer.networks.patch_heads.trunks import Trunk
from epviewer.photos.decoder import Photo
from epviewer.records.answers import Answers
from epviewer.util.errors import UserError, cause


class PatchNetworks:
    def __init__(self, trunk: Trunk, heads_file: Path, category_count: int) -> None:
        self.trunk = trunk
        self.category_count = category_count
        try:
            weights = safetensors.torch.load_file(heads_file)
            self._heads = PatchHeads(len(weights["norm.weight"]), category_count)
            self._heads.load_state_dict(weights)
        except (OSError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
            raise UserError(f"{heads_file}: not this model's heads: {cause(error)}") from error
        self._heads.eval().to(trunk.device)

    def predict(self, patches: Pixels) -> Floats:
        """One row a patch: CatNet's proportions, ScaleNet's, then TableNet's probability."""
        return self.predict_in_batches(lambda rows: patches[list(rows)], range(len(patches)))

    @torch.no_grad()
    def predict_in_batches(
        self, cut: Callable[[Sequence[int]], Pixels | torch.Tensor], numbers: Sequence[int]
    ) -> Floats:
        """The same, for patches that are cut a batch at a time."""

        def batch(some: Sequence[int]) -> torch.Tensor:
            views = self.trunk.preprocess(cut(some))
            return torch.stack([self._one_view(view) for view in views]).mean(dim=0)

        return torch.cat(self.trunk.run_batches(batch, numbers)).cpu().numpy()

    def _one_view(self, view: torch.Tensor) -> torch.Tensor:
        logits = self._heads(self.trunk.encode(view).float())
        parts = [logits.category.softmax(1), logits.scale.softmax(1), logits.table.sigmoid()]
        return torch.column_stack(parts)

    def predict_all_cells(self, photo: Photo) -> Floats:
        """A row of `predict` for each annocell. Those that are all padding get zeros."""
        askable = annocells.overlaps_photo(photo.frame)
        patches = AnnocellCutter(photo, self.trunk.spec.patch_size, self.trunk.device)
        some = self.predict_in_batches(patches.cut, np.flatnonzero(askable).tolist())
        every = np.zeros((annocells.CELL_COUNT, some.shape[1]))
        every[askable] = some
        return every

    def make_answerer(self, photo: Photo) -> "PatchHeadAnswerer":
        return PatchHeadAnswerer(self, photo)


def outputs_to_answers(cells: Ints, outputs: Floats) -> Answers:
    """Name the columns of `PatchNetworks.outputs`."""
    first_scale = -1 - len(annocells.SCALE_RATIOS)
    return Answers(cells, outputs[:, :first_scale], outputs[:, first_scale:-1], outputs[:, -1])


class PrecomputedAnswerer:
    """Gives back answers that were worked out earlier, by `PatchNetworks.every_output`."""

    patch_count = 0

    def __init__(self, outputs: Floats) -> None:
        self._outputs = outputs  # one row for every annocell

    def ask(self, cells: Ints) -> Answers:
        return outputs_to_answers(cells, self._outputs[cells])


class PatchHeadAnswerer:
    """No annocell goes through the trunk twice."""

    def __init__(self, networks: PatchNetworks, photo: Photo) -> None:
        self._networks = networks
        trunk = networks.trunk
        self._cut = AnnocellCutter(photo, trunk.spec.patch_size, trunk.device).cut
        columns = networks.category_count + len(annocells.SCALE_RATIOS) + 2
        self._outputs = np.zeros((annocells.CELL_COUNT, columns))
        self._known = np.zeros(annocells.CELL_COUNT, bool)

    @property
    def patch_count(self) -> int:
        return int(self._known.sum())

    def ask(self, cells: Ints) -> Answers:
        new = cells[~self._known[cells]]
        if len(new):
            self._outputs[new] = self._networks.predict_in_batches(self._cut, new.tolist())
            self._known[new] = True
        return outputs_to_answers(cells, self._outputs[cells])
