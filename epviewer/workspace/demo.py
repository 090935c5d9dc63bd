"""The demo project. The user gets a copy, so that their edits survive an upgrade."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import shipped_folder
from epviewer.store.project import IN_FOLDER


def own_demo() -> Path:
    """The copy's folder. It appears whole or not at all, and one that is there is left alone."""
    source, copy = shipped_folder("data"), platformdirs.user_data_path("epviewer") / "demo"
    try:
        if copy.exists():
            return copy
        copy.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=copy.parent) as work:
            # File by file, since an installation's read-only modes must not come along.
            for file in (source / IN_FOLDER, source / "README.md", *source.glob("images/*")):
                target = Path(work, "demo", file.relative_to(source))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
            Path(work, "demo").rename(copy)
    except OSError as error:
        if not os.path.isfile(copy / IN_FOLDER):  # or another window got there first
            raise UserError(f"{copy}: cannot copy the demo: {cause(error)}") from error
    return copy
