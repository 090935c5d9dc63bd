"""Writing a project's labels to a file. Drafts and untouched photos stay out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats.coco_writer import write_coco
from epviewer.priors.parameters import shipped_priors
from epviewer.priors.tabletop import tabletop
from epviewer.scene.errors import UserError
from epviewer.scene.labels import LabelledPhoto, Plane, Shape
from epviewer.scene.photo import SUFFIXES, in_natural_order, read_header
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.words import counted
from epviewer.store.photo_files import survey_project
from epviewer.store.project import SUFFIX, Project


def export_coco(project: Project, out: Path, report: Report) -> list[str]:
    """Returns a summary, then any notes."""
    is_project = out.exists() and project.path.exists() and out.samefile(project.path)
    if out.is_dir() or out.suffix.lower() in (*SUFFIXES, SUFFIX) or is_project:
        raise UserError(f"{out}: a COCO export needs the name of a JSON file")
    moves = survey_project(project, report).moves
    shapes, complete = defaultdict(list), defaultdict(set)
    with project.database.transaction():
        labels = project.labels()
        entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        planes = {plane.photo: plane for plane in project.records(Plane)}
        every_shape = project.records(Shape)
        for mark in project.records(Complete):
            complete[mark.photo].add(mark.label)
    for shape in every_shape:
        if not shape.draft:
            shapes[shape.photo].append(shape)

    photos = [
        LabelledPhoto(
            project.file_of(moves.get(entry.path, entry.path)),
            entry.frame,
            tuple(shapes[entry.path]),
            tuple(label.name for label in labels if label.name not in complete[entry.path]),
            planes.get(entry.path),
            entry.split,
            entry.done,
            entry.attributes,
        )
        for entry in (entries[path] for path in in_natural_order(entries))
        if shapes[entry.path] or complete[entry.path] or entry.done or entry.path in planes
    ]
    root = _root(photos, Path(project.folder))
    for number, photo in enumerate(photos):
        report("Working out the homographies", number, len(photos))
        named = {**photo.attributes, "file_name": photo.path.relative_to(root).as_posix()}
        photos[number] = replace(photo, attributes=named | _homography(photo))
    info = {"epviewer": version("epviewer")}
    with suppress(ValueError):  # on another Windows drive
        info["images"] = Path(os.path.relpath(root, out.parent.resolve())).as_posix()
    write_coco(out, labels, photos, info)

    written = sum(len(photo.shapes) for photo in photos)
    lines = [f"wrote {counted(written, 'shape')} on {counted(len(photos), 'photo')} to {out}"]
    if drafts := len(every_shape) - written:
        lines.append(f"{counted(drafts, 'draft')} left out")
    if unfinished := sum(not photo.done for photo in photos):
        lines.append(
            f"{counted(unfinished, 'photo')} not marked done: "
            "each lists its incomplete labels under 'unlabelled'"
        )
    return lines


def _root(photos: Sequence[LabelledPhoto], project_folder: Path) -> Path:
    """The folder from which photos are named. Imported ones keep their names, if those differ."""
    bases = set()
    for photo in photos:
        given = Path(photo.attributes.get("file_name", "")).parts
        if (
            given
            and len(given) < len(photo.path.parts)
            and photo.path.parts[-len(given) :] == given
        ):
            bases.add(photo.path.parents[len(given) - 1])
        else:
            inside = photo.path.is_relative_to(project_folder)
            bases.add(project_folder if inside else photo.path.parent)
    return Path(os.path.commonpath(bases or [project_folder]))


def _homography(photo: LabelledPhoto) -> dict[str, object]:
    if not photo.plane:
        return {}
    focal = None
    with suppress(UserError):
        focal = read_header(photo.path).focal
    try:
        top = tabletop(photo.plane, photo.shapes, photo.frame, focal, shipped_priors())
    except ValueError:
        return {}
    found = top.calibration
    return {"homography": found.corner_homography.tolist(), "metric": found.scale is not None}
