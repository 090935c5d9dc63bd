"""A made-up run with outlines, a top and a plane. It needs neither a network nor a sampler."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.camera import project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import Recipe
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections, ObjectOutline
from epviewer.records.steps import Belief, SampledScene, Step
from epviewer.records.table import DetectedTable, TablePlane

FRAME = Frame(640, 480)
NAMES = ["plate", "bottle", "glass", "utensil"]
TOP = TableShape(0.95, 0.65)
CAMERA = camera_from_parameters(np.array([1.1, 0, 0.8, 0, 0, 0, 1.0, 0.5, 0.5]), FRAME.photo_box)
HOMOGRAPHY = np.array([[640, 0, 0], [0, 640, -80], [0, 0, 1]]) @ CAMERA.homography()
CORNERS = project_points(HOMOGRAPHY, TOP.outline)

RIM = Ellipse(x=300.0, y=300.0, major=70.0, minor=40.0, angle=0.25)
# A fork lies from corner to corner of its box, and something hides its middle.
FORK_PARTS = (
    np.array([[400.0, 200], [410, 200], [450, 240], [440, 240]]),
    np.array([[460.0, 260], [470, 260], [490, 280], [480, 280]]),
)
FORK_BOX = np.array([400.0, 200, 490, 280])
GLASS_BOX = np.array([430.0, 195, 470, 250])  # with no outline, and partly behind the fork
DETECTIONS = Detections(
    boxes=np.array([RIM.box, FORK_BOX, GLASS_BOX]),
    categories=np.array([0, 3, 2]),
    scores=np.array([0.9, 0.8, 0.7]),
    support=np.zeros((3, 0)),
    outlines=(ObjectOutline((RIM.rim_points(24),), RIM), ObjectOutline(FORK_PARTS), None),
)
# A bottle in the middle of the table, and a glass far out of the photo.
SOLIDS = [
    default_priors().categories[1].make_solid(0, 0, 0, 1),
    default_priors().categories[2].make_solid(0, 5, 0, 1),
]
SCENE = SampledScene(TOP, CAMERA, np.array([1, 2]), np.array([solid.as_row for solid in SOLIDS]))


def found_table(is_sure=True, is_reliable=True):
    """The photo does not fix its last corner."""
    corners = FRAME.to_unit(CORNERS)
    corners[-1] = np.nan
    return DetectedTable(
        outline=FRAME.to_unit(CORNERS),
        size=None,
        is_sure=is_sure,
        corners=corners,
        plane=TablePlane(HOMOGRAPHY, focal=640.0, is_reliable=is_reliable),
    )


def outlined_step(table, detections=DETECTIONS):
    """A run's only step. With no `table` it has no scene either."""
    no_answers = Answers(
        cells=np.zeros(0, int),
        categories=np.zeros((0, 5)),
        scales=np.zeros((0, 4)),
        table=np.zeros(0),
    )
    belief = Belief(
        table=table,
        marginals=np.full((annocells.CELL_COUNT, 16), 1 / 16),
        entropies=np.full(annocells.CELL_COUNT, 4.0),
        scenes=(SCENE,) if table else (),
        is_table_stored=False,
        table_side=0.8 if table else 0.0,
        effective_particles=1,
    )
    return Step(
        number=0,
        answers=no_answers,
        expected_information=None,
        belief=belief,
        detections=detections,
        question_count=0,
        budget=0,
        patch_count=0,
        network_seconds=0,
        inference_seconds=0,
    )


class OutliningDetector(RecipeDetector):
    """Gives one `step` for any photo, and records the settings that it is prepared for."""

    model_hash = "outliner"
    recipe = Recipe.DEFAULT
    create_answerer = cached_answerers = patch_inputs = create_pursuit = None

    def __init__(self, step):
        self.step = step
        self.categories = default_priors().categories
        self.category_names = NAMES
        self.network_names = []
        self.notes = []
        self.prepared_for = []

    def prepare(self, settings, on_progress):
        self.prepared_for.append(settings)

    def pursue(self, photo, settings, known=None):
        if settings.boxes_only:
            yield replace(self.step, detections=replace(self.step.detections, outlines=None))
        else:
            yield self.step
