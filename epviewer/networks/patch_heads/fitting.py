"""Fitting the heads to stored tokens."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from epviewer.geometry.arrays import Bools, Floats
from epviewer.networks.devices import fast_precision
from epviewer.networks.patch_heads.heads import HeadLogits, PatchHeads
from epviewer.networks.patch_heads.token_store import TokenStore
from epviewer.util.files import atomic_write
from epviewer.util.progress import ProgressCallback

BATCH_SIZE = 64
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.2
DROPOUT = 0.2  # share of the trunk's channels hidden from each patch
MAP_WEIGHT = 8.0


@dataclass(frozen=True, eq=False)
class HeadTargets:
    """What the heads should say, one row a patch."""

    counts: Floats  # (patches, categories): whole objects
    known: Bools  # (patches, categories): false where the labels leave presence open
    scale: Floats  # (patches, 4): proportions, or zeros for a patch that holds nothing
    table: Floats  # (patches,): 0, 1, or NaN in between
    whole_map: Floats  # (patches, categories, tokens), NaN where unknown
    seen_map: Floats
    scale_map: Floats  # (patches, 4, tokens): proportions times the whole objects' cover


def fit_heads(
    store: TokenStore,
    targets: HeadTargets,
    epochs: int,
    checkpoint: Path,
    out: Path,
    device: torch.device,
    rng: np.random.Generator,
    report: ProgressCallback,
) -> None:
    """Write fitted heads to `out`, going on from `checkpoint` if an earlier call left one."""
    seeds = rng.integers(2**31, size=1 + epochs)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(seeds[-1]))
        heads = PatchHeads(store.shape[1], targets.counts.shape[1]).to(device)
    optimiser = torch.optim.AdamW(heads.parameters(), weight_decay=WEIGHT_DECAY)
    batch_count = math.ceil(len(targets.counts) / BATCH_SIZE)
    # In float16 the gradients would need scaling.
    precision = torch.bfloat16 if fast_precision(device) is torch.bfloat16 else torch.float32

    for epoch in range(_restore(checkpoint, heads, optimiser), epochs):
        epoch_rng = np.random.default_rng(seeds[epoch])
        order = epoch_rng.permutation(len(targets.counts))
        for number, rows in enumerate(np.array_split(order, batch_count)):
            done = (epoch + number / batch_count) / epochs
            report("Fitting the heads", done, 1)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.01 + 20 * done, 1 - done)
            kept = (epoch_rng.random((len(rows), 1, store.shape[1])) > DROPOUT) / (1 - DROPOUT)
            tokens = store.read(rows).to(device, precision)
            tokens *= torch.from_numpy(kept).to(precision).to(device)
            batch = {
                field.name: torch.from_numpy(getattr(targets, field.name)[rows]).float().to(device)
                for field in fields(targets)
            }
            with torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16):
                logits = heads(tokens)
            optimiser.zero_grad()
            torch.autograd.backward(_loss(logits, batch))
            torch.nn.utils.clip_grad_norm_(heads.parameters(), 2.0)
            optimiser.step()
        moments = {
            f"{number} {name}": value
            for number, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        _save(checkpoint, heads.state_dict() | moments | {"epochs": torch.tensor(epoch + 1)})
    _save(out, heads.state_dict())


def _loss(logits: HeadLogits, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    counts = batch["counts"]
    known = batch["known"] > 0
    # A patch counts once for each object in it (section 5.1.1). Categories whose presence is
    # open are left out of the softmax, so that they are neither rewarded nor punished.
    shares = torch.column_stack([counts.sum(dim=1) == 0, counts])
    shares = shares / shares.sum(dim=1, keepdim=True)
    category = logits.category.masked_fill(functional.pad(~known, (1, 0)), -1e4)
    present = (counts > 0).float().masked_fill(~known, math.nan)
    scale_map = -(batch["scale_map"] * logits.scale_map.log_softmax(dim=1)).sum(dim=1).mean()
    maps = _binary(logits.whole_map, batch["whole_map"])
    maps = maps + _binary(logits.seen_map, batch["seen_map"]) + scale_map / 4
    return (
        functional.cross_entropy(category, shares) / 2
        + _binary(logits.present, present) * counts.shape[1]
        + functional.cross_entropy(logits.scale, batch["scale"])
        + _binary(logits.table, batch["table"]) / 2
        + maps * MAP_WEIGHT
    )


def _binary(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, to which a NaN target adds nothing."""
    weight = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weight)


def _save(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    with atomic_write(path) as draft:
        plain = {name: value.cpu().contiguous() for name, value in tensors.items()}
        draft.write_bytes(safetensors.torch.save(plain))


def _restore(checkpoint: Path, heads: PatchHeads, optimiser: torch.optim.Optimizer) -> int:
    """Returns how many epochs are done."""
    if not checkpoint.exists():
        return 0
    saved = safetensors.torch.load(checkpoint.read_bytes())
    epochs = int(saved.pop("epochs"))
    heads.load_state_dict({name: saved.pop(name) for name in heads.state_dict()})
    state = optimiser.state_dict()
    for key, value in saved.items():
        number, name = key.split()
        state["state"].setdefault(int(number), {})[name] = value
    optimiser.load_state_dict(state)
    return epochs
