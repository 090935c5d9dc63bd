"""What an import or an export has to say, gathered by kind so that it stays short."""

from collections import Counter, defaultdict

from epviewer.util.text import format_count

MAX_NAMES_LISTED = 10


class Messages:
    def __init__(self) -> None:
        self.problems: list[str] = []  # one line for each thing that could not be used
        self._counts = Counter[tuple[str, str]]()
        self._named: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add_note(self, noun: str, what: str, name: str | None = None, count: int = 1) -> None:
        """Reads as "3 NOUNs WHAT: a; b; c"."""
        self._counts[noun, what] += count
        if name and len(self._named[noun, what]) < MAX_NAMES_LISTED:
            self._named[noun, what].append(name)

    @property
    def notes(self) -> list[str]:
        lines = []
        for (noun, what), count in (+self._counts).items():
            named = self._named[noun, what]
            more = [f"and {count - len(named):,} more"] * (0 < len(named) < count)
            lines.append(
                f"{format_count(count, noun)} {what}{': ' * bool(named)}{'; '.join(named + more)}"
            )
        return lines
