"""A real process at the window, for the tests that kill it or take its disk away."""

import os
import sys
from pathlib import Path

from epviewer.ui.app import ensure_application
from epviewer.util.deferred import import_deferred_modules
from tests.support.gui_driver import GuiDriver

SQUARE = (100, 100), (300, 100), (300, 300), (100, 300)
NOBODY = 65534


def progress(photo_labels):
    """How many clicks and Enters it took to get here."""
    return 5 * len(photo_labels.shapes) + len(
        photo_labels.sketch.points if photo_labels.sketch else ()
    )


def draw_forever(user):
    while True:
        done = progress(user.editor.photo_labels)
        print(done, flush=True)
        if done % 5 == 4:
            user.keys("Return")
        else:
            user.click(SQUARE[done % 5])


def draw_while_blocked(user, block, unblock):
    block()
    user.polygon(*SQUARE)
    print(len(user.shapes), user.banner, flush=True)
    input()
    unblock()
    user.window.banner.retry_button.click()
    print(len(user.shapes), user.banner, flush=True)
    os._exit(0)  # closing would try again by itself


def fill_the_disk(limit):
    import resource  # Windows has none, and imports this file to skip its tests

    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


def make_read_only(folder, read_only):
    """Root may write anywhere, so it becomes nobody."""
    if os.getuid() == 0:
        os.seteuid(NOBODY if read_only else 0)
    else:
        folder.chmod(0o555 if read_only else 0o755)


if __name__ == "__main__":
    app = ensure_application()
    folder = Path(sys.argv[2])
    user = GuiDriver(folder)
    if sys.argv[1] == "draw":
        draw_forever(user)
    elif sys.argv[1] == "full":
        draw_while_blocked(user, lambda: fill_the_disk(1000), lambda: fill_the_disk(-1))
    else:
        from epviewer.store import database

        database.create_project_file(folder.parent / "warm.epv")  # Alembic imports as it goes
        import_deferred_modules()  # since Python itself may lie where only root can read
        block, unblock = (lambda on=on: make_read_only(folder, on) for on in (True, False))
        draw_while_blocked(user, block, unblock)
