"""The labels of the photo in hand, in a model's terms."""

from collections.abc import Sequence

import numpy as np

from epviewer.records.answers import AnswerSource, KnownObjects
from epviewer.records.ground_truth import GroundTruth, to_ground_truth
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.util.errors import UserError
from epviewer.util.text import format_list
from epviewer.workspace.project.editor import ProjectEditor


class GroundTruthCache:
    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self._key: object = None
        self._example: GroundTruth | None = None

    def example(self, categories: Sequence[Label]) -> GroundTruth | None:
        """None for a photo with no labels. A category that the project lacks is unlabelled."""
        editor = self._editor
        sheet = self._editor.photo_labels
        if (
            key := (editor.loaded_photo, sheet.shapes, sheet.complete, editor.labels, categories)
        ) != self._key:
            self._key = key
            self._example = None
            if editor.loaded_photo and editor.is_editable and categories and editor.labels:
                photo = editor.loaded_photo.photo
                unlabelled = [
                    label.name for label in editor.labels if label.name not in sheet.complete
                ]
                labelled = LabelledPhoto(photo.path, photo.frame, sheet.shapes, tuple(unlabelled))
                example = to_ground_truth(labelled, categories, (), editor.labels)
                self._example = example if len(example.boxes) or example.is_complete.any() else None
        return self._example

    def oracle(self, categories: Sequence[Label]) -> KnownObjects:
        example = self.example(categories)
        if not example:
            raise UserError("this photo has no labels to answer with")
        if (unfinished := ~example.is_complete).any():
            names = format_list(
                [categories[number].name for number in np.flatnonzero(unfinished).tolist()]
            )
            raise UserError(
                f"the labels cannot answer yet: {names} may be incomplete. "
                "Add any label that is missing, and mark the photo as done"
            )
        single = ~example.is_crowd
        crowds = example.boxes[example.is_crowd]
        return KnownObjects(
            example.boxes[single], example.categories[single], AnswerSource.LABELS, crowds
        )
