"""The list of a project's photos: their order, the filter, and how far labelling has got."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from epviewer.photos.listing import sort_naturally
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.plane_fit import PlaneState

EMPTY_SUMMARY = PhotoSummary()  # of a photo about which nothing is stored

_versions = count()


def is_unlabelled(summary: PhotoSummary) -> bool:
    """Whether a photo has no shapes, and is not marked as done either."""
    return not (summary.done or summary.shape_counts)


def has_drafts(summary: PhotoSummary) -> bool:
    """Whether anything that a model suggested shows in a photo, and waits for a decision."""
    return summary.draft_count > 0 or summary.is_plane_draft


def _has_only_boxes(summary: PhotoSummary) -> bool:
    return 0 < summary.box_count == sum(summary.shape_counts.values())


def _doubt_rank(summary: PhotoSummary) -> tuple[bool, float]:
    """The photos that were never drafted follow the others, and the done ones come last."""
    return summary.done, math.inf if summary.doubt is None else -summary.doubt


STATE_FILTERS: dict[str, Callable[[PhotoSummary], bool]] = {
    "Unlabelled": is_unlabelled,
    "Not done": lambda summary: not summary.done,
    "Done": lambda summary: summary.done,
    "With drafts": has_drafts,
    "Not drafted": lambda summary: not (summary.is_drafted or summary.done),
    "Boxes only": _has_only_boxes,
    "With boxes": lambda summary: summary.box_count > 0,
    "No homography": lambda summary: not summary.plane_state.has_homography,
    "Doubtful homography": lambda summary: summary.plane_state is PlaneState.DOUBTFUL,
}

# What the list can be sorted by, the lowest first. Equal photos stay in the order of their names.
PHOTO_ORDERS: dict[str, Callable[[PhotoSummary], tuple[float, ...]]] = {
    "Most doubt first": _doubt_rank,
    "Most drafts first": lambda summary: (-summary.draft_count,),
    "Most shapes first": lambda summary: (-sum(summary.shape_counts.values()),),
}


@dataclass(frozen=True)
class PhotoFilter:
    """Which photos the list shows, and in which order. By default all, by name."""

    search: str = ""  # every word of it must be in the photo's name
    state: str | None = None  # a key of STATE_FILTERS
    label: str | None = None
    absent_labels: frozenset[str] | None = None  # of which the photo must have no shape
    split: str | None = None  # an empty name for the photos that have none
    missing_only: bool = False
    order: str | None = None  # a key of PHOTO_ORDERS

    @property
    def condition(self) -> "PhotoFilter":
        """The filter without its search and its order."""
        return replace(self, search="", order=None)


@dataclass
class LabellingTotals:
    """How far labelling has got, over all photos."""

    done_count: int = 0
    shape_counts: Counter[str] = field(default_factory=Counter)  # by label
    split_counts: Counter[str] = field(default_factory=Counter)  # of photos, by split

    @property
    def splits(self) -> list[str]:
        return sorted(split for split, count in self.split_counts.items() if split and count)

    def count_photo(self, summary: PhotoSummary, sign: int = 1) -> None:
        """Add a photo's share or, with a `sign` of -1, take it away."""
        self.done_count += sign * summary.done
        self.split_counts[summary.split] += sign
        for label, shape_count in summary.shape_counts.items():
            self.shape_counts[label] += sign * shape_count


