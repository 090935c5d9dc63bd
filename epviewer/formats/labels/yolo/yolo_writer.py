"""Writing YOLO's text files: one a photo, with a row an object, and a data.yaml."""

from pathlib import PurePosixPath

import numpy as np
import yaml

from epviewer.formats.common.parsing import format_decimal
from epviewer.formats.labels.plane_csv import PLANES_FILE, planes_to_csv
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.yolo.yolo_reader import closed_box_outline
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.polygons import clip_to_box
from epviewer.records.labels import LabelledPhoto, Shape, ShapeKind
from epviewer.records.splits import TEST, TRAIN, VAL, split_from_name, split_role

DECIMALS = 10  # so that a shape comes back as the same one
IMAGES_FOLDER = "images"
LABELS_FOLDER = "labels"


def can_write_shape(shape: Shape, frame: Frame) -> bool:
    """Whether the shape gets a row. Lines, points, crowds and what is ignored or outside do not."""
    return _is_object(shape) and bool(_parts_inside(shape, frame))


def has_only_ignored_shapes(photo: LabelledPhoto) -> bool:
    """Whether all its objects are crowds or ignored, so that its file would say "background"."""
    has_regions = any(shape.is_crowd or shape.is_ignored for shape in photo.shapes)
    return has_regions and not any(can_write_shape(shape, photo.frame) for shape in photo.shapes)


def write_folder(out: ExportContext) -> None:
    numbers = {label.name: index for index, label in enumerate(out.labels)}
    # Ultralytics misreads a box's row in a file that has a polygon's.
    as_polygons = any(
        _is_object(shape) and shape.kind is not ShapeKind.BOX
        for p in out.photos
        for shape in p.shapes
    )
    has_splits = any(split_role(photo.split) for photo in out.photos)

    def rename(photo: LabelledPhoto, name: PurePosixPath) -> PurePosixPath:
        """A trainer finds the labels by replacing the last `images` in a photo's path."""
        folders = [
            part for part in name.parent.parts if part.lower() not in (IMAGES_FOLDER, LABELS_FOLDER)
        ]
        if not has_splits:
            return PurePosixPath(*folders, name.name)
        if folders and split_from_name(folders[0]) == _split_of(photo):
            del folders[0]
        return PurePosixPath(_split_of(photo), *folders, name.name)

    planes = []
    for photo, name in out.place_photos(IMAGES_FOLDER, flat=True, rename=rename):
        rows = []
        for shape in photo.shapes:
            if (values := _values(shape, photo, as_polygons, out)) is not None:
                fields = [format_decimal(value, DECIMALS) for value in values.tolist()]
                rows.append(f"{numbers[shape.label]} {' '.join(fields)}\n")
        out.write_text(PurePosixPath(LABELS_FOLDER, name.with_suffix(".txt")), "".join(rows))
        if photo.plane:
            planes.append((photo, f"{IMAGES_FOLDER}/{name}"))

    out.write_text("data.yaml", _data_yaml(out, has_splits))
    if planes:
        out.write_text(PLANES_FILE, planes_to_csv(planes))
        out.messages.add_note(
            "photo", f"with a homography, which is in {PLANES_FILE}", count=len(planes)
        )


def _split_of(photo: LabelledPhoto) -> str:
    return split_role(photo.split) or TRAIN


def _data_yaml(out: ExportContext, has_splits: bool) -> str:
    """Trainers insist on `train` and `val`, whether or not there are such photos."""
    splits = [_split_of(photo) for photo in out.photos]
    folders = {
        TRAIN: f"{IMAGES_FOLDER}/{TRAIN}" if has_splits else IMAGES_FOLDER,
        VAL: f"{IMAGES_FOLDER}/{VAL}",
    }
    if TEST in splits:
        folders[TEST] = f"{IMAGES_FOLDER}/{TEST}"
    comment = ""
    if TRAIN not in splits:
        words = "held out, and none to train on, so data.yaml's 'train' has no photos"
        out.messages.add_note("photo", words, count=len(splits))
    elif VAL not in splits:
        folders[VAL] = folders[TRAIN]
        comment = "# No photo has the split val, so val repeats train, and its scores flatter.\n"
        words = "in both 'train' and 'val' of data.yaml, since none has the split val"
        out.messages.add_note("photo", words, count=splits.count(TRAIN))
    names = dict(enumerate(label.name for label in out.labels))
    content = {**folders, "names": names}
    return comment + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _is_object(shape: Shape) -> bool:
    return shape.is_closed and not (shape.is_crowd or shape.is_ignored)


def _crosses_edge(shape: Shape, frame: Frame) -> bool:
    left, top, right, bottom = shape.extent
    return bool(min(left, top) < 0 or right > frame.width or bottom > frame.height)


def _parts_inside(shape: Shape, frame: Frame) -> list[Floats]:
    """Trainers drop a whole photo for one number beyond 0 to 1."""
    if not _crosses_edge(shape, frame):
        return list(shape.outlines)
    view = np.array([0.0, 0.0, frame.width, frame.height])
    return [piece for outline in shape.outlines for piece in clip_to_box(outline, view)]


def _values(
    shape: Shape, photo: LabelledPhoto, as_polygon: bool, out: ExportContext
) -> Floats | None:
    """The numbers of a shape's row, if it has one."""
    note = out.messages.add_note
    if not _is_object(shape):
        kind = "crowd or ignored shape" if shape.is_closed else str(shape.kind)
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
    if shape.kind is ShapeKind.ELLIPSE or "segmentation" in shape.original:
        out.note_substitution(shape, "a polygon")
    size = np.array([photo.frame.width, photo.frame.height])
    if shape.kind is not ShapeKind.BOX:
        return np.ravel(_path(parts) / size)
    box = boxes.bounding_box(np.vstack(parts))
    values = (
        closed_box_outline(box) if as_polygon else np.array([boxes.centres(box), boxes.sides(box)])
    )
    return np.ravel(values / size)


def _path(parts: list[Floats]) -> Floats:
    """A row has one polygon, so parts are joined by bridges of no width, there and back."""
    if len(parts) == 1:
        return parts[0]
    loops = [np.vstack([part, part[:1]]) for part in parts]
    return np.vstack([*loops, *(part[:1] for part in parts[-2:0:-1])])


write = write_folder  # until services/exporting.py uses the table
