"""Pascal VOC's XML: one file of boxes a photo, under Annotations, beside JPEGImages.

Coordinates are taken as they stand, as CVAT and labelme do, though the challenge counted from 1.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from epviewer.formats.common.dialects import rotated_box_corners
from epviewer.formats.common.extension import EMPTY_SHAPE_EXTENSION, parse_extension
from epviewer.formats.common.parsing import (
    child_text,
    is_truthy,
    parse_frame,
    parse_number,
    parse_numbers,
    parse_points,
    read_unknown_children,
)
from epviewer.formats.common.pieces import PART_ID, PART_OF, ShapePiece
from epviewer.formats.labels.reading.listing import (
    LABEL_FOLDER_NAMES,
    LabelListing,
    ListedPhoto,
    parse_photo_name,
    validate_shape,
)
from epviewer.formats.labels.reading.split_assignment import (
    parse_split_name,
    read_photo_list,
    resolve_split,
)
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.photos.name_matching import ANY_SUFFIX, fold_name, strip_photo_suffix
from epviewer.records.labels import EXTENSION_KEY, Shape, ShapeKind, box_shape
from epviewer.records.splits import is_combined_split

BOX_TAGS = ("xmin", "ymin", "xmax", "ymax")
BOOLEAN_TAGS = ("truncated", "occluded")
UNSPECIFIED_POSE = "Unspecified"
_PHOTO_TAGS = ("filename", "folder", "path", "size", "segmented", "object", EXTENSION_KEY)
_OBJECT_TAGS = ("name", "bndbox", "robndbox", "polygon", "part", "difficult", EXTENSION_KEY)
_VOC_ONLY_PATHS = ("size", "*/bndbox", "*/robndbox")  # LabelMe's XML has the same root element
_IMAGE_FOLDERS = ("JPEGImages", "images", "Images", "data")
_IMAGE_SET_FOLDERS = ("ImageSets/Main", "ImageSets/Segmentation", "ImageSets")
_CLASS_PRESENCE = re.compile(r"\s(-1|0|1)$")  # ends the lines of cat_train.txt, which is no split


def recognises(_file: Path, root: Element) -> bool:
    return root.tag == "annotation" and any(root.find(path) is not None for path in _VOC_ONLY_PATHS)


def read(listing: LabelListing, file: Path, root: Element) -> None:
    """Add one file's photo to the listing."""
    label_folder, subfolder = listing.find_ancestor(file, *LABEL_FOLDER_NAMES)
    dataset_root = label_folder.parent if label_folder else file.parent
    search_folders = []
    if label_folder:
        search_folders = [dataset_root / name / subfolder for name in _IMAGE_FOLDERS]
    photo = ListedPhoto(
        label_file=file,
        name=parse_photo_name(child_text(root, "filename") or file.stem + ANY_SUFFIX),
        frame=parse_frame(child_text(root, "size/width"), child_text(root, "size/height")),
        search_folders=[*search_folders, file.parent],
        dataset_folder=listing.dataset_folder_of(file),
        may_share_file_stem=True,
        original_path=child_text(root, "path"),
        attributes=read_unknown_children(root, _PHOTO_TAGS),
    )
    splits_by_stem = listing.cached(_read_image_sets, dataset_root, listing)
    stem = fold_name(f"{subfolder}/{file.stem}".lstrip("/"))
    photo.split = resolve_split(splits_by_stem.get(stem, ()), str(file), listing.messages)

    pieces = []
    for location, element, part_attributes in _objects_and_parts(root):
        label_name = child_text(element, "name")
        with listing.catch_shape_errors(photo, location, label_name):
            shape = _parse_shape(element, listing.register_label(label_name, file))
            if attributes := _attributes(element) | part_attributes:
                shape = replace(shape, attributes=attributes)
            extension = parse_extension(EMPTY_SHAPE_EXTENSION, child_text(element, EXTENSION_KEY))
            pieces.append(ShapePiece(shape, extension))
    listing.add_photo(photo, pieces, child_text(root, EXTENSION_KEY))


