"""The names of YOLO's classes, from a data.yaml or a plain list."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from epviewer.formats.listing import Listing
from epviewer.formats.yolo_layout import MOST_MEGABYTES, data_folder, is_yaml, read_yaml
from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import read_text
from epviewer.scene.words import listed

MOST_CLASSES = 100_000  # that `nc` may state
FOLDERS_UP = 3  # above the one that was given, in which the classes are looked for
NAME_LISTS = "classes.txt", "obj.names", "_darknet.labels"
# These may also be a photo's rows, or labelme's list, which begins with a name in underscores.
_POSSIBLE_NAME_LISTS = "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"
_STARTS_WITH_NAME = re.compile(r"\s*(?!__ignore__|\d+([ \t,]+[-+.\d]+){4})\S")
_STATES_CLASSES = re.compile(rb"\b(names|nc)['\"]? *:")


@dataclass(frozen=True)
class Classes:
    file: Path | None = field(compare=False)
    names: dict[int, str]
    keypoints: int = 0  # numbers after a pose's box


def classes_for(folder: Path, listing: Listing) -> Classes:
    """The user's choice, or the nearest, at most three folders above the one that was given."""
    if listing.names_file:
        return listing.once(_entered, listing.names_file, listing)
    last = len(listing.root.parts) - FOLDERS_UP
    for place in (one for one in (folder, *folder.parents) if len(one.parts) >= last):
        if file := _file_in(place, folder, listing):
            return listing.once(_entered, file, listing)
    words = "with no data.yaml or classes.txt, whose classes go by number"
    listing.remarks.note("folder", words, str(folder))
    return Classes(None, {})


def is_name_list(file: Path, text: str) -> bool:
    name = file.name.lower()
    return name in NAME_LISTS or (
        name in _POSSIBLE_NAME_LISTS and bool(_STARTS_WITH_NAME.match(text))
    )


def numbered(index: int) -> str:
    """The name of a class that has none."""
    return f"class {index}"


def _file_in(place: Path, folder: Path, listing: Listing) -> Path | None:
    if usual := listing.once(_usual_file, place):
        return usual
    others = listing.once(_other_files, place)
    fitting = [file for file, data in others.items() if folder.is_relative_to(data)]
    if any(_read(file) != _read(fitting[0]) for file in fitting[1:]):
        either = listed([file.name for file in fitting], "or")
        raise UserError(f"{place}: the classes could be those of {either}; import the one you mean")
    return fitting[0] if fitting else listing.once(_possible_name_list, place)


def _usual_file(place: Path) -> Path | None:
    return next(filter(os.path.isfile, (place / name for name in ("data.yaml", *NAME_LISTS))), None)


def _possible_name_list(place: Path) -> Path | None:
    for file in filter(os.path.isfile, (place / name for name in _POSSIBLE_NAME_LISTS)):
        if is_name_list(file, read_text(file)):
            return file
    return None


def _other_files(place: Path) -> dict[Path, Path]:
    """Each with the folder that it is for."""
    files = sorted(file for kind in ("*.yaml", "*.yml", "*.names") for file in place.glob(kind))
    return {
        file: data_folder(file)
        for file in filter(os.path.isfile, files)
        if not is_yaml(file) or _STATES_CLASSES.search(file.read_bytes())
    }


def _entered(file: Path, listing: Listing) -> Classes:
    classes = _read(file)
    listing.declares_categories = True
    for name in filter(str.strip, classes.names.values()):
        listing.label(name, file)
    return classes


def _read(file: Path) -> Classes:
    if not is_yaml(file):
        return Classes(file, _lines(file))
    content = read_yaml(file)
    try:
        count, each = content.get("kpt_shape", (0, 0))
        keypoints = int(count) * int(each)
        return Classes(file, _names(file, content.get("names"), content.get("nc")), keypoints)
    except (ValueError, TypeError) as error:
        raise UserError(f"{file}: the classes cannot be read: {cause(error)[:200]}") from error


def _lines(file: Path) -> dict[int, str]:
    return dict(enumerate(read_text(file, MOST_MEGABYTES).rstrip().split("\n")))


def _names(file: Path, names: object, count: object) -> dict[int, str]:
    """A YAML file may give only their count, `nc`. Raises ValueError."""
    if not names and isinstance(count, str):
        for name_list in filter(os.path.isfile, map(file.with_name, NAME_LISTS)):
            return _lines(name_list)
        if not 0 < int(count) <= MOST_CLASSES:
            raise ValueError(f"'nc' must be from 1 to {MOST_CLASSES:,}")
        return {index: numbered(index) for index in range(int(count))}
    if isinstance(names, list):
        names = dict(enumerate(names))
    if not isinstance(names, dict) or not all(isinstance(one, str) for one in names.values()):
        raise ValueError("'names' is not a list of names")
    return {int(index): name for index, name in names.items()}
