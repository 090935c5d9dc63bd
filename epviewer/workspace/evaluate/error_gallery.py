"""Which of an evaluation's errors the gallery shows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from epviewer.evaluation.errors import (
    DetectionError,
    ErrorFilter,
    ErrorKind,
    error_rows,
    select_errors,
)
from epviewer.evaluation.rows import ResultRow
from epviewer.evaluation.sources import MAIN_RUN


@dataclass(frozen=True, eq=False)
class ErrorSelection:
    """The errors that pass a filter."""

    errors: list[DetectionError]
    kind_counts: Mapping[ErrorKind, int]  # as if the filter let every kind through


class ErrorGallery:
    """Collects the errors as photos are scored, and holds the user's filter."""

    def __init__(self, on_changed: Callable[[], None]) -> None:
        self.source = MAIN_RUN  # whose errors are shown
        self.filter = ErrorFilter()
        self._on_changed = on_changed
        self._errors: dict[str, list[DetectionError]] = {}  # by source
        self._findable: Mapping[str, Sequence[str]] = {}
        self._selection: ErrorSelection | None = None

    @property
    def error_count(self) -> int:
        """Of all that are held, at any threshold."""
        return sum(map(len, self._errors.values()))

    @property
    def rows(self) -> list[ResultRow]:
        """The errors that pass the filter, as a table to export."""
        return error_rows(self.selection.errors, self.filter.threshold)

    @property
    def sources(self) -> list[str]:
        """Those whose errors can be shown."""
        return list(self._findable)

    @property
    def categories(self) -> Sequence[str]:
        """Those that the shown source has."""
        return self._findable.get(self.source, ())

    @property
    def selection(self) -> ErrorSelection:
        """It is the same object until the errors or the filter change."""
        if self._selection is None:
            own_errors = self._errors.get(self.source, ())
            of_any_kind = select_errors(own_errors, replace(self.filter, kind=None), self._findable)
            self._selection = ErrorSelection(
                errors=[error for error in of_any_kind if self.filter.kind in (None, error.kind)],
                kind_counts=Counter(error.kind for error in of_any_kind),
            )
        return self._selection

    def add(self, errors: Sequence[DetectionError], findable: Mapping[str, Sequence[str]]) -> None:
        """Take in more errors. `findable` has the categories of each source that has any."""
        for error in errors:
            self._errors.setdefault(error.source, []).append(error)
        self._findable = findable
        if findable:
            self._drop_stale_choices()
        self._selection = None

    def clear(self) -> None:
        """Forget the errors. The filter stays, for the next evaluation."""
        self._errors = {}
        self.add((), {})

    def set_source(self, source: str) -> None:
        """If that is the one that was compared with, the two change places."""
        if source == self.filter.other_source:
            self.filter = replace(self.filter, other_source=self.source)
        self.source = source
        self._drop_stale_choices()
        self.set_filter()

    def set_filter(self, **changes: Any) -> None:
        self.filter = replace(self.filter, **changes)
        self._selection = None
        self._on_changed()

    def _drop_stale_choices(self) -> None:
        if self.source not in self._findable:
            self.source = MAIN_RUN
        if self.filter.other_source not in self._findable.keys() - {self.source}:
            self.filter = replace(self.filter, other_source=None)
        if self.filter.category not in self.categories:
            self.filter = replace(self.filter, category=None)
