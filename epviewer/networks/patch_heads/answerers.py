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
    """A trunk with trained heads: CatNet, ScaleNet and TableNet (section 5.1)."""

    def __init__(self, trunk: Trunk, heads_file: Path, category_count: int) -> None:
        self.trunk = trunk
        self.category_count = category_count
        try:
            weights = safetensors.torch.load_file(heads_file)
            self._heads = PatchHeads(len(weights["norm.weight"]), category_count)
            self._heads.load_state_dict(weights)
        except (OSError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
            raise UserError(f"{heads_file}: not this model's heads: {cause(error)}") from error
        self._heads.eval()  # they are small, and stay on the CPU

    def predict(self, patches: Pixels) -> Floats:
        """A row for each patch: CatNet's proportions, ScaleNet's, then TableNet's probability.

        `patches` has the shape (n, size, size, 3).
        """
        return self.predict_in_batches(lambda rows: patches[list(rows)], range(len(patches)))

    @torch.no_grad()
    def predict_in_batches(
        self, cut_patches: Callable[[Sequence[int]], Pixels], indices: Sequence[int]
    ) -> Floats:
        """As `predict`, for patches that are cut a batch of `indices` at a time."""

        def predict_batch(batch: Sequence[int]) -> torch.Tensor:
            views = self.trunk.views(cut_patches(batch))
            return torch.stack([self._predict_view(view) for view in views]).mean(dim=0)

        return torch.cat(self.trunk.run_batches(predict_batch, indices)).numpy()

    def _predict_view(self, view: Pixels) -> torch.Tensor:
        logits = self._heads(torch.from_numpy(self.trunk.encode(view)))
        parts = [logits.category.softmax(1), logits.scale.softmax(1), logits.table.sigmoid()]
        return torch.column_stack(parts)

    def predict_all_cells(self, photo: Photo) -> Floats:
        """A row of `predict` for each annocell. Those that are all padding get zeros."""
        is_askable = annocells.overlaps_photo(photo.frame)
        patches = AnnocellCutter(photo, self.trunk.spec.patch_size)
        outputs = self.predict_in_batches(patches.cut, np.flatnonzero(is_askable).tolist())
        all_outputs = np.zeros((annocells.CELL_COUNT, outputs.shape[1]))
        all_outputs[is_askable] = outputs
        return all_outputs

    def make_answerer(self, photo: Photo) -> "PatchHeadAnswerer":
        return PatchHeadAnswerer(self, photo)


def outputs_to_answers(cells: Ints, outputs: Floats) -> Answers:
    """Split rows of `PatchNetworks.predict` into the three networks' answers."""
    first_scale = -1 - len(annocells.SCALE_RATIOS)
    return Answers(
        cells,
        categories=outputs[:, :first_scale],
        scales=outputs[:, first_scale:-1],
        table=outputs[:, -1],
    )


class PrecomputedAnswerer:
    """Gives back answers that were worked out earlier, by `PatchNetworks.predict_all_cells`."""

    patch_count = 0

    def __init__(self, outputs: Floats) -> None:
        self._outputs = outputs  # one row for every annocell

    def ask(self, cells: Ints) -> Answers:
        return outputs_to_answers(cells, self._outputs[cells])


class PatchHeadAnswerer:
    """Answers questions about one photo. No annocell goes through the trunk twice."""

    def __init__(self, networks: PatchNetworks, photo: Photo) -> None:
        self._networks = networks
        self._cut_patches = AnnocellCutter(photo, networks.trunk.spec.patch_size).cut
        # One more for CatNet's "no object", and one for TableNet.
        column_count = networks.category_count + len(annocells.SCALE_RATIOS) + 2
        self._outputs = np.zeros((annocells.CELL_COUNT, column_count))
        self._is_predicted = np.zeros(annocells.CELL_COUNT, bool)

    @property
    def patch_count(self) -> int:
        """How many annocells have gone through the trunk."""
        return int(self._is_predicted.sum())

    def ask(self, cells: Ints) -> Answers:
        new_cells = cells[~self._is_predicted[cells]]
        if len(new_cells):
            self._outputs[new_cells] = self._networks.predict_in_batches(
                self._cut_patches, new_cells.tolist()
            )
            self._is_predicted[new_cells] = True
        return outputs_to_answers(cells, self._outputs[cells])
