"""YOLO's text files: one a photo, with a row an object, in shares of the photo's sides."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import shapely
import yaml

from epviewer.formats.listing import Listed, Listing, checked, split_in, split_named
from epviewer.formats.outgoing import Outgoing
from epviewer.formats.parsing import check_vertices, decimal, number
from epviewer.formats.planes import IN_FOLDER, planes_text
from epviewer.formats.yolo_classes import NAME_LISTS, Classes, classes_for
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.folders import photo_names
from epviewer.scene.labels import Kind, LabelledPhoto, Points, Shape, as_points, box_shape
from epviewer.scene.names import ANY_SUFFIX, folded, stem_of
from epviewer.scene.reframing import RELATIVE_FRAME, Unsized, reframing

PLACES = 10  # so that a shape comes back as the same one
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
    if np.array_equal(given, _ring(box := boxes.around(given))):
        return box_shape(label, box, **facts)
    return checked(Shape(label, Kind.POLYGON, _loops(as_points(given)), **facts))


def _ring(box: Floats) -> Floats:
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


def _path(parts: list[Floats]) -> Floats:
    """A row has one polygon, so parts are joined by bridges of no width, there and back."""
    if len(parts) == 1:
        return parts[0]
    loops = [np.vstack([part, part[:1]]) for part in parts]
    return np.vstack([*loops, *(part[:1] for part in parts[-2:0:-1])])


def write(out: Outgoing) -> None:
    numbers = {label.name: index for index, label in enumerate(out.labels)}
    # Ultralytics misreads a box's row in a file that has a polygon's.
    as_polygons = any(
        _is_object(shape) and shape.kind is not Kind.BOX for p in out.photos for shape in p.shapes
    )
    splits = {split_named(photo.split) for photo in out.photos}
    has_splits, named = splits - {""} != set(), []

    def rename(photo: LabelledPhoto, name: PurePosixPath) -> PurePosixPath:
        """A trainer finds the labels by replacing the last `images` in a photo's path."""
        split = (split_named(photo.split) or "train") * has_splits
        folders = [part for part in name.parent.parts if part.lower() not in ("images", "labels")]
        repeats = bool(split and folders and split_named(folders[0]) == split)
        return PurePosixPath(split, *folders[repeats:], name.name)

    for photo, name in out.placed("images", flat=True, rename=rename):
        rows = []
        for shape in photo.shapes:
            if (values := _values(shape, photo, as_polygons, out)) is not None:
                rows.append(
                    [str(numbers[shape.label]), *(decimal(v, PLACES) for v in values.tolist())]
                )
        text = "".join(" ".join(row) + "\n" for row in rows)
        out.write(PurePosixPath("labels", name.with_suffix(".txt")), text)
        named.append((photo, f"images/{name}"))

    used = {split or "train" for split in splits} if has_splits else set()
    sets = {split: f"images/{split}" for split in ("train", "val", "test") if split in used}
    if "val" not in sets:
        words = "in data.yaml's 'val', which are all, since none has that split"
        out.remarks.note("photo", words, count=len(named))
    content = {"train": "images", "val": "images"} | sets | {"names": dict(enumerate(numbers))}
    out.write("data.yaml", yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
    if planes := [(photo, name) for photo, name in named if photo.plane]:
        out.write(IN_FOLDER, planes_text(planes))
        out.remarks.note("photo", f"with a homography, which is in {IN_FOLDER}", count=len(planes))


def _is_object(shape: Shape) -> bool:
    return shape.closed and not (shape.crowd or shape.ignored)


def _values(shape: Shape, photo: LabelledPhoto, as_polygon: bool, out: Outgoing) -> Floats | None:
    size, note = np.array([photo.frame.width, photo.frame.height]), out.remarks.note
    if not _is_object(shape):
        kind = "crowd or ignored shape" if shape.closed else str(shape.kind)
        note(kind, "left out, since YOLO has none")
        return None
    parts, box = list(shape.outlines), shape.extent
    if (box[:2] < 0).any() or (box[2:] > size).any():
        parts = _clipped(parts, size)
        what = "cut at the photo's edge" if parts else "left out, being outside the photo"
        note("shape", what, f"{photo.attributes['file_name']} ({shape.label})")
        if not parts:
            return None
    if shape.attributes:
        note("shape", "written without attributes")
    if shape.kind is Kind.ELLIPSE or "segmentation" in shape.original:
        out.stood_in(shape, "a polygon")
    if shape.kind is not Kind.BOX:
        return np.ravel(_path(parts) / size)
    box = boxes.around(np.vstack(parts))
    values = _ring(box) if as_polygon else np.array([boxes.centres(box), boxes.sides(box)])
    return np.ravel(values / size)


def _clipped(parts: list[Floats], size: Floats) -> list[Floats]:
    """Trainers drop a whole photo for one number beyond 0 to 1."""
    filled = shapely.make_valid([shapely.Polygon(part) for part in parts])
    inside = shapely.get_parts(
        shapely.get_parts(shapely.intersection(filled, shapely.box(0, 0, *size)))
    )
    return [shapely.get_coordinates(one.exterior)[:-1] for one in inside if one.area > 0]
