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
    patches = PatchCutter(read_photo(plan.example.path), size).cut(plan.squares)
    patches[plan.mirrored] = patches[plan.mirrored, :, ::-1]
    return patches


def train_heads(
    plans: Sequence[PatchPlan],
    trunk: Trunk,
    epochs: int,
    work: Path,
    out: Path,
    rng: np.random.Generator,
    report: ProgressCallback,
) -> None:
    """Write the heads to `out`. What is in `work` from an interrupted call is not redone."""
    store = TokenStore(work / "tokens.float16", trunk)
    ends = np.cumsum([len(plan.squares) for plan in plans])
    needed = int(ends[-1] - len(store)) * store.row_bytes
    if needed > shutil.disk_usage(work).free:
        raise UserError(f"{work}: training needs {needed / 1e9:.1f} GB of free disk space")
    for plan, end in zip(plans, ends, strict=True):
        if (missing := end - len(store)) > 0:
            report("Running the trunk on patches", len(store), ends[-1])
            store.append(cut_patches(plan, trunk.spec.patch_size)[-missing:])
    targets = patch_targets(plans, math.isqrt(store.shape[0] - 1))
    checkpoint = work / "checkpoint.safetensors"
    fit_heads(store, targets, epochs, checkpoint, out, trunk.device, rng, report)
