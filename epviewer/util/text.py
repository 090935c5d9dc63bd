"""Small pieces of the sentences that users read and type."""

import re
from collections.abc import Sequence

_METRES = {None: 0.01, "cm": 0.01, "mm": 0.001, "m": 1.0, "in": 0.0254, '"': 0.0254}
# A comma before three digits may be either mark, so it is refused.
_LENGTH = re.compile(r"(\d+(?:\.\d*|,\d{1,2})?|\.\d+) *(cm|mm|m|in|\")?", re.ASCII)


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(parts: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def summarise_lines(lines: Sequence[str]) -> str:
    return lines[0] + f" (and {len(lines) - 1:,} more)" * (len(lines) > 1)


def format_centimetres(metres: float | None) -> str:
    return "" if metres is None else f"{100 * metres:.6g}"


def parse_length(text: str) -> float | None:
    """A typed length: centimetres, unless it names a unit. None if nothing was typed."""
    if not text.strip():
        return None
    typed = _LENGTH.fullmatch(text.strip().lower())
    metres = float(typed[1].replace(",", ".")) * _METRES[typed[2]] if typed else 0
    if not 0.005 <= metres <= 100:
        raise ValueError(f"{text} is no length from 0.5 cm to 100 m; type 120, 1.2 m or 47 in")
    return metres
