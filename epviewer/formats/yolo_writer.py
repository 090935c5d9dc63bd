"""Writing YOLO's text files: one a photo, with a row an object, and a data.yaml."""

from pathlib import PurePosixPath

import numpy as np
import yaml

from epviewer.formats.outgoing import Outgoing
from epviewer.formats.parsing import decimal
from epviewer.formats.planes import IN_FOLDER, planes_text
from epviewer.formats.yolo import box_ring
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.polygons import inside_box
from epviewer.scene.labels import Kind, LabelledPhoto, Shape
from epviewer.scene.splits import TEST, TRAIN, VAL, split_meaning, split_named

PLACES = 10  # so that a shape comes back as the same one
IMAGES = "images"
LABELS = "labels"


def holds(shape: Shape, frame: Frame) -> bool:
    """Whether the shape gets a row. Lines, points, crowds and what is ignored or outside do not."""
    return _is_object(shape) and bool(_parts_inside(shape, frame))


def passes_for_empty(photo: LabelledPhoto) -> bool:
    """Whether all its objects are crowds or ignored, so that its file would say "background"."""
    has_regions = any(shape.crowd or shape.ignored for shape in photo.shapes)
    return has_regions and not any(holds(shape, photo.frame) for shape in photo.shapes)


def write(out: Outgoing) -> None:
    numbers = {label.name: index for index, label in enumerate(out.labels)}
    # Ultralytics misreads a box's row in a file that has a polygon's.
    as_polygons = any(
        _is_object(shape) and shape.kind is not Kind.BOX for p in out.photos for shape in p.shapes
    )
    has_splits = any(split_meaning(photo.split) for photo in out.photos)

    def rename(photo: LabelledPhoto, name: PurePosixPath) -> PurePosixPath:
        """A trainer finds the labels by replacing the last `images` in a photo's path."""
        folders = [part for part in name.parent.parts if part.lower() not in (IMAGES, LABELS)]
        if not has_splits:
            return PurePosixPath(*folders, name.name)
        if folders and split_named(folders[0]) == _split_of(photo):
            del folders[0]
        return PurePosixPath(_split_of(photo), *folders, name.name)

    planes = []
    for photo, name in out.placed(IMAGES, flat=True, rename=rename):
        rows = []
        for shape in photo.shapes:
            if (values := _values(shape, photo, as_polygons, out)) is not None:
                fields = [decimal(value, PLACES) for value in values.tolist()]
                rows.append(f"{numbers[shape.label]} {' '.join(fields)}\n")
        out.write(PurePosixPath(LABELS, name.with_suffix(".txt")), "".join(rows))
        if photo.plane:
            planes.append((photo, f"{IMAGES}/{name}"))

    out.write("data.yaml", _data_yaml(out, has_splits))
    if planes:
        out.write(IN_FOLDER, planes_text(planes))
        out.remarks.note("photo", f"with a homography, which is in {IN_FOLDER}", count=len(planes))


def _split_of(photo: LabelledPhoto) -> str:
    return split_meaning(photo.split) or TRAIN


def _data_yaml(out: Outgoing, has_splits: bool) -> str:
    """Trainers insist on `train` and `val`, whether or not there are such photos."""
    splits = [_split_of(photo) for photo in out.photos]
    folders = {TRAIN: f"{IMAGES}/{TRAIN}" if has_splits else IMAGES, VAL: f"{IMAGES}/{VAL}"}
    if TEST in splits:
        folders[TEST] = f"{IMAGES}/{TEST}"
    comment = ""
    if TRAIN not in splits:
        words = "held out, and none to train on, so data.yaml's 'train' has no photos"
        out.remarks.note("photo", words, count=len(splits))
    elif VAL not in splits:
        folders[VAL] = folders[TRAIN]
        comment = "# No photo has the split val, so val repeats train, and its scores flatter.\n"
        words = "in both 'train' and 'val' of data.yaml, since none has the split val"
        out.remarks.note("photo", words, count=splits.count(TRAIN))
    names = dict(enumerate(label.name for label in out.labels))
    content = {**folders, "names": names}
    return comment + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _is_object(shape: Shape) -> bool:
    return shape.closed and not (shape.crowd or shape.ignored)


def _crosses_edge(shape: Shape, frame: Frame) -> bool:
    left, top, right, bottom = shape.extent
    return bool(min(left, top) < 0 or right > frame.width or bottom > frame.height)


def _parts_inside(shape: Shape, frame: Frame) -> list[Floats]:
    """Trainers drop a whole photo for one number beyond 0 to 1."""
    if not _crosses_edge(shape, frame):
        return list(shape.outlines)
    view = np.array([0.0, 0.0, frame.width, frame.height])
    return [piece for outline in shape.outlines for piece in inside_box(outline, view)]


def _values(shape: Shape, photo: LabelledPhoto, as_polygon: bool, out: Outgoing) -> Floats | None:
    """The numbers of a shape's row, if it has one."""
    note = out.remarks.note
    if not _is_object(shape):
        kind = "crowd or ignored shape" if shape.closed else str(shape.kind)
        note(kind, "left out, since YOLO has none")
        return None
    parts = _parts_inside(shape, photo.frame)
    if _crosses_edge(shape, photo.frame):
        what = "cut at the photo's edge" if parts else "left out, being outside the photo"
        note("shape", what, f"{photo.attributes['file_name']} ({shape.label})")
    if not parts:
        return None
    if shape.attributes:
        note("shape", "written without attributes")
    if shape.kind is Kind.ELLIPSE or "segmentation" in shape.original:
        out.stood_in(shape, "a polygon")
    size = np.array([photo.frame.width, photo.frame.height])
    if shape.kind is not Kind.BOX:
        return np.ravel(_path(parts) / size)
    box = boxes.around(np.vstack(parts))
    values = box_ring(box) if as_polygon else np.array([boxes.centres(box), boxes.sides(box)])
    return np.ravel(values / size)


def _path(parts: list[Floats]) -> Floats:
    """A row has one polygon, so parts are joined by bridges of no width, there and back."""
    if len(parts) == 1:
        return parts[0]
    loops = [np.vstack([part, part[:1]]) for part in parts]
    return np.vstack([*loops, *(part[:1] for part in parts[-2:0:-1])])
