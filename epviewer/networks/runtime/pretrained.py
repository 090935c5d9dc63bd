"""Loading a transformers checkpoint from a folder."""

from pathlib import Path
from typing import Any

import safetensors
import transformers

from epviewer.util.errors import UserError, cause


def silence_transformers() -> None:
    """Keep transformers from listing every weight that a checkpoint has to spare."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def load_pretrained(loader_class: Any, folder: Path) -> Any:
    """An instance of a transformers model or tokenizer class, from a checkpoint's folder."""
    silence_transformers()
    try:
        return loader_class.from_pretrained(folder)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(f"{folder}: damaged ({cause(error)}); delete it") from error
