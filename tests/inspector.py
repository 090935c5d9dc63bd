"""A user of the Pursue, Compare and Evaluate views.

The stand-ins see the same in both photos. The first has the right labels but for one glass, and
has a utensil that they do not see. The second has no labels.
"""

import json

import numpy as np
import scenery
import sighting_scenery
from hands import StandIns, until
from PIL import Image

from epviewer.geometry import boxes
from epviewer.pursuit.settings import Recipe
from epviewer.scene.progress import silent
from epviewer.workspace.importing import write_incoming
from epviewer.workspace.incoming import read_incoming
from epviewer.workspace.opening import first_labels
from epviewer.workspace.requests import Import

NAMES = ["plate", "bottle", "glass", "utensil"]
FRAME = sighting_scenery.FRAME
UNLABELLED = 4  # the row of that glass
UNSEEN = np.array([500.0, 400, 580, 430])


def coco(images, rows):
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


class Inspector:
    def __init__(self, new_user, tmp_path, things, sighting_model, model):
        self.folder, self._new_user = tmp_path / "photos", new_user
        self.folder.mkdir()
        self.things = [(int(row[0]), FRAME.to_pixels(row[1:5])) for row in things[:-1]]
        self.labels = [*self.things[:UNLABELLED], *self.things[UNLABELLED + 1 :], (3, UNSEEN)]
        pixels = np.full((480, 640, 3), 90, np.uint8)
        pixels[:, :320, 0] = 200
        Image.fromarray(pixels).save(self.folder / "<b>a.png")
        Image.new("RGB", (640, 480), "brown").save(self.folder / "b.png")
        self.sources = {
            Recipe.DEFAULT: sighting_scenery.Source(sighting_model, things),
            Recipe.DISSERTATION: scenery.Source(model),
        }
        self.source = self.sources[Recipe.DEFAULT]
        self.open(StandIns(self.sources))

    def open(self, models):
        self.models, self.user = models, self._new_user(self.folder, models=models)
        self.window, self.desk, self.keys = self.user.window, self.user.desk, self.user.keys
        self.playback, self.bar = self.desk.playback, self.window.settings_bar
        self.window.pace.setInterval(1)
        self.bar.refresh()  # so that it can be set before a run starts

    def label(self, more=()):
        rows = [(1, *label) for label in self.labels] + [(2, *label) for label in more]
        images = {1: "<b>a.png"} | ({2: "b.png"} if more else {})
        (file := self.folder / "labels.json").write_text(json.dumps(coco(images, rows)))
        write_incoming(
            read_incoming(Import(self.desk.bench.ledger.path, file), self.folder, silent),
            tuple(first_labels()),
            silent,
        )
        self.desk.bench.poll()
        self.user.wait()
        self.desk.bench.go_to("<b>a.png")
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
        desk = self.desk
        jobs = desk.runs.jobs, desk.archive.jobs, desk.comparing.jobs, desk.exports
        until(lambda: not (self.playback.playing or any(one.pending for one in jobs)))
        self.user.wait()
