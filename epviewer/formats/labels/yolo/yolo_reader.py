"""YOLO's text files: one a photo, with a row an object, in normalised coordinates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epviewer.formats.common.parsing import (
    MAX_NORMALISED_COORDINATE,
    check_vertex_count,
    parse_number,
    parse_numbers,
)
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto, validate_shape
from epviewer.formats.labels.yolo import yolo_dataset
from epviewer.formats.labels.yolo.yolo_classes import (
    YoloClasses,
    default_class_name,
    find_classes,
    is_class_list,
)
from epviewer.formats.labels.yolo.yolo_columns import BOX_VALUE_COUNT, YoloColumns, infer_columns
from epviewer.formats.labels.yolo.yolo_outlines import (
    CLOSED_BOX_VERTICES,
    closed_box_outline,
    split_outlines,
)
from epviewer.formats.labels.yolo.yolo_predictions import draft_unscored_predictions
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.photos.name_matching import ANY_SUFFIX
from epviewer.records.labels import Shape, ShapeKind, as_points, box_shape
from epviewer.records.reframing import RELATIVE_FRAME

_ROW = re.compile(r"\s*\d+([.,]0*)?([ \t,]++[-+.\deE]++){2,}+[ \t]*(\n|$)", re.ASCII)
_MAX_CLASS_DIGITS = 9


@dataclass(frozen=True, slots=True)
class _Row:
    """A row whose numbers are parsed, but whose columns are not yet known."""

    photo: ListedPhoto
    line_number: int
    label: str
    values: list[float]  # after the class, and without the keypoints
    keypoints: list[float]


def recognises(file: Path, text: str) -> bool:
    return not is_class_list(file, text) and bool(_ROW.match(text))


def read(listing: LabelListing, file: Path, text: str) -> None:
    """Read a file that is imported alone."""
    read_files(listing, {file: text}, with_backgrounds=False)


def read_files(
    listing: LabelListing,
    texts: Mapping[Path, str],
    unreadable: Sequence[Path] = (),
    with_backgrounds: bool = True,
) -> None:
    """Read all the files of a source at once, since their rows together show what the columns are.

    `with_backgrounds` adds the data set's photos that have no file, not even an `unreadable` one.
    """
    rows = []
    for file, text in texts.items():
        rows += _read_rows(listing, file, text)
    folders = {file.parent for file in texts}
    is_our_export = all(yolo_dataset.is_epviewer_export(listing, folder) for folder in folders)
    columns = infer_columns([row.values for row in rows], expects_triangles=is_our_export)
    for row in rows:
        with listing.catch_shape_errors(row.photo, f"line {row.line_number}", row.label):
            row.photo.shapes.append(_parse_shape(row, columns))
    if columns.warning:
        drafts = [shape for photo in listing.photos for shape in photo.shapes if shape.draft]
        listing.messages.add_note("row", columns.warning, count=len(drafts))
    draft_unscored_predictions(listing)

    splits_by_folder = yolo_dataset.read_split_layout(listing, folders)
    if with_backgrounds:
        yolo_dataset.add_background_photos(listing, [*texts, *unreadable])
    yolo_dataset.assign_splits_by_folder(listing, splits_by_folder)
    yolo_dataset.mark_old_exports_unfinished(listing)
    yolo_dataset.attach_planes(listing)


def _read_rows(listing: LabelListing, file: Path, text: str) -> list[_Row]:
    """Parse a file's rows, and add its photo to the listing, as yet without shapes."""
    classes = listing.cached(find_classes, file.parent, listing)
    labels_folder, subfolder = listing.find_ancestor(file, "labels")
    search_folders = [file.parent]
    if labels_folder:
        search_folders.insert(0, labels_folder.parent / "images" / subfolder)
    photo = yolo_dataset.new_listed_photo(
        file, file.stem + ANY_SUFFIX, search_folders, listing.dataset_folder_of(file)
    )
    listing.photos.append(photo)

    rows = []
    for line_number, line in enumerate(text.split("\n"), 1):
        fields = _split_fields(line)
        if not fields:
            continue
        class_field, *value_fields = fields
        known_name = None  # for the message, if the row turns out to be bad
        if class_field.isdecimal():
            known_name = classes.names.get(int(class_field[:_MAX_CLASS_DIGITS]))
        with listing.catch_shape_errors(photo, f"line {line_number}", known_name):
            label = listing.register_label(_class_name(class_field, classes), file)
            check_vertex_count(len(fields) // 2)
            values = parse_numbers(value_fields)
            keypoints = []
            keypoints_end = BOX_VALUE_COUNT + classes.keypoint_value_count
            if classes.keypoint_value_count and len(values) >= keypoints_end:
                keypoints = values[BOX_VALUE_COUNT:keypoints_end]
                del values[BOX_VALUE_COUNT:keypoints_end]
            rows.append(
                _Row(
                    photo=photo,
                    line_number=line_number,
                    label=label,
                    values=values,
                    keypoints=keypoints,
                )
            )
    return rows


def _split_fields(line: str) -> list[str]:
    """A comma is a decimal separator, as in many locales, unless the line has points for that."""
    if "." in line:
        return line.replace(",", " ").split()
    return line.replace(",", ".").split()


def _class_name(field: str, classes: YoloClasses) -> str:
    number = parse_number(field)
    if not number.is_integer() or number < 0:
        raise ValueError(f"{field} is not the number of a class")
    index = int(number)
    if classes.file and index not in classes.names:
        raise ValueError(f"{classes.file.name} has no class {field}")
    return classes.names.get(index, default_class_name(index))


def _parse_shape(row: _Row, columns: YoloColumns) -> Shape:
    coordinates, extras = columns.parse_row(row.values)
    if max(map(abs, coordinates)) >= MAX_NORMALISED_COORDINATE:
        raise ValueError(
            "its numbers are not shares from 0 to 1; a pose needs a data.yaml with kpt_shape"
        )
    pairs = np.array(coordinates).reshape(-1, 2) * RELATIVE_FRAME.long_side
    return replace(
        _shape_from_pairs(row.label, pairs),
        attributes={"yolo_keypoints": row.keypoints, **extras} if row.keypoints else extras,
        maker=f"import:{row.photo.label_file.name}",
        draft=bool(extras),  # only a detector or a tracker writes more columns
    )


def _shape_from_pairs(label: str, pairs: Floats) -> Shape:
    """`pairs` has the shape (n, 2): a box's centre and sides, or else a polygon's vertices."""
    if len(pairs) == 2:
        centre, sides = pairs
        corners = np.array([centre - sides / 2, centre + sides / 2])
        return box_shape(label, boxes.bounding_box(corners))
    if len(pairs) == CLOSED_BOX_VERTICES:
        box = boxes.bounding_box(pairs)
        if np.array_equal(pairs, closed_box_outline(box)):
            return box_shape(label, box)
    return validate_shape(Shape(label, ShapeKind.POLYGON, split_outlines(as_points(pairs))))
