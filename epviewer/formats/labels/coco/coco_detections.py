"""Another detector's results, as a COCO file with scores or as COCO's bare list of detections."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import numpy as np

from epviewer.formats.common.label_formats import UnknownIdsError
from epviewer.formats.common.parsing import read_json
from epviewer.formats.labels.coco import coco_reader
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto
from epviewer.photos.name_matching import fold_name, path_tails
from epviewer.records.detections import Detections
from epviewer.records.external_results import ExternalDetections, ExternalResults
from epviewer.records.labels import Shape, label_key
from epviewer.util.errors import UserError

A = TypeVar("A")
B = TypeVar("B")

MAX_SIBLING_FILES = 20  # JSON files beside a list, among which its key is looked for


@dataclass(frozen=True)
class CocoIdFiles:
    """The COCO files whose ids a bare list may use."""

    chosen_file: Path | None = None
    list_imported_files: Callable[[], Sequence[Path]] = tuple
    build_project_ids: Callable[[], Mapping[str, Any] | None] = lambda: (
        None
    )  # the project, as it is now


def is_detection_list(content: object) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "image_id" in first


def read_detection_list(
    listing: LabelListing, path: Path, detections: list[Any], keys: CocoIdFiles
) -> None:
    """As drafts, on the photos that have any."""
    key = keys.chosen_file or _likely_key(path, detections, keys)
    coco_reader.read(listing, path, _key_in(key) | {"annotations": detections}, named_by=key)
    listing.photos = [photo for photo in listing.photos if photo.shapes]
    for photo in listing.photos:
        photo.is_exhaustive = False
        # What an export says of its own labels does not go for these.
        photo.extension = photo.extension.model_copy(update={"done": None, "baseline": None})
        photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
    listing.messages.add_note("list", "of detections, read with the ids of this file", str(key))


def _name_of(image: Mapping[str, Any]) -> Any:
    return image.get("file_name") or image["coco_url"]


def _key_in(file: Path) -> dict[str, Any]:
    if not isinstance(ids := read_json(file), dict) or not {"images", "categories"} <= {*ids}:
        raise UserError(f"{file}: not a COCO file with images and categories")
    return ids


def _likely_key(path: Path, detections: list[Any], keys: CocoIdFiles) -> Path:
    """Only if all the files that have the ids agree on what they mean."""
    used = [
        {coco_reader.normalise_id(one.get(field)) for one in detections if isinstance(one, dict)}
        for field in ("image_id", "category_id")
    ]

    def meaning(key: Mapping[str, Any]) -> str | None:
        with suppress(KeyError, TypeError, AttributeError):
            photos = {coco_reader.normalise_id(one["id"]): _name_of(one) for one in key["images"]}
            labels = {coco_reader.normalise_id(one["id"]): one["name"] for one in key["categories"]}
            names = [PureWindowsPath(photos[one]).name for one in sorted(used[0])]
            return repr((names, [label_key(labels[one]) for one in sorted(used[1])]))
        return None

    beside = sorted(file for file in path.parent.glob("*.json") if file != path)
    meanings = {}
    for file in dict.fromkeys([*keys.list_imported_files(), *beside[:MAX_SIBLING_FILES]]):
        with suppress(UserError):
            meanings[file] = meaning(_key_in(file))
    fitting = [file for file in meanings if meanings[file]]
    if (
        not fitting
        or len({*meanings.values(), meaning(keys.build_project_ids() or {})} - {None}) > 1
    ):
        why = "which fit several sets of photos" if fitting else "and no names"
        raise UnknownIdsError(
            f"{path}: it has ids, {why}; give the COCO file that they are from with --ids"
        )
    return fitting[0]


def read_external_results(
    path: Path, key: Path | None, photos: Mapping[str, Path]
) -> ExternalResults | None:
    """For those of a project's `photos` that it has.

    A bare list needs as its `key` the COCO file whose ids it uses. Without that, None is returned.
    """
    content = read_json(path)
    if isinstance(content, list):
        if key is None:
            return None
        content = _key_in(key) | {"annotations": content}
    coco_reader.read(listing := LabelListing(path.parent), path, content, traces=False)
    labels = sorted(listing.categories)
    found = {
        name: ExternalDetections(entry.frame, _detections(path, entry.shapes, labels))
        for name, entry in _paired(listing.photos, photos).items()
        if entry.frame
    }
    if not found:
        raise UserError(f"{path}: none of its images is one of this project's photos")
    return ExternalResults(path, tuple(labels), found, listing.messages.problems)


def _detections(path: Path, shapes: Sequence[Shape], labels: list[str]) -> Detections:
    scores = np.array([_score(path, shape.attributes.get("score", 1)) for shape in shapes])
    categories = np.array([labels.index(shape.label) for shape in shapes], int)
    found = Detections(np.reshape([shape.box for shape in shapes], (-1, 4)), categories, scores)
    return found.select(np.argsort(-scores, kind="stable"))


def _score(path: Path, value: object) -> float:
    try:
        score = float(str(value))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise UserError(f"{path}: a score must be a number from 0 to 1, not {str(value)[:40]}")
    return score


def _paired(entries: Sequence[ListedPhoto], photos: Mapping[str, Path]) -> dict[str, ListedPhoto]:
    """A photo and an entry of one file name go together if each fits the other better than any.

    This is more lenient than `names.paired`, which serves imports: a/1.jpg may be b/1.jpg.
    """
    endings = {name: path_tails(fold_name(file.as_posix())) for name, file in photos.items()}
    entry_endings = {
        number: path_tails(fold_name(entry.name)) for number, entry in enumerate(entries)
    }
    names = {name: fold_name(name) for name in photos}
    entry_names = {number: fold_name(entry.name) for number, entry in enumerate(entries)}
    wishes = _best_fits(endings, names, entry_endings, entry_names)
    claims = _best_fits(entry_endings, entry_names, endings, names)
    return {name: entries[number] for name, number in wishes.items() if claims.get(number) == name}


def _best_fits(
    endings: Mapping[A, list[str]],
    names: Mapping[A, str],
    other_endings: Mapping[B, list[str]],
    other_names: Mapping[B, str],
) -> dict[A, B]:
    """For each, the sole other whose path ends alike in the most parts. A same name ends a tie."""
    by_ending = defaultdict(list)
    by_ending_and_name = defaultdict(list)
    for other, own in other_endings.items():
        for ending in own:
            by_ending[ending].append(other)
            by_ending_and_name[ending, other_names[other]].append(other)
    fits = {}
    for one, own in endings.items():
        if longest := next(filter(by_ending.get, own), None):
            best = by_ending_and_name.get((longest, names[one])) or by_ending[longest]
            if len(best) == 1:
                fits[one] = best[0]
    return fits
