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
MAX_FOLDERS_UP_ANY_NAME = 2  # the same for a list such as coco.names, which may be another set's
CLASS_LIST_FILES = ("classes.txt", "obj.names", "_darknet.labels")
# These may also be a photo's rows, or labelme's list, which begins with a name in underscores.
_POSSIBLE_CLASS_LISTS = ("labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt")
_STARTS_WITH_NAME = re.compile(r"\s*(?!__ignore__|\d+([ \t,]+[-+.\d]+){4})\S")
_DECLARES_CLASSES = re.compile(rb"\b(names|nc)['\"]? *:")


@dataclass(frozen=True)
class YoloClasses:
    """A data set's classes. Two are equal if they say the same, whatever their files."""

    file: Path | None = field(compare=False)  # None if no file names them
    names: dict[int, str]
    keypoint_value_count: int = 0  # numbers after a pose's box


def find_classes(label_folder: Path, listing: LabelListing) -> YoloClasses:
    """The classes for a folder of labels, which are also entered in the listing.

    They are from the file that the user chose, or else from the nearest one in or above the folder.
    """
    if listing.class_names_file:
        return listing.cached(_register_classes, listing.class_names_file, listing)
    min_depth = len(listing.root.parts) - MAX_FOLDERS_UP
    for folder in (label_folder, *label_folder.parents):
        if len(folder.parts) < min_depth:
            break
        if file := _classes_file_in(folder, label_folder, listing):
            if not is_yaml(file) and folder in listing.root.parent.parents:
                message = f"whose classes are named by {file}, which is outside the source"
                listing.messages.add_note("folder", message)
            return listing.cached(_register_classes, file, listing)
    message = "with no data.yaml or classes.txt, whose classes go by number"
    listing.messages.add_note("folder", message, str(label_folder))
    return YoloClasses(file=None, names={})


def is_class_list(file: Path, text: str) -> bool:
    """Whether a text file lists the classes, rather than a photo's rows."""
    name = file.name.lower()
    if name in _POSSIBLE_CLASS_LISTS:
        return bool(_STARTS_WITH_NAME.match(text))
    return name in CLASS_LIST_FILES


def default_class_name(index: int) -> str:
    """The name of a class that has none."""
    return f"class {index}"


def _classes_file_in(folder: Path, label_folder: Path, listing: LabelListing) -> Path | None:
    """The file in `folder` that has the classes for the labels in `label_folder`, if any."""
    if usual_file := listing.cached(_usual_classes_file, folder):
        return usual_file
    dataset_roots = listing.cached(_other_classes_files, folder)
    candidates = [file for file, root in dataset_roots.items() if label_folder.is_relative_to(root)]
    if len(folder.parts) < len(listing.root.parts) - MAX_FOLDERS_UP_ANY_NAME:
        candidates = list(filter(is_yaml, candidates))
    if not candidates:
        return listing.cached(_possible_class_list, folder)
    first, *others = candidates
    if any(_read_classes(other) != _read_classes(first) for other in others):
        names = format_list([file.name for file in candidates], "or")
        raise UserError(f"{folder}: the classes could be those of {names}; import the one you mean")
    return first


def _existing_files(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)]


def _usual_classes_file(folder: Path) -> Path | None:
    files = _existing_files(folder, ("data.yaml", *CLASS_LIST_FILES))
    return files[0] if files else None


def _possible_class_list(folder: Path) -> Path | None:
    for file in _existing_files(folder, _POSSIBLE_CLASS_LISTS):
        if is_class_list(file, read_text(file)):
            return file
    return None


def _other_classes_files(folder: Path) -> dict[Path, Path]:
    """The files of any name that declare classes, each with the root of its data set."""
    patterns = ("*.yaml", "*.yml", "*.names")
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    return {
        file: find_dataset_root(file)
        for file in filter(os.path.isfile, files)
        if not is_yaml(file) or _DECLARES_CLASSES.search(file.read_bytes())
    }


def _register_classes(file: Path, listing: LabelListing) -> YoloClasses:
    classes = _read_classes(file)
    listing.declares_categories = True
    for name in classes.names.values():
        if name.strip():
            listing.register_label(name, file)
    return classes


def _read_classes(file: Path) -> YoloClasses:
    if not is_yaml(file):
        return YoloClasses(file, _read_name_lines(file))
    content = read_yaml(file)
    try:
        keypoint_count, values_per_keypoint = content.get("kpt_shape", (0, 0))
        return YoloClasses(
            file=file,
            keypoint_value_count=int(keypoint_count) * int(values_per_keypoint),
            names=_yaml_names(file, content.get("names"), content.get("nc")),
        )
    except (ValueError, TypeError) as error:
        raise UserError(f"{file}: the classes cannot be read: {cause(error)[:200]}") from error


def _read_name_lines(file: Path) -> dict[int, str]:
    return dict(enumerate(read_text(file, MAX_CONFIG_MEGABYTES).rstrip().split("\n")))


def _yaml_names(file: Path, names: object, class_count: object) -> dict[int, str]:
    """The names by index. A YAML file may give only their count, `nc`. Raises ValueError."""
    if not names and isinstance(class_count, str):
        if class_lists := _existing_files(file.parent, CLASS_LIST_FILES):
            return _read_name_lines(class_lists[0])
        if not 0 < int(class_count) <= MAX_CLASSES:
            raise ValueError(f"'nc' must be from 1 to {MAX_CLASSES:,}")
        return {index: default_class_name(index) for index in range(int(class_count))}
    if isinstance(names, list):
        names = dict(enumerate(names))
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise ValueError("'names' is not a list of names")
    return {int(index): name for index, name in names.items()}
