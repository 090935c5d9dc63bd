"""The labels that are not complete in a photo, when there may be thousands of labels."""

from collections.abc import Collection, Iterable, Iterator


class IncompleteLabels(Collection[str]):
    """All the `names` but the `complete` ones, stored at the cost of only the latter.

    Every photo shares one `names`, which is a set or a dict so that looking up is quick.
    """

    def __init__(self, names: Collection[str], complete: Iterable[str]) -> None:
        self.names = names
        self.complete = frozenset(name for name in complete if name in names)

    def __contains__(self, name: object) -> bool:
        return name in self.names and name not in self.complete

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.names if name not in self.complete)

    def __len__(self) -> int:
        return len(self.names) - len(self.complete)

    def __repr__(self) -> str:
        return repr(tuple(self))
