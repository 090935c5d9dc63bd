"""Writing a project's labels to a file. Drafts and untouched photos stay out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from epviewer.formats.coco import DERIVED
from epviewer.formats.coco_writer import write_coco
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, LabelledPhoto, Plane, Shape
from epviewer.scene.photo import SUFFIXES, in_natural_order, size_mismatch
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.words import counted
from epviewer.store.photo_files import survey_project
from epviewer.store.project import SUFFIX, Project
from epviewer.workspace.measuring import Marked, marks_of


@dataclass(frozen=True)
class Exported:
    summary: str
    notes: list[str]
    problems: list[str]  # one line for each photo that was left out


@dataclass(frozen=True)
class Labelled:
    labels: list[Label]
    photos: list[LabelledPhoto]
    notes: list[str]
    problems: list[str]


def labelled_photos(project: Project, report: Report) -> Labelled:
    survey = survey_project(project, report)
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

    photos, notes, problems, moves = [], [], [], survey.moves
    for number, name in enumerate(in_natural_order(entries)):
        report("Reading the labels", number, len(entries))
        entry, file = entries[name], project.file_of(moves.get(name, name))
        if not (shapes[name] or complete[name] or entry.done or name in planes):
            continue
        if (now := survey.altered.get(name)) and now.frame != entry.frame:
            problems.append(f"{size_mismatch(file, now.frame, entry.frame)}; it was left out")
            continue
        if now:
            notes.append(f"{file}: the photo has changed since it was labelled")
        plane = planes.get(name)
        derived = _homography(marks_of(plane, shapes[name], labels, entry)) if plane else {}
        unlabelled = tuple(label.name for label in labels if label.name not in complete[name])
        facts = plane, entry.split, entry.done, {**entry.attributes, **derived}
        photos.append(LabelledPhoto(file, entry.frame, tuple(shapes[name]), unlabelled, *facts))
    if survey.missing:
        some = min(survey.missing)
        notes.append(f"{counted(len(survey.missing), 'photo')} could not be found, such as {some}")
    if drafts := sum(shape.draft for shape in every_shape):
        notes.append(f"{counted(drafts, 'draft')} left out")
    return Labelled(list(labels), photos, notes, problems)


def export_coco(project: Project, out: Path, report: Report) -> Exported:
    is_project = out.exists() and project.path.exists() and out.samefile(project.path)
    if out.is_dir() or out.suffix.lower() in (*SUFFIXES, SUFFIX) or is_project:
        raise UserError(f"{out}: a COCO export needs the name of a JSON file")
    found = labelled_photos(project, report)
    photos, notes = found.photos, found.notes
    root = _root(photos, Path(project.folder))
    for number, photo in enumerate(photos):
        named = {**photo.attributes, "file_name": photo.path.relative_to(root).as_posix()}
        photos[number] = replace(photo, attributes=named)
    info = {"epviewer": version("epviewer")}
    with suppress(ValueError):  # on another Windows drive
        info["images"] = Path(os.path.relpath(root, out.parent.resolve())).as_posix()
    write_coco(out, found.labels, photos, info)

    written = sum(len(photo.shapes) for photo in photos)
    if unfinished := sum(bool(photo.unlabelled) for photo in photos):
        words = "with labels that are not marked complete, which are listed under 'unlabelled'"
        notes.append(f"{counted(unfinished, 'photo')} {words}")
    summary = f"wrote {counted(written, 'shape')} on {counted(len(photos), 'photo')} to {out}"
    return Exported(summary, notes, found.problems)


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


def _homography(marks: Marked) -> dict[str, object]:
    if isinstance(top := marks.solved(), str):
        return {}
    found = top.calibration
    values = found.corner_homography.tolist(), found.scale is not None, found.reliable
    return dict(zip(DERIVED, values, strict=True))
