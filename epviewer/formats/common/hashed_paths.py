"""The way from an export to its photos, told without the names of the folders on it.

`../../clients/acme/photos` becomes `../../#3c/#f1/#9a`. Each mark is one byte of a name's checksum.
That is too little to tell the name, and enough to find the folder among its siblings.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path, PurePath

from epviewer.photos.name_matching import fold_name

HASHED_IMAGES_FIELD = "epviewer_images"  # the field of COCO's `info` that holds such a way
MAX_PATH_PARTS = 100
MAX_CANDIDATE_FOLDERS = 100  # folders that fit the way so far


def hash_path(way: PurePath) -> str:
    return "/".join(part if part == os.pardir else _mark(part) for part in way.parts)


def resolve_hashed_path(start: Path, way: object) -> Path | None:
    """The folder to which a veiled way leads from `start`, if there is just one."""
    if not isinstance(way, str) or way.count("/") > MAX_PATH_PARTS:
        return None
    folders = [start.resolve()]
    for step in way.split("/"):
        folders = [found for folder in folders for found in _reached(folder, step)]
        if len(folders) > MAX_CANDIDATE_FOLDERS:
            return None
    return folders[0] if len(folders) == 1 else None


def _reached(folder: Path, step: str) -> list[Path]:
    if step == os.pardir:
        return [folder.parent]
    with suppress(OSError):
        return [one for one in folder.iterdir() if _mark(one.name) == step and os.path.isdir(one)]
    return []


def _mark(name: str) -> str:
    checksum = zlib.crc32(os.fsencode(fold_name(name)))
    return f"#{checksum % 256:02x}"
