"""Checks of the device, the models and the caches."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from epviewer.services.doctor.findings import Finding, torch_advice
from epviewer.util import torch_build
from epviewer.util.errors import UserError

MIN_FREE_BYTES = 3 * 10**9  # for the downloaded networks and their exports


def check_device() -> Iterator[Finding]:
    from epviewer.networks.runtime import devices

    choice = devices.best_device()
    text = f"{choice.device}, since {choice.reason}"
    card = torch_build.find_nvidia_card()
    if card is None:
        yield Finding("device", text)
        return
    mend = _card_advice(card) if choice.device == devices.CPU else ""
    yield Finding("device", text, mend)
    yield Finding(
        "card", f"{card.name}, compute capability {card.capability}, driver {card.driver}"
    )


def _card_advice(card: torch_build.NvidiaCard) -> str:
    """What would put an unused card to work."""
    build = torch_build.best_build(card)
    if build == torch_build.CPU_BUILD:
        return "nothing can, as no build of torch has code for so old a card"
    if card.driver < torch_build.MIN_DRIVER[build]:
        return f"update NVIDIA's driver to {torch_build.MIN_DRIVER[build]} or newer"
    return torch_advice(build)


def check_processor() -> Iterator[Finding]:
    from epviewer.networks.runtime.cpu_runner import has_bfloat16

    precision = "bfloat16" if has_bfloat16() else "float32"
    yield Finding("processor", f"{os.cpu_count()} threads; OpenVINO computes in {precision}")


def check_shipped_models() -> Iterator[Finding]:
    from epviewer.pursuit.model_folder import resolve_model_folder
    from epviewer.pursuit.model_priors import read_model_priors
    from epviewer.pursuit.recipe_spec import Recipe

    for recipe in Recipe:
        try:
            folder = resolve_model_folder(None, recipe)
            read_model_priors(folder)
        except UserError as error:
            yield Finding(recipe, str(error), "install epviewer again", is_broken=True)
        else:
            yield Finding(recipe, str(folder))


def check_networks() -> Iterator[Finding]:
    from epviewer.networks import segmenter
    from epviewer.networks.detectors import detr, owl
    from epviewer.networks.patch_heads import trunks
    from epviewer.networks.runtime.download import HubCheckpoint
    from epviewer.networks.runtime.hub_cache import cached_path

    trunk = trunks.trunk_definition(trunks.DEFAULT_TRUNK).checkpoint
    assert isinstance(trunk, HubCheckpoint)
    checkpoints = {
        "DETR": detr.CHECKPOINT,
        "OWL-ViT": owl.CHECKPOINT,
        "SAM 2": segmenter.CHECKPOINT,
        "DINOv2": trunk,
    }
    for name, checkpoint in checkpoints.items():
        missing = checkpoint.missing_files()
        if any(map(cached_path, missing)):
            state = "damaged; its next use downloads it again"
        elif missing:
            state = "not downloaded; its first use does that"
        else:
            state = "downloaded"
        yield Finding(name, f"{checkpoint.repository}: {state}")


def check_caches() -> Iterator[Finding]:
    import platformdirs

    from epviewer.networks.runtime.hub_cache import cache_folder

    yield _describe_folder("prepared", platformdirs.user_cache_path("epviewer"))
    yield _describe_folder("model hub", cache_folder(), "set HF_HOME to a folder on another disk")
    yield _describe_folder("demo and runs", platformdirs.user_data_path("epviewer"))


def _describe_folder(subject: str, folder: Path, other_way: str = "") -> Finding:
    """How much a folder holds, and whether more fits. It need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    free = shutil.disk_usage(existing).free
    text = f"{folder}: {_size_of(folder) / 1e6:,.0f} MB, with {free / 1e9:,.1f} GB free"
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK):
        text += "; it cannot be written"
        mend = f"make {existing} a folder that you can write in"
    elif free < MIN_FREE_BYTES:
        mend = f"free {MIN_FREE_BYTES / 1e9:.0f} GB on that disk"
    else:
        return Finding(subject, text)
    return Finding(subject, text, f"{mend}, or {other_way}" if other_way else mend)


def _size_of(folder: Path) -> int:
    """In bytes. A link counts as itself, so the hub's files count once."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += Path(parent, name).lstat().st_size
    return size
