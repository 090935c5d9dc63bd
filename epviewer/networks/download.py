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

# Its own lock is one between processes, which a worker that is ended would leave behind.
tqdm.set_lock(threading.RLock())


class _Abandoned(BaseException):
    """Carries a report's own exception past the handlers for download errors."""


def cached_file(repository: str, report: ProgressCallback, name: str = "model.safetensors") -> Path:
    """Once it is cached, the network is not touched."""
    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    task = f"Downloading {repository}"

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            total = options.get("total")
            initial = options.get("initial", 0)
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float = 1) -> None:
            super().update(n)
            try:
                report(task, self.n, self.total or 0)
            except Exception as error:
                raise _Abandoned from error

    report(task, 0, 0)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, tqdm_class=Bar))
    except _Abandoned as abandoned:
        raise abandoned.__cause__ or abandoned from None
    except Exception as error:  # the hub passes on whatever its HTTP clients raise
        why = cause(error.__cause__ if isinstance(error.__cause__, Exception) else error)
        raise UserError(
            f"cannot download {repository} from the model hub ({why[:120]}); "
            "the first run needs a network connection"
        ) from error
