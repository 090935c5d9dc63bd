"""Where a YOLO data set keeps its splits, as its YAML file or Darknet's obj.data says."""

import os
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from epviewer.records.splits import split_from_name
from epviewer.util.errors import UserError, cause
from epviewer.util.files import read_text

MAX_CONFIG_MEGABYTES = 2  # of a file that describes a data set
DARKNET_SUFFIX = ".data"
_DARKNET_LINE = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*\S)", re.MULTILINE)


def is_yaml(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def read_yaml(file: Path) -> dict[str, Any]:
    try:
        # This loader builds nothing but text, so a class called "no" stays that.
        content = yaml.load(read_text(file, MAX_CONFIG_MEGABYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file}: not valid YAML: {cause(error)[:200]}") from error
    return content if isinstance(content, dict) else {}


def find_dataset_root(file: Path) -> Path:
    """That which holds the splits that a file names, as far as they are on this machine."""
    settings = _settings(file)
    root = _root(file, settings)
    places = _split_places(root, settings)
    tops = [place.as_posix().rsplit("/images", 1)[0] for place in places if place.is_dir()]
    if not tops or len(tops) < len(places):  # a list may name photos anywhere below the root
        tops.append(os.path.abspath(root))  # noqa: PTH100 (keeps links)
    return Path(os.path.commonpath(tops))


def read_split_paths(file: Path) -> dict[Path, set[str]]:
    """The folders of photos and the lists of photos that a file names, with their splits."""
    settings = _settings(file)
    return _split_places(_root(file, settings), settings)


def find_darknet_class_list(file: Path) -> Path | None:
    """The list of classes that an obj.data names."""
    return _on_this_machine(file.parent, _settings(file).get("names"))


def _settings(file: Path) -> dict[str, Any]:
    if file.suffix.lower() == DARKNET_SUFFIX:
        return dict(_DARKNET_LINE.findall(read_text(file, MAX_CONFIG_MEGABYTES)))
    return read_yaml(file) if is_yaml(file) else {}


def _root(file: Path, settings: dict[str, Any]) -> Path:
    stated = settings["path"] if isinstance(settings.get("path"), str) else ""
    roots = file.parent / stated, file.parent / "../datasets" / stated, file.parent
    return next(filter(os.path.isdir, roots))


def _split_places(root: Path, settings: dict[str, Any]) -> dict[Path, set[str]]:
    places = defaultdict(set)
    for key, ways in settings.items():
        if split := split_from_name(key):
            for way in ways if isinstance(ways, list) else [ways]:
                if place := _on_this_machine(root, way):
                    places[place].add(split)
    return places


def _on_this_machine(root: Path, way: object) -> Path | None:
    """Leading folders are dropped until it leads somewhere.

    Roboflow's ways begin with a step up that leads nowhere, Darknet's count from the program's
    folder, and an absolute one is usually another machine's.
    """
    if not isinstance(way, str) or not way.strip():
        return None
    parts = PurePosixPath(way.replace("\\", "/")).parts or (".",)
    tries = [root.joinpath(*parts[start:]) for start in range(len(parts))]
    if parts[0] == ".." and len(parts) > 1:
        tries.insert(0, tries.pop(1))
    for place in filter(os.path.exists, tries):
        # What is left of valid/images must not be taken for a folder of all the images.
        if place == tries[0] or place != root / "images":
            return Path(os.path.abspath(place))  # noqa: PTH100 (keeps links)
    return None
