"""The Python interface: plain, read-only records in pixels. Import its names from `epviewer`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from epviewer.formats.own import DERIVED
from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.pursuit import detector, recipes
from epviewer.pursuit.settings import Device, Method, Prior, Recipe, Rule, Settings
from epviewer.scene import labels, steps
from epviewer.scene.detections import THRESHOLD, Detections
from epviewer.scene.errors import UserError
from epviewer.scene.folders import in_natural_order
from epviewer.scene.photo import read_header, read_photo, size_mismatch
from epviewer.scene.progress import silent
from epviewer.scene.records import PhotoEntry, Source
from epviewer.scene.table import KnownTable
from epviewer.store import project as store
from epviewer.store.photo_files import photos_under
from epviewer.workspace.marks import marks_of
from epviewer.workspace.material import labelled_photos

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
    _labelled: labels.LabelledPhoto | None = field(repr=False)
    _labels: list[labels.Label] = field(repr=False)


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

    def __init__(self, loaded: detector.Detector) -> None:
        self._loaded = loaded
        self.categories: tuple[str, ...] = tuple(loaded.names)

    def pursue(
        self,
        photo: Photo | str | PathLike[str],
        *,
        method: str = "ep",
        questions: int | None = None,
        seed: int = 0,
        rule: str | None = None,
        prior: str | None = None,
        threshold: float = THRESHOLD,
    ) -> Iterator[Step]:
        """The steps from 0 on, each worked out when it is asked for.

        A project's photo brings its stored homography, as in the window; a path does not.
        Detections that score under `threshold` are left out. The rest is as for `epviewer detect`.
        """
        settings = Settings(
            Method(method),
            questions,
            seed,
            None if rule is None else Rule(rule),
            None if prior is None else Prior(prior),
        )
        if questions is not None and not settings.method.takes_budget:
            raise ValueError(f"the method {method} takes no number of questions")
        if min(questions or 0, seed) < 0:
            raise ValueError("neither questions nor seed may be negative")
        decoded = read_photo(photo.path if isinstance(photo, Photo) else Path(photo))
        known = _stored_table(photo) if isinstance(photo, Photo) else None
        run = self._loaded.steps(decoded, settings, known)
        return (_step(step, decoded.frame, self.categories, threshold) for step in run)


def load_detector(
    model: str | PathLike[str] | None = None, *, recipe: str = "default", device: str = "auto"
) -> Detector:
    """The recipe's shipped model, or a folder made by `epviewer train`, which brings its recipe.

    The first call on a machine downloads the networks' weights and compiles the sampler.
    """
    folder = None if model is None else Path(model)
    return Detector(recipes.load_detector(folder, Recipe(recipe), Device(device)))


def open_project(path: str | PathLike[str]) -> Project:
    """Reads an .epv file, or a folder's labels.epv. Nothing is changed, and nothing stays open."""
    with store.Project.open(store.project_file(Path(path))) as project:
        found, summaries = labelled_photos(project, silent), project.summaries()
        labelled = {project.name_of(photo.path): photo for photo in found.photos}
        sources = [source.path for source in project.records(Source)] + ["."] * Path(path).is_dir()
        listed = photos_under(project, {*sources, *summaries})

    def photo(name: str) -> Photo:
        file, own = project.file_of(name), labelled.get(name)
        if own is None:
            split = summaries[name].split if name in summaries else ""
            return Photo(name, file, False, split, (), None, False, None, found.labels)
        homography, metric, _ = map(own.attributes.get, DERIVED)
        facts = own.done, own.split, tuple(map(_shape, own.shapes)), homography, bool(metric)
        return Photo(name, file, *facts, own, found.labels)

    photos = tuple(map(photo, in_natural_order({*labelled, *listed})))
    names = tuple(label.name for label in found.labels)
    return Project(project.path, names, photos, tuple(found.problems))


def _stored_table(photo: Photo) -> KnownTable | None:
    own = photo._labelled
    if not (own and own.plane and own.plane.for_pursuit):
        return None
    header = read_header(photo.path)
    if header.frame != own.frame:
        raise UserError(size_mismatch(photo.path, header.frame, own.frame))
    entry = PhotoEntry(photo.name, own.frame.width, own.frame.height, focal=header.focal)
    return marks_of(own.plane, own.shapes, photo._labels, entry).known_table()


def _box(corners: Floats) -> Box:
    left, top, right, bottom = map(float, corners)
    return left, top, right, bottom


def _shape(shape: labels.Shape) -> Shape:
    attributes = {name: value for name, value in shape.attributes.items() if name != labels.OWN}
    return Shape(shape.label, shape.kind.value, _box(shape.box), shape.drawn, attributes)


def _step(step: steps.Step, frame: Frame, names: tuple[str, ...], threshold: float) -> Step:
    questions = tuple(
        Question(
            _box(frame.to_pixels(annocells.BOXES[cell])),
            int(annocells.LEVELS[cell]),
            None if step.gains is None else float(step.gains[row]),
        )
        for row, cell in enumerate(step.answers.cells)
    )
    detections = tuple(_detections(step.detections.above(threshold), names))
    table = step.belief.table if step.belief else None
    outline = labels.as_points(frame.to_pixels(table.outline)) if table else None
    return Step(step.number, questions, detections, outline, step.note, bool(step.is_last))


def _detections(found: Detections, names: tuple[str, ...]) -> Iterator[Detection]:
    for row, category in enumerate(found.categories):
        x, y = found.places.positions[row].tolist() if found.places else (math.nan, math.nan)
        place = None if math.isnan(x) else (x, y)
        yield Detection(names[category], _box(found.boxes[row]), float(found.scores[row]), place)
