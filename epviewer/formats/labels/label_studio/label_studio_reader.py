"""Label Studio's JSON and JSON-MIN: a task a photo, with regions in percent of its sides.

In Label Studio's terms, an annotation is one person's work on a task, and a prediction is a
model's. Each has a list of results, and a result's `value` has a region's outline or its labels.
"""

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
from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.photos.name_matching import strip_photo_suffix
from epviewer.records.labels import Shape, ShapeKind, as_points, box_shape
from epviewer.records.reframing import RELATIVE_FRAME, UnsizedReason

JsonObject = dict[str, Any]

_ANNOTATION_FIELDS = ("annotations", "completions", "predictions")  # completions is an old name
_GEOMETRY_FIELDS = {"x", "points", "rle", "vertices"}  # a region's value has one of these
_PHOTO_FOLDERS = ("", "images", "upload", "media/upload")  # beside the file
_PERCENT = 100


def recognises(_file: Path, content: object) -> bool:
    tasks = content if isinstance(content, list) else [content]
    return bool(tasks) and (_is_task(tasks[0]) or _is_json_min_row(tasks[0]))


def read(listing: LabelListing, file: Path, content: Any) -> None:
    """Add each task's photo to the listing. A bad task is named and costs only itself."""
    tasks = content if isinstance(content, list) else [content]
    if _is_json_min_row(tasks[0]):
        tasks = _tasks_from_json_min(tasks)
    for number, task in enumerate(tasks, 1):
        with listing.catch_entry_errors(file, f"task {number}"):
            if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
                raise ValueError("it has no data")
            listing.photos.append(_read_task(listing, file, task))


def _is_task(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("data"), dict):
        return False
    return any(field in entry for field in _ANNOTATION_FIELDS)


def _is_json_min_row(entry: object) -> bool:
    return isinstance(entry, dict) and "annotator" in entry and "annotation_id" in entry


def _tasks_from_json_min(rows: Sequence[Any]) -> list[Any]:
    """JSON-MIN has a row for each annotation, with the task's data and the regions side by side."""
    tasks: dict[object, Any] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            tasks[index] = row
            continue
        task = tasks.setdefault(str(row.get("id", index)), {"data": row, "annotations": []})
        if row.get("annotation_id") is not None:
            results = [{**region, "value": region} for region in _json_min_regions(row)]
            task["annotations"].append({"result": results, "updated_at": row.get("updated_at")})
    return list(tasks.values())


def _json_min_regions(row: JsonObject) -> list[JsonObject]:
    """A region whose label is a control of its own is listed twice, with and without it."""
    regions = [
        entry for field in row.values() for entry in _objects_in(field) if _has_geometry(entry)
    ]
    labelled_outlines = {_outline_key(region) for region in regions if _labels(region)}
    return [
        region
        for region in regions
        if _labels(region) or _outline_key(region) not in labelled_outlines
    ]


def _outline_key(value: JsonObject) -> str:
    return repr([value.get(field) for field in ("x", "y", "points", "rle")])


def _read_task(listing: LabelListing, file: Path, task: JsonObject) -> ListedPhoto:
    data = task["data"]
    name = _photo_name(data)
    annotation, is_submitted = _choose_annotation(listing, task, name)
    results = _objects_in(annotation.get("result"))
    sized_result = next((result for result in results if result.get("original_width")), {})
    frame = parse_frame(sized_result.get("original_width"), sized_result.get("original_height"))
    photo = ListedPhoto(
        label_file=file,
        name=name,
        frame=frame or RELATIVE_FRAME,
        search_folders=[file.parent / folder for folder in _PHOTO_FOLDERS],
        dataset_folder=listing.dataset_folder_of(file),
        unsized=None if frame else UnsizedReason.RELATIVE,
        is_exhaustive=is_submitted,
        attributes={field: data[field] for field in ("split", "subset") if field in data},
    )

    for number, region_results in enumerate(_group_by_region(results), 1):
        value: JsonObject = {}
        for result in region_results:
            value |= result["value"]
        if not _has_geometry(value):
            _add_flags(photo, value)
            continue
        labels = _labels(value)
        label_name = labels[0] if labels else None
        with listing.catch_shape_errors(photo, f"{name}: region {number}", label_name):
            shape = _parse_shape(value, listing.register_label(label_name, file), frame)
            shape = replace(shape, attributes=_attributes(region_results, labels))
            shape = normalise_attributes(shape)
            # A prediction keeps its score when a person has checked and submitted it.
            photo.shapes.append(replace(shape, maker=f"import:{file.name}", draft=not is_submitted))
    return photo


def _group_by_region(results: Sequence[JsonObject]) -> list[list[JsonObject]]:
    """The results that share an id are one region: its outline, its label and its attributes."""
    results_by_id: dict[str, list[JsonObject]] = {}
    for index, result in enumerate(results):
        if isinstance(result.get("value"), dict):  # a relation between regions has none
            results_by_id.setdefault(str(result.get("id") or index), []).append(result)
    return list(results_by_id.values())


