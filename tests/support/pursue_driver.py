"""A user of the Pursue, Compare and Evaluate views.

The stand-ins see the same in both photos. The first has the right labels but for one glass, and
has a utensil that they do not see. The second has no labels.
"""

import json

import numpy as np
from PIL import Image

from epviewer.geometry import boxes
from epviewer.pursuit.settings import Recipe
from epviewer.services.importing.importer import write_import
from epviewer.services.importing.reading import read_import
from epviewer.services.requests import ImportRequest
from epviewer.util.progress import ignore_progress
from epviewer.workspace.project.opening import default_labels
from tests.support import default_fixtures, dissertation_fixtures
from tests.support.gui_driver import FakeModels, wait_until

NAMES = ["plate", "bottle", "glass", "utensil"]
FRAME = default_fixtures.FRAME
UNLABELLED = 4  # the row of that glass
UNSEEN = np.array([500.0, 400, 580, 430])


def coco_content(images, rows):
    """`rows` are an image's id, a category from 0, a box in pixels and perhaps a score."""
    return {
        "images": [
            {"id": n, "file_name": f, "width": 640, "height": 480} for n, f in images.items()
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)],
        "annotations": [
            {"image_id": image, "category_id": int(category) + 1}
            | {"bbox": [*map(float, box[:2]), *map(float, boxes.sides(np.array(box)))]}
            | dict(zip(["score"], score, strict=False))
            for image, category, box, *score in rows
        ],
    }


class PursueDriver:
    def __init__(self, new_user, tmp_path, things, sighting_model, model):
        self.folder = tmp_path / "photos"
        self._new_user = new_user
        self.folder.mkdir()
        self.things = [(int(row[0]), FRAME.to_pixels(row[1:5])) for row in things[:-1]]
        self.labels = [*self.things[:UNLABELLED], *self.things[UNLABELLED + 1 :], (3, UNSEEN)]
        pixels = np.full((480, 640, 3), 90, np.uint8)
        pixels[:, :320, 0] = 200
        Image.fromarray(pixels).save(self.folder / "<b>a.png")
        Image.new("RGB", (640, 480), "brown").save(self.folder / "b.png")
        self.sources = {
            Recipe.DEFAULT: default_fixtures.FakeDefaultDetector(sighting_model, things),
            Recipe.DISSERTATION: dissertation_fixtures.FakeDissertationDetector(model),
        }
        self.source = self.sources[Recipe.DEFAULT]
        self.open(FakeModels(self.sources))

    def open(self, models):
        self.models, self.user = models, self._new_user(self.folder, models=models)
        self.window = self.user.window
        self.session = self.user.session
        self.keys = self.user.keys
        self.playback = self.session.playback
        self.bar = self.window.settings_bar
        self.window.playback_timer.setInterval(1)
        self.bar.refresh()  # so that it can be set before a run starts

    def label(self, more=()):
        rows = [(1, *label) for label in self.labels] + [(2, *label) for label in more]
        images = {1: "<b>a.png"} | ({2: "b.png"} if more else {})
        (file := self.folder / "labels.json").write_text(json.dumps(coco_content(images, rows)))
        write_import(
            read_import(
                ImportRequest(self.session.editor.edit_history.path, file),
                self.folder,
                ignore_progress,
            ),
            tuple(default_labels()),
            ignore_progress,
        )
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
        """Until nothing is being worked out or played."""
        session = self.session
        jobs = (
            session.runs.jobs,
            session.run_archive.jobs,
            session.comparison.jobs,
            session.figure_jobs,
        )
        wait_until(lambda: not (self.playback.is_playing or any(one.pending for one in jobs)))
        self.user.wait()
