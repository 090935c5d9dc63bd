"""A run file: one pursuit with its photo, which needs no project and no network to be opened.

It is a zip of three members. `run.json` is a `RunHeader`, `steps.npz` has the steps as a project
stores them, and `photo.png` has the very pixels that the networks saw. Nothing in it is code.
"""

import json
import math
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from epviewer.photos.decoder import Photo, open_image
from epviewer.photos.in_memory import encode_png, photo_from_image
from epviewer.records.project import SavedRun
from epviewer.util.errors import UserError, cause
from epviewer.util.files import atomic_write, describe_validation_error

FORMAT_NAME = "epviewer run"
FORMAT_VERSION = 1
HEADER_MEMBER = "run.json"
STEPS_MEMBER = "steps.npz"
PHOTO_MEMBER = "photo.png"
MAX_MEMBER_BYTES = 10**9
ZIP_SIGNATURE = b"PK\x03\x04"
# What `zipfile` raises for damage, for a password and for a compression that it lacks.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


@dataclass(frozen=True, kw_only=True)
class RunHeader:
    """The content of `run.json`. These names are in users' files, and never change."""

    format: str
    version: int
    epviewer: str  # the version that wrote it
    id: str
    created: str  # ISO 8601
    model: str  # its hash
    categories: tuple[str, ...]
    settings: dict[str, Any]  # as `SavedRun.settings`
    photo: str  # its name
    width: int
    height: int
    focal: float | None  # pixels, by the photo's EXIF


def write_run_file(path: Path, record: SavedRun, photo: Photo) -> None:
    header = RunHeader(
        format=FORMAT_NAME,
        version=FORMAT_VERSION,
        epviewer=version("epviewer"),
        id=record.id,
        created=record.created,
        model=record.model,
        categories=record.categories,
        settings=dict(record.settings),
        photo=record.photo,
        width=photo.frame.width,
        height=photo.frame.height,
        focal=photo.focal,
    )
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(HEADER_MEMBER, json.dumps(asdict(header), indent=1))
        archive.writestr(STEPS_MEMBER, record.steps)
        archive.writestr(PHOTO_MEMBER, encode_png(photo))


def read_run_file(path: Path) -> tuple[SavedRun, Photo]:
    """A run, with its steps still encoded, and its photo. Any other file is a UserError."""
    _check_is_zip(path)
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read_header(path, archive)
            steps = _read_member(archive, STEPS_MEMBER)
            png = _read_member(archive, PHOTO_MEMBER)
    except _ZIP_ERRORS as error:
        raise damaged_run_file(path, cause(error)) from error

    try:
        with open_image(path, png) as image:
            photo = replace(photo_from_image(image), path=Path(header.photo), focal=header.focal)
    except UserError as error:
        raise damaged_run_file(path, "its photo cannot be read") from error
    if (photo.frame.width, photo.frame.height) != (header.width, header.height):
        raise damaged_run_file(path, "its photo is not of the size that the run was made on")
    if header.focal is not None and not 0 < header.focal < math.inf:
        raise damaged_run_file(path, f"its focal length is {header.focal}")
    record = SavedRun(
        id=header.id,
        photo=header.photo,
        created=header.created,
        model=header.model,
        settings=header.settings,
        categories=header.categories,
        steps=steps,
    )
    return record, photo


def damaged_run_file(path: Path, reason: str) -> UserError:
    return UserError(f"{path}: the run file is damaged or cut short: {reason}")


def _foreign_file(path: Path) -> UserError:
    return UserError(
        f"{path}: not a run file; Run.save and 'detect --figure-format epvrun' write those"
    )


def _check_is_zip(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise _foreign_file(path)
    try:
        with path.open("rb") as file:
            signature = file.read(len(ZIP_SIGNATURE))
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error
    if signature != ZIP_SIGNATURE:
        raise _foreign_file(path)


def _read_header(path: Path, archive: zipfile.ZipFile) -> RunHeader:
    import pydantic  # on first use, so that the window starts without it

    if HEADER_MEMBER not in archive.namelist():
        raise _foreign_file(path)
    fields = json.loads(_read_member(archive, HEADER_MEMBER))
    if not isinstance(fields, dict) or fields.get("format") != FORMAT_NAME:
        raise _foreign_file(path)
    file_version = fields.get("version")
    if isinstance(file_version, int) and file_version > FORMAT_VERSION:
        raise UserError(
            f"{path}: the run file has format {file_version}, and this epviewer reads up to "
            f"{FORMAT_VERSION}; upgrade epviewer"
        )
    try:
        return pydantic.TypeAdapter(RunHeader).validate_python(fields)
    except pydantic.ValidationError as error:
        raise damaged_run_file(path, describe_validation_error(error)) from error


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise ValueError(f"it has no {name}")
    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise ValueError(f"its {name} is too large")
    return archive.read(name)