class PhotoIndex:
    """The names of a project's photos in order, with a summary of each one's labels.

    The filter is applied when it is set, so a photo neither leaves nor moves as it is edited.
    """

    def __init__(
        self, names: Iterable[str], summaries: dict[str, PhotoSummary], missing_names: set[str]
    ) -> None:
        self.names = sort_naturally({*names, *summaries})
        self.filtered_names = self.names
        self.summaries = summaries
        self.totals = _count_totals(summaries.values())
        self.missing_names = missing_names  # of photos that have labels, but no file
        self.is_partial = False  # whether a summary says only if its photo is done
        self.filter = PhotoFilter()
        self.version = next(_versions)  # another one whenever the labels may have changed
        self._rows: dict[str, int] | None = None  # in the filtered list, once they are needed

    @property
    def stored_names(self) -> set[str]:
        """The photos about which the project stores something."""
        return {name for name, summary in self.summaries.items() if summary is not EMPTY_SUMMARY}

    def count_all_drafts(self) -> int:
        """The drafts of all photos, with those that score too little to be shown."""
        return sum(
            len(summary.draft_scores) + summary.unscored_draft_count
            for summary in self.summaries.values()
        )

    def count_records(self) -> int:
        """About how large the project is: its photos, its shapes and its drafts."""
        return len(self.summaries) + self.totals.shape_counts.total() + self.count_all_drafts()

    def summary(self, name: str) -> PhotoSummary:
        return self.summaries.get(name, EMPTY_SUMMARY)

    def update_all(self, summaries: dict[str, PhotoSummary]) -> None:
        """Take over the summaries of all photos."""
        self.summaries = summaries
        self.totals = _count_totals(summaries.values())
        self.version = next(_versions)
        if new_names := summaries.keys() - set(self.names):
            self.names = sort_naturally({*self.names, *new_names})
        if new_names or self.is_partial:
            self.set_filter(self.filter)
        self.is_partial = False

    def update_photos(self, summaries: dict[str, PhotoSummary], names: Collection[str]) -> None:
        """Take over the summaries of some photos. Of one that has none, nothing is stored."""
        updates = {name: summaries.get(name, EMPTY_SUMMARY) for name in names}
        if len(updates) > len(self.summaries) / 2:  # then counting all anew is quicker
            self.totals = _count_totals((self.summaries | updates).values())
        else:
            for name, summary in updates.items():
                if name in self.summaries:
                    self.totals.count_photo(self.summaries[name], sign=-1)
                self.totals.count_photo(summary)
        self.summaries |= updates
        self.version = next(_versions)

    def count_drafts_from(self, threshold: float) -> None:
        """Count each photo's drafts anew, for another score from which they are shown."""
        for summary in self.summaries.values():
            if summary.draft_scores:
                summary.count_drafts_from(threshold)
        self.version = next(_versions)

    def set_filter(self, photo_filter: PhotoFilter) -> None:
        names = self.names
        for term in photo_filter.search.casefold().split():
            names = [name for name in names if term in name.casefold()]
        if photo_filter.missing_only:
            names = [name for name in names if name in self.missing_names]
        for passes in _summary_tests(photo_filter):
            names = [name for name in names if passes(self.summary(name))]
        if photo_filter.order:
            rank = PHOTO_ORDERS[photo_filter.order]
            names = sorted(names, key=lambda name: rank(self.summary(name)))
        self.filter = photo_filter
        self.filtered_names = names
        self._rows = None

    def row_of(self, name: str | None) -> int | None:
        """A photo's row in the filtered list, if it is there."""
        if self._rows is None:
            self._rows = dict(zip(self.filtered_names, count(), strict=False))
        return self._rows.get(name or "")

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


def _summary_tests(photo_filter: PhotoFilter) -> list[Callable[[PhotoSummary], bool]]:
    tests = []
    if photo_filter.state is not None:
        tests.append(STATE_FILTERS[photo_filter.state])
    if photo_filter.label is not None:
        tests.append(lambda summary: photo_filter.label in summary.shape_counts)
    if absent_labels := photo_filter.absent_labels:
        tests.append(lambda summary: absent_labels.isdisjoint(summary.shape_counts))
    if photo_filter.split is not None:
        tests.append(lambda summary: photo_filter.split == summary.split)
    return tests


def _count_totals(summaries: Iterable[PhotoSummary]) -> LabellingTotals:
    totals = LabellingTotals()
    for summary in summaries:
        totals.count_photo(summary)
    return totals
