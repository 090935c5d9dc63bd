"""Adding a model's suggestions to a photo as it is by now, whatever was done to it meanwhile."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes
from epviewer.priors.deferred import parameters
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import MODEL_MAKER, Label, Shape, ShapeKind, label_key, resolve_label
from epviewer.records.project import Drafting, RejectedDraft
from epviewer.services.suggesting.finding import PhotoSuggestions, maker_of
from epviewer.services.suggesting.overlap import is_same_object
from epviewer.store.edits import Edit, RecordChange, additions_of, assign_to_photo, removals_of
from epviewer.store.photo_files import size_and_mtime
from epviewer.store.project import PhotoLabels, Project
from epviewer.store.rejections import SAME_PLACE_IOU

TITLE = "Draft"


def drafting_edit(project: Project, found: PhotoSuggestions) -> Edit:
    """The edit that adds what is new among the suggestions, and notes the photo as drafted.

    Call it in the transaction that applies the edit. It is to be no step of the history, and it
    changes nothing that a step has touched. It is empty if the photo is done by now, or its file is
    no longer the one that the model saw.
    """
    name = found.entry.path
    stored = project.photo_labels(name)
    if not _still_applies(project, found, stored):
        return Edit(TITLE, changes=(), photo=name)

    previous = next(iter(project.records(Drafting, photo=name)), None)
    rejections = project.records(RejectedDraft, photo=name)
    changes: list[RecordChange] = []
    is_by_other_model = previous is not None and previous.model != found.model
    is_first_by_model = previous is None or is_by_other_model
    if is_first_by_model and not rejections and _is_untouched(project, name, stored):
        outdated = [shape for shape in stored.shapes if _is_outdated(shape, previous)]
        changes += removals_of(outdated)
        others = tuple(shape for shape in stored.shapes if shape not in outdated)
        stored = replace(stored, shapes=others)
        if previous and stored.plane and stored.plane.draft:
            changes += removals_of([stored.plane])
            stored = replace(stored, plane=None)

    chooser = _DraftChooser(project.labels(), stored, rejections)
    for suggestion in found.objects:
        chooser.offer_object(suggestion.draft, suggestion.label_names)
    table = found.table
    has_new_top = table is not None and chooser.offer_top(table.shape)
    changes += additions_of(assign_to_photo(chooser.drafts, name))
    if table and table.plane and has_new_top:
        changes += [RecordChange(stored.plane, replace(table.plane, photo=name))]

    min_score = found.min_score
    if previous and not is_by_other_model:
        min_score = min(min_score, previous.min_score)
    number = project.last_drafting_number() + 1
    drafting = Drafting(photo=name, model=found.model, min_score=min_score, number=number)
    changes.append(RecordChange(previous, drafting))
    return Edit(TITLE, changes, prerequisites=(found.entry, *chooser.used_labels), photo=name)


def added_drafts(edit: Edit) -> list[Shape]:
    """The drafts that a `drafting_edit` adds."""
    return [change.after for change in edit.changes if isinstance(change.after, Shape)]


def _still_applies(project: Project, found: PhotoSuggestions, stored: PhotoLabels) -> bool:
    seen = found.entry
    if size_and_mtime(project.absolute_path(seen.path)) != (seen.byte_count, seen.modified):
        return False
    return not stored.entry or (stored.entry.frame == seen.frame and not stored.entry.done)


def _is_outdated(draft: Shape, previous: Drafting | None) -> bool:
    """Whether it is of the `previous` drafting, or a box as 0.4.0 drafted them with no record."""
    if previous:
        return draft.maker == maker_of(previous.model)
    return draft.kind is ShapeKind.BOX and draft.maker.startswith(MODEL_MAKER)


def _is_untouched(project: Project, name: str, stored: PhotoLabels) -> bool:
    """Whether nobody has begun to check the photo's drafts."""
    return all(shape.draft for shape in stored.shapes) and not project.history.find(photo=name)


class _DraftChooser:
    """Gives suggestions the project's labels, and keeps those that one photo still lacks."""

    def __init__(
        self, labels: Sequence[Label], stored: PhotoLabels, rejections: Sequence[RejectedDraft]
    ) -> None:
        self.drafts: list[Shape] = []
        self.used_labels: list[Label] = []
        self._labels = list(labels)
        self._stored = stored
        self._rejections = rejections

    def offer_object(self, draft: Shape, label_names: Iterable[str]) -> None:
        label = resolve_label(self._labels, label_names)
        draft = replace(draft, label=label.name)
        rejected_boxes = np.reshape([one.box for one in self._rejections_of(label)], (-1, 4))
        is_rejected = (boxes.iou(rejected_boxes, draft.box) >= SAME_PLACE_IOU).any()
        if not (is_rejected or label.name in self._stored.complete or self._has_shape_for(draft)):
            self._keep(draft, label)

    def offer_top(self, draft: Shape) -> bool:
        """Returns whether it was kept: only if nobody has said anything of the table."""
        label = resolve_label(self._labels, parameters.default_priors().table_labels)
        stored = self._stored
        has_top = any(shape.label == label.name for shape in stored.shapes)
        is_marked = stored.plane is not None and not stored.plane.draft
        if has_top or is_marked or label.name in stored.complete or self._rejections_of(label):
            return False
        self._keep(replace(draft, label=label.name), label)
        return True

    def _rejections_of(self, label: Label) -> list[RejectedDraft]:
        keys = label.keys
        return [rejection for rejection in self._rejections if label_key(rejection.label) in keys]

    def _has_shape_for(self, draft: Shape) -> bool:
        """A faint draft that is there does not keep out a likely one."""
        is_likely = not draft.is_faint(SCORE_THRESHOLD)
        return any(
            is_same_object(draft, shape)
            for shape in self._stored.shapes
            if not (is_likely and shape.is_faint(SCORE_THRESHOLD))
        )

    def _keep(self, draft: Shape, label: Label) -> None:
        self.drafts.append(draft)
        if label not in self._labels:
            self._labels.append(label)
        if label not in self.used_labels:
            self.used_labels.append(label)
