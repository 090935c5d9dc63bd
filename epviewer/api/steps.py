"""The steps of a pursuit, as the Python interface gives them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from epviewer.api.coordinates import Box, Matrix, Outline, Point, to_box, to_matrix
from epviewer.geometry import annocells, ellipses
from epviewer.geometry.frame import Frame
from epviewer.pursuit import narration, scene_pixels
from epviewer.records import labels, steps
from epviewer.records.detections import Detections


@dataclass(frozen=True)
class Question:
    """An annocell that a step asked about."""

    box: Box  # a square, which may reach into the padding beyond the photo
    level: int  # its side is the photo's longer side over 2 ** level
    expected_bits: float | None  # None unless it was chosen by that


@dataclass(frozen=True)
class Ellipse:
    """A plate's whole rim, also where that is hidden or out of the photo."""

    centre: Point
    radii: tuple[float, float]  # the larger first
    degrees: float  # clockwise from the x axis to the first radius


@dataclass(frozen=True)
class Detection:
    """One object that a pursuit believes in."""

    category: str
    box: Box
    score: float
    place: Point | None  # metres on the table, where that is known
    outlines: tuple[Outline, ...]  # one for each visible part; none if it was not outlined
    ellipse: Ellipse | None


@dataclass(frozen=True)
class SceneObject:
    """An object of a sampled scene. It need not have been sighted."""

    category: str
    box: Box


@dataclass(frozen=True)
class Scene:
    """One draw from the posterior: a table, a camera and the objects on the table."""

    weight: float
    homography: Matrix  # from metres on its own table to pixels
    objects: tuple[SceneObject, ...]


@dataclass(frozen=True)
class Step:
    """What a pursuit asked in one step, and what it believed afterwards."""

    number: int  # step 0 asks nothing
    questions: tuple[Question, ...]  # this step's
    detections: tuple[Detection, ...]  # by all the answers so far, the best first
    table: Outline | None  # the top's
    table_sure: bool | None  # that the outline is the top's
    table_corners: tuple[Point | None, ...] | None  # four, with None for one that is not fixed
    homography: Matrix | None  # from metres on the table to pixels
    focal: float | None  # pixels
    reliable: bool | None  # that the homography's proportions are within 10%
    scenes: tuple[Scene, ...] = field(repr=False)
    note: str | None  # a sentence, if no table was found or it is unsure
    is_last: bool


def to_public_step(
    step: steps.Step, frame: Frame, category_names: tuple[str, ...], threshold: float
) -> Step:
    """The step in pixels, without the detections that score under `threshold`."""
    detections = step.detections.above_threshold(threshold)
    table = step.belief.table if step.belief else None
    plane = table.plane if table else None
    scenes = step.belief.scenes if step.belief else ()
    return Step(
        number=step.number,
        questions=tuple(_to_public_questions(step, frame)),
        detections=tuple(_to_public_detections(detections, category_names)),
        table=labels.as_points(frame.to_pixels(table.outline)) if table else None,
        table_sure=bool(table.is_sure) if table and plane else None,
        table_corners=scene_pixels.corner_pixels(table, frame) if table else None,
        homography=to_matrix(plane.homography) if plane else None,
        focal=float(plane.focal) if plane else None,
        reliable=bool(plane.is_reliable) if plane else None,
        scenes=tuple(_to_public_scene(scene, frame, category_names) for scene in scenes),
        note=narration.table_note(step),
        is_last=bool(step.is_last),
    )


def _to_public_questions(step: steps.Step, frame: Frame) -> Iterator[Question]:
    information = step.expected_information
    for row, cell in enumerate(step.answers.cells):
        yield Question(
            box=to_box(frame.to_pixels(annocells.BOXES[cell])),
            level=int(annocells.LEVELS[cell]),
            expected_bits=None if information is None else float(information[row]),
        )


def _to_public_detections(
    detections: Detections, category_names: tuple[str, ...]
) -> Iterator[Detection]:
    for row, category in enumerate(detections.categories):
        outline = detections.outlines[row] if detections.outlines else None
        yield Detection(
            category=category_names[category],
            box=to_box(detections.boxes[row]),
            score=float(detections.scores[row]),
            place=_table_position(detections, row),
            outlines=tuple(map(labels.as_points, outline.parts)) if outline else (),
            ellipse=_to_public_ellipse(outline.ellipse) if outline and outline.ellipse else None,
        )


def _to_public_ellipse(ellipse: ellipses.Ellipse) -> Ellipse:
    return Ellipse(
        centre=(float(ellipse.x), float(ellipse.y)),
        radii=(float(ellipse.major), float(ellipse.minor)),
        degrees=math.degrees(ellipse.angle),
    )


def _to_public_scene(
    scene: steps.SampledScene, frame: Frame, category_names: tuple[str, ...]
) -> Scene:
    categories, pixel_boxes = scene_pixels.object_boxes(scene, frame)
    return Scene(
        weight=float(scene.weight),
        homography=to_matrix(scene_pixels.scene_homography(scene, frame)),
        objects=tuple(
            SceneObject(category=category_names[category], box=to_box(box))
            for category, box in zip(categories, pixel_boxes, strict=True)
        ),
    )


def _table_position(detections: Detections, row: int) -> Point | None:
    if not detections.table_positions:
        return None
    x, y = detections.table_positions.positions[row].tolist()
    return None if math.isnan(x) else (x, y)
