"""Running one function in a process of its own.

That keeps transformers and its memory out of the app, and lets the work be cancelled at any time.
"""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from typing import Any

from epviewer.util.errors import UserError, cause
from epviewer.util.progress import ProgressCallback

POLL_SECONDS = 0.1
USER_ERROR_EXIT_CODE = 3
FAILURE_EXIT_CODE = 4
MAX_REASON_LENGTH = 200


def run_in_child(
    function: str, arguments: Mapping[str, Any], task: str, on_progress: ProgressCallback
) -> None:
    """Call "package.module:function" with these keywords, which must be JSON, and wait for it.

    `on_progress` hears of the `task` ten times a second. If it raises, the process is ended.
    """
    # With -P, the working folder is not searched for modules. The child gets our own search path.
    command = [sys.executable, "-P", "-m", __name__, function]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "PYTHONUTF8": "1",  # in Windows' code page, a library's progress bar could not be printed
    }
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, bufsize=0
        ) as child,
    ):
        try:
            assert child.stdin
            child.stdin.write(json.dumps(arguments).encode() + b"\n")
            while not _has_ended(child):
                on_progress(task, 0, 0)
        finally:
            child.kill()
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2]
    if child.returncode == USER_ERROR_EXIT_CODE:
        raise UserError(json.loads(last_line))
    if child.returncode < 0:
        raise UserError(
            f"{task} was ended by signal {-child.returncode}, perhaps for want of memory"
        )
    if child.returncode:
        reason = last_line[:MAX_REASON_LENGTH] or f"exit code {child.returncode}"
        raise UserError(f"{task} failed: {reason}")


def _has_ended(child: subprocess.Popen[bytes]) -> bool:
    try:
        child.wait(POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # it returns when the parent's end of the pipe closes
    os._exit(1)


def _main(function: str) -> None:
    arguments = json.loads(sys.stdin.readline())
    if sys.platform != "win32":  # there, a pending read of stdin blocks the loading of libraries
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        pkgutil.resolve_name(function)(**arguments)
    except UserError as error:
        print(f"\n{json.dumps(cause(error))}", file=sys.stderr, flush=True)
        os._exit(USER_ERROR_EXIT_CODE)
    except Exception as error:  # a traceback's last line may be any part of a long message
        print(f"\n{type(error).__name__}: {cause(error)}", file=sys.stderr, flush=True)
        os._exit(FAILURE_EXIT_CODE)
    os._exit(0)  # unloading torch would take a second


if __name__ == "__main__":
    _main(sys.argv[1])
