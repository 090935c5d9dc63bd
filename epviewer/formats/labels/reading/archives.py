"""ZIP files of labels, as CVAT, Roboflow, Label Studio and a file manager make them."""

import lzma
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from epviewer.photos.name_matching import is_external_path
from epviewer.util.errors import UserError, cause
from epviewer.util.file_names import local_name
from epviewer.util.progress import ProgressCallback

MAX_FILES = 1_000_000
MAX_UNPACKED_GIGABYTES = 100
MAX_COMPRESSION_RATIO = 200  # labels shrink some 20 times, and photos hardly
RATIO_EXEMPT_MEGABYTES = 100  # unpacked, up to which any ratio is accepted

_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_UNIX_MODE_SHIFT = 16  # bits, in a member's external attributes
_FINDER_FOLDER = "__MACOSX"
# Readers look a few folders up for a data.yaml, and must not find a stranger's among the
# machine's temporary files.
_EMPTY_FOLDERS = "in/an/archive"
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not os.path.isdir(path)


def unpack_archive(source: Path, scratch: Path, on_progress: ProgressCallback) -> Path:
    """Unpack an archive below an empty folder, and return the folder that holds its files.

    That has the archive's name, so that val.zip holds the split `val`.
    """
    folder = scratch / _EMPTY_FOLDERS / (source.stem.strip(". ") or "files")
    _unpack(source, folder, on_progress)
    return folder


def _unpack(source: Path, folder: Path, on_progress: ProgressCallback) -> None:
    try:
        folder.mkdir(parents=True)
        with zipfile.ZipFile(source) as archive:
            _check_limits(source, archive.infolist(), shutil.disk_usage(folder).free)
            members = _file_members(source, archive)
            for index, (name, member) in enumerate(members.items()):
                on_progress("Unpacking the archive", index, len(members))
                _write_member(source, archive, member, folder / name)
    except _DAMAGE_ERRORS as error:
        raise UserError(f"{source}: not a ZIP file, or a damaged one: {cause(error)}") from error
    except NotImplementedError as error:
        advice = "unpack it, and import the folder"
        raise UserError(f"{source}: cannot unpack: {cause(error)}; {advice}") from error
    except OSError as error:
        raise UserError(f"{source}: cannot unpack: {cause(error)}") from error


def _check_limits(source: Path, members: list[zipfile.ZipInfo], free_bytes: int) -> None:
    """Check by the archive's index alone. zipfile never gives more of a member than that states."""
    unpacked_bytes = sum(member.file_size for member in members)
    size_message = f"{source}: it unpacks to {unpacked_bytes / 1e6:,.0f} MB"
    if len(members) > MAX_FILES:
        raise UserError(f"{source}: it has over the limit of {MAX_FILES:,} files")
    if unpacked_bytes > MAX_UNPACKED_GIGABYTES * 1e9:
        raise UserError(f"{size_message}, which is over the limit of {MAX_UNPACKED_GIGABYTES} GB")
    max_bytes = max(RATIO_EXEMPT_MEGABYTES * 1e6, MAX_COMPRESSION_RATIO * source.stat().st_size)
    if unpacked_bytes > max_bytes:
        raise UserError(
            f"{size_message}, which is over the limit of {MAX_COMPRESSION_RATIO} times its own size"
        )
    if unpacked_bytes > free_bytes:
        raise UserError(f"{size_message}, and {tempfile.gettempdir()} has not that much room")
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        raise UserError(f"{source}: it needs a password; unpack it, and import the folder")


def _file_members(source: Path, archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """The plain files, by their names. Of two with one name, the later is the newer."""
    members = {}
    for member in archive.infolist():
        name = _member_name(member)
        path = PurePosixPath(name)
        if is_external_path(name) or ".." in path.parts:
            raise UserError(f"{source}: its file {name[:200]!r} would land outside the archive")
        is_folder = name.endswith("/") or not path.parts
        is_link = stat.S_ISLNK(member.external_attr >> _UNIX_MODE_SHIFT)
        if not (is_folder or is_link or _FINDER_FOLDER in path.parts):
            members[path] = member
    return members


def _member_name(member: zipfile.ZipInfo) -> str:
    """A member's name, with forward slashes, as this machine can hold it."""
    name = member.filename
    # macOS and Linux write UTF-8 without saying so, which zipfile then reads as code page 437.
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    name = name.replace("\\", "/")
    if is_external_path(name):
        return name
    return "/".join(part if part in (".", "..") else local_name(part) for part in name.split("/"))


def _write_member(
    source: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path
) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, target.open("xb") as file:
            shutil.copyfileobj(packed, file)
    except FileExistsError as error:
        clash = f"two of its files would both be {target.name!r} on this disk"
        raise UserError(f"{source}: {clash}") from error
