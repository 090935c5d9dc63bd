"""What an import or an export has to tell the user, gathered by kind so that it stays short."""

from collections import Counter, defaultdict

from epviewer.util.text import format_count

MAX_NAMES_LISTED = 10


class Messages:
    """Collects problems, a line each, and notes, which are counted and merged into one line."""

    def __init__(self) -> None:
        self.problems: list[str] = []  # one line for each entry or file that could not be used
        # Both are keyed by a note's noun and description.
        self._counts = Counter[tuple[str, str]]()
        self._names: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add_note(
        self, noun: str, description: str, name: str | None = None, count: int = 1
    ) -> None:
        """Count an event. Those alike read as "3 NOUNs DESCRIPTION: NAME; NAME; NAME"."""
        key = noun, description
        self._counts[key] += count
        if name and len(self._names[key]) < MAX_NAMES_LISTED:
            self._names[key].append(name)

    @property
    def notes(self) -> list[str]:
        """One line for each kind of note, in the order of their first appearance."""
        lines = []
        for (noun, description), count in self._counts.items():
            if count <= 0:
                continue
            line = f"{format_count(count, noun)} {description}"
            names = self._names[noun, description]
            if names:
                line += ": " + "; ".join(names)
                if len(names) < count:
                    line += f"; and {count - len(names):,} more"
            lines.append(line)
        return lines
