"""How soon a first run says that there is no network, counted from its launch.

    python benchmarks/no_network.py

The caches are empty, and the model hub is a port of this computer: one that refuses, and one that
takes the connection and never answers. Prints each time beside its goal, and exits with 1 if one
is missed.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from goals import Goals
from PIL import Image

MAX_SECONDS = 5
NEWS = "needs a network connection"
WINDOW_SCRIPT = """
from PySide6.QtCore import QTimer
from epviewer.cli.main import main
from epviewer.ui.shell.banner import Banner

def print_and_close(banner, _event):
    print(banner.message.text(), flush=True)
    QTimer.singleShot(0, banner.window().close)

Banner.showEvent = print_and_close
main()
"""
DETECT = "-m", "epviewer", "detect", "photos", "--out", "found.json"
FIRST_RUNS = {
    "detect": DETECT,
    "detect --recipe dissertation": (*DETECT, "--recipe", "dissertation"),
    "detect --network NAME": (*DETECT, "--network", "facebook/detr-resnet-101"),
    "suggest": ("-m", "epviewer", "suggest", "photos"),
    "load_detector": ("-c", "import epviewer; epviewer.load_detector()"),
    "the window, opened on a photo": ("-c", WINDOW_SCRIPT, "photos/photo.png"),
}


def new_users_environment(home: Path, hub: socket.socket) -> dict[str, str]:
    """Empty caches, and no settings of the hub or of a proxy. XDG's variables serve on Linux."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("HF_") or name.lower().endswith("_proxy"))
    }
    folders = "HF_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"
    return {
        **kept,
        **{name: str(home / name) for name in folders},
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
        "QT_QPA_PLATFORM": "offscreen",
        "PYTHONDONTWRITEBYTECODE": "",  # an installed app has its bytecode
    }


def seconds_to_the_news(arguments: tuple[str, ...], hub: socket.socket) -> float:
    """Of Python with these arguments."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "photos").mkdir()
        Image.new("RGB", (640, 480), "grey").save(home / "photos/photo.png")
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments],
            cwd=home,
            env=new_users_environment(home, hub),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            times = [time.perf_counter() - started for line in process.stdout if NEWS in line]
    if not times:
        raise RuntimeError(f"it did not say that it {NEWS}: {arguments}")
    return times[0]


def main() -> int:
    goals = Goals()
    with socket.socket() as refusing, socket.create_server(("127.0.0.1", 0)) as silent:
        refusing.bind(("127.0.0.1", 0))
        for kind, hub in {"refused": refusing, "no answer": silent}.items():
            for name, arguments in FIRST_RUNS.items():
                seconds = seconds_to_the_news(arguments, hub)
                goals.at_most(f"{kind}: {name}, in seconds", seconds, MAX_SECONDS)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
