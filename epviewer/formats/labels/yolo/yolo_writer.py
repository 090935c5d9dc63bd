"""Writing YOLO's text files: one a photo, with a row an object, and a data.yaml."""

from functools import partial
from pathlib import PurePosixPath

import numpy as np
import yaml

from epviewer.formats.common.edge_cutting import clipped_outlines, crosses_edge, is_outside
from epviewer.formats.common.parsing import format_decimal
from epviewer.formats.labels.plane_csv import PLANES_FILE, planes_to_csv
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.yolo.yolo_outlines import closed_box_outline, join_outlines
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.labels import LabelledPhoto, Shape, ShapeKind
from epviewer.records.splits import TEST, TRAIN, VAL, split_from_name, split_role

DECIMALS = 10  # so that a shape comes back as the same one
IMAGES_FOLDER = "images"
LABELS_FOLDER = "labels"


def can_write_shape(shape: Shape, frame: Frame) -> bool:
    """Whether the shape gets a row. Lines, points, crowds and what is ignored or outside do not."""
    return _is_object(shape) and not is_outside(shape, frame)


def has_only_ignored_shapes(photo: LabelledPhoto) -> bool:
    """Whether all its objects are crowds or ignored, so that its file would say "background"."""
    has_ignored = any(shape.is_crowd or shape.is_ignored for shape in photo.shapes)
    return has_ignored and not any(can_write_shape(shape, photo.frame) for shape in photo.shapes)


def write_folder(context: ExportContext) -> None:
    """Write a file for each photo, a data.yaml, and a CSV file of any homographies."""
    class_indices = {label.name: index for index, label in enumerate(context.labels)}
    # Ultralytics misreads a box's row in a file that has a polygon's.
    boxes_as_polygons = any(
        _is_object(shape) and shape.kind is not ShapeKind.BOX
        for photo in context.photos
        for shape in photo.shapes
    )
    has_splits = any(split_role(photo.split) for photo in context.photos)
    rename = partial(_name_for_trainers, has_splits=has_splits)

    photos_with_planes = []
    for photo, name in context.place_photos(IMAGES_FOLDER, flat=True, rename=rename):
        rows = []
        for shape in photo.shapes:
            values = _row_values(shape, photo, boxes_as_polygons, context)
            if values is not None:
                fields = [format_decimal(value, DECIMALS) for value in values.tolist()]
                rows.append(f"{class_indices[shape.label]} {' '.join(fields)}\n")
        context.write_text(PurePosixPath(LABELS_FOLDER, name.with_suffix(".txt")), "".join(rows))
        if photo.plane:
            photos_with_planes.append((photo, f"{IMAGES_FOLDER}/{name}"))

    context.write_text("data.yaml", _data_yaml(context, has_splits))
    if photos_with_planes:
        context.write_text(PLANES_FILE, planes_to_csv(photos_with_planes))
        message = f"with a homography, which is in {PLANES_FILE}"
        context.messages.add_note("photo", message, count=len(photos_with_planes))


def _name_for_trainers(
    photo: LabelledPhoto, name: PurePosixPath, has_splits: bool
) -> PurePosixPath:
    """The photo's name inside its split's folder, and without any folder called images or labels.

    A trainer finds the labels by replacing the last `images` in a photo's path.
    """
    folders = [
        part for part in name.parent.parts if part.lower() not in (IMAGES_FOLDER, LABELS_FOLDER)
    ]
    if not has_splits:
        return PurePosixPath(*folders, name.name)
    if folders and split_from_name(folders[0]) == _split_of(photo):
        del folders[0]
    return PurePosixPath(_split_of(photo), *folders, name.name)


def _split_of(photo: LabelledPhoto) -> str:
    return split_role(photo.split) or TRAIN


def _data_yaml(context: ExportContext, has_splits: bool) -> str:
    """Trainers insist on `train` and `val`, whether or not there are such photos."""
    splits = [_split_of(photo) for photo in context.photos]
    folders = {
        TRAIN: f"{IMAGES_FOLDER}/{TRAIN}" if has_splits else IMAGES_FOLDER,
        VAL: f"{IMAGES_FOLDER}/{VAL}",
    }
    if TEST in splits:
        folders[TEST] = f"{IMAGES_FOLDER}/{TEST}"
    comment = ""
    if TRAIN not in splits:
        message = "held out, and none to train on, so data.yaml's 'train' has no photos"
        context.messages.add_note("photo", message, count=len(splits))
    elif VAL not in splits:
        folders[VAL] = folders[TRAIN]
        comment = "# No photo has the split val, so val repeats train, and its scores flatter.\n"
        message = "in both 'train' and 'val' of data.yaml, since none has the split val"
        context.messages.add_note("photo", message, count=splits.count(TRAIN))
    names = dict(enumerate(label.name for label in context.labels))
    content = {**folders, "names": names}
    return comment + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _is_object(shape: Shape) -> bool:
    return shape.is_closed and not (shape.is_crowd or shape.is_ignored)


def _row_values(
    shape: Shape, photo: LabelledPhoto, boxes_as_polygons: bool, context: ExportContext
) -> Floats | None:
    """The normalised numbers of a shape's row, or None if it gets none. What is lost is noted."""
    messages = context.messages
    if not _is_object(shape):
        kind = "crowd or ignored shape" if shape.is_closed else str(shape.kind)
        messages.add_note(kind, "left out, since YOLO has none")
        return None
    # Trainers drop a whole photo for one number beyond 0 to 1.
    outlines = clipped_outlines(shape, photo.frame)
    if crosses_edge(shape.extent, photo.frame):
        message = "cut at the photo's edge" if outlines else "left out, being outside the photo"
        messages.add_note("shape", message, f"{photo.attributes['file_name']} ({shape.label})")
    if not outlines:
        return None
    if shape.attributes.keys() - {"score"}:
        messages.add_note("shape", "written without attributes")
    if shape.kind is ShapeKind.ELLIPSE or "segmentation" in shape.original:
        context.note_substitution(shape, "a polygon")

    if shape.kind is ShapeKind.BOX:
        box = boxes.bounding_box(np.vstack(outlines))
        if boxes_as_polygons:
            pairs = closed_box_outline(box)
        else:
            pairs = np.array([boxes.centres(box), boxes.sides(box)])
    else:
        pairs = join_outlines(outlines)
    values = np.ravel(pairs / np.array([photo.frame.width, photo.frame.height]))
    if not shape.draft:
        return values
    messages.add_note("draft", "with a score as the last column, which trainers do not take")
    return np.append(values, 1.0 if shape.score is None else shape.score)
