"""Checks of the Python interface's arguments. Each raises a ValueError that names the argument."""

from enum import StrEnum
from numbers import Integral, Real
from typing import TypeVar

from epviewer.util.text import format_list

Choice = TypeVar("Choice", bound=StrEnum)


def checked_choice(name: str, value: str, choices: type[Choice]) -> Choice:
    try:
        return choices(value)
    except ValueError:
        options = format_list(list(choices), "or")
        raise ValueError(f"there is no {name} {value!r}; choose {options}") from None


def checked_whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """The value as a plain int, which it may not be if it comes from NumPy."""
    number = int(value) if isinstance(value, Integral) else None
    if number is None or number < least or (most is not None and number > most):
        limits = f"from {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} is a whole number {limits}, and not {value!r}")
    return number


def checked_threshold(value: object) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"threshold is a score from 0 to 1, and not {value!r}")
    return float(value)
