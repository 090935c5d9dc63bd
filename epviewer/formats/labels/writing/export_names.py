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

UNNAMED_FOLDER = "photos"


@dataclass(frozen=True)
class ExportNames:
    names: list[str]  # one for each photo, with forward slashes
    root: Path | None  # from which they count; None if the photos lie far apart


def choose_export_names(photos: Sequence[LabelledPhoto], project: Path) -> ExportNames:
    """From one root if that names only folders of the data set, and else from each one's base."""
    is_personal = cache(is_home_or_above)
    folder = None if is_personal(project.parent) else project.parent
    bases = [_base_of(photo, folder) for photo in photos]
    bases = [
        photo.path.parent if is_personal(base) else base
        for photo, base in zip(photos, bases, strict=True)
    ]
    distinct = dict.fromkeys(bases or [project.parent])
    # A folder with its project inside is one data set, however deep it is.
    root = _common_root(distinct, folder if project.name == DEFAULT_PROJECT_NAME else None)
    if root:
        return ExportNames([_below(root, photo.path) for photo in photos], root)
    prefixes = _prefixes(distinct)
    names = [f"{prefixes[b]}/{_below(b, p.path)}" for p, b in zip(photos, bases, strict=True)]
    return ExportNames(names, None)


def _base_of(photo: LabelledPhoto, project_folder: Path | None) -> Path:
    """The folder from which the user knows the photo's name. An imported one keeps its name."""
    given = Path(photo.attributes.get("file_name", "")).parts
    parts = photo.path.parts
    if given and len(given) < len(parts) and parts[-len(given) :] == given:
        return photo.path.parents[len(given) - 1]
    if project_folder and parts[: len(project_folder.parts)] == project_folder.parts:
        return project_folder
    return photo.path.parent


def _common_root(bases: Collection[Path], data_set: Path | None) -> Path | None:
    try:
        root = Path(os.path.commonpath(list(bases)))
    except ValueError:  # on two Windows drives
        return None
    if data_set and root.is_relative_to(data_set):
        return root
    for base in bases:
        between = base.parts[len(root.parts) : -1]
        if not all(map(is_generic_folder_name, between)) or (
            base != root and is_home_or_above(base)
        ):
            return None
    return root


def _prefixes(bases: Collection[Path]) -> dict[Path, str]:
    """A name for each base: its own, with a number where that is taken."""
    prefixes = {}
    taken = set[str]()
    uses = Counter[str]()
    for base in bases:
        name = UNNAMED_FOLDER if is_home_or_above(base) or not base.name else base.name
        prefix = name
        while fold_name(prefix) in taken:
            uses[fold_name(name)] += 1
            prefix = f"{name}-{uses[fold_name(name)] + 1}"
        taken.add(fold_name(prefix))
        prefixes[base] = prefix
    return prefixes


def _below(folder: Path, file: Path) -> str:
    return "/".join(file.parts[len(folder.parts) :])
