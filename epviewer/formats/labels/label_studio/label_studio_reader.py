"""Label Studio's JSON and JSON-MIN: a task a photo, with regions in percent of its sides."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote

import numpy as np

from epviewer.formats.common import masks
from epviewer.formats.common.dialects import normalise_attributes, rotated_box_corners
from epviewer.formats.common.parsing import parse_frame, parse_number, parse_points, replace_nans
from epviewer.formats.labels.label_studio.brush_masks import decode_brush_mask
from epviewer.formats.labels.reading.listing import (
    LabelListing,
    ListedPhoto,
    ellipse_shape,
    parse_photo_name,
    validate_shape,
)
from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.photos.name_matching import strip_photo_suffix
from epviewer.records.labels import Shape, ShapeKind, as_points, box_shape
from epviewer.records.reframing import RELATIVE_FRAME, UnsizedReason

JsonObject = dict[str, Any]

_WORK = "annotations", "completions", "predictions"  # the second is the old name of the first
_GEOMETRY = {"x", "points", "rle", "vertices"}  # a region's value has one of these
_PHOTO_FOLDERS = "", "images", "upload", "media/upload"  # beside the file
_PERCENT = 100


def recognises(_file: Path, content: object) -> bool:
    tasks = content if isinstance(content, list) else [content]
    return any(_is_task(task) or _is_minimal(task) for task in tasks[:1])


def read(listing: LabelListing, file: Path, content: Any) -> None:
    tasks = content if isinstance(content, list) else [content]
    if _is_minimal(tasks[0]):
        tasks = _as_tasks(tasks)
    for index, task in enumerate(tasks):
        with listing.catch_entry_errors(file, f"task {index + 1}"):
            if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
                raise ValueError("it has no data")
            listing.photos.append(_read_task(listing, file, task))


def _is_task(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("data"), dict):
        return False
    return any(key in entry for key in _WORK)


def _is_minimal(entry: object) -> bool:
    return isinstance(entry, dict) and "annotator" in entry and "annotation_id" in entry


def _as_tasks(rows: Sequence[Any]) -> list[Any]:
    """JSON-MIN has a row for each annotation, with the task's data and the regions side by side."""
    tasks: dict[object, Any] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            tasks[index] = row
            continue
        task = tasks.setdefault(str(row.get("id", index)), {"data": row, "annotations": []})
        if row.get("annotation_id") is not None:
            results = [{**one, "value": one} for one in _minimal_regions(row)]
            task["annotations"].append({"result": results, "updated_at": row.get("updated_at")})
    return list(tasks.values())


def _minimal_regions(row: JsonObject) -> list[JsonObject]:
    """A region whose label is a control of its own is listed twice, with and without it."""
    regions = [one for value in row.values() for one in _entries(value) if _has_geometry(one)]
    labelled = [region for region in regions if _labels(region)]
    seen = {_outline_text(region) for region in labelled}
    return [one for one in regions if _labels(one) or _outline_text(one) not in seen]


def _outline_text(value: JsonObject) -> str:
    return repr([value.get(key) for key in ("x", "y", "points", "rle")])


def _read_task(listing: LabelListing, file: Path, task: JsonObject) -> ListedPhoto:
    name = _photo_of(task["data"])
    work, is_submitted = _chosen_work(listing, task, name)
    results = _entries(work.get("result"))
    sized = next((result for result in results if result.get("original_width")), {})
    frame = parse_frame(sized.get("original_width"), sized.get("original_height"))
    photo = ListedPhoto(
        label_file=file,
        name=name,
        frame=frame or RELATIVE_FRAME,
        search_folders=[file.parent / folder for folder in _PHOTO_FOLDERS],
        dataset_folder=listing.dataset_folder_of(file),
        unsized=None if frame else UnsizedReason.RELATIVE,
        is_exhaustive=is_submitted,
    )
    photo.attributes = {
        key: task["data"][key] for key in ("split", "subset") if key in task["data"]
    }

    # The results that share an id are one region: its outline, its label and what is said of it.
    regions: dict[object, list[JsonObject]] = {}
    for index, result in enumerate(results):
        if isinstance(result.get("value"), dict):  # a relation between regions has none
            regions.setdefault(str(result.get("id") or index), []).append(result)
    for index, parts in enumerate(regions.values(), 1):
        value = {key: one for part in parts for key, one in part["value"].items()}
        if not _has_geometry(value):
            _add_flags(photo, value)
            continue
        given = next(iter(_labels(value)), None)
        with listing.catch_shape_errors(photo, f"{name}: region {index}", given):
            shape = _shape(value, listing.register_label(given, file), frame)
            shape = normalise_attributes(
                replace(shape, attributes=_attributes(parts, _labels(value)))
            )
            # A prediction keeps its score when a person has checked and submitted it.
            photo.shapes.append(replace(shape, maker=f"import:{file.name}", draft=not is_submitted))
    return photo


