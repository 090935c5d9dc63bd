"""Writing masks for segmentation: two PNG files a photo, lists of the splits, and a legend."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from PIL import ImageColor
from pydantic_core import to_json

from epviewer.formats.labels.masks.png_writer import PngWriter
from epviewer.formats.labels.masks.rasterising import visible_patches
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
MAX_SHAPES = np.iinfo(np.uint16).max  # of one photo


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
    with PngWriter() as png_writer:
        for photo, name in context.place_photos(IMAGES_FOLDER):
            entries.append(_write_masks(photo, name, values, png_writer, context))
            _note_what_is_lost(photo, context)
            if photo.done:
                split = split_role(photo.split) or TRAIN
                lines_by_split[split].append(f"{name.with_suffix('')}\n")
            else:
                message = "not done, and so in no list of splits"
                context.messages.add_note("photo", message, str(name))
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
    context.write_text(LEGEND_FILE, to_json(legend, indent=1, ensure_ascii=True).decode() + "\n")


def _write_masks(
    photo: LabelledPhoto,
    name: PurePosixPath,
    values: _ClassValues,
    png_writer: PngWriter,
    context: ExportContext,
) -> dict[str, Any]:
    """Write a photo's two masks, and return its entry in the legend."""
    shapes = photo.shapes
    if len(shapes) > MAX_SHAPES:
        raise UserError(f"{photo.path}: a mask holds at most {MAX_SHAPES:,} shapes; export COCO")
    patches = visible_patches(shapes, photo.frame)
    class_mask = np.zeros((photo.frame.height, photo.frame.width), values.dtype)
    instance_mask = np.zeros_like(class_mask, np.uint16)
    instances: list[dict[str, Any]] = []
    for index, shape in enumerate(shapes):
        patch = patches.get(index)
        if patch:
            patch.paint(class_mask, values.of(shape))
        if not (shape.is_closed and _is_instance(shape)):
            continue
        if not (patch and patch.mask.any()):
            message = "left out, being covered by others, outside the photo or under a pixel"
            context.messages.add_note("shape", message, f"{name} ({shape.label})")
            continue
        value = len(instances) + 1
        patch.paint(instance_mask, value)
        instance = {"value": value, "class": values.of(shape), "label": shape.label}
        instance["area"] = int(np.count_nonzero(patch.mask))
        if shape.draft:
            instance |= {"draft": True, "score": shape.score}
        instances.append(instance)

    instances_file = PurePosixPath(INSTANCES_FOLDER, name.with_suffix(".png"))
    classes_file = PurePosixPath(CLASSES_FOLDER, name.with_suffix(".png"))
    png_writer.write(instance_mask, context.prepare_path(instances_file))
    palette = values.palette.tobytes() if values.has_palette else None
    png_writer.write(class_mask, context.prepare_path(classes_file), palette)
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
