"""Writing masks for segmentation: two PNG files a photo, lists of the splits, and a legend."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from epviewer.formats.labels.masks.rasterising import MAX_SHAPES, paint_shape_numbers
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.labels.writing.photo_copies import is_misread_by_pillow
from epviewer.records.labels import Label, LabelledPhoto, Shape, ShapeKind
from epviewer.records.splits import TRAIN, split_role
from epviewer.util.errors import UserError

IMAGES_FOLDER = "images"
INSTANCES_FOLDER = "instances"
CLASSES_FOLDER = "classes"
SPLITS_FOLDER = "splits"
LEGEND_FILE = "legend.json"
BACKGROUND = 0  # in both kinds of mask
PALETTE_SIZE = 256
IGNORE_COLOUR = 224, 224, 192  # as in Pascal VOC
PNG_COMPRESSION = 3  # of 9. More takes twice as long


class _ClassValues:
    """The pixel value of each label: its id in a COCO export. The highest value means "ignore"."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self.by_name = {label.name: value for value, label in enumerate(labels, 1)}
        self.has_palette = len(labels) < PALETTE_SIZE - 1
        self.dtype = np.uint8 if self.has_palette else np.uint16
        self.ignore = int(np.iinfo(self.dtype).max)
        self.palette = np.zeros((PALETTE_SIZE, 3), np.uint8)
        if self.has_palette:
            for label in labels:
                self.palette[self.by_name[label.name]] = ImageColor.getrgb(label.colour)[:3]
            self.palette[self.ignore] = IGNORE_COLOUR

    def of(self, shape: Shape) -> int:
        return self.by_name[shape.label] if _is_instance(shape) else self.ignore


def write_folder(context: ExportContext) -> None:
    """Write the masks of each photo. The lists of the splits have only the done photos."""
    values = _ClassValues(context.labels)
    entries = []
    lines_by_split = defaultdict(list)
    for photo, name in context.place_photos(IMAGES_FOLDER):
        entries.append(_write_masks(photo, name, values, context))
        _note_what_is_lost(photo, context)
        if photo.done:
            lines_by_split[split_role(photo.split) or TRAIN].append(f"{name.with_suffix('')}\n")
        else:
            context.messages.add_note("photo", "not done, and so in no list of splits", str(name))
    for split, lines in lines_by_split.items():
        context.write_text(f"{SPLITS_FOLDER}/{split}.txt", "".join(lines))
    legend = {
        "background": BACKGROUND,
        "ignore": values.ignore,
        "classes": [
            {"value": values.by_name[label.name], "name": label.name, "colour": label.colour}
            for label in context.labels
        ],
        "photos": entries,
    }
    context.write_text(LEGEND_FILE, json.dumps(legend, indent=1) + "\n")


def _write_masks(
    photo: LabelledPhoto, name: PurePosixPath, values: _ClassValues, context: ExportContext
) -> dict[str, Any]:
    """Write a photo's two masks, and return its entry in the legend."""
    shapes = photo.shapes
    if len(shapes) > MAX_SHAPES:
        raise UserError(f"{photo.path}: a mask holds at most {MAX_SHAPES:,} shapes; export COCO")
    numbers = paint_shape_numbers(shapes, photo.frame)
    pixel_counts = np.bincount(numbers.ravel(), minlength=len(shapes) + 1)
    class_of_number = np.array([BACKGROUND, *map(values.of, shapes)], values.dtype)
    instances: list[dict[str, Any]] = []
    instance_of_number = np.zeros(len(shapes) + 1, np.uint16)
    for number, shape in enumerate(shapes, 1):
        if not (shape.is_closed and _is_instance(shape)):
            continue
        if not pixel_counts[number]:
            message = "left out, being covered by others, outside the photo or under a pixel"
            context.messages.add_note("shape", message, f"{name} ({shape.label})")
            continue
        value = len(instances) + 1
        instance_of_number[number] = value
        instance = {"value": value, "class": values.of(shape), "label": shape.label}
        instance["area"] = int(pixel_counts[number])
        if shape.draft:
            instance |= {"draft": True, "score": shape.score}
        instances.append(instance)

    instances_file = PurePosixPath(INSTANCES_FOLDER, name.with_suffix(".png"))
    classes_file = PurePosixPath(CLASSES_FOLDER, name.with_suffix(".png"))
    _write_grey_png(instance_of_number[numbers], instances_file, context)
    if values.has_palette:
        image = Image.fromarray(class_of_number[numbers])
        image.putpalette(values.palette.tobytes())
        image.save(context.prepare_path(classes_file), compress_level=PNG_COMPRESSION)
    else:
        _write_grey_png(class_of_number[numbers], classes_file, context)
    is_copied = photo.path in context.copies
    return {
        "file_name": f"{IMAGES_FOLDER}/{name}" if is_copied else photo.attributes["file_name"],
        "instances_file": str(instances_file),
        "classes_file": str(classes_file),
        "width": photo.frame.width,
        "height": photo.frame.height,
        "split": photo.split,
        "done": photo.done,
        "instances": instances,
    }


def _write_grey_png(pixels: NDArray[Any], name: PurePosixPath, context: ExportContext) -> None:
    _, png = cv2.imencode(".png", pixels)  # several times as fast as Pillow, at 16 bits
    context.prepare_path(name).write_bytes(png.tobytes())


def _is_instance(shape: Shape) -> bool:
    return not (shape.is_crowd or shape.is_ignored)


def _note_what_is_lost(photo: LabelledPhoto, context: ExportContext) -> None:
    messages = context.messages
    for shape in photo.shapes:
        if not shape.is_closed:
            messages.add_note(str(shape.kind), "left out, having no area")
        elif shape.kind is ShapeKind.BOX:
            messages.add_note("object", "with only a box, which is filled as a rectangle")
    orientation = context.orientations.get(photo.path)
    if not context.with_photos and is_misread_by_pillow(photo.path, orientation):
        message = "turned by EXIF, or HEIC, whose masks fit only if it is read upright"
        messages.add_note("photo", message, photo.attributes["file_name"])
