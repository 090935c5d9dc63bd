"""The steps of a pursuit, as the Python interface gives them."""

from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from typing import Unpack

import numpy as np

from epviewer.api.arguments import checked_whole_number
from epviewer.api.coordinates import Matrix, Outline, Point, to_matrix
from epviewer.api.figures import Figure, FigureKeywords, draw_run
from epviewer.api.objects import Detection, Scene, to_public_detections, to_public_scene
from epviewer.api.questions import Question, to_public_questions
from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Ints, Pixels
from epviewer.pursuit import narration, scene_pixels
from epviewer.records import labels, steps
from epviewer.records.paper import FigureKind
from epviewer.workspace.pursue.run_files import PhotoRun

NOTEBOOK_LAYERS = ("table", "annocells", "detections")


@dataclass(frozen=True)
class StepSource:
    """What a public step is made from: its run up to that step, and the run's threshold."""

    photo_run: PhotoRun
    threshold: float

    @property
    def record(self) -> steps.Step:
        return self.photo_run.run.steps[-1]


@dataclass(frozen=True)
class Step:
    """What a pursuit asked in one step, and what it believed afterwards.

    Its fields are plain values. Its arrays are made when first read, and are the caller's own. Most
    have a row for each of the 1,036 annocells, and are None for a method with no scene model.
    """

    number: int  # step 0 asks nothing
    questions: tuple[Question, ...]  # this step's
    detections: tuple[Detection, ...]  # by all the answers so far, the best first
    lost: tuple[Detection, ...] = field(repr=False)  # earlier ones that are now all but ruled out
    table: Outline | None = field(repr=False)  # the top's
    table_sure: bool | None  # that the outline is the top's
    table_corners: tuple[Point | None, ...] | None  # four, with None for one that is not fixed
    homography: Matrix | None  # from metres on the table to pixels
    focal: float | None  # pixels
    reliable: bool | None  # that the homography's proportions are within 10%
    scenes: tuple[Scene, ...] = field(repr=False)
    note: str | None  # a sentence, if no table was found or it is unsure
    is_last: bool
    source: InitVar[StepSource]

    def __post_init__(self, source: StepSource) -> None:
        self._source: StepSource  # no field, so that `dataclasses.asdict` gives plain values
        object.__setattr__(self, "_source", source)

    @property
    def categories(self) -> tuple[str, ...]:
        """The names of the columns of `chances`."""
        return tuple(self._source.photo_run.run.category_names)

    @cached_property
    def image(self) -> Pixels:
        """The upright photo, of shape (height, width, 3). It is shared, and so read-only."""
        pixels = self._source.photo_run.photo.pixels.view()
        pixels.flags.writeable = False
        return pixels

    @cached_property
    def annocells(self) -> Floats:
        """Each annocell's box in pixels, of shape (1036, 4). It may reach beyond the photo."""
        return self._source.photo_run.photo.frame.to_pixels(annocells.BOXES)

    @cached_property
    def levels(self) -> Ints:
        """Each annocell's level, from 0 for the whole photo to 3."""
        return annocells.LEVELS.copy()

    @cached_property
    def asked(self) -> Ints:
        """The annocells of all the questions so far, in the order in which they were asked."""
        return steps.asked_cells(self._source.photo_run.run.steps).astype(int)

    @cached_property
    def askable(self) -> Bools:
        """Whether each annocell shows some of the photo, and has not been asked about."""
        return self._askable()

    @cached_property
    def entropies(self) -> Floats | None:
        """Bits of doubt about what each annocell holds, and zero for one that is not askable."""
        belief = self._source.record.belief
        return np.where(self._askable(), belief.entropies.astype(float), 0) if belief else None

    @cached_property
    def all_entropies(self) -> Floats | None:
        """As `entropies`, but also of the annocells that are not askable."""
        belief = self._source.record.belief
        return belief.entropies.astype(float) if belief else None

    @cached_property
    def information(self) -> Floats | None:
        """Bits that each annocell's answer is expected to give, and zero if it is not askable."""
        diagnostics = self._source.record.diagnostics
        if not diagnostics:
            return None
        return np.where(self._askable(), diagnostics.information.astype(float), 0)

    @cached_property
    def chances(self) -> Floats | None:
        """That an annocell wholly holds an object of a category, of shape (1036, categories)."""
        belief = self._source.record.belief
        return belief.chances.astype(float).clip(0, 1) if belief else None

    @cached_property
    def annoints(self) -> Floats | None:
        """The probability of each set of categories, of shape (1036, 2 ** categories).

        In a column's number, the first category is the lowest bit.
        """
        belief = self._source.record.belief
        return belief.marginals.astype(float) if belief else None

    def detections_in(self, annocell: int) -> tuple[Detection, ...]:
        """The detections that lie wholly in an annocell: an answer to be corrected."""
        annocell = checked_whole_number("annocell", annocell, most=annocells.CELL_COUNT - 1)
        frame = self._source.photo_run.photo.frame
        pixel_boxes = np.reshape([detection.box for detection in self.detections], (-1, 4))
        unit_boxes = boxes.intersection(frame.to_unit(pixel_boxes), frame.photo_box)
        is_inside = boxes.contains(annocells.BOXES[annocell], unit_boxes)
        return tuple(self.detections[row] for row in np.flatnonzero(is_inside))

    def figure(self, kind: str = "step", **options: Unpack[FigureKeywords]) -> Figure:
        """A figure of this step. One of questions or maps has the steps that led to it too."""
        options.setdefault("threshold", self._source.threshold)
        if kind == FigureKind.ANSWERS:
            options.setdefault("steps", self.number)
        return draw_run(self._source.photo_run, kind, options)

    def _repr_png_(self) -> bytes:
        return self.figure(layers=NOTEBOOK_LAYERS)._repr_png_()

    def _askable(self) -> Bools:
        photo_run = self._source.photo_run
        is_askable = annocells.overlaps_photo(photo_run.photo.frame)
        is_askable[steps.asked_cells(photo_run.run.steps)] = False
        return is_askable


def to_public_step(photo_run: PhotoRun, number: int, threshold: float) -> Step:
    """One of a run's steps in pixels, without the detections that score under `threshold`."""
    run_so_far = replace(photo_run.run, steps=photo_run.run.steps[: number + 1])
    step = run_so_far.steps[-1]
    names = run_so_far.category_names
    frame = photo_run.photo.frame
    table = step.belief.table if step.belief else None
    plane = table.plane if table else None
    scenes = step.belief.scenes if step.belief else ()
    lost = step.diagnostics.lost_objects if step.diagnostics else None
    return Step(
        number=step.number,
        questions=tuple(to_public_questions(step, frame, names)),
        detections=tuple(to_public_detections(step.detections.above_threshold(threshold), names)),
        lost=tuple(to_public_detections(lost, names)) if lost else (),
        table=labels.as_points(frame.to_pixels(table.outline)) if table else None,
        table_sure=bool(table.is_sure) if table and plane else None,
        table_corners=scene_pixels.corner_pixels(table, frame) if table else None,
        homography=to_matrix(plane.homography) if plane else None,
        focal=float(plane.focal) if plane else None,
        reliable=bool(plane.is_reliable) if plane else None,
        scenes=tuple(to_public_scene(scene, frame, names) for scene in scenes),
        note=narration.table_note(step),
        is_last=bool(step.is_last),
        source=StepSource(replace(photo_run, run=run_so_far), threshold),
    )
