"""YOLO's text files: one a photo, with a row an object, in shares of the photo's sides."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats import yolo_folder
from epviewer.formats.listing import Listed, Listing, checked
from epviewer.formats.parsing import check_vertices, number
from epviewer.formats.yolo_classes import Classes, classes_for, is_name_list, numbered
from epviewer.formats.yolo_columns import BOX, Columns, columns_of
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Kind, Points, Shape, as_points, box_shape
from epviewer.scene.names import ANY_SUFFIX
from epviewer.scene.reframing import RELATIVE_FRAME

_ROW = re.compile(r"\s*\d+([.,]0*)?([ \t,]++[-+.\deE]++){2,}+[ \t]*(\n|$)", re.ASCII)
_LARGEST_SHARE = 2  # a shape may pass the photo's edge, and a larger number is in pixels


@dataclass(frozen=True, slots=True)
class _Row:
    photo: Listed
    line: int
    label: str
    values: list[float]  # after the class, and without the keypoints
    keypoints: list[float]


def recognises(file: Path, text: str) -> bool:
    return not is_name_list(file, text) and bool(_ROW.match(text))


def read(listing: Listing, file: Path, text: str) -> None:
    """One file alone."""
    read_set(listing, {file: text}, with_backgrounds=False)


def read_set(
    listing: Listing,
    texts: Mapping[Path, str],
    unreadable: Sequence[Path] = (),
    with_backgrounds: bool = True,
) -> None:
    """All the files of a source at once, since their rows together show what the columns are."""
    rows = []
    for file, text in texts.items():
        rows += _read_rows(listing, file, text)
    folders = {file.parent for file in texts}
    is_ours = all(yolo_folder.is_export(listing, folder) for folder in folders)
    columns = columns_of([row.values for row in rows], expects_triangles=is_ours)
    for row in rows:
        with listing.shape(row.photo, f"line {row.line}", row.label):
            row.photo.shapes.append(_shape(row, columns))
    if columns.doubt:
        drafts = sum(shape.draft for photo in listing.photos for shape in photo.shapes)
        listing.remarks.note("row", columns.doubt, count=drafts)

    split_folders = yolo_folder.read_layout(listing, folders)
    if with_backgrounds:
        yolo_folder.add_backgrounds(listing, [*texts, *unreadable])
    yolo_folder.assign_by_folder(listing, split_folders)
    yolo_folder.doubt_old_exports(listing)
    yolo_folder.add_planes(listing)


def _read_rows(listing: Listing, file: Path, text: str) -> list[_Row]:
    """Enters the file's photo, as yet without shapes."""
    top, below = listing.above(file, "labels")
    classes = listing.once(classes_for, file.parent, listing)
    folders = [top.parent / "images" / below, file.parent] if top else [file.parent]
    photo = yolo_folder.new_photo(file, file.stem + ANY_SUFFIX, folders, listing.within(file))
    listing.photos.append(photo)
    rows = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not (fields := _fields(line)):
            continue
        name = classes.names.get(int(fields[0][:9])) if fields[0].isdecimal() else None
        with listing.shape(photo, f"line {line_number}", name):
            label = listing.label(_name(fields[0], classes), file)
            check_vertices(len(fields) // 2)
            values = [number(field) for field in fields[1:]]
            keypoints = []
            if classes.keypoints and len(values) >= BOX + classes.keypoints:
                keypoints = values[BOX : BOX + classes.keypoints]
                del values[BOX : BOX + classes.keypoints]
            rows.append(_Row(photo, line_number, label, values, keypoints))
    return rows


def _fields(line: str) -> list[str]:
    """A comma is a decimal mark, as many locales write it, unless points are that."""
    if "," not in line:
        return line.split()
    return line.replace(",", " " if "." in line else ".").split()


def _name(field: str, classes: Classes) -> str:
    if not (index := number(field)).is_integer() or index < 0:
        raise ValueError(f"{field} is not the number of a class")
    if classes.file and index not in classes.names:
        raise ValueError(f"{classes.file.name} has no class {field}")
    return classes.names.get(int(index), numbered(int(index)))


def _shape(row: _Row, columns: Columns) -> Shape:
    values, extras = columns.split(row.values)
    if max(map(abs, values)) >= _LARGEST_SHARE:
        raise ValueError(
            "its numbers are not shares from 0 to 1; a pose needs a data.yaml with kpt_shape"
        )
    facts: dict[str, Any] = {
        "attributes": {"yolo_keypoints": row.keypoints, **extras} if row.keypoints else extras,
        "maker": f"import:{row.photo.file.name}",
        "draft": bool(extras),  # only a detector or a tracker writes more columns
    }
    given = np.reshape(values, (-1, 2)) * RELATIVE_FRAME.side
    if len(given) == 2:
        centre, sides = given
        return box_shape(row.label, boxes.around(centre + sides * [[-0.5], [0.5]]), **facts)
    if np.array_equal(given, box_ring(box := boxes.around(given))):
        return box_shape(row.label, box, **facts)
    return checked(Shape(row.label, Kind.POLYGON, _loops(as_points(given)), **facts))


def box_ring(box: Floats) -> Floats:
    return boxes.corners(box)[[0, 1, 2, 3, 0]]


def _loops(path: Points) -> tuple[Points, ...]:
    """The parts that `_path` joined, or else the one that it is."""
    loops, start = list[Points](), 0
    while len(path) - start > max(len(loops) - 2, 0):
        try:
            end = path.index(path[start], start + 3)
        except ValueError:
            return (path,)
        loops.append(path[start:end])
        start = end + 1
    return tuple(loops) if path[start:] == tuple(loop[0] for loop in loops[-2:0:-1]) else (path,)
