"""Fitting the heads to stored tokens."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from epviewer.geometry.arrays import Bools, Floats
from epviewer.networks.patch_heads.heads import HeadLogits, PatchHeads
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.networks.runtime.cpu_runner import has_bfloat16
from epviewer.networks.runtime.devices import CPU, CUDA
from epviewer.networks.runtime.torch_runner import fast_precision
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback

BATCH_SIZE = 64
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.2
DROPOUT = 0.2  # fraction of the trunk's channels hidden from each patch
MAP_WEIGHT = 8.0  # of the tokens' losses, against those of the whole patch
MAX_GRADIENT_NORM = 2.0
# The learning rate climbs from this fraction of LEARNING_RATE, and then falls evenly to zero.
WARM_UP_START = 0.01
WARM_UP_SLOPE = 20  # times as fast as it falls
EXCLUDED_LOGIT = -1e4  # which a softmax gives no weight


@dataclass(frozen=True, eq=False)
class HeadTargets:
    """What the heads should say, one row a patch."""

    counts: Floats  # (patches, categories): whole objects
    known: Bools  # (patches, categories): false where the labels leave presence open
    scale: Floats  # (patches, 4): proportions, or zeros for a patch that contains nothing
    table: Floats  # (patches,): 0, 1, or NaN in between
    whole_map: Floats  # (patches, categories, tokens), NaN where unknown
    seen_map: Floats  # the same for any object, whole or truncated
    scale_map: Floats  # (patches, 4, tokens): proportions times the whole objects' cover


def fit_heads(
    store: TokenStore,
    targets: HeadTargets,
    epochs: int,
    checkpoint: Path,
    heads_file: Path,
    trunk_device: str,
    rng: np.random.Generator,
    on_progress: ProgressCallback,
) -> None:
    """Write fitted heads to `heads_file`, going on from `checkpoint` if there is one."""
    device = CUDA if trunk_device == CUDA else CPU  # MPS may be used from one thread only
    seeds = rng.integers(2**31, size=1 + epochs)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(seeds[-1]))
        heads = PatchHeads(store.shape[1], targets.counts.shape[1]).to(device)
    optimiser = torch.optim.AdamW(heads.parameters(), weight_decay=WEIGHT_DECAY)
    batch_count = math.ceil(len(targets.counts) / BATCH_SIZE)
    precision = _fitting_precision(device)

    for epoch in range(_restore_checkpoint(checkpoint, heads, optimiser), epochs):
        epoch_rng = np.random.default_rng(seeds[epoch])
        order = epoch_rng.permutation(len(targets.counts))
        for batch_index, rows in enumerate(np.array_split(order, batch_count)):
            fraction_done = (epoch + batch_index / batch_count) / epochs
            on_progress("Fitting the heads", fraction_done, 1)
            optimiser.param_groups[0]["lr"] = _learning_rate(fraction_done)
            tokens = store.read(rows).to(device, precision)
            tokens *= _dropout_factors(tokens, epoch_rng).to(precision).to(device)
            batch = {
                field.name: torch.from_numpy(getattr(targets, field.name)[rows]).float().to(device)
                for field in fields(targets)
            }
            with torch.autocast(device, torch.bfloat16, enabled=precision == torch.bfloat16):
                logits = heads(tokens)
            optimiser.zero_grad()
            torch.autograd.backward(_loss(logits, batch))
            torch.nn.utils.clip_grad_norm_(heads.parameters(), MAX_GRADIENT_NORM)
            optimiser.step()
        _save_checkpoint(checkpoint, heads, optimiser, epochs_done=epoch + 1)
    _save_tensors(heads_file, heads.state_dict())


def _fitting_precision(device: str) -> torch.dtype:
    """bfloat16 where it is quick. In float16 the gradients would need scaling."""
    is_quick = has_bfloat16() if device == CPU else fast_precision(device) is torch.bfloat16
    return torch.bfloat16 if is_quick else torch.float32


def _learning_rate(fraction_done: float) -> float:
    return LEARNING_RATE * min(WARM_UP_START + WARM_UP_SLOPE * fraction_done, 1 - fraction_done)


def _dropout_factors(tokens: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Factors of shape (patches, 1, width), which hide the same channels from all of a patch."""
    patch_count, _, width = tokens.shape
    keep = rng.random((patch_count, 1, width)) > DROPOUT
    return torch.from_numpy(keep / (1 - DROPOUT))


def _loss(logits: HeadLogits, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """The loss of a batch, whose keys are the fields of `HeadTargets`."""
    counts = batch["counts"]
    is_known = batch["known"] > 0
    # A patch counts once for each object in it (section 5.1.1). Categories whose presence is
    # open are left out of the softmax, so that they are neither rewarded nor punished.
    proportions = torch.column_stack([counts.sum(dim=1) == 0, counts])
    proportions = proportions / proportions.sum(dim=1, keepdim=True)
    category_logits = logits.category.masked_fill(functional.pad(~is_known, (1, 0)), EXCLUDED_LOGIT)
    present = (counts > 0).float().masked_fill(~is_known, math.nan)
    scale_map_loss = -(batch["scale_map"] * logits.scale_map.log_softmax(dim=1)).sum(dim=1).mean()
    map_loss = _binary_loss(logits.whole_map, batch["whole_map"])
    map_loss = map_loss + _binary_loss(logits.seen_map, batch["seen_map"]) + scale_map_loss / 4
    return (
        functional.cross_entropy(category_logits, proportions) / 2
        + _binary_loss(logits.present, present) * counts.shape[1]
        + functional.cross_entropy(logits.scale, batch["scale"])
        + _binary_loss(logits.table, batch["table"]) / 2
        + map_loss * MAP_WEIGHT
    )


def _binary_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, to which a NaN target adds nothing."""
    weight = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weight)


def _save_tensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    with atomic_write(path) as temporary:
        cpu_tensors = {name: value.cpu().contiguous() for name, value in tensors.items()}
        temporary.write_bytes(safetensors.torch.save(cpu_tensors))


def _save_checkpoint(
    checkpoint: Path, heads: PatchHeads, optimiser: torch.optim.Optimizer, epochs_done: int
) -> None:
    tensors = heads.state_dict()
    for parameter_index, state in optimiser.state_dict()["state"].items():
        for name, value in state.items():
            tensors[f"{parameter_index} {name}"] = value
    tensors["epochs"] = torch.tensor(epochs_done)
    _save_tensors(checkpoint, tensors)


def _restore_checkpoint(
    checkpoint: Path, heads: PatchHeads, optimiser: torch.optim.Optimizer
) -> int:
    """Load the heads' and the optimiser's state, and return how many epochs are done."""
    if not checkpoint.exists():
        return 0
    saved = safetensors.torch.load(checkpoint.read_bytes())
    epochs = int(saved.pop("epochs"))
    heads.load_state_dict({name: saved.pop(name) for name in heads.state_dict()})
    state = optimiser.state_dict()
    for key, value in saved.items():
        parameter_index, name = key.split()
        state["state"].setdefault(int(parameter_index), {})[name] = value
    optimiser.load_state_dict(state)
    return epochs
