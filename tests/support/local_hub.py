"""A model hub on this machine."""

import hashlib
import http.server
import os
import threading
from contextlib import contextmanager

COMMIT = "a" * 40


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        _, owner, model, _, _, name = self.path.split("/", 5)
        file = self.server.root / owner / model / name
        content = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if file.is_file() else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class _Server(http.server.HTTPServer):
    def handle_error(self, *_):
        """A client that cancels hangs up."""


@contextmanager
def local_hub(root, monkeypatch):
    """Serves the folders `root`/owner/model to this process, which gets an empty cache for them.

    The server that it gives has the paths of all `requests`.
    """
    import huggingface_hub
    from huggingface_hub import constants

    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.root = root
        server.requests = []
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(root / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
            monkeypatch.delenv(name)
        huggingface_hub.close_session()  # the next one is made without proxies
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
            huggingface_hub.close_session()
