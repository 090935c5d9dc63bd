"""Detections and sampled scenes, as the Python interface gives them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from epviewer.api.coordinates import Box, Matrix, Outline, Point, to_box, to_matrix
from epviewer.geometry import ellipses
from epviewer.geometry.frame import Frame
from epviewer.pursuit import scene_pixels
from epviewer.records import labels
from epviewer.records.detections import Detections
from epviewer.records.steps import SampledScene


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
    outlines: tuple[Outline, ...] = field(repr=False)  # one for each visible part, if outlined
    ellipse: Ellipse | None
    identity: int | None  # the same number for one object at every step of a run
    # The terms of the score's log odds, by name. Empty if the method does not tell them apart.
    odds: Mapping[str, float] = field(hash=False, repr=False)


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


def to_public_detections(
    detections: Detections, category_names: Sequence[str]
) -> Iterator[Detection]:
    identities = detections.identities
    odds = detections.odds
    for row, category in enumerate(detections.categories):
        outline = detections.outlines[row] if detections.outlines else None
        yield Detection(
            category=category_names[category],
            box=to_box(detections.boxes[row]),
            score=float(detections.scores[row]),
            place=_table_position(detections, row),
            outlines=tuple(map(labels.as_points, outline.parts)) if outline else (),
            ellipse=_to_public_ellipse(outline.ellipse) if outline and outline.ellipse else None,
            identity=None if identities is None else int(identities[row]),
            odds=dict(zip(odds.names, odds.log_odds[row].tolist(), strict=True)) if odds else {},
        )


def to_public_scene(scene: SampledScene, frame: Frame, category_names: Sequence[str]) -> Scene:
    categories, pixel_boxes = scene_pixels.object_boxes(scene, frame)
    return Scene(
        weight=float(scene.weight),
        homography=to_matrix(scene_pixels.scene_homography(scene, frame)),
        objects=tuple(
            SceneObject(category=category_names[category], box=to_box(box))
            for category, box in zip(categories, pixel_boxes, strict=True)
        ),
    )


def _to_public_ellipse(ellipse: ellipses.Ellipse) -> Ellipse:
    return Ellipse(
        centre=(float(ellipse.x), float(ellipse.y)),
        radii=(float(ellipse.major), float(ellipse.minor)),
        degrees=math.degrees(ellipse.angle),
    )


def _table_position(detections: Detections, row: int) -> Point | None:
    if not detections.table_positions:
        return None
    x, y = detections.table_positions.positions[row].tolist()
    return None if math.isnan(x) else (x, y)
