"""The list of a project's photos: their order, the filter, and how far labelling has got."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from epviewer.photos.listing import sort_naturally
from epviewer.store.project import PhotoSummary

EMPTY_SUMMARY = PhotoSummary()  # of a photo about which nothing is stored


def is_unlabelled(summary: PhotoSummary) -> bool:
    """Whether a photo has no shapes, and is not marked as done either."""
    return not (summary.done or summary.shape_counts)


STATE_FILTERS: dict[str, Callable[[PhotoSummary], bool]] = {
    "Unlabelled": is_unlabelled,
    "Not done": lambda summary: not summary.done,
    "Done": lambda summary: summary.done,
    "No homography": lambda summary: not summary.plane_state.has_homography,
    "With drafts": lambda summary: summary.draft_count > 0,
}


@dataclass(frozen=True)
class PhotoFilter:
    """Which photos the list shows. By default, all."""

    search: str = ""  # every word of it must be in the photo's name
    state: str | None = None  # a key of STATE_FILTERS
    label: str | None = None
    split: str | None = None
    missing_only: bool = False

    def with_search(self, search: str) -> "PhotoFilter":
        return replace(self, search=search)


@dataclass(frozen=True)
class LabellingTotals:
    """How far labelling has got, over all photos."""

    done_count: int
    shape_counts: Counter[str]  # by label
    splits: list[str]


class PhotoIndex:
    """The names of a project's photos in order, with a summary of each one's labels.

    The filter is applied when it is set, so a photo does not leave the list as it is edited.
    """

    def __init__(
        self, names: Iterable[str], summaries: dict[str, PhotoSummary], missing_names: set[str]
    ) -> None:
        self.names = sort_naturally({*names, *summaries})
        self.filtered_names = self.names
        self.summaries = summaries
        self.missing_names = missing_names  # of photos that have labels, but no file
        self.filter = PhotoFilter()
        self._cached_totals: LabellingTotals | None = None

    @property
    def stored_names(self) -> set[str]:
        """The photos about which the project stores something."""
        return {name for name, summary in self.summaries.items() if summary is not EMPTY_SUMMARY}

    @property
    def totals(self) -> LabellingTotals:
        if self._cached_totals is None:
            self._cached_totals = self._count_totals()
        return self._cached_totals

    def summary(self, name: str) -> PhotoSummary:
        return self.summaries.get(name, EMPTY_SUMMARY)

    def update(self, summaries: dict[str, PhotoSummary], photo: str | None) -> None:
        """Take over the summary of one photo or, with None, of all. An empty name is no photo."""
        if photo is None:
            self.summaries = summaries
            if new_names := summaries.keys() - set(self.names):
                self.names = sort_naturally({*self.names, *new_names})
                self.set_filter(self.filter)
        elif photo:
            self.summaries[photo] = summaries.get(photo, EMPTY_SUMMARY)
        self._cached_totals = None

    def update_photos(self, summaries: dict[str, PhotoSummary], names: Iterable[str]) -> None:
        """Take over the summaries of some photos. Of one that has none, nothing is stored."""
        for name in names:
            self.update(summaries, name)

    def set_filter(self, photo_filter: PhotoFilter) -> None:
        search_terms = photo_filter.search.casefold().split()

        def passes(name: str) -> bool:
            summary = self.summary(name)
            return (
                all(term in name.casefold() for term in search_terms)
                and (photo_filter.state is None or STATE_FILTERS[photo_filter.state](summary))
                and (photo_filter.label is None or photo_filter.label in summary.shape_counts)
                and (photo_filter.split is None or photo_filter.split == summary.split)
                and (not photo_filter.missing_only or name in self.missing_names)
            )

        self.filter = photo_filter
        if photo_filter == PhotoFilter():
            self.filtered_names = self.names
        else:
            self.filtered_names = list(filter(passes, self.names))

    def row_of(self, name: str | None) -> int | None:
        """A photo's row in the filtered list, if it is there."""
        try:
            return self.filtered_names.index(name or "")
        except ValueError:
            return None

    def name_at_offset(self, name: str | None, offset: int) -> str | None:
        """The photo some rows from this one. From one that is not listed, the first."""
        row = self.row_of(name)
        row = 0 if row is None else row + offset
        return self.filtered_names[row] if 0 <= row < len(self.filtered_names) else None

    def next_unlabelled(self, name: str | None) -> str | None:
        """The first unlabelled photo after this one, going round the filtered list."""
        row = self.row_of(name) or 0
        for candidate in self.filtered_names[row:] + self.filtered_names[:row]:
            if candidate != name and is_unlabelled(self.summary(candidate)):
                return candidate
        return None

    def first_not_done(self) -> str | None:
        """The photo at which the work was left. If all are done, the first."""
        for name in self.filtered_names:
            if not self.summary(name).done:
                return name
        return self.name_at_offset(None, 0)

    def _count_totals(self) -> LabellingTotals:
        summaries = self.summaries.values()
        shape_counts = Counter[str]()
        for summary in summaries:
            for label, count in summary.shape_counts.items():
                shape_counts[label] += count
        return LabellingTotals(
            done_count=sum(1 for summary in summaries if summary.done),
            shape_counts=shape_counts,
            splits=sorted({summary.split for summary in summaries} - {""}),
        )
