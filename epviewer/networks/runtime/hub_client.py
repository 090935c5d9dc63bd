"""Asking the model hub for files, in a way that can be given up at any moment.

The hub's own `hf_hub_download` starts from nothing after an interruption, tries for half a minute
with no network, and cannot be stopped while its default transport, Xet, is at work. So only its
HTTP client is used here, with its proxies and token. The hub serves Xet's files that way too.
"""

import logging
import os
import queue
import re
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from time import monotonic
from typing import Any, TypeVar

from epviewer.networks.runtime.hub_cache import FileVersion, HubFile
from epviewer.util.errors import UserError, cause

T = TypeVar("T")
OnWait = Callable[[float], None]  # hears for how many seconds the hub has been silent; it may raise

# In seconds.
POLL_SECONDS = 0.1
CONNECT_SECONDS = 3.0
MAX_READ_SECONDS = 24 * 3600  # whatever the hub's variables say: Windows refuses a huge timeout
# After this there is taken to be no network. With the launch before it, that is said within 5 s.
FIRST_ANSWER_SECONDS = 2.5
PATIENCE_VARIABLE = "HF_HUB_ETAG_TIMEOUT"  # the hub's own name for a longer wait than that
# Steps of the HTTP client which show that a connection is only slow, well before the hub's answer:
# a handshake, and a proxy's reply or a redirect.
SIGNS_OF_LIFE = ("start_tls.complete", "receive_response_headers.complete")

MAX_QUEUED_ITEMS = 256  # of up to 64 kB each, while the disk is slower than the network
MAX_REASON_LENGTH = 120  # characters of an HTTP client's error that are shown
# By these, a hub or its mirror says that it has no file.
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_SAFE_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


class NotOnHubError(UserError):
    """The hub answered, but has no such file for this user."""


class HubError(UserError):
    """A download failed, for a reason that may pass."""

    def __init__(self, repository: str, reason: str, advice: str, is_offline: bool) -> None:
        super().__init__(repository, reason, advice, is_offline)
        self.repository = repository
        self.reason = reason
        self.advice = advice
        self.is_offline = is_offline  # or else the hub has answered, with an error

    def __str__(self) -> str:
        problem = f"cannot download {self.repository} from the model hub ({self.reason})"
        return f"{problem}; {self.advice}"


def look_up(file: HubFile, on_wait: OnWait, is_first_contact: bool) -> FileVersion:
    """Ask the hub about a file. At the first contact, complete silence is not waited out."""
    import huggingface_hub
    from huggingface_hub import constants

    is_hurried = is_first_contact and not os.environ.get(PATIENCE_VARIABLE)
    patience = constants.HF_HUB_ETAG_TIMEOUT
    has_heard = threading.Event()

    def ask() -> Generator[huggingface_hub.HfFileMetadata]:
        url = huggingface_hub.hf_hub_url(file.repository, file.name, revision=file.revision)
        with _listening_for_life(has_heard):
            yield huggingface_hub.get_hf_file_metadata(url, timeout=_timeouts(patience))

    def wait_unless_offline(silence: float) -> None:
        if is_hurried and silence > FIRST_ANSWER_SECONDS and not has_heard.is_set():
            raise _silent_hub(file, FIRST_ANSWER_SECONDS)
        on_wait(silence)

    (metadata,) = _on_thread(file, ask(), wait_unless_offline, patience)
    commit = metadata.commit_hash or ""
    etag = metadata.etag or ""
    if not (_SAFE_NAME.fullmatch(commit) and _SAFE_NAME.fullmatch(etag)):
        advice = "check whether the network wants you to sign in"
        raise HubError(file.repository, "something else answers for it", advice, is_offline=True)
    return FileVersion(file=file, commit=commit, etag=etag, size=metadata.size or 0)


