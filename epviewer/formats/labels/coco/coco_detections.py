"""Another detector's results, as a COCO file with scores or as COCO's list of detections.

A detection list has only ids for its photos and categories. Its "id file" is the COCO file that
says what they mean.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from epviewer.formats.common.label_formats import UnknownIdsError
from epviewer.formats.common.parsing import parse_points, read_json
from epviewer.formats.labels.coco import coco_reader
from epviewer.formats.labels.coco.coco_reader import normalise_id
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.geometry.frame import Frame
from epviewer.photos.name_matching import fold_name, path_tails
from epviewer.records.detections import Detections
from epviewer.records.external_results import ExternalDetections, ExternalResults
from epviewer.records.findings import Segmentation, segmentation_of
from epviewer.records.labels import label_key
from epviewer.util.errors import UserError

MAX_SIBLING_FILES = 20  # JSON files beside a detection list, among which its id file is looked for


@dataclass(frozen=True)
class CocoIdFiles:
    """The COCO files whose ids a detection list may use."""

    chosen_file: Path | None = None  # by the user
    list_imported_files: Callable[[], Sequence[Path]] = tuple
    # The images and categories that an export of the project would have now.
    build_project_ids: Callable[[], Mapping[str, Any] | None] = lambda: None


def is_detection_list(content: object) -> bool:
    if not isinstance(content, list) or not content:
        return False
    return isinstance(content[0], dict) and "image_id" in content[0]


def read_detection_list(
    listing: LabelListing, file: Path, detections: list[Any], id_files: CocoIdFiles
) -> None:
    """Add the detections to the listing as drafts, with only the photos that have any."""
    id_file = id_files.chosen_file or _find_id_file(file, detections, id_files)
    content = _read_id_file(id_file) | {"annotations": detections}
    coco_reader.read(listing, file, content, id_file=id_file)
    listing.photos = [photo for photo in listing.photos if photo.shapes]
    for photo in listing.photos:
        photo.is_exhaustive = False
        # What an export says of its own labels does not go for these.
        photo.extension = photo.extension.model_copy(
            update={"done": None, "baseline": None, "drafts": False}
        )
        photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
    listing.messages.add_note("list", "of detections, read with the ids of this file", str(id_file))


def _read_id_file(file: Path) -> dict[str, Any]:
    content = read_json(file)
    if not coco_reader.recognises(file, content):
        raise UserError(f"{file}: not a COCO file with images and categories")
    return dict(content)


class _IdMeaning(NamedTuple):
    """The names that one id file gives to the ids of a detection list."""

    photo_names: tuple[str, ...]
    label_keys: tuple[str, ...]


def _find_id_file(file: Path, detections: list[Any], id_files: CocoIdFiles) -> Path:
    """A file that has all the list's ids, if every such file agrees on what they mean."""
    entries = [detection for detection in detections if isinstance(detection, dict)]
    image_ids = sorted({normalise_id(entry.get("image_id")) for entry in entries})
    category_ids = sorted({normalise_id(entry.get("category_id")) for entry in entries})

    siblings = sorted(sibling for sibling in file.parent.glob("*.json") if sibling != file)
    candidates = dict.fromkeys([*id_files.list_imported_files(), *siblings[:MAX_SIBLING_FILES]])
    meaning_by_file = {}
    for candidate in candidates:
        with suppress(UserError):
            if meaning := _meaning_of_ids(_read_id_file(candidate), image_ids, category_ids):
                meaning_by_file[candidate] = meaning

    advice = "give the COCO file that they are from with --ids"
    if not meaning_by_file:
        raise UnknownIdsError(f"{file}: it has ids, and no names; {advice}")
    project_meaning = _meaning_of_ids(id_files.build_project_ids() or {}, image_ids, category_ids)
    if len({*meaning_by_file.values(), project_meaning} - {None}) > 1:
        raise UnknownIdsError(f"{file}: it has ids, which fit several sets of photos; {advice}")
    return next(iter(meaning_by_file))


def _meaning_of_ids(
    coco: Mapping[str, Any], image_ids: Sequence[str], category_ids: Sequence[str]
) -> _IdMeaning | None:
    """None if the COCO content lacks one of the ids, or is malformed."""
    try:
        paths = {
            normalise_id(image["id"]): image.get("file_name") or image["coco_url"]
            for image in coco["images"]
        }
        labels = {normalise_id(category["id"]): category["name"] for category in coco["categories"]}
        return _IdMeaning(
            photo_names=tuple(PureWindowsPath(paths[image_id]).name for image_id in image_ids),
            label_keys=tuple(label_key(labels[category_id]) for category_id in category_ids),
        )
    except (KeyError, TypeError, AttributeError):
        return None


