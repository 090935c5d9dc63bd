"""A made-up table, and a stand-in for the detectors that sees it with a little noise."""

import numpy as np

from epviewer.geometry import annocells, boxes, polygons, regions
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.sightings.answerer import SightingAnswerer
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.settings import Recipe
from epviewer.records.raw_detections import DETR, OWL, RawDetections
from tests.support.dissertation_fixtures import FakeDetector

FRAME = Frame(640, 480)
TOP = TableShape(1.1, 1.3)
POSE = np.array([1.1, 0, 0.8, 0, 0, 0, 1.0, 0.5, 0.5])
PLATE, BOTTLE, GLASS, UTENSIL, TABLE = range(5)
SETTING = np.array(
    [
        *([PLATE, 0.3, -0.25], [PLATE, -0.3, 0.2], [PLATE, 0.25, 0.3], [BOTTLE, -0.1, -0.4]),
        *([GLASS, 0.05, 0.1], [GLASS, -0.4, -0.15], [UTENSIL, 0.4, 0.02]),
    ]
)
LEAST_PIXELS = 20  # at the detector's input


def place_settings(priors, setting=SETTING, frame=FRAME, pose=POSE, top=TOP):
    """Rows of a category, a box and how clear it is. The table comes last."""
    camera = camera_from_parameters(pose, frame.photo_box)
    rows = [
        [c, *priors.categories[int(c)].make_solid(x, y, 0.6, 1).box(camera), 0.99]
        for c, x, y in setting
    ]
    outline = polygons.visible_part(top.outline, camera.homography(), frame.photo_box)
    return np.array([*rows, [TABLE, *boxes.bounding_box(outline), 0.99]])


def fake_patch_detector(things, frame=FRAME, only_in=None):
    """`only_in` maps a thing's row to the one annocell in which it is sighted."""
    shown = regions.visible_boxes(frame)
    pixels = regions.input_pixels(frame) / annocells.SIDES

    def look(cell):
        rng = np.random.default_rng(cell)
        rows = []
        for number, (category, *box, score) in enumerate(things):
            part = boxes.intersection(np.array(box), shown[cell])
            share = boxes.area(part) / boxes.area(np.array(box))
            small = boxes.longest_side(part) * pixels[cell] < LEAST_PIXELS
            if small or share < 0.4 * (category != TABLE) + 1e-3:
                continue
            if (only_in or {}).get(number, cell) == cell:
                part = part + rng.normal(0, 0.025, 4) * np.tile(boxes.sides(part), 2)
                part = boxes.intersection(part, shown[cell])
                scores = np.eye(6)[int(category)]
                rows.append([OWL, *part, *(0.4 * score**2 * scores)])
                rows += [[DETR, *part, *(score * scores)]] * int(category != PLATE)
        table = np.reshape(rows, (-1, 11))
        return RawDetections(table[:, 0].astype(int), table[:, 1:5], table[:, 5:], 0.01)

    return lambda cells: [look(cell) for cell in cells]


def pursue(model, things, settings, frame=FRAME, only_in=None, **options):
    answerer = SightingAnswerer(
        fake_patch_detector(things, frame, only_in), frame, model.calibrations
    )
    return list(create_default_pursuit(model, answerer, frame, settings, **options).steps())


def matches(things, found, frame=FRAME):
    """For each thing, the detection of its category that fits it best, and how well."""
    fits = boxes.iou(things[:, None, 1:5], frame.to_unit(found.boxes)[None])
    fits *= things[:, None, 0] == found.categories
    return fits.argmax(axis=1), fits.max(axis=1)


class FakeDefaultDetector(FakeDetector):
    """A detector of the default recipe that sees `things` in any photo."""

    model_hash = "stand-in"
    recipe = Recipe.DEFAULT

    def __init__(self, model, things):
        super().__init__(model)
        self.things = things

    def sees(self, frame):
        return SightingAnswerer(
            fake_patch_detector(self.things, frame), frame, self.model.calibrations
        )

    def create_pursuit(self, answerer, frame, settings, known=None):
        return create_default_pursuit(self.model, answerer, frame, settings, known=known)
