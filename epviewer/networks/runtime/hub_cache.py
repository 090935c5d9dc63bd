"""Files in the model hub's cache, in the layout that the hub's own libraries read and write.

A file of `snapshots/COMMIT` is a link to one of `blobs`, which is named by its hash. Where links
cannot be made, as on most Windows computers, it is the file itself.
"""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from epviewer.util import disk
from epviewer.util.files import atomic_write

CHECKS_FOLDER = ".epviewer-checks"  # in a repository's folder, so that the two are deleted together
_ALGORITHM_BY_DIGITS = {40: "sha1", 64: "sha256"}
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class HubFile:
    """A file of a repository on the hub."""

    repository: str
    revision: str  # a commit, or a branch
    name: str


@dataclass(frozen=True)
class FileVersion:
    """What the hub says of a file, and where that version goes in the cache."""

    file: HubFile
    commit: str
    etag: str  # the hash of its content, although a mirror may give any other word
    size: int  # in bytes; 0 if the hub does not say

    @property
    def blob(self) -> Path:
        return self._repository_folder / "blobs" / self.etag

    @property
    def partial(self) -> Path:
        """What has arrived so far. It outlives a download that is cancelled or fails."""
        return self.blob.with_name(f"{self.etag}.epviewer.incomplete")

    @property
    def lock(self) -> Path:
        """The lock that the hub's library takes too while it downloads this blob."""
        return cache_folder() / ".locks" / self._repository_folder.name / f"{self.etag}.lock"

    @property
    def path(self) -> Path:
        return self._repository_folder / "snapshots" / self.commit / self.file.name

    @property
    def _repository_folder(self) -> Path:
        return cache_folder() / "--".join(["models", *self.file.repository.split("/")])


@dataclass(frozen=True)
class _Check:
    """A file that was found intact. It is read again only once its size or date has changed."""

    etag: str
    size: int
    modified: int  # nanoseconds


def cache_folder() -> Path:
    from huggingface_hub import constants  # a launch that finds its exports needs none of it

    return Path(constants.HF_HUB_CACHE)


def cached_path(file: HubFile) -> Path | None:
    """Where the file is in the cache, be it intact or not."""
    import huggingface_hub

    try:
        path = huggingface_hub.try_to_load_from_cache(
            file.repository, file.name, revision=file.revision
        )
    except UnicodeDecodeError:  # the file that names a branch's commit is damaged
        return None
    return Path(path) if isinstance(path, str) else None


def is_intact(path: Path) -> bool:
    """Whether a snapshot's file is there, with the content that the hub gave. It is not asked."""
    try:
        last_check = _read_check(path)
        if last_check and last_check == _check_of(path, last_check.etag):
            return True
        etag = last_check.etag if last_check else ""
        if path.is_symlink():
            etag = path.readlink().name
        if not has_content(path, etag, path.suffix):
            return False
    except OSError:
        return False
    _record_check(path, etag)
    return True


def has_content(file: Path, etag: str, suffix: str) -> bool:
    """Whether a file has this hash or, if the etag is no hash, the form that its suffix means."""
    if not _HASH.fullmatch(etag):
        return _is_well_formed(file, suffix)
    algorithm = _ALGORITHM_BY_DIGITS[len(etag)]
    # A small file has git's hash, which covers a header too. A large one has a plain SHA-256.
    git_header = b"blob %d\0" % file.stat().st_size
    headers = (git_header, b"") if algorithm == "sha1" else (b"", git_header)
    return any(_hash_after(header, file, algorithm) == etag for header in headers)


def add_to_snapshot(version: FileVersion, is_new_blob: bool) -> None:
    """Give an intact blob its file's name, in place of whatever had it."""
    path = version.path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        path.symlink_to(Path("..", "..", "blobs", version.etag))
    except OSError:
        if is_new_blob:
            disk.replace_file(version.blob, path)
        else:  # another snapshot may link to it
            with atomic_write(path) as temporary:
                shutil.copyfile(version.blob, temporary)
    _record_check(path, version.etag)
    # The hub's library notes a file that it was once refused, and would not look for it again.
    (path.parents[2] / ".no_exist" / version.commit / path.name).unlink(missing_ok=True)


def record_branch(version: FileVersion) -> None:
    """Note the commit of the branch that was asked for, so that it is found with no network."""
    if version.file.revision != version.commit:
        with atomic_write(version.path.parents[2] / "refs" / version.file.revision) as temporary:
            temporary.write_text(version.commit, "ascii")


def _hash_after(header: bytes, file: Path, algorithm: str) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, lambda: hashlib.new(algorithm, header)).hexdigest()


def _is_well_formed(file: Path, suffix: str) -> bool:
    """All that can be told without a hash. It finds a file that was cut short."""
    import safetensors

    try:
        if suffix == ".json":
            json.loads(file.read_bytes())
        elif suffix == ".safetensors":
            with safetensors.safe_open(file, "numpy"):
                pass
    except (ValueError, safetensors.SafetensorError):
        return False
    return file.stat().st_size > 0


def _check_of(path: Path, etag: str) -> _Check:
    status = path.stat()
    return _Check(etag=etag, size=status.st_size, modified=status.st_mtime_ns)


def _check_file(path: Path) -> Path:
    return path.parents[2] / CHECKS_FOLDER / path.parent.name / path.name


def _read_check(path: Path) -> _Check | None:
    try:
        return _Check(**json.loads(_check_file(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _record_check(path: Path, etag: str) -> None:
    with suppress(OSError):  # in a read-only cache, the file is read each time
        file = _check_file(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(_check_of(path, etag))), "ascii")
