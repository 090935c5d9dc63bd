"""Telling which earlier export or import a source of labels is a later version of.

Only then may the import change or remove anything. Other tools drop the ids that we write, and
YOLO has no room for any, so the file's place and its untouched shapes are evidence too.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline
from epviewer.services.baselines import decode_shapes, is_within
from epviewer.services.importing.shape_matching import ShapeMatcher, any_label

SAME_OBJECT_IOU = 0.5  # the IoU from which a shape of the same label is taken for an edited one
# Of the shapes, for a file to descend from an export. Two people's boxes agree by chance far less.
MIN_UNCHANGED_FRACTION = 0.1


class BaselineCandidate:
    """A baseline from which one photo's labels may descend, and how well it explains them."""

    def __init__(
        self, baseline: LabelBaseline, theirs: Sequence[Shape], current_label: Callable[[str], str]
    ) -> None:
        """`current_label` follows a label that has been renamed or merged since."""
        self.baseline = baseline
        self._theirs = theirs
        self._current_label = current_label

    @cached_property
    def shapes(self) -> list[Shape]:
        """The baseline's shapes, under the names that their labels have today."""
        shapes = []
        for shape in decode_shapes(self.baseline):
            label = self._current_label(shape.label)
            shapes.append(shape if label == shape.label else replace(shape, label=label))
        return shapes

    @cached_property
    def unchanged_pairs(self) -> list[tuple[Shape, Shape]]:
        """Its shapes whose geometry the file still has, each with the file's."""
        matcher = ShapeMatcher(self.shapes, self._theirs, self.baseline.frame)
        matcher.match_by_geometry(any_label)
        return [(self.shapes[old], self._theirs[new]) for new, old in matcher.pairs.items()]

    @cached_property
    def difference_count(self) -> int:
        """How many shapes only one side has, or has under another label."""
        relabelled = sum(old.label != new.label for old, new in self.unchanged_pairs)
        return len(self.shapes) + len(self._theirs) - 2 * len(self.unchanged_pairs) + relabelled

    @cached_property
    def has_similar_shape(self) -> bool:
        """Whether anything in the file looks like one of its shapes."""
        if self.unchanged_pairs:
            return True
        matcher = ShapeMatcher(self.shapes, self._theirs, self.baseline.frame)
        matcher.match_by_overlap(
            lambda old, new, iou: old.label == new.label and iou >= SAME_OBJECT_IOU
        )
        return bool(matcher.pairs)


@dataclass(frozen=True)
class BaselineQuery:
    """One photo's labels in a source, with the baselines that the project has for that photo."""

    shapes: Sequence[Shape]
    file: str  # of labels, from the project's folder
    stated_id: str | None  # the baseline that the file names
    candidates: Sequence[BaselineCandidate]  # the oldest first
    # Shapes that the project first imported from a file of this one's name, by their ids.
    ids_from_same_file_name: frozenset[str]


def choose_baselines(
    queries: Mapping[str, BaselineQuery], has_no_ids: bool
) -> dict[str, BaselineCandidate]:
    """For each photo that descends from a baseline, that baseline.

    `has_no_ids` says that the source's format never names a baseline, even as we write it.
    """
    chosen = {}
    in_place = {}
    for name, query in queries.items():
        if candidate := _find_by_id(query):
            chosen[name] = candidate
        elif candidate := _find_by_place(query):
            in_place[name] = candidate

    is_emptied = not any(query.shapes for query in queries.values())
    is_same_file = any(candidate.has_similar_shape for candidate in in_place.values())
    for name, candidate in in_place.items():
        if is_same_file or (candidate.baseline.is_from_our_export and (has_no_ids or is_emptied)):
            chosen[name] = candidate

    if len(chosen) < len(queries):
        chosen = _find_by_content(queries) | chosen
    return chosen


def _find_by_id(query: BaselineQuery) -> BaselineCandidate | None:
    """The export that the file names, or the import that has since brought this very file.

    Corrections from another place may be another person's, so they are held against the export.
    """
    family = [
        candidate
        for candidate in query.candidates
        if query.stated_id and query.stated_id in (candidate.baseline.id, candidate.baseline.origin)
    ]
    if in_place := _find_by_place(replace(query, candidates=family)):
        return in_place
    exports = [candidate for candidate in family if candidate.baseline.exported]
    repeated = [candidate for candidate in family if not candidate.difference_count]
    return next(iter(repeated + exports), None)


def _find_by_place(query: BaselineQuery) -> BaselineCandidate | None:
    """What last went to the file's place, or came from it."""
    in_place = [
        candidate
        for candidate in query.candidates
        if any(is_within(query.file, place) for place in candidate.baseline.places)
    ]
    # An export clears its place of earlier imports, so an import that is there came later.
    return min(in_place, key=lambda candidate: candidate.baseline.exported, default=None)


def _find_by_content(queries: Mapping[str, BaselineQuery]) -> dict[str, BaselineCandidate]:
    """The one export or import that best explains the whole source, if that began as an export.

    A single photo cannot tell a deleted shape from one that was drawn after the export.
    """
    from_export = {}
    for name, candidate in _closest_transfer(queries).items():
        if candidate.baseline.exported:
            from_export[name] = candidate
        elif origin := _find_by_id(replace(queries[name], stated_id=candidate.baseline.origin)):
            from_export[name] = origin
    untouched = 0
    possible = 0
    for name, candidate in from_export.items():
        untouched += _count_shapes_from_us(queries[name], candidate)
        possible += min(len(candidate.shapes), len(queries[name].shapes))
    return from_export if untouched and untouched >= MIN_UNCHANGED_FRACTION * possible else {}


def _closest_transfer(queries: Mapping[str, BaselineQuery]) -> dict[str, BaselineCandidate]:
    """The photos' baselines as of the export or import from which the source differs least."""
    transfers = {
        (candidate.baseline.exported, candidate.baseline.created)
        for query in queries.values()
        for candidate in query.candidates
    }
    closest: dict[str, BaselineCandidate] = {}
    min_differences = math.inf
    # In a tie, an export goes before an import, and then the later before the earlier.
    for exported, created in sorted(transfers, reverse=True):
        candidates = {}
        differences = 0
        for name, query in queries.items():
            if candidate := _baseline_as_of(query, exported, created):
                candidates[name] = candidate
                differences += candidate.difference_count
            else:
                differences += len(query.shapes)
        if differences < min_differences:
            closest = candidates
            min_differences = differences
    return closest


def _baseline_as_of(query: BaselineQuery, exported: bool, created: str) -> BaselineCandidate | None:
    """The photo's baseline as of an export or an import, which stores none if nothing changed."""
    earlier = (
        candidate
        for candidate in reversed(query.candidates)
        if candidate.baseline.exported == exported and candidate.baseline.created <= created
    )
    return next(earlier, None)


def _count_shapes_from_us(query: BaselineQuery, candidate: BaselineCandidate) -> int:
    """How many shapes the file has that it can only have from us.

    With no record of the photo's imports, it may instead be the file that those shapes came from.
    """
    knows_imports = any(not other.baseline.exported for other in query.candidates)
    return sum(
        knows_imports or old.id not in query.ids_from_same_file_name
        for old, _ in candidate.unchanged_pairs
    )
