"""Work for `run_in_child`. It imports little, so that the child starts quickly."""

import os
import signal
import time
from pathlib import Path

import filelock

from epviewer.util.errors import UserError

LONG_SECONDS = 60


def write(file, text):
    Path(file).write_text(text, "utf-8")


def hang(folder, sign_of_life):
    """Leave a half-written file, and hold the lock `sign_of_life` until this process ends."""
    with filelock.FileLock(sign_of_life):
        Path(folder, "half").touch()
        time.sleep(LONG_SECONDS)


def fail(how):
    print("a warning that has nothing to do with it", flush=True)
    if how == "user":
        raise UserError("café: damaged")
    if how == "bug":
        raise RuntimeError("no such\nlayer")
    os.kill(os.getpid(), signal.SIGKILL)
