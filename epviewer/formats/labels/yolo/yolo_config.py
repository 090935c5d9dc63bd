"""Where a YOLO data set keeps its splits, as its YAML file or Darknet's obj.data says."""

import os
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from epviewer.records.splits import split_from_name
from epviewer.util.errors import UserError, cause
from epviewer.util.files import common_folder, read_text

MAX_CONFIG_MEGABYTES = 2  # of a file that describes a data set
DARKNET_SUFFIX = ".data"
_DARKNET_LINE = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*\S)", re.MULTILINE)


def is_yaml(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def read_yaml(file: Path) -> dict[str, Any]:
    """A YAML file's mapping, with every value as text. Raises UserError."""
    try:
        # This loader builds nothing but text, so a class called "no" stays that.
        content = yaml.load(read_text(file, MAX_CONFIG_MEGABYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file}: not valid YAML: {cause(error)[:200]}") from error
    return content if isinstance(content, dict) else {}


def find_dataset_root(file: Path) -> Path:
    """The folder that contains the splits that a file names, as far as they are on this machine."""
    settings = _read_settings(file)
    declared_root = _declared_root(file, settings)
    split_paths = _split_paths(declared_root, settings)
    roots = [path.as_posix().rsplit("/images", 1)[0] for path in split_paths if path.is_dir()]
    has_lists = len(roots) < len(split_paths)  # which may name photos anywhere below the root
    if not roots or has_lists:
        roots.append(os.path.abspath(declared_root))  # noqa: PTH100 (keeps links)
    return common_folder(roots) or Path(roots[0])


def read_split_paths(file: Path) -> dict[Path, set[str]]:
    """The folders of photos and the lists of photos that a file names, with their splits."""
    settings = _read_settings(file)
    return _split_paths(_declared_root(file, settings), settings)


def find_darknet_class_list(file: Path) -> Path | None:
    """The list of classes that an obj.data names."""
    return _find_on_this_machine(file.parent, _read_settings(file).get("names"))


def _read_settings(file: Path) -> dict[str, Any]:
    if file.suffix.lower() == DARKNET_SUFFIX:
        return dict(_DARKNET_LINE.findall(read_text(file, MAX_CONFIG_MEGABYTES)))
    return read_yaml(file) if is_yaml(file) else {}


def _declared_root(file: Path, settings: dict[str, Any]) -> Path:
    """The folder that the setting `path` means, or else the file's."""
    path = settings["path"] if isinstance(settings.get("path"), str) else ""
    candidates = (file.parent / path, file.parent / "../datasets" / path, file.parent)
    return next(filter(os.path.isdir, candidates))


def _split_paths(root: Path, settings: dict[str, Any]) -> dict[Path, set[str]]:
    splits_by_path = defaultdict(set)
    for key, value in settings.items():
        split = split_from_name(key)
        if not split:
            continue
        declared_paths = value if isinstance(value, list) else [value]
        for declared_path in declared_paths:
            if path := _find_on_this_machine(root, declared_path):
                splits_by_path[path].add(split)
    return splits_by_path


def _find_on_this_machine(root: Path, declared_path: object) -> Path | None:
    """Find a declared path, by dropping its leading folders until it leads somewhere.

    Roboflow's paths begin with a step up that leads nowhere, Darknet's count from the program's
    folder, and an absolute one is usually another machine's.
    """
    if not isinstance(declared_path, str) or not declared_path.strip():
        return None
    parts = PurePosixPath(declared_path.replace("\\", "/")).parts or (".",)
    candidates = [root.joinpath(*parts[start:]) for start in range(len(parts))]
    if parts[0] == ".." and len(parts) > 1:  # it is likelier without the step up
        candidates[0], candidates[1] = candidates[1], candidates[0]
    for candidate in filter(os.path.exists, candidates):
        # What is left of valid/images must not be taken for a folder of all the images.
        if candidate == candidates[0] or candidate != root / "images":
            return Path(os.path.abspath(candidate))  # noqa: PTH100 (keeps links)
    return None
