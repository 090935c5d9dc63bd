"""Loading a transformers checkpoint from the hub's cache, and feeding it pixels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import torch
import transformers
from PIL import Image

from epviewer.networks.download import cached_file
from epviewer.scene.errors import UserError, cause
from epviewer.scene.progress import Report


def checkpoint(repository: str, report: Report, *extras: str) -> Path:
    """The folder that holds the weights, the configuration and the extra files."""
    for name in ("config.json", *extras):
        cached_file(repository, report, name)
    return cached_file(repository, report).parent


def loaded(kind: Any, folder: Path) -> Any:
    # It would list every weight that the checkpoint has to spare.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        return kind.from_pretrained(folder)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(f"{folder}: damaged ({cause(error)}); delete it") from error


def as_batch(
    image: Image.Image, mean: Sequence[float], spread: Sequence[float], device: torch.device
) -> torch.Tensor:
    pixels = torch.from_numpy(np.array(image)).to(device) / 255
    standard = (pixels - pixels.new_tensor(mean)) / pixels.new_tensor(spread)
    return standard.permute(2, 0, 1)[None]


def corner_boxes(centred: torch.Tensor) -> torch.Tensor:
    centres, halves = centred[:, :2], centred[:, 2:] / 2
    return torch.hstack([centres - halves, centres + halves]).clamp(0, 1)
