"""Small HEIC files. They are kept in `heic`, since our decoder has no encoder.

Each was saved with pillow-heif by the test that uses it, as that test saves its other formats. A
number in a name is the EXIF orientation.
"""

import shutil
from pathlib import Path

BLUE = (20, 120, 220)  # all of "blue", which is 64 pixels square


def copy_heic(name, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(Path(__file__).parent / "heic" / f"{name}.heic", path)
    return path
