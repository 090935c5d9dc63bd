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
    """Finds the project's photo for labels whose own path the project does not know.

    The labels may be there already: on the original of a copy, or on a photo never found.
    """

    def __init__(
        self,
        entries: Mapping[str, PhotoEntry],
        baselines: Mapping[str, Sequence[LabelBaseline]],
        shares_shapes: SharesShapes,
        label_file_of: Callable[[IncomingPhoto], str],
    ) -> None:
        """`label_file_of` gives the path of a photo's labels, from the project's folder."""
        self._entries = entries
        self._shares_shapes = shares_shapes
        self._label_file_of = label_file_of
        self._taken: set[str] = set()
        self._by_hash = defaultdict[str | None, list[PhotoEntry]](list)
        self._by_stem = defaultdict[str, list[PhotoEntry]](list)
        self._by_given_name = defaultdict[str, list[PhotoEntry]](list)
        self._by_baseline: dict[str | None, PhotoEntry] = {}
        self._export_places: dict[str, list[str]] = {}  # of each photo that was exported
        for entry in entries.values():
            exports = [export for export in baselines.get(entry.path, ()) if export.exported]
            if exports:
                self._export_places[entry.path] = [
                    place for export in exports for place in export.places
                ]
            self._by_baseline |= {export.id: entry for export in exports}
            copies = {digest for export in exports for digest in export.copies}
            for digest in {entry.hash, *copies} - {None}:
                self._by_hash[digest].append(entry)
            for ending in {_name_ending(entry.path, 1), _name_ending(entry.path, 2)}:
                self._by_stem[ending].append(entry)
            self._by_given_name[entry.attributes.get("file_name", "")].append(entry)

    def match_paths(
        self, incoming_photos: Sequence[IncomingPhoto], paths: Sequence[str]
    ) -> list[str]:
        """For each of them, the path that its photo has in the project, or else its own."""
        self._taken = set(paths)
        return [
            path if path in self._entries else self._find_original(incoming) or path
            for incoming, path in zip(incoming_photos, paths, strict=True)
        ]

    def _find_original(self, incoming: IncomingPhoto) -> str | None:
        stated_hash = incoming.as_read.extension.get("hash")
        same_hash = self._by_hash.get(stated_hash or incoming.entry.hash, [])[:MAX_CANDIDATES]
        same_name = self._photos_of_same_name(incoming)
        exported = [entry for entry in same_name if entry.path in self._export_places]

        # These are the photo even at another size, which is then the user's to settle.
        certain = []
        if named := self._by_baseline.get(incoming.parsed.extension.baseline):
            certain.append(named)
        if len(same_hash) == 1 and (stated_hash or same_hash[0].path in self._export_places):
            certain.append(same_hash[0])
        if len(same_name) == len(exported) == 1 and self._is_export_of(exported[0], incoming):
            certain.append(exported[0])

        likely = [entry for entry in same_name if entry in same_hash] + same_hash
        likely += [entry for entry in same_name if not (entry.hash and incoming.entry.hash)]
        if incoming.photo.shapes:
            likely += exported  # the photo may have been saved anew
        for entry in (*certain, *likely):
            if entry.path not in self._taken and (entry in certain or self._fits(incoming, entry)):
                self._taken.add(entry.path)
                return entry.path
        return None

    def _is_export_of(self, entry: PhotoEntry, incoming: IncomingPhoto) -> bool:
        """Whether the labels lie where that photo's were written, or came back without photos."""
        file = self._label_file_of(incoming)
        if any(is_within(file, place) for place in self._export_places[entry.path]):
            return True
        return not incoming.entry.hash and entry.reframe_labels(incoming.photo) is not None

    def _photos_of_same_name(self, incoming: IncomingPhoto) -> list[PhotoEntry]:
        name = incoming.parsed.name
        matches = self._by_given_name.get(name, [])[:MAX_CANDIDATES]
        alike = self._by_stem.get(_name_ending(name, 2)) or self._by_stem.get(
            _name_ending(name, 1), []
        )
        for entry in alike[:MAX_CANDIDATES]:
            has_frame = entry.hash or _is_relative(incoming)
            # An export may have converted the photo.
            was_exported = entry.path in self._export_places
            wanted = strip_photo_suffix(name) + ANY_SUFFIX if was_exported else name
            if has_frame and path_match_score(wanted, entry.path) and entry not in matches:
                matches.append(entry)
        return matches

    def _fits(self, incoming: IncomingPhoto, entry: PhotoEntry) -> bool:
        """Whether the labels can be in that photo's frame, and some of them are on it already."""
        fitted = incoming.as_read
        if entry.hash or _is_relative(incoming):
            fitted = entry.reframe_labels(incoming.photo, rescale=True) or incoming.photo
        if fitted.frame != entry.frame:
            return False
        return self._shares_shapes(entry, fitted.shapes, incoming.parsed.name)


def _is_relative(incoming: IncomingPhoto) -> bool:
    """Whether its coordinates are normalised, and the photo that they are for was not found."""
    return incoming.photo.extension.get("unsized") == UnsizedReason.RELATIVE


def _name_ending(name: str, part_count: int) -> str:
    """The last parts of a path, folded and without the photo's suffix."""
    return fold_name(strip_photo_suffix("/".join(name.split("/")[-part_count:])))
