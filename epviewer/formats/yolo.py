"""YOLO's text files: one a photo, with a row an object, in shares of the photo's sides."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.listing import Listed, Listing, checked
from epviewer.formats.parsing import check_vertices, number
from epviewer.formats.yolo_classes import NAME_LISTS, Classes, classes_for
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.folders import photo_names
from epviewer.scene.labels import Kind, Points, Shape, as_points, box_shape
from epviewer.scene.names import ANY_SUFFIX, folded, stem_of
from epviewer.scene.reframing import RELATIVE_FRAME, Unsized, reframing
from epviewer.scene.splits import split_in, split_named

_ROW = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+.\de]++){2,}+[ \t]*(\n|$)", re.ASCII)


def recognises(file: Path, text: str) -> bool:
    return file.name.lower() not in NAME_LISTS and bool(_ROW.match(text))


def read(listing: Listing, file: Path, text: str) -> None:
    top, below = listing.above(file, "labels")
    classes = listing.once(classes_for, file.parent, listing)
    folders = [top.parent / "images" / below, file.parent] if top else [file.parent]
    photo = _listed(file, file.stem + ANY_SUFFIX, folders, listing.within(file), top)
    for place, line in enumerate(text.split("\n"), 1):
        if not (fields := line.split()):
            continue
        name = classes.names.get(int(fields[0][:9])) if fields[0].isdecimal() else None
        with listing.shape(photo, f"line {place}", name):
            label = listing.label(_name(fields[0], classes), file)
            photo.shapes.append(_shape(fields[1:], label, classes, f"import:{file.name}"))
    photo.says_all = not any(shape.draft for shape in photo.shapes)
    listing.photos.append(photo)


def add_backgrounds(listing: Listing, files: list[Path]) -> None:
    """In a data set with a data.yaml, a photo with no file of labels has no objects."""
    if not all(photo.says_all for photo in listing.photos):
        return
    stems = {folded(str(file.with_suffix(""))) for file in files}
    for top in {top for file in files if (top := listing.above(file, "labels")[0])}:
        names = listing.once(classes_for, top, listing).file
        if not (names and names.suffix.startswith(".y")):
            continue
        for name in sorted(photo_names(images := top.parent / "images")):
            stem = top / stem_of(name)
            was_read = stem.is_relative_to(listing.root) and stem.parent.is_dir()
            if was_read and folded(str(stem)) not in stems:
                file = images / name
                photo = _listed(names, file.name, [file.parent], listing.within(stem), top)
                listing.photos.append(photo)
                listing.remarks.note("photo", "with no file of labels, taken as empty", name)


def add_planes(listing: Listing) -> None:
    """Each row of a CSV file joins its photo's labels, to which it also gives the size."""
    labels = {p.folders[0] / stem_of(p.name): p for p in listing.photos if p.unsized}
    rows, listing.photos = listing.photos, []
    for row in rows:
        photo = labels.get(row.folders[0] / stem_of(row.name)) if row.own.plane else None
        if photo is None or photo is row or not row.frame or not photo.unsized:
            listing.photos.append(row)
        elif change := reframing(RELATIVE_FRAME, photo.unsized, row.frame, 1):
            photo.shapes = list(map(change.shape, photo.shapes))
            photo.frame, photo.unsized, photo.own = row.frame, None, row.own


def _listed(file: Path, name: str, folders: list[Path], within: str, top: Path | None) -> Listed:
    """The split's folder is below `labels` for Ultralytics, and above it for Roboflow."""
    split = split_in(within) or split_named(top.parent.name if top else "")
    return Listed(file, name, RELATIVE_FRAME, folders, within, False, Unsized.RELATIVE, split=split)


def _name(field: str, classes: Classes) -> str:
    if not (index := number(field)).is_integer() or index < 0:
        raise ValueError(f"{field} is not the number of a class")
    if classes.file and index not in classes.names:
        raise ValueError(f"{classes.file.name} has no class {field}")
    return classes.names.get(int(index), f"class {int(index)}")


def _shape(fields: list[str], label: str, classes: Classes, maker: str) -> Shape:
    check_vertices(len(fields) // 2)
    values = [number(field) for field in fields]
    if classes.keypoints and len(values) >= 4 + classes.keypoints:
        attributes: dict[str, Any] = {"yolo_keypoints": values[4 : 4 + classes.keypoints]}
        del values[4 : 4 + classes.keypoints]
    else:
        attributes = {}
    if len(values) % 2 and len(values) > 4:
        attributes["score"] = values.pop()
    if len(values) < 4:
        raise ValueError("a row needs a class, and four numbers for a box or more for a polygon")
    if max(map(abs, values)) >= 2:
        raise ValueError(
            "its numbers are not shares from 0 to 1; a pose needs a data.yaml with kpt_shape"
        )
    given = np.reshape(values, (-1, 2)) * RELATIVE_FRAME.side
    facts: dict[str, Any] = {
        "attributes": attributes,
        "maker": maker,
        "draft": "score" in attributes,
    }
    if len(given) == 2:
        return box_shape(label, boxes.around(given[0] + given[1] * [[-0.5], [0.5]]), **facts)
    if np.array_equal(given, box_ring(box := boxes.around(given))):
        return box_shape(label, box, **facts)
    return checked(Shape(label, Kind.POLYGON, _loops(as_points(given)), **facts))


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