def read_chunks(version: FileVersion, start: int, on_wait: OnWait) -> Generator[tuple[int, bytes]]:
    """A file's bytes from `start` on, as pairs of a position and the bytes there.

    They begin at 0 if the server cannot resume.
    """
    import huggingface_hub
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    file = version.file
    patience = constants.HF_HUB_DOWNLOAD_TIMEOUT

    def read() -> Generator[tuple[int, bytes]]:
        url = huggingface_hub.hf_hub_url(file.repository, file.name, revision=version.commit)
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        if start:
            headers["Range"] = f"bytes={start}-"
        # The client keeps the token from any other host that the hub sends it on to.
        with huggingface_hub.get_session().stream(
            "GET", url, headers=headers, timeout=_timeouts(patience), follow_redirects=True
        ) as response:
            huggingface_hub.hf_raise_for_status(response)
            position = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            for chunk in response.iter_bytes():
                yield position, chunk
                position += len(chunk)

    return _on_thread(file, read(), on_wait, patience)


@contextmanager
def _listening_for_life(has_heard: threading.Event) -> Iterator[None]:
    """Within the block, set the event at the first of `SIGNS_OF_LIFE` that this thread gets."""
    import huggingface_hub

    listener = threading.current_thread()

    def on_step(name: str, _details: object) -> None:
        if name.endswith(SIGNS_OF_LIFE):
            has_heard.set()

    def trace(request: Any) -> None:
        if threading.current_thread() is listener:  # the client is shared
            request.extensions["trace"] = on_step

    hooks = huggingface_hub.get_session().event_hooks["request"]
    hooks.append(trace)
    try:
        yield
    finally:
        hooks.remove(trace)


def _timeouts(read_seconds: float) -> Any:
    """For connecting, reading, writing, and waiting for a free connection."""
    read_seconds = min(read_seconds, MAX_READ_SECONDS)
    return CONNECT_SECONDS, read_seconds, read_seconds, read_seconds


def _on_thread(
    file: HubFile, items: Generator[T], on_wait: OnWait, patience: float
) -> Generator[T]:
    """The items, made on a thread that is left behind if `on_wait` raises or none comes in time.

    No timeout covers looking up a host's name, and Ctrl+C does not end a wait for a socket on
    Windows. The thread writes no file, so it does no harm while it lingers.
    """
    handed_over: queue.Queue[tuple[T] | Exception | None] = queue.Queue(MAX_QUEUED_ITEMS)
    is_abandoned = threading.Event()

    def produce() -> None:
        try:
            with _translating_errors(file), closing(items):
                for item in items:
                    if is_abandoned.is_set():
                        return
                    handed_over.put((item,))
            handed_over.put(None)
        except Exception as error:
            handed_over.put(error)

    threading.Thread(target=produce, name="download", daemon=True).start()
    last_heard = monotonic()
    try:
        while True:
            try:
                message = handed_over.get(timeout=POLL_SECONDS)
            except queue.Empty:
                silence = monotonic() - last_heard
                if silence > patience:
                    raise _silent_hub(file, patience) from None
                on_wait(silence)
                continue
            if message is None:
                return
            if isinstance(message, Exception):
                raise message
            yield message[0]
            last_heard = monotonic()
    finally:
        is_abandoned.set()
        while not handed_over.empty():  # the thread may be waiting for room
            handed_over.get()


def _silent_hub(file: HubFile, seconds: float) -> HubError:
    advice = "the first run needs a network connection"
    if seconds == FIRST_ANSWER_SECONDS:
        advice += f", and a very slow one needs {PATIENCE_VARIABLE}=30"
    return HubError(file.repository, f"no answer in {seconds:g} s", advice, is_offline=True)


@contextmanager
def _translating_errors(file: HubFile) -> Iterator[None]:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs what we report
    repository = file.repository
    try:
        yield
    except OfflineModeIsEnabled as error:
        advice = "unset it for the first run"
        raise HubError(repository, "HF_HUB_OFFLINE is set", advice, is_offline=True) from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in REFUSALS:
            raise NotOnHubError(
                f"the model hub gives no {file.name} of {repository}; "
                "check the name, and log in with `hf auth login` if it is private"
            ) from error
        advice = "try again later"
        raise HubError(repository, f"HTTP error {status}", advice, is_offline=False) from error
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        reason = cause(error)[:MAX_REASON_LENGTH]
        advice = "the first run needs a network connection"
        raise HubError(repository, reason, advice, is_offline=True) from error
