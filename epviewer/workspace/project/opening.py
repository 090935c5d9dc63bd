"""From what the user opens to a project, and to the list of its photos."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.photos.decoder import read_header
from epviewer.records.paper import RUN_FILE_SUFFIX
from epviewer.records.project import PhotoSource
from epviewer.store.backups import list_backups
from epviewer.store.connections import DamagedProjectError
from epviewer.store.deferred import bulk_reading
from epviewer.store.photo_files import PhotoScan, list_source_photos, scan_photos
from epviewer.store.project import DEFAULT_PROJECT_NAME, PROJECT_SUFFIX, Project, project_file
from epviewer.store.starting import project_above
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import summarise_lines
from epviewer.workspace.project.photo_index import PhotoIndex


def is_photo_path(path: Path) -> bool:
    """Whether a path should be taken for a photo, rather than a folder, a project or a run."""
    return not path.is_dir() and path.suffix.lower() not in (PROJECT_SUFFIX, RUN_FILE_SUFFIX)


def is_run_file(path: Path) -> bool:
    """Whether a path is named as a run file is."""
    return path.suffix.lower() == RUN_FILE_SUFFIX and not path.is_dir()


def find_project_file(path: Path) -> Path:
    """The file of the project that a path stands for, which need not exist yet.

    A photo belongs to the project of the nearest folder above it that has one.
    """
    if not os.path.exists(path):
        if list_backups(path):
            raise DamagedProjectError(path, "the project is gone, but it has backups")
        raise UserError(f"{path}: no such file or folder")
    if not is_photo_path(path):
        return project_file(path)
    read_header(path)  # raises if it is no photo
    return project_above(path) or path.parent / DEFAULT_PROJECT_NAME


def nearby_project_warning(path: Path, nested_projects: Sequence[Path]) -> UserError | None:
    """For a folder with no project of its own, a warning that its photos may have labels."""
    project_path = project_file(path)
    if not path.is_dir() or project_path.exists():
        return None
    if list_backups(project_path):
        return DamagedProjectError(project_path, "the project is gone, but it has backups")
    if above := project_above(path):
        return UserError(f"This folder starts a new project. To go on with {above}, open that")
    if nested_projects:
        project_list = summarise_lines([str(project) for project in nested_projects])
        return UserError(
            f"This folder starts a new project, but there is a project inside: {project_list}. "
            "To go on with its labels, open that"
        )
    return None


@dataclass(frozen=True)
class PhotoIndexResult:
    """What a scan for a project's photos found."""

    photo_index: PhotoIndex
    moved_count: int  # photos whose labels have followed them
    nested_projects: list[Path]  # that lie among the photos


def build_photo_index(
    project: Project,
    opened_sources: Sequence[str],
    draft_threshold: float,
    on_progress: ProgressCallback,
    in_batches: bool = False,
) -> PhotoIndexResult | DamagedProjectError:
    """List a project's photos, after moving the labels of those that have moved.

    `in_batches` is slower, but lets a user who is at work on the project go on.
    Damage is returned and not raised, so that it reaches the window with its type.
    """
    on_progress("Listing the photos", 0, 0)
    try:
        scan = _record_moved_photos(project, opened_sources, on_progress)
        sources = {*opened_sources, *(source.path for source in project.records(PhotoSource))}
        if in_batches:
            summaries = bulk_reading.all_summaries(project, draft_threshold)
        else:
            summaries = project.photo_summaries(draft_threshold=draft_threshold)
    except DamagedProjectError as damage:
        return damage
    names = list_source_photos(project, sources, also=(PROJECT_SUFFIX,))
    project_names = {name for name in names if name.lower().endswith(PROJECT_SUFFIX)}
    return PhotoIndexResult(
        photo_index=PhotoIndex(names - project_names, summaries, scan.missing),
        moved_count=len(scan.moves),
        nested_projects=sorted(map(project.absolute_path, project_names)),
    )


def _record_moved_photos(
    project: Project, opened_sources: Sequence[str], on_progress: ProgressCallback
) -> PhotoScan:
    scan = scan_photos(project, on_progress, opened_sources)
    try:
        scan.write_to(project)
    except UserError as error:
        # With no move to record, a project that cannot be written can still be looked at.
        if scan.moves or isinstance(error, DamagedProjectError):
            raise
    return scan
