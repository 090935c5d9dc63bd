"""The labelled photos of a project or of a COCO file, for exporting, training and scoring."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.formats.common.extension import DERIVED_ATTRIBUTES
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.outputs.manifest import file_sha256
from epviewer.photos.decoder import read_header, size_mismatch_message
from epviewer.photos.listing import sort_naturally
from epviewer.records.completeness import IncompleteLabels
from epviewer.records.dataset import Dataset
from epviewer.records.labels import (
    EXTENSION_KEY,
    Label,
    LabelledPhoto,
    PlaneAnnotation,
    Shape,
    get_extension,
)
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.records.reframing import find_reframing
from epviewer.records.splits import is_held_out
from epviewer.services.plane_marks import PlaneMarks, collect_plane_marks
from epviewer.store.photo_files import PhotoScan, scan_photos
from epviewer.store.project import PROJECT_SUFFIX, Project, project_file
from epviewer.util.errors import UserError
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback


@dataclass(frozen=True)
class ProjectLabels:
    labels: list[Label]
    photos: list[LabelledPhoto]
    notes: list[str]
    problems: list[str]


def read_project_labels(project: Project, report: ProgressCallback) -> ProjectLabels:
    """For an export. A photo that has changed keeps its shapes, but is no longer finished."""
    survey = scan_photos(project, report)
    found = _labelled_photos(project, survey, report)
    changed = {project.absolute_path(name) for name in survey.replaced}
    every_label = IncompleteLabels({label.name: None for label in found.labels}, complete=())
    photos = [
        replace(photo, done=False, unlabelled=every_label) if photo.path in changed else photo
        for photo in found.photos
    ]
    return replace(found, photos=photos)


def _labelled_photos(
    project: Project, survey: PhotoScan, report: ProgressCallback
) -> ProjectLabels:
    shapes = defaultdict(list)
    complete = defaultdict(set)
    remarks = Messages()
    with project.database.transaction():
        labels = project.labels()
        entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        planes = {plane.photo: plane for plane in project.records(PlaneAnnotation)}
        every_shape = project.records(Shape)
        for mark in project.records(CompleteLabel):
            complete[mark.photo].add(mark.label)
    for shape in every_shape:
        if not shape.draft:
            shapes[shape.photo].append(shape)

    label_names = dict.fromkeys(label.name for label in labels)
    photos = []
    found = {old.path: new for old, new in survey.matches}
    for number, name in enumerate(sort_naturally(entries)):
        report("Reading the labels", number, len(entries))
        entry = found.get(name, entries[name])
        plane = planes.get(name)
        own = shapes[name]
        file = project.absolute_path(entry.path)
        if not (own or complete[name] or entry.done or plane):
            continue
        if (now := survey.replaced.get(name)) and now.frame != entry.frame:
            remarks.problems.append(
                f"{size_mismatch_message(file, now.frame, entry.frame)}; it was left out"
            )
            continue
        if now:
            remarks.add_note("photo", "changed since it was labelled, and so not done", str(file))
        if change := survey.reframings.get(name):
            own = [*map(change.apply_to_shape, own)]
            plane = plane and change.apply_to_plane(plane)
        derived = _homography(collect_plane_marks(plane, own, labels, entry)) if plane else {}
        private = {"hash": entry.hash, "unsized": get_extension(entry.attributes).get("unsized")}
        unlabelled = IncompleteLabels(label_names, complete[name])
        facts = (
            plane,
            entry.split,
            entry.done,
            {**entry.attributes, **derived, EXTENSION_KEY: private},
        )
        photos.append(LabelledPhoto(file, entry.frame, tuple(own), unlabelled, *facts))
    for name in sorted(survey.missing):
        remarks.add_note("photo", "could not be found", name)
    remarks.add_note("draft", "left out", count=sum(shape.draft for shape in every_shape))
    return ProjectLabels(list(labels), photos, remarks.notes, remarks.problems)


def is_project(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() == PROJECT_SUFFIX


def read_dataset(source: Path, images: Path | None, report: ProgressCallback) -> Dataset:
    """For training and scoring."""
    if is_project(source):
        with Project.open(project_file(source)) as project:
            dataset = _project_dataset(source, project, report)
    else:
        dataset = _coco_dataset(source, images, report)
    # Where there is no label at all, nobody has looked for anything.
    return dataset if dataset.labels else replace(dataset, photos=[])


def _project_dataset(source: Path, project: Project, report: ProgressCallback) -> Dataset:
    survey = scan_photos(project, report)
    found = _labelled_photos(project, survey, report)
    now = {old.path: new for old, new in survey.matches}
    hashes = {}
    held_out: set[str] = set()
    for stored in project.records(PhotoEntry):
        entry = now.get(stored.path, stored)
        in_its_place = survey.replaced.get(stored.path, entry)
        known = entry.hash, in_its_place.hash, get_extension(stored.attributes).get("origin")
        hashes[project.absolute_path(entry.path)] = own = frozenset(filter(None, known))
        if is_held_out(entry.split):
            held_out |= own
    return Dataset(
        source=source,
        labels=found.labels,
        photos=found.photos,
        problems=found.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed_paths=frozenset(map(project.absolute_path, survey.replaced)),
    )


def _coco_dataset(source: Path, images: Path | None, report: ProgressCallback) -> Dataset:
    coco = read_coco(source, images)
    hashes = {}
    held_out: set[str] = set()
    changed = set()
    for number, photo in enumerate(coco.photos):
        report("Reading the photos", number, len(coco.photos))
        actual = _hash_of(photo.path)
        # Only our own exports say what was labelled, and what they made of it.
        stated = {
            photo.extension[name] for name in ("hash", "copy_hash") if name in photo.extension
        }
        if actual and stated and actual not in stated:
            changed.add(photo.path)
        hashes[photo.path] = own = frozenset(filter(None, (actual, *stated)))
        if is_held_out(photo.split):
            held_out |= own
    return Dataset(
        source=source,
        labels=[Label(name) for name in coco.categories],
        photos=[_upright(photo, Messages()) for photo in coco.photos],
        problems=coco.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed_paths=frozenset(changed),
    )


def _hash_of(file: Path) -> str | None:
    """None for a file that cannot be read, which is named when its pixels are wanted."""
    try:
        return file_sha256(file) if file.is_file() else None
    except (OSError, ValueError):
        return None


def _upright(photo: LabelledPhoto, remarks: Messages) -> LabelledPhoto:
    """A photo that is absent, or of another size, is named when its pixels are read."""
    with suppress(UserError):
        header = read_header(photo.path)
        if change := find_reframing(
            photo.frame, photo.extension.get("unsized"), header.frame, header.orientation
        ):
            return change.apply_and_note(photo, remarks)
    return photo


def _homography(marks: PlaneMarks) -> dict[str, object]:
    if isinstance(top := marks.solve(), str):
        return {}
    found = top.calibration
    values = found.corner_homography.tolist(), found.scale_source is not None, found.is_reliable
    return dict(zip(DERIVED_ATTRIBUTES, values, strict=True))
