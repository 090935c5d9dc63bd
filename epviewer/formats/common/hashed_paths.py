"""The relative path from an export to its photos, given without the names of the folders on it.

`../../clients/acme/photos` becomes `../../#3c/#f1/#9a`. Each hash is one byte of a name's checksum.
That is too little to tell the name, and enough to find the folder among its siblings.
"""

import os
import zlib
from pathlib import Path, PurePath

from epviewer.photos.name_matching import fold_name

HASHED_IMAGES_FIELD = "epviewer_images"  # the field of COCO's `info` that holds such a path
MAX_PATH_PARTS = 100
MAX_CANDIDATE_FOLDERS = 100  # that fit the path so far


def hash_path(relative_path: PurePath) -> str:
    """The path with a hash in place of each folder's name."""
    return "/".join(part if part == os.pardir else _hash_name(part) for part in relative_path.parts)


def resolve_hashed_path(start: Path, hashed_path: object) -> Path | None:
    """The folder to which a hashed path leads from `start`, if there is just one."""
    if not isinstance(hashed_path, str) or hashed_path.count("/") > MAX_PATH_PARTS:
        return None
    candidates = [start.resolve()]
    for part in hashed_path.split("/"):
        candidates = [match for folder in candidates for match in _matching_folders(folder, part)]
        if len(candidates) > MAX_CANDIDATE_FOLDERS:
            return None
    return candidates[0] if len(candidates) == 1 else None


def _matching_folders(folder: Path, part: str) -> list[Path]:
    if part == os.pardir:
        return [folder.parent]
    try:
        children = list(folder.iterdir())
    except OSError:
        return []
    return [child for child in children if _hash_name(child.name) == part and os.path.isdir(child)]


def _hash_name(name: str) -> str:
    checksum = zlib.crc32(os.fsencode(fold_name(name)))
    return f"#{checksum % 256:02x}"
