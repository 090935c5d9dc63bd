"""The names under which photos are exported, which leave out the folders above them."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from epviewer.formats.common.privacy import is_generic_folder_name, is_home_or_above
from epviewer.outputs.project_files import DEFAULT_PROJECT_NAME
from epviewer.photos.name_matching import fold_name
from epviewer.records.labels import LabelledPhoto

UNNAMED_FOLDER = "photos"  # in place of a folder whose name is private


@dataclass(frozen=True)
class ExportNames:
    names: list[str]  # one for each photo, with forward slashes
    root: Path | None  # from which they count; None if the photos lie far apart


def choose_export_names(photos: Sequence[LabelledPhoto], project_file: Path) -> ExportNames:
    """Name the photos from one root, if that gives away no folder outside the data set.

    Otherwise each name counts from the photo's base folder, with a prefix for that folder.
    """
    is_private = cache(is_home_or_above)
    project_folder = None if is_private(project_file.parent) else project_file.parent
    bases = []
    for photo in photos:
        base = _base_folder(photo, project_folder)
        bases.append(photo.path.parent if is_private(base) else base)
    distinct_bases = dict.fromkeys(bases or [project_file.parent])

    # A folder with its project inside is one data set, however deep it is.
    dataset_folder = project_folder if project_file.name == DEFAULT_PROJECT_NAME else None
    if root := _common_root(distinct_bases, dataset_folder):
        return ExportNames([_name_below(root, photo.path) for photo in photos], root)
    prefixes = _unique_prefixes(distinct_bases)
    names = [
        f"{prefixes[base]}/{_name_below(base, photo.path)}"
        for photo, base in zip(photos, bases, strict=True)
    ]
    return ExportNames(names, root=None)


def _base_folder(photo: LabelledPhoto, project_folder: Path | None) -> Path:
    """The folder from which the user knows the photo's name. An imported one keeps its name."""
    imported_parts = Path(photo.attributes.get("file_name", "")).parts
    depth = len(imported_parts)
    parts = photo.path.parts
    if 0 < depth < len(parts) and parts[-depth:] == imported_parts:
        return photo.path.parents[depth - 1]
    if project_folder and parts[: len(project_folder.parts)] == project_folder.parts:
        return project_folder
    return photo.path.parent


def _common_root(bases: Collection[Path], dataset_folder: Path | None) -> Path | None:
    """The folder that contains all the bases, unless the folders in between are private."""
    try:
        root = Path(os.path.commonpath(list(bases)))
    except ValueError:  # on two Windows drives
        return None
    if dataset_folder and root.is_relative_to(dataset_folder):
        return root
    for base in bases:
        folders_between = base.parts[len(root.parts) : -1]
        if not all(map(is_generic_folder_name, folders_between)):
            return None
        if base != root and is_home_or_above(base):
            return None
    return root


def _unique_prefixes(bases: Collection[Path]) -> dict[Path, str]:
    """A name for each base folder: its own, with a number where that is taken."""
    prefixes = {}
    taken = set[str]()
    repeat_counts = Counter[str]()
    for base in bases:
        name = UNNAMED_FOLDER if is_home_or_above(base) or not base.name else base.name
        prefix = name
        while fold_name(prefix) in taken:
            repeat_counts[fold_name(name)] += 1
            prefix = f"{name}-{repeat_counts[fold_name(name)] + 1}"
        taken.add(fold_name(prefix))
        prefixes[base] = prefix
    return prefixes


def _name_below(folder: Path, file: Path) -> str:
    return "/".join(file.parts[len(folder.parts) :])
