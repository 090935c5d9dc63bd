"""The Python interface: plain, read-only records in pixels. Import its names from `epviewer`."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from epviewer.formats.common.extension import DERIVED_ATTRIBUTES
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import read_header, read_photo, size_mismatch_message
from epviewer.photos.listing import sort_naturally
from epviewer.pursuit import detector, recipes
from epviewer.pursuit.settings import (
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records import labels, steps
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.network_choice import DetectorOptions, NetworkSource
from epviewer.records.project import PhotoEntry, PhotoSource
from epviewer.records.table import KnownTable
from epviewer.services.datasets import read_project_labels
from epviewer.services.plane_marks import collect_plane_marks
from epviewer.store import project as store
from epviewer.store.photo_files import list_source_photos
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress

Box = tuple[float, float, float, float]  # left, top, right, bottom
Point = tuple[float, float]
Outline = tuple[Point, ...]


@dataclass(frozen=True)
class Shape:
    """One labelled object of a photo."""

    label: str
    kind: str  # polygon, box, ellipse, polyline or point
    box: Box
    outlines: tuple[Outline, ...]  # one for each part
    attributes: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True, eq=False)
class Photo:
    """A project's photo."""

    name: str  # its path from the project's folder, with forward slashes
    path: Path
    done: bool
    split: str
    shapes: tuple[Shape, ...] = field(repr=False)  # without drafts
    homography: list[list[float]] | None = field(repr=False)  # from the table to pixels
    metric: bool  # whether the homography takes metres
    _labelled_photo: labels.LabelledPhoto | None = field(repr=False)
    _project_labels: list[labels.Label] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Project:
    """A project as it was when it was opened."""

    path: Path
    labels: tuple[str, ...]
    photos: tuple[Photo, ...] = field(repr=False)
    problems: tuple[str, ...]  # a line for each photo whose labels no longer fit it

    def photo(self, name: str) -> Photo:
        """The photo of this name. Raises UserError if there is none."""
        for photo in self.photos:
            if photo.name == name:
                return photo
        raise UserError(f"{self.path}: it has no photo {name}")


@dataclass(frozen=True)
class Question:
    """An annocell that a step asked about."""

    box: Box  # a square, which may reach into the padding beyond the photo
    level: int  # its side is the photo's longer side over 2 ** level
    expected_bits: float | None  # None unless it was chosen by that


@dataclass(frozen=True)
class Detection:
    """One object that a pursuit believes in."""

    category: str
    box: Box
    score: float
    place: Point | None  # metres on the table, where that is known


@dataclass(frozen=True)
class Step:
    """What a pursuit asked in one step, and what it believed afterwards."""

    number: int  # step 0 asks nothing
    questions: tuple[Question, ...]  # this step's
    detections: tuple[Detection, ...]  # by all the answers so far, the best first
    table: Outline | None
    note: str | None  # a sentence, if no table was found
    is_last: bool


class Detector:
    """A model with its networks loaded. `load_detector` makes one."""

    def __init__(self, loaded: detector.RecipeDetector) -> None:
        self._detector = loaded
        self.categories: tuple[str, ...] = tuple(loaded.category_names)
        self.networks: tuple[str, ...] = tuple(loaded.network_names)
        self.notes: tuple[str, ...] = tuple(loaded.notes)  # on what has nothing fitted

    def pursue(
        self,
        photo: Photo | str | PathLike[str],
        *,
        method: str = "ep",
        questions: int | None = None,
        seed: int = 0,
        rule: str | None = None,
        prior: str | None = None,
        threshold: float = SCORE_THRESHOLD,
        boxes_only: bool = False,
    ) -> Iterator[Step]:
        """The steps from 0 on, each worked out when it is asked for.

        A project's photo brings its stored homography, as in the window; a path does not.
        Detections that score under `threshold` are left out. The rest is as for `epviewer detect`.
        """
        settings = PursuitSettings(
            method=PursuitMethod(method),
            questions=questions,
            seed=seed,
            rule=None if rule is None else QuestionRule(rule),
            prior=None if prior is None else PriorKind(prior),
            boxes_only=boxes_only,
        )
        if questions is not None and not settings.method.takes_budget:
            raise ValueError(f"the method {method} takes no number of questions")
        if seed < 0 or (questions is not None and questions < 0):
            raise ValueError("neither questions nor seed may be negative")
        decoded = read_photo(photo.path if isinstance(photo, Photo) else Path(photo))
        known_table = _load_known_table(photo) if isinstance(photo, Photo) else None
        run = self._detector.pursue(decoded, settings, known_table)
        return (_to_public_step(step, decoded.frame, self.categories, threshold) for step in run)


