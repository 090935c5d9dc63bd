"""The labels of the photo in hand, in a model's terms."""

from collections.abc import Sequence

import numpy as np

from epviewer.scene.answers import Objects, Teller
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example, as_example
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.words import listed
from epviewer.workspace.bench import Workbench


class Truth:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._key: object = None
        self._example: Example | None = None

    def example(self, categories: Sequence[Label]) -> Example | None:
        """None for a photo with no labels. A category that the project lacks is unlabelled."""
        bench, sheet = self._bench, self._bench.sheet
        if (
            key := (bench.picture, sheet.shapes, sheet.complete, bench.labels, categories)
        ) != self._key:
            self._key, self._example = key, None
            if bench.picture and bench.editable and categories and bench.labels:
                photo = bench.picture.photo
                unlabelled = [
                    label.name for label in bench.labels if label.name not in sheet.complete
                ]
                labelled = LabelledPhoto(photo.path, photo.frame, sheet.shapes, tuple(unlabelled))
                example = as_example(labelled, categories, (), bench.labels)
                self._example = example if len(example.boxes) or example.labelled.any() else None
        return self._example

    def oracle(self, categories: Sequence[Label]) -> Objects:
        example = self.example(categories)
        if not example:
            raise UserError("this photo has no labels to answer with")
        if (unfinished := ~example.labelled).any():
            names = listed(
                [categories[number].name for number in np.flatnonzero(unfinished).tolist()]
            )
            raise UserError(
                f"the labels cannot answer yet: {names} may be incomplete. "
                "Add any label that is missing, and mark the photo as done"
            )
        single = ~example.crowds
        crowds = example.boxes[example.crowds]
        return Objects(example.boxes[single], example.categories[single], Teller.LABELS, crowds)
