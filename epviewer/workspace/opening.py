"""From what the user opens to a project, and to the list of its photos."""

import os
from collections.abc import Sequence
from pathlib import Path

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, label_for
from epviewer.scene.photo import read_header
from epviewer.scene.progress import Report
from epviewer.scene.records import Source
from epviewer.store.photo_files import photos_under, survey_project
from epviewer.store.project import IN_FOLDER, SUFFIX, Project, project_file
from epviewer.workspace.library import Library

FIRST_LABELS = "plate", "bottle", "glass", "utensil", "table"


def is_photo(path: Path) -> bool:
    """Whether a path should be taken for a photo, rather than a folder or a project."""
    return not path.is_dir() and path.suffix.lower() != SUFFIX


def project_for(path: Path) -> Path:
    """A photo belongs to the project of the nearest folder above it that has one."""
    if not os.path.exists(path):
        raise UserError(f"{path}: no such file or folder")
    if not is_photo(path):
        return project_file(path)
    read_header(path)
    return _project_above(path) or path.parent / IN_FOLDER


def overlooked_project(path: Path) -> Path | None:
    """For a folder with no project of its own, one above it that may have its photos' labels."""
    return _project_above(path) if path.is_dir() and not project_file(path).exists() else None


def _project_above(path: Path) -> Path | None:
    parents = Path(os.path.abspath(path)).parents  # noqa: PTH100 (keeps links)
    return next(filter(os.path.isfile, (parent / IN_FOLDER for parent in parents)), None)


def first_labels() -> list[Label]:
    """What a new project begins with."""
    labels = list[Label]()
    for name in FIRST_LABELS:
        labels.append(label_for(labels, [name]))
    return labels


def list_photos(project: Project, opened: Sequence[str], report: Report) -> tuple[Library, int]:
    """Labels follow the photos that have moved, before anything is shown. It says how many."""
    report("Listing the photos", 0, 0)
    survey = survey_project(project, report, opened)
    try:
        survey.write_to(project)
    except UserError:
        # With no move to record, a project that cannot be written can still be looked at.
        if survey.moves:
            raise
    names = photos_under(project, {*opened, *(source.path for source in project.records(Source))})
    return Library(names, project.summaries(), survey.missing), len(survey.moves)
