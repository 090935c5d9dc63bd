"""A model hub on this machine."""

import hashlib
import http.server
import os
import threading
from contextlib import contextmanager

COMMIT = "a" * 40
LARGE_FILE_BYTES = 100_000  # from which a file is hashed and served as the hub does with weights


def _etag(content):
    if len(content) >= LARGE_FILE_BYTES:
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class _Handler(http.server.BaseHTTPRequestHandler):
    """A large file lies on a storage host, for which the hub's own port under /storage stands."""

    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        content = self._answer()
        if content and (fault := self.server.faults.pop(0) if self.server.faults else None):
            content = fault(self, content)
        self.server.sent_bytes += len(content)
        self.wfile.write(content)

    def _answer(self):
        """Send the headers, and return the body."""
        self.server.requests.append(self.path)
        if self.server.delay:
            if not self.path.startswith("/slow"):
                return self._send(307, {"Location": f"/slow{self.path}"})
            self.server.has_ended.wait(self.server.delay)
            self.path = self.path.removeprefix("/slow")
        if self.server.statuses:
            return self._send(self.server.statuses.pop(0), {})
        _, owner, model, _, _, name = self.path.removeprefix("/storage").split("/", 5)
        file = self.server.root / owner / model / name
        if not file.is_file():
            return self._send(404, {})
        content = file.read_bytes()
        etag = f'"{_etag(content)}"'
        if len(content) >= LARGE_FILE_BYTES and not self.path.startswith("/storage"):
            headers = {"X-Linked-Etag": etag, "X-Linked-Size": len(content), "X-Xet-Hash": "b" * 64}
            headers["X-Xet-Refresh-Route"] = f"{self.server.endpoint}/xet-token"
            if "xet-fileinfo" in self.headers.get("Accept", ""):
                return self._send(200, headers)
            return self._send(302, headers | {"Location": f"/storage{self.path}"})
        if self.server.can_resume and (wanted := self.headers.get("Range")):
            start = int(wanted.removeprefix("bytes=").removesuffix("-"))
            return self._send(206, {"ETag": etag}, content[start:])
        return self._send(200, {"ETag": etag}, content)

    def _send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        if self.server.commit:
            self.send_header("X-Repo-Commit", self.server.commit)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


class _Server(http.server.ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # their paths
        self.sent_bytes = 0
        self.has_ended = threading.Event()
        # What a test can make go wrong.
        self.commit = COMMIT
        self.can_resume = True
        self.delay = 0  # seconds before each answer, to which a redirect leads at once
        self.statuses = []  # with which the next requests are answered
        self.faults = []  # for the next bodies: each takes the handler and one, and gives another

    def handle_error(self, *_):
        """A client that cancels hangs up."""


@contextmanager
def local_hub(root, monkeypatch):
    """Serves the folders `root`/owner/model to this process, which gets an empty cache for them.

    The server that it gives has the paths of all `requests`.
    """
    import huggingface_hub
    from huggingface_hub import constants

    with _Server(root) as server:
        endpoint = server.endpoint
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(root / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)  # as users have it
        monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)
        for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
            monkeypatch.delenv(name)
        huggingface_hub.close_session()  # the next one is made without proxies
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.has_ended.set()
            server.shutdown()
            huggingface_hub.close_session()
