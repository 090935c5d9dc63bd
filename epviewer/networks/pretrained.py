"""Loading a transformers checkpoint from the hub's cache."""

from pathlib import Path
from typing import Any

import safetensors
import transformers

from epviewer.networks.download import cached_file
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback


def fetch_checkpoint(repository: str, report: ProgressCallback, *extras: str) -> Path:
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
