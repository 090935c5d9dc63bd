"""The names of YOLO's classes, from a data.yaml or a plain list."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from epviewer.formats.labels.reading.listing import LabelListing
from epviewer.formats.labels.yolo.yolo_config import (
    MAX_CONFIG_MEGABYTES,
    find_dataset_root,
    is_yaml,
    read_yaml,
)
from epviewer.util.errors import UserError, cause
from epviewer.util.files import read_text
from epviewer.util.text import format_list

MAX_CLASSES = 100_000  # that `nc` may state
MAX_FOLDERS_UP = 3  # above the one that was given, in which the classes are looked for
CLASS_LIST_FILES = "classes.txt", "obj.names", "_darknet.labels"
# These may also be a photo's rows, or labelme's list, which begins with a name in underscores.
_POSSIBLE_NAME_LISTS = "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"
_STARTS_WITH_NAME = re.compile(r"\s*(?!__ignore__|\d+([ \t,]+[-+.\d]+){4})\S")
_STATES_CLASSES = re.compile(rb"\b(names|nc)['\"]? *:")


@dataclass(frozen=True)
class YoloClasses:
    file: Path | None = field(compare=False)
    names: dict[int, str]
    keypoint_value_count: int = 0  # numbers after a pose's box


def find_classes(folder: Path, listing: LabelListing) -> YoloClasses:
    """The user's choice, or the nearest, at most three folders above the one that was given."""
    if listing.class_names_file:
        return listing.cached(_entered, listing.class_names_file, listing)
    last = len(listing.root.parts) - MAX_FOLDERS_UP
    for place in (one for one in (folder, *folder.parents) if len(one.parts) >= last):
        if file := _file_in(place, folder, listing):
            return listing.cached(_entered, file, listing)
    words = "with no data.yaml or classes.txt, whose classes go by number"
    listing.messages.add_note("folder", words, str(folder))
    return YoloClasses(None, {})


def is_class_list(file: Path, text: str) -> bool:
    name = file.name.lower()
    return name in CLASS_LIST_FILES or (
        name in _POSSIBLE_NAME_LISTS and bool(_STARTS_WITH_NAME.match(text))
    )


def default_class_name(index: int) -> str:
    """The name of a class that has none."""
    return f"class {index}"


def _file_in(place: Path, folder: Path, listing: LabelListing) -> Path | None:
    if usual := listing.cached(_usual_file, place):
        return usual
    others = listing.cached(_other_files, place)
    fitting = [file for file, data in others.items() if folder.is_relative_to(data)]
    if any(_read(file) != _read(fitting[0]) for file in fitting[1:]):
        either = format_list([file.name for file in fitting], "or")
        raise UserError(f"{place}: the classes could be those of {either}; import the one you mean")
    return fitting[0] if fitting else listing.cached(_possible_name_list, place)


def _usual_file(place: Path) -> Path | None:
    return next(
        filter(os.path.isfile, (place / name for name in ("data.yaml", *CLASS_LIST_FILES))), None
    )


def _possible_name_list(place: Path) -> Path | None:
    for file in filter(os.path.isfile, (place / name for name in _POSSIBLE_NAME_LISTS)):
        if is_class_list(file, read_text(file)):
            return file
    return None


def _other_files(place: Path) -> dict[Path, Path]:
    """Each with the folder that it is for."""
    files = sorted(file for kind in ("*.yaml", "*.yml", "*.names") for file in place.glob(kind))
    return {
        file: find_dataset_root(file)
        for file in filter(os.path.isfile, files)
        if not is_yaml(file) or _STATES_CLASSES.search(file.read_bytes())
    }


def _entered(file: Path, listing: LabelListing) -> YoloClasses:
    classes = _read(file)
    listing.declares_categories = True
    for name in filter(str.strip, classes.names.values()):
        listing.register_label(name, file)
    return classes


def _read(file: Path) -> YoloClasses:
    if not is_yaml(file):
        return YoloClasses(file, _lines(file))
    content = read_yaml(file)
    try:
        count, each = content.get("kpt_shape", (0, 0))
        keypoints = int(count) * int(each)
        return YoloClasses(file, _names(file, content.get("names"), content.get("nc")), keypoints)
    except (ValueError, TypeError) as error:
        raise UserError(f"{file}: the classes cannot be read: {cause(error)[:200]}") from error


def _lines(file: Path) -> dict[int, str]:
    return dict(enumerate(read_text(file, MAX_CONFIG_MEGABYTES).rstrip().split("\n")))


def _names(file: Path, names: object, count: object) -> dict[int, str]:
    """A YAML file may give only their count, `nc`. Raises ValueError."""
    if not names and isinstance(count, str):
        for name_list in filter(os.path.isfile, map(file.with_name, CLASS_LIST_FILES)):
            return _lines(name_list)
        if not 0 < int(count) <= MAX_CLASSES:
            raise ValueError(f"'nc' must be from 1 to {MAX_CLASSES:,}")
        return {index: default_class_name(index) for index in range(int(count))}
    if isinstance(names, list):
        names = dict(enumerate(names))
    if not isinstance(names, dict) or not all(isinstance(one, str) for one in names.values()):
        raise ValueError("'names' is not a list of names")
    return {int(index): name for index, name in names.items()}
