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
SETTING = [(0, 0.3, -0.2), (0, -0.3, 0.15), (1, -0.1, -0.35), (2, 0.1, 0.3), (3, 0.35, 0.15)]


def true_objects(priors):
    solids = [priors.categories[kind].make_solid(x, y, 0.8, 1) for kind, x, y in SETTING]
    return np.array([s.box(CAMERA) for s in solids]), np.array([kind for kind, _, _ in SETTING])


def category_means(bits):
    shares = np.column_stack([~bits.any(axis=1), bits]) + 0.02
    return shares / shares.sum(axis=1, keepdims=True)


def case_means():
    shares = annocells.scale_proportions(np.array([0.05, 0.16, 0.29, 0.42, 0.57, 0.74, 0.91]))
    shares = np.vstack([shares, np.full(4, 0.25)]) + 0.05
    return shares / shares.sum(axis=1, keepdims=True)


def oracle(object_boxes, kinds, table=OUTLINE):
    """Always right about what each annocell holds."""
    on_table = polygons.covered_share(annocells.BOXES, [] if table is None else [table])
    on_table /= np.maximum(boxes.covered_share(annocells.BOXES, FRAME.photo_box), 1e-9)
    categories = category_means(annocells.annobits(object_boxes, kinds, 4))
    categories **= CATNET_TEMPERATURE
    categories /= categories.sum(axis=1, keepdims=True)
    scales = case_means()[annocells.scale_cases(object_boxes)]
    return PrecomputedAnswerer(np.column_stack([categories, scales, on_table]))


def trusting(model):
    """The model, with data models that suit the oracle."""
    alphas = 4 * category_means(annocells.annoint_bits(4)), 4 * case_means()
    rows = (tuple(map(tuple, alpha + 0.5)) for alpha in alphas)
    return replace(
        model,
        data_models=DataModels(*rows, LikelihoodDiscount(empty_weight=0, overlap_exponent=0.3)),
    )


def scene_log_likelihood(evidence, object_boxes, kinds):
    count = int(np.log2(evidence.by_annoint.shape[1]))
    cells = np.flatnonzero(evidence.asked)
    annoints = annocells.annoints(annocells.annobits(object_boxes, kinds, count))[cells]
    cases = annocells.scale_cases(object_boxes)[cells]
    return evidence.by_annoint[cells, annoints].sum() + evidence.by_scale_case[cells, cases].sum()


class FakeDetector(RecipeDetector):
    """A detector with no networks. It answers only while `gate` is open, and can fail once."""

    def __init__(self, model):
        self.model = model
        self.priors = model.priors
        self.categories = model.priors.categories
        self.category_names = model.priors.category_names
        self.gate = threading.Event()
        self.error = None
        self.threads = set()
        self.asked = 0
        self.gate.set()

    def create_answerer(self, photo):
        inner = self.sees(photo.frame)
        outer = self

        class Gated:
            patch_count = 0

            def ask(self, cells):
                outer.gate.wait()
                outer.threads.add(threading.current_thread())
                outer.asked += len(cells)
                if error := outer.error:
                    outer.error = None
                    raise error
                return inner.ask(cells)

        return Gated()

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
        effort = MrfSamplerSettings(particles=6)
        return create_dissertation_pursuit(self.trusting, answerer, frame, settings, effort, known)

    @cached_property
    def trusting(self):
        return trusting(self.model)
