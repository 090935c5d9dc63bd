"""The names of YOLO's classes, from a data.yaml or a plain list."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from epviewer.formats.listing import Listing
from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import read_text
from epviewer.scene.words import listed

MOST_MEGABYTES = 2
NAME_LISTS = "classes.txt", "obj.names", "_darknet.labels"


@dataclass(frozen=True)
class Classes:
    file: Path | None = field(compare=False)
    names: dict[int, str]
    keypoints: int = 0  # numbers after a pose's box


def classes_for(folder: Path, listing: Listing) -> Classes:
    """The user's choice, or the nearest, at most three folders above the one that was given."""
    if listing.names_file:
        return listing.once(_entered, listing.names_file, listing)
    last = len(listing.root.parts) - 3
    for place in (one for one in (folder, *folder.parents) if len(one.parts) >= last):
        if file := _file_in(place, folder, listing):
            return listing.once(_entered, file, listing)
    words = "with no data.yaml or classes.txt, whose classes go by number"
    listing.remarks.note("folder", words, str(folder))
    return Classes(None, {})


def data_folder(file: Path) -> Path:
    """That which holds the splits that a YAML file names, as far as they are on this machine."""
    content = _yaml(file) if _is_yaml(file) else {}
    stated = content["path"] if isinstance(content.get("path"), str) else ""
    roots = file.parent / stated, file.parent / "../datasets" / stated, file.parent
    root, tops = next(filter(os.path.isdir, roots)), []
    for split in ("train", "val", "test"):
        for way in ways if isinstance(ways := content.get(split), list) else [ways]:
            # Roboflow's ways begin with a step up that leads nowhere.
            if isinstance(way, str) and os.path.isdir(photos := root / way.removeprefix("../")):
                tops.append(str(photos.absolute()).replace(os.sep, "/").rsplit("/images", 1)[0])
    return Path(os.path.normpath(os.path.commonpath(tops) if tops else root))


def _file_in(place: Path, folder: Path, listing: Listing) -> Path | None:
    if usual := next(filter(os.path.isfile, (place / n for n in ("data.yaml", *NAME_LISTS))), None):
        return usual
    others = listing.once(_other_files, place)
    fitting = [file for file, data in others.items() if folder.is_relative_to(data)]
    if any(_read(file) != _read(fitting[0]) for file in fitting[1:]):
        either = listed([file.name for file in fitting], "or")
        raise UserError(f"{place}: the classes could be those of {either}; import the one you mean")
    return fitting[0] if fitting else None


def _other_files(place: Path) -> dict[Path, Path]:
    """Each with the folder that it is for."""
    files = sorted(file for kind in ("*.yaml", "*.yml", "*.names") for file in place.glob(kind))
    return {
        file: data_folder(file)
        for file in filter(os.path.isfile, files)
        if not _is_yaml(file) or re.search(rb"\bnames['\"]? *:", file.read_bytes())
    }


def _entered(file: Path, listing: Listing) -> Classes:
    classes = _read(file)
    for name in filter(str.strip, classes.names.values()):
        listing.label(name, file)
    return classes


def _is_yaml(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def _yaml(file: Path) -> dict[str, Any]:
    try:
        # This loader builds nothing but text, so a class called "no" stays that.
        content = yaml.load(read_text(file, MOST_MEGABYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file}: not valid YAML: {cause(error)[:200]}") from error
    return content if isinstance(content, dict) else {}


def _read(file: Path) -> Classes:
    if not _is_yaml(file):
        return Classes(file, dict(enumerate(read_text(file, MOST_MEGABYTES).rstrip().split("\n"))))
    names = (content := _yaml(file)).get("names")
    try:
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(names, dict) or not all(isinstance(one, str) for one in names.values()):
            raise ValueError("'names' is not a list of names")
        count, each = content.get("kpt_shape", (0, 0))
        return Classes(file, {int(k): name for k, name in names.items()}, int(count) * int(each))
    except (ValueError, TypeError) as error:
        raise UserError(f"{file}: the classes cannot be read: {cause(error)[:200]}") from error