def _photo_of(data: JsonObject) -> str:
    """A project chooses its own name for the field, and `image` is only the usual one."""
    texts = {key: _path_in(value) for key, value in data.items() if isinstance(value, str)}
    names = {name for name in texts.values() if strip_photo_suffix(name) != name}
    if "image" in texts:
        return parse_photo_name(texts["image"])
    if len(names) > 1:
        raise ValueError("it has several photos, and none in a field called 'image'")
    return parse_photo_name(next(iter(names), None))


def _path_in(address: str) -> str:
    """Local storage gives /data/local-files/?d=PATH, and an upload /data/upload/1/NAME."""
    path, _, query = address.partition("?")
    if local := parse_qs(query.replace("+", "%2B")).get("d"):
        return "/" + local[0].lstrip("/")
    return unquote(path) if path.startswith("/data/") else path


def _chosen_work(listing: LabelListing, task: JsonObject, name: str) -> tuple[JsonObject, bool]:
    """The one set of regions to take, and whether a person has submitted it as finished."""
    annotations = _entries(task.get("annotations") or task.get("completions"))
    submitted = [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]
    if len(submitted) > 1:
        words = "with several annotations, of which the ground truth or else the latest is taken"
        listing.messages.add_note("photo", words, name)
    if submitted:
        return _latest([one for one in submitted if one.get("ground_truth")] or submitted), True
    words = "whose task was skipped" if annotations else "with no annotation"
    listing.messages.add_note("photo", f"{words}, left unfinished", name)
    unchecked = _entries(task.get("drafts")) or _entries(task.get("predictions"))
    return _latest(unchecked) if unchecked else {}, False


def _latest(works: Sequence[JsonObject]) -> JsonObject:
    return max(reversed(works), key=lambda one: str(one.get("updated_at") or one.get("created_at")))


def _entries(value: object) -> list[JsonObject]:
    """A task's `predictions` may be only their ids."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _has_geometry(value: JsonObject) -> bool:
    return not _GEOMETRY.isdisjoint(value)


def _labels(value: JsonObject) -> list[Any]:
    """They are under `rectanglelabels`, `polygonlabels` and so on, or plain `labels`."""
    lists = (one for key, one in value.items() if key.endswith("labels") and isinstance(one, list))
    return [label for labels in lists for label in labels]


def _add_flags(photo: ListedPhoto, value: JsonObject) -> None:
    if isinstance(choices := value.get("choices"), list):
        photo.attributes.setdefault("flags", {}).update(dict.fromkeys(map(str, choices), True))


def _attributes(parts: Sequence[JsonObject], labels: Sequence[Any]) -> dict[str, Any]:
    """What the region's other controls say, each under its own name."""
    found: dict[str, Any] = {"other_labels": labels[1:]} if len(labels) > 1 else {}
    for part in parts:
        if part.get("score") is not None:
            found["score"] = part["score"]
        for key in ("choices", "text", "number", "rating"):
            if (said := part["value"].get(key)) is not None:
                is_single = isinstance(said, list) and len(said) == 1
                found[str(part.get("from_name", key))] = said[0] if is_single else said
    return replace_nans(found)


def _shape(value: JsonObject, label: str, frame: Frame | None) -> Shape:
    """The kind is told from the value, since JSON-MIN does not name it."""
    degrees = parse_number(value.get("rotation") or 0)
    if not frame and (degrees or "rle" in value):
        raise ValueError("it needs the photo's original_width and original_height")
    sides = frame or RELATIVE_FRAME
    size = np.array([sides.width, sides.height])

    def pixels(across: str, down: str) -> Any:
        return (
            np.array([parse_number(value.get(across)), parse_number(value.get(down))])
            * size
            / _PERCENT
        )

    if "rle" in value:
        return masks.mask_to_shape(label, decode_brush_mask(value["rle"], sides), 0, 0, frame)
    if "points" in value:
        outline = np.reshape(parse_points(value["points"]), (-1, 2)) * size / _PERCENT
        return validate_shape(Shape(label, ShapeKind.POLYGON, (as_points(outline),)))
    if "vertices" in value:
        raise ValueError("epviewer has no shape like a vector path")
    anchor = pixels("x", "y")
    if "radiusX" in value:
        x, y = anchor
        across, down = pixels("radiusX", "radiusY")
        return ellipse_shape(label, Ellipse(x, y, across, down, math.radians(degrees)))
    if "height" not in value:  # a keypoint's `width` is only the size of its dot
        return Shape(label, ShapeKind.POINT, (as_points(anchor[None]),))
    box = boxes.bounding_box(np.array([anchor, anchor + pixels("width", "height")]))
    if degrees:
        return Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees, pivot=anchor),))
    return box_shape(label, box)
