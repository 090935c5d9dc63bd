"""The names of files that Windows refuses, or quietly takes for something else."""

import re
from pathlib import Path

from epviewer.util import system
from epviewer.util.errors import UserError

_ILLEGAL_CHARACTER = re.compile(r'[<>:"|?*\x00-\x1f]')
# A device, in any letter case and with any suffix: what is written to nul.json is lost.
_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³])(?= *(\.|\Z))", re.I)
_DROPPED_ENDINGS = (".", " ")


def unreserved_name(name: str) -> str:
    """One part of a path, changed if need be so that Windows neither shortens nor diverts it."""
    if device := _DEVICE.match(name):
        name = f"{device[0]}_{name[device.end() :]}"
    return f"{name}_" if name.endswith(_DROPPED_ENDINGS) else name


def local_name(name: str) -> str:
    """One part of a path, changed only if this system cannot hold it."""
    return unreserved_name(_ILLEGAL_CHARACTER.sub("_", name)) if system.IS_WINDOWS else name


def check_local_path(path: Path) -> None:
    """Raise a UserError if this system would not make a file of just that name."""
    parts = path.parts[1:] if path.anchor else path.parts
    for part in parts:
        if part == ".." or local_name(part) == part:
            continue
        if character := _ILLEGAL_CHARACTER.search(part):
            problem = f"allows no {character[0]!r} in a name"
        elif device := _DEVICE.match(part):
            problem = f"keeps the name {device[0].upper()} for a device"
        else:
            problem = "drops a dot or a space at the end of a name"
        raise UserError(f"{path}: Windows {problem}; choose another name")
