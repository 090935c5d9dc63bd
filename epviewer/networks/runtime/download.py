"""Pretrained weights from the model hub, fetched once and cached."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from epviewer.networks.runtime import hub_cache
from epviewer.networks.runtime.hub_cache import HubFile
from epviewer.networks.runtime.hub_transfer import CONNECTING, HubTransfer
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
LATEST_REVISION = "main"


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
        if missing := self.missing_files():
            companions = [file for other in _companions.get() for file in other.missing_files()]
            optional = [file for file in dict.fromkeys(companions) if file not in missing]
            _download(missing, optional, on_progress)
        return _downloaded_path(self._hub_files()[0]).parent

    def missing_files(self) -> list[HubFile]:
        """Those that the cache lacks, or has damaged. This opens no connection."""
        return [file for file in self._hub_files() if not _is_cached(file)]

    def _hub_files(self) -> list[HubFile]:
        return [HubFile(self.repository, self.revision, name) for name in self.files]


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


_companions: ContextVar[tuple[HubCheckpoint, ...]] = ContextVar("companions", default=())


@contextmanager
def downloading_together(checkpoints: Iterable[HubCheckpoint]) -> Iterator[None]:
    """Within the block, the first checkpoint that has to be downloaded brings these along.

    A first run then has one bar, and needs its network only once. A later run, which finds its
    exports and fetches nothing, does not even look for them.
    """
    token = _companions.set((*_companions.get(), *checkpoints))
    try:
        yield
    finally:
        _companions.reset(token)


def cached_file(repository: str, name: str, revision: str, on_progress: ProgressCallback) -> Path:
    """The local path of a small file of the hub, which is downloaded with no bar of its own."""
    file = HubFile(repository, revision, name)
    if not _is_cached(file):
        _download([file], [], lambda *_: on_progress(CONNECTING, 0, 0))
    return _downloaded_path(file)


def names_on_hub(
    repository: str, revision: str, names: Sequence[str], on_progress: ProgressCallback
) -> list[str]:
    """Those of the names that the repository has a file of."""
    files = [HubFile(repository, revision, name) for name in names]
    versions = HubTransfer(on_progress).look_up(files, optional=files)
    return [version.file.name for version in versions]


def _download(
    needed: list[HubFile], optional: list[HubFile], on_progress: ProgressCallback
) -> None:
    transfer = HubTransfer(on_progress)
    transfer.download(transfer.look_up([*needed, *optional], optional))


def _is_cached(file: HubFile) -> bool:
    path = hub_cache.cached_path(file)
    return path is not None and hub_cache.is_intact(path)


def _downloaded_path(file: HubFile) -> Path:
    if path := hub_cache.cached_path(file):
        return path
    raise UserError(f"{file.name} of {file.repository} has gone from the hub's cache; try again")
