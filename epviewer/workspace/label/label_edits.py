"""Edits of the project's labels, and of what is said about a photo as a whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from epviewer.records.labels import Label, PlaneAnnotation, Shape, label_key, resolve_label
from epviewer.records.project import (
    CompleteLabel,
    LabelBaseline,
    PhotoEntry,
    PhotoSource,
    SavedRun,
    Sketch,
)
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.workspace.label.photo_edits import completeness_changes
from epviewer.workspace.project.editor import ProjectEditor

_RECORDS_ON_A_PHOTO: Any = (Shape, CompleteLabel, PlaneAnnotation, Sketch, SavedRun, LabelBaseline)


def add_label(editor: ProjectEditor, name: str) -> None:
    """Make a name the current label, adding it if it is new or was only a synonym."""
    if not label_key(name):
        return
    label = resolve_label([replace(label, synonyms=()) for label in editor.labels], [name])
    existing = find_label_named(editor, name)
    if not existing or existing.name != label.name:
        changes = []
        if existing:  # the name was one of its synonyms
            synonyms = without_name(existing.synonyms, name)
            changes.append(RecordChange(existing, replace(existing, synonyms=synonyms)))
        changes += additions_of([label])
        editor.commit_to_project(f"Add the label {label.name}", changes)
    editor.current_label = label.name
    editor.notify_changed()


def find_label_named(
    editor: ProjectEditor, name: str, excluding: Label | None = None
) -> Label | None:
    """The label that has this name, as its own or as a synonym."""
    for label in editor.labels:
        if label != excluding and label_key(name) in label.keys:
            return label
    return None


def set_hidden(editor: ProjectEditor, name: str, hidden: bool) -> None:
    """Hide a label's shapes in every photo, or show them. The project does not change."""
    others = editor.hidden_labels - {name}
    editor.hidden_labels = others | {name} if hidden else others
    shown = [shape for shape in editor.selected_shapes if shape.label not in editor.hidden_labels]
    editor.select(shape.id for shape in shown)


def show_all_labels(editor: ProjectEditor) -> None:
    editor.hidden_labels = frozenset()
    editor.notify_changed()


def set_colour(editor: ProjectEditor, label: Label, colour: str) -> None:
    change = RecordChange(label, replace(label, colour=colour))
    editor.commit_to_project(f"Recolour {label.name}", [change])


def set_synonyms(editor: ProjectEditor, label: Label, names: Sequence[str]) -> None:
    """Replace the other names by which imports and models know a label."""
    synonyms = tuple(" ".join(name.split()) for name in names if label_key(name))
    for name in synonyms:
        if taken_by := find_label_named(editor, name, label):
            editor.show_error(f"{name} already stands for the label {taken_by.name}")
            return
    change = RecordChange(label, replace(label, synonyms=synonyms))
    editor.commit_to_project(f"Set the synonyms of {label.name}", [change])


def move_to_top(editor: ProjectEditor, label: Label) -> None:
    """Move a label to the top of the list, which gives it the shortcut 1."""
    change = RecordChange(label, replace(label, position=editor.labels[0].position - 1))
    editor.commit_to_project(f"Move {label.name} to the top", [change])


def set_done(editor: ProjectEditor, done: bool) -> None:
    """Mark the current photo as done or not."""
    editor.commit("Mark as done" if done else "Mark as not done", done_changes(editor, done))


def done_changes(editor: ProjectEditor, done: bool) -> list[RecordChange]:
    """What marks the current photo. Done: every label is complete in its file as it is now."""
    entry = _current_entry(editor)
    if not (entry and editor.loaded_photo):
        return []
    file_entry = editor.loaded_photo.entry
    is_relinked = done and entry.hash != file_entry.hash
    new_entry = entry.relinked_to(file_entry) if is_relinked else entry
    marks = completeness_changes(entry.path, editor.photo_labels.complete, editor.labels, done)
    return [RecordChange(entry, replace(new_entry, done=done)), *marks]


def set_complete(editor: ProjectEditor, label: str, complete: bool) -> None:
    """Say whether every object of one label has a shape in the current photo."""
    entry = _current_entry(editor)
    if not entry or complete == (label in editor.photo_labels.complete):
        return
    mark = CompleteLabel(entry.path, label)
    if complete:
        editor.commit(f"Mark {label} as complete", additions_of([mark]))
    else:
        not_done = RecordChange(entry, replace(entry, done=False))
        editor.commit(f"Mark {label} as incomplete", [*removals_of([mark]), not_done])


def set_split(editor: ProjectEditor, split: str) -> None:
    """Put the current photo in a split, such as "train", or with an empty name in none."""
    if entry := _current_entry(editor):
        editor.commit("Set the split", [RecordChange(entry, replace(entry, split=split.strip()))])


def forget_photo(editor: ProjectEditor) -> None:
    """Remove all that is stored about the current photo. Its file is not touched."""
    with editor.catch_user_errors():
        records = []
        for record_type in _RECORDS_ON_A_PHOTO:
            records += editor.project.records(record_type, photo=editor.photo_name)
        records += editor.project.records(PhotoEntry, path=editor.photo_name)
        records += editor.project.records(PhotoSource, path=editor.photo_name)
        editor.commit_to_project(f"Forget {editor.photo_name}", removals_of(records))
        editor.rescan()


def without_name(names: Sequence[str], unwanted: str) -> tuple[str, ...]:
    """The names but for one, however that is spelled."""
    return tuple(name for name in names if label_key(name) != label_key(unwanted))


def _current_entry(editor: ProjectEditor) -> PhotoEntry | None:
    """The current photo's stored entry, or else the one that its first edit will store."""
    if not editor.loaded_photo:
        return None
    return editor.photo_labels.entry or editor.loaded_photo.entry