def parse_box(element: Element | None) -> Floats:
    """The left, top, right and bottom of a box drawn from any corner. Raises ValueError."""
    if element is None:
        raise ValueError("it has no box")
    x0, y0, x1, y1 = parse_numbers([child_text(element, tag) for tag in BOX_TAGS])
    return np.array([min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)])


def _read_image_sets(dataset_root: Path, listing: LabelListing) -> dict[str, set[str]]:
    """The splits that list each file of labels, by its folded name without the suffix.

    A combined list, such as trainval.txt, counts only for the files that no other list has.
    """
    single_splits = defaultdict(set)
    combined_splits = {}
    for file in _image_set_files(dataset_root):
        split = parse_split_name(file.stem)
        with listing.catch_entry_errors(file):
            entries = read_photo_list(file)
            is_of_one_class = "_" in file.stem and all(map(_CLASS_PRESENCE.search, entries))
            if not split or is_of_one_class:
                continue
            for entry in entries:
                stem = fold_name(strip_photo_suffix(entry))
                if is_combined_split(file.stem):
                    combined_splits[stem] = {split}
                else:
                    single_splits[stem].add(split)
    return combined_splits | single_splits


def _image_set_files(dataset_root: Path) -> list[Path]:
    """The lists in the first of the usual folders that has any."""
    for folder in _IMAGE_SET_FOLDERS:
        if files := sorted((dataset_root / folder).glob("*.txt")):
            return files
    return []


def _objects_and_parts(root: Element) -> Iterator[tuple[str, Element, dict[str, str]]]:
    """Each one's location for messages, its element, and the attributes that link parts to it."""
    for number, element in enumerate(root.iterfind("object"), 1):
        parts = element.findall("part")
        yield f"object {number}", element, {PART_ID: str(number)} if parts else {}
        for part_number, part in enumerate(parts, 1):
            yield f"object {number}, part {part_number}", part, {PART_OF: str(number)}


def _parse_shape(element: Element, label: str) -> Shape:
    # Roboflow and others add a polygon, as x1, y1, x2 and so on.
    texts = [child.text for child in element.iterfind("polygon/*") if child.tag[1:].isdigit()]
    pairs = list(zip(texts[::2], texts[1::2], strict=False))
    if len(pairs) >= 3:
        return validate_shape(Shape(label, ShapeKind.POLYGON, (parse_points(pairs),)))
    rotated_box = element.find("robndbox")
    if rotated_box is not None:
        return _parse_rotated_box(rotated_box, label)
    return box_shape(label, parse_box(element.find("bndbox")))


def _parse_rotated_box(element: Element, label: str) -> Shape:
    """roLabelImg gives the centre, the sides, and a clockwise angle in radians."""
    x, y, width, height = (parse_number(child_text(element, tag)) for tag in ("cx", "cy", "w", "h"))
    corners = np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]])
    box = boxes.bounding_box(corners)
    degrees = math.degrees(parse_number(child_text(element, "angle") or 0))
    if degrees:
        return Shape(label, ShapeKind.POLYGON, (rotated_box_corners(box, degrees),))
    return box_shape(label, box)


def _attributes(element: Element) -> dict[str, Any]:
    attributes = read_unknown_children(element, _OBJECT_TAGS)
    if attributes.get("type") in ("bndbox", "robndbox"):
        del attributes["type"]
    if cvat_attributes := element.findall("attributes/attribute[name]"):
        attributes.pop("attributes", None)
        for attribute in cvat_attributes:
            attributes[child_text(attribute, "name")] = child_text(attribute, "value")
    box = element.find("bndbox")
    if box is not None:
        attributes |= read_unknown_children(box, BOX_TAGS)
    for name in BOOLEAN_TAGS:
        if is_truthy(attributes.pop(name, "")):
            attributes[name] = True
    if attributes.get("pose") == UNSPECIFIED_POSE:
        del attributes["pose"]
    if is_truthy(child_text(element, "difficult")):
        attributes["ignore"] = 1  # the challenge scores it as neither there nor absent
    return attributes