def _photo_name(data: JsonObject) -> str:
    """A project chooses its own name for the field, and `image` is only the usual one."""
    paths = {field: _path_in_url(text) for field, text in data.items() if isinstance(text, str)}
    if "image" in paths:
        return parse_photo_name(paths["image"])
    photo_paths = {path for path in paths.values() if strip_photo_suffix(path) != path}
    if len(photo_paths) > 1:
        raise ValueError("it has several photos, and none in a field called 'image'")
    return parse_photo_name(next(iter(photo_paths), None))


def _path_in_url(url: str) -> str:
    """Local storage gives /data/local-files/?d=PATH, and an upload /data/upload/1/NAME."""
    path, _, query = url.partition("?")
    if local_paths := parse_qs(query.replace("+", "%2B")).get("d"):
        return "/" + local_paths[0].lstrip("/")
    return unquote(path) if path.startswith("/data/") else path


def _choose_annotation(
    listing: LabelListing, task: JsonObject, photo_name: str
) -> tuple[JsonObject, bool]:
    """The one set of results to take, and whether a person has submitted it as finished."""
    annotations = _objects_in(task.get("annotations") or task.get("completions"))
    submitted = [
        annotation
        for annotation in annotations
        if not annotation.get("was_cancelled") and not annotation.get("skipped")
    ]
    if len(submitted) > 1:
        message = "with several annotations, of which the ground truth or else the latest is taken"
        listing.messages.add_note("photo", message, photo_name)
    if submitted:
        ground_truth = [annotation for annotation in submitted if annotation.get("ground_truth")]
        return _latest(ground_truth or submitted), True
    reason = "whose task was skipped" if annotations else "with no annotation"
    listing.messages.add_note("photo", f"{reason}, left unfinished", photo_name)
    unchecked = _objects_in(task.get("drafts")) or _objects_in(task.get("predictions"))
    if unchecked:
        return _latest(unchecked), False
    return {}, False


def _latest(annotations: Sequence[JsonObject]) -> JsonObject:
    """The newest or, of several that are equally new, the last in the list."""

    def timestamp(annotation: JsonObject) -> str:
        return str(annotation.get("updated_at") or annotation.get("created_at"))

    return max(reversed(annotations), key=timestamp)


def _objects_in(value: object) -> list[JsonObject]:
    """The JSON objects in what should be a list of them. A task's `predictions` may be only ids."""
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


def _has_geometry(value: JsonObject) -> bool:
    return not _GEOMETRY_FIELDS.isdisjoint(value)


def _labels(value: JsonObject) -> list[Any]:
    """They are under `rectanglelabels`, `polygonlabels` and so on, or plain `labels`."""
    labels = []
    for field, names in value.items():
        if field.endswith("labels") and isinstance(names, list):
            labels += names
    return labels


def _add_flags(photo: ListedPhoto, value: JsonObject) -> None:
    """Choices that belong to no region are flags of the photo."""
    choices = value.get("choices")
    if isinstance(choices, list):
        flags = photo.attributes.setdefault("flags", {})
        for choice in choices:
            flags[str(choice)] = True


def _attributes(region_results: Sequence[JsonObject], labels: Sequence[Any]) -> dict[str, Any]:
    """What the region's other controls say, each under its own name."""
    attributes: dict[str, Any] = {}
    if len(labels) > 1:
        attributes["other_labels"] = labels[1:]
    for result in region_results:
        if result.get("score") is not None:
            attributes["score"] = result["score"]
        for field in ("choices", "text", "number", "rating"):
            answer = result["value"].get(field)
            if answer is None:
                continue
            if isinstance(answer, list) and len(answer) == 1:
                answer = answer[0]
            attributes[str(result.get("from_name", field))] = answer
    return replace_nans(attributes)


def _parse_shape(value: JsonObject, label: str, frame: Frame | None) -> Shape:
    """The kind is told from the value's fields, since JSON-MIN does not name it."""
    degrees = parse_number(value.get("rotation") or 0)
    if not frame and (degrees or "rle" in value):
        raise ValueError("it needs the photo's original_width and original_height")
    canvas = frame or RELATIVE_FRAME
    size = np.array([canvas.width, canvas.height])

    def to_pixels(x_field: str, y_field: str) -> Floats:
        percents = np.array([parse_number(value.get(x_field)), parse_number(value.get(y_field))])
        return np.asarray(percents * size / _PERCENT)

    if "rle" in value:
        mask = decode_brush_mask(value["rle"], canvas)
        return masks.mask_to_shape(label, mask, left=0, top=0, frame=frame)
    if "points" in value:
        outline = np.array(parse_points(value["points"])).reshape(-1, 2) * size / _PERCENT
        return validate_shape(Shape(label, ShapeKind.POLYGON, (as_points(outline),)))
    if "vertices" in value:
        raise ValueError("epviewer has no shape like a vector path")
    anchor = to_pixels("x", "y")
    if "radiusX" in value:
        x, y = anchor
        radius_x, radius_y = to_pixels("radiusX", "radiusY")
        return ellipse_shape(label, Ellipse(x, y, radius_x, radius_y, math.radians(degrees)))
    if "height" not in value:  # a keypoint's `width` is only the size of its dot
        return Shape(label, ShapeKind.POINT, (as_points(anchor[None]),))
    box = boxes.bounding_box(np.array([anchor, anchor + to_pixels("width", "height")]))
    if degrees:
        return Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees, pivot=anchor),))
    return box_shape(label, box)
