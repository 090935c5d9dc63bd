"""The demo project. The user gets a copy, so that their edits survive an upgrade."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from epviewer.store.project import DEFAULT_PROJECT_NAME
from epviewer.util.errors import UserError, cause
from epviewer.util.files import shipped_folder

COPY_NAME = "demo-2"  # a demo with new pictures gets a new name, and the old copy is left alone


def is_demo_copy(path: Path | None) -> bool:
    copy = _copy_folder()
    return path in (copy, copy.resolve())


def ensure_demo_copy() -> Path:
    """The folder of the user's copy of the demo, which is made atomically if it is not there."""
    source = shipped_folder("data")
    copy = _copy_folder()
    try:
        if copy.exists():
            return copy
        copy.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=copy.parent) as temporary:
            temporary_copy = Path(temporary, "demo")
            files = [source / DEFAULT_PROJECT_NAME, source / "README.md", *source.glob("images/*")]
            # File by file, since an installation's read-only modes must not come along.
            for file in files:
                target = temporary_copy / file.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
            temporary_copy.rename(copy)
    except OSError as error:
        if not os.path.isfile(copy / DEFAULT_PROJECT_NAME):  # or another window got there first
            raise UserError(f"{copy}: cannot copy the demo: {cause(error)}") from error
    return copy


def _copy_folder() -> Path:
    return platformdirs.user_data_path("epviewer") / COPY_NAME
