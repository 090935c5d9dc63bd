"""The labelled photos of a project or of a COCO file, for exporting, training and scoring."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.formats.common.extension import DERIVED_ATTRIBUTES
from epviewer.formats.labels.coco.coco_reader import read_coco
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
from epviewer.records.plane_fit import PlacedPlane
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.records.reframing import UPRIGHT, find_reframing
from epviewer.records.source_orientation import OrientedPhoto, settle_orientations
from epviewer.records.splits import is_held_out
from epviewer.services.plane_marks import collect_plane_marks
from epviewer.store.bulk_reading import count_records, records_among
from epviewer.store.photo_files import PhotoScan, scan_photos
from epviewer.store.plane_fits import load_fits
from epviewer.store.project import PROJECT_SUFFIX, Project, project_file
from epviewer.util.errors import UserError
from epviewer.util.files import file_sha256
from epviewer.util.messages import Messages
from epviewer.util.progress import ProgressCallback


@dataclass(frozen=True)
class ProjectLabels:
    """A project's labels and labelled photos, with what the user should hear about them."""

    labels: list[Label]
    photos: list[LabelledPhoto]
    notes: list[str]
    problems: list[str]


def read_project_labels(
    project: Project, on_progress: ProgressCallback, drafts_from: float | None = None
) -> ProjectLabels:
    """What an export writes: each photo that has anything stored.

    Drafts are left out, unless `drafts_from` gives the score from which they are wanted.
    A photo that has changed keeps its shapes, but is no longer finished.
    """
    scan = scan_photos(project, on_progress)
    project_labels = _labelled_photos(project, scan, on_progress, drafts_from)
    changed = {project.absolute_path(name) for name in scan.replaced}
    all_labels = IncompleteLabels(
        {label.name: None for label in project_labels.labels}, complete=()
    )
    photos = [
        replace(photo, done=False, unlabelled=all_labels) if photo.path in changed else photo
        for photo in project_labels.photos
    ]
    return replace(project_labels, photos=photos)


def _labelled_photos(
    project: Project,
    scan: PhotoScan,
    on_progress: ProgressCallback,
    drafts_from: float | None = None,
) -> ProjectLabels:
    """The labelled photos where the scan has found them, in natural order."""
    with project.database.transaction() as connection:
        labels = project.labels()
        # Photos of a fixed camera have the same marks, and so one fit.
        fits = {fit.digest: fit for fit in load_fits(connection).values()}
        entries = {entry.path: entry for entry in project.records(PhotoEntry)}
        planes = {plane.photo: plane for plane in project.records(PlaneAnnotation)}
        shape_count = count_records(project, Shape)
        if drafts_from is None:  # drafts may be most of the shapes, and slow to read for nothing
            planes = {name: plane for name, plane in planes.items() if not plane.draft}
            candidates = project.records(Shape, draft=False)
            drafts_by_planes = records_among(project, Shape, "photo", list(planes), draft=True)
        else:
            candidates = project.records(Shape)
            drafts_by_planes = []
        complete_records = project.records(CompleteLabel)
    complete_labels = defaultdict(set)
    for record in complete_records:
        complete_labels[record.photo].add(record.label)
    shapes_by_photo = defaultdict(list)
    marks_by_photo = defaultdict(list)  # a drafted plane rests on drafts that may be left out
    for shape in (*candidates, *drafts_by_planes):
        if shape.photo in planes:
            marks_by_photo[shape.photo].append(shape)
    for shape in candidates:
        if drafts_from is None or not shape.is_faint(drafts_from):
            shapes_by_photo[shape.photo].append(shape)

    label_names = dict.fromkeys(label.name for label in labels)
    current_entries = {old.path: new for old, new in scan.matches}
    messages = Messages()
    photos = []
    for index, name in enumerate(sort_naturally(entries)):
        on_progress("Reading the labels", index, len(entries))
        entry = current_entries.get(name, entries[name])
        plane = planes.get(name)
        shapes = shapes_by_photo[name]
        if not (shapes or complete_labels[name] or entry.done or plane):
            continue
        file = project.absolute_path(entry.path)
        if replacement := scan.replaced.get(name):
            if replacement.frame != entry.frame:
                mismatch = size_mismatch_message(file, replacement.frame, entry.frame)
                messages.problems.append(f"{mismatch}; it was left out")
                continue
            messages.add_note("photo", "changed since it was labelled, and so not done", str(file))
        marks = sorted(marks_by_photo[name], key=lambda shape: shape.position)
        if reframing := scan.reframings.get(name):
            shapes = [reframing.apply_to_shape(shape) for shape in shapes]
            marks = [reframing.apply_to_shape(shape) for shape in marks]
            plane = reframing.apply_to_plane(plane) if plane else None
        placed_plane = None
        if plane:
            plane_marks = collect_plane_marks(plane, marks, labels, entry)
            fits[plane_marks.digest] = plane_marks.fit(fits.get(plane_marks.digest))
            placed_plane = fits[plane_marks.digest].plane
        photo = LabelledPhoto(
            path=file,
            frame=entry.frame,
            shapes=tuple(shapes),
            unlabelled=IncompleteLabels(label_names, complete_labels[name]),
            plane=plane,
            split=entry.split,
            done=entry.done,
            attributes=_photo_attributes(entry, placed_plane),
            placed_plane=placed_plane,
        )
        photos.append(photo)
    for name in sorted(scan.missing):
        messages.add_note("photo", "could not be found", name)
    reason = "" if drafts_from is None else f", for a score under {drafts_from:g}"
    left_out_count = shape_count - sum(map(len, shapes_by_photo.values()))
    messages.add_note("draft", f"left out{reason}", count=left_out_count)
    return ProjectLabels(labels, photos, notes=messages.notes, problems=messages.problems)


