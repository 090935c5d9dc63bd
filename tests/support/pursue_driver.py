"""A user of the Pursue, Compare and Evaluate views.

The fake detectors see the same in both photos. The first has the right labels but for one glass,
and has a utensil that they do not see. The second has no labels.
"""

import json

import numpy as np
from PIL import Image

from epviewer.pursuit.settings import Recipe
from epviewer.services.importing.importer import write_import
from epviewer.services.importing.reading import read_import
from epviewer.services.requests import ImportRequest
from epviewer.store.starting import default_labels
from epviewer.util.progress import ignore_progress
from tests.support import default_fixtures, dissertation_fixtures
from tests.support.gui_driver import FakeModels, wait_until

NAMES = ["plate", "bottle", "glass", "utensil"]
FRAME = default_fixtures.FRAME
UNLABELLED = 4  # the row of that glass
UNSEEN = np.array([500.0, 400, 580, 430])  # the box of that utensil


def coco_content(images, rows):
    """A COCO file's content, from file names by id and from a row for each annotation.

    A row is an image's id, a category from 0, a box in pixels and perhaps a score.
    """
    return {
        "images": [
            {"id": image_id, "file_name": name, "width": 640, "height": 480}
            for image_id, name in images.items()
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)],
        "annotations": [coco_annotation(*row) for row in rows],
    }


def coco_annotation(image_id, category, box, score=None):
    left, top, right, bottom = map(float, box)
    annotation = {
        "image_id": image_id,
        "category_id": int(category) + 1,
        "bbox": [left, top, right - left, bottom - top],
    }
    if score is not None:
        annotation["score"] = score
    return annotation


class PursueDriver:
    def __init__(self, new_user, tmp_path, fake_objects, sighting_model, model):
        """`fake_objects` is what the default recipe's fake detector sees. The table comes last."""
        self.folder = tmp_path / "photos"
        self._new_user = new_user
        self.folder.mkdir()
        # Both are lists of a category and a box in pixels.
        self.objects = [(int(row[0]), FRAME.to_pixels(row[1:5])) for row in fake_objects[:-1]]
        self.labels = [*self.objects[:UNLABELLED], *self.objects[UNLABELLED + 1 :], (3, UNSEEN)]
        pixels = np.full((480, 640, 3), 90, np.uint8)
        pixels[:, :320, 0] = 200
        Image.fromarray(pixels).save(self.folder / "<b>a.png")
        Image.new("RGB", (640, 480), "brown").save(self.folder / "b.png")
        self.sources = {
            Recipe.DEFAULT: default_fixtures.FakeDefaultDetector(sighting_model, fake_objects),
            Recipe.DISSERTATION: dissertation_fixtures.FakeDissertationDetector(model),
        }
        self.source = self.sources[Recipe.DEFAULT]
        self.open(FakeModels(self.sources))

    def open(self, models):
        """Open the project in a new window."""
        self.models = models
        self.user = self._new_user(self.folder, models=models)
        self.window = self.user.window
        self.session = self.user.session
        self.keys = self.user.keys
        self.playback = self.session.playback
        self.bar = self.window.settings_bar
        self.window.playback_timer.setInterval(1)
        self.bar.refresh()  # so that it can be set before a run starts

    def label(self, more=()):
        """Import the first photo's labels, and `more` as the second's."""
        rows = [(1, *label) for label in self.labels] + [(2, *label) for label in more]
        images = {1: "<b>a.png"}
        if more:
            images[2] = "b.png"
        file = self.folder / "labels.json"
        file.write_text(json.dumps(coco_content(images, rows)))
        request = ImportRequest(self.session.editor.edit_history.path, file)
        incoming_labels = read_import(request, self.folder, ignore_progress)
        write_import(incoming_labels, tuple(default_labels()), ignore_progress)
        self.session.editor.poll()
        self.user.wait()
        self.session.editor.go_to_photo("<b>a.png")
        self.user.wait()

    def pursue(self, questions=6):
        self.bar.questions.setValue(questions)
        self.keys("Ctrl+2")
        self.settle()
        return self.window.pursue_view

    def compare(self):
        self.bar.questions.setValue(6)
        self.keys("Ctrl+3")
        self.settle()
        return self.window.compare_view

    def settle(self):
        """Wait until nothing is being worked out or played."""
        session = self.session
        queues = (
            session.runs.jobs,
            session.run_archive.jobs,
            session.comparison.jobs,
            session.figure_jobs,
        )
        wait_until(lambda: not (self.playback.is_playing or any(jobs.pending for jobs in queues)))
        self.user.wait()
