"""A stand-in detector for the tests of drafting, and ways to draft a project with it."""

import threading
from dataclasses import replace

import numpy as np

from epviewer.records.detections import Detections
from epviewer.services.suggesting.batch import ProjectDrafter, SuggestRequest, open_for_drafting
from epviewer.util.progress import ignore_progress
from tests.support import outlined_run as run

FAINT_BOX = np.array([100.0, 60, 130, 160])  # of a bottle
# A sure plate and fork, a doubtful glass, a faint bottle, and a glass that is too faint to store.
DETECTIONS = Detections(
    boxes=np.vstack([run.DETECTIONS.boxes, FAINT_BOX, [20, 20, 60, 60]]),
    categories=np.array([0, 3, 2, 1, 2]),
    scores=np.array([0.9, 0.8, 0.55, 0.2, 0.05]),
    outlines=(*run.DETECTIONS.outlines, None, None),
)
SHOWN = ["plate", "utensil", "glass", "table"]
STORED = ["plate", "utensil", "glass", "bottle", "table"]


class DraftingDetector(run.OutliningDetector):
    """Finds the same in every photo, once its `gate` is open, or raises the photo's error."""

    def __init__(self, model_hash="outliner", detections=DETECTIONS):
        super().__init__(run.outlined_step(run.found_table(), detections))
        self.model_hash = model_hash
        self.begun = []  # the names of the files
        self.errors = {}
        self.gate = threading.Event()
        self.gate.set()

    def pursue(self, photo, settings, known=None):
        self.begun.append(photo.path.name)
        assert self.gate.wait(60)
        if photo.path.name in self.errors:
            raise self.errors[photo.path.name]
        yield replace(self.step)


def draft_project(path, detector=None, **request):
    with open_for_drafting(path) as project:
        drafter = ProjectDrafter(project, SuggestRequest(**request), ignore_progress)
        return drafter.run(detector or DraftingDetector())


def labels_of(shapes):
    return [shape.label for shape in shapes]
