"""From what the user opens to a project, and to the list of its photos."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, label_for
from epviewer.scene.photo import read_header
from epviewer.scene.progress import Report
from epviewer.scene.records import Source
from epviewer.scene.words import first_of
from epviewer.store.backups import backups_of
from epviewer.store.connections import Damaged
from epviewer.store.photo_files import Survey, photos_under, survey_project
from epviewer.store.project import IN_FOLDER, SUFFIX, Project, project_file
from epviewer.workspace.library import Library

FIRST_LABELS = "plate", "bottle", "glass", "utensil", "table"


def is_photo(path: Path) -> bool:
    """Whether a path should be taken for a photo, rather than a folder or a project."""
    return not path.is_dir() and path.suffix.lower() != SUFFIX


def project_for(path: Path) -> Path:
    """A photo belongs to the project of the nearest folder above it that has one."""
    if not os.path.exists(path):
        if backups_of(path):
            raise Damaged(path, "the project is gone, but it has backups")
        raise UserError(f"{path}: no such file or folder")
    if not is_photo(path):
        return project_file(path)
    read_header(path)
    return _project_above(path) or path.parent / IN_FOLDER


def overlooked(path: Path, projects_inside: Sequence[Path]) -> UserError | None:
    """For a folder with no project of its own, a warning that its photos may have labels."""
    own = project_file(path)
    if not path.is_dir() or own.exists():
        return None
    if backups_of(own):
        return Damaged(own, "the project is gone, but it has backups")
    if above := _project_above(path):
        return UserError(f"This folder starts a new project. To go on with {above}, open that")
    if projects_inside:
        inside = first_of([str(project) for project in projects_inside])
        return UserError(
            f"This folder starts a new project, but there is a project inside: {inside}. "
            "To go on with its labels, open that"
        )
    return None


def _project_above(path: Path) -> Path | None:
    parents = Path(os.path.abspath(path)).parents  # noqa: PTH100 (keeps links)
    return next(filter(os.path.isfile, (parent / IN_FOLDER for parent in parents)), None)


def first_labels() -> list[Label]:
    """What a new project begins with."""
    labels = list[Label]()
    for name in FIRST_LABELS:
        labels.append(label_for(labels, [name]))
    return labels


@dataclass(frozen=True)
class Listed:
    library: Library
    moved: int  # photos whose labels have followed them
    projects: list[Path]  # that lie among the photos


def list_photos(project: Project, opened: Sequence[str], report: Report) -> Listed | Damaged:
    """Labels follow the photos that have moved, before anything is shown."""
    report("Listing the photos", 0, 0)
    try:
        survey = _follow_photos(project, opened, report)
        sources = {*opened, *(source.path for source in project.records(Source))}
        summaries = project.summaries()
    except Damaged as damage:
        return damage
    names = photos_under(project, sources, also=(SUFFIX,))
    projects = {name for name in names if name.lower().endswith(SUFFIX)}
    return Listed(
        library=Library(names - projects, summaries, survey.missing),
        moved=len(survey.moves),
        projects=sorted(map(project.file_of, projects)),
    )


def _follow_photos(project: Project, opened: Sequence[str], report: Report) -> Survey:
    survey = survey_project(project, report, opened)
    try:
        survey.write_to(project)
    except UserError as error:
        # With no move to record, a project that cannot be written can still be looked at.
        if survey.moves or isinstance(error, Damaged):
            raise
    return survey
