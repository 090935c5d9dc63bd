"""The stage that fits CatNet, ScaleNet and TableNet."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Pixels
from epviewer.networks.patch_heads.fitting import fit_heads
from epviewer.networks.patch_heads.patches import PatchCutter
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.networks.patch_heads.trunks import Trunk
from epviewer.photos.decoder import read_photo
from epviewer.training.dissertation.patches import PatchPlan, patch_targets
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback


def cut_patches(plan: PatchPlan, size: int) -> Pixels:
    """The planned patches of a photo, mirrored where planned, shape (patches, size, size, 3)."""
    patches = PatchCutter(read_photo(plan.example.path), size).cut(plan.squares)
    patches[plan.mirrored] = patches[plan.mirrored, :, ::-1]
    return patches


def train_heads(
    plans: Sequence[PatchPlan],
    trunk: Trunk,
    epochs: int,
    work_folder: Path,
    heads_path: Path,
    rng: np.random.Generator,
    on_progress: ProgressCallback,
) -> None:
    """Run the trunk on the planned patches, fit the heads to its tokens, and write them.

    What an interrupted call left in `work_folder` is not done again.
    """
    tokens = TokenStore(work_folder / "tokens.float16", trunk)
    plan_ends = np.cumsum([len(plan.squares) for plan in plans])
    patch_count = plan_ends[-1]
    needed_bytes = int(patch_count - len(tokens)) * tokens.row_bytes
    if needed_bytes > shutil.disk_usage(work_folder).free:
        raise UserError(
            f"{work_folder}: training needs {needed_bytes / 1e9:.1f} GB of free disk space"
        )
    for plan, plan_end in zip(plans, plan_ends, strict=True):
        missing_count = plan_end - len(tokens)
        if missing_count > 0:
            on_progress("Running the trunk on patches", len(tokens), patch_count)
            tokens.append(cut_patches(plan, trunk.spec.patch_size)[-missing_count:])

    grid_side = math.isqrt(tokens.shape[0] - 1)  # one token is not of the grid
    targets = patch_targets(plans, grid_side)
    checkpoint = work_folder / "checkpoint.safetensors"
    fit_heads(tokens, targets, epochs, checkpoint, heads_path, trunk.device, rng, on_progress)
