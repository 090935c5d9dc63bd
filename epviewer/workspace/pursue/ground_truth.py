"""The labels of the current photo, in a model's terms."""

from collections.abc import Sequence

import numpy as np

from epviewer.records.answers import AnswerSource, KnownObjects
from epviewer.records.ground_truth import GroundTruth, to_ground_truth
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.util.errors import UserError
from epviewer.util.text import format_list
from epviewer.workspace.project.editor import ProjectEditor


class GroundTruthCache:
    """Gives the same `GroundTruth` object until the labels change, so views can compare by `is`."""

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self._cache_key: object = None
        self._cached: GroundTruth | None = None

    def for_categories(self, categories: Sequence[Label]) -> GroundTruth | None:
        """The ground truth for these categories, or None for a photo with no labels.

        A category that the project lacks is unlabelled.
        """
        editor = self._editor
        photo_labels = editor.photo_labels
        key = (
            editor.loaded_photo,
            photo_labels.shapes,
            photo_labels.complete,
            editor.labels,
            categories,
        )
        if key != self._cache_key:
            self._cached = self._convert_labels(categories)
            self._cache_key = key
        return self._cached

    def oracle(self, categories: Sequence[Label]) -> KnownObjects:
        """The labelled objects, to answer questions with. Raises unless the labels are complete."""
        ground_truth = self.for_categories(categories)
        if not ground_truth:
            raise UserError("this photo has no labels to answer with")
        incomplete = np.flatnonzero(~ground_truth.is_complete).tolist()
        if incomplete:
            names = format_list([categories[index].name for index in incomplete])
            raise UserError(
                f"the labels cannot answer yet: {names} may be incomplete. "
                "Add any label that is missing, and mark the photo as done"
            )
        is_single = ~ground_truth.is_crowd
        return KnownObjects(
            boxes=ground_truth.boxes[is_single],
            categories=ground_truth.categories[is_single],
            source=AnswerSource.LABELS,
            crowds=ground_truth.boxes[ground_truth.is_crowd],
        )

    def _convert_labels(self, categories: Sequence[Label]) -> GroundTruth | None:
        editor = self._editor
        if not (editor.loaded_photo and editor.is_editable and categories and editor.labels):
            return None
        complete_names = editor.photo_labels.complete
        labelled_photo = LabelledPhoto(
            path=editor.loaded_photo.photo.path,
            frame=editor.loaded_photo.photo.frame,
            shapes=editor.photo_labels.shapes,
            unlabelled=tuple(
                label.name for label in editor.labels if label.name not in complete_names
            ),
        )
        ground_truth = to_ground_truth(labelled_photo, categories, (), editor.labels)
        has_labels = len(ground_truth.boxes) > 0 or ground_truth.is_complete.any()
        return ground_truth if has_labels else None
