"""Telling which of a project's photos an imported one is, when its path does not say."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from epviewer.scene.labels import Shape
from epviewer.scene.names import folded, likeness, stem_of
from epviewer.scene.records import Baseline, PhotoEntry
from epviewer.scene.reframing import Unsized
from epviewer.workspace.incoming import Arrival

MOST_TRIES = 20  # of the photos that share a name or a content

# Whether the project's photo of this path already has any of these shapes, of a photo so named.
SharesShapes = Callable[[PhotoEntry, Sequence[Shape], str], bool]


class PhotoMatcher:
    """The labels may be there already: on the original of a copy, or on a photo never found."""

    def __init__(
        self,
        entries: Mapping[str, PhotoEntry],
        baselines: Mapping[str, Sequence[Baseline]],
        shares_shapes: SharesShapes,
        rescale: bool,
    ) -> None:
        self._entries = entries
        self._shares_shapes = shares_shapes
        self._rescale = rescale
        self._taken: set[str] = set()
        self._by_hash = defaultdict[str | None, list[PhotoEntry]](list)
        self._by_stem = defaultdict[str, list[PhotoEntry]](list)
        self._by_given_name = defaultdict[str, list[PhotoEntry]](list)
        self._by_baseline: dict[str | None, PhotoEntry] = {}
        self._exported: set[str] = set()
        for entry in entries.values():
            exports = [one for one in baselines.get(entry.path, ()) if one.exported]
            if exports:
                self._exported.add(entry.path)
            self._by_baseline |= {one.id: entry for one in exports}
            copies = {digest for one in exports for digest in one.copies}
            for digest in {entry.hash, *copies} - {None}:
                self._by_hash[digest].append(entry)
            for ending in {_ending(entry.path, 1), _ending(entry.path, 2)}:
                self._by_stem[ending].append(entry)
            self._by_given_name[entry.attributes.get("file_name", "")].append(entry)

    def keys_of(self, arrivals: Sequence[Arrival], paths: Sequence[str]) -> list[str]:
        """For each arrival, the path that its photo has in the project, or else its own."""
        self._taken = set(paths)
        return [
            path if path in self._entries else self._original_of(arrival) or path
            for arrival, path in zip(arrivals, paths, strict=True)
        ]

    def _original_of(self, arrival: Arrival) -> str | None:
        stated_hash = arrival.given.own.get("hash")
        twins = self._by_hash.get(stated_hash or arrival.entry.hash, [])
        namesakes = self._namesakes(arrival)

        sure = []
        if named := self._by_baseline.get(arrival.listed.own.baseline):
            sure.append(named)
        if len(twins) == 1 and (stated_hash or twins[0].path in self._exported):
            sure.append(twins[0])
        # A file with no photos, named as one that we exported, is for that photo.
        is_only_name = len(namesakes) == 1 and not arrival.entry.hash
        if is_only_name and namesakes[0].path in self._exported:
            sure.append(namesakes[0])

        ordered_twins = [one for one in namesakes if one in twins[:MOST_TRIES]] + twins[:MOST_TRIES]
        unseen = [one for one in namesakes if not (one.hash and arrival.entry.hash)]
        for other in (*sure, *ordered_twins, *unseen):
            if other.path not in self._taken and self._fits(arrival, other, other in sure):
                self._taken.add(other.path)
                return other.path
        return None

    def _namesakes(self, arrival: Arrival) -> list[PhotoEntry]:
        name = arrival.listed.name
        found = self._by_given_name.get(name, [])[:MOST_TRIES]
        alike = self._by_stem.get(_ending(name, 2)) or self._by_stem.get(_ending(name, 1), [])
        for other in alike[:MOST_TRIES]:
            has_frame = other.hash or _is_relative(arrival)
            if has_frame and likeness(name, other.path) and other not in found:
                found.append(other)
        return found

    def _fits(self, arrival: Arrival, other: PhotoEntry, is_sure: bool) -> bool:
        fitted = arrival.given
        if other.hash or _is_relative(arrival):
            fitted = other.fitted(arrival.photo, self._rescale) or arrival.photo
        if fitted.frame != other.frame:
            return False
        return is_sure or self._shares_shapes(other, fitted.shapes, arrival.listed.name)


def _is_relative(arrival: Arrival) -> bool:
    return arrival.photo.own.get("unsized") == Unsized.RELATIVE


def _ending(name: str, parts: int) -> str:
    return folded(stem_of("/".join(name.split("/")[-parts:])))
