"""Reading and exporting a project from Python."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from epviewer.api.coordinates import Box, Outline, to_box
from epviewer.formats.common.label_formats import (
    WRITABLE_FORMATS,
    default_export_format,
)
from epviewer.photos.decoder import read_header, size_mismatch_message
from epviewer.photos.listing import sort_naturally
from epviewer.records import labels
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.records.table import KnownTable
from epviewer.services.datasets import read_project_labels
from epviewer.services.exporting import export_labels
from epviewer.services.plane_marks import collect_plane_marks
from epviewer.services.requests import ExportRequest
from epviewer.store import project as store
from epviewer.store.photo_files import list_source_photos
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ignore_progress
from epviewer.util.text import format_list


@dataclass(frozen=True)
class Shape:
    """One labelled object of a photo."""

    label: str
    kind: str  # polygon, box, ellipse, polyline or point
    box: Box
    outlines: tuple[Outline, ...]  # one for each part
    attributes: Mapping[str, Any] = field(hash=False)
    draft: bool = False  # a model's suggestion that nobody has accepted
    score: float | None = None  # of a draft, from 0 to 1


@dataclass(frozen=True, eq=False)
class Photo:
    """A project's photo."""

    name: str  # its path from the project's folder, with forward slashes
    path: Path
    done: bool
    split: str
    shapes: tuple[Shape, ...] = field(repr=False)  # drafts only if they were asked for
    homography: list[list[float]] | None = field(repr=False)  # from the table to pixels
    metric: bool  # whether the homography takes metres
    reliable: bool  # whether its proportions are known to within 10%
    _labelled_photo: labels.LabelledPhoto | None = field(repr=False)
    _project_labels: list[labels.Label] = field(repr=False)


@dataclass(frozen=True)
class ExportReport:
    """What an export has to say."""

    summary: str
    notes: tuple[str, ...]  # on what the format could not carry
    problems: tuple[str, ...]  # a line for each photo that was left out or not copied


@dataclass(frozen=True, eq=False)
class Project:
    """A project as it was when it was opened."""

    path: Path
    labels: tuple[str, ...]
    photos: tuple[Photo, ...] = field(repr=False)
    problems: tuple[str, ...]  # a line for each photo whose labels no longer fit it

    def photo(self, name: str) -> Photo:
        """The photo of this name. Raises UserError if there is none."""
        if name not in self._photos_by_name:
            raise UserError(f"{self.path}: it has no photo {name}")
        return self._photos_by_name[name]

    @cached_property
    def _photos_by_name(self) -> dict[str, Photo]:
        return {photo.name: photo for photo in self.photos}

    def export(
        self,
        out: str | PathLike[str],
        format: str | None = None,
        *,
        drafts: bool = False,
        threshold: float | None = None,
        done: bool = False,
        photos: bool = True,
        force: bool = False,
    ) -> ExportReport:
        """Write the labels that the project has now, as `epviewer export` does. Raises UserError.

        `format` is a name such as "coco", "yolo", "masks" or "objects". The other arguments are
        the command's options of the same names.
        """
        formats = {str(label_format): label_format for label_format in WRITABLE_FORMATS}
        if format is not None and format not in formats:
            raise UserError(
                f"no format is called {format}; choose {format_list(WRITABLE_FORMATS, 'or')}"
            )
        request = ExportRequest(
            out=Path(out),
            format=formats[format] if format else default_export_format(Path(out)),
            force=force,
            with_photos=photos,
            done_only=done,
            with_drafts=drafts,
            threshold=threshold,
        )
        with store.Project.open(self.path) as project:
            outcome = export_labels(project, request, ignore_progress)
        return ExportReport(
            summary=outcome.summary, notes=tuple(outcome.notes), problems=tuple(outcome.problems)
        )


def open_project(path: str | PathLike[str], *, drafts: bool = False) -> Project:
    """Reads an .epv file, or a folder's labels.epv. Nothing is changed, and nothing stays open.

    With `drafts`, the photos have their drafted shapes and homographies too.
    """
    with gc_paused():
        return _read_project(Path(path), drafts)


def _read_project(path: Path, drafts: bool) -> Project:
    with store.Project.open(store.project_file(path)) as project:
        project_labels = read_project_labels(
            project, ignore_progress, -math.inf if drafts else None
        )
        splits = {entry.path: entry.split for entry in project.records(PhotoEntry)}
        # Working a name out asks the disk, so that is left for the photos that have moved.
        stored_names = {project.absolute_path(name): name for name in splits}
        labelled = {
            stored_names.get(photo.path) or project.relative_name(photo.path): photo
            for photo in project_labels.photos
        }
        sources = {source.path for source in project.records(PhotoSource)}
        if path.is_dir():
            sources.add(".")
        listed = list_source_photos(project, sources)
        listed |= list_source_photos(project, splits.keys() - listed)

    photos = []
    for name in sort_naturally({*labelled, *listed}):
        photo = Photo(
            name=name,
            path=project.absolute_path(name),
            done=False,
            split=splits.get(name, ""),
            shapes=(),
            homography=None,
            metric=False,
            reliable=False,
            _labelled_photo=None,
            _project_labels=project_labels.labels,
        )
        photos.append(_with_labels(photo, labelled[name]) if name in labelled else photo)
    return Project(
        path=project.path,
        labels=tuple(label.name for label in project_labels.labels),
        photos=tuple(photos),
        problems=tuple(project_labels.problems),
    )


def _with_labels(photo: Photo, labelled_photo: labels.LabelledPhoto) -> Photo:
    plane = labelled_photo.placed_plane
    return replace(
        photo,
        done=labelled_photo.done,
        split=labelled_photo.split,
        shapes=tuple(_to_public_shape(shape) for shape in labelled_photo.shapes),
        homography=plane.exported_homography.tolist() if plane else None,
        metric=bool(plane and plane.is_metric),
        reliable=bool(plane and plane.is_reliable),
        _labelled_photo=labelled_photo,
    )


def load_known_table(photo: Photo) -> KnownTable | None:
    """The table from the photo's stored homography, if that is meant for pursuits."""
    labelled = photo._labelled_photo
    if not (labelled and labelled.plane and labelled.plane.for_pursuit) or labelled.plane.draft:
        return None
    header = read_header(photo.path)
    if header.frame != labelled.frame:
        raise UserError(size_mismatch_message(photo.path, header.frame, labelled.frame))
    entry = PhotoEntry(photo.name, header.frame.width, header.frame.height, focal=header.focal)
    plane_marks = collect_plane_marks(labelled.plane, labelled.shapes, photo._project_labels, entry)
    return plane_marks.known_table()


def _to_public_shape(shape: labels.Shape) -> Shape:
    attributes = {
        name: value for name, value in shape.attributes.items() if name != labels.EXTENSION_KEY
    }
    return Shape(
        label=shape.label,
        kind=shape.kind.value,
        box=to_box(shape.box),
        outlines=shape.outline_points,
        attributes=attributes,
        draft=shape.draft,
        score=shape.score if shape.draft else None,
    )
