"""YOLO's text files: one a photo, with a row an object, in shares of the photo's sides."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.common.parsing import check_vertex_count, parse_number
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto, validate_shape
from epviewer.formats.labels.yolo import yolo_dataset
from epviewer.formats.labels.yolo.yolo_classes import (
    YoloClasses,
    default_class_name,
    find_classes,
    is_class_list,
)
from epviewer.formats.labels.yolo.yolo_columns import BOX_VALUE_COUNT, YoloColumns, infer_columns
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.photos.name_matching import ANY_SUFFIX
from epviewer.records.labels import Points, Shape, ShapeKind, as_points, box_shape
from epviewer.records.reframing import RELATIVE_FRAME

_ROW = re.compile(r"\s*\d+([.,]0*)?([ \t,]++[-+.\deE]++){2,}+[ \t]*(\n|$)", re.ASCII)
_LARGEST_SHARE = 2  # a shape may pass the photo's edge, and a larger number is in pixels


@dataclass(frozen=True, slots=True)
class _Row:
    photo: ListedPhoto
    line: int
    label: str
    values: list[float]  # after the class, and without the keypoints
    keypoints: list[float]


def recognises(file: Path, text: str) -> bool:
    return not is_class_list(file, text) and bool(_ROW.match(text))


def read(listing: LabelListing, file: Path, text: str) -> None:
    """One file alone."""
    read_files(listing, {file: text}, with_backgrounds=False)


def read_files(
    listing: LabelListing,
    texts: Mapping[Path, str],
    unreadable: Sequence[Path] = (),
    with_backgrounds: bool = True,
) -> None:
    """All the files of a source at once, since their rows together show what the columns are."""
    rows = []
    for file, text in texts.items():
        rows += _read_rows(listing, file, text)
    folders = {file.parent for file in texts}
    is_ours = all(yolo_dataset.is_epviewer_export(listing, folder) for folder in folders)
    columns = infer_columns([row.values for row in rows], expects_triangles=is_ours)
    for row in rows:
        with listing.catch_shape_errors(row.photo, f"line {row.line}", row.label):
            row.photo.shapes.append(_shape(row, columns))
    if columns.warning:
        drafts = sum(shape.draft for photo in listing.photos for shape in photo.shapes)
        listing.messages.add_note("row", columns.warning, count=drafts)

    split_folders = yolo_dataset.read_split_layout(listing, folders)
    if with_backgrounds:
        yolo_dataset.add_background_photos(listing, [*texts, *unreadable])
    yolo_dataset.assign_splits_by_folder(listing, split_folders)
    yolo_dataset.mark_old_exports_unfinished(listing)
    yolo_dataset.attach_planes(listing)


def _read_rows(listing: LabelListing, file: Path, text: str) -> list[_Row]:
    """Enters the file's photo, as yet without shapes."""
    top, below = listing.find_ancestor(file, "labels")
    classes = listing.cached(find_classes, file.parent, listing)
    folders = [top.parent / "images" / below, file.parent] if top else [file.parent]
    photo = yolo_dataset.new_listed_photo(
        file, file.stem + ANY_SUFFIX, folders, listing.dataset_folder_of(file)
    )
    listing.photos.append(photo)
    rows = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not (fields := _fields(line)):
            continue
        name = classes.names.get(int(fields[0][:9])) if fields[0].isdecimal() else None
        with listing.catch_shape_errors(photo, f"line {line_number}", name):
            label = listing.register_label(_name(fields[0], classes), file)
            check_vertex_count(len(fields) // 2)
            values = [parse_number(field) for field in fields[1:]]
            keypoints = []
            if (
                classes.keypoint_value_count
                and len(values) >= BOX_VALUE_COUNT + classes.keypoint_value_count
            ):
                keypoints = values[BOX_VALUE_COUNT : BOX_VALUE_COUNT + classes.keypoint_value_count]
                del values[BOX_VALUE_COUNT : BOX_VALUE_COUNT + classes.keypoint_value_count]
            rows.append(_Row(photo, line_number, label, values, keypoints))
    return rows


def _fields(line: str) -> list[str]:
    """A comma is a decimal mark, as many locales write it, unless points are that."""
    if "," not in line:
        return line.split()
    return line.replace(",", " " if "." in line else ".").split()


def _name(field: str, classes: YoloClasses) -> str:
    if not (index := parse_number(field)).is_integer() or index < 0:
        raise ValueError(f"{field} is not the number of a class")
    if classes.file and index not in classes.names:
        raise ValueError(f"{classes.file.name} has no class {field}")
    return classes.names.get(int(index), default_class_name(int(index)))


def _shape(row: _Row, columns: YoloColumns) -> Shape:
    values, extras = columns.parse_row(row.values)
    if max(map(abs, values)) >= _LARGEST_SHARE:
        raise ValueError(
            "its numbers are not shares from 0 to 1; a pose needs a data.yaml with kpt_shape"
        )
    facts: dict[str, Any] = {
        "attributes": {"yolo_keypoints": row.keypoints, **extras} if row.keypoints else extras,
        "maker": f"import:{row.photo.label_file.name}",
        "draft": bool(extras),  # only a detector or a tracker writes more columns
    }
    given = np.reshape(values, (-1, 2)) * RELATIVE_FRAME.long_side
    if len(given) == 2:
        centre, sides = given
        return box_shape(row.label, boxes.bounding_box(centre + sides * [[-0.5], [0.5]]), **facts)
    if np.array_equal(given, closed_box_outline(box := boxes.bounding_box(given))):
        return box_shape(row.label, box, **facts)
    return validate_shape(Shape(row.label, ShapeKind.POLYGON, _loops(as_points(given)), **facts))


def closed_box_outline(box: Floats) -> Floats:
    return boxes.corners(box)[[0, 1, 2, 3, 0]]


def _loops(path: Points) -> tuple[Points, ...]:
    """The parts that `_path` joined, or else the one that it is."""
    loops = list[Points]()
    start = 0
    while len(path) - start > max(len(loops) - 2, 0):
        try:
            end = path.index(path[start], start + 3)
        except ValueError:
            return (path,)
        loops.append(path[start:end])
        start = end + 1
    return tuple(loops) if path[start:] == tuple(loop[0] for loop in loops[-2:0:-1]) else (path,)