def _photo_attributes(entry: PhotoEntry, plane: PlacedPlane | None) -> dict[str, object]:
    """The entry's attributes, with the homography and with what an export needs to know."""
    attributes = dict(entry.attributes)
    if plane:
        values = plane.exported_homography.tolist(), plane.is_metric, plane.is_reliable
        attributes |= dict(zip(DERIVED_ATTRIBUTES, values, strict=True))
    unsized = get_extension(entry.attributes).get("unsized")
    attributes[EXTENSION_KEY] = {"hash": entry.hash, "unsized": unsized}
    return attributes


def is_project(source: Path) -> bool:
    """Whether a source of labels is a project or its folder, rather than a COCO file."""
    return source.is_dir() or source.suffix.lower() == PROJECT_SUFFIX


def read_dataset(source: Path, images: Path | None, on_progress: ProgressCallback) -> Dataset:
    """The photos to train on or to score, from a project or from a COCO file."""
    if is_project(source):
        with Project.open(project_file(source)) as project:
            dataset = _project_dataset(source, project, on_progress)
    else:
        dataset = _coco_dataset(source, images, on_progress)
    # Where there is no label at all, nobody has looked for anything.
    return dataset if dataset.labels else replace(dataset, photos=[])


def _project_dataset(source: Path, project: Project, on_progress: ProgressCallback) -> Dataset:
    scan = scan_photos(project, on_progress)
    project_labels = _labelled_photos(project, scan, on_progress)
    current_entries = {old.path: new for old, new in scan.matches}
    hashes = {}
    held_out: set[str] = set()
    for stored in project.records(PhotoEntry):
        entry = current_entries.get(stored.path, stored)
        file_entry = scan.replaced.get(stored.path, entry)
        known = entry.hash, file_entry.hash, get_extension(stored.attributes).get("origin")
        photo_hashes = frozenset(filter(None, known))
        hashes[project.absolute_path(entry.path)] = photo_hashes
        if is_held_out(entry.split):
            held_out |= photo_hashes
    return Dataset(
        source=source,
        labels=project_labels.labels,
        photos=project_labels.photos,
        problems=project_labels.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed_paths=frozenset(map(project.absolute_path, scan.replaced)),
    )


def _coco_dataset(source: Path, images: Path | None, on_progress: ProgressCallback) -> Dataset:
    coco = read_coco(source, images)
    hashes = {}
    held_out: set[str] = set()
    changed = set()
    for index, photo in enumerate(coco.photos):
        on_progress("Reading the photos", index, len(coco.photos))
        actual = _try_hash(photo.path)
        # Only our own exports say what was labelled, and what they made of it.
        stated = {
            photo.extension[name] for name in ("hash", "copy_hash") if name in photo.extension
        }
        if actual and stated and actual not in stated:
            changed.add(photo.path)
        photo_hashes = frozenset(filter(None, (actual, *stated)))
        hashes[photo.path] = photo_hashes
        if is_held_out(photo.split):
            held_out |= photo_hashes
    return Dataset(
        source=source,
        labels=[Label(name) for name in coco.categories],
        photos=settle_orientations([_oriented(photo) for photo in coco.photos], Messages()),
        problems=coco.problems,
        hashes=hashes,
        held_out_hashes=frozenset(held_out),
        changed_paths=frozenset(changed),
    )


def _try_hash(file: Path) -> str | None:
    """A file's SHA-256. None if it cannot be read, which is said when its pixels are wanted."""
    try:
        return file_sha256(file) if file.is_file() else None
    except (OSError, ValueError):
        return None


def _oriented(photo: LabelledPhoto) -> OrientedPhoto:
    """The photo's labels in the frame of its file, as EXIF orients it.

    A photo that is missing, or of another size, is named when its pixels are read.
    """
    with suppress(UserError):
        header = read_header(photo.path)
        unsized = photo.extension.get("unsized")
        if reframing := find_reframing(photo.frame, unsized, header.frame, header.orientation):
            reframed = reframing.apply_to_photo(photo)
            return OrientedPhoto(as_read=photo, reframed=reframed, orientation=header.orientation)
    return OrientedPhoto(as_read=photo, reframed=photo, orientation=UPRIGHT)
