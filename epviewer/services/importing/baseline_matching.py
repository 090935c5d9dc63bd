"""Telling which earlier export or import a source of labels is a later version of.

Only then may the import change or remove anything. Other tools drop the ids that we write, and
YOLO has no room for any, so the file's place and its untouched shapes are evidence too.
"""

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
        self, baseline: LabelBaseline, theirs: Sequence[Shape], label_now: Callable[[str], str]
    ) -> None:
        """`label_now` follows a label that has been renamed or merged since."""
        self.baseline = baseline
        self._theirs = theirs
        self._label_now = label_now

    @cached_property
    def shapes(self) -> list[Shape]:
        return [
            shape if (label := self._label_now(shape.label)) == shape.label
            else replace(shape, label=label)
            for shape in decode_shapes(self.baseline)
        ]  # fmt: skip

    @cached_property
    def unchanged_pairs(self) -> list[tuple[Shape, Shape]]:
        """Its shapes whose geometry the file still has, each with the file's."""
        pairing = ShapeMatcher(self.shapes, self._theirs, self.baseline.frame)
        pairing.match_by_geometry(any_label)
        return [(self.shapes[old], self._theirs[new]) for new, old in pairing.pairs.items()]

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
        pairing = ShapeMatcher(self.shapes, self._theirs, self.baseline.frame)
        pairing.match_by_overlap(
            lambda old, new, iou: old.label == new.label and iou >= SAME_OBJECT_IOU
        )
        return bool(pairing.pairs)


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
    photos: Mapping[str, BaselineQuery], has_no_ids: bool
) -> dict[str, BaselineCandidate]:
    """For each photo that descends from a baseline, that baseline.

    `has_no_ids` says that the source's format never names a baseline, even as we write it.
    """
    chosen = {name: one for name, photo in photos.items() if (one := _by_id(photo))}
    others = {name: photo for name, photo in photos.items() if name not in chosen}

    in_place = {name: one for name, photo in others.items() if (one := _by_place(photo))}
    is_emptied = not any(photo.shapes for photo in photos.values())
    is_same_file = any(one.has_similar_shape for one in in_place.values())
    for name, candidate in in_place.items():
        if is_same_file or (candidate.baseline.is_from_our_export and (has_no_ids or is_emptied)):
            chosen[name] = candidate

    if len(chosen) < len(photos):
        chosen = _by_content(photos) | chosen
    return chosen


def _by_id(photo: BaselineQuery) -> BaselineCandidate | None:
    """The export that the file names, or the import that has since brought this very file.

    Corrections from another place may be another person's, so they are held against the export.
    """
    family = [
        candidate
        for candidate in photo.candidates
        if photo.stated_id and photo.stated_id in (candidate.baseline.id, candidate.baseline.origin)
    ]
    if in_place := _by_place(replace(photo, candidates=family)):
        return in_place
    exports = [candidate for candidate in family if candidate.baseline.exported]
    repeated = [candidate for candidate in family if not candidate.difference_count]
    return next(iter(repeated + exports), None)


def _by_place(photo: BaselineQuery) -> BaselineCandidate | None:
    """What last went to the file's place, or came from it."""
    there = [
        candidate
        for candidate in photo.candidates
        if any(is_within(photo.file, place) for place in candidate.baseline.places)
    ]
    # An export clears its place of earlier imports, so an import that is there came later.
    return min(there, key=lambda candidate: candidate.baseline.exported, default=None)


def _by_content(photos: Mapping[str, BaselineQuery]) -> dict[str, BaselineCandidate]:
    """The one export or import that best explains the whole source, if that began as an export.

    A single photo cannot tell a deleted shape from one that was drawn after the export.
    """
    exchanges = {
        (candidate.baseline.exported, candidate.baseline.created)
        for photo in photos.values()
        for candidate in photo.candidates
    }
    best: dict[str, BaselineCandidate] = {}
    least = None
    # In a tie, an export goes before an import, and then the later before the earlier.
    for exported, created in sorted(exchanges, reverse=True):
        state = {
            name: candidate
            for name, photo in photos.items()
            if (candidate := _latest(photo, exported, created))
        }
        differences = sum(
            state[name].difference_count if name in state else len(photo.shapes)
            for name, photo in photos.items()
        )
        if least is None or differences < least:
            best = state
            least = differences
    ours = {}
    for name, candidate in best.items():
        if candidate.baseline.exported:
            ours[name] = candidate
        elif origin := _by_id(replace(photos[name], stated_id=candidate.baseline.origin)):
            ours[name] = origin
    untouched = sum(_from_us(photos[name], candidate) for name, candidate in ours.items())
    possible = sum(min(len(one.shapes), len(photos[name].shapes)) for name, one in ours.items())
    return ours if untouched and untouched >= MIN_UNCHANGED_FRACTION * possible else {}


def _latest(photo: BaselineQuery, exported: bool, created: str) -> BaselineCandidate | None:
    """The photo's baseline as of an export or an import, which stores none if nothing changed."""
    earlier = (
        candidate
        for candidate in reversed(photo.candidates)
        if candidate.baseline.exported == exported and candidate.baseline.created <= created
    )
    return next(earlier, None)


def _from_us(photo: BaselineQuery, candidate: BaselineCandidate) -> int:
    """How many shapes the file has that it can only have from us.

    With no record of the photo's imports, it may instead be the file that those shapes came from.
    """
    knows_imports = any(not one.baseline.exported for one in photo.candidates)
    return sum(
        knows_imports or old.id not in photo.ids_from_same_file_name
        for old, _ in candidate.unchanged_pairs
    )
