"""The names under which records are stored in users' files: saved runs, models and priors.

They are stated apart from the names in the code, which can then change without breaking a file.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

T = TypeVar("T", bound=type)


@dataclass(frozen=True)
class StoredNames:
    """What one dataclass and its fields are called in a file."""

    record: str
    fields: Mapping[str, str]  # from each field's name in the code to its name in a file


_STORED_NAMES: dict[type, StoredNames] = {}


def stored_as(record: str, /, **field_names: str) -> Callable[[T], T]:
    """Declare a dataclass's stored name and, by keyword, that of each of its fields.

    The strings are part of a released format, and never change. A new field needs a default.
    """

    def declare(record_type: Any) -> Any:
        names_in_code = {field.name for field in fields(record_type)}
        if mismatched := names_in_code.symmetric_difference(field_names):
            raise TypeError(
                f"{record_type.__name__}: fields and stored names differ in {mismatched}"
            )
        _STORED_NAMES[record_type] = StoredNames(record, field_names)
        # pydantic reads and writes the fields by these, without having to be imported here.
        record_type.__pydantic_config__ = {"alias_generator": field_names.__getitem__}
        return record_type

    return declare


def stored_names(record_type: type) -> StoredNames:
    """The names that `stored_as` has declared for a class."""
    return _STORED_NAMES[record_type]
