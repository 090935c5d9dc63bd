"""Reading and writing epviewer's own files, and finding the ones that it ships."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import TypeVar
from uuid import uuid4

from epviewer.util import disk
from epviewer.util.errors import UserError, cause

T = TypeVar("T")

_TEMPORARY_PREFIX = ".epviewer-draft-"
_NOT_UTF_8 = "the text is not UTF-8; save it as UTF-8"


def shipped_folder(name: str) -> Path:
    """A folder that ships with epviewer: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    if (package / name).is_dir():
        return package / name
    return package.parent / name


def resource_path(name: str) -> Path:
    """The path of a file in the shipped `resources` folder."""
    return shipped_folder("resources") / name


def relative_path_between(start: Path, end: Path) -> PurePath | None:
    """The path from the folder `start` to `end`. None if they are on two Windows drives."""
    try:
        return PurePath(os.path.relpath(end, start))
    except ValueError:
        return None


def common_folder(paths: Iterable[Path | str]) -> Path | None:
    """The deepest path that all these are or lie in. None if they are on two Windows drives."""
    try:
        return Path(os.path.commonpath(list(paths)))
    except ValueError:
        return None


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block ends without an error.

    It replaces whatever is there. A name that the user chose goes through `OutputGuard.writing`.
    """
    if path.name.startswith(_TEMPORARY_PREFIX):
        yield path  # an outer block does the replacing, and knows the real name
        return
    temporary = path.with_name(f"{_TEMPORARY_PREFIX}{uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            disk.replace_file(temporary, path)
        finally:
            with suppress(OSError):
                temporary.unlink()
    except OSError as error:
        raise UserError(f"{path}: cannot write: {cause(error)}") from error


def read_text(path: Path, max_megabytes: float = 64) -> str:
    """The content of a UTF-8 file. Raises UserError if it is unreadable, too large or not UTF-8."""
    try:
        status = path.stat()
        if status.st_size > max_megabytes * 1e6:
            size = f"{status.st_size / 1e6:,.0f} MB"
            raise UserError(f"{path}: {size} is over the limit of {max_megabytes:,} MB")
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise UserError(f"{path}: not a regular file")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: {_NOT_UTF_8}") from error
    if "\0" in text[:4]:  # UTF-16 without a byte order mark
        raise UserError(f"{path}: {_NOT_UTF_8}")
    return text


def describe_validation_error(error: Exception) -> str:
    """One line on the first problem that pydantic found, or any other error's message."""
    import pydantic_core  # on first use, so that the window starts without it

    if not isinstance(error, pydantic_core.ValidationError):
        return str(error)
    problem = error.errors(include_url=False, include_input=False)[0]
    location = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{location}: {message}" if location else message


def read_json_record(path: Path, record_type: type[T]) -> T:
    """Read a dataclass from a JSON file, and check every field against its annotation."""
    import pydantic

    try:
        return pydantic.TypeAdapter(record_type).validate_json(read_text(path))
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: {describe_validation_error(error)}") from error


def write_json_record(path: Path, record: object) -> None:
    """Write a dataclass as JSON, atomically and under its stored names."""
    import pydantic

    with atomic_write(path) as temporary:
        content = pydantic.TypeAdapter(type(record)).dump_json(record, indent=2, by_alias=True)
        temporary.write_bytes(content + b"\n")
