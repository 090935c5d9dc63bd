"""Another detector's results, as a COCO file with scores or as COCO's bare list of detections."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import numpy as np

from epviewer.formats import coco
from epviewer.formats.kinds import UnknownIds
from epviewer.formats.listing import Listed, Listing
from epviewer.formats.parsing import read_json
from epviewer.scene.detections import Detections
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Shape, label_key
from epviewer.scene.names import endings_of, folded
from epviewer.scene.outside import Findings, Results

A = TypeVar("A")
B = TypeVar("B")

MOST_NEIGHBOURS = 20  # JSON files beside a list, among which its key is looked for


@dataclass(frozen=True)
class Keys:
    """The COCO files whose ids a bare list may use."""

    given: Path | None = None
    imported: Callable[[], Sequence[Path]] = tuple
    exported: Callable[[], Mapping[str, Any] | None] = lambda: None  # the project, as it is now


def is_bare(content: object) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "image_id" in first


def read_bare(listing: Listing, path: Path, detections: list[Any], keys: Keys) -> None:
    """As drafts, on the photos that have any."""
    key = keys.given or _likely_key(path, detections, keys)
    coco.read(listing, path, _key_in(key) | {"annotations": detections}, named_by=key)
    listing.photos = [photo for photo in listing.photos if photo.shapes]
    for photo in listing.photos:
        photo.says_all = False
        # What an export says of its own labels does not go for these.
        photo.own = photo.own.model_copy(update={"done": None, "baseline": None})
        photo.shapes = [replace(shape, draft=True) for shape in photo.shapes]
    listing.remarks.note("list", "of detections, read with the ids of this file", str(key))


def _name_of(image: Mapping[str, Any]) -> Any:
    return image.get("file_name") or image["coco_url"]


def _key_in(file: Path) -> dict[str, Any]:
    if not isinstance(ids := read_json(file), dict) or not {"images", "categories"} <= {*ids}:
        raise UserError(f"{file}: not a COCO file with images and categories")
    return ids


def _likely_key(path: Path, detections: list[Any], keys: Keys) -> Path:
    """Only if all the files that have the ids agree on what they mean."""
    used = [
        {coco.identifier(one.get(field)) for one in detections if isinstance(one, dict)}
        for field in ("image_id", "category_id")
    ]

    def meaning(key: Mapping[str, Any]) -> str | None:
        with suppress(KeyError, TypeError, AttributeError):
            photos = {coco.identifier(one["id"]): _name_of(one) for one in key["images"]}
            labels = {coco.identifier(one["id"]): one["name"] for one in key["categories"]}
            names = [PureWindowsPath(photos[one]).name for one in sorted(used[0])]
            return repr((names, [label_key(labels[one]) for one in sorted(used[1])]))
        return None

    beside = sorted(file for file in path.parent.glob("*.json") if file != path)
    meanings = {}
    for file in dict.fromkeys([*keys.imported(), *beside[:MOST_NEIGHBOURS]]):
        with suppress(UserError):
            meanings[file] = meaning(_key_in(file))
    fitting = [file for file in meanings if meanings[file]]
    if not fitting or len({*meanings.values(), meaning(keys.exported() or {})} - {None}) > 1:
        why = "which fit several sets of photos" if fitting else "and no names"
        raise UnknownIds(
            f"{path}: it has ids, {why}; give the COCO file that they are from with --ids"
        )
    return fitting[0]


def read_results(path: Path, key: Path | None, photos: Mapping[str, Path]) -> Results | None:
    """For those of a project's `photos` that it has.

    A bare list needs as its `key` the COCO file whose ids it uses. Without that, None is returned.
    """
    content = read_json(path)
    if isinstance(content, list):
        if key is None:
            return None
        content = _key_in(key) | {"annotations": content}
    coco.read(listing := Listing(path.parent), path, content, traces=False)
    labels = sorted(listing.categories)
    found = {
        name: Findings(entry.frame, _detections(path, entry.shapes, labels))
        for name, entry in _paired(listing.photos, photos).items()
        if entry.frame
    }
    if not found:
        raise UserError(f"{path}: none of its images is one of this project's photos")
    return Results(path, tuple(labels), found, listing.remarks.problems)


def _detections(path: Path, shapes: Sequence[Shape], labels: list[str]) -> Detections:
    scores = np.array([_score(path, shape.attributes.get("score", 1)) for shape in shapes])
    categories = np.array([labels.index(shape.label) for shape in shapes], int)
    found = Detections(np.reshape([shape.box for shape in shapes], (-1, 4)), categories, scores)
    return found.only(np.argsort(-scores, kind="stable"))


def _score(path: Path, value: object) -> float:
    try:
        score = float(str(value))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise UserError(f"{path}: a score must be a number from 0 to 1, not {str(value)[:40]}")
    return score


def _paired(entries: Sequence[Listed], photos: Mapping[str, Path]) -> dict[str, Listed]:
    """A photo and an entry of one file name go together if each fits the other better than any.

    This is more lenient than `names.paired`, which serves imports: a/1.jpg may be b/1.jpg.
    """
    endings = {name: endings_of(folded(file.as_posix())) for name, file in photos.items()}
    entry_endings = {number: endings_of(folded(entry.name)) for number, entry in enumerate(entries)}
    names = {name: folded(name) for name in photos}
    entry_names = {number: folded(entry.name) for number, entry in enumerate(entries)}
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
