"""Python processes whose connections, and those of their children, are written down and refused."""

import os
import subprocess
import sys
import textwrap

from tests.support.paths import ROOT

# Python imports this by itself at the start of every process that has it on its path.
SITE_CUSTOMIZE = """
import sys

def refuse_connections(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open({log!r}, "a") as log:
            print(event, arguments, file=log)
        raise OSError("this test allows no connection")

sys.addaudithook(refuse_connections)
"""
# It takes the place of the package through which OpenVINO and NNCF report their use.
TELEMETRY = """
with open({log!r}, "a") as log:
    print("openvino_telemetry was imported", file=log)
raise ImportError
"""


def run_watched(script, folder, **variables):
    """Run a script, keeping the watch's files in `folder`. Gives its lines, and the watch's."""
    folder.mkdir(exist_ok=True)
    log = folder / "log"
    log.write_text("")
    (folder / "sitecustomize.py").write_text(SITE_CUSTOMIZE.format(log=str(log)))
    (folder / "openvino_telemetry.py").write_text(TELEMETRY.format(log=str(log)))
    search_path = {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=os.environ | search_path | variables,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines(), log.read_text().splitlines()
