"""Another detector's results, as a COCO file with scores or as COCO's bare list of detections."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from epviewer.formats.coco import labels_in, read_json
from epviewer.scene.detections import Detections
from epviewer.scene.errors import UserError
from epviewer.scene.labels import LabelledPhoto, Shape
from epviewer.scene.outside import Findings, Results


def read_results(path: Path, key: Path | None, photos: Mapping[str, Path]) -> Results | None:
    """For those of a project's `photos` that it has.

    A bare list needs as its `key` the COCO file whose ids it uses. Without that, None is returned.
    """
    content = read_json(path)
    if isinstance(content, list):
        if key is None:
            return None
        if not isinstance(ids := read_json(key), dict) or not {"images", "categories"} <= {*ids}:
            raise UserError(f"{key}: not a COCO file with images and categories")
        content = ids | {"annotations": content}
    coco = labels_in(content, path)
    labels = sorted(coco.categories)
    found = {
        name: Findings(entry.frame, _detections(path, entry.shapes, labels))
        for name, entry in _paired(coco.photos, photos).items()
    }
    if not found:
        raise UserError(f"{path}: none of its images is one of this project's photos")
    return Results(path, tuple(labels), found, coco.problems)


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


def _paired(
    entries: Sequence[LabelledPhoto], photos: Mapping[str, Path]
) -> dict[str, LabelledPhoto]:
    """A photo and an entry of one file name go together if each fits the other better than any."""
    namesakes: dict[str, tuple[list[str], list[LabelledPhoto]]] = defaultdict(lambda: ([], []))
    for name, file in photos.items():
        namesakes[_composed(file.name)][0].append(name)
    for entry in entries:
        namesakes[_composed(entry.path.name)][1].append(entry)
    paired: dict[str, LabelledPhoto] = {}
    for names, own in namesakes.values():
        if names and own:
            fits = np.array([[_fit(name, photos[name], entry) for entry in own] for name in names])
            across, down = (fits == fits.max(axis=axis, keepdims=True) for axis in (1, 0))
            alone = (across.sum(axis=1, keepdims=True) == 1) & (down.sum(axis=0) == 1)
            paired |= {
                names[row]: own[column] for row, column in np.argwhere(across & down & alone)
            }
    return paired


def _composed(name: str) -> str:
    """macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", name)


def _fit(name: str, file: Path, entry: LabelledPhoto) -> float:
    """How many parts their paths end in alike, and a half more if the names are the same."""
    given, name = _composed(entry.attributes["file_name"]), _composed(name)
    ends = zip(map(_composed, file.parts[::-1]), PurePosixPath(given).parts[::-1], strict=False)
    return float(np.cumprod([ours == theirs for ours, theirs in ends]).sum() + (given == name) / 2)
