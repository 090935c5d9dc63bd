"""The labelled photos of a project or of a COCO file, for training and for scoring."""

from pathlib import Path

from epviewer.formats.coco import read_coco
from epviewer.scene.progress import Report
from epviewer.store.project import SUFFIX, Project, project_file
from epviewer.workspace.exporting import Labelled, labelled_photos


def is_project(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() == SUFFIX


def read_material(source: Path, images: Path | None, report: Report) -> Labelled:
    if is_project(source):
        with Project.open(project_file(source)) as project:
            return labelled_photos(project, report)
    coco = read_coco(source, images)
    return Labelled([], coco.photos, [], coco.problems)
