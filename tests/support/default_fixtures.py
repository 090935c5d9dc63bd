"""A made-up table, and a stand-in for the detectors that sees it with a little noise."""

import numpy as np

from epviewer.geometry import annocells, boxes, polygons, regions
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.sightings.answerer import SightingAnswerer
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.settings import Recipe
from epviewer.records.raw_detections import RawDetections
from tests.support.dissertation_fixtures import FakeDetector

FRAME = Frame(640, 480)
TOP = TableShape(1.1, 1.3)
POSE = np.array([1.1, 0, 0.8, 0, 0, 0, 1.0, 0.5, 0.5])
DETR, OWL = range(2)
PLATE, BOTTLE, GLASS, UTENSIL, TABLE = range(5)
# Rows of a category, and x and y on the table in metres.
SETTING = np.array(
    [
        [PLATE, 0.3, -0.25],
        [PLATE, -0.3, 0.2],
        [PLATE, 0.25, 0.3],
        [BOTTLE, -0.1, -0.4],
        [GLASS, 0.05, 0.1],
        [GLASS, -0.4, -0.15],
        [UTENSIL, 0.4, 0.02],
    ]
)
# The stand-in misses an object of which a patch shows less than these.
MIN_PIXELS = 20  # at the detector's input
MIN_VISIBLE_FRACTION = 0.401
MIN_VISIBLE_TABLE_FRACTION = 0.001
CLASS_COUNT = 6  # the categories, the table and the look-alikes


def place_settings(priors, setting=SETTING, frame=FRAME, pose=POSE, top=TOP):
    """Fake objects: rows of a category, a box and the detector's score. The table comes last."""
    camera = camera_from_parameters(pose, frame.photo_box)
    rows = []
    for category, x, y in setting:
        box = priors.categories[int(category)].make_solid(x, y, 0.6, 1).box(camera)
        rows.append([category, *box, 0.99])
    outline = polygons.visible_part(top.outline, camera.homography(), frame.photo_box)
    rows.append([TABLE, *boxes.bounding_box(outline), 0.99])
    return np.array(rows)


def fake_patch_detector(fake_objects, frame=FRAME, only_in=None):
    """`only_in` maps an object's row to the one annocell in which it is sighted."""
    only_in = only_in or {}
    patch_boxes = regions.visible_boxes(frame)
    pixels_per_unit = regions.input_pixels(frame) / annocells.SIDES

    def detect(cell):
        rng = np.random.default_rng(cell)
        rows = []
        for index, (category, *box, score) in enumerate(fake_objects):
            part = boxes.intersection(np.array(box), patch_boxes[cell])
            fraction = boxes.area(part) / boxes.area(np.array(box))
            min_fraction = MIN_VISIBLE_TABLE_FRACTION if category == TABLE else MIN_VISIBLE_FRACTION
            is_small = boxes.longest_side(part) * pixels_per_unit[cell] < MIN_PIXELS
            if is_small or fraction < min_fraction or only_in.get(index, cell) != cell:
                continue
            part = part + rng.normal(0, 0.025, 4) * np.tile(boxes.sides(part), 2)
            part = boxes.intersection(part, patch_boxes[cell])
            one_hot = np.eye(CLASS_COUNT)[int(category)]
            rows.append([OWL, *part, *(0.4 * score**2 * one_hot)])
            if category != PLATE:  # DETR knows no plates
                rows.append([DETR, *part, *(score * one_hot)])
        columns = np.reshape(rows, (-1, 5 + CLASS_COUNT))
        return RawDetections(
            networks=columns[:, 0].astype(int),
            boxes=columns[:, 1:5],
            scores=columns[:, 5:],
            seconds=0.01,
            is_open_vocabulary=np.array([False, True]),
        )

    return lambda cells: [detect(cell) for cell in cells]


def pursue(model, fake_objects, settings, frame=FRAME, only_in=None, **options):
    patch_detector = fake_patch_detector(fake_objects, frame, only_in)
    answerer = SightingAnswerer(patch_detector, frame, model.calibrations)
    return list(create_default_pursuit(model, answerer, frame, settings, **options).steps())


def matches(fake_objects, detections, frame=FRAME):
    """For each object, the detection of its category that overlaps it most, and their IoU."""
    overlaps = boxes.iou(fake_objects[:, None, 1:5], frame.to_unit(detections.boxes)[None])
    overlaps *= fake_objects[:, None, 0] == detections.categories
    return overlaps.argmax(axis=1), overlaps.max(axis=1)


class FakeDefaultDetector(FakeDetector):
    """A detector of the default recipe that sees the same fake objects in any photo."""

    model_hash = "stand-in"
    recipe = Recipe.DEFAULT

    def __init__(self, model, fake_objects):
        super().__init__(model)
        self.fake_objects = fake_objects

    def sees(self, frame):
        return SightingAnswerer(
            fake_patch_detector(self.fake_objects, frame), frame, self.model.calibrations
        )

    def create_pursuit(self, answerer, frame, settings, known=None):
        return create_default_pursuit(self.model, answerer, frame, settings, known=known)
