"""The Python interface: plain, read-only records in pixels. Import its names from `epviewer`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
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
        for photo in self.photos:
            if photo.name == name:
                return photo
        raise UserError(f"{self.path}: it has no photo {name}")


@dataclass(frozen=True)
class Question:
    box: Box  # a square, which may reach into the padding beyond the photo
    level: int  # its side is the photo's longer side over 2 ** level
    expected_bits: float | None  # None unless it was chosen by that


@dataclass(frozen=True)
class Detection:
    category: str
    box: Box
    score: float
    place: Point | None  # metres on the table, where that is known


@dataclass(frozen=True)
class Step:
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
    ) -> Iterator[Step]:
        """The steps from 0 on, each worked out when it is asked for.

        A project's photo brings its stored homography, as in the window; a path does not.
        Detections that score under `threshold` are left out. The rest is as for `epviewer detect`.
        """
        settings = PursuitSettings(
            PursuitMethod(method),
            questions,
            seed,
            None if rule is None else QuestionRule(rule),
            None if prior is None else PriorKind(prior),
        )
        if questions is not None and not settings.method.takes_budget:
            raise ValueError(f"the method {method} takes no number of questions")
        if min(questions or 0, seed) < 0:
            raise ValueError("neither questions nor seed may be negative")
        decoded = read_photo(photo.path if isinstance(photo, Photo) else Path(photo))
        known = _load_known_table(photo) if isinstance(photo, Photo) else None
        run = self._detector.pursue(decoded, settings, known)
        return (_to_public_step(step, decoded.frame, self.categories, threshold) for step in run)


def load_detector(
    model: str | PathLike[str] | None = None, *, recipe: str = "default", device: str = "auto"
) -> Detector:
    """The recipe's shipped model, or a folder made by `epviewer train`, which brings its recipe.

    The first call on a machine downloads the networks' weights and compiles the sampler.
    """
    folder = None if model is None else Path(model)
    return Detector(recipes.load_detector(folder, Recipe(recipe), DeviceChoice(device)))


def open_project(path: str | PathLike[str]) -> Project:
    """Reads an .epv file, or a folder's labels.epv. Nothing is changed, and nothing stays open."""
    with store.Project.open(store.project_file(Path(path))) as project:
        found = read_project_labels(project, ignore_progress)
        summaries = project.photo_summaries()
        labelled = {project.relative_name(photo.path): photo for photo in found.photos}
        sources = [source.path for source in project.records(PhotoSource)] + ["."] * Path(
            path
        ).is_dir()
        listed = list_source_photos(project, {*sources, *summaries})

    def photo(name: str) -> Photo:
        file = project.absolute_path(name)
        own = labelled.get(name)
        if own is None:
            split = summaries[name].split if name in summaries else ""
            return Photo(name, file, False, split, (), None, False, None, found.labels)
        homography, metric, _ = map(own.attributes.get, DERIVED_ATTRIBUTES)
        facts = (
            own.done,
            own.split,
            tuple(map(_to_public_shape, own.shapes)),
            homography,
            bool(metric),
        )
        return Photo(name, file, *facts, own, found.labels)

    photos = tuple(map(photo, sort_naturally({*labelled, *listed})))
    names = tuple(label.name for label in found.labels)
    return Project(project.path, names, photos, tuple(found.problems))


def _load_known_table(photo: Photo) -> KnownTable | None:
    own = photo._labelled_photo
    if not (own and own.plane and own.plane.for_pursuit):
        return None
    header = read_header(photo.path)
    if header.frame != own.frame:
        raise UserError(size_mismatch_message(photo.path, header.frame, own.frame))
    entry = PhotoEntry(photo.name, own.frame.width, own.frame.height, focal=header.focal)
    return collect_plane_marks(own.plane, own.shapes, photo._project_labels, entry).known_table()


def _to_box(corners: Floats) -> Box:
    left, top, right, bottom = map(float, corners)
    return left, top, right, bottom


def _to_public_shape(shape: labels.Shape) -> Shape:
    attributes = {
        name: value for name, value in shape.attributes.items() if name != labels.EXTENSION_KEY
    }
    return Shape(
        shape.label, shape.kind.value, _to_box(shape.box), shape.outline_points, attributes
    )


def _to_public_step(
    step: steps.Step, frame: Frame, names: tuple[str, ...], threshold: float
) -> Step:
    questions = tuple(
        Question(
            _to_box(frame.to_pixels(annocells.BOXES[cell])),
            int(annocells.LEVELS[cell]),
            None if step.expected_information is None else float(step.expected_information[row]),
        )
        for row, cell in enumerate(step.answers.cells)
    )
    detections = tuple(_to_public_detections(step.detections.above_threshold(threshold), names))
    table = step.belief.table if step.belief else None
    outline = labels.as_points(frame.to_pixels(table.outline)) if table else None
    return Step(step.number, questions, detections, outline, step.note, bool(step.is_last))


def _to_public_detections(found: Detections, names: tuple[str, ...]) -> Iterator[Detection]:
    for row, category in enumerate(found.categories):
        x, y = (
            found.table_positions.positions[row].tolist()
            if found.table_positions
            else (math.nan, math.nan)
        )
        place = None if math.isnan(x) else (x, y)
        yield Detection(names[category], _to_box(found.boxes[row]), float(found.scores[row]), place)
