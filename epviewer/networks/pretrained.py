"""Loading a transformers checkpoint from the hub's cache."""

from pathlib import Path
from typing import Any

import safetensors
import transformers

from epviewer.networks.download import cached_file
from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback


def fetch_checkpoint(repository: str, on_progress: ProgressCallback, *extra_files: str) -> Path:
    """The folder with a repository's weights, configuration and extra files, downloaded once."""
    for name in ("config.json", *extra_files):
        cached_file(repository, on_progress, name)
    return cached_file(repository, on_progress).parent


def loaded(model_class: Any, folder: Path) -> Any:
    """An instance of a transformers model class, loaded quietly from a checkpoint's folder."""
    # It would list every weight that the checkpoint has to spare.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        return model_class.from_pretrained(folder)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(f"{folder}: damaged ({cause(error)}); delete it") from error