def load_detector(
    model: str | PathLike[str] | None = None,
    *,
    recipe: str = "default",
    device: str = "auto",
    networks: NetworkSource | Iterable[NetworkSource] | None = None,
    find: str | Iterable[str] | None = None,
) -> Detector:
    """The recipe's shipped model, or a folder made by `epviewer train`, which brings its recipe.

    `networks` take the place of the model's own. Each is "detr" or "owl", the hub name or the
    folder of a transformers detector, or a function from a PIL image to rows of a name, a score
    and a box. `find` names further categories. Each of the detector's `notes` is also a warning.

    The first call on a machine downloads the networks and prepares them, which takes minutes.
    """
    folder = None if model is None else Path(model)
    options = DetectorOptions.parse(networks, find)
    loaded = recipes.load_detector(folder, Recipe(recipe), DeviceChoice(device), options=options)
    for note in loaded.notes:
        warnings.warn(note, stacklevel=2)
    return Detector(loaded)


def open_project(path: str | PathLike[str]) -> Project:
    """Reads an .epv file, or a folder's labels.epv. Nothing is changed, and nothing stays open."""
    with store.Project.open(store.project_file(Path(path))) as project:
        project_labels = read_project_labels(project, ignore_progress)
        summaries = project.photo_summaries()
        labelled = {project.relative_name(photo.path): photo for photo in project_labels.photos}
        sources = {source.path for source in project.records(PhotoSource)}
        if Path(path).is_dir():
            sources.add(".")
        listed = list_source_photos(project, {*sources, *summaries})

    photos = []
    for name in sort_naturally({*labelled, *listed}):
        photo = Photo(
            name=name,
            path=project.absolute_path(name),
            done=False,
            split=summaries[name].split if name in summaries else "",
            shapes=(),
            homography=None,
            metric=False,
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
    homography, metric, _ = (labelled_photo.attributes.get(name) for name in DERIVED_ATTRIBUTES)
    return replace(
        photo,
        done=labelled_photo.done,
        split=labelled_photo.split,
        shapes=tuple(_to_public_shape(shape) for shape in labelled_photo.shapes),
        homography=homography,
        metric=bool(metric),
        _labelled_photo=labelled_photo,
    )


def _load_known_table(photo: Photo) -> KnownTable | None:
    """The table from the photo's stored homography, if that is meant for pursuits."""
    labelled = photo._labelled_photo
    if not (labelled and labelled.plane and labelled.plane.for_pursuit):
        return None
    header = read_header(photo.path)
    if header.frame != labelled.frame:
        raise UserError(size_mismatch_message(photo.path, header.frame, labelled.frame))
    entry = PhotoEntry(photo.name, header.frame.width, header.frame.height, focal=header.focal)
    plane_marks = collect_plane_marks(labelled.plane, labelled.shapes, photo._project_labels, entry)
    return plane_marks.known_table()


def _to_box(corners: Floats) -> Box:
    left, top, right, bottom = map(float, corners)
    return left, top, right, bottom


def _to_public_shape(shape: labels.Shape) -> Shape:
    attributes = {
        name: value for name, value in shape.attributes.items() if name != labels.EXTENSION_KEY
    }
    return Shape(
        label=shape.label,
        kind=shape.kind.value,
        box=_to_box(shape.box),
        outlines=shape.outline_points,
        attributes=attributes,
    )


def _to_public_step(
    step: steps.Step, frame: Frame, category_names: tuple[str, ...], threshold: float
) -> Step:
    detections = step.detections.above_threshold(threshold)
    table = step.belief.table if step.belief else None
    return Step(
        number=step.number,
        questions=tuple(_to_public_questions(step, frame)),
        detections=tuple(_to_public_detections(detections, category_names)),
        table=labels.as_points(frame.to_pixels(table.outline)) if table else None,
        note=step.note,
        is_last=bool(step.is_last),
    )


def _to_public_questions(step: steps.Step, frame: Frame) -> Iterator[Question]:
    information = step.expected_information
    for row, cell in enumerate(step.answers.cells):
        yield Question(
            box=_to_box(frame.to_pixels(annocells.BOXES[cell])),
            level=int(annocells.LEVELS[cell]),
            expected_bits=None if information is None else float(information[row]),
        )


def _to_public_detections(
    detections: Detections, category_names: tuple[str, ...]
) -> Iterator[Detection]:
    for row, category in enumerate(detections.categories):
        yield Detection(
            category=category_names[category],
            box=_to_box(detections.boxes[row]),
            score=float(detections.scores[row]),
            place=_table_position(detections, row),
        )


def _table_position(detections: Detections, row: int) -> Point | None:
    if not detections.table_positions:
        return None
    x, y = detections.table_positions.positions[row].tolist()
    return None if math.isnan(x) else (x, y)
