"""Renaming, merging and deleting a label, which reach into every photo."""

from dataclasses import dataclass, replace

from epviewer.records.labels import Label, Shape, label_key
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.text import format_count
from epviewer.workspace.label.label_edits import find_label_named, without_name
from epviewer.workspace.project.bulk_editor import (
    BulkEdit,
    BulkEditor,
    BulkOutcome,
    BulkPlan,
    size_of_search,
)
from epviewer.workspace.project.photo_index import PhotoIndex


def rename_label(bulk_editor: BulkEditor, label: Label, name: str) -> None:
    editor = bulk_editor.editor
    name = " ".join(name.split())
    if taken_by := find_label_named(editor, name, label):
        editor.show_error(
            f"{name} already stands for the label {taken_by.name}; merge the two instead"
        )
    elif label_key(name) and name != label.name:
        if label.name in editor.hidden_labels:
            editor.hidden_labels |= {name}
        bulk_editor.start(_Rename(size_of_search(editor.photo_index), label.name, name))


def merge_label(bulk_editor: BulkEditor, label: Label, into: Label) -> None:
    """Give a label's shapes to another, of which its names become synonyms."""
    size = _size_of_removal(bulk_editor.editor.photo_index, label)
    bulk_editor.start(_Merge(size, label.name, into.name))


def delete_label(bulk_editor: BulkEditor, label: Label) -> None:
    """Delete a label with its drafts, unless accepted shapes have it."""
    editor = bulk_editor.editor
    with editor.catch_user_errors():
        _refuse_if_used(label.name, editor.photo_index.totals.shape_counts[label.name])
        bulk_editor.start(_Delete(_size_of_removal(editor.photo_index, label), label.name))


@dataclass(frozen=True)
class _LabelEdit(BulkEdit):
    """It leaves the planes alone: a table that gets another label is still known by its old one."""

    record_count: int
    name: str  # of the label

    @property
    def size(self) -> int:
        return self.record_count


@dataclass(frozen=True)
class _Rename(_LabelEdit):
    new_name: str

    def plan(self, project: Project) -> BulkPlan:
        label = _stored_label(project, self.name)
        # The old name stays as a synonym, so that imports and the models still know the label.
        synonyms = without_name((*label.synonyms, label.name), self.new_name)
        change = RecordChange(label, replace(label, name=self.new_name, synonyms=synonyms))
        names = f"{self.name} to {self.new_name}"
        return _plan(f"Rename {names}", [change], f"Renamed {names}")


@dataclass(frozen=True)
class _Merge(_LabelEdit):
    into_name: str

    def plan(self, project: Project) -> BulkPlan:
        label = _stored_label(project, self.name)
        into = _stored_label(project, self.into_name)
        shapes = project.records(Shape, label=label.name)
        synonyms = (*into.synonyms, label.name, *label.synonyms)
        changes = [RecordChange(shape, replace(shape, label=into.name)) for shape in shapes]
        changes += _merge_completeness(project, label, into)
        changes.append(RecordChange(label, None))
        changes.append(RecordChange(into, replace(into, synonyms=synonyms)))
        names = f"{label.name} into {into.name}"
        return _plan(f"Merge {names}", changes, f"Merged {names}")


@dataclass(frozen=True)
class _Delete(_LabelEdit):
    def plan(self, project: Project) -> BulkPlan:
        label = _stored_label(project, self.name)
        shapes = project.records(Shape, label=label.name)
        _refuse_if_used(label.name, sum(not shape.draft for shape in shapes))
        marks = project.records(CompleteLabel, label=label.name)
        changes = list(removals_of([*shapes, *marks, label]))
        return _plan(f"Delete the label {label.name}", changes, f"Deleted the label {label.name}")


def _plan(title: str, changes: list[RecordChange], message: str) -> BulkPlan:
    return BulkPlan(title, changes, BulkOutcome(message), updates_planes=False)


def _stored_label(project: Project, name: str) -> Label:
    labels = project.records(Label, name=name)
    if not labels:
        raise UserError(f"Another window or program has changed the label {name}")
    return labels[0]


def _refuse_if_used(name: str, shape_count: int) -> None:
    if shape_count:
        shapes = format_count(shape_count, "shape")
        raise UserError(f"{name} is the label of {shapes}; merge it into another label instead")


def _size_of_removal(photo_index: PhotoIndex, label: Label) -> int:
    """Any draft may have the label, and every done photo has a mark that it is complete."""
    totals = photo_index.totals
    records = totals.shape_counts[label.name] + photo_index.count_all_drafts() + totals.done_count
    return records + size_of_search(photo_index)


def _merge_completeness(project: Project, label: Label, into: Label) -> list[RecordChange]:
    """The merged label is complete where both were, and in a done photo where either was."""
    label_marks = project.records(CompleteLabel, label=label.name)
    into_marks = project.records(CompleteLabel, label=into.name)
    label_photos = {mark.photo for mark in label_marks}
    into_photos = {mark.photo for mark in into_marks}
    done_photos = {entry.path for entry in project.records(PhotoEntry, done=True)}
    complete_photos = (label_photos & into_photos) | ((label_photos | into_photos) & done_photos)
    stale_marks = [mark for mark in into_marks if mark.photo not in complete_photos]
    new_marks = [CompleteLabel(photo, into.name) for photo in sorted(complete_photos - into_photos)]
    return [*removals_of(label_marks), *removals_of(stale_marks), *additions_of(new_marks)]
