"""Telling which of a project's photos an imported one is, when its path does not say."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from epviewer.photos.name_matching import (
    ANY_SUFFIX,
    fold_name,
    path_match_score,
    strip_photo_suffix,
)
from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline, PhotoEntry
from epviewer.records.reframing import UnsizedReason
from epviewer.services.baselines import is_within
from epviewer.services.importing.reading import IncomingPhoto

MAX_CANDIDATES = 20  # of the photos that share a name or a content

# Whether the project's photo of this path already has any of these shapes, of a photo so named.
SharesShapes = Callable[[PhotoEntry, Sequence[Shape], str], bool]


class PhotoMatcher:
    """The labels may be there already: on the original of a copy, or on a photo never found."""

    def __init__(
        self,
        entries: Mapping[str, PhotoEntry],
        baselines: Mapping[str, Sequence[LabelBaseline]],
        shares_shapes: SharesShapes,
        file_of: Callable[[IncomingPhoto], str],
    ) -> None:
        """`file_of` gives the path of an arrival's labels, from the project's folder."""
        self._entries = entries
        self._shares_shapes = shares_shapes
        self._file_of = file_of
        self._taken: set[str] = set()
        self._by_hash = defaultdict[str | None, list[PhotoEntry]](list)
        self._by_stem = defaultdict[str, list[PhotoEntry]](list)
        self._by_given_name = defaultdict[str, list[PhotoEntry]](list)
        self._by_baseline: dict[str | None, PhotoEntry] = {}
        self._export_places: dict[str, list[str]] = {}  # of each photo that was exported
        for entry in entries.values():
            exports = [one for one in baselines.get(entry.path, ()) if one.exported]
            if exports:
                self._export_places[entry.path] = [place for one in exports for place in one.places]
            self._by_baseline |= {one.id: entry for one in exports}
            copies = {digest for one in exports for digest in one.copies}
            for digest in {entry.hash, *copies} - {None}:
                self._by_hash[digest].append(entry)
            for ending in {_ending(entry.path, 1), _ending(entry.path, 2)}:
                self._by_stem[ending].append(entry)
            self._by_given_name[entry.attributes.get("file_name", "")].append(entry)

    def match_paths(self, arrivals: Sequence[IncomingPhoto], paths: Sequence[str]) -> list[str]:
        """For each arrival, the path that its photo has in the project, or else its own."""
        self._taken = set(paths)
        return [
            path if path in self._entries else self._original_of(arrival) or path
            for arrival, path in zip(arrivals, paths, strict=True)
        ]

    def _original_of(self, arrival: IncomingPhoto) -> str | None:
        stated_hash = arrival.as_read.extension.get("hash")
        twins = self._by_hash.get(stated_hash or arrival.entry.hash, [])[:MAX_CANDIDATES]
        namesakes = self._namesakes(arrival)
        exported = [one for one in namesakes if one.path in self._export_places]

        # These are the photo even at another size, which is then the user's to settle.
        sure = []
        if named := self._by_baseline.get(arrival.parsed.extension.baseline):
            sure.append(named)
        if len(twins) == 1 and (stated_hash or twins[0].path in self._export_places):
            sure.append(twins[0])
        if len(namesakes) == len(exported) == 1 and self._is_export_of(exported[0], arrival):
            sure.append(exported[0])

        likely = [one for one in namesakes if one in twins] + twins
        likely += [one for one in namesakes if not (one.hash and arrival.entry.hash)]
        likely += [one for one in exported if arrival.photo.shapes]  # it may have been saved anew
        for other in (*sure, *likely):
            if other.path not in self._taken and (other in sure or self._fits(arrival, other)):
                self._taken.add(other.path)
                return other.path
        return None

    def _is_export_of(self, namesake: PhotoEntry, arrival: IncomingPhoto) -> bool:
        """The labels are where that photo's were written, or they came back without photos."""
        file = self._file_of(arrival)
        if any(is_within(file, place) for place in self._export_places[namesake.path]):
            return True
        return not arrival.entry.hash and namesake.reframe_labels(arrival.photo) is not None

    def _namesakes(self, arrival: IncomingPhoto) -> list[PhotoEntry]:
        name = arrival.parsed.name
        found = self._by_given_name.get(name, [])[:MAX_CANDIDATES]
        alike = self._by_stem.get(_ending(name, 2)) or self._by_stem.get(_ending(name, 1), [])
        for other in alike[:MAX_CANDIDATES]:
            has_frame = other.hash or _is_relative(arrival)
            # An export may have converted the photo.
            wanted = (
                strip_photo_suffix(name) + ANY_SUFFIX if other.path in self._export_places else name
            )
            if has_frame and path_match_score(wanted, other.path) and other not in found:
                found.append(other)
        return found

    def _fits(self, arrival: IncomingPhoto, other: PhotoEntry) -> bool:
        fitted = arrival.as_read
        if other.hash or _is_relative(arrival):
            fitted = other.reframe_labels(arrival.photo, rescale=True) or arrival.photo
        if fitted.frame != other.frame:
            return False
        return self._shares_shapes(other, fitted.shapes, arrival.parsed.name)


def _is_relative(arrival: IncomingPhoto) -> bool:
    return arrival.photo.extension.get("unsized") == UnsizedReason.RELATIVE


def _ending(name: str, parts: int) -> str:
    return fold_name(strip_photo_suffix("/".join(name.split("/")[-parts:])))
