"""Pretrained weights from the model hub, fetched once and cached."""

import errno
import io
import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
LATEST_REVISION = "main"
REFUSALS = (401, 403, 404)  # HTTP's codes, by which a hub or its mirror says that it has no file
MAX_REASON_LENGTH = 120  # characters of an HTTP client's error that are shown

# tqdm's own lock is one between processes, which a worker that is ended would leave behind.
tqdm.set_lock(threading.RLock())


class Checkpoint(Protocol):
    """A network's weights and configuration, wherever they are kept."""

    @property
    def identity(self) -> str:
        """Text that changes whenever the files do. Asking for it downloads nothing."""

    def fetch(self, on_progress: ProgressCallback) -> Path:
        """The folder that holds the files."""


@dataclass(frozen=True)
class HubCheckpoint:
    """Some files of a repository on the model hub, at one commit."""

    repository: str
    revision: str
    files: tuple[str, ...] = (CONFIG_FILE, WEIGHTS_FILE)

    @property
    def identity(self) -> str:
        return f"{self.repository}@{self.revision}"

    def fetch(self, on_progress: ProgressCallback) -> Path:
        paths = [
            cached_file(self.repository, name, self.revision, on_progress) for name in self.files
        ]
        return paths[0].parent


@dataclass(frozen=True)
class FolderCheckpoint:
    """A folder as `save_pretrained` writes it."""

    folder: Path

    @property
    def identity(self) -> str:
        files = sorted(path for path in self.folder.iterdir() if path.is_file())
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return ascii((str(self.folder.resolve()), stamps))

    def fetch(self, on_progress: ProgressCallback) -> Path:
        return self.folder


class NotOnHubError(UserError):
    """The hub answered, but has no such file for this user."""


class _Abandoned(BaseException):
    """Carries the progress callback's exception past the handlers for download errors."""


def cached_file(repository: str, name: str, revision: str, on_progress: ProgressCallback) -> Path:
    """The local path of a hub repository's file, which is downloaded if it is not cached."""
    import huggingface_hub  # a launch that finds its exports needs none of it

    cached = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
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
        _check_hub_has(repository, name, revision)
        path = huggingface_hub.hf_hub_download(
            repository, name, revision=revision, tqdm_class=ProgressBar
        )
    except _Abandoned as abandoned:
        raise abandoned.__cause__ or abandoned from None
    except NotOnHubError:
        raise
    except OSError as error:
        if error.filename or error.errno == errno.ENOSPC:
            raise UserError(f"cannot keep {repository} on the disk: {cause(error)}") from error
        raise _unreachable(repository, error) from error
    except Exception as error:  # the hub passes on whatever its HTTP clients raise
        raise _unreachable(repository, error) from error
    return Path(path)


def _check_hub_has(repository: str, name: str, revision: str) -> None:
    """Ask once. With no connection, the download itself would try for half a minute, silently."""
    import huggingface_hub
    from huggingface_hub.errors import HfHubHTTPError

    url = huggingface_hub.hf_hub_url(repository, name, revision=revision)
    try:
        huggingface_hub.get_hf_file_metadata(url)
    except HfHubHTTPError as error:  # a busy hub's is left for the download, which tries again
        if error.response.status_code in REFUSALS:
            raise NotOnHubError(
                f"the model hub gives no {name} of {repository}; "
                "check the name, and log in with `hf auth login` if it is private"
            ) from error


def _unreachable(repository: str, error: Exception) -> UserError:
    reason = cause(error.__cause__ if isinstance(error.__cause__, Exception) else error)
    return UserError(
        f"cannot download {repository} from the model hub ({reason[:MAX_REASON_LENGTH]}); "
        "the first run needs a network connection"
    )
