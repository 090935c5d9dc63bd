"""Pretrained weights from the model hub, fetched once and cached."""

import io
import logging
import threading
from pathlib import Path
from typing import Any

import huggingface_hub
from tqdm import tqdm

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

MAX_REASON_LENGTH = 120  # characters of an HTTP client's error that are shown

# tqdm's own lock is one between processes, which a worker that is ended would leave behind.
tqdm.set_lock(threading.RLock())


class _Abandoned(BaseException):
    """Carries the progress callback's exception past the handlers for download errors."""


def cached_file(
    repository: str, on_progress: ProgressCallback, name: str = "model.safetensors"
) -> Path:
    """The local path of a hub repository's file, which is downloaded if it is not cached."""
    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    task = f"Downloading {repository}"

    class ProgressBar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            total = options.get("total")
            initial = options.get("initial", 0)
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float = 1) -> None:
            super().update(n)
            try:
                on_progress(task, self.n, self.total or 0)
            except Exception as error:
                raise _Abandoned from error

    on_progress(task, 0, 0)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, tqdm_class=ProgressBar))
    except _Abandoned as abandoned:
        raise abandoned.__cause__ or abandoned from None
    except Exception as error:  # the hub passes on whatever its HTTP clients raise
        reason = cause(error.__cause__ if isinstance(error.__cause__, Exception) else error)
        raise UserError(
            f"cannot download {repository} from the model hub ({reason[:MAX_REASON_LENGTH]}); "
            "the first run needs a network connection"
        ) from error
