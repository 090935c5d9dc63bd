"""Writing YOLO's text files: one a photo, with a row an object, and a data.yaml."""

from pathlib import PurePosixPath

import numpy as np
import shapely
import yaml

from epviewer.formats.outgoing import Outgoing
from epviewer.formats.parsing import decimal
from epviewer.formats.planes import IN_FOLDER, planes_text
from epviewer.formats.yolo import box_ring
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Kind, LabelledPhoto, Shape
from epviewer.scene.splits import split_named

PLACES = 10  # so that a shape comes back as the same one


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
    values = box_ring(box) if as_polygon else np.array([boxes.centres(box), boxes.sides(box)])
    return np.ravel(values / size)


def _clipped(parts: list[Floats], size: Floats) -> list[Floats]:
    """Trainers drop a whole photo for one number beyond 0 to 1."""
    filled = shapely.make_valid([shapely.Polygon(part) for part in parts])
    inside = shapely.get_parts(
        shapely.get_parts(shapely.intersection(filled, shapely.box(0, 0, *size)))
    )
    return [shapely.get_coordinates(one.exterior)[:-1] for one in inside if one.area > 0]
