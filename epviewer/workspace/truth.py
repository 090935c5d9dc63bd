"""The labels of the photo in hand, in a model's terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry.arrays import Bools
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
            if bench.picture and bench.editable and categories:
                photo = bench.picture.photo
                unlabelled = [
                    label.name for label in bench.labels if label.name not in sheet.complete
                ]
                labelled = LabelledPhoto(photo.path, photo.frame, sheet.shapes, tuple(unlabelled))
                example = as_example(labelled, categories, (), bench.labels)
                example = replace(example, labelled=example.labelled & self._has_label(categories))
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

    def _has_label(self, categories: Sequence[Label]) -> Bools:
        keys = {key for label in self._bench.labels for key in label.keys}
        return np.array([bool(category.keys & keys) for category in categories])
