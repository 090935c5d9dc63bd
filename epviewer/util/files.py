"""Reading and writing the project's own files, and finding the ones that it ships."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import pydantic_core

from epviewer.util.errors import UserError, cause

T = TypeVar("T")

_DRAFT = ".epviewer-draft-"
_NOT_UTF_8 = "the text is not UTF-8; save it as UTF-8"


def shipped_folder(name: str) -> Path:
    """It is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def resource_path(name: str) -> Path:
    return shipped_folder("resources") / name


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the block has ended well.

    It replaces whatever is there. A name that the user chose goes through `OutputGuard.writing`.
    """
    if path.name.startswith(_DRAFT):  # an outer block does the replacing, and knows the real name
        yield path
        return
    draft = path.with_name(f"{_DRAFT}{uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path}: cannot write: {cause(error)}") from error


def read_text(path: Path, most_megabytes: float = 64) -> str:
    try:
        status = path.stat()
        if status.st_size > most_megabytes * 1e6:
            size = f"{status.st_size / 1e6:,.0f} MB"
            raise UserError(f"{path}: {size} is over the limit of {most_megabytes:,} MB")
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise UserError(f"{path}: not a regular file")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: {_NOT_UTF_8}") from error
    if "\0" in text[:4]:  # UTF-16 without its mark
        raise UserError(f"{path}: {_NOT_UTF_8}")
    return text


def describe_validation_error(error: Exception) -> str:
    """Of the many that pydantic may have found. Any other error has just the one."""
    if not isinstance(error, pydantic_core.ValidationError):
        return str(error)
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(map(str, problem["loc"]))
    why = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {why}" if place else why


def read_json_record(path: Path, kind: type[T]) -> T:
    """A dataclass from a JSON file, with every field checked against its annotation."""
    import pydantic  # on first use, so that the window starts without it

    try:
        return pydantic.TypeAdapter(kind).validate_json(read_text(path))
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: {describe_validation_error(error)}") from error


def write_json_record(path: Path, record: object) -> None:
    import pydantic

    with atomic_write(path) as draft:
        content = pydantic.TypeAdapter(type(record)).dump_json(record, indent=2, by_alias=True)
        draft.write_bytes(content + b"\n")
