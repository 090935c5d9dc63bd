"""Drawn tables with a known top, and a segmenter that answers from the drawing."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import Camera
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.table_top.finder import TopClues, TopFinder
from epviewer.inference.table_top.records import TableObjects, TableSightings
from epviewer.records.masks import MaskReading, PromptReadings

FRAME = Frame(480, 360)
PHOTO_BOX = np.array([0.0, 0.0, FRAME.width, FRAME.height])
RECTANGLE = TableShape(1.6, 0.9)
ROUND = TableShape(1.3, 1.3, round=True)
TWO_ROWS = tuple((x, y) for x in np.linspace(-0.6, 0.6, 5) for y in (-0.29, 0.29))
CIRCLE = tuple(Ellipse(0, 0, 0.47, 0.47).rim_points(8))
NO_OBJECTS = TableObjects(np.zeros((0, 4)), np.zeros(0), np.zeros(0, bool), np.zeros(0, bool))
NO_SIGHTINGS = TableSightings(np.zeros((0, 4)), np.zeros(0))
NO_OPINION = MaskReading(np.zeros((8, 8), np.float32), PHOTO_BOX, score=1.0)  # of the probe

FLOOR, TOP, DRAPE, RUNNER, PLATE = range(5)
COLOURS = np.array([(70, 95, 75), (205, 170, 130), (170, 140, 107), (120, 40, 50), (245, 245, 245)])
# What the segmenter takes each for. Like the real one, it never parts a top from its drape.
SEGMENTS = np.array([FLOOR, TOP, TOP, RUNNER, PLATE])


def camera_at(distance=2.0, height=1.0, bearing=-1.4):
    """A camera that looks at the table's centre."""
    return Camera(
        position=(distance * np.cos(bearing), distance * np.sin(bearing), height),
        yaw=bearing + np.pi,
        pitch=np.arctan2(height, distance),
        roll=0.0,
        focal=460.0,
        principal=(FRAME.width / 2, FRAME.height / 2),
    )


def overlap(a, b):
    a, b = shapely.Polygon(a), shapely.Polygon(b)
    return a.intersection(b).area / a.union(b).area


def flat_objects(object_boxes):
    count = len(object_boxes)
    return TableObjects(
        boxes=np.reshape(object_boxes, (-1, 4)),
        probabilities=np.full(count, 0.9),
        is_upright=np.zeros(count, bool),
        is_plate=np.ones(count, bool),
    )


@dataclass
class DrawnMasks:
    """A MaskSource whose every alternative is the drawn thing under the first click."""

    segments: np.ndarray
    prompts: list = field(default_factory=list)

    def read(self, prompts):
        self.prompts += prompts
        return [self._read(prompt) for prompt in prompts]

    def _read(self, prompt):
        segment = TOP
        if prompt.positive_points:
            x, y = np.minimum(prompt.positive_points[0], PHOTO_BOX[2:] - 1).astype(int)
            segment = self.segments[y, x]
        logits = np.where(self.segments == segment, 8, -8).astype(np.float32)
        reading = MaskReading(cv2.resize(logits, (240, 180)), PHOTO_BOX, score=0.9)
        return PromptReadings(single=reading, alternatives=(reading,) * 3)


class Scene:
    """A table with plates at `places`, a cloth that hangs `drape` metres, and maybe a runner."""

    def __init__(self, camera, shape=RECTANGLE, places=TWO_ROWS, drape=0.0, has_runner=False):
        self._camera = camera
        self.top = self._image_of(shape.outline)
        hem = self._image_of(shape.outline, height=-drape)
        labels = np.full((FRAME.height, FRAME.width), FLOOR, np.uint8)
        layers = [(DRAPE, polygons.convex_hull(np.vstack([self.top, hem]))), (TOP, self.top)]
        if has_runner:
            layers.append((RUNNER, self._image_of(polygons.rectangle(0.35, shape.width))))
        plates = [self._image_of(Ellipse(x, y, 0.12, 0.12).rim_points()) for x, y in places]
        plates = [plate for plate in plates if len(plate)]
        for label, polygon in layers + [(PLATE, plate) for plate in plates]:
            cv2.fillConvexPoly(labels, ((polygon - 0.5) * 16).astype(np.int32), label, shift=4)

        noise = np.random.default_rng(0).normal(0, 2, (*labels.shape, 3))
        self.pixels = (COLOURS[labels] + noise).clip(0, 255).astype(np.uint8)
        is_top = np.isin(labels, (TOP, RUNNER, PLATE)).astype(np.float32)
        log_odds = 8 * cv2.resize(is_top, (64, 64), interpolation=cv2.INTER_AREA) - 4
        self.top_odds = MaskReading(log_odds, PHOTO_BOX, score=1.0)  # of a probe that is right
        self.masks = DrawnMasks(SEGMENTS[labels])
        self.objects = flat_objects([boxes.bounding_box(plate) for plate in plates])
        feet = self._image_of(shape.outline, height=-0.5)
        table_box = boxes.bounding_box(np.vstack([self.top, feet]))
        self.sightings = TableSightings(table_box[None], np.array([0.7]))

    def finder(self, top_odds=NO_OPINION):
        return TopFinder(FRAME, TopClues(self.pixels, self.masks, top_odds))

    def find(self):
        return self.finder().find(self.sightings, self.objects)

    def _image_of(self, polygon, height=0.0):
        return polygons.visible_part(polygon, self._camera.homography(height), PHOTO_BOX)
