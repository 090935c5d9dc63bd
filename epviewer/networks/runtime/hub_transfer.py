"""Bringing some files into the hub's cache, as one piece of work with one bar."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from itertools import count
from time import monotonic, sleep

from epviewer.networks.runtime import hub_cache, hub_client
from epviewer.networks.runtime.hub_cache import FileVersion, HubFile
from epviewer.networks.runtime.hub_client import POLL_SECONDS, HubError, NotOnHubError
from epviewer.util import disk
from epviewer.util.errors import UserError, cause
from epviewer.util.locks import waiting_for_lock
from epviewer.util.progress import ProgressCallback

CONNECTING = "Connecting to the model hub"
STALLED = "Waiting for the model hub; is the network connected?"
STALLED_AFTER_SECONDS = 4.0
MAX_ATTEMPTS = 3  # in a row that bring nothing
RETRY_PAUSE_SECONDS = 1.0
MEGABYTE = 1_000_000


class HubTransfer:
    """Downloads files, resuming what an earlier attempt left.

    `on_progress` is called in the caller's thread, and ten times a second while the hub is silent.
    Whatever it raises ends the transfer and is passed on.
    """

    def __init__(self, on_progress: ProgressCallback) -> None:
        self._on_progress = on_progress
        self._has_reached_hub = False
        self._task = CONNECTING
        self._arrived_bytes: dict[FileVersion, int] = {}
        self._total_bytes = 0
        self._callback_error: BaseException | None = None

    def look_up(self, files: Sequence[HubFile], optional: Collection[HubFile]) -> list[FileVersion]:
        """What the hub has of these files. It is an error if it lacks one that is not optional."""
        versions = []
        for file in files:
            try:
                versions.append(self._look_up_file(file))
            except NotOnHubError:
                if file not in optional:
                    raise
            self._has_reached_hub = True
        return versions

    def download(self, versions: Sequence[FileVersion]) -> None:
        """Put these into the cache, in their order, in place of any damaged copies."""
        repositories = {version.file.repository for version in versions}
        subject = repositories.pop() if len(repositories) == 1 else "the networks"
        self._total_bytes = sum(version.size for version in versions)
        self._task = f"Downloading {subject} ({_format_size(self._total_bytes)})"
        self._arrived_bytes = {version: _partial_size(version) for version in versions}
        try:
            self._check_room(subject)
            for version in versions:
                self._download_file(version)
        except OSError as error:
            if error is self._callback_error:
                raise
            raise _no_place_for(subject, cause(error)) from error

    def _look_up_file(self, file: HubFile) -> FileVersion:
        attempts = count(1)
        while True:
            self._report()
            try:
                return hub_client.look_up(file, self._report, not self._has_reached_hub)
            except HubError as error:
                has_no_network = error.is_offline and not self._has_reached_hub
                if has_no_network or next(attempts) == MAX_ATTEMPTS:
                    raise
            self._has_reached_hub = True
            self._pause()

    def _check_room(self, subject: str) -> None:
        folder = hub_cache.cache_folder()
        folder.mkdir(parents=True, exist_ok=True)
        needed = sum(
            max(version.size - arrived, 0)
            for version, arrived in self._arrived_bytes.items()
            if not version.blob.exists()
        )
        free = shutil.disk_usage(folder).free
        if needed > free:
            sizes = f"{_format_size(needed)} needed, {free // MEGABYTE:,} MB free"
            raise _no_place_for(subject, f"the disk is full ({sizes})")

    def _download_file(self, version: FileVersion) -> None:
        def follow_other_process() -> None:
            arrived = max(self._arrived_bytes[version], _partial_size(version))
            self._note_arrived(version, arrived)

        version.blob.parent.mkdir(parents=True, exist_ok=True)
        version.lock.parent.mkdir(parents=True, exist_ok=True)
        with waiting_for_lock(version.lock, follow_other_process):
            if not hub_cache.is_intact(version.path):
                suffix = version.path.suffix
                blob = version.blob
                is_new = not (blob.exists() and hub_cache.has_content(blob, version.etag, suffix))
                if is_new:
                    blob.unlink(missing_ok=True)  # a damaged one makes room
                    self._receive_intact(version)
                    disk.replace_file(version.partial, blob)
                hub_cache.add_to_snapshot(version, is_new)
            hub_cache.record_branch(version)
        self._note_arrived(version, version.size)

    def _receive_intact(self, version: FileVersion) -> None:
        """Fill the partial file. If it proves damaged, as after a power cut, start once more."""
        for _ in range(2):
            self._receive(version)
            has_size = version.size in (0, _partial_size(version))
            suffix = version.path.suffix
            if has_size and hub_cache.has_content(version.partial, version.etag, suffix):
                return
            version.partial.unlink()
        reason = f"{version.file.name} arrived damaged, twice"
        raise HubError(version.file.repository, reason, "try another network", is_offline=False)

    def _receive(self, version: FileVersion) -> None:
        """Fill the partial file, and go on from where the connection broke if it does."""
        most_bytes = _partial_size(version)
        failure_count = 0
        while True:
            try:
                return self._append_to_partial(version)
            except HubError as error:
                has_gained = _partial_size(version) > most_bytes
                most_bytes = max(most_bytes, _partial_size(version))
                failure_count = 0 if has_gained else failure_count + 1
                if failure_count == MAX_ATTEMPTS:
                    advice = "try again, and it goes on from there"
                    repository = error.repository
                    raise HubError(repository, error.reason, advice, error.is_offline) from error
            self._pause()

    def _append_to_partial(self, version: FileVersion) -> None:
        start = _partial_size(version) if version.size else 0  # else it may be complete already
        if start >= version.size > 0:
            return
        with (
            version.partial.open("ab") as file,
            closing(hub_client.read_chunks(version, start, self._report)) as chunks,
        ):
            for position, chunk in chunks:
                if position == 0:
                    file.truncate(0)
                file.write(chunk)
                self._note_arrived(version, position + len(chunk))

    def _pause(self) -> None:
        end = monotonic() + RETRY_PAUSE_SECONDS
        while monotonic() < end:
            sleep(POLL_SECONDS)
            self._report()

    def _note_arrived(self, version: FileVersion, byte_count: int) -> None:
        self._arrived_bytes[version] = min(byte_count, version.size)
        self._report()

    def _report(self, silent_seconds: float = 0) -> None:
        task = STALLED if silent_seconds > STALLED_AFTER_SECONDS else self._task
        done = min(sum(self._arrived_bytes.values()), self._total_bytes)
        try:
            self._on_progress(task, done, self._total_bytes)
        except OSError as error:
            self._callback_error = error  # so that it is not taken for the disk's
            raise


def _partial_size(version: FileVersion) -> int:
    with suppress(OSError):
        return version.partial.stat().st_size
    return 0


def _format_size(byte_count: int) -> str:
    return f"{max(round(byte_count / MEGABYTE), 1):,} MB"


def _no_place_for(subject: str, reason: str) -> UserError:
    folder = hub_cache.cache_folder()
    return UserError(f"{folder}: cannot keep {subject}: {reason}; HF_HOME moves this folder")
