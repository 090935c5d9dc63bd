"""The labelled photos of a project or of a COCO file, for exporting, training and scoring."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from epviewer.formats.coco import read_coco
from epviewer.formats.own import DERIVED
from epviewer.scene.errors import UserError
from epviewer.scene.folders import in_natural_order
from epviewer.scene.labels import OWN, Label, LabelledPhoto, Plane, Shape, own_of
from epviewer.scene.photo import read_header, size_mismatch
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.reframing import reframing
from epviewer.scene.remarks import Remarks
from epviewer.store.photo_files import survey_project
from epviewer.store.project import SUFFIX, Project, project_file
from epviewer.workspace.marks import Marked, marks_of


@dataclass(frozen=True)
class Labelled:
    labels: list[Label]
    photos: list[LabelledPhoto]
    notes: list[str]
    problems: list[str]


def labelled_photos(project: Project, report: Report) -> Labelled:
    survey = survey_project(project, report)
    shapes, complete, remarks = defaultdict(list), defaultdict(set), Remarks()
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

    photos, found = [], {old.path: new for old, new in survey.found}
    for number, name in enumerate(in_natural_order(entries)):
        report("Reading the labels", number, len(entries))
        entry, plane, own = found.get(name, entries[name]), planes.get(name), shapes[name]
        file = project.file_of(entry.path)
        if not (own or complete[name] or entry.done or plane):
            continue
        if (now := survey.altered.get(name)) and now.frame != entry.frame:
            remarks.problems.append(
                f"{size_mismatch(file, now.frame, entry.frame)}; it was left out"
            )
            continue
        if now:
            remarks.note("photo", "changed since it was labelled", str(file))
        if change := survey.reframings.get(name):
            own, plane = [*map(change.shape, own)], plane and change.plane(plane)
        derived = _homography(marks_of(plane, own, labels, entry)) if plane else {}
        private = {"hash": entry.hash, "unsized": own_of(entry.attributes).get("unsized")}
        unlabelled = tuple(label.name for label in labels if label.name not in complete[name])
        facts = plane, entry.split, entry.done, {**entry.attributes, **derived, OWN: private}
        photos.append(LabelledPhoto(file, entry.frame, tuple(own), unlabelled, *facts))
    for name in sorted(survey.missing):
        remarks.note("photo", "could not be found", name)
    remarks.note("draft", "left out", count=sum(shape.draft for shape in every_shape))
    return Labelled(list(labels), photos, remarks.notes, remarks.problems)


def is_project(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() == SUFFIX


def read_material(source: Path, images: Path | None, report: Report) -> Labelled:
    if is_project(source):
        with Project.open(project_file(source)) as project:
            return labelled_photos(project, report)
    coco, remarks = read_coco(source, images), Remarks()
    photos = [_upright(photo, remarks) for photo in coco.photos]
    return Labelled([], photos, remarks.notes, coco.problems)


def _upright(photo: LabelledPhoto, remarks: Remarks) -> LabelledPhoto:
    """A photo that is absent, or of another size, is named when its pixels are read."""
    with suppress(UserError):
        header = read_header(photo.path)
        if change := reframing(
            photo.frame, photo.own.get("unsized"), header.frame, header.orientation
        ):
            return change.noted(photo, remarks)
    return photo


def _homography(marks: Marked) -> dict[str, object]:
    if isinstance(top := marks.solved(), str):
        return {}
    found = top.calibration
    values = found.corner_homography.tolist(), found.scale is not None, found.reliable
    return dict(zip(DERIVED, values, strict=True))
