"""Small pieces of the sentences that users read and type."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from epviewer.util import system

_METRES_PER_UNIT = {"cm": 0.01, "mm": 0.001, "m": 1.0, "in": 0.0254, '"': 0.0254}
_MIN_LENGTH = 0.005  # metres
_MAX_LENGTH = 100
# A comma before three digits may separate decimals or thousands, so it is refused.
_LENGTH = re.compile(r"(\d+(?:\.\d*|,\d{1,2})?|\.\d+) *(cm|mm|m|in|\")?", re.ASCII)


def format_count(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 photo" or "1,200 photos"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def format_list(parts: Sequence[str], conjunction: str = "and") -> str:
    """A list as in a sentence: "a, b and c"."""
    all_but_last = ", ".join(parts[:-1])
    last = parts[-1] if parts else ""
    if all_but_last and last:
        return f"{all_but_last} {conjunction} {last}"
    return all_but_last or last


def format_against(value: float, threshold: float) -> str:
    """A value to two decimals, or to three if two would put it on the threshold's other side."""
    if value < threshold <= round(value, 2):
        return f"{math.floor(1000 * value) / 1000:.3f}"
    return f"{value:.2f}"


def summarise_lines(lines: Sequence[str | Path]) -> str:
    """The first of one or more lines or paths, and how many follow: "a.jpg (and 3 more)"."""
    if len(lines) > 1:
        return f"{lines[0]} (and {len(lines) - 1:,} more)"
    return str(lines[0])


def with_native_keys(text: str) -> str:
    """A hint with its keys as this system names them: on a Mac, Qt's Ctrl is the Command key."""
    if system.IS_MACOS:
        return text.replace("Ctrl+", "Cmd+").replace("Alt+", "Option+")
    return text


def format_centimetres(metres: float | None) -> str:
    """A length as a number of centimetres, without the unit. Empty for None."""
    return "" if metres is None else f"{100 * metres:.6g}"


def parse_length(text: str) -> float | None:
    """The metres in a typed length, which is in centimetres unless it names a unit.

    None if nothing was typed. Raises ValueError, with advice, for anything else.
    """
    if not text.strip():
        return None
    if match := _LENGTH.fullmatch(text.strip().lower()):
        number, unit = match.groups()
        metres = float(number.replace(",", ".")) * _METRES_PER_UNIT[unit or "cm"]
        if _MIN_LENGTH <= metres <= _MAX_LENGTH:
            return metres
    raise ValueError(f"{text} is no length from 0.5 cm to 100 m; type 120, 1.2 m or 47 in")
