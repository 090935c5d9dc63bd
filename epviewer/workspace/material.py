"""The labelled photos of a project or of a COCO file, for exporting, training and scoring."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.formats.coco import read_coco
from epviewer.formats.own import DERIVED
from epviewer.scene.completeness import AllBut
from epviewer.scene.dataset import Dataset
from epviewer.scene.errors import UserError
from epviewer.scene.folders import in_natural_order
from epviewer.scene.labels import OWN, Label, LabelledPhoto, Plane, Shape, own_of
from epviewer.scene.output_record import sha256_of
from epviewer.scene.photo import read_header, size_mismatch
from epviewer.scene.progress import Report
from epviewer.scene.records import Complete, PhotoEntry
from epviewer.scene.reframing import reframing
from epviewer.scene.remarks import Remarks
from epviewer.scene.splits import is_held_out
from epviewer.store.photo_files import Survey, survey_project
from epviewer.store.project import SUFFIX, Project, project_file
from epviewer.workspace.marks import Marked, marks_of


@dataclass(frozen=True)
class Labelled:
    labels: list[Label]
    photos: list[LabelledPhoto]
    notes: list[str]
    problems: list[str]


def labelled_photos(project: Project, report: Report) -> Labelled:
    """For an export. A photo that has changed keeps its shapes, but is no longer finished."""
    survey = survey_project(project, report)
    found = _labelled_photos(project, survey, report)
    changed = {project.file_of(name) for name in survey.altered}
    every_label = AllBut({label.name: None for label in found.labels}, complete=())
    photos = [
        replace(photo, done=False, unlabelled=every_label) if photo.path in changed else photo
        for photo in found.photos
    ]
    return replace(found, photos=photos)


def _labelled_photos(project: Project, survey: Survey, report: Report) -> Labelled:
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

    label_names = dict.fromkeys(label.name for label in labels)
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
            remarks.note("photo", "changed since it was labelled, and so not done", str(file))
        if change := survey.reframings.get(name):
            own, plane = [*map(change.shape, own)], plane and change.plane(plane)
        derived = _homography(marks_of(plane, own, labels, entry)) if plane else {}
        private = {"hash": entry.hash, "unsized": own_of(entry.attributes).get("unsized")}
        unlabelled = AllBut(label_names, complete[name])
        facts = plane, entry.split, entry.done, {**entry.attributes, **derived, OWN: private}
        photos.append(LabelledPhoto(file, entry.frame, tuple(own), unlabelled, *facts))
    for name in sorted(survey.missing):
        remarks.note("photo", "could not be found", name)
    remarks.note("draft", "left out", count=sum(shape.draft for shape in every_shape))
    return Labelled(list(labels), photos, remarks.notes, remarks.problems)


def is_project(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() == SUFFIX


def read_material(source: Path, images: Path | None, report: Report) -> Dataset:
    """For training and scoring."""
    if is_project(source):
        with Project.open(project_file(source)) as project:
            dataset = _project_dataset(source, project, report)
    else:
        dataset = _coco_dataset(source, images, report)
    # Where there is no label at all, nobody has looked for anything.
    return dataset if dataset.labels else replace(dataset, photos=[])


def _project_dataset(source: Path, project: Project, report: Report) -> Dataset:
    survey = survey_project(project, report)
    found = _labelled_photos(project, survey, report)
    now = {old.path: new for old, new in survey.found}
    hashes = {}
    held_out: set[str] = set()
    for stored in project.records(PhotoEntry):
        entry = now.get(stored.path, stored)
        in_its_place = survey.altered.get(stored.path, entry)
        known = entry.hash, in_its_place.hash, own_of(stored.attributes).get("origin")
        hashes[project.file_of(entry.path)] = own = frozenset(filter(None, known))
        if is_held_out(entry.split):
            held_out |= own
    return Dataset(
        source=source,
        labels=found.labels,
        photos=found.photos,
        problems=found.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed=frozenset(map(project.file_of, survey.altered)),
    )


def _coco_dataset(source: Path, images: Path | None, report: Report) -> Dataset:
    coco = read_coco(source, images)
    hashes = {}
    held_out: set[str] = set()
    changed = set()
    for number, photo in enumerate(coco.photos):
        report("Reading the photos", number, len(coco.photos))
        actual = _hash_of(photo.path)
        # Only our own exports say what was labelled, and what they made of it.
        stated = {photo.own[name] for name in ("hash", "copy_hash") if name in photo.own}
        if actual and stated and actual not in stated:
            changed.add(photo.path)
        hashes[photo.path] = own = frozenset(filter(None, (actual, *stated)))
        if is_held_out(photo.split):
            held_out |= own
    return Dataset(
        source=source,
        labels=[Label(name) for name in coco.categories],
        photos=[_upright(photo, Remarks()) for photo in coco.photos],
        problems=coco.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed=frozenset(changed),
    )


def _hash_of(file: Path) -> str | None:
    """None for a file that cannot be read, which is named when its pixels are wanted."""
    try:
        return sha256_of(file) if file.is_file() else None
    except (OSError, ValueError):
        return None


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
