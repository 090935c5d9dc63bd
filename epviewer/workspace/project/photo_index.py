"""The list of a project's photos: their order, the filter, and how far labelling has got."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from epviewer.photos.listing import sort_naturally
from epviewer.store.project import PhotoSummary

EMPTY_SUMMARY = PhotoSummary()


def is_unlabelled(summary: PhotoSummary) -> bool:
    return not (summary.done or summary.shape_counts)


STATE_FILTERS: dict[str, Callable[[PhotoSummary], bool]] = {
    "Unlabelled": is_unlabelled,
    "Not done": lambda summary: not summary.done,
    "Done": lambda summary: summary.done,
    "No homography": lambda summary: not summary.has_plane,
    "With drafts": lambda summary: summary.draft_count > 0,
}


@dataclass(frozen=True)
class PhotoFilter:
    search: str = ""
    state: str | None = None  # one of STATES
    label: str | None = None
    split: str | None = None
    missing_only: bool = False

    def with_search(self, search: str) -> "PhotoFilter":
        return replace(self, search=search)


class PhotoIndex:
    """The filter is applied when it is set, so a photo does not leave the list while in hand."""

    def __init__(
        self, names: Iterable[str], summaries: dict[str, PhotoSummary], missing: set[str]
    ) -> None:
        self.names = self.filtered_names = sort_naturally({*names, *summaries})
        self.summaries = summaries
        self.missing_names = missing
        self.filter = PhotoFilter()

    @property
    def stored_names(self) -> set[str]:
        return {name for name, summary in self.summaries.items() if summary is not EMPTY_SUMMARY}

    def summary(self, name: str) -> PhotoSummary:
        return self.summaries.get(name, EMPTY_SUMMARY)

    def update(self, summaries: dict[str, PhotoSummary], photo: str | None) -> None:
        """The summary of one photo, or of all."""
        if photo is None:
            self.summaries = summaries
            if new := summaries.keys() - set(self.names):
                self.names = sort_naturally({*self.names, *new})
                self.set_filter(self.filter)
        elif photo:
            self.summaries[photo] = summaries.get(photo, EMPTY_SUMMARY)
        self.__dict__.pop("totals", None)

    def set_filter(self, wanted: PhotoFilter) -> None:
        words = wanted.search.casefold().split()

        def passes(name: str) -> bool:
            summary = self.summary(name)
            return (
                all(word in name.casefold() for word in words)
                and (wanted.state is None or STATE_FILTERS[wanted.state](summary))
                and (wanted.label is None or wanted.label in summary.shape_counts)
                and (wanted.split is None or wanted.split == summary.split)
                and (not wanted.missing_only or name in self.missing_names)
            )

        self.filter = wanted
        self.filtered_names = (
            self.names if wanted == PhotoFilter() else list(filter(passes, self.names))
        )

    def row_of(self, name: str | None) -> int | None:
        try:
            return self.filtered_names.index(name or "")
        except ValueError:
            return None

    def name_at_offset(self, name: str | None, step: int) -> str | None:
        """The photo some rows from this one. From one that is not listed, the first."""
        row = self.row_of(name)
        row = 0 if row is None else row + step
        return self.filtered_names[row] if 0 <= row < len(self.filtered_names) else None

    def next_unlabelled(self, name: str | None) -> str | None:
        row = self.row_of(name) or 0
        others = (
            other
            for other in self.filtered_names[row:] + self.filtered_names[:row]
            if other != name
        )
        return next((other for other in others if is_unlabelled(self.summary(other))), None)

    @cached_property
    def totals(self) -> "LabellingTotals":
        shapes = Counter[str]()
        for summary in self.summaries.values():
            for label, count in summary.shape_counts.items():
                shapes[label] += count
        summaries = self.summaries.values()
        splits = sorted({summary.split for summary in summaries} - {""})
        return LabellingTotals(sum(summary.done for summary in summaries), shapes, splits)


@dataclass(frozen=True)
class LabellingTotals:
    done_count: int
    shape_counts: Counter[str]  # by label
    splits: list[str]
