"""Made-up scenes and an oracle for them, so that pursuits can be tested without a network."""

import threading
from dataclasses import replace
from functools import cached_property

import numpy as np

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.frame import Frame
from epviewer.inference.mrf.data_models import CATNET_TEMPERATURE, DataModels, LikelihoodDiscount
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.networks.patch_heads.answerers import PrecomputedAnswerer
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.settings import Recipe
from epviewer.records.steps import PatchInputs

FRAME = Frame(640, 480)
SIDE = 1.1
CAMERA = camera_from_parameters(
    np.array([1.0, 0.2, 0.85, 0, 0.05, 0, 1.0, 0.5, 0.5]), FRAME.photo_box
)
OUTLINE = polygons.visible_part(
    polygons.rectangle(SIDE, SIDE), CAMERA.homography(), FRAME.photo_box
)
# Rows of a category, and x and y on the table in metres.
SETTING = [(0, 0.3, -0.2), (0, -0.3, 0.15), (1, -0.1, -0.35), (2, 0.1, 0.3), (3, 0.35, 0.15)]
CATEGORY_COUNT = 4


def true_objects(priors):
    """The boxes and the categories of the `SETTING`."""
    solids = [priors.categories[category].make_solid(x, y, 0.8, 1) for category, x, y in SETTING]
    object_boxes = np.array([solid.box(CAMERA) for solid in solids])
    return object_boxes, np.array([category for category, _, _ in SETTING])


def category_means(annobits):
    """What a nearly perfect CatNet says of annocells with these annobits."""
    proportions = np.column_stack([~annobits.any(axis=1), annobits]) + 0.02
    return proportions / proportions.sum(axis=1, keepdims=True)


def case_means():
    """What a nearly perfect ScaleNet says in each scale case, the empty one last."""
    occupied = annocells.scale_proportions(np.array([0.05, 0.16, 0.29, 0.42, 0.57, 0.74, 0.91]))
    proportions = np.vstack([occupied, np.full(4, 0.25)]) + 0.05
    return proportions / proportions.sum(axis=1, keepdims=True)


def oracle(object_boxes, categories, table=OUTLINE):
    """An answerer that is always right about what each annocell contains."""
    on_table = polygons.covered_share(annocells.BOXES, [] if table is None else [table])
    on_table /= np.maximum(boxes.covered_share(annocells.BOXES, FRAME.photo_box), 1e-9)
    proportions = category_means(annocells.annobits(object_boxes, categories, CATEGORY_COUNT))
    proportions **= CATNET_TEMPERATURE
    proportions /= proportions.sum(axis=1, keepdims=True)
    scales = case_means()[annocells.scale_cases(object_boxes)]
    return PrecomputedAnswerer(np.column_stack([proportions, scales, on_table]))


def trusting(model):
    """The model, with data models that suit the oracle."""

    def alphas_around(means):
        return tuple(map(tuple, 4 * means + 0.5))

    data_models = DataModels(
        annoint_alphas=alphas_around(category_means(annocells.annoint_bits(CATEGORY_COUNT))),
        scale_case_alphas=alphas_around(case_means()),
        discount=LikelihoodDiscount(empty_weight=0, overlap_exponent=0.3),
    )
    return replace(model, data_models=data_models)


def scene_log_likelihood(likelihoods, object_boxes, categories):
    category_count = int(np.log2(likelihoods.by_annoint.shape[1]))
    cells = np.flatnonzero(likelihoods.asked)
    annoints = annocells.annoints(annocells.annobits(object_boxes, categories, category_count))
    cases = annocells.scale_cases(object_boxes)
    of_annoints = likelihoods.by_annoint[cells, annoints[cells]].sum()
    return of_annoints + likelihoods.by_scale_case[cells, cases[cells]].sum()


class FakeDetector(RecipeDetector):
    """A detector with no networks. It answers only while `gate` is open, and can fail once.

    A subclass gives `sees`, which makes the answerer for a frame.
    """

    def __init__(self, model):
        self.model = model
        self.priors = model.priors
        self.categories = model.priors.categories
        self.category_names = model.priors.category_names
        self.network_names = []
        self.notes = []
        self.gate = threading.Event()
        self.error = None  # to raise at the next question
        self.threads = set()  # that have asked
        self.asked = 0  # annocells
        self.gate.set()

    def create_answerer(self, photo):
        answerer = self.sees(photo.frame)
        detector = self

        class GatedAnswerer:
            patch_count = 0

            def ask(self, cells):
                detector.gate.wait()
                detector.threads.add(threading.current_thread())
                detector.asked += len(cells)
                if error := detector.error:
                    detector.error = None
                    raise error
                return answerer.ask(cells)

        return GatedAnswerer()

    def patch_inputs(self, frame, cells):
        return PatchInputs("cpu", np.full(len(cells), 224), cells % 2 == 1)

    def cached_answerers(self, photo, folder):
        return lambda: self.create_answerer(photo), lambda cells: 0.01 * len(cells)


class FakeDissertationDetector(FakeDetector):
    """Of the dissertation's recipe, over the oracle."""

    model_hash = "oracle"
    recipe = Recipe.DISSERTATION

    def sees(self, frame):
        return oracle(*true_objects(self.priors))

    def create_pursuit(self, answerer, frame, settings, known=None):
        sampler_settings = MrfSamplerSettings(particles=6)
        return create_dissertation_pursuit(
            self.trusting, answerer, frame, settings, sampler_settings, known
        )

    @cached_property
    def trusting(self):
        return trusting(self.model)