def read_external_results(
    path: Path, id_file: Path | None, photos: Mapping[str, Path]
) -> ExternalResults | None:
    """Read a detector's results for those of a project's `photos`, by name, that it has.

    Returns None for a detection list that is given no `id_file`.
    """
    content = read_json(path)
    if isinstance(content, list):
        if id_file is None:
            return None
        content = _read_id_file(id_file) | {"annotations": content}
    if isinstance(content, dict):
        content = content | {"info": None}  # or what `detect` found of the table would be dropped
    listing = LabelListing(path.parent)
    coco_reader.read(listing, path, content, trace_masks=False)
    labels = sorted({shape.label for listed in listing.photos for shape in listed.shapes})
    detections_by_photo = {
        name: _to_detections(path, listed, listed.frame, labels)
        for name, listed in _match_photos(listing.photos, photos).items()
        if listed.frame
    }
    if not detections_by_photo:
        raise UserError(f"{path}: none of its images is one of this project's photos")
    return ExternalResults(path, tuple(labels), detections_by_photo, listing.messages.problems)


def _to_detections(
    path: Path, photo: ListedPhoto, frame: Frame, labels: list[str]
) -> ExternalDetections:
    """The highest score comes first. A shape without a score has 1."""
    shapes = photo.shapes
    scores = np.array([_parse_score(path, shape.attributes.get("score", 1)) for shape in shapes])
    detections = Detections(
        boxes=np.reshape([shape.box for shape in shapes], (-1, 4)),
        categories=np.array([labels.index(shape.label) for shape in shapes], int),
        scores=scores,
    )
    best_first = np.argsort(-scores, kind="stable")
    return ExternalDetections(
        frame=frame,
        detections=detections.select(best_first),
        segmentations=tuple(segmentation_of(shapes[row]) for row in best_first),
        top=_parse_top(photo.attributes.get("table")),
    )


def _parse_top(value: object) -> Segmentation | None:
    """An image's `table`, if that is a polygon. Other tools may mean something else by it."""
    with suppress(ValueError):
        points = parse_points(value)
        if len(points) >= 3:
            return (np.array(points),)
    return None


def _parse_score(path: Path, value: object) -> float:
    try:
        score = float(str(value))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise UserError(f"{path}: a score must be a number from 0 to 1, not {str(value)[:40]}")
    return score


class _MatchKey(NamedTuple):
    """What a photo is matched by, all with folded case."""

    name: str
    path_endings: list[str]  # the longest first


def _match_photos(
    listed_photos: Sequence[ListedPhoto], photos: Mapping[str, Path]
) -> dict[str, ListedPhoto]:
    """A project's photo and a listed one go together if each fits the other better than any.

    This is more lenient than `match_names_to_paths`, which serves imports: a/1.jpg may be b/1.jpg.
    """
    project_keys = [
        _MatchKey(fold_name(name), path_tails(fold_name(file.as_posix())))
        for name, file in photos.items()
    ]
    listed_keys = [
        _MatchKey(fold_name(listed.name), path_tails(fold_name(listed.name)))
        for listed in listed_photos
    ]
    best_listed = _best_matches(project_keys, listed_keys)
    best_project = _best_matches(listed_keys, project_keys)
    names = list(photos)
    return {
        names[project_index]: listed_photos[listed_index]
        for project_index, listed_index in best_listed.items()
        if best_project.get(listed_index) == project_index
    }


def _best_matches(keys: Sequence[_MatchKey], candidates: Sequence[_MatchKey]) -> dict[int, int]:
    """From each key's index to that of the sole candidate whose path ends alike in the most parts.

    In a tie, a candidate with the same name wins.
    """
    by_ending = defaultdict(list)
    by_ending_and_name = defaultdict(list)
    for index, candidate in enumerate(candidates):
        for ending in candidate.path_endings:
            by_ending[ending].append(index)
            by_ending_and_name[ending, candidate.name].append(index)
    matches = {}
    for index, key in enumerate(keys):
        longest_ending = next((ending for ending in key.path_endings if ending in by_ending), None)
        if longest_ending:
            best = by_ending_and_name.get((longest_ending, key.name)) or by_ending[longest_ending]
            if len(best) == 1:
                matches[index] = best[0]
    return matches
