"""Reading and writing the project's own files, and finding the ones that it ships."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from epviewer.scene.errors import UserError, cause

if TYPE_CHECKING:
    import pydantic  # otherwise on first use, so that the window starts without it

T = TypeVar("T")


def shipped_folder(name: str) -> Path:
    """It is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def resource(name: str) -> Path:
    return shipped_folder("resources") / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the block has ended well."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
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


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: the text is not UTF-8; save it as UTF-8") from error


def first_problem(error: "pydantic.ValidationError") -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]


def read_record(path: Path, kind: type[T]) -> T:
    """A dataclass from a JSON file, with every field checked against its annotation."""
    import pydantic

    try:
        return pydantic.TypeAdapter(kind).validate_json(read_text(path))
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from error


def write_record(path: Path, record: object) -> None:
    import pydantic

    with replacing(path) as draft:
        draft.write_bytes(pydantic.TypeAdapter(type(record)).dump_json(record, indent=2) + b"\n")
