"""From what the user opens to a project, and to the list of its photos."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.photos.decoder import read_header
from epviewer.records.labels import Label, resolve_label
from epviewer.records.project import PhotoSource
from epviewer.store.backups import list_backups
from epviewer.store.connections import DamagedProjectError
from epviewer.store.photo_files import PhotoScan, list_source_photos, scan_photos
from epviewer.store.project import DEFAULT_PROJECT_NAME, PROJECT_SUFFIX, Project, project_file
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import summarise_lines
from epviewer.workspace.project.photo_index import PhotoIndex

DEFAULT_LABEL_NAMES = "plate", "bottle", "glass", "utensil", "table"


def is_photo_path(path: Path) -> bool:
    """Whether a path should be taken for a photo, rather than a folder or a project."""
    return not path.is_dir() and path.suffix.lower() != PROJECT_SUFFIX


def find_project_file(path: Path) -> Path:
    """A photo belongs to the project of the nearest folder above it that has one."""
    if not os.path.exists(path):
        if list_backups(path):
            raise DamagedProjectError(path, "the project is gone, but it has backups")
        raise UserError(f"{path}: no such file or folder")
    if not is_photo_path(path):
        return project_file(path)
    read_header(path)
    return _project_above(path) or path.parent / DEFAULT_PROJECT_NAME


def nearby_project_warning(path: Path, projects_inside: Sequence[Path]) -> UserError | None:
    """For a folder with no project of its own, a warning that its photos may have labels."""
    own = project_file(path)
    if not path.is_dir() or own.exists():
        return None
    if list_backups(own):
        return DamagedProjectError(own, "the project is gone, but it has backups")
    if above := _project_above(path):
        return UserError(f"This folder starts a new project. To go on with {above}, open that")
    if projects_inside:
        inside = summarise_lines([str(project) for project in projects_inside])
        return UserError(
            f"This folder starts a new project, but there is a project inside: {inside}. "
            "To go on with its labels, open that"
        )
    return None


def _project_above(path: Path) -> Path | None:
    parents = Path(os.path.abspath(path)).parents  # noqa: PTH100 (keeps links)
    return next(filter(os.path.isfile, (parent / DEFAULT_PROJECT_NAME for parent in parents)), None)


def default_labels() -> list[Label]:
    """What a new project begins with."""
    labels = list[Label]()
    for name in DEFAULT_LABEL_NAMES:
        labels.append(resolve_label(labels, [name]))
    return labels


@dataclass(frozen=True)
class PhotoIndexResult:
    photo_index: PhotoIndex
    moved_count: int  # photos whose labels have followed them
    nested_projects: list[Path]  # that lie among the photos


def build_photo_index(
    project: Project, opened: Sequence[str], report: ProgressCallback
) -> PhotoIndexResult | DamagedProjectError:
    """Labels follow the photos that have moved, before anything is shown."""
    report("Listing the photos", 0, 0)
    try:
        survey = _follow_photos(project, opened, report)
        sources = {*opened, *(source.path for source in project.records(PhotoSource))}
        summaries = project.photo_summaries()
    except DamagedProjectError as damage:
        return damage
    names = list_source_photos(project, sources, also=(PROJECT_SUFFIX,))
    projects = {name for name in names if name.lower().endswith(PROJECT_SUFFIX)}
    return PhotoIndexResult(
        photo_index=PhotoIndex(names - projects, summaries, survey.missing),
        moved_count=len(survey.moves),
        nested_projects=sorted(map(project.absolute_path, projects)),
    )


def _follow_photos(project: Project, opened: Sequence[str], report: ProgressCallback) -> PhotoScan:
    survey = scan_photos(project, report, opened)
    try:
        survey.write_to(project)
    except UserError as error:
        # With no move to record, a project that cannot be written can still be looked at.
        if survey.moves or isinstance(error, DamagedProjectError):
            raise
    return survey
