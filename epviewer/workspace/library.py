"""The list of a project's photos: their order, the filter, and how far labelling has got."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from epviewer.scene.folders import in_natural_order
from epviewer.store.project import Summary

UNTOUCHED = Summary()


def is_unlabelled(summary: Summary) -> bool:
    return not (summary.done or summary.counts)


STATES: dict[str, Callable[[Summary], bool]] = {
    "Unlabelled": is_unlabelled,
    "Not done": lambda summary: not summary.done,
    "Done": lambda summary: summary.done,
    "No homography": lambda summary: not summary.has_plane,
    "With drafts": lambda summary: summary.drafts > 0,
}


@dataclass(frozen=True)
class Filter:
    search: str = ""
    state: str | None = None  # one of STATES
    label: str | None = None
    split: str | None = None
    missing: bool = False

    def searching(self, search: str) -> "Filter":
        return replace(self, search=search)


class Library:
    """The filter is applied when it is set, so a photo does not leave the list while in hand."""

    def __init__(
        self, names: Iterable[str], summaries: dict[str, Summary], missing: set[str]
    ) -> None:
        self.names = self.shown = in_natural_order({*names, *summaries})
        self.summaries, self.missing = summaries, missing
        self.filter = Filter()

    @property
    def stored_names(self) -> set[str]:
        return {name for name, summary in self.summaries.items() if summary is not UNTOUCHED}

    def summary(self, name: str) -> Summary:
        return self.summaries.get(name, UNTOUCHED)

    def update(self, summaries: dict[str, Summary], photo: str | None) -> None:
        """The summary of one photo, or of all."""
        if photo is None:
            self.summaries = summaries
            if new := summaries.keys() - set(self.names):
                self.names = in_natural_order({*self.names, *new})
                self.set_filter(self.filter)
        elif photo:
            self.summaries[photo] = summaries.get(photo, UNTOUCHED)
        self.__dict__.pop("totals", None)

    def set_filter(self, wanted: Filter) -> None:
        words = wanted.search.casefold().split()

        def passes(name: str) -> bool:
            summary = self.summary(name)
            return (
                all(word in name.casefold() for word in words)
                and (wanted.state is None or STATES[wanted.state](summary))
                and (wanted.label is None or wanted.label in summary.counts)
                and (wanted.split is None or wanted.split == summary.split)
                and (not wanted.missing or name in self.missing)
            )

        self.filter = wanted
        self.shown = self.names if wanted == Filter() else list(filter(passes, self.names))

    def row_of(self, name: str | None) -> int | None:
        try:
            return self.shown.index(name or "")
        except ValueError:
            return None

    def beside(self, name: str | None, step: int) -> str | None:
        """The photo some rows from this one. From one that is not listed, the first."""
        row = self.row_of(name)
        row = 0 if row is None else row + step
        return self.shown[row] if 0 <= row < len(self.shown) else None

    def next_unlabelled(self, name: str | None) -> str | None:
        row = self.row_of(name) or 0
        others = (other for other in self.shown[row:] + self.shown[:row] if other != name)
        return next((other for other in others if is_unlabelled(self.summary(other))), None)

    @cached_property
    def totals(self) -> "Totals":
        shapes = Counter[str]()
        for summary in self.summaries.values():
            for label, count in summary.counts.items():
                shapes[label] += count
        summaries = self.summaries.values()
        splits = sorted({summary.split for summary in summaries} - {""})
        return Totals(sum(summary.done for summary in summaries), shapes, splits)


@dataclass(frozen=True)
class Totals:
    done: int
    shapes: Counter[str]  # by label
    splits: list[str]
